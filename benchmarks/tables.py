"""Qwen3-TTS, Chatterbox and Supertonic: their real vocabularies, and random tables of full size.

The peers are not upstream's packages, which pin versions of transformers that exclude each other.
They take the same steps in plain Python, tokenizers and PyTorch, and in batches where upstream
takes one text at a time.
"""

import json
import re
import shutil
import tempfile
import unicodedata
from functools import partial
from pathlib import Path

import numpy as np
import tokenizers
import torch
from safetensors.torch import load_file, save_file
from torch.nn import functional

import conditioning
from benchmarks.texts import Texts
from benchmarks.timing import duration, race, ratio

_T3 = {"speech_emb.weight": (8, 1024), "text_pos_emb.emb.weight": (2050, 1024)}
_QWEN3 = {
    "talker.model.text_embedding.weight": (151_936, 2048),
    "talker.text_projection.linear_fc1.weight": (2048, 2048),
    "talker.text_projection.linear_fc1.bias": (2048,),
    "talker.text_projection.linear_fc2.weight": (2048, 2048),
    "talker.text_projection.linear_fc2.bias": (2048,),
}
_TURBO = {"speech_emb.weight": (8, 1024), "text_emb.weight": (50_276, 1024)}
_QUOTES = [("—", "-"), ("–", "-"), ("“", '"'), ("”", '"'), ("‘", "'"), ("’", "'")]
_PAUSES = [("...", ", "), ("…", ", "), (":", ","), (" - ", ", "), (";", ", ")]
_SYMBOLS = [*_QUOTES, ("‑", "-"), ("`", "'"), *((each, " ") for each in "_[]|/#→←")]
_SYMBOLS += [("©", ""), ("\\", ""), ("@", " at ")]
_SYMBOLS += [("e.g.,", "for example, "), ("i.e.,", "that is, ")]
_SYMBOLS += [(f" {mark}", mark) for mark in ",.!?;:'"]
_EMOJI = re.compile("[\U0001f1e6-\U0001f1ff\U0001f300-\U0001f64f\U0001f680-\U0001faff☀-➿]")
_DOUBLED = re.compile("([\"'])\\1+")
# Texts in a batch, and rounds. We remember words and tokens, so one text is timed both at the
# start and after the large batches, as in a server that has run for a while.
_ID_CASES = [("1, at first", 1, 150), ("4,096", 4096, 3), ("16", 16, 60), ("1", 1, 600)]
_STATE_CASES = [("1, at first", 1, 30), ("256", 256, 3), ("16", 16, 12), ("1", 1, 90)]


def _replaced(text, pairs):
    for old, new in pairs:
        text = text.replace(old, new)
    return text


def _punctuated(text, pauses=_PAUSES):
    text = " ".join((text[0].upper() + text[1:]).split())
    text = _replaced(text, [*pauses, *_QUOTES, (" ,", ",")]).rstrip(" ")
    return text if text[-1] in ".!?-," else f"{text}."


def _chatterbox(text):
    return f"[START]{_punctuated(text)}[STOP]".replace(" ", "[SPACE]")


def _multilingual(text):
    text = unicodedata.normalize("NFKD", _punctuated(text).lower())
    return f"[START][en]{text}[STOP]".replace(" ", "[SPACE]")


def _supertonic(text):
    text = _replaced(_EMOJI.sub("", unicodedata.normalize("NFKD", text)), _SYMBOLS)
    text = " ".join(_DOUBLED.sub(r"\1", text).split())
    stop = "" if text[-1] in ".!?;:,'\")]}…。」』】〉》›»" else "."
    return f"<en>{text}{stop}</en>"


# Each model's folder in the reference, its tensors, and what its peer does to a text.
_MODELS = {
    "qwen3-tts-1.7b": (
        "qwen3-tts-tiny",
        _QWEN3,
        "<|im_start|>assistant\n{}<|im_end|>\n<|im_start|>assistant\n".format,
    ),
    "chatterbox": ("chatterbox-tiny", _T3 | {"text_emb.weight": (704, 1024)}, _chatterbox),
    "chatterbox-multilingual": (
        "chatterbox-multilingual-tiny",
        _T3 | {"text_emb.weight": (2454, 1024)},
        _multilingual,
    ),
    "chatterbox-turbo": (
        "chatterbox-turbo-tiny",
        _TURBO,
        partial(_punctuated, pauses=_PAUSES[1:3]),
    ),
    "supertonic-2": ("supertonic-2", {}, _supertonic),
}


