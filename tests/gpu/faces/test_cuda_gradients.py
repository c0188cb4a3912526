"""Gradients on the GPU's kernels, judged as they are on the CPU."""

import pytest

from gradient_cases import CASES
from gradient_checks import check_built_in_op, check_random_gradients
from random_programs import TYPES
from support import REFERENCES
from test_cuda_programs import on_the_gpu

pytestmark = pytest.mark.usefixtures("cupy")

# A kernel is compiled for each class of width, so the ops take turns at the widths and types.
HARD_CASES = [
    *[(name, "f32", [77, 1100, 5][i % 3]) for i, name in enumerate(REFERENCES)],
    ("layer_norm", "f32", 20001),
    ("layer_norm", "bf16", 768),
    ("layer_norm", "f64", 300),
    ("add_rms_norm", "f16", 1001),
    ("softmax", "bf16", 9001),
]


@pytest.mark.parametrize(("name", "dtype", "width"), HARD_CASES)
def test_a_built_in_gradient_holds_its_bound_on_hard_rows(name, dtype, width):
    worst = check_built_in_op(name, TYPES[dtype], width, on_the_gpu)
    print(f"the worst error is {worst:.2f} of its bound")


@pytest.mark.parametrize(("dtype", "seeds"), [("f32", [40, 41]), ("f64", [42]), ("mixed", [43])])
def test_the_gradients_of_random_programs_agree_with_numpy(dtype, seeds):
    check_random_gradients(seeds, dtype, on_the_gpu)


@pytest.mark.parametrize("case", CASES)
def test_a_gradient_has_the_value_that_is_known_by_hand(case):
    case(on_the_gpu)
