import json
import subprocess
import sys

import numpy as np

FAMILIES = ["pocket", "low-rank", "irodori", "v4", "v4-gemma", "modernbert", "t5", "onnx"]


def error(actual, expected):
    assert actual.shape == expected.shape
    return np.linalg.norm(actual - expected) / max(np.linalg.norm(expected), 1e-30)


def real_rows(result):
    return [values[mask] for values, mask in zip(*result, strict=True)]


def json_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").split("\n") if line]


def run_python(code, *arguments, **options):
    """The output of a fresh interpreter, which has to end well, and soon."""
    command = [sys.executable, "-c", code, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=240, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


# Python source for a child's own peak in MB. `getrusage` would count its parent's too.
PEAK_MB = "int(open('/proc/self/status').read().split('VmHWM:')[1].split()[0]) / 1024"