def _enlarge(folder, shapes):
    """Give the folder's checkpoint the released sizes, and return its tensors."""
    if not shapes:
        return {}
    dtype = torch.bfloat16 if shapes is _QWEN3 else torch.float32
    # Repeating a block of an odd size is quick, and no two rows come out alike.
    block = (torch.randn(1_000_003, generator=torch.manual_seed(0)) / 40).to(dtype)
    (file,) = folder.glob("*.safetensors")
    tensors = {}
    for name, shape in shapes.items():
        size = int(np.prod(shape))
        tensors[name] = block.repeat(size // len(block) + 1)[:size].reshape(shape)
    save_file(tensors, file)
    return load_file(file)


def _peer_ids(folder, model, prepare):
    if table := next(folder.glob("onnx/*.json"), None):
        indexer = json.loads(table.read_bytes())

        def encode(texts):
            return [[indexer[ord(each)] for each in text] for text in texts]
    else:
        library = tokenizers.Tokenizer.from_str(model.tokenizer._settings.engine.source.text)

        def encode(texts):
            return [each.ids for each in library.encode_batch_fast(texts)]

    def padded(texts):
        rows = encode(list(map(prepare, texts)))
        lengths = np.array(list(map(len, rows)))
        ids = np.zeros((len(rows), lengths.max()), dtype=np.int64)
        for target, row in zip(ids, rows, strict=True):
            target[: len(row)] = row
        return ids, np.arange(ids.shape[1]) < lengths[:, None]

    return padded


def _peer_states(tensors, padded):
    table = next(t for name, t in tensors.items() if re.search(r"text_emb\w*\.weight", name))
    layers = [tensors[name].float() for name in _QWEN3 if "linear" in name and name in tensors]
    positions = tensors.get("text_pos_emb.emb.weight")

    @torch.inference_mode()
    def states(texts):
        ids, mask = padded(texts)
        x = functional.embedding(torch.from_numpy(ids), table).float()
        if layers:
            x = functional.linear(functional.silu(functional.linear(x, *layers[:2])), *layers[2:])
        return (x if positions is None else x.add_(positions[: ids.shape[1]])).numpy(), mask

    return states


def _compare(report, name, result, ours, peer, texts, cases):
    batch = texts.take(8)
    (values, mask), (expected, real) = ours(batch), peer(batch)
    if not (np.array_equal(mask, real) and np.allclose(values[mask], expected[real], atol=1e-5)):
        raise RuntimeError(f"the peer of {name} computes other {result}")
    contenders = {"ours": lambda batch: ours(batch if batch[1:] else batch[0]), "peer": peer}
    for label, count, rounds in cases:
        times = race(contenders, [texts.take(count) for _ in range(rounds)], rest=0.05)
        cells = duration(times["ours"]), duration(times["peer"])
        report.row(name, result, label, *cells, ratio(times["peer"], times["ours"]))


def run(report, options):
    header = ["Result", "Short texts", "Ours", "Plain tokenizers and PyTorch", "Over that"]
    report.table("Qwen3-TTS, Chatterbox and Supertonic, on the CPU", "Model", *header)
    for name, (small, shapes, prepare) in _MODELS.items():
        texts = Texts(options.data, "en")
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, name)
            shutil.copytree(options.data / small, folder, copy_function=shutil.copyfile)
            tensors = _enlarge(folder, shapes)
            model = conditioning.load(folder, device="cpu")
            padded = _peer_ids(folder, model, prepare)
            _compare(report, name, "ids", model.encode_padded, padded, texts, _ID_CASES)
            if tensors:
                peer = _peer_states(tensors, padded)
                _compare(report, name, "states", model.condition, peer, texts, _STATE_CASES)
