"""Whole processes: a first result, and the command."""

import compileall
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import conditioning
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
    report.table("`split`, as a whole process", "Model", "Input", "Time and peak memory")
    for name, language in (("pocket", "en"), ("irodori-v3", "ja")):
        file = options.data / "data" / NOVELS[language]
        (measured,) = _in_turns((_COMMAND, "split", file, "--model", options.data / name))
        report.row(name, f"a novel, {file.stat().st_size / 1e6:.2f} MB", _cell(measured))
