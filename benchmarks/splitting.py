"""Splitting: its rate, and how its time grows."""

import re
from functools import partial

import conditioning
from benchmarks.texts import novel
from benchmarks.timing import ratio, seconds

_MODELS = {"en": ("pocket", "pocket-tts/english"), "ja": ("irodori-v3", "irodori")}
_MARKUPS = {"en": "markdown", "ja": "aozora"}


def _best(options, language, texts, live, markup):
    """The best mean of three, each on a new tokenizer, whose cache has not seen the texts."""
    name, rules = _MODELS[language]
    times = []
    for _ in range(3):
        tokenizer = conditioning.load_tokenizer(options.data / name, rules=rules)
        tokenizer.split("雨 12 " * 200, markup=markup)  # Loads the libraries.
        if live:
            each = [
                seconds(list, tokenizer.splitter(markup=markup).chunks_of(iter(text)))
                for text in texts
            ]
        else:
            each = [seconds(partial(tokenizer.split, markup=markup), text) for text in texts]
        times.append(sum(each) / len(each))
    return min(times)


def run(report, options):
    header = ["`split`", "Ten times the text", "A character at a time", "Ten times the text"]
    report.table("Splitting", "Text", *header)
    for language in _MODELS:
        whole = novel(options.data, language)
        bare = re.sub(r"[^\w ]", "", whole.replace("\n", " "))
        kinds = {
            "novel": whole,
            f"novel as {_MARKUPS[language]}": whole,
            "no punctuation": bare,
            "no spaces": bare.replace(" ", ""),
            "unclosed quotation": "「“"[language == "en"] + re.sub('["“”」]', "", whole),
        }
        for kind, text in kinds.items():
            cells, markup = [], kind.partition(" as ")[2] or None
            for live in (False, True):
                full = text[:100_000] if live else text
                size = len(full) // 10
                tenths = [full[start : start + size] for start in range(0, 10 * size, size)]
                large, small = (_best(options, language, t, live, markup) for t in ([full], tenths))
                cells += [f"{len(full.encode()) / large / 1e6:.2f} MB/s", ratio(large, small)]
            report.row(f"{language}, {kind}", *cells)
