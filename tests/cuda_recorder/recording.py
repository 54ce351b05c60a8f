"""Running a program on the stand-ins, and reading their log."""

import os
import subprocess
import sys
from dataclasses import asdict, dataclass

# What every recorded program starts with. A `step` names the events and the lines that follow it.
PRELUDE = """
import os, sys, numpy as np, conditioning
from conditioning.runtime import driver
os.chdir(sys.argv[1])

def step(name):
    with open(os.environ["CUDA_RECORDER_LOG"], "a") as log:
        print(f"step name={name}", file=log)

def load(family, device="cuda", **options):
    return conditioning.load(family, device=device, **options)

def tokens(rows, width):
    return conditioning.Tokens(np.full((rows, width), 5), np.ones((rows, width), bool))

def attempt(action):
    try:
        print(action(), flush=True)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", flush=True)
"""


@dataclass(frozen=True)
class Machine:
    gpus: int = 1
    memory: int = 81_920  # of each GPU, in MiB
    driver: int = 13_000  # as cuDriverGetVersion gives it
    capability: int = 90
    no_kernel_image: bool = False  # every launch fails, as on a GPU that the wheel has no code for
    no_cudnn: bool = False


class Events(list):
    """Lines of the log, each a dict of its fields, with its first word as `event`."""

    def of(self, *kinds, **fields):
        return Events(e for e in self if e["event"] in kinds and fields.items() <= e.items())

    @property
    def launches(self):
        return self.of("launch", "gemm", "graphlaunch")

    @property
    def peak_bytes(self):
        return max(int(event["used"]) for event in self.of("malloc"))


@dataclass(frozen=True)
class Recording:
    lines: list[str]  # what the program printed
    events: Events
    steps: dict[str, Events]


def record(code, libraries, folder, log, machine, options=""):
    """Run `code` in `folder`. It has to end well, quietly, and within the GPU's limits."""
    settings = {name: int(value) for name, value in asdict(machine).items()} | {"log": log}
    environment = {f"CUDA_RECORDER_{name.upper()}": str(value) for name, value in settings.items()}
    paths = [libraries] if machine.no_cudnn else [libraries, libraries / "cudnn"]
    environment |= {"LD_LIBRARY_PATH": os.pathsep.join(map(str, paths))}
    environment |= {"CONDITIONING_CUDA": options}
    log.write_text("")
    command = [sys.executable, "-c", PRELUDE + code, folder]
    done = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=240
    )
    assert (done.returncode, done.stderr) == (0, "")
    events, steps, current = Events(), {}, Events()
    for kind, *fields in map(str.split, log.read_text().splitlines()):
        event = {"event": kind} | dict(field.split("=", 1) for field in fields)
        if kind == "step":
            current = steps[event["name"]] = Events()
        else:
            events.append(event)
            current.append(event)
    assert not events.of("badlaunch", "outofbounds")
    return Recording(done.stdout.splitlines(), events, steps)
