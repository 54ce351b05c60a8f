import argparse
import logging
import os
import warnings
from importlib.metadata import version
from pathlib import Path

os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")

from benchmarks import encoders, precision, processes, splitting, tokenizing
from benchmarks.families import FAMILIES
from benchmarks.timing import Report

SECTIONS = {
    "start": processes.run_start,
    "command": processes.run_command,
    "tokenizing": tokenizing.run,
    "splitting": splitting.run,
    "table": encoders.run_table,
    "encoders": encoders.run,
    "precision": precision.run,
}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description="Prints Markdown.")
    parser.add_argument("data", type=Path, help="the reference folder (docs/development.md)")
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--precision", choices=["float32", "float16"], default="float32")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    parser.add_argument("--models", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--plot", type=Path, help="a picture of the encoders' ratios")
    options = parser.parse_args()
    options.families = [FAMILIES[name] for name in options.models]
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)

    machine = f"{os.cpu_count()} CPU cores"
    if options.device == "cuda":
        import torch

        machine = torch.cuda.get_device_name()
    print(f"{machine}; tokenizers {version('tokenizers')}")
    report = Report()
    for name in options.only:
        SECTIONS[name](report, options)
    if options.plot and report.ratios:
        from benchmarks.plot import draw

        draw(report.ratios, f"Text to states in {options.precision}, on {machine}", options.plot)


main()
