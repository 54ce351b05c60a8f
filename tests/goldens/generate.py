"""Computes goldens with upstream's packages, and nothing of this one's.

In tests/, with the package that NAME needs (transformers, pocket-tts, qwen-tts, chatterbox-tts or
supertonic) and PyTorch installed: `python -m goldens.generate NAME...`.

Irodori-TTS is no package, so its goldens are not made here. Their files name the commit and the
calls that computed them.
"""

import sys
import tempfile
from functools import partial
from importlib.metadata import version
from pathlib import Path

from safetensors.torch import load_file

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


def text_model(name, package, calls, more_texts, folder):
    sides = getattr(text_models, name.replace("-", "_"))(folder)
    cases = [
        _case(side, text, *run(text, LANGUAGES.get(name)))
        for side, run in sides.items()
        for text in [*MARKED, *more_texts]
    ]
    return f"{_versions(package)}: {calls}", cases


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
