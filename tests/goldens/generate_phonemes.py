"""Computes phonemes.json's entries with upstream's packages, and nothing of this one's.

Run it once with piper-tts installed and the path of en_US-ljspeech-medium.onnx, and once with
kokoro-onnx and no argument.
"""

import json
import sys
from importlib.metadata import version
from pathlib import Path

FILE = Path(__file__).with_name("phonemes.json")


def entry(phonemes, ids):
    return {"phonemes": "".join(phonemes), "ids": " ".join(map(str, ids))}


def piper(texts, file):
    from piper_tts import PiperVoice

    voice = PiperVoice.load(file)
    # Piper runs each sentence alone. A row of ours joins them with a space.
    rows = [
        [p for sentence in voice.phonemize(text) for p in (*sentence, " ")][:-1] for text in texts
    ]
    return {
        "piper source": f"piper-tts {version('piper-tts')}: phonemize and phonemes_to_ids",
        "piper en": [entry(row, voice.phonemes_to_ids(row)) for row in rows],
    }


def kokoro(texts):
    from kokoro_onnx.tokenizer import Tokenizer

    tokenizer = Tokenizer()
    entries = {"kokoro source": f"kokoro-onnx {version('kokoro-onnx')}: phonemize and tokenize"}
    for language, voice in (("en", "en-us"), ("en-gb", "en-gb")):
        rows = [tokenizer.phonemize(text, voice) for text in texts]
        entries[f"kokoro {language}"] = [
            entry(row, [0, *tokenizer.tokenize(row), 0]) for row in rows
        ]
    return entries


if __name__ == "__main__":
    content = json.loads(FILE.read_bytes())
    content |= piper(content["texts"], sys.argv[1]) if sys.argv[1:] else kokoro(content["texts"])
    FILE.write_text(json.dumps(content, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
