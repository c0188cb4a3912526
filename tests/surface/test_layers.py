"""A folder uses only those below it, no target uses another, and no two files call each other."""

import ast
import re
import subprocess
from graphlib import CycleError, TopologicalSorter

import pytest

from source_surface import BUILD, REPOSITORY

SOURCE = REPOSITORY / "src"
# From the top down. Folders in one group must not use each other.
LAYERS = [
    ["api", "generator"],
    ["cpu", "gpu", "tensix"],
    ["call"],
    ["host"],
    ["loops"],
    ["evaluator"],
    ["schedule"],
    ["numerics", "derive"],
    ["lang"],
    ["graph"],
    ["base"],
]
DEPTHS = {folder: depth for depth, group in enumerate(LAYERS) for folder in group}


def folder_of(path):
    return str(path).split("/")[0]


def includes():
    """Each pair of a file and a header of the library that it includes."""
    for path in SOURCE.rglob("*.[ch]"):
        for header in re.findall(r'^#include "(.+/.+)"', path.read_text(), re.MULTILINE):
            yield str(path.relative_to(SOURCE)), header


def calls(top):
    """For each C file under `top`, the files whose functions or data it uses."""
    homes, needs = {}, {}
    for path in (BUILD / top).glob("CMakeFiles/*.dir/**/*.c.o"):
        name = str(path).split(".dir/")[1].removesuffix(".o")
        if not (REPOSITORY / top / name).exists():
            continue
        listing = subprocess.run(["nm", "-gP", path], capture_output=True, text=True, check=True)
        symbols = [line.split()[:2] for line in listing.stdout.splitlines()]
        homes |= {symbol: name for symbol, kind in symbols if kind != "U"}
        needs[name] = {symbol for symbol, kind in symbols if kind == "U"}
    return {name: {homes[s] for s in symbols if s in homes} for name, symbols in needs.items()}


def imports():
    """For each module of the Python package, those that it imports, anywhere in its text."""
    paths = {}
    for path in (REPOSITORY / "python" / "tilerow").rglob("*.py"):
        parts = path.relative_to(REPOSITORY / "python").with_suffix("").parts
        paths[".".join(parts).removesuffix(".__init__")] = path

    def named_by(node):
        if isinstance(node, ast.ImportFrom):
            return [f"{node.module}.{alias.name}" for alias in node.names] + (
                [] if paths.get(node.module, SOURCE).name == "__init__.py" else [node.module]
            )
        return [alias.name for alias in node.names] if isinstance(node, ast.Import) else []

    return {
        module: {name for node in ast.walk(ast.parse(path.read_text())) for name in named_by(node)}
        & paths.keys()
        for module, path in paths.items()
    }


def test_every_folder_has_its_place():
    assert {path.name for path in SOURCE.iterdir() if path.is_dir()} == DEPTHS.keys()


def test_a_folder_uses_only_those_below_it():
    pairs = [*includes(), *((user, used) for user, all in calls("src").items() for used in all)]
    assert ("loops/loops.c", "schedule/pipeline.c") in pairs
    folders = {pair: tuple(map(folder_of, pair)) for pair in pairs}
    assert [p for p, (a, b) in folders.items() if a != b and DEPTHS[a] >= DEPTHS[b]] == []


def test_the_host_knows_no_op():
    assert {folder_of(used) for user, used in includes() if folder_of(user) == "host"} == {
        "host",
        "base",
    }


@pytest.mark.parametrize("top", ["src", "cli", "python"])
def test_no_files_call_each_other(top):
    uses = imports() if top == "python" else calls(top)
    assert len(uses) > 20
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        pytest.fail("these use each other: " + ", ".join(error.args[1]), pytrace=False)
