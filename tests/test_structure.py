"""The package's layout and its public face."""

import ast
import inspect
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

import conditioning

PACKAGE = Path(conditioning.__file__).parent
# A layer imports only from those after it.
LAYERS = ["__main__", "__init__", "cli", "export", "loading", "corpus", "conditioner", "runtime"]
LAYERS += ["encoders", "graph", "tokens", "checkpoint", "text", "results", "common", "errors"]
WORDS, WEIGHTS = {"tokens", "text"}, {"runtime", "encoders", "graph", "checkpoint"}
MODULES = {
    ".".join(file.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): file
    for file in PACKAGE.rglob("*.py")
}


def imports_of(module):
    """The package's modules that one imports, inside functions and for types too."""
    names = []
    for node in ast.walk(ast.parse(MODULES[module].read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{module} has a relative import"
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    own = (name.removeprefix("conditioning.") for name in names if name.startswith("conditioning."))
    return {name if name in MODULES else name.rpartition(".")[0] or "__init__" for name in own}


def test_imports_go_down_the_layers_and_the_wings_stay_apart():
    for module in MODULES:
        for imported in imports_of(module):
            upper, lower = module.partition(".")[0], imported.partition(".")[0]
            assert LAYERS.index(upper) <= LAYERS.index(lower), f"{module} imports {imported}"
            pair = {upper, lower}
            assert not (pair & WORDS and pair & WEIGHTS), f"{module} imports {imported}"


def test_no_modules_import_each_other():
    order = TopologicalSorter({module: imports_of(module) for module in MODULES}).static_order()
    assert set(order) == set(MODULES)


def test_few_files_at_the_top():
    assert len([file for file in PACKAGE.iterdir() if file.is_file()]) <= 8


@pytest.mark.parametrize("name", conditioning.__all__)
def test_every_public_member_has_a_docstring(name):
    public = getattr(conditioning, name)
    assert public.__doc__
    assert not public.__doc__.startswith(f"{name}("), "a named tuple's default"
    for member, value in vars(public).items():
        if not member.startswith("_") and (inspect.isfunction(value) or type(value) is property):
            assert value.__doc__, member
