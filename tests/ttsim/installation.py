"""Which ttnn, kernel compiler and headers are in use."""

import filecmp
import importlib.metadata
import importlib.util
import os
import re
import subprocess
from pathlib import Path

# The library does not tell its version.
TTSIM_VERSION = os.environ.get("TTSIM_VERSION", "1.10.0")


def _package():
    return Path(importlib.util.find_spec("ttnn").origin).parent


def _runtime_root():
    return Path(os.environ.get("TT_METAL_RUNTIME_ROOT") or _package())


def versions():
    # In the order in which ttnn looks.
    folders = [_runtime_root() / "runtime" / "sfpi", Path("/opt/tenstorrent/sfpi")]
    compilers = [folder / "compiler" / "bin" / "riscv-tt-elf-g++" for folder in folders]
    compiler = next(filter(Path.exists, compilers), compilers[0])
    banner = subprocess.run([compiler, "--version"], check=True, capture_output=True, text=True)
    return {
        "ttnn": importlib.metadata.version("ttnn"),
        "ttsim": TTSIM_VERSION,
        "SFPI": re.search(r"sfpi:([\d.]+)", banner.stdout)[1],
    }


def changed_headers():
    """The names of the files that kernels are built from which differ from ttnn's own."""
    stock, used = _package() / "tt_metal", _runtime_root() / "tt_metal"
    if stock.samefile(used):
        return []
    files = [path.relative_to(stock) for path in stock.rglob("*") if path.is_file()]
    _, different, missing = filecmp.cmpfiles(stock, used, files)
    return sorted({path.name for path in different + missing})
