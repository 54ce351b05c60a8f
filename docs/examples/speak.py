"""Speak a text file with a Piper voice: python speak.py story.txt story.wav [VOICE]

Our tensors go into the remainder of the voice's graph, which turns them into sound.
"""

import json
import subprocess
import sys
import tempfile
import wave
from pathlib import Path

import numpy as np
import onnxruntime

import conditioning

# Seconds of silence after a chunk, by what follows it.
PAUSES = {"paragraph": 0.7, "sentence": 0.25, "clause": 0.1}


def open_remainder(voice):
    """A function from a chunk's tensors to its samples, and their rate."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "remainder.onnx")
        export = ["export", "--model", voice, "--remainder", "--output", file]
        subprocess.run(
            [sys.executable, "-m", "conditioning", *export], check=True, stdout=subprocess.DEVNULL
        )
        session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    facts = json.loads(session.get_modelmeta().custom_metadata_map["conditioning.voice"])
    inputs = {"scales": np.float32([facts["noise_scale"], facts["length_scale"], facts["noise_w"]])}
    if any(each.name == "sid" for each in session.get_inputs()):
        inputs["sid"] = np.int64([0])  # the first of several speakers

    def synthesize(condition):
        return session.run(None, condition._asdict() | inputs)[0].ravel()

    return synthesize, facts["sample_rate"]


def speak(text, voice):
    """The text as 16-bit samples, and their rate."""
    model = conditioning.load(voice)
    synthesize, rate = open_remainder(voice)
    parts = [np.zeros(0)]
    for chunk in model.tokenizer.split(text):
        audio = synthesize(model.condition(chunk.text))
        parts += [audio, np.zeros(int(rate * PAUSES.get(chunk.boundary, 0)))]
    audio = np.concatenate(parts)
    return (audio * 32767 / np.abs(audio).max(initial=0.01)).astype("<i2"), rate


def main(text_file, wav_file, voice="piper/en_US-ljspeech-medium"):
    samples, rate = speak(Path(text_file).read_text(encoding="utf-8-sig"), voice)
    with wave.open(wav_file, "wb") as wav:
        wav.setparams((1, 2, rate, 0, "NONE", ""))
        wav.writeframes(samples.tobytes())
    print(f"wrote {len(samples) / rate:.1f} s to {wav_file}")


if __name__ == "__main__":
    if len(sys.argv) not in (3, 4):
        sys.exit(__doc__)
    main(*sys.argv[1:])
