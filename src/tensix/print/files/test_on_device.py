"""The op on a Tenstorrent card, or on the simulator in TT_METAL_SIMULATOR, against PyTorch in f64.

With neither, every test is skipped.
"""

import ast
import os
import re
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

SIMULATOR = os.environ.get("TT_METAL_SIMULATOR")
torch = pytest.importorskip("torch")
ttnn = pytest.importorskip("ttnn")

SUBJECT = runpy.run_path(str(Path(__file__).with_name("subject.py")))
PLAN, op = SUBJECT["PLAN"], SUBJECT["op"]
reference = runpy.run_path(str(Path(__file__).with_name("reference.py")))["reference"]

# Whole tiles; then a batch, ragged edges, a prime number of tiles, and rows that are split among
# cores.
SHAPES = [
    (1, 1, 32, 32),
    (1, 1, 32, 64),
    (1, 1, 64, 32),
    (1, 1, 64, 128),
    (1, 1, 32, 256),
    (2, 2, 32, 64),
    (1, 1, 37, 72),
    (3, 50, 13 * 32),
    (32, 1100),
    (33, 32000),
]
# Each has a short last shard: the tensor's shape, the grid's width and height, and a shard's shape.
SHARDINGS = {
    "height": ((150, 72), (3, 1), (64, 96)),
    "width": ((37, 300), (2, 2), (64, 96)),
    "block": ((96, 150), (3, 2), (64, 64)),
}
# Only in a wide row is the RMS far enough below an outlier to show what that does to the rest.
OUTLIER, OUTLIER_SHAPE = 1024, (3, 4096)
# The tolerance is of an exact element, or of its row's RMS if that is larger.
TYPES = {"bf16": (torch.bfloat16, ttnn.bfloat16, 2e-2), "f32": (torch.float32, ttnn.float32, 2e-3)}
WHOLE_TYPES = {"int32": ttnn.int32, "uint32": ttnn.uint32}
LAYOUTS = {"row_major": ttnn.ROW_MAJOR_LAYOUT, "tile": ttnn.TILE_LAYOUT}
# What ttsim says of the dummy unpack that ttnn's cunpack_common.h adds to an f32 unpack to DEST.
HEADER_FAULT = r"ERROR: .*(unpack_to_dst=0|cfg_context_id=1)"


@pytest.fixture(scope="module")
def card():
    if not any(Path("/dev/tenstorrent").glob("*")):
        pytest.skip("there is no Tenstorrent card, and TT_METAL_SIMULATOR is not set")
    opened = ttnn.open_device(device_id=0)
    yield opened
    ttnn.close_device(opened)


def random_arguments(shape, torch_type):
    """Positive values, which suit sqrt and log, and keep a sum from cancelling.

    A label is one of the columns after the first.
    """
    generator = torch.Generator().manual_seed(0)
    shapes = {"full": shape, "PerRow": (*shape[:-1], 1), "PerColumn": (1, shape[-1])}
    arguments = {}
    for name, kind, counts_columns in PLAN.parameters:
        if counts_columns:
            arguments[name] = torch.randint(1, shape[-1], shapes[kind], generator=generator).int()
        elif kind != "Scalar":
            values = 0.5 + 2 * torch.rand(shapes[kind], generator=generator)
            arguments[name] = values.to(torch_type)
        elif name in PLAN.defaults:
            arguments[name] = PLAN.defaults[name]
        else:
            arguments[name] = 0.5
    if shape == OUTLIER_SHAPE:
        arguments[PLAN.parameters[0].name][:, 0] = OUTLIER
    return arguments


def memory_for(sharding):
    if not sharding:
        return ttnn.DRAM_MEMORY_CONFIG
    _, (columns, rows), shard = SHARDINGS[sharding]
    grid = ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(columns - 1, rows - 1))
    return ttnn.MemoryConfig(
        getattr(ttnn.TensorMemoryLayout, f"{sharding.upper()}_SHARDED"),
        ttnn.BufferType.L1,
        ttnn.ShardSpec(ttnn.CoreRangeSet([grid]), shard, ttnn.ShardOrientation.ROW_MAJOR),
    )


