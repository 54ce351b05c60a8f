"""The peers of an encoder. Each takes texts, and returns padded states on the host."""

import contextlib
import copy
import inspect
import io
import os
import zlib
from importlib.metadata import version

import torch

from benchmarks import torch_models
from benchmarks.families import torch_module, upstream_tokenizer
from benchmarks.options import CACHE
from conditioning.common.threads import thread_limit
from conditioning.runtime.devices import Device
from conditioning.runtime.ort import ort

# Sorted batches hold about this many tokens.
_BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}


def make_peers(family, dim, options):
    data, device, precision = options.reference, options.device, options.precision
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

    example = [each.to(device) for each in tokenize(["a b c d e f", "a b", "a"])]
    export = _exported(traceable, example, _export_folder(family, options))
    peers = {
        "upstream": as_shipped,
        "eager": trimmed_and_sorted(on_device(module)),
        "export": trimmed_and_sorted(_session(export, device)),
    }
    if options.compile:
        os.environ.setdefault("TORCHINDUCTOR_CACHE_DIR", str(CACHE / "inductor"))
        # "reduce-overhead" records a CUDA graph for each shape, so shapes are rounded to a few.
        mode, multiple = ("reduce-overhead", 16) if device == "cuda" else (None, 1)
        compiled = torch.compile(traceable, dynamic=True, mode=mode)
        peers["compiled"] = trimmed_and_sorted(on_device(compiled), multiple)
    return peers


def _export_folder(family, options):
    """Named for what an export depends on. Other weights fail the check of each peer's states."""
    versions = [version(name) for name in ("torch", "transformers", "onnxscript")]
    made_by = f"{versions} {inspect.getsource(torch_models)} {inspect.getsource(_exported)}"
    name = f"{family.name}-{options.device}-{options.precision}-{zlib.crc32(made_by.encode()):x}"
    return CACHE / "exports" / name


def _exported(module, example, folder):
    if not folder.exists():
        partial = folder.with_suffix(".partial")
        partial.mkdir(parents=True, exist_ok=True)
        axes = {0: torch.export.Dim.DYNAMIC, 1: torch.export.Dim.DYNAMIC}
        settings = {"input_names": ["ids", "mask"], "dynamic_shapes": (axes, axes)}
        with contextlib.redirect_stdout(io.StringIO()):
            torch.onnx.export(module, tuple(example), partial / "peer.onnx", **settings)
        partial.rename(folder)
    return folder / "peer.onnx"


def _session(file, device):
    options = ort.SessionOptions()
    options.intra_op_num_threads = thread_limit() or 0
    # Its idle threads would slow whoever is timed next.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = ort.InferenceSession(file, options, providers=[Device(device).provider()])
    wanted = {each.name for each in session.get_inputs()}

    def run(ids, mask):
        feeds = {name: t.numpy() for name, t in (("ids", ids), ("mask", mask)) if name in wanted}
        return torch.from_numpy(session.run(None, feeds)[0]).float()

    return run
