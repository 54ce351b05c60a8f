"""Piper and Kokoro beside piper-tts and kokoro-onnx: their ids, the time, and Whisper's errors.

Both peers bring a second ONNX Runtime, so install them without it:
`pip install --no-deps piper-tts kokoro-onnx && pip install phonemizer pathvalidate`
"""

import re
import runpy
import statistics
from pathlib import Path

import numpy as np

import conditioning
from benchmarks.texts import Texts, novel
from benchmarks.timing import duration, race, ratio
from conditioning.checkpoint.sources import find_files
from conditioning.runtime.ort import ort

PIPER = "piper/en_US-ljspeech-medium"
_TAKES = 3
_GREEDY = {"language": "en", "num_beams": 1}
_WHISPER_RATE = 16_000


def _piper_voice():
    from piper_tts import PiperVoice

    files = find_files(PIPER)
    model, config = (ref.folder.path(ref.name) for ref in (files.weights, files.tokenizer))
    return PiperVoice.load(model, config)


def _peers():
    from kokoro_onnx.tokenizer import Tokenizer

    piper, kokoro = _piper_voice(), Tokenizer()

    def piper_ids(text):
        joined = [each for sentence in piper.phonemize(text) for each in (*sentence, " ")]
        return piper.phonemes_to_ids(joined[:-1])

    def kokoro_ids(text):
        return [0, *kokoro.tokenize(kokoro.phonemize(text), limit=None), 0]

    return {PIPER: piper_ids, "kokoro": kokoro_ids}


def _sentences(options):
    """From the story itself, past its front matter."""
    text = " ".join(novel(options.reference, "en").split())
    return re.split(r'(?<=[.!?])(?<!Mr\.) (?=["A-Z])', text)[100:]


def _padded(encode, texts):
    rows = list(map(encode, texts))
    ids = np.zeros((len(rows), max(map(len, rows))), dtype=np.int64)
    for row, values in zip(ids, rows, strict=True):
        row[: len(values)] = values
    return ids


def run(report, options):
    sentences, texts = _sentences(options)[:1000], Texts(options.reference, "en")
    report.table("Phonemes", "Model", "Same ids", "Texts", "encode_padded", "Over upstream")
    for name, peer in _peers().items():
        tokenizer = conditioning.load_tokenizer(name)
        same = statistics.mean(tokenizer.encode(each) == peer(each) for each in sentences)
        for count, repeats in ((1, 600), (256, 9)):
            contenders = {
                "ours": tokenizer.encode_padded,
                "peer": lambda batch, peer=peer: _padded(peer, batch),
            }
            times = race(contenders, [texts.take(count) for _ in range(repeats)])
            ours = times["ours"]
            report.row(name, f"{same:.1%}", count, duration(ours), ratio(times["peer"], ours))


def _word_errors(said, heard):
    """The edit distance between two lists of words."""
    row = list(range(len(heard) + 1))
    for index, word in enumerate(said, 1):
        previous, row = row, [index]
        for at, other in enumerate(heard):
            row.append(min(previous[at] + (word != other), previous[at + 1] + 1, row[at] + 1))
    return row[-1]


def run_listening(report, options):
    """Piper adds noise, so each speaks several times."""
    import transformers

    sentences, text = iter(_sentences(options)), ""
    while len(text.split()) < 500:
        text += f"{next(sentences)} "
    speak = runpy.run_path(str(Path(__file__).parent.parent / "docs/examples/speak.py"))["speak"]
    whisper = transformers.pipeline("automatic-speech-recognition", "openai/whisper-base")

    def upstream():
        chunks = list(_piper_voice().synthesize(text))
        return np.concatenate([each.audio_int16_array for each in chunks]), chunks[0].sample_rate

    def error_rate(samples, rate):
        count = len(samples) * _WHISPER_RATE // rate
        audio = np.fft.irfft(np.fft.rfft(samples / 32768), count) * _WHISPER_RATE / rate
        heard = whisper(audio, return_timestamps=True, generate_kwargs=_GREEDY)["text"]
        said, heard = (whisper.tokenizer.normalize(each).split() for each in (text, heard))
        return _word_errors(said, heard) / len(said)

    report.table("Whisper's word error rate", "Spoken by", "Mean", "Each take")
    for name, take in (("speak.py", lambda: speak(text, PIPER)), ("piper-tts", upstream)):
        rates = []
        for seed in range(_TAKES):
            ort.set_seed(seed)  # Each new session would have the same noise.
            rates.append(error_rate(*take()))
        report.row(name, f"{statistics.mean(rates):.1%}", ", ".join(f"{r:.1%}" for r in rates))
