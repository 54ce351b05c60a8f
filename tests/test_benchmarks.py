"""The benchmarks' own plumbing. Nothing is timed here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

SUITE = """
import os

def run(report, options):
    report.table("Trial", "Model", "Take")
    for name in options.models:
        report.row(name, os.environ["TAKE"])
    report.row(options.data, "from the reference folder")
"""


def test_a_new_suite_is_found_and_its_rows_outlast_the_run(tmp_path):
    folder = shutil.copytree(Path(__file__).parent.parent / "benchmarks", tmp_path / "benchmarks")
    (folder / "trial.py").write_text(SUITE, encoding="utf-8")

    def benchmarks(*arguments, take=""):
        command = [sys.executable, "-m", "benchmarks", "--results", "saved.json", *arguments]
        env = os.environ | {"CONDITIONING_REFERENCE": "", "TAKE": take}
        return subprocess.run(
            command, cwd=tmp_path, env=env, capture_output=True, text=True, check=True
        )

    first = benchmarks("--only", "trial", "--models", "pocket", "flan-t5-small", take="first")
    assert "needs the reference folder" in first.stderr
    benchmarks("--only", "trial", "--models", "pocket", take="second")
    assert benchmarks("--show").stdout.endswith(
        "| --- | --- |\n| pocket | second |\n| flan-t5-small | first |\n"
    )
