"""Whole processes: a first result, and the command."""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import conditioning
from benchmarks.families import FAMILIES
from benchmarks.texts import NOVELS, Texts
from benchmarks.timing import duration, ratio, seconds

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
_COMMAND = "from conditioning.cli.main import main; sys.exit(main())"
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


def measure(code, *arguments):
    command = [sys.executable, "-c", _REPORT_PEAK + code, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    return Measured(time.perf_counter() - start, int(done.stderr.split()[-1]) / 1024, done.stdout)


def _in_turns(*programs):
    """The median run of each program, which is its code and arguments."""
    rounds = [[measure(*program) for program in programs] for _ in range(3)]
    return [statistics.median_low(runs) for runs in zip(*rounds, strict=True)]


def _time_to_write(folder):
    """The disk's own time for files of the same sizes, which take the folder's place."""
    sizes = [file.stat().st_size for file in folder.iterdir()]
    shutil.rmtree(folder)
    folder.mkdir()
    content = memoryview(os.urandom(max(sizes)))

    def write():
        for index, size in enumerate(sizes):
            with (folder / str(index)).open("wb") as file:
                file.write(content[:size])
                file.flush()
                os.fsync(file.fileno())

    return seconds(write)


def _cell(measured):
    return f"{duration(measured.seconds)}, {measured.megabytes:,.0f} MB"


def run_start(report, options):
    # pip compiles the peers when it installs them, but not a checkout.
    compileall.compile_dir(Path(conditioning.__file__).parent, quiet=1)
    report.table(
        "A new process to its first result", "Model", "Python", "The command", "Upstream", "Sooner"
    )
    for family in options.families:
        source, device = family.source(options.reference), options.device
        (text,) = Texts(options.reference, family.language).take(1)
        ours, command, peer = _in_turns(
            (_PYTHON, source, device, text),
            (_COMMAND, "encode", text, "--model", source, "--device", device),
            (_UPSTREAM, family.name, options.reference or "", device, text),
        )
        upstream = _cell(peer) + " (a rewrite)" * family.is_rewritten
        sooner = ratio(peer.seconds, ours.seconds)
        report.row(family.name, _cell(ours), _cell(command), upstream, sooner)


def run_command(report, options):
    report.table(
        "The command, as a whole process", "Work", "Input", "Time and peak memory", "The disk alone"
    )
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
                measured = measure(_COMMAND, "encode", *model, *files, *flags)
                disk = duration(_time_to_write(Path(scratch, "out")))
            work = " ".join(["encode", name, *flags])
            report.row(work, f"{count:,} {length}", _cell(measured), disk)
    for name, language in (("pocket", "en"), ("irodori-v3", "ja")):
        file = options.data / "data" / NOVELS[language]
        (measured,) = _in_turns((_COMMAND, "split", file, "--model", options.data / name))
        report.row(
            f"split {name}", f"a novel, {file.stat().st_size / 1e6:.2f} MB", _cell(measured), ""
        )
