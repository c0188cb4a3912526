"""Tensors with types of their own on the model of a chip: losses, indices, casts and bfloat8_b."""

import numpy as np
import pytest

import tilerow as tr
from support import TYPED_REFERENCES, assert_same_bits, cross_entropy, layer_norm, rms_norm
from tensix_support import (
    BUILT_IN_BOUNDS,
    LAYOUTS,
    TYPES,
    assert_within_bound,
    bfloat8_step,
    normal,
    on_a_grid,
    rounded,
)

TILES = {"layout": "tile"}
in_each_place = pytest.mark.parametrize(
    "place", [{"cores": 1}, {}, TILES, TILES | {"sharding": "block", "cores": 16}], ids=str
)
in_each_type = pytest.mark.parametrize("dtype", TYPES)


def op_of(formula, parameters="x"):
    return tr.compile(f"def f({parameters}): return {formula}")


@in_each_place
@in_each_type
@pytest.mark.parametrize(("name", "count"), [("entropy", 1), ("kl_divergence", 2)])
def test_a_loss_is_f32_whatever_its_input_is(rng, name, count, dtype, place):
    inputs = rounded(2 * normal(rng, (count, 35, 1100)), dtype)
    y, report = tr.simulate(getattr(tr, name), *inputs, dtype=dtype, **place)
    np.testing.assert_allclose(y, TYPED_REFERENCES[name](*inputs), rtol=BUILT_IN_BOUNDS[dtype])
    assert (report["arithmetic"], report["tensors"][-1]["dtype"]) == (dtype, "f32")
    assert np.any(y != rounded(y, "bf16"))


@in_each_place
@pytest.mark.parametrize("label_type", ["i32", "u32", "f32"])
def test_cross_entropy_takes_labels_of_any_type_that_holds_them(rng, label_type, place):
    x, labels = rounded(normal(rng, (2, 35, 1100)), "bf16"), rng.integers(0, 1100, (2, 35))
    options = {"label_smoothing": 0.1, "z_loss": 0.01}
    y, _ = tr.simulate(tr.cross_entropy, x, labels, dtype={"label": label_type}, **options, **place)
    np.testing.assert_allclose(y, cross_entropy(x, labels, **options), rtol=BUILT_IN_BOUNDS["bf16"])


def test_a_label_that_is_no_class_gives_nan():
    y, _ = tr.simulate(tr.cross_entropy, np.zeros((4, 300)), [300, -1, 299, -100])
    np.testing.assert_allclose(y[:, 0], [np.nan, np.nan, np.log(300), 0], rtol=1e-3)


@in_each_place
@in_each_type
@pytest.mark.parametrize(("name", "sign"), [("argmax", 1), ("argmin", -1)])
def test_an_index_is_exact_and_is_the_first_of_a_tie(rng, name, sign, dtype, place):
    x = rounded(normal(rng, (35, 2100)), dtype)
    x[0, [1676, 1680]] = x[1, [257, 2099]] = x[2, 2099] = x[3, [2049, 2050]] = 9 * sign
    x[4] = 1
    y, _ = tr.simulate(getattr(tr, name), x, dtype=dtype, **place)
    assert y[:5, 0].tolist() == [1676, 257, 2099, 2049, 0]
    assert_same_bits(y, TYPED_REFERENCES[name](x))


def test_an_index_may_have_any_type_that_holds_it():
    x = np.eye(1, 1000, 777)
    for dtype, host_type in [("i32", np.int32), ("u32", np.int64), ("f32", np.float32)]:
        y, _ = tr.simulate(tr.argmax, x, dtype={"index": dtype})
        assert_same_bits(y, np.array([[777]], host_type))
    with pytest.raises(TypeError, match="index is an index of up to 999"):
        tr.simulate(tr.argmax, x, dtype={"index": "bf16"})


@in_each_type
@pytest.mark.parametrize(
    ("formula", "exact"),
    [
        ("round(x)", np.rint),
        ("floor(x)", np.floor),
        ("int32(x) / 2", lambda x: np.rint(x) / 2),
        ("int8(x) / 2", lambda x: np.clip(np.rint(x), -128, 127) / 2),
        ("uint8(x) / 2", lambda x: np.clip(np.rint(x), 0, 255) / 2),
        ("bfloat16(x) * 2", lambda x: rounded(x, "bf16") * 2),
    ],
)
def test_rounding_and_casts_are_exact(rng, formula, exact, dtype):
    edges = [
        0,
        0.5,
        1.5,
        2.5,
        -0.5,
        -1.5,
        -2.5,
        0.49999997,
        -1e-9,
        127.5,
        2**23 + 1,
        -(2**22) - 0.5,
    ]
    x = rounded([[*edges, *100 * normal(rng, 88)]], dtype)
    y, _ = tr.simulate(op_of(formula), x, dtype=dtype)
    np.testing.assert_array_equal(y, rounded(exact(x), dtype))


