"""The second stage: each kind of bad input is refused, before anything is launched."""

from dataclasses import replace
from typing import Any

import fake_ttnn as ttnn
from cases import Case, make_arguments
from outcome import Failed, require
from package import Package

CASE = Case((2, 32, 64), "bf16")
SHARDED = ttnn.MemoryConfig(ttnn.BufferType.L1, sharded=True)
# Each is a change to a good tensor.
FLAWS: dict[str, dict[str, Any]] = {
    "tiled": {"layout": ttnn.TILE_LAYOUT},
    "sharded": {"config": SHARDED},
    "on the host": {"storage": ttnn.StorageType.HOST},
    "of type uint32": {"dtype": ttnn.uint32},
    "padded in width": {"padding": (0, 32)},
}
FLAWS_OF_THE_FIRST: dict[str, dict[str, Any]] = {
    "of rank 1": {"shape": ttnn.Shape([64])},
    "padded in height": {"padding": (32, 0)},
}
FLAWS_OF_THE_OTHERS: dict[str, dict[str, Any]] = {
    "of the wrong shape": {"shape": ttnn.Shape([2, 32, 96])},
    "of another type than the first": {"dtype": ttnn.float32},
}


def _expect_refusal(package: Package, arguments: dict[str, Any], what: str) -> None:
    try:
        package.function(**arguments)
    except (ValueError, TypeError):
        launches = arguments[package.parameters[0].name].home.launches
        require(not launches, f"{what} is refused only after a launch")
    else:
        raise Failed(f"{what} is accepted")


def check_refusals(package: Package) -> str:
    good = make_arguments(package, CASE)
    # Otherwise an op that refuses everything would pass.
    package.function(**make_arguments(package, CASE))
    bad = {"a sharded memory_config": {**good, "memory_config": SHARDED}}
    for position, (name, value) in enumerate(good.items()):
        if isinstance(value, ttnn.Tensor):
            flaws = FLAWS | (FLAWS_OF_THE_OTHERS if position else FLAWS_OF_THE_FIRST)
            for flaw, changes in flaws.items():
                bad[f"'{name}' {flaw}"] = {**good, name: replace(value, **changes)}
    for what, arguments in bad.items():
        _expect_refusal(package, arguments, what)
    return f"{len(bad)} bad calls"
