"""Losses and indices over a vocabulary, whose labels and columns bf16 could not hold."""

import numpy as np
import pytest

from arguments import make_arguments
from calls import Form, Shards
from errors import assert_close
from formulas import IGNORED_LABEL, exact_results

CLASSES = 32000
SHAPE = (37, CLASSES)
SHARDED = Form(memory=Shards("width", (8, 4), (64, 1024)))
# The form of the logits, and that of the labels.
CASES = {
    "uint32": (Form(), Form("uint32")),
    "int32-row_major": (Form(layout="row_major"), Form("int32", "row_major")),
    "int32-sharded": (SHARDED, Form("int32", "row_major")),
}
EDGES = [0, 31, 32, 257, 1023, 1024, 16385, CLASSES - 1]


def _arguments(op, labels):
    arguments = make_arguments(op, SHAPE, "bf16")
    label = arguments["label"] = arguments["label"].astype(labels.type)
    label[: len(EDGES), 0] = EDGES
    # Every other row is nearly right, so that a neighbour's logit would give a far larger loss.
    arguments["x"][np.arange(0, len(label), 2), label[::2, 0]] = 12
    if labels.type == "int32":
        label[[9, -1]] = IGNORED_LABEL
    return arguments


@pytest.mark.parametrize(("form", "labels"), CASES.values(), ids=CASES)
def test_cross_entropy_is_right(run, form, labels):
    for smoothing in (0, 0.125):
        arguments = _arguments("cross_entropy", labels) | {"label_smoothing": smoothing}
        ours = run.placed("cross_entropy", arguments, form, {"label": labels})
        assert [each.type for each in ours.forms] == ["f32"]
        assert_close(ours.results, exact_results("cross_entropy", arguments), "bf16")


@pytest.mark.parametrize(("form", "labels"), CASES.values(), ids=CASES)
def test_the_gradient_of_cross_entropy_is_right(run, form, labels):
    op = "cross_entropy_gradient"
    arguments = _arguments(op, labels)
    ours = run.placed(op, arguments, form, {"label": labels, "d_loss": Form("f32", form.layout)})
    exact = exact_results(op, arguments)
    assert_close(ours.results, exact, "bf16")
    # The label's element would widen the bound of the rest, through the row's RMS.
    is_other = np.arange(CLASSES) != arguments["label"]
    assert_close([ours.results[0] * is_other], [exact[0] * is_other], "bf16")


def test_labels_need_no_last_axis(run):
    arguments = make_arguments("cross_entropy", (2, 37, 587), "bf16")
    flat = arguments | {"label": arguments["label"][..., 0]}
    ours = run.placed("cross_entropy", flat, Form(), {"label": Form("uint32", "row_major")})
    assert_close(ours.results, exact_results("cross_entropy", arguments), "bf16")


@pytest.mark.parametrize("op", ["entropy", "kl_divergence"])
def test_a_measure_of_a_split_row_is_right(run, op):
    arguments = make_arguments(op, (37, 4117), "bf16")
    ours = run.placed(op, arguments, Form())
    assert [each.type for each in ours.forms] == ["f32"]
    assert_close(ours.results, exact_results(op, arguments), "bf16")


@pytest.mark.parametrize("form", [Form(), SHARDED], ids=["interleaved", "sharded"])
@pytest.mark.parametrize(("op", "sign"), [("argmax", 1), ("argmin", -1)])
def test_an_index_is_exact_and_the_first_of_a_tie(run, op, sign, form):
    x = make_arguments(op, SHAPE, "bf16")["x"]
    x[np.arange(len(EDGES)), EDGES] = x[: len(EDGES), -1] = sign * 9
    (index,) = run.placed(op, {"x": x}, form).results
    assert index.dtype == np.uint32
    assert index[: len(EDGES), 0].tolist() == EDGES
    np.testing.assert_array_equal(index, *exact_results(op, {"x": x}))