def run_on(device, shape, type_name, layout, sharding):
    torch_type, ttnn_type, _ = TYPES[type_name]
    arguments = random_arguments(shape, torch_type)
    for name, kind, counts_columns in PLAN.parameters:
        if kind != "Scalar":
            arguments[name] = ttnn.from_torch(
                arguments[name],
                dtype=ttnn.int32 if counts_columns else ttnn_type,
                layout=LAYOUTS[layout],
                device=device,
                memory_config=memory_for(sharding if kind == "full" else None),
            )
    returned = op(**arguments)
    results = returned if isinstance(returned, tuple) else (returned,)
    types = WHOLE_TYPES | {name: each[1] for name, each in TYPES.items()}
    for result, (_, kind, own_type) in zip(results, PLAN.results, strict=True):
        assert result.layout == LAYOUTS[layout]
        assert result.dtype == types[own_type or type_name]
        assert result.is_sharded() == bool(sharding and kind == "full")
    return [ttnn.to_torch(result).double() for result in results]


def run_on_simulator(folder, shape, type_name, layout, sharding):
    """In a process of its own, since an error in ttsim ends the process."""
    settings = {
        "TT_METAL_SIMULATOR": os.path.abspath(SIMULATOR),
        "TT_METAL_SLOW_DISPATCH_MODE": "1",
        "TT_METAL_DISABLE_SFPLOADMACRO": "1",
        "TT_METAL_LOGS_PATH": str(folder),
    }
    path = folder / "results.pt"
    done = subprocess.run(
        [sys.executable, __file__, repr((shape, type_name, layout, sharding)), path],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=1800,
        check=False,
    )
    output = done.stdout.decode(errors="replace")
    has_f32 = type_name == "f32" or any(
        each.own_type == "f32" and each.kind == "full" for each in PLAN.results
    )
    if done.returncode and has_f32 and re.search(HEADER_FAULT, output):
        pytest.skip("ttsim rejects ttnn's own header for an f32 unpack to DEST on Wormhole")
    if done.returncode:
        print(output)
        error = re.search(r"ERROR: .*", output)
        pytest.fail(error[0] if error else f"ttnn ended with status {done.returncode}")
    return torch.load(path)


def compare(request, folder, shape, type_name, layout, sharding=None):
    if SIMULATOR:
        results = run_on_simulator(folder, shape, type_name, layout, sharding)
    else:
        results = run_on(request.getfixturevalue("card"), shape, type_name, layout, sharding)
    arguments = random_arguments(shape, TYPES[type_name][0]).values()
    exact = reference(*(torch.as_tensor(value, dtype=torch.float64) for value in arguments))
    for got, wanted, result in zip(results, exact, PLAN.results, strict=True):
        assert got.shape == wanted.shape
        rms = wanted.square().mean(-1, keepdim=True).sqrt()
        if shape == OUTLIER_SHAPE and not (got.isfinite().all() and rms.min() > 1e-30):
            pytest.skip("the outlier takes this formula out of float32's range")
        if result.own_type == "uint32":
            assert torch.equal(got, wanted)
        tolerance = TYPES["bf16" if result.own_type == "bf16" else type_name][2]
        assert ((got - wanted).abs() <= tolerance * torch.maximum(wanted.abs(), rms)).all()


@pytest.mark.parametrize("shape", [*SHAPES, OUTLIER_SHAPE], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("type_name", TYPES)
def test_results_match_the_formula(request, tmp_path, shape, type_name, layout):
    compare(request, tmp_path, shape, type_name, layout)


@pytest.mark.parametrize("sharding", SHARDINGS)
@pytest.mark.parametrize("type_name", TYPES)
def test_sharded_results_match_the_formula(request, tmp_path, type_name, sharding):
    if sharding != "height" and not SUBJECT["CAN_SPLIT"]:
        pytest.skip("this op's rows cannot be split among cores")
    compare(request, tmp_path, SHARDINGS[sharding][0], type_name, "tile", sharding)


if __name__ == "__main__":
    simulated = ttnn.open_device(device_id=0)
    torch.save(run_on(simulated, *ast.literal_eval(sys.argv[1])), sys.argv[2])
    ttnn.close_device(simulated)
