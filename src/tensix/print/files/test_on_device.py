"""The op on a Tenstorrent card, or on the simulator in TT_METAL_SIMULATOR, against PyTorch in f64.

With neither, every test is skipped.
"""

import ast
import importlib
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

SIMULATOR = os.environ.get("TT_METAL_SIMULATOR")
torch = pytest.importorskip("torch")
ttnn = pytest.importorskip("ttnn")

PACKAGE = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(PACKAGE.parent))
PLAN = importlib.import_module(f"{PACKAGE.name}.plan").PLAN
op = getattr(importlib.import_module(PACKAGE.name), PLAN.name)
reference = importlib.import_module(f"{PACKAGE.name}.tests.reference").reference

# Whole tiles; then a batch, ragged edges, a prime number of tiles, and a row too wide for L1.
SHAPES = [
    (1, 1, 32, 32),
    (1, 1, 32, 64),
    (1, 1, 64, 32),
    (1, 1, 64, 128),
    (1, 1, 32, 256),
    (2, 2, 32, 64),
    (1, 1, 37, 72),
    (3, 50, 13 * 32),
    (33, 32000),
]
# Only in a wide row is the RMS far enough below an outlier to show what that does to the rest.
OUTLIER, OUTLIER_SHAPE = 1024, (3, 4096)
# The tolerance is of an exact element, or of its row's RMS if that is larger.
TYPES = {"bf16": (torch.bfloat16, ttnn.bfloat16, 2e-2), "f32": (torch.float32, ttnn.float32, 2e-3)}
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
    """Positive values, which suit sqrt and log, and keep a sum from cancelling."""
    generator = torch.Generator().manual_seed(0)
    shapes = {"full": shape, "PerRow": (*shape[:-1], 1), "PerColumn": (1, shape[-1])}
    arguments = {}
    for name, kind in PLAN.parameters:
        if kind != "Scalar":
            arguments[name] = (0.5 + 2 * torch.rand(shapes[kind], generator=generator)).to(
                torch_type
            )
        elif name in PLAN.defaults:
            arguments[name] = PLAN.defaults[name]
        else:
            arguments[name] = 0.5
    if shape == OUTLIER_SHAPE:
        arguments[PLAN.parameters[0].name][:, 0] = OUTLIER
    return arguments


def run_on(device, shape, type_name, layout):
    torch_type, ttnn_type, _ = TYPES[type_name]
    on_device = {
        name: ttnn.from_torch(value, dtype=ttnn_type, layout=LAYOUTS[layout], device=device)
        if torch.is_tensor(value)
        else value
        for name, value in random_arguments(shape, torch_type).items()
    }
    returned = op(**on_device)
    results = returned if isinstance(returned, tuple) else (returned,)
    assert all(result.layout == LAYOUTS[layout] for result in results)
    return [ttnn.to_torch(result).double() for result in results]


def run_on_simulator(folder, shape, type_name, layout):
    """In a process of its own, since an error in ttsim ends the process."""
    settings = {
        "TT_METAL_SIMULATOR": os.path.abspath(SIMULATOR),
        "TT_METAL_SLOW_DISPATCH_MODE": "1",
        "TT_METAL_DISABLE_SFPLOADMACRO": "1",
        "TT_METAL_LOGS_PATH": str(folder),
    }
    path = folder / "results.pt"
    done = subprocess.run(
        [sys.executable, __file__, repr((shape, type_name, layout)), path],
        env=os.environ | settings,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        timeout=1800,
        check=False,
    )
    output = done.stdout.decode(errors="replace")
    if done.returncode and type_name == "f32" and re.search(HEADER_FAULT, output):
        pytest.skip("ttsim rejects ttnn's own header for an f32 unpack to DEST on Wormhole")
    if done.returncode:
        print(output)
        error = re.search(r"ERROR: .*", output)
        pytest.fail(error[0] if error else f"ttnn ended with status {done.returncode}")
    return torch.load(path)


@pytest.mark.parametrize("shape", [*SHAPES, OUTLIER_SHAPE], ids=str)
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("type_name", TYPES)
def test_results_match_the_formula(request, tmp_path, shape, type_name, layout):
    if SIMULATOR:
        results = run_on_simulator(tmp_path, shape, type_name, layout)
    else:
        results = run_on(request.getfixturevalue("card"), shape, type_name, layout)
    torch_type, _, tolerance = TYPES[type_name]
    arguments = random_arguments(shape, torch_type).values()
    exact = reference(*(torch.as_tensor(value, dtype=torch.float64) for value in arguments))
    for got, wanted in zip(results, exact, strict=True):
        assert got.shape == wanted.shape
        rms = wanted.square().mean(-1, keepdim=True).sqrt()
        if shape == OUTLIER_SHAPE and not (got.isfinite().all() and rms.min() > 1e-30):
            pytest.skip("the outlier takes this formula out of float32's range")
        assert ((got - wanted).abs() <= tolerance * torch.maximum(wanted.abs(), rms)).all()


if __name__ == "__main__":
    simulated = ttnn.open_device(device_id=0)
    torch.save(run_on(simulated, *ast.literal_eval(sys.argv[1])), sys.argv[2])
    ttnn.close_device(simulated)
