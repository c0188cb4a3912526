"""Gradients on the GPU's kernels, judged as they are on the CPU."""

import os

import numpy as np
import pytest

import tilerow as tr
from gradient_cases import CASES
from gradient_checks import check_built_in_op, check_random_gradients
from random_programs import TYPES
from stand_ins import CupyArray
from test_cuda_programs import on_the_gpu

pytestmark = pytest.mark.usefixtures("cupy")

# For each type. `make test-gpu-sweep` asks for more.
PROGRAMS = int(os.environ.get("TILEROW_TEST_GPU_PROGRAMS", "3"))

# test_table.c has every op. These add the dense kernels of the widest rows, and the other types.
HARD_CASES = [
    ("layer_norm", "f32", 8196),
    ("rms_norm", "bf16", 8192),
    ("layer_norm", "f64", 300),
    ("add_rms_norm", "f16", 1001),
    ("softmax", "bf16", 9000),
]


@pytest.mark.parametrize(("name", "dtype", "width"), HARD_CASES)
def test_a_built_in_gradient_holds_its_bound_on_hard_rows(name, dtype, width):
    worst = check_built_in_op(name, TYPES[dtype], width, on_the_gpu)
    print(f"the worst error is {worst:.2f} of its bound")


@pytest.mark.parametrize("dtype", ["f32", "bf16", "f16", "f64", "mixed"])
def test_the_gradients_of_random_programs_agree_with_numpy(dtype):
    first = 1000 * [*TYPES, "mixed"].index(dtype)
    check_random_gradients(range(first, first + PROGRAMS), dtype, on_the_gpu)


@pytest.mark.parametrize("case", CASES)
def test_a_gradient_has_the_value_that_is_known_by_hand(case):
    case(on_the_gpu)


def test_cupy_arrays_get_the_gradients_that_wrt_names():
    x, incoming = np.random.default_rng(0).normal(size=(2, 24, 5))
    gradient = tr.gradient(tr.rms_norm, wrt="weight")
    out = CupyArray(np.empty(24), 1)
    found = gradient(
        CupyArray(x, 1), eps=0, d_result0=CupyArray(incoming, 1), axis=0, keepdims=False, out=out
    )
    assert found is out
    exact = (incoming * x / np.sqrt(np.mean(x * x, 0))).sum(1)
    np.testing.assert_allclose(out.host, exact, rtol=1e-13)


def gradient_of_scaled_copies(kind, parameters, results):
    """Its op's results are x * p1, x * p2 and so on. It has a result for each of those factors."""
    names = [f"p{i}" for i in range(1, parameters)]
    header = ", ".join(f"{name}: {kind} = 1" for name in names)
    products = ", ".join(f"x * {name}" for name in names[:results])
    op = tr.compile(f"def many(x, {header}): return {products}")
    gradient = tr.gradient(op, names[:results])
    x = np.arange(8.0, dtype=np.float32).reshape(2, 4)
    incoming = {p.name: i for i, p in enumerate(gradient.parameters[parameters:])}
    return gradient, {"x": x, **incoming}


@pytest.mark.parametrize(("kind", "axis", "most"), [("PerRow", 1, 50), ("PerColumn", 0, 49)])
def test_a_kernels_parameters_hold_only_so_many_tensors(kind, axis, most):
    gradient, arguments = gradient_of_scaled_copies(kind, most - 32, 16)
    for i, found in enumerate(on_the_gpu(gradient, arguments)):
        np.testing.assert_array_equal(found.ravel(), i * arguments["x"].sum(axis))
    gradient, arguments = gradient_of_scaled_copies(kind, most - 31, 16)
    with pytest.raises(ValueError, match=rf"has {most + 1} .* 4096 bytes .* at most {most}\b"):
        on_the_gpu(gradient, arguments)
