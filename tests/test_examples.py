"""Notebooks and the examples in the docs, run as a reader would."""

import os
import re
import sys
from pathlib import Path

import pytest
from helpers import run_python

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def examples(page):
    """A page's `python`, `sh` and `toml` blocks, but for those that say why they are not run."""
    pattern = r"^(<!-- not run: \w.* -->\n)?```(python|sh|toml)\n((?s:.*?))^```"
    blocks = re.findall(pattern, page.read_text(encoding="utf-8"), re.M)
    return [(kind, code) for excuse, kind, code in blocks if not excuse]


def as_python(kind, code):
    if kind == "sh":
        return f"__import__('subprocess').run(['bash', '-ec', {code!r}], check=True)"
    if kind == "toml":  # Its first line is a comment with the file's name.
        return f"__import__('pathlib').Path({code.split()[1]!r}).write_text({code!r}, 'utf-8')"
    return code


@pytest.mark.hub
@pytest.mark.parametrize("page", list(filter(examples, PAGES)), ids=lambda page: page.name)
def test_examples_in_the_docs(page, tmp_path, transformers):
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = "\n".join(as_python(*block) for block in examples(page))
    printed = run_python(script, cwd=tmp_path, env=os.environ | {"PATH": path})
    text = page.read_text(encoding="utf-8")
    for shown in re.findall(r"^```\n\n```text\n(.*?)^```", text, re.M | re.S):
        assert shown in printed


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    text = page.read_text(encoding="utf-8")
    text = re.sub(r"```.*?```|`[^`\n]*`", "", text, flags=re.S)
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)", text):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]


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
