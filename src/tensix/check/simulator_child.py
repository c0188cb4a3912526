"""Calls a package under the real ttnn, in a process of its own, which an error in ttsim ends.

It is started by simulator.py in a folder that holds `job`, and leaves its findings there as it
goes: `opened` once there is a device, `results0` and so on for the calls, and `error` for an
exception. It imports nothing of the checker, whose ttnn is a fake.
"""

import importlib.util
import itertools
import math
import pickle
import signal
import sys
from array import array
from pathlib import Path
from typing import Any

MODULE = "package_under_check"
# For each step. A kernel that hangs would otherwise keep ttsim running for ever.
SECONDS = 600


def _import(folder: str) -> Any:
    spec = importlib.util.spec_from_file_location(MODULE, Path(folder, "__init__.py"))
    assert spec is not None
    assert spec.loader is not None
    sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[MODULE])
    return importlib.import_module(f"{MODULE}.op")


def _core_ranges(ttnn: Any, rectangles: Any) -> Any:
    return ttnn.CoreRangeSet(
        [
            ttnn.CoreRange(ttnn.CoreCoord(left, top), ttnn.CoreCoord(right, bottom))
            for left, top, right, bottom in rectangles
        ]
    )


def _sharded_config(ttnn: Any, by: str, shape: Any, rectangles: Any, orientation: str) -> Any:
    order = getattr(ttnn.ShardOrientation, orientation)
    spec = ttnn.ShardSpec(_core_ranges(ttnn, rectangles), list(shape), order)
    layout = getattr(ttnn.TensorMemoryLayout, f"{by.upper()}_SHARDED")
    return ttnn.MemoryConfig(layout, ttnn.BufferType.L1, spec)


def _to_device(ttnn: Any, device: Any, value: Any) -> Any:
    if not isinstance(value, tuple):
        return value
    content, shape, type_name, layout_name, sharding = value
    dtype, layout = getattr(ttnn.DataType, type_name), getattr(ttnn.Layout, layout_name)
    config = _sharded_config(ttnn, *sharding) if sharding else ttnn.DRAM_MEMORY_CONFIG
    elements = array("f", content).tolist()
    padding = 0.0 if "INT" in type_name else math.nan
    return ttnn.Tensor(elements, shape, dtype, layout, device, config, pad_value=padding)


def _from_device(ttnn: Any, tensor: Any) -> "array[float]":
    values = tensor.cpu().to(ttnn.ROW_MAJOR_LAYOUT).to_list()
    for _ in range(len(tensor.shape) - 1):
        values = itertools.chain.from_iterable(values)
    return array("f", values)


def _call(ttnn: Any, device: Any, function: Any, call: Any) -> tuple[list[Any], Any]:
    """The results' values, and all tensors, whose buffers stay taken while those are kept."""
    arguments, core_grid, type_names = call
    signal.alarm(SECONDS)
    on_device = {name: _to_device(ttnn, device, value) for name, value in arguments.items()}
    if core_grid:
        on_device["core_grid"] = _core_ranges(ttnn, core_grid)
    if type_names:
        on_device["dtype"] = [getattr(ttnn.DataType, name) for name in type_names]
    returned = function(**on_device)
    results = returned if isinstance(returned, tuple) else (returned,)
    return [_from_device(ttnn, result) for result in results], (on_device, results)


def _call_twice(ttnn: Any, device: Any, function: Any, call: Any) -> tuple[list[Any], Any]:
    """The second call's tensors lie elsewhere, so its cached program needs their addresses."""
    _, tensors = _call(ttnn, device, function, call)
    entries = device.num_program_cache_entries()
    values, others = _call(ttnn, device, function, call)
    if not entries or device.num_program_cache_entries() != entries:
        raise RuntimeError("the same call, made again, missed the program cache")
    return values, (tensors, others)


def _run_calls(ttnn: Any, device: Any, folder: str, name: str, calls: list[Any]) -> None:
    is_package = Path(folder, "__init__.py").exists()
    if not is_package:
        sys.path.append(folder)
    module = _import(folder) if is_package else importlib.import_module(f"ttnn_{name}")
    make = _call if is_package else _call_twice
    for i, call in enumerate(calls):
        values = make(ttnn, device, getattr(module, name), call)[0]
        Path(f"results{i}").write_bytes(pickle.dumps(values))


def main() -> None:
    folder, name, arch, calls = pickle.loads(Path("job").read_bytes())
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    signal.alarm(SECONDS)
    ttnn = importlib.import_module("ttnn")
    device = ttnn.open_device(device_id=0)
    Path("opened").write_text(device.arch().name, encoding="utf-8")
    if device.arch().name == arch:
        _run_calls(ttnn, device, folder, name, calls)
    ttnn.close_device(device)


if __name__ == "__main__":
    # The checker's modules must not hide those that ttnn imports.
    sys.path[:] = [entry for entry in sys.path if Path(entry) != Path(__file__).parent]
    try:
        main()
    except Exception as error:
        Path("error").write_text(f"{type(error).__name__}: {error}", "utf-8", "replace")
        sys.exit(1)
