"""Gradients and column sums on the model of a chip, against the textbook's in NumPy."""

import numpy as np
import pytest

import tilerow as tr
from support import (
    REFERENCES,
    TYPED_REFERENCES,
    as_tuple,
    assert_same_bits,
    layer_norm,
    log_softmax,
    rms_norm,
)
from tensix_support import LAYOUTS, TYPES, assert_within_bound, normal, rounded

COLUMN_SUM = "def total(x): return column_sum(x)"
TILES = {"layout": "tile"}
PLACES = [
    ((70, 200), {}),
    ((3, 37, 200), TILES),
    ((230, 70), {"cores": 3}),
    ((40, 1100), {}),
    ((40, 1100), TILES | {"chip": "blackhole"}),
    ((150, 200), TILES | {"sharding": "height", "shard_shape": (64, 224)}),
    ((40, 651), TILES | {"sharding": "width", "shard_shape": (64, 64)}),
    ((5, 20, 330), TILES | {"sharding": "block", "shard_shape": (64, 96)}),
]


def row_mean(values):
    return values.mean(-1, keepdims=True)


def column_sum(values):
    return values.reshape(-1, values.shape[-1]).sum(0)


def layer_norm_gradient(x, weight, incoming):
    normalized, weighted = layer_norm(x), incoming * weight
    along = normalized * row_mean(weighted * normalized)
    d_x = (weighted - row_mean(weighted) - along) / np.sqrt(x.var(-1, keepdims=True) + 1e-5)
    return d_x, column_sum(incoming * normalized), column_sum(incoming)


def rms_norm_gradient(x, weight, incoming):
    normalized, weighted = rms_norm(x), incoming * weight
    along = normalized * row_mean(weighted * normalized)
    return (weighted - along) / np.sqrt(row_mean(x * x) + 1e-6), column_sum(incoming * normalized)


NORMS = {"layer_norm": layer_norm_gradient, "rms_norm": rms_norm_gradient}


@pytest.mark.parametrize(("shape", "place"), PLACES, ids=str)
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("name", NORMS)
def test_a_norm_gives_the_gradients_of_its_input_and_its_weights(rng, name, dtype, shape, place):
    x, incoming = rounded(normal(rng, shape, 3), dtype), rounded(normal(rng, shape), dtype)
    weight = rounded(normal(rng, shape[-1:], 1), dtype)
    gradient = tr.gradient(getattr(tr, name))
    results, report = tr.simulate(gradient, x, weight, d_result0=incoming, dtype=dtype, **place)
    for actual, exact in zip(results, NORMS[name](x, weight, incoming), strict=True):
        assert_within_bound(actual, exact, dtype)
    assert report["cores"] > 1


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
def test_cross_entropy_and_its_gradient_are_right_over_32000_classes(rng, dtype, layout):
    x, labels = rounded(3 * normal(rng, (5, 32000)), dtype), np.array([0, 257, 17001, 31999, -100])
    is_label, counts = np.arange(32000) == labels[:, None], labels[:, None] >= 0
    place = {"dtype": dtype, "layout": layout}

    loss, report = tr.simulate(tr.cross_entropy, x, labels, **place)
    assert_within_bound(loss, -(log_softmax(x) * is_label).sum(-1, keepdims=True), "f32")
    assert [each["dtype"] for each in report["tensors"]] == [dtype, "int32", "f32"]
    assert report["cores"] >= 16

    incoming = rounded(normal(rng, (5, 1)), dtype)
    d_x, _ = tr.simulate(tr.gradient(tr.cross_entropy, "x"), x, labels, d_loss=incoming, **place)
    exact = (np.exp(log_softmax(x)) - is_label) * incoming * counts
    assert_within_bound(d_x, exact, dtype)
    # The label's element is by far the largest, and must not excuse the others.
    assert_within_bound(d_x * ~is_label, exact * ~is_label, dtype)


def central_differences(reference, inputs, incoming, name, step=1e-6):
    """Each row's share of the gradient by one input. Rows are independent, so all move at once."""

    def loss(change):
        results = as_tuple(reference(**inputs | {name: inputs[name] + change}))
        return sum((y * weight).sum(-1) for y, weight in zip(results, incoming, strict=True))

    changes = step * np.eye(inputs[name].shape[-1])
    return np.stack([(loss(each) - loss(-each)) / (2 * step) for each in changes], -1)


@pytest.mark.parametrize("name", [*REFERENCES, "entropy", "kl_divergence"])
def test_every_ops_gradient_agrees_with_central_differences(rng, name):
    op, reference = getattr(tr, name), (REFERENCES | TYPED_REFERENCES)[name]
    shapes = {"full": (35, 70), "PerRow": (35, 1), "PerColumn": (70,)}

    def draw(kind):
        return rounded(normal(rng, shapes[kind]), "bf16")

    inputs = {each.name: draw(each.kind) for each in op.parameters if each.kind in shapes}
    incoming = {f"d_{each.name}": draw(each.kind) for each in op.results}
    results, _ = tr.simulate(tr.gradient(op), layout="tile", **inputs, **incoming)
    for actual, by in zip(as_tuple(results), inputs, strict=True):
        exact = central_differences(reference, inputs, incoming.values(), by)
        assert_within_bound(actual, exact if actual.ndim == 2 else exact.sum(0), "bf16")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("shape", [(1, 1), (33, 70), (3, 5, 40), (2200, 33), (3, 40001)], ids=str)
def test_a_column_sum_counts_each_row_once_and_no_padding(rng, shape, layout):
    x = rng.integers(-99, 99, shape).astype(np.float32)
    op = tr.compile("def total(x): return column_sum(x + 1)")
    y, _ = tr.simulate(op, x, dtype={"result0": "f32"}, layout=layout)
    assert_same_bits(y, column_sum(x + 1))


def test_a_cast_gives_a_column_sum_its_type():
    op = tr.compile("def total(x): return float32(column_sum(x))")
    assert tr.simulate(op, [[1000], [1]]).results.tolist() == [1001]


def test_a_column_sum_of_no_rows_is_zero():
    y, _ = tr.simulate(tr.compile(COLUMN_SUM), np.ones((0, 40)))
    assert_same_bits(y, np.zeros(40, np.float32))


def test_column_sums_give_the_same_bits_whatever_the_seed(rng):
    x, op = normal(rng, (13 * 32, 40)), tr.compile(COLUMN_SUM)
    first, *others = (tr.simulate(op, x, dtype="f32", seed=seed) for seed in range(5))
    assert first.report["teams"] == 13
    for other in others:
        assert_same_bits(other.results, first.results)


def test_the_gradient_of_a_scalar_is_refused_with_the_way_to_leave_it_out():
    with pytest.raises(ValueError, match=r"d_eps is a Scalar.*leave eps out of wrt"):
        tr.plan(tr.gradient(tr.rms_norm, ["x", "eps"]), (32, 64))
