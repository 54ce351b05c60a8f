"""Piper and Kokoro on their released weights."""

import json
import re
import subprocess
import sys
import wave
from pathlib import Path

import numpy as np
import pytest
from helpers import error, real_rows

from conditioning import load, load_tokenizer
from conditioning.checkpoint.sources import find_files
from conditioning.runtime.ort import ort

pytestmark = pytest.mark.hub
TESTS = Path(__file__).parent
UPSTREAM = json.loads((TESTS / "goldens/phonemes.json").read_bytes())
LJSPEECH = "piper/en_US-ljspeech-medium"


@pytest.mark.parametrize(
    ("source", "key"), [(LJSPEECH, "piper en"), ("kokoro", "kokoro en"), ("kokoro", "kokoro en-gb")]
)
def test_ids_are_upstreams(source, key):
    tokenizer = load_tokenizer(source, language=key.split()[1], spell_out="none")
    assert [" ".join(map(str, tokenizer.encode(text))) for text in UPSTREAM["texts"]] == [
        each["ids"] for each in UPSTREAM[key]
    ]


@pytest.mark.parametrize(
    "name", [LJSPEECH, "piper/en_US-john-medium", "piper/en_GB-cori-high", "kokoro"]
)
def test_audio_equals_the_whole_graphs(command, name, tmp_path):
    model, texts = load(name, device="cpu"), ["", *UPSTREAM["texts"][:4]]
    for text, row in zip(texts, real_rows(model.condition(texts)), strict=True):
        assert error(row, model.condition(text).states[0]) < 1e-5
    command("export", "--model", name, "--remainder", "--output", tmp_path / "rest.onnx")
    ids = model.encode_padded(texts[1]).ids
    own, text = {"scales": np.float32([0, 1, 0])}, {"input": ids, "input_lengths": [ids.size]}
    if name == "kokoro":  # Its voices are downloads of their own, and any style will do.
        style = np.random.default_rng(0).normal(0, 0.1, (1, 256)).astype(np.float32)
        own, text = {"style": style, "speed": np.float32([1])}, {"input_ids": ids}

    def audio(file, inputs):
        session = ort.InferenceSession(file, providers=["CPUExecutionProvider"])
        return session.run(None, inputs | own)[0]

    weights = find_files(name).weights
    expected = audio(weights.folder.path(weights.name), text)
    assert expected.size > 20_000
    assert (
        error(audio(tmp_path / "rest.onnx", model.condition(texts[1])._asdict()), expected) < 1e-4
    )


def test_a_file_inside_the_repository():
    path = "rhasspy/piper-voices/en/en_US/ljspeech/medium"
    expected = load_tokenizer(LJSPEECH).encode("Hi there.")
    assert load_tokenizer(path).encode("Hi there.") == expected
    assert load(f"{path}/en_US-ljspeech-medium.onnx").tokenizer.encode("Hi there.") == expected


def test_whisper_understands_the_example(transformers, tmp_path):
    text = "The ferry leaves at noon, so please come early.\n\nNobody in the kitchen knew the time."
    (tmp_path / "story.txt").write_text(text)
    script = TESTS.parent / "docs/examples/speak.py"
    subprocess.run([sys.executable, script, "story.txt", "story.wav"], cwd=tmp_path, check=True)
    with wave.open(str(tmp_path / "story.wav")) as wav:
        rate, samples = wav.getframerate(), np.frombuffer(wav.readframes(-1), "<i2") / 32768
    resampled = np.interp(
        np.arange(0, len(samples), rate / 16_000), np.arange(len(samples)), samples
    )
    listen = transformers.pipeline("automatic-speech-recognition", "openai/whisper-base")
    heard, said = (
        set(re.findall(r"\w+", each.lower())) for each in (listen(resampled)["text"], text)
    )
    assert len(said - heard) <= 3  # Piper adds noise of its own to each run.
