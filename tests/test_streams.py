"""`stream` and `astream`."""

import asyncio
import threading

import numpy as np
import pytest

from conditioning import Conditioner, TextError

TEXT = "The **cat** woke up. Was it morning already? Nobody knew"


async def deltas(text):
    for start in range(0, len(text), 3):
        yield text[start : start + 3]


async def collect(stream):
    return [each async for each in stream]


@pytest.mark.parametrize("source", [str, deltas])
def test_astream_is_stream(model, source):
    expected = list(model("irodori").stream(TEXT, markup="markdown"))
    found = asyncio.run(collect(model("irodori").astream(source(TEXT), markup="markdown")))
    assert [chunk.text for chunk, _ in found] == [
        "The cat woke up.",
        "Was it morning already?",
        "Nobody knew",
    ]
    for (chunk, condition), (same_chunk, same) in zip(found, expected, strict=True):
        assert chunk == same_chunk
        assert np.array_equal(condition.states, same.states)


def test_the_loop_runs_while_it_encodes_and_can_cancel_it(model, monkeypatch):
    started, released = threading.Event(), threading.Event()

    def slow(*arguments, **options):
        started.set()
        released.wait(20)

    async def cancel():
        task = asyncio.create_task(collect(model("pocket").astream(deltas(TEXT))))
        await asyncio.to_thread(started.wait, 20)
        task.cancel()
        with pytest.raises(asyncio.CancelledError):
            await task
        released.set()

    with monkeypatch.context() as patch:
        patch.setattr(Conditioner, "condition", slow)
        asyncio.run(cancel())
    assert len(asyncio.run(collect(model("pocket").astream(TEXT)))) == 3


def test_the_wrong_kind_of_iterable(model):
    with pytest.raises(TypeError, match="use astream"):
        model("pocket").stream(deltas(TEXT))
    with pytest.raises(TypeError, match="async iterable of str, not list"):
        asyncio.run(collect(model("pocket").astream([TEXT])))


def test_an_unknown_character_is_counted_and_refused_with_its_chunk(model):
    t5 = model("t5", allow_unknown=False)
    splitter = t5.tokenizer.splitter()
    chunks = splitter.feed("The 猫 woke up. The cat") + splitter.feed(" woke.") + splitter.flush()
    assert [chunk.text for chunk in chunks] == ["The 猫 woke up.", "The cat woke."]
    with pytest.raises(TextError, match="'猫'"):
        t5.condition(chunks[0].text)


def test_a_budget_over_the_models_limit(model):
    irodori = model("irodori")
    for call in (irodori.tokenizer.split, irodori.stream):
        with pytest.raises(ValueError, match="max_tokens=1000 is over the model's limit of 256"):
            call("a", 1000)
