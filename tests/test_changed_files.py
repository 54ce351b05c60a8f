"""A weights file that changes after `load` gives the states of the loaded one, or an error."""

import os
import pickle
import shutil
import sys

import numpy as np
import pytest
from fixtures import TEXTS
from helpers import run_python

import conditioning
from conditioning.checkpoint.versions import Fingerprint
from conditioning.runtime import table_runner

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="Windows locks a mapped file")
WEIGHTS = {
    "irodori": "model.safetensors",
    "pocket": "english.safetensors",
    "onnx": "encoder.onnx_data",
}
CHANGED = "has changed since the model was loaded"


@pytest.fixture
def copy_of(folders, tmp_path, monkeypatch):
    """Loads a copy of a family's folder. Returns the model, and the file of its weights."""
    monkeypatch.setattr(table_runner, "_HELD_VALUES", 0)  # As a large table is: mapped.

    def load(family):
        folder = shutil.copytree(folders / family, tmp_path / family)
        return conditioning.load(folder, device="cpu"), folder / WEIGHTS[family]

    return load


def other_weights(file):
    content = file.read_bytes()
    return content[: len(content) // 2] + bytes(len(content) - len(content) // 2)


def replace(file):
    new = file.with_suffix(".new")
    new.write_bytes(other_weights(file))
    new.replace(file)


def rewrite(file):
    file.write_bytes(other_weights(file))


def truncate(file):
    os.truncate(file, 0)


@pytest.mark.parametrize("change", [rewrite, truncate])
@pytest.mark.parametrize("family", WEIGHTS)
def test_a_write_in_place_is_an_error(copy_of, family, change):
    model, file = copy_of(family)
    model.condition(TEXTS)
    change(file)
    for call in (model.condition, model.embed):
        with pytest.raises(ValueError, match=f"{file.name} {CHANGED}"):
            call(TEXTS)


@pytest.mark.parametrize("change", [replace, os.unlink, lambda file: file.chmod(0o400)])
@pytest.mark.parametrize("family", WEIGHTS)
def test_an_open_model_keeps_the_file_that_it_loaded(copy_of, family, change):
    model, file = copy_of(family)
    expected = model.condition(TEXTS).states
    change(file)
    assert np.array_equal(model.condition(TEXTS).states, expected)


@pytest.mark.parametrize("change", [replace, rewrite, os.unlink])
def test_a_caption_is_not_read_from_another_file(copy_of, change):
    model, file = copy_of("irodori")
    change(file)
    with pytest.raises(ValueError, match=CHANGED):
        model.caption.condition(TEXTS)


@pytest.mark.parametrize("family", ["irodori", "onnx"])
def test_a_forked_child_does_not_open_another_file(copy_of, family):
    code = """
import os, shutil, sys, conditioning
file = sys.argv[1]
model = conditioning.load(os.path.dirname(file), device="cpu")
os.replace(shutil.copy(file, file + ".new"), file)
if os.fork() == 0:
    try:
        model.condition("a")
    except ValueError as error:
        print(error)
else:
    os.wait()
"""
    assert CHANGED in run_python(code, copy_of(family)[1])


@pytest.mark.parametrize("family", WEIGHTS)
def test_a_pickled_copy_does_not_load_another_file(copy_of, family):
    model, file = copy_of(family)
    pickled, expected = pickle.dumps(model), model.embed(TEXTS)
    os.utime(file, (0, 0))  # As on another machine, the content alone is the same.
    assert np.array_equal(pickle.loads(pickled).embed(TEXTS), expected)
    replace(file)
    for each in (pickled, pickle.dumps(model)):
        with pytest.raises(ValueError, match=CHANGED):
            pickle.loads(each)


def test_a_fingerprint_takes_a_copy_but_no_other_content(copy_of, tmp_path):
    file = copy_of("pocket")[1]
    copy = tmp_path / "copy"
    shutil.copy(file, copy)
    early, late = pickle.dumps(Fingerprint([file])), Fingerprint([file])
    pickle.loads(early).check([copy])
    replace(file)
    for pickled in (early, pickle.dumps(late)):
        with pytest.raises(ValueError, match=CHANGED):
            pickle.loads(pickled).check([file])
