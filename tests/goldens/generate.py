"""Computes goldens with upstream's packages, and nothing of this one's.

In tests/, with the package that NAME needs (transformers, pocket-tts, qwen-tts, chatterbox-tts or
supertonic) and PyTorch installed: `python -m goldens.generate NAME...`.

Irodori-TTS is no package, so `irodori-v1` and `irodori-v3` are not made here. Their files name
the commit and the calls that computed them.
"""

import json
import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch.nn import functional

from goldens import text_models
from goldens.cases import Case, write_cases
from goldens.models import LANGUAGES, write_model

# The last is longer than every attention window, and than the reach of T5's relative bias.
ENGLISH = [
    "A",
    "the cat  woke up",
    "Was it morning already? Nobody in the kitchen knew. " * 4 + "A calm, low voice reads on,",
]
POCKET = [*ENGLISH[:2], " it’s “fine”!,\nZoë said;", "朝 (so low)"]
# Irodori's rules leave these as they are.
JAPANESE = ["あ", "こんにちは、猫です。", "朝から雨が降っていた。今日はいい天気ですね。the cat"]
CAPTIONS = ["落ち着いた声。", "A calm, low voice."]
# Between them, these meet every step of Chatterbox's rules and of Supertonic's.
MARKED = [
    *ENGLISH[:2],
    "\nthe cat’s “hello”: 12 - or... so ; well… no—yes – maybe ,",
    "école [laughter] [UH][sigh] [laugh] [clear throat] <tool_call>\t(at 1212) ",
    "e.g., a_b/c @ ``x'' #1 | i.e., it's \\ fine !",
]


def pocket(folder):
    from pocket_tts.models.text_chunking import prepare_text_prompt
    from pocket_tts.modules.text_conditioner import LUTConditioner

    (file,) = folder.glob("*.safetensors")
    weights = _under("flow_lm.conditioner.", load_file(file))
    rows, width = weights["embed.weight"].shape
    dim, rank = weights["proj.weight"].shape if "proj.weight" in weights else (width, None)
    (tokenizer,) = folder.glob("tokenizer.*")
    conditioner = LUTConditioner(rows - 1, str(tokenizer), dim, dim, rank=rank)
    conditioner.load_state_dict(weights)
    cases = []
    for text in POCKET:
        # The options are those of its config english.yaml.
        prepared, _ = prepare_text_prompt(text, False, False, True, True, {"’": "'", "‘": "'"})
        ids = conditioner.prepare(prepared)
        cases.append(_case("text", text, ids, conditioner(ids)))
    return f"{_versions('pocket-tts')}: prepare_text_prompt and LUTConditioner", cases


def pretrained(folder):
    import transformers

    is_t5 = transformers.AutoConfig.from_pretrained(folder).model_type == "t5"
    kind = transformers.T5EncoderModel if is_t5 else transformers.ModernBertModel
    model, report = kind.from_pretrained(folder, output_loading_info=True)
    assert not any(report.values()), report
    tokenizer = transformers.PreTrainedTokenizerFast.from_pretrained(folder)
    cases = []
    # T5's own tokenizer class would not keep this small vocabulary's ids, and only it joins spaces.
    for text in [" ".join(each.split()) for each in ENGLISH] if is_t5 else ENGLISH:
        ids = tokenizer(text, return_tensors="pt").input_ids
        cases.append(_case("text", text, ids, model(ids).last_hidden_state))
    return f"{_versions('transformers')}: PreTrainedTokenizerFast and {kind.__name__}", cases


