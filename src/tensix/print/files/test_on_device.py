"""The op on a Tenstorrent card, against PyTorch in f64. Without a card, every test is skipped."""

import importlib
import sys
from pathlib import Path

import pytest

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


@pytest.fixture(scope="module")
def device():
    if not any(Path("/dev/tenstorrent").glob("*")):
        pytest.skip("there is no Tenstorrent card")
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
    return arguments


@pytest.mark.parametrize("type_name", TYPES)
@pytest.mark.parametrize("shape", [*SHAPES, OUTLIER_SHAPE], ids=str)
def test_results_match_the_formula(device, shape, type_name):
    torch_type, ttnn_type, tolerance = TYPES[type_name]
    arguments = random_arguments(shape, torch_type)
    if shape == OUTLIER_SHAPE:
        arguments[PLAN.parameters[0].name][:, 0] = OUTLIER
    on_device = {
        name: ttnn.from_torch(value, dtype=ttnn_type, layout=ttnn.ROW_MAJOR_LAYOUT, device=device)
        if torch.is_tensor(value)
        else value
        for name, value in arguments.items()
    }
    returned = op(**on_device)
    results = returned if isinstance(returned, tuple) else (returned,)
    exact = reference(
        *(torch.as_tensor(value, dtype=torch.float64) for value in arguments.values())
    )
    for result, wanted in zip(results, exact, strict=True):
        got = ttnn.to_torch(result).double()
        assert got.shape == wanted.shape
        rms = wanted.square().mean(-1, keepdim=True).sqrt()
        if shape == OUTLIER_SHAPE and not (got.isfinite().all() and rms.min() > 1e-30):
            pytest.skip("the outlier takes this formula out of float32's range")
        assert ((got - wanted).abs() <= tolerance * torch.maximum(wanted.abs(), rms)).all()


def test_a_tiled_input_is_refused(device):
    arguments = dict.fromkeys((name for name, _ in PLAN.parameters), 1.0)
    arguments[PLAN.parameters[0].name] = ttnn.ones(
        (32, 32), ttnn.bfloat16, ttnn.TILE_LAYOUT, device
    )
    with pytest.raises(ValueError, match="ROW_MAJOR_LAYOUT"):
        op(**arguments)
