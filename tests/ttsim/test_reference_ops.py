"""The four ops of the hand-made reference pipelines, on their nine cases, in row-major."""

import numpy as np
import pytest

from arguments import make_arguments
from errors import assert_close
from formulas import exact_results
from widths import FORMATS

# Of a row that is 1, 5, 1, 5 and so on, whose mean is 3 and whose variance is 4.
KNOWN = {
    "centralize": [-2, 2] * 32,
    "variance": [4],
    "standardize": [-1, 1] * 32,
    "layer_norm": [-2.5, 3.5] * 32,
}
SHAPES = [
    (1, 1, 32, 32),
    (1, 1, 32, 64),
    (1, 1, 64, 32),
    (1, 1, 64, 128),
    (1, 1, 32, 256),
    (2, 2, 32, 64),
]

pytestmark = [pytest.mark.parametrize("format", FORMATS), pytest.mark.parametrize("op", KNOWN)]


def _result_of_row(run, op, format, row, bias):
    arguments = {"x": np.tile(np.float32(row), (1, 1, 32, 1))}
    if op == "layer_norm":
        arguments |= {"weight": 3.0, "bias": bias}
    (result,) = run.ours(op, arguments, format, "row_major").results
    return result


@pytest.mark.parametrize("shape", SHAPES, ids=lambda shape: "x".join(map(str, shape)))
def test_random_rows_are_right(run, op, format, shape):
    arguments = make_arguments(op, shape, format)
    results = run.ours(op, arguments, format, "row_major").results
    assert_close(results, exact_results(op, arguments), format)


def test_a_constant_row_gives_zero(run, op, format):
    assert not _result_of_row(run, op, format, [7] * 64, bias=0.0).any()


def test_a_known_row_gives_its_known_value(run, op, format):
    result = _result_of_row(run, op, format, [1, 5] * 32, bias=0.5)
    assert_close([result], [np.tile(np.float64(KNOWN[op]), (1, 1, 32, 1))], format)


def test_the_result_has_the_right_shape(run, op, format):
    (result,) = run.ours(
        op, make_arguments(op, (1, 1, 64, 128), format), format, "row_major"
    ).results
    assert result.shape == (1, 1, 64, 1 if op == "variance" else 128)
