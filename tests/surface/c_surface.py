"""The C surface, as the compiler and the binary tools see it."""

import functools
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest

from source_surface import BUILD, REPOSITORY

HEADER = REPOSITORY / "include" / "tilerow.h"
COMPILER = shlex.split(os.environ.get("CC", "cc"))


def output_of(*words):
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, text=True).stdout


@functools.cache
def declarations():
    """The header's own declarations, each on one line, with no comments or attributes."""
    pieces = re.split(r'(?m)^# \d+ "(.*)".*$', output_of(*COMPILER, "-E", HEADER))
    own = [
        text for file, text in zip(pieces[1::2], pieces[2::2], strict=True) if file == str(HEADER)
    ]
    text = re.sub(r"__attribute__\(\(\w+\(.*?\)\)\)", "", " ".join(own))
    text = " ".join(text.split()).replace("( ", "(")
    return [each.strip() for each in re.findall(r"((?:\{.*?\}|[^;{])+);", text)]


def functions():
    return [each for each in declarations() if not each.startswith("typedef")]


def function_names():
    return {re.search(r"(\w+)\(", each)[1] for each in functions()}


def types():
    typedefs = [each for each in declarations() if each.startswith("typedef")]
    return [each for each in typedefs if not re.match(r"typedef (struct|enum) \w+ \{", each)]


def _bodies(keyword):
    return re.findall(rf"typedef {keyword} \w+ \{{(.*?)\}} (\w+)", "\n".join(declarations()))


def _evaluate(lines):
    """Print each (format, expression) from a C program."""
    calls = "".join(f'printf("{form}\\n", (long)({value}));\n' for form, value in lines)
    Path("probe.c").write_text(f"#include <stdio.h>\nint main(void) {{\n{calls}}}\n")
    output_of(*COMPILER, "-include", HEADER, "probe.c", "-o", "probe")
    return output_of("./probe").splitlines()


def structs():
    if _evaluate([("%ld", "sizeof(void *)")]) != ["8"]:
        pytest.skip("the listed layouts are those of 64-bit systems")
    lines = []
    for body, name in _bodies("struct"):
        lines.append((f"{name} has %ld bytes", f"sizeof({name})"))
        for member in map(str.strip, body.split(";")[:-1]):
            field = re.search(r"(\w+)(\[.*\])?$", member)[1]
            lines.append((f"{name} at %ld: {member}", f"offsetof({name}, {field})"))
    return _evaluate(lines)


def enums():
    return _evaluate(
        (f"{name}: {value} = %ld", value)
        for body, name in _bodies("enum")
        for value in re.findall(r"(?:^|,) (\w+)", body)
    )


def macros():
    for name, value in re.findall(r"(?m)^#define (\w+) ?(.*)", HEADER.read_text()):
        is_fixed = value.isdigit() and "VERSION" not in name
        yield f"{name} = {value}" if is_fixed else name


def soname():
    table = output_of("objdump", "--private-headers", BUILD / "libtilerow.so")
    return [f"soname {name}" for name in re.findall(r"SONAME +(\S+)", table)]


def symbols(file, table):
    listing = output_of("nm", table, "--defined-only", file)
    return set(re.findall(r"(?m)^[0-9a-f]+ \w (\S+)$", listing))
