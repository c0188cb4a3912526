"""The seventh stage's half in Python: one program, handed to the compiled kernels and the model."""

import math
import subprocess
from array import array
from collections.abc import Sequence
from pathlib import Path

import fake_ttnn as ttnn
from call import Call
from outcome import Failed, Skipped
from pages import from_pages, to_pages
from program import Core, Kernel, Program
from shards import pages_by_core

# The status that stand_in/core.h calls EXIT_UNSUPPORTED.
UNSUPPORTED = 3
# Of processor time. A right kernel needs a small part of this.
LEAST_SECONDS = 3
SECONDS_PER_TILE = 0.02


def _words(*values: int) -> bytes:
    return array("I", values).tobytes()


def _counted(data: bytes) -> bytes:
    return _words(len(data)) + data


def _core(core: Core, program: Program, kernels: list[Kernel]) -> bytes:
    parts = [_words(len(core.buffers))]
    for name, cb, format, unpacks_to_dest, offset, size, tensor in core.buffers:
        parts += [_counted(name.encode()), _words(cb, format, unpacks_to_dest, offset, size)]
        if tensor is None:
            parts.append(_counted(b""))
        else:
            pages = _words(*pages_by_core(tensor)[core.place])
            parts += [_counted(pages), _words(program.tensors.index(tensor))]
    parts += [_words(len(core.semaphores)), *(_words(*each) for each in core.semaphores.items())]
    for kernel, arguments in zip(core.kernels, core.runtime_args, strict=True):
        parts += [_words(kernels.index(kernel)), _counted(_words(*arguments))]
    return b"".join(parts)


def _job(chip: str, program: Program, kernels: list[Kernel], seconds: int, seed: int) -> bytes:
    """In the order in which stand_in/main.cpp reads it."""
    config, device = program.config, program.tensors[0].home
    # Cores that have no semaphores cannot wait for each other, so they run one at a time.
    talk = any(core.semaphores for core in program.cores)
    groups = [program.cores] if talk else [[core] for core in program.cores]
    gaps = sum(1 << x for x in range(ttnn.NOC_COLUMNS[-1]) if x not in ttnn.NOC_COLUMNS)
    parts = [_counted(chip.encode()), _words(config.fp32_dest_acc_en, config.dst_full_sync_en)]
    parts.append(_words(config.math_fidelity.value, gaps, len(groups[0]), seconds, seed))
    parts.append(_words(len(program.tensors)))
    for tensor in program.tensors:
        sizes = _words(tensor.address, tensor.pages, tensor.page_bytes, tensor.aligned_page_bytes)
        parts += [sizes, _words(tensor.config.is_sharded()), _counted(to_pages(tensor))]
    parts.append(_words(len(groups)))
    for group in groups:
        parts.append(_words(len(group)))
        parts += [_words(*device.worker_core_from_logical_core(core.place)) for core in group]
        parts += [_core(core, program, kernels) for core in group]
    return b"".join(parts)


def run_program(
    executable: Path, kernels: list[Kernel], chip: str, call: Call, program: Program, seed: int
) -> list[Sequence[float]]:
    """Returns the values of each result."""
    *batch, width = program.tensors[0].padded_shape
    tiles = -(-math.prod(batch) // ttnn.TILE_SIZE) * -(-width // ttnn.TILE_SIZE)
    job = _job(chip, program, kernels, LEAST_SECONDS + int(SECONDS_PER_TILE * tiles), seed)
    dump = executable.with_name(f"dram{seed}")
    try:
        done = subprocess.run([executable, dump], input=job, capture_output=True, check=False)
    except OSError as error:
        raise Skipped(f"programs cannot be run from TMPDIR: {error.strerror}") from None
    message = done.stderr.decode(errors="replace").strip()
    if done.returncode == UNSUPPORTED:
        raise Skipped(message)
    if done.returncode != 0 or not dump.exists():
        message = message or f"the kernels ended abruptly, with status {done.returncode}"
        raise Failed(f"{call.case}: {message}")
    with dump.open("rb") as file:
        after = {each: file.read(each.pages * each.page_bytes) for each in program.tensors}
    dump.unlink()
    for name, value in call.arguments.items():
        if value in after and value not in call.results and after[value] != to_pages(value):
            raise Failed(f"{call.case}: wrong result: the kernels write over the input '{name}'")
    return [from_pages(result, after[result]) for result in call.results]
