"""The C that `emit` writes builds alone, without warnings, and gives right answers."""

import ctypes
import re
import subprocess
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from command_line import assert_accurate, random_array, refuse, standardize, succeed, variance

STRICT_FLAGS = ["-std=c11", "-O2", "-Wall", "-Wextra", "-Werror", "-shared", "-fPIC"]


def build_kernel(*words, flags=("-march=native",)):
    """Return the emitted function, typed by the signature in the file's first comment."""
    succeed("emit", *words, "--target", "c", "-o", "kernel.c")
    # The loader knows a library by its path, which is another for each test.
    library = Path("kernel.so").resolve()
    subprocess.run(["cc", *STRICT_FLAGS, *flags, "kernel.c", "-o", library, "-lm"], check=True)

    comment = Path("kernel.c").read_text().split("\n\n")[0]
    name, parameters = re.search(r"void (\w+)\((.*?)\);", comment, re.DOTALL).groups()
    function = getattr(ctypes.CDLL(library), name)
    function.restype = None
    function.argtypes = [ctype_of(parameter) for parameter in parameters.split(",")]
    return function


def ctype_of(parameter):
    if "*" in parameter:
        return ctypes.c_void_p
    return ctypes.c_int64 if "int64_t" in parameter else ctypes.c_double


def call(kernel, x, *rest):
    values = [each.ctypes.data if isinstance(each, np.ndarray) else each for each in (x, *rest)]
    assert len(kernel.argtypes) == 2 + len(values)
    kernel(*x.shape, *values)


@pytest.mark.parametrize(
    ("name", "dtype"),
    [("f32", np.float32), ("bf16", ml_dtypes.bfloat16), ("f16", np.float16), ("f64", np.float64)],
)
def test_layer_norm_runs_in_each_type(name, dtype):
    kernel = build_kernel("layer_norm", "--dtype", name)
    x = (random_array(21, 131) + 30).astype(dtype)
    weight, bias = random_array(2, 131, dtype=dtype, seed=1)
    y = np.zeros_like(x)
    call(kernel, x, weight, bias, 1e-3, y)
    assert_accurate(y, standardize(x, 1e-3), weight, bias)


def test_a_fixed_parameter_is_built_in_and_no_cpu_flags_are_needed():
    kernel = build_kernel("variance", "correction=1", flags=())
    x = random_array(21, 131) + 1000
    y = np.zeros((21, 1), np.float32)
    call(kernel, x, y)
    assert_accurate(y, variance(x, 1))


def test_a_users_op_with_two_results_is_emitted():
    Path("f.row").write_text("def f(x, by: PerRow):\n    return x + by, max(x)\n")
    kernel = build_kernel("f.row")
    x, by = random_array(21, 131), random_array(21, 1, seed=1)
    moved, peak = np.zeros_like(x), np.zeros_like(by)
    call(kernel, x, by, moved, peak)
    np.testing.assert_array_equal(moved, x + by)
    np.testing.assert_array_equal(peak, x.max(-1, keepdims=True))


@pytest.mark.parametrize("rows", [0, 5, 21, 1500])
def test_column_sums_stay_inside_the_workspace_that_they_ask_for(rows):
    Path("f.row").write_text("def f(x):\n    return column_sum(x), 2 * x, column_sum(x * x)\n")
    kernel = build_kernel("f.row")
    size_of = ctypes.CDLL(Path("kernel.so").resolve()).tilerow_f_f32_workspace_size
    size_of.restype, size_of.argtypes = ctypes.c_size_t, [ctypes.c_int64] * 2
    size = size_of(rows, 131)
    workspace = np.full(size + 64, 255, np.uint8)
    x = (np.arange(rows * 131) % 23).astype(np.float32).reshape(rows, 131)
    (sums, squares), doubled = np.ones((2, 131), np.float32), np.zeros_like(x)
    call(kernel, x, sums, doubled, squares, workspace)
    np.testing.assert_array_equal(sums, x.sum(0))
    np.testing.assert_array_equal(squares, (x * x).sum(0))
    np.testing.assert_array_equal(doubled, 2 * x)
    assert (workspace[size:] == 255).all()


def test_standard_output_gets_the_same_text_as_a_file():
    succeed("emit", "softmax", "--target", "c", "-o", "kernel.c")
    assert succeed("emit", "softmax", "--target=c") == Path("kernel.c").read_text()


def test_the_first_parameter_cannot_be_fixed():
    assert re.search(r"\bx\b", refuse("emit", "softmax", "--target", "c", "x=1", "-o", "kernel.c"))


def test_labels_are_int64():
    x = random_array(3, 1000, dtype=ml_dtypes.bfloat16)
    labels, loss = np.array([777, -100, 999]), np.ones(3, np.float32)
    call(build_kernel("cross_entropy", "--dtype", "bf16"), x, labels, -100, 0, 0, loss)
    wide = x.astype(np.float64)
    exact = np.log(np.exp(wide).sum(-1)) - wide[range(3), [777, 0, 999]]
    np.testing.assert_allclose(loss, exact * [1, 0, 1], rtol=1e-6)


def test_typed_results_have_their_type():
    wide = random_array(3, 1000, dtype=np.float64)
    values, scale = np.zeros(wide.shape, np.int8), np.zeros((3, 1), np.float32)
    call(build_kernel("quantize_int8", "--dtype", "f64"), wide, values, scale)
    np.testing.assert_array_equal(values, np.rint(wide / scale))


@pytest.mark.parametrize("op", ["layer_norm", "softmax"])
def test_every_block_gives_its_indentation_back(op):
    assert succeed("emit", op, "--target", "c").endswith("\n}\n")
