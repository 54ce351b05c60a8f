"""The small models behind the goldens. They come out the same with every version of every library.

Their layouts are the fixtures'. Their vocabularies were trained once, by `fixtures.train_model`,
and are kept in data/. Their weights come from `RandomState`, whose stream NumPy never changes.
"""

import json
import zlib
from functools import partial
from pathlib import Path

import fixtures
import ml_dtypes
import numpy as np
import text_model_fixtures
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

DATA = Path(__file__).parent / "data"
_BYTES, _LATIN = ((DATA / name).read_bytes() for name in ("bytes.model", "latin.model"))


def _pocket(folder):
    """With a tokenizer.json, as the full-rank releases have."""
    fixtures.write_pocket(folder, _BYTES, ml_dtypes.bfloat16)
    (folder / "tokenizer.model").unlink()
    spec = fixtures.unigram_spec(_BYTES, "llm-jp") | {"post_processor": None}
    fixtures.write_json(folder / "tokenizer.json", spec)


def _irodori(folder, **config):
    fixtures.write_irodori(folder, fixtures.unigram_spec(_BYTES, "llm-jp"), **config)


def _irodori_v4(folder, projector):
    spec = fixtures.unigram_spec(_BYTES, "modernbert-ja")
    fixtures.write_irodori_v4(folder, spec, fixtures.modernbert, projector)
    if projector == "linear":
        _rewrite(folder, lambda tensors: {n: t for n, t in tensors.items() if "residual" not in n})


def _irodori_v4_t5gemma2(folder):
    spec = fixtures.unigram_spec(_BYTES, "llm-jp")

    def backbone(rows):  # The id that has an embedding of its own is one that the texts use.
        shapes, config = fixtures.t5gemma2(rows)
        pieces = [piece for piece, _ in spec["model"]["vocab"]]
        config["encoder"]["eoi_token_index"] = pieces.index("。")
        return shapes, config

    fixtures.write_irodori_v4(folder, spec, backbone)


def _modernbert(folder):
    fixtures.write_modernbert(folder, fixtures.unigram_spec(_BYTES, "modernbert-ja"))


def _t5_gated(folder):
    fixtures.write_t5(folder, fixtures.unigram_spec(_LATIN, "t5"))


def _t5_relu(folder):
    def ungated(tensors):
        return {n.replace("wi_0", "wi"): t for n, t in tensors.items() if "wi_1" not in n}

    _t5_gated(folder)
    _rewrite(folder, ungated)
    config = json.loads((folder / "config.json").read_bytes())
    fixtures.write_json(folder / "config.json", config | {"feed_forward_proj": "relu"})


WRITERS = {
    "pocket": _pocket,
    "pocket-low-rank": partial(fixtures.write_pocket, model=_BYTES, rank=6),
    "irodori-v1": partial(_irodori, latent_dim=128, use_caption_condition=False),
    "irodori-v3": _irodori,
    "irodori-v4-modernbert": partial(_irodori_v4, projector="residual_mlp"),
    "irodori-v4-linear": partial(_irodori_v4, projector="linear"),
    "irodori-v4-t5gemma2": _irodori_v4_t5gemma2,
    "modernbert": _modernbert,
    "t5-gated": _t5_gated,
    "t5-relu": _t5_relu,
    **text_model_fixtures.WRITERS,
}
LANGUAGES = {"chatterbox-multilingual": "ko", "supertonic": "fr"}


def write_model(name, folder):
    WRITERS[name](folder)
    if any(folder.glob("*.safetensors")):
        _rewrite(folder, lambda tensors: {n: _weights(n, t) for n, t in tensors.items()})
    return folder


def _rewrite(folder, change):
    (weights,) = folder.glob("*.safetensors")
    with safe_open(weights, "numpy") as file:
        metadata = file.metadata()
    save_file(change(load_file(weights)), weights, metadata)


def _weights(name, like):
    noise = np.random.RandomState(zlib.crc32(name.encode())).standard_normal(like.shape)
    values = 1 + noise / 4 if "norm" in name else noise / np.sqrt(like.shape[-1])
    return values.astype(np.float32).astype(like.dtype)
