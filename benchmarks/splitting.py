"""Splitting: its rate, and how its time grows."""

import re

import conditioning
from benchmarks.texts import novel
from benchmarks.timing import ratio, seconds

_MODELS = {"en": ("pocket", "pocket-tts/english"), "ja": ("irodori-v3", "irodori")}


def _best(options, language, texts, live):
    """The best mean of three, each on a new tokenizer, whose cache has not seen the texts."""
    name, rules = _MODELS[language]
    times = []
    for _ in range(3):
        tokenizer = conditioning.load_tokenizer(options.data / name, rules=rules)
        tokenizer.split("雨 " * 200)  # Loads the libraries.
        if live:
            each = [seconds(list, tokenizer.splitter().chunks_of(iter(text))) for text in texts]
        else:
            each = [seconds(tokenizer.split, text) for text in texts]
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
            "no punctuation": bare,
            "no spaces": bare.replace(" ", ""),
            "unclosed quotation": "「“"[language == "en"] + re.sub('["“”」]', "", whole),
        }
        for kind, text in kinds.items():
            cells = []
            for live in (False, True):
                full = text[:100_000] if live else text
                size = len(full) // 10
                tenths = [full[start : start + size] for start in range(0, 10 * size, size)]
                large, small = (_best(options, language, t, live) for t in ([full], tenths))
                cells += [f"{len(full.encode()) / large / 1e6:.2f} MB/s", ratio(large, small)]
            report.row(f"{language}, {kind}", *cells)
