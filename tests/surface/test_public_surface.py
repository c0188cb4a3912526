"""Holds all that users' programs may depend on to listing.txt, which is kept by hand."""

from pathlib import Path

import pytest

import c_surface
import command_surface
import python_surface
import source_surface

READERS = {
    "C functions": c_surface.functions,
    "C types": c_surface.types,
    "C structs": c_surface.structs,
    "C enums": c_surface.enums,
    "C macros": c_surface.macros,
    "C library": c_surface.soname,
    "CMake": source_surface.cmake,
    "environment": source_surface.environment,
    "language": python_surface.language,
    "built-in ops": python_surface.built_in_ops,
    "Python": python_surface.package,
    "PyTorch": source_surface.pytorch,
    "commands": command_surface.commands,
    "values of flags": command_surface.flag_values,
    "JSON": command_surface.reports,
    "emitted code": command_surface.emitted_code,
    "generated package": command_surface.generated_package,
}


def read_listing():
    """Each section's entries. An indented line continues the one before it."""
    sections = {}
    for line in Path(__file__).with_name("listing.txt").read_text().splitlines():
        if line.startswith("["):
            entries = sections.setdefault(line.strip("[]"), [])
        elif line.startswith(" "):
            entries[-1] += " " + line.strip()
        elif line and not line.startswith("#"):
            entries.append(line)
    return sections


@pytest.fixture(autouse=True)
def private_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TILEROW_CACHE_DIR", str(tmp_path / "cache"))


@pytest.mark.parametrize("section", READERS | read_listing())
def test_the_surface_is_as_listed(section):
    listed, found = set(read_listing()[section]), set(READERS[section]())
    differences = {
        "These are gone or changed, which breaks users' programs:": listed - found,
        f"If these are to be public for ever, add them to [{section}]:": found - listed,
    }
    report = ["\n    ".join([text, *sorted(each)]) for text, each in differences.items() if each]
    if report:
        pytest.fail("\n".join(report), pytrace=False)


@pytest.mark.parametrize(
    ("library", "table"), [("libtilerow.so", "--dynamic"), ("libtilerow.a", "--extern-only")]
)
def test_a_library_exports_the_headers_functions_and_nothing_else(library, table):
    assert c_surface.symbols(source_surface.BUILD / library, table) == c_surface.function_names()


def test_the_extension_exports_only_its_entry_point():
    assert c_surface.symbols(python_surface.EXTENSION, "--dynamic") == {"PyInit__core"}
