"""Spelling out: its rate, how its time grows, and what the default level adds to encoding."""

import json
import random
import statistics
from functools import partial
from importlib.util import find_spec

import conditioning
from benchmarks.texts import Texts
from benchmarks.timing import duration, race, ratio, seconds

_MODELS = {
    "pocket-tts/english": ("pocket", "en"),
    "pocket-tts/german": ("pocket", "en"),
    "irodori": ("irodori-v3", "ja"),
}
# Texts in a call, and calls.
_BATCHES = {1: 2000, 32: 100, 4096: 12}
_HARMLESS = {"en": "{} in {}, at {}.5%", "ja": "{}{}年に{}.5%"}


def run(report, options):
    _rates(report, options)
    _growth(report)
    _overheads(report, options)


def _rates(report, options):
    with (options.data / "data" / "spoken.jsonl").open(encoding="utf-8") as file:
        rows = list(map(json.loads, file))
    report.table("Spelling out", "Sentences", "`spell_out`", "spokenform", "Ratio")
    for name, language in (("google", "en"), ("libritts", "en"), ("proteno", "es")):
        first, *texts = (row["written"] for row in rows if row["set"] == name)
        contenders = {"ours": partial(conditioning.spell_out, language=language)}
        if find_spec("spokenform"):
            from spokenform import prepare

            contenders["peer"] = partial(prepare, language=language)
        times = {}
        for who, function in contenders.items():
            function(first)  # Loads the words.
            sample = texts if who == "ours" else texts[::10]
            times[who] = statistics.mean(seconds(function, text) for text in sample)
        rates = [f"{1 / each:,.0f} a second" for each in times.values()]
        peer = [ratio(times["peer"], times["ours"])] if "peer" in times else ["not installed", ""]
        report.row(f"{name}, {language}", *rates, *peer)


def _growth(report):
    report.table("Spelling out long texts", "Text", "Characters", "Time", "Against a tenth of it")
    for unit, size in (("7", 1_000_000), ("1,", 100_000), ("1–", 100_000), ("$5 ", 100_000)):
        large, small = (
            min(seconds(conditioning.spell_out, unit * (n // len(unit)), "en") for _ in range(2))
            for n in (size, size // 10)
        )
        report.row(f"`{unit}` repeated", f"{size:,}", duration(large), ratio(large, small))


def _overheads(report, options):
    header = [f"{size:,} in a call" for size in _BATCHES]
    report.table('What "needed" adds on text that it leaves alone', "Rules", "Text", *header)
    chance = random.Random(0)
    for rules, (folder, language) in _MODELS.items():
        load = partial(conditioning.load_tokenizer, options.data / folder, rules=rules)
        none, needed = load(spell_out="none"), load(spell_out="needed")
        encoders = {"none": none.encode_padded, "needed": needed.encode_padded}
        source = Texts(options.data, language)
        for kind in ("a novel", "numbers in each text"):
            cells = []
            for size, calls in _BATCHES.items():
                texts = source.take(size * calls)
                if kind != "a novel":
                    fill = _HARMLESS[language].format
                    texts = [fill(t, chance.randrange(3000), chance.randrange(99)) for t in texts]
                texts = [text for text in texts if needed.normalize(text) == none.normalize(text)]
                batches = [texts[i : i + size] for i in range(0, len(texts), size)]
                cells.append(_added(encoders, texts if size == 1 else batches))
            report.row(rules, kind, *cells)


def _added(encoders, inputs):
    """The median over short turns, in which each level goes first as often as the other."""
    turn, ratios = max(len(inputs) // 40, 1), []
    for number, start in enumerate(range(0, len(inputs), turn)):
        order = dict(list(encoders.items())[:: -1 if number % 2 else 1])
        times = race(order, inputs[start : start + turn])
        ratios.append(times["needed"] / times["none"])
    by_order = (statistics.median(ratios[first::2]) for first in (0, 1))
    return f"{statistics.geometric_mean(by_order) - 1:+.0%}"
