"""The second stage: each kind of bad input is refused, before anything is launched."""

from dataclasses import replace
from typing import Any

import fake_ttnn as ttnn
from call import Case, make_arguments, make_call
from cases import layouts_of
from outcome import Failed, require
from package import Package
from shards import Sharding, memory_config

SHAPE = (2, 32, 64)
BY_HEIGHT = Sharding("height", (32, 64), ((0, 0, 1, 0),))
SHARDED = memory_config(BY_HEIGHT)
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
# Of a full tensor in tiles.
BAD_SHARDS = {
    "sharded in DRAM": replace(SHARDED, buffer_type=ttnn.BufferType.DRAM),
    "in shards of half a tile": memory_config(BY_HEIGHT._replace(shape=(16, 64))),
    "with more shards than cores": memory_config(BY_HEIGHT._replace(rectangles=((0, 0, 0, 0),))),
}


def _expect_refusal(package: Package, arguments: dict[str, Any], what: str) -> None:
    try:
        package.function(**arguments)
    except (ValueError, TypeError):
        launches = arguments[package.parameters[0].name].home.launches
        require(not launches, f"{what} is refused only after a launch")
    else:
        raise Failed(f"{what} is accepted")


def _flaws(package: Package, position: int, layout: str) -> dict[str, dict[str, Any]]:
    kind = package.parameters[position].kind
    other = {"row-major": {"layout": ttnn.ROW_MAJOR_LAYOUT}}
    if layout == "row_major":
        other = {"tiled": {"layout": ttnn.TILE_LAYOUT}}
    flaws = other | FLAWS | (FLAWS_OF_THE_OTHERS if position else FLAWS_OF_THE_FIRST)
    if package.is_first_release:
        return flaws
    # Only the full tensors must agree: in layout, and in row-major in type too.
    if kind != "full" or sum(each.kind == "full" for each in package.parameters) == 1:
        del flaws[next(iter(other))]
    if kind != "full" or layout == "tile":
        flaws.pop("of another type than the first", None)
    if kind == "PerRow":
        del flaws["of type uint32"]
        flaws["of type uint8"] = {"dtype": ttnn.uint8}
    if kind != "full" and layout == "tile":
        flaws["of type bfloat8_b"] = {"dtype": ttnn.bfloat8_b}
    if kind == "full" and layout == "tile":
        del flaws["sharded"]
        flaws |= {flaw: {"config": config} for flaw, config in BAD_SHARDS.items()}
    return flaws


def _bad_keywords(package: Package, first: ttnn.Tensor) -> dict[str, dict[str, Any]]:
    if package.is_first_release:
        return {"a sharded memory_config": {"memory_config": SHARDED}}
    count = len(package.results)
    misshapen = replace(first, shape=ttnn.Shape([2, 32, 96]))
    values = {
        "a sharded memory_config with no shard spec": replace(SHARDED, shard_spec=None),
        "a dtype of uint8": [ttnn.uint8] * count,
        "a compute_kernel_config that is a number": 4,
        "a core_grid larger than the device's": ttnn.CoreGrid(x=first.home.grid.x + 1, y=1),
        "an output_tensor of the wrong shape": [misshapen] + [None] * (count - 1),
    }
    return {
        what: {keyword: value}
        for keyword in package.keywords
        for what, value in values.items()
        if keyword in what
    }


def _unlike_shards(package: Package, good: dict[str, Any]) -> dict[str, dict[str, Any]]:
    first, *others = (each.name for each in package.parameters if each.kind == "full")
    elsewhere = memory_config(BY_HEIGHT._replace(rectangles=((0, 1, 1, 1),)))
    return {
        f"'{name}' sharded on other cores than the first": {
            first: replace(good[first], config=SHARDED),
            name: replace(good[name], config=elsewhere),
        }
        for name in others
    }


def _bad_calls(package: Package, layout: str) -> dict[str, dict[str, Any]]:
    case = Case(SHAPE, "bf16", layout, (layout,))
    # Otherwise an op that refuses everything would pass.
    keywords = make_call(package, case).keywords
    good = make_arguments(package, case)
    bad = _bad_keywords(package, good[package.parameters[0].name])
    for position, (name, value) in enumerate(good.items()):
        if isinstance(value, ttnn.Tensor):
            for flaw, changes in _flaws(package, position, layout).items():
                bad[f"'{name}' {flaw}"] = {name: replace(value, **changes)}
    if layout == "tile":
        bad |= _unlike_shards(package, good)
    return {what: good | keywords | changes for what, changes in bad.items()}


def check_refusals(package: Package) -> str:
    count = 0
    for layout in layouts_of(package):
        for what, arguments in _bad_calls(package, layout).items():
            where = ", in a call on tiles," if layout == "tile" else ""
            _expect_refusal(package, arguments, what + where)
            count += 1
    return f"{count} bad calls"
