"""How far a lower precision is from float32."""

import numpy as np

import conditioning
from benchmarks.texts import Texts

_REAL = ("flan-t5-small", "flan-t5-base", "answerdotai/ModernBERT-base")
_RANDOM = ("irodori-v3", "irodori-v4")


def run(report, options):
    precision = "int8" if options.device == "cpu" else "float16"
    report.table(f"The relative error of {precision}", "Model", "Median", "Largest")
    sources = {name: (name, "en") for name in _REAL}
    if options.reference:
        sources |= {f"{name}, random weights": (options.data / name, "ja") for name in _RANDOM}
    for name, (source, language) in sources.items():
        texts = Texts(options.reference, language)
        batch = texts.take(60) + texts.take(4, "long")
        exact, rough = (
            conditioning.load(source, device=options.device, precision=each).condition(batch).states
            for each in ("float32", precision)
        )
        errors = np.linalg.norm(rough - exact, axis=(1, 2)) / np.linalg.norm(exact, axis=(1, 2))
        report.row(name, f"{np.median(errors):.1%}", f"{errors.max():.1%}")
