"""Small tokenizers and checkpoints, in the layouts of the real ones."""

import io
import json
import zlib

import numpy as np
import sentencepiece
from safetensors.numpy import save_file

from conditioning.tokens.engines.byte_alphabet import CHARACTER_OF

ENGLISH = [
    "The kettle boiled, and the cat woke up.",
    "Gate 9 is open; please walk to the quick brown ferry!",
    "Was it morning already? Nobody in the kitchen knew.",
    "A calm, low voice reads the news very slowly.",
    'Just mix 0123456789 lazy words: <a/b> (it\'s "fine") - Zoë.',
    "BCDEFHIKLMOPQRSUVXY",
]
JAPANESE = ["こんにちは、今日はいい天気ですね。", "朝から雨が降っていた。", "えあああああ、ああ。"]
TEXTS = [*ENGLISH[:4], *JAPANESE]


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value), encoding="utf-8")


def train_model(byte_fallback=True, **options):
    """The bytes of a SentencePiece model: `<unk>`, `<s>`, `</s>` and `<pad>` are 0 to 3."""
    model = io.BytesIO()
    settings = {"normalization_rule_name": "identity", "remove_extra_whitespaces": False}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter((ENGLISH + JAPANESE * byte_fallback) * 3),
        model_writer=model,
        vocab_size=500 if byte_fallback else 160,
        hard_vocab_limit=False,
        character_coverage=1.0,
        byte_fallback=byte_fallback,
        pad_id=3,
        minloglevel=2,
        **settings | options,
    )
    return model.getvalue()


def added(index, content, special=True):
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {"id": index, "content": content, "special": special, **flags}


def template(before=(), after=()):
    """A post-processor. Tokens are pairs of a name and an id."""

    def items(tokens):
        return [{"SpecialToken": {"id": name, "type_id": 0}} for name, _ in tokens]

    single = [*items(before), {"Sequence": {"id": "A", "type_id": 0}}, *items(after)]
    return {
        "type": "TemplateProcessing",
        "single": single,
        "pair": [*single, {"Sequence": {"id": "B", "type_id": 1}}],
        "special_tokens": {n: {"id": n, "ids": [i], "tokens": [n]} for n, i in (*before, *after)},
    }


def replace(pattern, content):
    return {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}


def unigram_spec(model, style):
    """A model's pieces as a tokenizer.json, in the style `llm-jp`, `t5` or `modernbert-ja`."""
    processor = sentencepiece.SentencePieceProcessor(model_proto=model)
    vocab = [[processor.id_to_piece(i), processor.get_score(i)] for i in range(len(processor))]
    spec = {
        "version": "1.0",
        "added_tokens": [added(index, vocab[index][0]) for index in range(4)],
        "model": {"type": "Unigram", "unk_id": 0, "vocab": vocab, "byte_fallback": style != "t5"},
    }
    metaspace = {"type": "Metaspace", "replacement": "▁", "prepend_scheme": "always", "split": True}
    if style == "t5":
        stages = {"normalizer": {"type": "NFKC"}, "pre_tokenizer": metaspace, "decoder": metaspace}
        return spec | stages | {"post_processor": template(after=[("</s>", 2)])}
    decoders = [replace("▁", " "), {"type": "ByteFallback"}, {"type": "Fuse"}]
    if style == "llm-jp":
        steps = [replace(r"(?<!\n)^", "▁"), replace(" ", "▁")]
        spec["normalizer"] = {"type": "Sequence", "normalizers": steps}
        decoders.append({"type": "Strip", "content": " ", "start": 1, "stop": 0})
    else:
        spec["pre_tokenizer"] = metaspace | {"prepend_scheme": "never", "split": False}
        spec["added_tokens"].append(added(len(vocab), "<|user|>", special=False))
        vocab.append(["<|user|>", 0.0])
    decoder = {"type": "Sequence", "decoders": decoders}
    return spec | {"decoder": decoder, "post_processor": template([("<s>", 1)])}


def write_tokenizer(folder, spec):
    write_json(folder / "tokenizer.json", spec)
    roles = {"bos_token": "<s>", "eos_token": "</s>", "pad_token": "<pad>"}
    write_json(folder / "tokenizer_config.json", roles)
    return len(spec["model"]["vocab"])


