"""ttnn's own mock device, which allocates, checks and builds programs, and runs nothing.

It needs SFPI, Tenstorrent's compiler, which is not in the wheel. A script takes its place: it notes
each command, and gives back a program that does nothing. ttnn reads its settings once, so each
device has a process of its own.
"""

import importlib.util
import json
import multiprocessing
import os
import struct
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

COMPILER = """#!/bin/sh
[ "$1" = --version ] && echo "a stand-in for SFPI"
case " $* " in *" -c "*) printf '%s\\n' "$@" >command ;; esac
while [ $# -gt 0 ]; do
    case $1 in
    -o) output=$2 && cp "$(dirname "$0")/idle.elf" "$output" ;;
    -MF) echo "$output: $0" >"$2" ;;
    esac
    shift
done
"""

# One card of each kind. The masks say which units are fused off; an id's high bits give the type.
CARDS = {
    "wormhole": ("wormhole_b0", "n150", 0x18 << 36, {"harvest_mask": 1}),
    "blackhole": (
        "blackhole",
        "p150",
        0x41 << 36,
        {"harvest_mask": 0, "eth_harvesting_mask": 0x120, "pcie_harvesting_mask": 2},
    ),
}


def cluster_descriptor(chip):
    architecture, board, board_id, masks = CARDS[chip]
    return json.dumps(
        {
            "arch": {0: architecture},
            "chips": {0: [0, 0, 0, 0]} if chip == "wormhole" else {},
            "ethernet_connections": [],
            "chips_with_mmio": [{0: 0}],
            "harvesting": {0: {"noc_translation": True, **masks}},
            "boards": [[{"board_id": board_id}, {"board_type": board}, {"chips": [0]}]],
        }
    )


def idle_elf():
    """A RISC-V executable of four no-ops, with the empty tables that ttnn's loader asks for."""
    names = b"\0.text\0.rela.text\0.symtab\0.strtab\0".ljust(48, b"\0")
    text_at, symbols_at, names_at, sections_at = 96, 112, 128, 176
    # Name, type, flags, address, offset, size, link, info, alignment, and size of an entry.
    sections = [
        (0,) * 10,
        (names.index(b".text"), 1, 6, 0, text_at, 16, 0, 0, 4, 0),
        (names.index(b".rela.text"), 4, 0, 0, symbols_at, 0, 3, 1, 4, 12),
        (names.index(b".symtab"), 2, 0, 0, symbols_at, 16, 4, 1, 4, 16),
        (names.index(b".strtab"), 3, 0, 0, names_at, len(names), 0, 0, 1, 0),
    ]
    header = struct.pack(
        "<16s2H5I6H", b"\x7fELF\1\1\1", 2, 243, 1, 0, 52, sections_at, 0, 52, 32, 1, 40, 5, 4
    )
    segment = struct.pack("<8I", 1, text_at, 0, 0, 16, 16, 5, 16)
    text = struct.pack("<I", 0x13) * 4
    table = b"".join(struct.pack("<10I", *section) for section in sections)
    return (header + segment).ljust(text_at, b"\0") + text + bytes(16) + names + table


def write_runtime_root(root):
    """The wheel's files by links, and our compiler where ttnn looks for SFPI."""
    wheel = Path(importlib.util.find_spec("ttnn").origin).parent
    tools = root / "runtime/sfpi/compiler/bin"
    tools.mkdir(parents=True)
    for name in ["tt_metal", "ttnn", "runtime/hw"]:
        (root / name).symlink_to(wheel / name)
    (tools / "idle.elf").write_bytes(idle_elf())
    (tools / "riscv-tt-elf-g++").write_text(COMPILER)
    (tools / "riscv-tt-elf-g++").chmod(0o755)


def enter(folder):
    os.chdir(folder)
    os.environ.update(
        HOME=str(folder),
        TT_METAL_CACHE=str(folder / "cache"),
        TT_METAL_MOCK_CLUSTER_DESC_PATH=str(folder / "cluster.yaml"),
        TT_METAL_RUNTIME_ROOT=str(folder / "root"),
        TT_LOGGER_LEVEL="error",
        LOGURU_LEVEL="ERROR",
    )


def with_device(function, arguments, options):
    ttnn = importlib.import_module("ttnn")
    device = ttnn.open_device(device_id=0)
    try:
        return function(ttnn, device, *arguments, **options)
    finally:
        ttnn.close_device(device)


class MockDevice:
    def __init__(self, chip, folder):
        self.chip = chip
        self._cache = folder / "cache"
        write_runtime_root(folder / "root")
        (folder / "cluster.yaml").write_text(cluster_descriptor(chip))
        self._process = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), enter, (folder,)
        )

    def call(self, function, *arguments, **options):
        """Calls function(ttnn, device, ...) in the device's process."""
        return self._process.submit(with_device, function, arguments, options).result(timeout=600)

    def builds(self):
        """The folder of each kernel build so far. Its file `command` has the arguments."""
        return {path.parent for path in self._cache.glob("*/kernels/*/*/*/command")}

    def close(self):
        self._process.shutdown()
