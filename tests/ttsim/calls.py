"""A call and its outcome as plain data, which pass between the tests and the device's process."""

from typing import NamedTuple


class Shards(NamedTuple):
    kind: str  # "height", "width" or "block"
    grid: tuple[int, int]  # columns and rows of cores
    shape: tuple[int, int]  # in elements
    is_column_major: bool = False
    corner: tuple[int, int] = (0, 0)

    def __str__(self):
        order = "-column_major" if self.is_column_major else ""
        return "{}-{}x{}".format(self.kind, *self.grid) + order


class Form(NamedTuple):
    type: str = "bf16"
    layout: str = "tile"
    memory: str | Shards = "dram"  # or "l1", which is interleaved too


class Call(NamedTuple):
    arguments: dict
    forms: dict  # of the arguments that are arrays
    keywords: dict  # as device_process.Device._keywords takes them
    stall_seed: int = 0


class Run(NamedTuple):
    results: list
    forms: list
    addresses: list  # of the results
    given_addresses: list  # of the tensors in output_tensor
    new_programs: int  # in the program cache
    instructions: int | None
    core_instructions: list | None  # of the cores that executed any
    # Of a package's kernels:
    cores: set | None = None
    mode: tuple[bool, bool] | None = None  # is resident, and keeps values
    fidelity: str | None = None