@in_each_type
@pytest.mark.parametrize("name", ["log1p", "expm1"])
def test_log1p_and_expm1_keep_the_digits_of_a_tiny_argument(name, dtype):
    x = rounded([[0, 1e-20, -1e-9, 1e-4, -0.01, 0.3, -0.9, 1, 20]], dtype)
    y, _ = tr.simulate(op_of(f"{name}(x)"), x, dtype=dtype)
    np.testing.assert_allclose(y, getattr(np, name)(x), rtol={"bf16": 2**-8, "f32": 1e-6}[dtype])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_result_that_is_cast_has_that_type(rng, layout):
    x = rounded(rng.integers(-99, 99, (35, 70)), "bf16")
    op = op_of("float32(x * 1001), int32(sum(x) * 101), int64(min(x)), bfloat16(sum(x))")
    (scaled, total, least, short), _ = tr.simulate(op, x, layout=layout)
    assert_same_bits(scaled, np.float32(x * 1001))
    assert_same_bits(total, np.int32(x.sum(-1, keepdims=True) * 101))
    assert_same_bits(least, np.int64(x.min(-1, keepdims=True)))
    np.testing.assert_array_equal(short, rounded(x.sum(-1, keepdims=True), "bf16"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("wide", ["x", "weight", "bias", "result0"])
def test_any_one_tensor_may_be_f32(rng, wide, layout):
    types = dict.fromkeys(["x", "weight", "bias", "result0"], "bf16") | {wide: "f32"}
    shapes = {"x": (35, 70), "weight": 70, "bias": 70}
    given = {name: normal(rng, shape) for name, shape in shapes.items()}
    y, report = tr.simulate(tr.layer_norm, dtype={wide: "f32"}, layout=layout, **given)
    exact = layer_norm(**{name: rounded(each, types[name]) for name, each in given.items()})
    assert_within_bound(y, exact, types["result0"])
    assert {each["name"]: each["dtype"] for each in report["tensors"]} == types
    assert report["arithmetic"] == "f32"


@pytest.mark.parametrize("sharding", ["none", "block"])
@pytest.mark.parametrize("width", [1, 17, 70, 1100])
def test_bfloat8_b_goes_in_and_out_at_ragged_widths(rng, width, sharding):
    x, weight = on_a_grid(normal(rng, (35, width))), rounded(normal(rng, width, 1), "bf16")
    y, report = tr.simulate(tr.rms_norm, x, weight, dtype="bfloat8_b", sharding=sharding, **TILES)
    exact = rms_norm(x, weight)
    assert np.all(np.abs(y - exact) <= bfloat8_step(exact) + 2**-8 * np.abs(exact))
    assert not np.any(y % bfloat8_step(y))
    assert [each["dtype"] for each in report["tensors"]] == ["bfloat8_b", "bf16", "bfloat8_b"]


@pytest.mark.parametrize("formula", ["1 / x", "x - mean(x)", "softmax(x - 50)"])
def test_padding_does_not_take_the_exponent_of_a_bfloat8_b_result(rng, formula):
    x, op = on_a_grid(rng.uniform(3, 3.2, (3, 37))), op_of(formula)
    y, _ = tr.simulate(op, x, dtype="bfloat8_b", **TILES)
    assert np.all(np.abs(y - op(x)) <= 2**-6 * np.abs(op(x)).max())


def test_an_input_is_rounded_to_bfloat8_b_and_moves_1088_bytes_a_tile(rng):
    x = normal(rng, (32, 64))
    y, report = tr.simulate(op_of("x * 1"), x, dtype={"x": "bfloat8_b", "result0": "f32"}, **TILES)
    assert np.all(np.abs(y - x) <= bfloat8_step(x))
    assert np.mean(np.abs(y - x) / bfloat8_step(x)) < 0.3
    assert not np.any(y % bfloat8_step(x))
    assert (report["dram"]["read_bytes"], report["dram"]["written_bytes"]) == (2 * 1088, 2 * 4096)


@pytest.mark.parametrize("residual_type", TYPES)
def test_full_tensors_in_tiles_each_have_their_own_type(rng, residual_type):
    x, residual = on_a_grid(normal(rng, (35, 70))), rounded(normal(rng, (35, 70)), residual_type)
    normed, summed = (each.name for each in tr.add_rms_norm.results)
    types = {"x": "bfloat8_b", "residual": residual_type, normed: "bf16", summed: residual_type}
    (y, total), _ = tr.simulate(tr.add_rms_norm, x, residual, dtype=types, **TILES)
    assert_within_bound(y, rms_norm(x + residual), "bf16")
    assert_within_bound(total, x + residual, residual_type)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"dtype": "bfloat8_b"}, "use the layout 'tile'"),
        ({"dtype": {"x": "bfloat8_b"}}, "use the layout 'tile'"),
        ({"dtype": "int32"}, "only a per-row tensor"),
        ({"dtype": {"wieght": "f32"}}, "did you mean 'weight'"),
        ({"dtype": {"eps": "f32"}}, "its tensors are x, residual, weight"),
        ({"dtype": {"weight": "bfloat8_b"}} | TILES, "weight"),
        ({"dtype": {"x": "i32"}} | TILES, "x"),
        ({"dtype": {"residual": "f32"}}, "residual"),
    ],
    ids=str,
)
def test_a_type_that_a_tensor_cannot_have_is_refused(keywords, message):
    with pytest.raises((ValueError, TypeError), match=f"add_rms_norm: .*{message}"):
        tr.plan(tr.add_rms_norm, (32, 64), **keywords)
