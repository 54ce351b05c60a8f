"""Notebooks and the examples in the docs, run as a reader would."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from helpers import run_python

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """A page's `python` blocks, and its `sh` blocks that use the command."""
    blocks = re.findall(
        r"^```(python|sh)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    )
    shell = [code for kind, code in blocks if kind == "sh" and "conditioning " in code]
    return [code for code in shell if "pip" not in code], [
        c for kind, c in blocks if kind == "python"
    ]


@pytest.mark.hub
@pytest.mark.parametrize("page", [p for p in PAGES if any(examples(p))], ids=lambda page: page.name)
def test_examples_in_the_docs(page, tmp_path, transformers):
    pytest.importorskip("num2words")
    shell, python = examples(page)
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for code in shell:
        subprocess.run(
            ["bash", "-ec", code], cwd=tmp_path, env=os.environ | {"PATH": path}, check=True
        )
    printed = run_python("\n".join(python), cwd=tmp_path)
    for shown in re.findall(
        r"^```\n\n```text\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S
    ):
        assert shown in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target in re.findall(r"\]\((?!https:)([^)#]+)", page.read_text(encoding="utf-8")):
        assert (page.parent / target).exists()


@pytest.mark.hub
@pytest.mark.parametrize("file", sorted((ROOT / "notebooks").glob("*.ipynb")), ids=lambda f: f.stem)
def test_notebooks(file, tmp_path):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    notebook = nbformat.read(file, as_version=4)
    assert not any(cell.get("outputs") for cell in notebook.cells)
    nbclient.execute(notebook, cwd=tmp_path, timeout=300)
    shown = [
        output.get("data", {}) for cell in notebook.cells for output in cell.get("outputs", ())
    ]
    assert any("text/html" in data or "image/png" in data for data in shown)
