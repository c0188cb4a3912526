"""The second stage: each kind of bad input is refused, before anything is launched."""

from dataclasses import replace
from typing import Any

import fake_ttnn as ttnn
from cases import Case, layouts_of, make_arguments
from outcome import Failed, require
from package import Package

SHARDED = ttnn.MemoryConfig(ttnn.BufferType.L1, sharded=True)
# Each is a change to a good tensor.
FLAWS: dict[str, dict[str, Any]] = {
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


def _layout_flaws(package: Package, name: str, layout: str) -> dict[str, dict[str, Any]]:
    """A PerColumn input may have either layout. The other tensors must agree."""
    bound = [each.name for each in package.parameters if each.kind in ("full", "PerRow")]
    if package.takes_tiles and (name not in bound or len(bound) == 1):
        return {}
    if layout == "tile":
        return {"row-major": {"layout": ttnn.ROW_MAJOR_LAYOUT}}
    return {"tiled": {"layout": ttnn.TILE_LAYOUT}}


def _bad_calls(package: Package, layout: str) -> dict[str, dict[str, Any]]:
    case = Case((2, 32, 64), "bf16", layout, (layout,))
    # Otherwise an op that refuses everything would pass.
    package.function(**make_arguments(package, case))
    good = make_arguments(package, case)
    bad = {"a sharded memory_config": {**good, "memory_config": SHARDED}}
    for position, (name, value) in enumerate(good.items()):
        if isinstance(value, ttnn.Tensor):
            flaws = _layout_flaws(package, name, layout) | FLAWS
            flaws |= FLAWS_OF_THE_OTHERS if position else FLAWS_OF_THE_FIRST
            for flaw, changes in flaws.items():
                bad[f"'{name}' {flaw}"] = {**good, name: replace(value, **changes)}
    return bad


def check_refusals(package: Package) -> str:
    count = 0
    for layout in layouts_of(package):
        for what, arguments in _bad_calls(package, layout).items():
            where = ", in a call on tiles," if layout == "tile" else ""
            _expect_refusal(package, arguments, what + where)
            count += 1
    return f"{count} bad calls"
