"""Reading and writing .safetensors files."""

from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file, save_file

from command_line import (
    assert_accurate,
    centralize,
    random_array,
    refuse,
    result_of,
    safetensors_bytes,
    saved,
    standardize,
    succeed,
    variance,
)

PAIR = {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}
PAIR_DATA = np.array([1, 2], np.float32).tobytes()


def write_by_hand(header, data=PAIR_DATA):
    Path("x.safetensors").write_bytes(safetensors_bytes(header, data))


@pytest.mark.parametrize("dtype", [ml_dtypes.bfloat16, np.float16, np.float32, np.float64])
def test_floats_keep_their_type(dtype):
    x = random_array(3, 2, 37, dtype=dtype)
    save_file({"x": x}, "x.safetensors", metadata={"note": '"}{\\'})
    succeed("run", "centralize", "x.safetensors", "-o", "y.safetensors")
    y = load_file("y.safetensors")["result0"]
    assert y.dtype == dtype
    assert_accurate(y, centralize(x))


@pytest.mark.parametrize("code", ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?"])
def test_integers_and_booleans_are_read_by_value_as_f64(code):
    x = np.array([[-3], [0], [100]]).astype(code)
    save_file({"x": x}, "x.safetensors")
    y = result_of("max", "x.safetensors")
    np.testing.assert_array_equal(y, x.astype(np.float64), strict=True)


def test_bf16_goes_to_npy_as_f32_with_the_same_values():
    save_file({"x": random_array(3, 37, dtype=ml_dtypes.bfloat16)}, "x.safetensors")
    succeed("run", "centralize", "x.safetensors", "-o", "y.safetensors")
    expected = load_file("y.safetensors")["result0"].astype(np.float32)
    np.testing.assert_array_equal(result_of("centralize", "x.safetensors"), expected, strict=True)


def test_paths_and_keys_may_hold_colons_and_equals_signs():
    x, weight = random_array(3, 5), random_array(5, seed=1)
    Path("eps=1").mkdir()
    path = "eps=1/a:b.safetensors"
    save_file({"in:put=": x, "w=1:0": weight}, path)
    y = result_of("layer_norm", f"{path}:in:put=", f"weight={path}:w=1:0")
    assert_accurate(y, standardize(x), weight)


@pytest.mark.parametrize("key", ['q"\\/\b\f\n\r\t', "é€\U0001f600", "", "k" * 4096], ids=len)
def test_escapes_in_keys_are_decoded(key):
    write_by_hand({"other": PAIR | {"shape": [0], "data_offsets": [0, 0]}, key: PAIR})
    assert result_of("sum", f"x.safetensors:{key}") == [3]


@pytest.mark.parametrize("padding", range(8))
def test_data_may_have_any_alignment(padding):
    x = random_array(3, 37, dtype=np.float64)
    header = b'{"x":{"dtype":"F64","shape":[3,37],"data_offsets":[0,888]}}' + b" " * padding
    write_by_hand(header, x.tobytes())
    assert_accurate(result_of("centralize", "x.safetensors"), centralize(x))


def test_unknown_fields_are_passed_over():
    extra = {"more": [1.5e-300, -2, None, True, False, {"a": ["]"]}, [], {}]}
    write_by_hand({"x": extra | PAIR, "__metadata__": extra})
    assert result_of("sum", "x.safetensors") == [3]


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"dtype": "F8_E8M0", "shape": [8]}, "type is F8_E8M0"),
        ({"shape": [1] * 8 + [2]}, "9 axes"),
        ({"shape": [3]}, "needs 12 bytes, but it has 8"),
        ({"shape": [2**40, 2**40]}, "too large"),
    ],
)
def test_a_tensor_that_cannot_be_read_spoils_only_itself(fields, message):
    write_by_hand({"bad": PAIR | fields, "good": PAIR})
    assert result_of("sum", "x.safetensors:good") == [3]
    assert message in refuse("run", "sum", "x.safetensors:bad")


