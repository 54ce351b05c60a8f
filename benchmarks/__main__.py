"""`python -m benchmarks`. A suite is a function `run(report, options)` in any module here.

It has its module's name. A module's further suites are `run_NAME`, and are called NAME.
"""

import argparse
import logging
import os
import re
import sys
import time
import warnings
from importlib import import_module
from pathlib import Path

from benchmarks.families import FAMILIES
from benchmarks.options import CACHE, NoReferenceFolder, Options
from benchmarks.report import Report


def find_suites():
    """Each suite's module and function. None is imported, since each has needs of its own."""
    return {
        suffix or file.stem: (f"benchmarks.{file.stem}", function)
        for file in sorted(Path(__file__).parent.glob("*.py"))
        for function, suffix in re.findall(
            r"^def (run(?:_(\w+))?)\(report\b", file.read_text(encoding="utf-8"), re.MULTILINE
        )
    }


def parse_options(suites):
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints Markdown.")
    add = parser.add_argument
    add(
        "reference",
        type=Path,
        nargs="?",
        default=os.environ.get("CONDITIONING_REFERENCE") or None,
        help="the reference folder (docs/development.md); by default $CONDITIONING_REFERENCE. "
        "Without one, only what needs public models alone is run",
    )
    add("--device", choices=["cpu", "cuda"], default="cpu")
    add("--precision", choices=["float32", "float16"], default="float32")
    add("--only", nargs="+", choices=suites, default=list(suites), help="the suites to run")
    add("--models", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    add("--compile", action="store_true", help="try torch.compile too; minutes for each model")
    add(
        "--row-seconds",
        type=float,
        default=4.0,
        help="an encoder's row gets as many rounds as fit in this, and at least one",
    )
    add(
        "--results",
        type=Path,
        default=CACHE / "results.json",
        help="where rows are saved as they come, in place of older ones (default: %(default)s)",
    )
    add("--show", action="store_true", help="print the saved results, and run nothing")
    add("--plot", type=Path, help="write a picture of the encoders' saved ratios")
    options = parser.parse_args(namespace=Options())
    if options.reference and not (options.reference / "data").is_dir():
        parser.error(f"{options.reference} is not a reference folder: it has no data/")
    return options


def main():
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    suites = find_suites()
    options = parse_options(suites)
    report = Report(options.results)
    if options.show:
        report.show()
    else:
        print(options.machine)
        for name in options.only:
            module, function = suites[name]
            start = time.perf_counter()
            try:
                getattr(import_module(module), function)(report, options)
                outcome = f"{time.perf_counter() - start:.0f} s"
            except NoReferenceFolder:
                outcome = "the rest needs the reference folder"
            print(f"\n{name}: {outcome}", file=sys.stderr)
    if options.plot:
        from benchmarks.plot import draw

        draw(report, options)


if __name__ == "__main__":
    main()
