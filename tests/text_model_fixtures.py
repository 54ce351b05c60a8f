"""Small Qwen3-TTS, Chatterbox and Supertonic models, in the layouts of the released ones."""

import string

import numpy as np
from fixtures import added, random_tensors, write_bpe_files, write_json
from safetensors.numpy import save_file

from conditioning.tokens.engines.byte_alphabet import CHARACTER_OF

DIM = 12
POSITIONS = 400
ASCII = f"{string.ascii_letters}{string.digits}{string.punctuation}"
# What NFKD makes of é, ç, 안 and 녕.
DECOMPOSED = "\u0301\u0327\u110b\u1161\u11ab\u1102\u1167\u11bc"


def write_weights(file, shapes, dtype=np.float32):
    save_file(random_tensors(shapes, dtype), file)
    return file.parent


def write_qwen3_tts(folder, dtype=np.float32):
    rows = write_bpe_files(folder) + 5
    talker = {"hidden_act": "silu", "hidden_size": DIM, "text_hidden_size": 16}
    config = {"model_type": "qwen3_tts", "talker_config": talker | {"text_vocab_size": rows}}
    write_json(folder / "config.json", config)
    shapes = {"talker.model.text_embedding": (rows, 16)}
    for name, size in (("linear_fc1", 16), ("linear_fc2", DIM)):
        shapes[f"talker.text_projection.{name}"] = (size, 16)
        shapes[f"talker.text_projection.{name}.bias"] = (size,)
    return write_weights(folder / "model.safetensors", shapes, dtype)


def _write_t3(file, tokenizer_name, characters, plain_tokens=()):
    """Its pre-tokenizer drops spaces. Upstream's code counts on 255 for `[START]`."""
    merges = ["t h", "th e", "a t", "c at", "e r", "l l", "o u", ". ."]
    pieces = ["[STOP]", "[UNK]", "[SPACE]", *characters, *(m.replace(" ", "") for m in merges)]
    pieces += [f"[unused{index}]" for index in range(len(pieces), 255)]
    special = ["[START]", "[UH]", "[laughter]", "[sigh]", "[fr]", "[de]", "[ipa]"]
    pieces += [*special, *plain_tokens]
    tokens = [added(pieces.index(name), name) for name in (*pieces[:3], *special)]
    tokens += [added(pieces.index(name), name, special=False) for name in plain_tokens]
    vocab = {piece: index for index, piece in enumerate(pieces)}
    spec = {
        "version": "1.0",
        "added_tokens": tokens,
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "BPE", "unk_token": "[UNK]", "vocab": vocab, "merges": merges},
    }
    write_json(file.with_name(tokenizer_name), spec)
    shapes = {"text_emb": (len(pieces), DIM), "speech_emb": (4, DIM)}
    return write_weights(file, shapes | {"text_pos_emb.emb": (POSITIONS, DIM)})


def write_chatterbox(folder):
    return _write_t3(folder / "t3_cfg.safetensors", "tokenizer.json", f"{ASCII}éÉ")


def write_chatterbox_multilingual(folder):
    return _write_t3(
        folder / "t3_mtl23ls_v2.safetensors",
        "grapheme_mtl_merged_expanded_v1.json",
        f"{ASCII}{DECOMPOSED}。",
        ["[en]", "[ko]"],
    )


def write_chatterbox_turbo(folder):
    merges = ["h e", "Ġ t", "Ġt he", "l l", "1 2", ". ."]
    pieces = [*(CHARACTER_OF[byte] for byte in range(256)), *(m.replace(" ", "") for m in merges)]
    end, tags = "<|endoftext|>", ["[laugh]", "[clear throat]"]
    tokens = [added(len(pieces) + at, name, name == end) for at, name in enumerate([end, *tags])]
    write_json(folder / "vocab.json", {piece: at for at, piece in enumerate([*pieces, end])})
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *merges, ""]), encoding="utf-8")
    config = {
        "tokenizer_class": "GPT2Tokenizer",
        "eos_token": end,
        "added_tokens_decoder": {str(token.pop("id")): token for token in tokens},
    }
    write_json(folder / "tokenizer_config.json", config)
    shapes = {"text_emb": (len(pieces) + len(tokens), DIM), "speech_emb": (4, DIM)}
    return write_weights(folder / "t3_turbo_v1.safetensors", shapes)


def write_supertonic(folder):
    ids = {ord(each): index for index, each in enumerate(f" {ASCII}{DECOMPOSED}\u1100\u2010»")}
    write_json(folder / "onnx/unicode_indexer.json", [ids.get(c, -1) for c in range(1 << 16)])
    return folder


WRITERS = {
    "qwen3-tts": write_qwen3_tts,
    "chatterbox": write_chatterbox,
    "chatterbox-multilingual": write_chatterbox_multilingual,
    "chatterbox-turbo": write_chatterbox_turbo,
    "supertonic": write_supertonic,
}
