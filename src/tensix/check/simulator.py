"""The eighth stage's runs: the package under the real ttnn, on Tenstorrent's simulator, ttsim."""

import os
import pickle
import re
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import fake_ttnn as ttnn
from call import Call
from outcome import Failed, Skipped
from package import Package

VARIABLE = "TT_METAL_SIMULATOR"
SETTINGS = {
    "TT_METAL_SLOW_DISPATCH_MODE": "1",
    "TT_METAL_DISABLE_SFPLOADMACRO": "1",
    # Otherwise ttnn listens on a port, for a debugger.
    "TT_METAL_INSPECTOR_RPC": "0",
}
# These may be relative, and the child has another working directory.
PATHS = [VARIABLE, "TT_METAL_RUNTIME_ROOT", "TT_METAL_HOME", "TT_METAL_CACHE", "PYTHONPATH"]
# What ttsim says of the dummy unpack that ttnn's cunpack_common.h adds to an f32 unpack to DEST.
HEADER_FAULT = re.compile(r"unpack_to_dst=0|cfg_context_id=1")
HEADER_FAULT_CAUSE = (
    "ttnn's own header for an f32 unpack to DEST on Wormhole does what ttsim rejects"
)


class Run(NamedTuple):
    results: list[list[Sequence[float]]]  # of each call that ended, and then of each result
    stop: Failed | Skipped | None  # why the next call did not end


def is_wanted() -> bool:
    return bool(os.environ.get(VARIABLE))


def _require_files() -> None:
    library = Path(os.environ[VARIABLE])
    if not library.is_file():
        raise Skipped(f"{VARIABLE} names no file; it must be the path of ttsim's library")
    if not library.with_name("soc_descriptor.yaml").is_file():
        raise Skipped(f"there is no soc_descriptor.yaml beside the library that {VARIABLE} names")


def _environment(work: Path) -> dict[str, str]:
    absolute = {
        name: os.pathsep.join(map(os.path.abspath, os.environ[name].split(os.pathsep)))
        for name in PATHS
        if os.environ.get(name)
    }
    return {**os.environ, **absolute, **SETTINGS, "TT_METAL_LOGS_PATH": str(work)}


def _described(call: Call) -> tuple[dict[str, Any], Any, list[str]]:
    """As plain data: its arguments, its core_grid, and its dtype for each result."""
    arguments = dict(call.arguments)
    for name, x in arguments.items():
        if isinstance(x, ttnn.Tensor):
            sharding = tuple(call.case.sharding or ()) if x.config.is_sharded() else ()
            arguments[name] = x.content, list(x.shape), x.dtype.name, x.layout.name, sharding
    return arguments, call.case.core_grid, [each.name for each in call.keywords.get("dtype", [])]


def _text_of(path: Path) -> str:
    return path.read_text("utf-8", "replace") if path.exists() else ""


def _reason(work: Path, status: int) -> str:
    """One line out of ttnn's many, with no folder of this machine in it."""
    exception = _text_of(work / "error").partition("backtrace:")[0]
    of_ttsim = re.search(r"(?m)^(?:\[\d+\] )?(ERROR: .*)", _text_of(work / "output"))
    of_compiler = re.search(r"\S+: (?:fatal )?error: .*", exception)
    if of_ttsim:
        reason = f"ttsim stopped with {of_ttsim[1]}"
    elif exception:
        reason = of_compiler[0] if of_compiler else " ".join(exception.split())
    elif status == -signal.SIGALRM:
        reason = "ttsim was still running at the time limit"
    else:
        reason = f"ttnn ended abruptly, with status {status}"
    return re.sub(r"(?<![\w.])/(?:[^\s/]+/)+", "", reason)[:500]


def _why_unopened(reason: str) -> str:
    if "No module named 'ttnn'" in reason:
        return "this Python has no ttnn; name one that has in TILEROW_PYTHON"
    if "sfpi not found" in reason:
        return "ttnn cannot find SFPI, its kernel compiler; install that as ttnn's runtime/sfpi"
    return f"ttnn cannot open the simulator: {reason}"


def _blame(package: Package, call: Call, reason: str) -> Failed | Skipped:
    if package.chip != "wormhole" or not HEADER_FAULT.search(reason):
        return Failed(f"{call.case}: {reason}")
    if call.arithmetic == "f32":
        return Skipped(
            f"f32 was skipped, by no fault of the package: {HEADER_FAULT_CAUSE}\n"
            f"{call.case}: {reason}"
        )
    return Failed(f"{call.case}: {reason}\n{HEADER_FAULT_CAUSE}, so bf16 kernels must avoid that")


def run_on_simulator(package: Package, folder: Path, calls: list[Call], work: Path) -> Run:
    """Makes the calls in order, as far as it can. `work` is a folder that it may make and fill.

    `folder` is a Python package, or has the module of an op in C++.
    """
    _require_files()
    arch = ttnn.CHIPS[package.chip].arch.name
    described = [_described(call) for call in calls]
    work.mkdir()
    (work / "job").write_bytes(pickle.dumps((str(folder), package.name, arch, described)))
    with (work / "output").open("wb") as output:
        # Not isolated, since a ttnn that was built from source is found through PYTHONPATH.
        status = subprocess.run(
            [sys.executable, "-B", Path(__file__).with_name("simulator_child.py")],
            cwd=work,
            env=_environment(work),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            check=False,
        ).returncode
    opened = _text_of(work / "opened")
    if not opened:
        raise Skipped(_why_unopened(_reason(work, status)))
    if opened != arch:
        raise Skipped(
            f"the package is for {package.chip}, but the simulator is of {opened.lower()}"
        )
    paths = [work / f"results{i}" for i in range(len(calls))]
    results = [pickle.loads(path.read_bytes()) for path in paths if path.exists()]
    if len(results) < len(calls):
        return Run(results, _blame(package, calls[len(results)], _reason(work, status)))
    return Run(results, Failed(f"after the last call: {_reason(work, status)}") if status else None)
