"""The snippet of docs/handing-over.md for Pocket TTS, on upstream's code with random weights."""

import re
import wave
from pathlib import Path

import fixtures
import numpy as np
import pytest
from helpers import error
from sentencepiece import SentencePieceProcessor

PAGE = Path(__file__).parent.parent / "docs" / "handing-over.md"


def snippet(heading):
    section = PAGE.read_text(encoding="utf-8").split(f"\n## {heading}\n")[1]
    return re.search(r"^```python\n(.*?)^```", section, re.M | re.S)[1]


def write_small_pocket(folder, piece_model, rank):
    """Write upstream's English config, made small, and random weights for all of it."""
    import yaml
    from pocket_tts.models.tts_model import CONFIGS_DIR, TTSModel
    from safetensors.torch import save_file

    folder.mkdir(parents=True)
    (folder / "tokenizer.model").write_bytes(piece_model)
    config = yaml.safe_load((CONFIGS_DIR / "english.yaml").read_text(encoding="utf-8"))
    del config["weights_path"], config["weights_path_without_voice_cloning"]
    config["flow_lm"]["flow"] = {"depth": 1, "dim": 32}
    config["flow_lm"]["transformer"] |= {"d_model": 32, "num_heads": 2, "num_layers": 1}
    config["flow_lm"]["lookup_table"] = {
        "dim": 32,
        "rank": rank,
        "n_bins": len(SentencePieceProcessor(model_proto=piece_model)),
        "tokenizer": "sentencepiece",
        "tokenizer_path": str(folder / "tokenizer.model"),
    }
    config["mimi"]["seanet"]["n_filters"] = 4
    config["mimi"]["transformer"] |= {"num_layers": 1, "dim_feedforward": 32}
    file, weights = folder / "english.yaml", folder / "model.safetensors"
    fixtures.write_json(file, config)  # JSON is YAML.
    save_file(TTSModel.load_model(config=file).state_dict(), weights)
    fixtures.write_json(file, config | {"weights_path": str(weights)})


def write_voice(path):
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 24000, 0, "NONE", ""))
        file.writeframes((8000 * np.sin(np.arange(12000) / 20)).astype("<i2").tobytes())


@pytest.mark.parametrize("rank", [None, 8])
def test_pocket_speaks_the_same_from_our_states(torch, piece_model, tmp_path, monkeypatch, rank):
    upstream = pytest.importorskip("pocket_tts.models.tts_model")
    torch.manual_seed(0)
    folder = tmp_path / "pocket-tts" / "english"  # A folder wins over the catalog's name.
    write_small_pocket(folder, piece_model, rank)
    write_voice(tmp_path / "voice.wav")
    monkeypatch.setattr(upstream, "CONFIGS_DIR", folder)
    monkeypatch.chdir(tmp_path)
    page = {}
    exec(snippet("Pocket TTS"), page)

    def speak(tts):
        torch.manual_seed(1)
        return tts.generate_audio(page["voice"], "The cat woke up. Gate 9 is open!").numpy()

    own = upstream.TTSModel.load_model("english")
    expected = speak(own)
    for tts in (own, page["tts"]):
        tts.flow_lm.conditioner.embed.weight.zero_()  # Only our states can now say the text.
    assert error(speak(page["tts"]), expected) < 1e-6
    assert error(speak(own), expected) > 1e-4
