"""A wrong call is a TypeError or a ValueError that says what is wrong."""

import numpy as np
import pytest

import tilerow as tr

X = np.ones((4, 8), np.float32)

REFUSED_VALUES = {
    "masked": np.ma.masked_array(X[0], mask=X[0] > 0),
    "complex": X[0].astype(np.complex64),
    "complex_list": [1j] * 8,
    "strings": np.array(["1"] * 8),
    "string": "1",
    "objects": np.array([None] * 8),
    "dates": np.zeros(8, "datetime64[s]"),
    "dict": {},
}


@pytest.mark.parametrize("name", REFUSED_VALUES)
def test_values_that_are_not_plain_real_numbers_are_refused(name):
    with pytest.raises(TypeError, match=r"\bx\b"):
        tr.softmax(REFUSED_VALUES[name])
    with pytest.raises(TypeError, match="weight"):
        tr.rms_norm(X, REFUSED_VALUES[name])


def test_a_wrong_width_has_the_message_of_the_c_library():
    message = "^layer_norm: weight has 512 elements, but the rows of x have 768$"
    with pytest.raises(ValueError, match=message):
        tr.layer_norm(np.ones((2, 768)), np.ones(512))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tr.softmax(), r"\bx\b"),
        (lambda: tr.add_rms_norm(X), "residual"),
        (lambda: tr.softmax(X, X), "softmax"),
        (lambda: tr.variance(X, 1), "variance"),
        (lambda: tr.softmax(X, dim=1), "dim"),
        (lambda: tr.rms_norm(X, 1, weight=1), "weight"),
        (lambda: tr.softmax(X, axis=(0, 1.0)), "axis|integer"),
        (lambda: tr.softmax(X, axis=1.0), "axis|integer"),
        (lambda: tr.softmax(X, dtype=np.int16), "int16"),
        (lambda: tr.softmax(X, dtype="i8"), "write 'int8' or 'int64'"),
        (lambda: tr.softmax(X, out=np.zeros(X.shape, np.uint16)), "out|uint16"),
        (lambda: tr.softmax(X, out=X.tolist()), "out"),
        (lambda: tr.softmax(X, out=np.ma.masked_array(X.copy())), "mask"),
        (lambda: tr.compile(b"def f(x): return x"), "str"),
    ],
)
def test_a_call_of_the_wrong_form_is_a_type_error(call, message):
    with pytest.raises(TypeError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tr.softmax(X, axis=2), "axis"),
        (lambda: tr.softmax(X, axis=-3), "axis"),
        (lambda: tr.softmax(X, axis=2**32 + 1), "axis"),
        (lambda: tr.softmax(X[:, :0]), "softmax"),
        (lambda: tr.softmax(np.ones((1,) * 9)), "8"),
        (lambda: tr.add_rms_norm(X, X[:3]), "residual"),
        (lambda: tr.rms_norm(X, eps=X), "eps"),
        (lambda: tr.rms_norm(X, X[0], axis=0), "weight"),
        (lambda: tr.softmax(X, out=X[:2].copy()), "softmax"),
        (lambda: tr.softmax(X[1:], out=X[:-1]), "overlap"),
        (lambda: tr.softmax(X, out=np.frombuffer(X.tobytes(), "f4").reshape(4, 8)), "read-only"),
        (lambda: tr.set_num_threads(-1), "threads"),
        (lambda: tr.compile("def f(x): return x", "missing"), "missing"),
    ],
)
def test_a_wrong_value_is_a_value_error(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    "call",
    [
        lambda: tr.softmax(1.0),
        lambda: tr.softmax(None),
        lambda: tr.add_rms_norm(X, X, out=X.copy()),
        lambda: tr.add_rms_norm(X, X, out=(X.copy(),)),
        lambda: tr.mean_variance(X, dtype=("f4",) * 3),
        lambda: tr.softmax(X, out=X.copy(), dtype="f8"),
    ],
)
def test_a_call_that_makes_no_sense_names_the_op(call):
    with pytest.raises((TypeError, ValueError), match=r"softmax|add_rms_norm|mean_variance"):
        call()


def test_an_error_in_op_text_shows_its_caret():
    with pytest.raises(ValueError, match="2:16: error: unknown function 'rsqr'") as caught:
        tr.compile("def f(x):\n    return x * rsqr(mean(x))\n")
    assert str(caught.value).splitlines()[1:] == [
        "    return x * rsqr(mean(x))",
        "               ^~~~",
    ]


def test_text_is_not_cut_short_at_a_nul():
    with pytest.raises(ValueError, match=r"(?i)nul|character|byte"):
        tr.compile("def f(x):\n    return x\0 + 1\n")
