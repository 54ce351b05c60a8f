"""Whole processes: a first result, and the command."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from benchmarks.families import FAMILIES
from benchmarks.texts import NOVELS, Texts
from benchmarks.timing import duration, ratio

# Run first in each child. The peak that `wait4` reports would include this process's own.
_REPORT_PEAK = """
import atexit, sys
peak = lambda: open('/proc/self/status').read().split('VmHWM:')[1].split()[0]
atexit.register(lambda: print(peak(), file=sys.stderr))
"""
_PYTHON = """
import conditioning
conditioning.load(sys.argv[1], device=sys.argv[2]).condition(sys.argv[3])
"""
_COMMAND = "from conditioning.cli import main; sys.exit(main())"
_UPSTREAM = """
import pathlib, torch
from benchmarks.families import FAMILIES, torch_module, upstream_tokenizer
family, data, device = FAMILIES[sys.argv[1]], pathlib.Path(sys.argv[2]), sys.argv[3]
inputs = upstream_tokenizer(family, data)(sys.argv[4:], family.max_len)
with torch.inference_mode():
    torch_module(family, data).to(device)(*(each.to(device) for each in inputs)).cpu()
"""


class Measured(NamedTuple):
    seconds: float
    megabytes: float
    output: str


def measure(code, *arguments, runs=5):
    command, times = [sys.executable, "-c", _REPORT_PEAK + code, *map(str, arguments)], []
    for _ in range(runs):
        start = time.perf_counter()
        done = subprocess.run(command, capture_output=True, text=True, check=True)
        times.append(time.perf_counter() - start)
    return Measured(statistics.median(times), int(done.stderr.split()[-1]) / 1024, done.stdout)


def _cell(measured):
    return f"{duration(measured.seconds)}, {measured.megabytes:,.0f} MB"


def run_start(report, options):
    report.table(
        "A new process to its first result", "Model", "Python", "The command", "Upstream", "Sooner"
    )
    for family in options.families:
        source, device = family.source(options.data), options.device
        (text,) = Texts(options.data, family.language).take(1)
        ours = measure(_PYTHON, source, device, text)
        command = measure(_COMMAND, "encode", text, "--model", source, "--device", device)
        peer = measure(_UPSTREAM, family.name, options.data, device, text)
        report.row(
            family.name, *map(_cell, (ours, command, peer)), ratio(peer.seconds, ours.seconds)
        )


def run_command(report, options):
    report.table("The command, as a whole process", "Work", "Input", "Time and peak memory")
    for name, flags, cases in (
        ("irodori-v3", [], [(16, "short"), (16, "long"), (1024, "short")]),
        ("flan-t5-small", [], [(16, "short"), (16, "long"), (1024, "short")]),
        ("pocket", [], [(1024, "long"), (4000, "short"), (40_000, "short")]),
        ("irodori-v3", ["--ids-only"], [(100_000, "short"), (1_000_000, "short")]),
    ):
        family = FAMILIES[name]
        for count, length in cases:
            with tempfile.TemporaryDirectory() as scratch:
                corpus = Path(scratch, "corpus.txt")
                texts = Texts(options.data, family.language).take(count, length)
                corpus.write_text("\n".join(texts), encoding="utf-8")
                model = ["--model", family.source(options.data), "--device", options.device]
                files = ["--input", corpus, "--output", Path(scratch, "out")]
                measured = measure(_COMMAND, "encode", *model, *files, *flags, runs=1)
            report.row(" ".join(["encode", name, *flags]), f"{count:,} {length}", _cell(measured))
    for name, language in (("pocket", "en"), ("irodori-v3", "ja")):
        file = options.data / "data" / NOVELS[language]
        measured = measure(_COMMAND, "split", file, "--model", options.data / name)
        report.row(f"split {name}", f"a novel, {file.stat().st_size / 1e6:.2f} MB", _cell(measured))
