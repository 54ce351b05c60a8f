"""How long a listener waits for Piper's first audio, and for more after it.

The peer is pipecat's sentence aggregator with piper-tts. Those bring a second ONNX Runtime, so
they go in an environment of their own, whose interpreter $PIPECAT_PYTHON names. This file is
also that interpreter's program. The work is really done and timed, and the waits between tokens
are added to it, so a run takes far less time than the speech would.
"""

import asyncio
import json
import os
import runpy
import statistics
import subprocess
import sys
import time
from pathlib import Path

VOICE = "en_US-ljspeech-medium"
TOKENS_PER_SECOND = 40
LISTENED = 8.0  # seconds from the first audio on, in which silence is counted
_WARM_UP = ["So, if it is 9:40, we", " go. It is", " late."]


async def listen(deltas, release, synthesize):
    """The time of the first audio, and the silence after it.

    `release(delta)` gives the texts that a delta completes, and None ends the reply.
    `synthesize(text)` yields the length of each sound that it makes.
    """
    now = silence = 0.0
    first = played = None
    for index, delta in enumerate([*deltas, None], 1):
        now = max(now, min(index, len(deltas)) / TOKENS_PER_SECOND)
        start = time.perf_counter() - now
        for text in await release(delta):
            for length in synthesize(text):
                ready = time.perf_counter() - start
                if first is None:
                    first = played = ready
                silence += max(min(ready, first + LISTENED) - played, 0)
                played = max(played, ready) + length
                if played >= first + LISTENED:
                    return first, silence
        now = time.perf_counter() - start
    return first, silence


def ours():
    import conditioning

    speak = runpy.run_path(Path(__file__).parent.parent / "docs/examples/speak.py")
    model = conditioning.load(f"piper/{VOICE}", device="cpu")
    to_samples, rate = speak["open_remainder"](f"piper/{VOICE}")

    def synthesize(text):
        yield len(to_samples(model.condition(text))) / rate

    def run_reply(deltas, pace):
        splitter = model.tokenizer.splitter(pace=pace)

        async def release(delta):
            chunks = splitter.flush() if delta is None else splitter.feed(delta)
            return [chunk.text for chunk in chunks]

        return asyncio.run(listen(deltas, release, synthesize))

    return run_reply


def serve_peer(file):
    """Answers each line of deltas on standard input with a line of times."""
    from pipecat.utils.text.simple_text_aggregator import SimpleTextAggregator
    from piper_tts import PiperVoice

    voice = PiperVoice.load(file)

    def synthesize(text):
        for sound in voice.synthesize(text):
            yield len(sound.audio_float_array) / sound.sample_rate

    async def release(delta):
        if delta is not None:
            return [each.text async for each in aggregator.aggregate(delta)]
        return [rest.text] if (rest := await aggregator.flush()) else []

    for line in sys.stdin:
        aggregator = SimpleTextAggregator()
        print(json.dumps(asyncio.run(listen(json.loads(line), release, synthesize))), flush=True)


def _replies(data):
    """Each reply as the deltas of GPT-4o's tokenizer."""
    import conditioning

    tokenizer = conditioning.load_tokenizer(data / "data/o200k_base.tiktoken")
    for line in (data / "data/replies.jsonl").read_text(encoding="utf-8").splitlines():
        deltas, ids = [], []
        for token in tokenizer.encode(json.loads(line)["text"]):
            ids.append(token)
            is_whole = "\ufffd" not in (text := tokenizer.decode(ids))
            deltas.append(text if is_whole else "")
            ids = [] if is_whole else ids
        yield deltas


def _voice_file():
    from huggingface_hub import hf_hub_download

    path = f"en/en_US/ljspeech/medium/{VOICE}.onnx"
    hf_hub_download("rhasspy/piper-voices", f"{path}.json")
    return hf_hub_download("rhasspy/piper-voices", path)


def run(report, options):
    from benchmarks.timing import duration, ratio

    replies = list(_replies(options.data))
    if not (python := os.environ.get("PIPECAT_PYTHON")):
        print("set PIPECAT_PYTHON to a Python that has pipecat-ai and piper-tts", file=sys.stderr)
        return
    run_reply = ours()
    command = [python, "-P", __file__, _voice_file()]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as peer:

        def ask_peer(deltas):
            print(json.dumps(deltas), file=peer.stdin, flush=True)
            return json.loads(peer.stdout.readline())

        contenders = {
            "pipecat with piper-tts": ask_peer,
            '`pace="clause"`': lambda deltas: run_reply(deltas, "clause"),
        }
        times = {name: [] for name in contenders}
        for deltas in [_WARM_UP, *replies]:
            for name, contender in contenders.items():
                time.sleep(0.1)  # The other one's threads stop spinning.
                times[name].append(contender(deltas))
    silence = f"Mean silence in the next {LISTENED:g} s"
    report.table("First audio", "Pipeline", "Median wait", "Sooner", silence)
    waits = {name: statistics.median(wait for wait, _ in each[1:]) for name, each in times.items()}
    for name, each in times.items():
        silent = statistics.mean(silence for _, silence in each[1:])
        sooner = ratio(waits["pipecat with piper-tts"], waits[name])
        report.row(name, duration(waits[name]), sooner, f"{silent * 1000:.0f} ms")


if __name__ == "__main__":
    serve_peer(sys.argv[1])
