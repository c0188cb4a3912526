"""C and C++ programs outside the tree, through pkg-config, find_package and FetchContent."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from installing import CONSUMER, VERSION, check_command, files_in, run

EXPECTED = f"{VERSION} -1 1 7\n"
SONAME = "libtilerow.so.0"


@pytest.fixture(scope="module")
def prefix(copy_source, tmp_path_factory):
    """An installation that was staged, then moved, and whose source and build are gone."""
    source, stage = copy_source(), tmp_path_factory.mktemp("stage")
    run(
        *("make", "install", "BUILD=build", f"DESTDIR={stage}", "PREFIX=/opt/tilerow"),
        f"JOBS={os.environ['CMAKE_BUILD_PARALLEL_LEVEL']}",
        "CMAKE_FLAGS=-DTILEROW_WERROR=ON -DCMAKE_INSTALL_LIBDIR=lib",
        cwd=source,
    )
    shutil.rmtree(source)
    return (stage / "opt" / "tilerow").rename(stage / "moved")


def needed_by(file):
    lines = map(str.split, run("objdump", "--private-headers", file).splitlines())
    return {words[1] for words in lines if words[:1] == ["NEEDED"]}


def configure(*definitions):
    return ("cmake", "-S", "consumer", "-B", "out", *(f"-D{each}" for each in definitions))


def build_and_run_consumer(*definitions):
    run(*configure(*definitions))
    run("cmake", "--build", "out")
    assert run("out/with_shared") == run("out/with_static") == EXPECTED
    assert SONAME in needed_by("out/with_shared") - needed_by("out/with_static")


@pytest.fixture(autouse=True)
def consumer(tmp_path):
    shutil.copytree(CONSUMER, tmp_path / "consumer")


def test_the_prefix_holds_these_files(prefix):
    assert files_in(prefix) == {
        "bin/tilerow",
        "include/tilerow.h",
        "lib/libtilerow.a",
        "lib/libtilerow.so",
        f"lib/{SONAME}",
        f"lib/libtilerow.so.{VERSION}",
        "lib/pkgconfig/tilerow.pc",
        "lib/cmake/tilerow/tilerow-config.cmake",
        "lib/cmake/tilerow/tilerow-config-version.cmake",
        "lib/cmake/tilerow/tilerow-targets.cmake",
        "lib/cmake/tilerow/tilerow-targets-release.cmake",
    }


@pytest.mark.parametrize("file", ["bin/tilerow", "lib/libtilerow.so"])
def test_only_the_c_library_is_linked(prefix, file):
    needed = {name.split(".")[0] for name in needed_by(prefix / file) if not name.startswith("ld-")}
    assert needed <= {"libc", "libm", "libpthread", "libdl"}


def test_the_installed_command_makes_and_checks_a_package(prefix):
    check_command(prefix / "bin" / "tilerow")
    report = json.loads(run(prefix / "bin" / "tilerow", "check", "spread", "--json"))
    assert report["status"] == "passed"


@pytest.mark.parametrize("linking", ["shared", "static"])
@pytest.mark.parametrize(("compiler", "source"), [("cc", "program.c"), ("c++", "program.cpp")])
def test_pkg_config(prefix, compiler, source, linking, monkeypatch):
    monkeypatch.setenv("PKG_CONFIG_PATH", str(prefix / "lib" / "pkgconfig"))
    assert run("pkg-config", "--modversion", "tilerow").strip() == VERSION
    is_static = linking == "static"
    flags = shlex.split(
        run("pkg-config", "--cflags", "--libs", *["--static"] * is_static, "tilerow")
    )
    if is_static:
        flags[flags.index("-ltilerow")] = "-l:libtilerow.a"
    else:
        monkeypatch.setenv("LD_LIBRARY_PATH", str(prefix / "lib"))
    run(compiler, "-Wall", "-Wextra", "-Werror", f"consumer/{source}", *flags, "-o", "program")
    assert run("./program") == EXPECTED
    assert (SONAME in needed_by("program")) != is_static


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_find_package(prefix, language):
    build_and_run_consumer(
        f"LANGUAGE={language}", f"CMAKE_PREFIX_PATH={prefix}", "WANTED_VERSION=0.1"
    )


def test_find_package_refuses_a_release_that_is_too_old(prefix):
    words = configure("LANGUAGE=C", f"CMAKE_PREFIX_PATH={prefix}", "WANTED_VERSION=0.999")
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    assert done.returncode != 0
    assert f"version: {VERSION}" in done.stderr


@pytest.mark.parametrize("language", ["C", "CXX"])
def test_fetch_content_gives_the_libraries_and_nothing_else(copy_source, language):
    source = copy_source()
    build_and_run_consumer(
        f"LANGUAGE={language}",
        f"TILEROW_SOURCE={source}",
        "CMAKE_BUILD_TYPE=Release",
        "CMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "TILEROW_WERROR=ON",
    )
    for entry in json.loads(Path("out/compile_commands.json").read_text()):
        words = shlex.split(entry["command"])
        if Path(entry["file"]).stem == "program" and Path(entry["file"]).parent.name == "consumer":
            flags = {word for word in words if word.startswith(("-W", "-D", "-I", "-m", "-std"))}
            assert flags == {"-DNDEBUG", f"-I{source}/include"}
            assert "-ffast-math" in words
            assert not any(word.startswith(("-ffp-contract", "-fvisibility")) for word in words)
        else:
            assert not any(word.startswith(("-ffast-math", "-flto")) for word in words)
            assert Path(entry["directory"]) == source / "build" / "src"
    run("cmake", "--install", "out", "--prefix", "installed")
    assert not files_in(Path("installed"))
