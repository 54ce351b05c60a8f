"""How far a lower precision is from float32."""

import numpy as np

import conditioning
from benchmarks.texts import Texts

_REAL = ("flan-t5-small", "flan-t5-base", "answerdotai/ModernBERT-base")


def run(report, options):
    precision = "int8" if options.device == "cpu" else "float16"
    report.table(f"The relative error of {precision}", "Model", "Median", "Largest")
    sources = {name: (options.data / name, "ja") for name in ("irodori-v3", "irodori-v4")}
    for name, (source, language) in (sources | {name: (name, "en") for name in _REAL}).items():
        texts = Texts(options.data, language)
        batch = texts.take(60) + texts.take(4, "long")
        exact, rough = (
            conditioning.load(source, device=options.device, precision=each).condition(batch).states
            for each in ("float32", precision)
        )
        errors = np.linalg.norm(rough - exact, axis=(1, 2)) / np.linalg.norm(exact, axis=(1, 2))
        report.row(name, f"{np.median(errors):.2g}", f"{errors.max():.2g}")
