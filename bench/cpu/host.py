"""This machine and this process. It imports no library, so that it can run before they load."""

import contextlib
import ctypes
import os
import platform
import resource
import sys
import threading
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEROW_BUILD_DIR", ROOT / "build")).resolve()
WORK = BUILD / "bench"
ONEDNN = Path(os.environ.get("DNNLROOT", WORK / "onednn"))

# Freed blocks are kept and reused, so that no output is paid for in page faults. NumPy asks for
# huge pages and the others do not, so here all get them.
TUNABLES = f"glibc.malloc.mmap_max=0:glibc.malloc.trim_threshold={1 << 40}:glibc.malloc.hugetlb=1"


def prepare_process() -> None:
    if platform.libc_ver()[0] != "glibc":
        raise SystemExit("the benchmark needs glibc's allocator, to keep it warm")
    if os.environ.get("GLIBC_TUNABLES") != TUNABLES:  # which are read only at the start
        arguments = [sys.executable, *sys.orig_argv[1:]]
        os.execve(sys.executable, arguments, os.environ | {"GLIBC_TUNABLES": TUNABLES})
    del os.environ["GLIBC_TUNABLES"]  # compilers and other children run as they usually do
    # oneDNN may need a newer one than the system's, and the first to be loaded serves everyone.
    if (library := ONEDNN / "lib" / "libstdc++.so.6").exists():
        ctypes.CDLL(str(library))
    os.environ["TILEROW_CACHE_DIR"] = str(WORK / "kernels")
    os.environ["TORCHINDUCTOR_CACHE_DIR"] = str(WORK / "inductor")


def cpu_name() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    for line in cpuinfo.read_text().splitlines() if cpuinfo.exists() else []:
        if line.startswith("model name"):
            return line.partition(":")[2].strip()
    return platform.machine()


def last_level_cache_bytes() -> int:
    sizes = Path("/sys/devices/system/cpu/cpu0/cache").glob("index*/size")
    return 1024 * max((int(size.read_text().strip("K\n")) for size in sizes), default=0)


def cpu_seconds_of_others() -> float:
    """Only a difference means anything. What a hypervisor stole counts too."""
    user, nice, system, _, _, *rest = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + sum(rest)) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def page_faults() -> int:
    return resource.getrusage(resource.RUSAGE_SELF).ru_minflt


def another_thread_runs() -> bool:
    for thread in os.listdir("/proc/self/task"):
        if int(thread) != threading.get_native_id():
            with contextlib.suppress(OSError):  # it may have ended
                if Path(f"/proc/self/task/{thread}/stat").read_text().rpartition(") ")[2][0] == "R":
                    return True
    return False


def wait_for_workers_to_sleep() -> None:
    deadline = time.monotonic() + 10
    while another_thread_runs():
        if time.monotonic() > deadline:
            raise SystemExit("a worker thread never stops spinning; is OMP_WAIT_POLICY set?")
        time.sleep(0.001)