def irodori_v4(folder):
    import transformers

    weights = load_file(folder / "model.safetensors")
    with safe_open(folder / "model.safetensors", "pt") as file:
        backbone = _backbone(json.loads(file.metadata()["text_encoder_config_json"]))
    backbone.load_state_dict(_under("pretrained_text_backbone.backbone.", weights))
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder / "tokenizer")
    cases = []
    for side, texts in (("text", JAPANESE), ("caption", CAPTIONS)):
        for text in texts:
            pieces = tokenizer.encode(text, add_special_tokens=False)
            ids = torch.tensor([[tokenizer.bos_token_id, *pieces]])
            hidden = backbone(input_ids=ids).last_hidden_state
            projected = _project(hidden, _under(f"{side}_encoder.", weights))
            cases.append(_case(side, text, ids, _rms(projected, weights[f"{side}_norm.weight"])))
    source = (
        f"{_versions('transformers')}: AutoTokenizer and {type(backbone).__name__}. The projector "
        "and the last norm are not upstream's code: generate.py rewrites them in PyTorch from "
        "PretrainedConditionProjector, in a copy of Irodori-TTS v4's model.py of unknown commit"
    )
    return source, cases


def text_model(name, package, calls, more_texts, folder):
    sides = getattr(text_models, name.replace("-", "_"))(folder)
    cases = [
        _case(side, text, *run(text, LANGUAGES.get(name)))
        for side, run in sides.items()
        for text in [*MARKED, *more_texts]
    ]
    return f"{_versions(package)}: {calls}", cases


def _backbone(settings):
    import transformers
    from transformers.models.t5gemma2.modeling_t5gemma2 import T5Gemma2TextEncoder

    if settings["model_type"] == "modernbert":
        return transformers.ModernBertModel(transformers.AutoConfig.for_model(**settings)).eval()
    encoder = settings["encoder"]
    # The config of a whole T5Gemma 2 would hand this rate down.
    config = transformers.T5Gemma2TextConfig(**encoder["text_config"], dropout_rate=0.0)
    return T5Gemma2TextEncoder(config, encoder["eoi_token_index"]).eval()


def _project(hidden, weights):
    """A rewrite of Irodori-TTS v4's `PretrainedConditionProjector`."""

    def linear(x, name):
        return functional.linear(x, weights[f"{name}.weight"], weights[f"{name}.bias"])

    projected = linear(hidden, "projector")
    if "residual_norm.weight" not in weights:
        return projected
    inner = linear(_rms(hidden, weights["residual_norm.weight"]), "residual_up")
    return projected + linear(functional.silu(inner), "residual_down")


def _rms(x, weight):
    return functional.rms_norm(x, weight.shape, weight, eps=1e-5)


def _under(prefix, weights):
    return {n.removeprefix(prefix): t for n, t in weights.items() if n.startswith(prefix)}


def _case(side, text, ids, states):
    return Case(side, text, ids[0].tolist(), states[0].detach().numpy())


def _versions(package):
    return f"{package} {version(package)} on torch {version('torch')}"


_QWEN3 = "Qwen3TTSModel's templates, its processor without fix_mistral_regex, and text_projection"
_T3 = "generate, as far as T3.prepare_input_embeds"
_TEXT_MODELS = {
    "qwen3-tts": ("qwen-tts", _QWEN3, ["e\u0301 朝 12\n\n"]),
    "chatterbox": ("chatterbox-tts", _T3, []),
    "chatterbox-multilingual": ("chatterbox-tts", _T3, ["¸Ça 안녕  ﬁn。"]),
    "chatterbox-turbo": ("chatterbox-tts", _T3, ["朝; the end-"]),
    "supertonic": ("supertonic", "UnicodeProcessor", ['😀 ça‑va ← 안녕 © ""ﬁn"" »']),
}
GENERATORS = {
    **{name: partial(text_model, name, *how) for name, how in _TEXT_MODELS.items()},
    "pocket": pocket,
    "pocket-low-rank": pocket,
    "irodori-v4-modernbert": irodori_v4,
    "irodori-v4-linear": irodori_v4,
    "irodori-v4-t5gemma2": irodori_v4,
    "modernbert": pretrained,
    "t5-gated": pretrained,
    "t5-relu": pretrained,
}

if __name__ == "__main__":
    if not sys.argv[1:] or not GENERATORS.keys() >= set(sys.argv[1:]):
        sys.exit(f"name some of these: {' '.join(GENERATORS)}")
    for name in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            write_cases(name, *GENERATORS[name](write_model(name, Path(scratch))))
