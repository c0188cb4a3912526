"""Makes the same seeded calls on a Python package and on the op in C++, and compares what they do.

It runs as a script, since it puts the checker's fake in the place of ttnn. Its arguments are the
two folders and the number of calls. It prints how many were launched, and how many refused.
"""

import itertools
import random
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "src/tensix/check"))

import fake_ttnn as ttnn
from call import Case, _keywords, make_arguments
from cases import fitted
from cpp_package import CppPackage
from package import Package
from refusals import _bad_calls
from shards import Sharding

WIDTHS = [1, 31, 32, 72, 257, 300, 1000, 1025, 1750, 4096, 9000, 40000, 200000]


def random_sharding(rng, shape, grid):
    tile_rows = -(-shape[-2] // 32) * (shape[0] if len(shape) > 2 else 1)
    tiles = -(-shape[-1] // 32)
    left, top = rng.randrange(grid.x), rng.randrange(grid.y)
    right, bottom = rng.randrange(left, grid.x), rng.randrange(top, grid.y)
    rectangles = ((left, top, right, bottom),)
    if bottom + 1 < grid.y and rng.random() < 0.3:
        rectangles += ((0, bottom + 1, rng.randrange(grid.x), bottom + 1),)
    columns, rows = right - left + 1, bottom - top + 1
    by, orientation = (
        rng.choice(["height", "width", "block"]),
        rng.choice(["ROW_MAJOR", "COL_MAJOR"]),
    )
    down, across = {
        "height": (columns * rows, 1),
        "width": (1, columns * rows),
        "block": (rows, columns) if orientation == "ROW_MAJOR" else (columns, rows),
    }[by]
    down += rng.random() < 0.1  # too few cores
    return Sharding(
        by, (32 * -(-tile_rows // down), 32 * -(-tiles // across)), rectangles, orientation
    )


def random_case(rng):
    shape = (*rng.choice([(), (1,), (3,)]), rng.choice([1, 32, 37, 150, 2100]), rng.choice(WIDTHS))
    layout = rng.choice(["row_major", "tile", "tile"])
    formats = ["bf16", "f32", *["bfloat8_b"] * (layout == "tile")]
    grid = ttnn.CoreCoord(rng.randint(1, 13), rng.randint(1, 10))
    is_sharded = layout == "tile" and shape[-1] < 10000 and rng.random() < 0.5
    corner = (0, 0, rng.randrange(grid.x), 0), (0, 1, rng.randrange(grid.x), rng.randint(1, grid.y))
    return Case(
        shape,
        rng.choice(formats),
        layout,
        tuple(rng.choices(["row_major", "tile"], k=2)),
        grid,
        uses_defaults=rng.random() < 0.2,
        per_row_layout=rng.choice([None, "flat", "row_major", "tile"]),
        label_format=rng.choice(["int32", "uint32", "f32", "bf16"]),
        other_format=rng.choice([None, *formats]),
        result_format=rng.choice([None, None, *formats]),
        sharding=random_sharding(rng, shape, grid) if is_sharded else None,
        interleaves=rng.choice([None, None, "others", "results"]),
        core_grid=corner if rng.random() < 0.3 else (),
        preallocates=rng.random() < 0.3,
    )


def random_call(package, case, seed):
    rng = random.Random(seed)
    ttnn._addresses = itertools.count(1 << 20, 1 << 20)  # the same for both forms
    arguments = make_arguments(package, case)
    first = arguments[package.parameters[0].name]
    keywords = _keywords(package, case, first)
    if rng.random() < 0.2:
        first.home.shard_offsets.append(rng.randrange(1 << 20))  # some other tensor in L1
    if "output_tensor" in keywords and rng.random() < 0.5:
        tensors = [each for each in arguments.values() if isinstance(each, ttnn.Tensor)]
        keywords["output_tensor"][0] = rng.choice([first, *tensors, *keywords["output_tensor"]])
    if case.sharding and rng.random() < 0.1:
        keywords["memory_config"] = replace(first.config, shard_spec=None)
    return arguments | keywords


def memory(config):
    spec = config.shard_spec
    return config.memory_layout, config.buffer_type, spec and (spec.grid.cores, *spec[1:])


def described(launch):
    tensors, program = launch
    return (
        [(t.shape, t.dtype, t.layout, memory(t.config), t.content) for t in tensors],
        [
            (
                k.kernel_source,
                k.core_ranges.ranges(),
                k.compile_time_args,
                k.defines,
                k.config,
                k.runtime_args,
            )
            for k in program.kernels
        ],
        [
            (
                b.total_size,
                b.core_ranges.ranges(),
                b.format_descriptors,
                b.tensor and b.tensor.address,
            )
            for b in program.cbs
        ],
        [(s.id, s.core_ranges.ranges(), s.initial_value) for s in program.semaphores],
    )


def outcome(package, arguments):
    launches = arguments[package.parameters[0].name].home.launches
    try:
        package.function(**arguments)
    except (TypeError, ValueError) as refusal:
        return str(refusal).replace("DataType.", "")
    return described(launches.pop())


def first_difference(a, b):
    if isinstance(a, (list, tuple)) and isinstance(b, (list, tuple)) and len(a) == len(b):
        for i, pair in enumerate(zip(a, b, strict=True)):
            if pair[0] != pair[1]:
                return i, first_difference(*pair)
    return a, b


def main():
    (python_folder, cpp_folder), count = (
        (Path(each).resolve() for each in sys.argv[1:3]),
        sys.argv[3],
    )
    with tempfile.TemporaryDirectory() as work:
        forms = Package(python_folder, Path(work)), CppPackage(cpp_folder, Path(work))
    rng, outcomes = random.Random(0), []
    for seed in range(int(count)):
        case = fitted(forms[0], random_case(rng))
        outcomes.append(
            (case, *(outcome(each, random_call(forms[0], case, seed)) for each in forms))
        )
    for layout in ("row_major", "tile"):
        calls = zip(*(_bad_calls(each, layout).items() for each in forms), strict=True)
        for (what, first), (_, second) in calls:
            # A value of the wrong class is the binding's to refuse.
            if "compute_kernel_config" not in what:
                outcomes.append((what, outcome(forms[0], first), outcome(forms[1], second)))
    forms[1].probe.close()
    for what, in_python, in_cpp in outcomes:
        if in_python != in_cpp:
            sys.exit(f"{what!r}: {first_difference(in_python, in_cpp)!r:.2000}")
    refused = sum(isinstance(each, str) for _, each, _ in outcomes)
    print(len(outcomes) - refused, refused)


if __name__ == "__main__":
    main()