@pytest.mark.parametrize("word", ["x.safetensors", "x.safetensors:gamma", "x.safetensors:alpah"])
def test_a_missing_key_lists_the_keys(word):
    write_by_hand({"alpha": PAIR, "__metadata__": {}, "beta": PAIR})
    assert refuse("run", "sum", word).endswith("keys are: alpha, beta\n")


def test_a_long_list_of_keys_is_cut_short_but_the_near_one_is_named():
    write_by_hand({f"layers.{i}.weight": PAIR for i in range(100_000)})
    text = refuse("run", "sum", "x.safetensors:layers.99999.wieght")
    assert "did you mean 'layers.99999.weight'?" in text
    assert text.endswith(" more\n")
    assert len(text) < 5000


def test_a_key_cannot_steer_the_terminal():
    write_by_hand({"\x1b[2J": PAIR, "b": PAIR})
    assert "?[2J" in refuse("run", "sum", "x.safetensors")


def test_a_key_for_a_npy_file_is_refused():
    saved("x.npy", random_array(2))
    assert "has no keys" in refuse("run", "sum", "x.npy:x")


@pytest.mark.parametrize(
    ("header", "message"),
    [
        ({}, "holds no tensors"),
        ({"x": {"dtype": "F32"}}, "each of dtype, shape and data_offsets"),
        ({"x": PAIR | {"shape": [-2]}}, "a whole number"),
        ({"x": PAIR | {"shape": [2.5]}}, "expected ','"),
        ({"x": PAIR | {"data_offsets": [8, 0]}}, "rising order"),
        ({"x": PAIR | {"data_offsets": [2**63 - 9, 2**63 - 1]}}, "cut off"),
        ({"x": PAIR | {"data_offsets": [0, 2**64 + 8]}}, "below 2**63"),
        ({"k" * 4097: PAIR}, "the limit is 4096"),
        ({"\ud800": PAIR}, "a surrogate pair"),
        (b'{"\\q": 1}', "an escape sequence"),
        (b'{"\\u12": 1}', "hexadecimal"),
        (b'{"x', "the end of a string"),
        (b'{"__metadata__": {},}', "a string"),
        (b"{} {}", "the end of the header"),
        pytest.param(b'{"__metadata__":' + b"[" * 1_000_000, "levels of nesting", id="deep"),
    ],
)
def test_a_malformed_header_is_refused(header, message):
    write_by_hand(header)
    assert message in refuse("run", "sum", "x.safetensors:x")


def test_a_repeated_key_is_refused():
    entry = b'"x": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]}'
    write_by_hand(b"{" + entry + b"," + entry + b"}")
    assert "2 tensors have the key 'x'" in refuse("run", "sum", "x.safetensors:x")


def test_a_header_beyond_the_limit_is_refused():
    Path("x.safetensors").write_bytes((100_000_001).to_bytes(8, "little") + b"{}")
    assert "the limit is 100000000" in refuse("run", "sum", "x.safetensors")


def test_a_file_cut_off_anywhere_is_refused():
    whole = safetensors_bytes({"x": PAIR}, PAIR_DATA)
    for length in range(9, len(whole)):
        Path("x.safetensors").write_bytes(whole[:length])
        assert "cut off" in refuse("run", "sum", "x.safetensors")


def test_one_file_takes_all_results_under_their_names():
    x = saved("x.npy", random_array(3, 5))
    succeed("run", "mean_variance", "x.npy", "-o", "y.safetensors")
    results = load_file("y.safetensors")
    assert sorted(results) == ["row_mean", "row_variance"]
    np.testing.assert_array_equal(results["row_mean"], result_of("mean", "x.npy"))
    assert_accurate(results["row_variance"], variance(x))


def test_each_result_may_have_a_file_and_a_format_of_its_own():
    x = saved("x.npy", random_array(3, 5))
    succeed("run", "add_layer_norm", "x.npy", "residual=1", "-o", "y.npy", "-o", "t.safetensors")
    assert_accurate(np.load("y.npy"), standardize(x + 1))
    np.testing.assert_equal(load_file("t.safetensors"), {"total": x + 1})
