"""The command's surface: its flags, and the names in what it prints and stores."""

import ast
import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np

from source_surface import BUILD


def tilerow(*words, status=0):
    # With no Python, `check` skips its stages: its report keeps its form, and costs nothing.
    environment = os.environ | {"TILEROW_PYTHON": "no-such-python"}
    done = subprocess.run(
        [BUILD / "tilerow", *words], capture_output=True, text=True, env=environment, check=False
    )
    assert done.returncode == status, done.stderr
    return done.stderr if status == 2 else done.stdout


def commands():
    overview = tilerow("--help")
    yield from re.findall(r"(?m)^ +tilerow (--\S+)$", overview)
    for name in re.findall(r"(?m)^  (\w+) ", overview.split("commands:")[1].split("\n\n")[0]):
        yield name
        flags = tilerow(name, "--help").split("\nflags:")[1].split("\n\n")[0]
        for flag in re.findall(r"(?m)^  ((?:-\w, )?--\S+(?: [A-Z][A-Z,]*\b)?)", flags):
            yield f"{name} {flag}"


def flag_values():
    for command, flag in [
        ("run", "--device"),
        ("run", "--out-dtype"),
        ("bench", "--dtype"),
        ("emit", "--target"),
        ("emit", "--stage"),
        ("plan", "--chip"),
        ("plan", "--layout"),
        ("plan", "--sharding"),
        ("plan", "--dtype"),
    ]:
        choices = re.search(r"are:? (.*)", tilerow(command, flag, "?" * 20, status=2))[1]
        yield from (f"{flag} {value}" for value in re.split(r", | and | or ", choices))


def _keys(path, value):
    """The path of each value in a document, with its type. Some may also be null."""
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _keys(f"{path}.{key}", item)
    elif isinstance(value, list):
        for item in value:
            yield from _keys(f"{path}[]", item)
    elif value is not None:
        yield f"{path}: { {bool: 'boolean', str: 'string'}.get(type(value), 'number') }"


def reports():
    np.save("x.npy", np.arange(64, dtype=np.float32).reshape(2, 32))
    tilerow("new", "sum", "-o", "package", "--no-check")
    for words, status in [
        (["bench", "sum", "--shape", "2,32"], 0),
        (["plan", "layer_norm", "--shape", "64,64"], 0),
        (["plan", "layer_norm", "--shape", "64,65536"], 0),
        (["plan", "sum", "--shape", "64,64", "--layout", "tile", "--sharding", "block"], 0),
        (["simulate", "sum", "x.npy", "--layout", "tile", "--sharding", "height"], 0),
        (["check", "package"], 1),
    ]:
        report = json.loads(tilerow(*words, "--json", status=status))
        yield from _keys(words[0], report)
        yield from (f"check has the stage {stage['name']}" for stage in report.get("stages", []))


def emitted_code():
    for target in ("c", "cuda", "opencl"):
        text = tilerow("emit", "layer_norm", "--target", target)
        name, parameters = re.search(r"(?m)^//     (.*?)\((.*)\);$", text).groups()
        kinds = [re.sub(r" ?\w+$", "", parameter) for parameter in parameters.split(", ")]
        yield f"{target}: {name}({', '.join(kinds)})"


def _function(text):
    """Each gained keyword has an entry of its own, so that the first stays as it was released."""
    function = next(each for each in ast.parse(text).body if isinstance(each, ast.FunctionDef))
    arguments = function.args
    for name, default in list(zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True))[1:]:
        yield f"{function.name} also takes {name.arg}={ast.unparse(default)}"
    del arguments.kwonlyargs[1:], arguments.kw_defaults[1:]
    yield f"{function.name}({ast.unparse(arguments).replace('=', ' = ')})"


def generated_package():
    tilerow("new", "layer_norm", "-o", "package", "--no-check")
    folder = Path("package")
    yield from (f"file {path.relative_to(folder)}" for path in folder.rglob("*.*"))
    manifest = json.loads((folder / "tilerow.json").read_text())
    yield f"tilerow.json has format {manifest['format']}"
    yield from _keys("tilerow.json", manifest | {"files": {"PATH": manifest["files"]["op.row"]}})
    for line in (folder / "log.jsonl").read_text().splitlines():
        yield from _keys("log.jsonl", json.loads(line))
    yield from _function((folder / "op.py").read_text())
