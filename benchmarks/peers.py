"""The three peers of an encoder. Each takes texts, and returns padded states on the host."""

import contextlib
import copy
import io

import torch

from benchmarks.families import torch_module, upstream_tokenizer
from conditioning.runtime.devices import Device
from conditioning.runtime.ort import ort

# Sorted batches hold about this many tokens.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}


def make_peers(family, data, dim, device, precision, scratch):
    torch.set_grad_enabled(False)
    torch.backends.cuda.matmul.allow_tf32 = False
    tokenize, module = upstream_tokenizer(family, data), torch_module(family, data)
    module.to(device, getattr(torch, precision))
    traceable = copy.copy(module)
    traceable.complex = False

    def on_device(function):
        return lambda ids, mask: function(ids.to(device), mask.to(device)).float().cpu()

    def as_shipped(texts):
        return on_device(module)(*tokenize(texts, family.max_len))

    def trimmed_and_sorted(run, multiple=1):
        def encode(texts):
            ids, mask = tokenize(texts, family.max_len)
            lengths, order = mask.sum(1).sort(descending=True)
            states, start = torch.zeros(*ids.shape, dim), 0
            while start < len(texts):
                longest = int(lengths[start])
                width = min(longest + -longest % multiple, ids.shape[1])
                rows = order[start : start + max(_BATCH_TOKENS[device] // width, 1)]
                states[rows, :width] = run(ids[rows, :width], mask[rows, :width])
                start += len(rows)
            return states

        return encode

    # "reduce-overhead" records a CUDA graph for each shape, so shapes are rounded to a few.
    is_cuda = device == "cuda"
    compiled = torch.compile(traceable, dynamic=True, mode="reduce-overhead" if is_cuda else None)
    example = [each.to(device) for each in tokenize(["a b c d e f", "a b", "a"])]
    return {
        "a": as_shipped,
        "b eager": trimmed_and_sorted(on_device(module)),
        "b compiled": trimmed_and_sorted(on_device(compiled), 16 if is_cuda else 1),
        "c": trimmed_and_sorted(_exported(traceable, example, device, scratch)),
    }


def _exported(module, example, device, scratch):
    axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
    file = scratch / "peer.onnx"
    with contextlib.redirect_stdout(io.StringIO()):
        names = ["ids", "mask"]
        torch.onnx.export(
            module, tuple(example), file, input_names=names, dynamic_shapes=(axes, axes)
        )
    options = ort.SessionOptions()  # Its idle threads would slow whoever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = ort.InferenceSession(file, options, providers=[Device(device).provider()])
    wanted = {each.name for each in session.get_inputs()}

    def run(ids, mask):
        feeds = {name: t.numpy() for name, t in (("ids", ids), ("mask", mask)) if name in wanted}
        return torch.from_numpy(session.run(None, feeds)[0]).float()

    return run