def write_bpe_files(folder, without=""):
    """A Qwen2 tokenizer as `vocab.json` and `merges.txt`, lacking the bytes of `without`."""
    merges = ["h e", "Ġ t", "Ġt he", "l l", "1 2", "e r", "Ċ Ċ"]
    alphabet = [CHARACTER_OF[byte] for byte in range(256) if byte not in without.encode()]
    pieces = alphabet + [merge.replace(" ", "") for merge in merges]
    names = ["<|endoftext|>", "<|im_start|>", "<|im_end|>", "<tool_call>"]
    tokens = [added(len(pieces) + i, name, "|" in name) for i, name in enumerate(names)]
    write_json(folder / "vocab.json", {piece: index for index, piece in enumerate(pieces)})
    (folder / "merges.txt").write_text("\n".join(["#version: 0.2", *merges, ""]), encoding="utf-8")
    config = {
        "tokenizer_class": "Qwen2Tokenizer",
        "pad_token": "<|endoftext|>",
        "added_tokens_decoder": {str(token.pop("id")): token for token in tokens},
    }
    write_json(folder / "tokenizer_config.json", config)
    return len(pieces) + len(names)


def random_tensors(shapes, dtype=np.float32):
    def values(name, shape):
        noise = np.random.default_rng(zlib.crc32(name.encode())).standard_normal(shape)
        return (1 + noise / 4 if "norm" in name else noise / np.sqrt(shape[-1])).astype(dtype)

    named = {
        n if n.endswith((".bias", "eoi_embedding")) else f"{n}.weight": s for n, s in shapes.items()
    }
    return {name: values(name, shape) for name, shape in named.items()}


def write_checkpoint(folder, shapes, dtype=np.float32, **metadata):
    folder.mkdir(parents=True, exist_ok=True)
    encoded = {key: json.dumps(value) for key, value in metadata.items()}
    save_file(random_tensors(shapes, dtype), folder / "model.safetensors", encoded or None)
    return folder


def under(prefix, shapes, count=None):
    prefixes = [prefix] if count is None else [f"{prefix}{index}." for index in range(count)]
    return {each + name: shape for each in prefixes for name, shape in shapes.items()}


def write_pocket(folder, model, dtype=np.float32, rank=None, spare_rows=1):
    rows = len(sentencepiece.SentencePieceProcessor(model_proto=model)) + spare_rows
    shapes = {"embed": (rows, rank or 24)} | ({"proj": (24, rank)} if rank else {})
    write_checkpoint(folder, under("flow_lm.conditioner.", shapes), dtype)
    # Only a name can tell the config of a vocabulary that is not a released one.
    (folder / "model.safetensors").rename(folder / "english.safetensors")
    (folder / "tokenizer.model").write_bytes(model)
    return folder


