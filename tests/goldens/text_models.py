"""The text sides of Qwen3-TTS, Chatterbox and Supertonic, as their own packages run them.

Each function takes a model's folder, and returns its sides by name. A side takes a text and a
language, and gives ids `[1, tokens]` and states `[1, tokens, dim]`.
"""

import json
from functools import partial
from types import SimpleNamespace
from unittest import mock

import torch
from safetensors.torch import load_file


def qwen3_tts(folder):
    from qwen_tts import Qwen3TTSModel
    from qwen_tts.core.models import Qwen3TTSProcessor
    from qwen_tts.core.models.configuration_qwen3_tts import Qwen3TTSTalkerConfig
    from qwen_tts.core.models.modeling_qwen3_tts import Qwen3TTSTalkerForConditionalGeneration

    sizes = json.loads((folder / "config.json").read_bytes())["talker_config"]
    unused = {"num_hidden_layers": 0}
    config = Qwen3TTSTalkerConfig(**sizes, **unused, code_predictor_config=unused)
    talker = _with_weights(Qwen3TTSTalkerForConditionalGeneration(config), folder)
    processor = Qwen3TTSProcessor.from_pretrained(folder, fix_mistral_regex=False)
    model = Qwen3TTSModel(talker, processor)

    def side(build, text, language):
        (ids,) = model._tokenize_texts([build(text)])
        return ids, talker.text_projection(talker.get_text_embeddings()(ids))

    return {
        "text": partial(side, model._build_assistant_text),
        "caption": partial(side, model._build_instruct_text),
    }


class _Reached(Exception):
    """Ends `generate` where its text goes into the speech model."""


def _t3(folder, backbone, positions):
    from chatterbox.models.t3 import T3
    from chatterbox.models.t3.llama_configs import LLAMA_CONFIGS
    from chatterbox.models.t3.modules.t3_config import T3Config

    (file,) = folder.glob("t3_*.safetensors")
    weights = load_file(file)
    rows, dim = weights["text_emb.weight"].shape
    sizes = {"hidden_size": dim, "n_embd": dim, "num_attention_heads": 1, "n_head": 1}
    LLAMA_CONFIGS["small"] = LLAMA_CONFIGS[backbone] | sizes
    LLAMA_CONFIGS["small"] |= {"num_hidden_layers": 0, "n_layer": 0}
    config = T3Config(rows)
    config.llama_config_name, config.input_pos_emb = "small", positions
    config.use_perceiver_resampler = False
    if positions:
        config.max_text_tokens = len(weights["text_pos_emb.emb.weight"]) - 2
    t3 = _with_weights(T3(config), folder)

    def inference(text_tokens, **options):
        ids = text_tokens[:1].long()
        states, _ = t3.prepare_input_embeds(t3_cond=None, text_tokens=ids, speech_tokens=ids[:, :0])
        raise _Reached(ids, states)

    t3.prepare_conditioning = lambda voice: torch.zeros(1, 0, dim)
    t3.inference = t3.inference_turbo = inference
    return t3


def _chatterbox(kind, t3, tokenizer, takes_language=False):
    voice = SimpleNamespace(t3=SimpleNamespace(emotion_adv=torch.full((1, 1, 1), 0.5)))
    model = kind(t3, None, None, tokenizer, "cpu", voice)

    def side(text, language):
        try:
            model.generate(text, *[language] * takes_language)
        except _Reached as reached:
            return reached.args
        raise AssertionError("generate did not reach the speech model")

    return {"text": side}


def chatterbox(folder):
    from chatterbox.tts import ChatterboxTTS, EnTokenizer

    tokenizer = EnTokenizer(str(folder / "tokenizer.json"))
    return _chatterbox(ChatterboxTTS, _t3(folder, "Llama_520M", "learned"), tokenizer)


def chatterbox_multilingual(folder):
    from chatterbox.mtl_tts import ChatterboxMultilingualTTS, MTLTokenizer

    # It would download a dictionary that only Chinese uses.
    with mock.patch("chatterbox.models.tokenizers.tokenizer.ChineseCangjieConverter"):
        tokenizer = MTLTokenizer(str(folder / "grapheme_mtl_merged_expanded_v1.json"))
    t3 = _t3(folder, "Llama_520M", "learned")
    return _chatterbox(ChatterboxMultilingualTTS, t3, tokenizer, takes_language=True)


def chatterbox_turbo(folder):
    from chatterbox.tts_turbo import AutoTokenizer, ChatterboxTurboTTS

    tokenizer = AutoTokenizer.from_pretrained(folder)
    tokenizer.pad_token = tokenizer.eos_token
    return _chatterbox(ChatterboxTurboTTS, _t3(folder, "GPT2_medium", None), tokenizer)


def supertonic(folder):
    from supertonic.core import UnicodeProcessor

    processor = UnicodeProcessor(str(folder / "onnx/unicode_indexer.json"))

    def side(text, language):
        ids = torch.from_numpy(processor([text], language)[0])
        return ids, torch.zeros(*ids.shape, 0)

    return {"text": side}


def _with_weights(module, folder):
    (file,) = folder.glob("*.safetensors")
    weights = {name.removeprefix("talker."): tensor for name, tensor in load_file(file).items()}
    weights = {name: tensor for name, tensor in weights.items() if "text_" in name}
    assert not module.load_state_dict(weights, strict=False).unexpected_keys
    return module.eval()
