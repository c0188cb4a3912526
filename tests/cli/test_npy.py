"""Reading .npy files."""

import io
import pickle
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest

from command_line import (
    assert_accurate,
    centralize,
    random_array,
    refuse,
    result_of,
    saved,
    standardize,
)


def write_by_hand(dictionary, data=b""):
    text = dictionary.encode()
    Path("x.npy").write_bytes(b"\x93NUMPY\1\0" + len(text).to_bytes(2, "little") + text + data)


@pytest.mark.parametrize("version", [(1, 0), (2, 0), (3, 0)])
def test_every_version_is_read(version):
    x = random_array(3, 5)
    with open("x.npy", "wb") as file:
        np.lib.format.write_array(file, x, version)
    assert_accurate(result_of("centralize", "x.npy"), centralize(x))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", ["f2", "f4", "f8"])
def test_floats_keep_their_type_in_any_order(code, byte_order, order):
    x = saved("x.npy", random_array(2, 3, 37).astype(byte_order + code, order=order))
    y = result_of("centralize", "x.npy")
    assert y.dtype == np.dtype(code)
    assert_accurate(y, centralize(x))


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("code", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8"])
def test_integers_are_read_by_value_as_f64(code, byte_order):
    limits = np.iinfo(code)
    values = [[limits.min], [limits.min + 1], [0], [100], [limits.max]]
    x = saved("x.npy", np.array(values, byte_order + code))
    np.testing.assert_array_equal(result_of("max", "x.npy"), x.astype(np.float64), strict=True)


def test_any_nonzero_boolean_is_one():
    saved("x.npy", np.array([[0, 1, 2, 255]], np.uint8).view(bool))
    np.testing.assert_array_equal(result_of("sum", "x.npy"), np.array([[3.0]]), strict=True)


@pytest.mark.parametrize("dtype", ["<f4", ">f8", "<i2"])
def test_an_array_with_no_axes_is_a_number(dtype):
    x = saved("x.npy", random_array(3, 5))
    saved("two.npy", np.array(2, dtype))
    y = result_of("layer_norm", "x.npy", "weight=two.npy", "eps=two.npy")
    assert_accurate(y, standardize(x, eps=2), weight=2)


def test_a_header_from_another_writer_is_read():
    x = random_array(2, 3)
    write_by_hand('{"shape":(2L,3L),"fortran_order":False,"descr":"=f4"}\n ', x.tobytes())
    assert_accurate(result_of("centralize", "x.npy"), centralize(x))


def test_a_file_is_known_by_its_content():
    x = saved("x.safetensors", random_array(2, 3))
    assert_accurate(result_of("centralize", "x.safetensors"), centralize(x))


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(3, np.complex64), "complex numbers"),
        (np.array([None, 1]), "Python objects"),
        (np.zeros(3, [("a", "f4"), ("b", "i4")]), "structured records"),
        (np.array(["text"]), "strings"),
        (np.array([b"text"]), "strings"),
        (np.zeros(3, "datetime64[s]"), "dates or times"),
        (np.zeros(3, np.longdouble), "long doubles"),
        (np.zeros(3, ml_dtypes.bfloat16), "save bf16 as .safetensors"),
        (np.zeros((1,) * 9), "9 axes, and the limit is 8"),
    ],
)
def test_an_array_that_cannot_be_used_is_refused_by_name(array, message):
    saved("x.npy", array)
    text = refuse("run", "sum", "x.npy")
    assert text.startswith("tilerow: x.npy: ")
    assert message in text


def test_a_file_cut_off_anywhere_is_refused():
    saved("x.npy", random_array(2, 3))
    whole = Path("x.npy").read_bytes()
    for length in range(len(b"\x93NUMPY"), len(whole)):
        Path("x.npy").write_bytes(whole[:length])
        assert "cut off" in refuse("run", "sum", "x.npy", "-o", "y.npy")


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("}", "each of 'descr'"),
        ("'shape': (-1,)}", "a whole number"),
        ("'shape': (1, 2}", "expected ')'"),
        ("'shape': (1,), 'more': 1}", "no keys but"),
        ("'shape': (1,)} 1", "the end of the header"),
        ("'shape", "the end of a string"),
        (f"'shape': ({2**63},)}}", "below 2**63"),
        (f"'shape': ({2**32}, {2**32})}}", "too large"),
        (f"'shape': (0, {2**62}, {2**62})}}", "too large"),
    ],
)
def test_a_malformed_header_is_refused(rest, message):
    write_by_hand("{'descr': '<f4', 'fortran_order': False, " + rest, bytes(64))
    assert message in refuse("run", "sum", "x.npy")


@pytest.mark.parametrize(
    ("start", "message"),
    [(b"\4\0\0\0\0\0", "version 4.0"), (b"\2\0\xff\xff\xff\xff", "the limit is 1048576")],
)
def test_a_header_beyond_the_limits_is_refused(start, message):
    Path("x.npy").write_bytes(b"\x93NUMPY" + start + bytes(64))
    assert message in refuse("run", "sum", "x.npy")


def zip_of_arrays():
    file = io.BytesIO()
    np.savez(file, x=np.zeros(3))
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "hint"),
    [(b"", "empty"), (b"1,2,3\n4,5,6\n", ""), (pickle.dumps([1]), ""), (zip_of_arrays(), ".npz")],
    ids=["empty", "csv", "pickle", "npz"],
)
def test_refusing_another_format_names_the_two_that_are_read(content, hint):
    Path("x.npy").write_bytes(content)
    text = refuse("run", "sum", "x.npy")
    assert "not a .npy or .safetensors file" in text
    assert hint in text