def write_irodori(folder, spec, dtype=np.float32, **overrides):
    rows = write_tokenizer(folder, spec)
    shapes = {}
    for side, dim in (("text", 32), ("caption", 16)):
        inner = int(dim * 2.6)
        block = {f"attention.{name}": (dim, dim) for name in ("wq", "wk", "wv", "wo", "gate")}
        block |= {f"attention.{name}_norm": (2, dim // 2) for name in "qk"}
        block |= {"mlp.w1": (inner, dim), "mlp.w3": (inner, dim), "mlp.w2": (dim, inner)}
        block |= {"attention_norm": (dim,), "mlp_norm": (dim,)}
        shapes |= under(f"{side}_encoder.blocks.", block, 2)
        shapes |= {f"{side}_encoder.text_embedding": (rows, dim), f"{side}_norm": (dim,)}
    config = {"latent_dim": 32, "text_vocab_size": rows, "text_dim": 32, "text_layers": 2}
    config |= {"text_heads": 2, "use_caption_condition": True, "caption_dim": 16}
    config |= {"caption_layers": None, "max_text_len": 256, "max_caption_len": 512}
    return write_checkpoint(folder, shapes, dtype, config_json=config | overrides)


def modernbert(rows):
    layer = {"attn.Wqkv": (96, 32), "attn.Wo": (32, 32), "mlp.Wi": (80, 32), "mlp.Wo": (32, 40)}
    shapes = under("layers.", layer | {"attn_norm": (32,), "mlp_norm": (32,)}, 3)
    del shapes["layers.0.attn_norm"]
    shapes |= {
        "embeddings.tok_embeddings": (rows, 32),
        "embeddings.norm": (32,),
        "final_norm": (32,),
    }
    config = {"model_type": "modernbert", "vocab_size": rows, "hidden_size": 32}
    config |= {"intermediate_size": 40, "num_hidden_layers": 3, "num_attention_heads": 2}
    config |= {"local_attention": 8, "global_rope_theta": 160_000.0, "local_rope_theta": 10_000.0}
    return shapes, config | {"pad_token_id": 3, "max_position_embeddings": 600}


def t5gemma2(rows):
    layer = under("self_attn.", {"q_proj": (64, 32), "k_proj": (32, 32), "v_proj": (32, 32)})
    layer |= under("self_attn.", {"o_proj": (32, 64), "q_norm": (16,), "k_norm": (16,)})
    layer |= under("mlp.", {"gate_proj": (40, 32), "up_proj": (40, 32), "down_proj": (32, 40)})
    for part in ("self_attn", "feedforward"):
        layer |= {f"pre_{part}_layernorm": (32,), f"post_{part}_layernorm": (32,)}
    shapes = under("layers.", layer, 2)
    shapes |= {"embed_tokens": (rows, 32), "embed_tokens.eoi_embedding": (32,), "norm": (32,)}
    rope = {
        "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
    }
    text = {"vocab_size": rows, "hidden_size": 32, "intermediate_size": 40, "num_hidden_layers": 2}
    text |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16}
    text |= {"hidden_activation": "gelu_pytorch_tanh", "rms_norm_eps": 1e-6, "sliding_window": 8}
    text |= {"query_pre_attn_scalar": 20, "rope_parameters": rope, "layer_types": list(rope)}
    return shapes, {
        "model_type": "t5gemma2",
        "encoder": {"text_config": text, "eoi_token_index": 9},
    }


def write_irodori_v4(folder, spec, backbone, projector="residual_mlp"):
    rows = write_tokenizer(folder / "tokenizer", spec)
    shapes, backbone_config = backbone(rows)
    shapes = under("pretrained_text_backbone.backbone.", shapes)
    head = {"projector": (24, 32), "projector.bias": (24,), "residual_norm": (32,)}
    head |= {"residual_up": (48, 32), "residual_up.bias": (48,)}
    head |= {"residual_down": (24, 48), "residual_down.bias": (24,)}
    for side in ("text", "caption"):
        shapes |= under(f"{side}_encoder.", head) | {f"{side}_norm": (24,)}
    config = {"text_vocab_size": rows, "text_dim": 24, "text_encoder_type": "pretrained"}
    config |= {"pretrained_projector_type": projector, "use_caption_condition": True}
    metadata = {"config_json": config | {"max_caption_len": 1024}}
    return write_checkpoint(folder, shapes, text_encoder_config_json=backbone_config, **metadata)


def write_modernbert(folder, spec):
    shapes, config = modernbert(write_tokenizer(folder, spec))
    write_json(folder / "config.json", config)
    return write_checkpoint(folder, under("model.", shapes))


def write_t5(folder, spec):
    rows = write_tokenizer(folder, spec) + 4
    block = under("layer.0.SelfAttention.", dict.fromkeys("qkv", (24, 32)) | {"o": (32, 24)})
    block |= under("layer.1.DenseReluDense.", {"wi_0": (40, 32), "wi_1": (40, 32), "wo": (32, 40)})
    block |= {"layer.0.layer_norm": (32,), "layer.1.layer_norm": (32,)}
    shapes = under("encoder.block.", block, 3) | {"shared": (rows, 32)}
    shapes["encoder.block.0.layer.0.SelfAttention.relative_attention_bias"] = (32, 3)
    shapes["encoder.final_layer_norm"] = (32,)
    config = {"model_type": "t5", "vocab_size": rows, "d_model": 32, "d_kv": 8, "d_ff": 40}
    config |= {"num_heads": 3, "num_layers": 3, "feed_forward_proj": "gated-gelu"}
    write_json(folder / "config.json", config)
    return write_checkpoint(folder, shapes)


def write_onnx(folder, spec, inputs, shape=("batch", "time"), rows=None):
    """An encoder in which every token adds its row's mean, so that padding would show."""
    from onnx import TensorProto, helper, numpy_helper, save

    size = write_tokenizer(folder, spec)
    table = np.random.default_rng(0).standard_normal((rows or size, 8)).astype(np.float32)
    node = helper.make_node
    nodes = [node("Gather", ["table", "input_ids"], ["x"])]
    if "attention_mask" in inputs:
        nodes += [
            node("Cast", ["attention_mask"], ["flat"], to=TensorProto.FLOAT),
            node("Unsqueeze", ["flat"], ["weights"], axes=[2]),
            node("Mul", ["x", "weights"], ["kept"]),
            node("ReduceSum", ["kept"], ["total"], axes=[1]),
            node("ReduceSum", ["weights"], ["count"], axes=[1]),
            node("Div", ["total", "count"], ["mean"]),
        ]
    else:
        nodes.append(node("ReduceMean", ["x"], ["mean"], axes=[1]))
    nodes.append(node("Add", ["x", "mean"], ["hidden"]))
    declared = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(np.dtype(kind)), shape)
        for name, kind in inputs.items()
    ]
    output = helper.make_tensor_value_info("hidden", TensorProto.FLOAT, [*shape, 8])
    graph = helper.make_graph(
        nodes, "own", declared, [output], [numpy_helper.from_array(table, "table")]
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 12)], ir_version=8)
    save(model, folder / "encoder.onnx", save_as_external_data=True, location="encoder.onnx_data")
    return table
