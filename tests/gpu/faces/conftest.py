"""The command and the package, on the doubles of the CUDA driver and of NVRTC.

The doubles stay loaded, so these tests need a process of their own.
"""

import contextlib
import ctypes
import os
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from stand_ins import STREAM, CupyArray, DeviceMemory

pytest.register_assert_rewrite("support", "random_programs", "respellings")

_NAMES = ("libcuda.so", "libnvrtc.so")


@pytest.fixture(scope="session")
def build():
    default = Path(__file__).resolve().parents[3] / "build"
    return Path(os.environ.get("TILEROW_BUILD_DIR", default)).resolve()


@pytest.fixture(scope="session")
def driver(build, tmp_path_factory):
    """The driver's double, which this process and its children then use."""
    folders = [build / "tests" / "gpu" / name for name in ("driver", "nvrtc")]
    if not all((folder / name).exists() for folder, name in zip(folders, _NAMES, strict=True)):
        pytest.skip("the doubles are not built; they need the CUDA toolkit and OpenCL")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LD_LIBRARY_PATH", ":".join(map(str, folders)))
        patch.setenv("CUDA_DOUBLE_RUNS_ON", "warps")
        patch.setenv("TILEROW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        ctypes.CDLL(str(folders[1] / _NAMES[1]))
        library = ctypes.CDLL(str(folders[0] / _NAMES[0]))
        library.cuda_double_last_stream.restype = ctypes.c_size_t
        yield library


@pytest.fixture
def cupy(driver, monkeypatch):
    """Each device has a current stream of its own."""
    devices = [0]

    @contextlib.contextmanager
    def on_device(index):
        devices.append(index)
        yield
        devices.pop()

    module = SimpleNamespace(
        ndarray=CupyArray,
        empty=lambda shape, dtype: CupyArray(np.empty(shape, dtype), devices[-1]),
        expand_dims=lambda x, axis: CupyArray(np.expand_dims(x.host, axis), x.device.id),
        transpose=lambda x, order: CupyArray(x.host.transpose(order), x.device.id),
        broadcast_to=lambda x, shape: CupyArray(np.broadcast_to(x.host, shape), x.device.id),
        copyto=lambda target, source: np.copyto(target.host, source.host),
        cuda=SimpleNamespace(
            Device=on_device,
            alloc=DeviceMemory,
            get_current_stream=lambda: SimpleNamespace(ptr=STREAM + devices[-1]),
            nvrtc=SimpleNamespace(getVersion=lambda: (13, 0)),
        ),
    )
    monkeypatch.setitem(sys.modules, "cupy", module)
    return module
