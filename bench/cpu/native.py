"""The benchmarks' C code, linked with the library as it was last built."""

import ctypes
import functools
import subprocess
import tempfile

from .host import BUILD, ROOT


def load(*sources: str) -> ctypes.CDLL:
    files = [*(ROOT / each for each in sources), BUILD / "libtilerow.a"]
    flags = ["-O2", "-D_GNU_SOURCE", "-shared", "-fPIC", "-pthread", "-lm"]
    flags += [f"-I{ROOT}/include", f"-I{ROOT}/cli"]
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["cc", *map(str, files), *flags, "-o", f"{folder}/bench.so"], check=True)
        return ctypes.CDLL(f"{folder}/bench.so")


@functools.cache
def loops() -> ctypes.CDLL:
    return load(
        "bench/cpu/loops.c",
        "bench/cpu/plain_copy.c",
        "cli/timing/baseline.c",
        "cli/timing/plain_read.c",
    )
