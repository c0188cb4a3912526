"""The third stage of an op in C++: it is built against TTNN's headers, and imported beside ttnn."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from outcome import Failed, Skipped, require

VARIABLE = "TT_METAL_HOME"
NOT_CHECKED = "the function, the device operation and the binding were not compiled"


def _check_sources(folder: Path, name: str) -> None:
    listed = (folder / "sources.cmake").read_text(encoding="utf-8")
    for pattern in ("*.cpp", "device/*.cpp", "device/plan/*.cpp"):
        for path in sorted(folder.glob(pattern)):
            relative = str(path.relative_to(folder))
            require(
                relative in re.split(r"[\s()]", listed), f"sources.cmake does not list {relative}"
            )
    binding = (folder / f"{name}_nanobind.cpp").read_text(encoding="utf-8")
    require(f'bind_function<"{name}"' in binding, f"{name}_nanobind.cpp does not bind {name}")


def _run(words: list[str], work: Path, **settings: str) -> str | None:
    """None, or the first line that tells of an error."""
    done = subprocess.run(
        words,
        cwd=work,
        env=os.environ | {"LC_ALL": "C"} | settings,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    if not done.returncode:
        return None
    found = re.search(r"(?m)^(CMake Error.*\n.*|.*\berror: .*|\w*Error: .*)", done.stdout)
    return " ".join(found[0].split()) if found else f"it ended with status {done.returncode}"


def build_module(folder: Path, name: str, work: Path) -> Path:
    """Builds as docs/building.md says, and gives the folder that the module is in."""
    _check_sources(folder, name)
    home = Path(os.environ.get(VARIABLE, "")).resolve()
    if not (os.environ.get(VARIABLE) and (home / "ttnn/api/ttnn/device_operation.hpp").is_file()):
        raise Skipped(f"{NOT_CHECKED}, since {VARIABLE} names no checkout of tt-metal")
    if not shutil.which("cmake"):
        raise Skipped(f"{NOT_CHECKED}, since there is no cmake")
    build = work / "module"
    settings = [f"-D{VARIABLE}={home}", f"-DPython_EXECUTABLE={sys.executable}"]
    if error := _run(["cmake", "-S", str(folder), "-B", str(build), *settings], work):
        raise Failed(f"cmake cannot set up the build: {error}")
    if error := _run(["cmake", "--build", str(build), "--parallel", "2"], work):
        raise Failed(error)
    script = (
        f"import sys; sys.path.append({str(build)!r}); "
        f"import ttnn, ttnn_{name} as module; getattr(module, {name!r})"
    )
    error = _run([sys.executable, "-B", "-c", script], work, TT_METAL_LOGS_PATH=str(work))
    if error and "No module named 'ttnn'" in error:
        raise Skipped("it builds, but this Python has no ttnn; name one that has in TILEROW_PYTHON")
    require(not error, f"the module builds, but cannot be imported: {error}")
    return build
