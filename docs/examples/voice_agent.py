"""A voice agent's turn, and an interruption: python voice_agent.py heard.wav [VOICE]

Markdown streams in as a language model writes it, and a Piper voice says it from the first clause
on. The language model, the loudspeaker and the listener are stand-ins, so this runs anywhere.
"""

import asyncio
import contextlib
import re
import sys
import time
import wave

import numpy as np
from speak import PAUSES, open_remainder

import conditioning

REPLY = """\
<think>They want the ferry times.</think>
If you leave now, you can catch the **9:40** ferry. It costs $12.50.

## Later boats
- The *express* at noon, from [gate 4](https://example.org/gates)
- The mail boat at dusk, which calls at every island on the way
"""
SECOND_REPLY = "Of course, the **express** it is."


async def language_model(reply):
    """A word at a time. A real one's deltas may end anywhere."""
    for word in re.findall(r"\s*\S+", reply):
        await asyncio.sleep(1 / 30)
        yield word


class Loudspeaker:
    """Takes as long to play as a real one, and keeps what was heard."""

    def __init__(self, rate):
        self.rate, self.heard = rate, [np.zeros(0)]

    async def play(self, samples):
        start = time.monotonic()
        try:
            await asyncio.sleep(len(samples) / self.rate)
        finally:
            self.heard.append(samples[: int((time.monotonic() - start) * self.rate)])

    def save(self, file):
        with wave.open(file, "wb") as wav:
            wav.setparams((1, 2, self.rate, 0, "NONE", ""))
            samples = np.concatenate(self.heard).clip(-1, 1)
            wav.writeframes((samples * 32767).astype("<i2").tobytes())


async def say(model, synthesize, loudspeaker, deltas, started):
    """Speak a reply, and put each chunk into `started` as it begins. Cancel it to interrupt."""
    sounds = asyncio.Queue(maxsize=2)  # The next chunks are made while one plays.

    async def make():
        async for chunk, condition in model.astream(deltas, markup="markdown", pace="clause"):
            await sounds.put((chunk, await asyncio.to_thread(synthesize, condition)))
        await sounds.put(None)

    async with asyncio.TaskGroup() as group:
        group.create_task(make())
        while sound := await sounds.get():
            chunk, samples = sound
            started.put_nowait(chunk)
            print("says:", chunk.text)
            pause = np.zeros(int(loudspeaker.rate * PAUSES.get(chunk.boundary, 0)))
            await loudspeaker.play(np.concatenate([samples, pause]))


async def main(wav_file, voice="piper/en_US-ljspeech-medium"):
    model = conditioning.load(voice, spell_out="all")
    synthesize, rate = open_remainder(voice)
    loudspeaker, started = Loudspeaker(rate), asyncio.Queue()

    turn = asyncio.create_task(say(model, synthesize, loudspeaker, language_model(REPLY), started))
    turn.add_done_callback(lambda _: started.put_nowait(None))
    # The listener cuts in as the price begins.
    heard = 0
    while (chunk := await started.get()) and "$" not in chunk.text:
        heard = chunk.end
    turn.cancel()
    with contextlib.suppress(asyncio.CancelledError):
        await turn
    # Offsets index the Markdown, so the conversation's history can keep just what was heard.
    print("interrupted after:", repr(REPLY[:heard]))

    await say(model, synthesize, loudspeaker, language_model(SECOND_REPLY), started)
    loudspeaker.save(wav_file)


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    asyncio.run(main(*sys.argv[1:]))
