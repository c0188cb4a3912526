"""A package's Python fits a call as `tilerow plan` does: the same cores, mode and buffers."""

import json
import random
import subprocess

import pytest

from launches import TILEROW, Sharded, first_cores, launch

TYPES = {"bf16": "bfloat16", "f32": "float32", "bfloat8_b": "bfloat8_b"}
TILE_BYTES = {"bf16": 2048, "f32": 4096, "bfloat8_b": 1088}
OPS = [("softmax",), ("add_layer_norm",), ("cross_entropy",), ("rms_norm", "--gradient")]
CASES_FOR_AN_OP = 25


def random_case(generator):
    """The flags of `tilerow plan`."""
    layout = generator.choice(["row_major", "tile", "tile"])
    sharding = generator.choice(["none", "none", "height", "width", "block"])
    is_sharded = layout == "tile" and sharding != "none"
    height = round(2 ** generator.uniform(0, 6 if is_sharded else 11))
    width = round(2 ** generator.uniform(5, 10 if is_sharded else 17))
    return {
        "shape": (generator.choice([1, 1, 3]), height, width),
        "dtype": generator.choice(list(TYPES)[: 3 if layout == "tile" else 2]),
        "layout": layout,
        "sharding": sharding if is_sharded else "none",
        "cores": generator.choice([8, 20, 56] if is_sharded else [1, 7, 16, 56, 64]),
    }


def plan_of(op, chip, case):
    """None if the buffers do not fit."""
    words = case | {"shape": ",".join(map(str, case["shape"])), "chip": chip}
    flags = [word for name, value in words.items() for word in (f"--{name}", str(value))]
    done = subprocess.run([TILEROW, "plan", *op, *flags, "--json"], capture_output=True, text=True)
    assert done.returncode == 0 or "L1" in done.stderr, done.stderr
    return json.loads(done.stdout) if done.returncode == 0 else None


def memory_for(device, plan):
    if not plan or plan["sharding"] == "none":
        return "DRAM"
    if plan["sharding"] != "block":
        return Sharded(
            plan["sharding"].upper(), first_cores(device, plan["cores"]), plan["shard_shape"]
        )
    grid = [(0, 0, plan["parts"] - 1, plan["teams"] - 1)]
    return Sharded("BLOCK", grid, plan["shard_shape"])


def launch_all(ttnn, device, package, cases, plans):
    launches = []
    for case, plan in zip(cases, plans, strict=True):
        arguments = package, case["shape"], TYPES[case["dtype"]], memory_for(device, plan)
        options = {"layout": case["layout"].upper(), "cores": case["cores"], "builds": False}
        try:
            launches.append(launch(ttnn, device, *arguments, **options))
        except ValueError as error:
            launches.append(str(error))
    return launches


def facts_of_plan(plan):
    buffers = plan["circular_buffers"]
    return {
        "arithmetic": plan["arithmetic"],
        "cores": plan["cores"],
        "parts": plan["parts"],
        "part_tiles": min(plan["part_tiles"], plan["width_tiles"]),
        "tile_rows": plan["tile_rows"],
        "keeps_values": plan["keeps_values"],
        "l1_bytes": plan["l1_bytes"],
        "buffers": {
            each["index"]: (each["tiles"], TILE_BYTES[each["format"]], each["is_shard"])
            for each in buffers
        },
    }


def facts_of_launch(launched):
    writer = launched.kernels[2]
    first = next(iter(writer.arguments))
    teams = {each["first_tile_row"]: each["tile_row_count"] for each in writer.arguments.values()}
    by_core = {}
    for buffer in launched.buffers:
        for core in buffer.cores:
            by_core.setdefault(core, []).append(buffer)
    return {
        "arithmetic": "f32" if writer.defines["DATA_IS_F32"] == "1" else "bf16",
        "cores": sum(len(kernel.arguments) for kernel in launched.kernels[2::3]),
        "parts": writer.constants["parts"],
        "part_tiles": -(-writer.constants["width"] // 32),
        "tile_rows": sum(teams.values()),
        "keeps_values": bool(writer.constants["keeps_values"]),
        "l1_bytes": max(sum(each.size for each in buffers) for buffers in by_core.values()),
        "buffers": {
            index: (each.size // page, page, each.address is not None)
            for each in by_core[first]
            for index, page in each.pages.items()
        },
    }


@pytest.mark.parametrize("op", OPS, ids=" ".join)
def test_the_package_and_the_planner_agree(device, generate, op):
    generator = random.Random(f"{op} on {device.chip}")
    cases = [random_case(generator) for _ in range(CASES_FOR_AN_OP)]
    plans = [plan_of(op, device.chip, case) for case in cases]
    launches = device.call(launch_all, generate(*op), cases, plans)
    for case, plan, launched in zip(cases, plans, launches, strict=True):
        if plan:
            assert not isinstance(launched, str), (case, launched)
            assert facts_of_launch(launched) == facts_of_plan(plan), case
        elif case["sharding"] == "none":
            assert "do not fit L1" in launched, case
    assert any(plan and plan["parts"] > 1 for plan in plans)
