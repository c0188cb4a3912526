"""The node tests that the onnx package ships for the ops that tilerow has."""

import math
import warnings

import numpy as np
import onnx
import pytest
from onnx.backend.test.loader import load_model_tests

import tilerow as tr

NEAR_ZERO = "logsoftmax_small_log_probability"


def flattened(x, axis):
    """ONNX's norms take every axis from `axis` on as one row."""
    return x.reshape(*x.shape[:axis], math.prod(x.shape[axis:]))


def layer_normalization(x, scale, bias, axis=-1, epsilon=1e-5):
    rows = flattened(x, axis)
    y = tr.layer_norm(rows, scale.ravel(), bias.ravel(), epsilon)
    mean, variance = tr.mean_variance(rows)
    shape = x.shape[:axis] + (1,) * len(x.shape[axis:])
    return [y.reshape(x.shape), mean.reshape(shape), 1 / np.sqrt(variance + epsilon).reshape(shape)]


def rms_normalization(x, scale, axis=-1, epsilon=1e-5):
    return [tr.rms_norm(flattened(x, axis), scale.ravel(), epsilon).reshape(x.shape)]


def softmax_cross_entropy_loss(x, labels, reduction=b"mean", ignore_index=-100):
    """The loss, and then the log-probabilities, which only some cases ask for."""
    loss = tr.cross_entropy(x, labels, ignore_index=ignore_index, axis=1, keepdims=False)
    if reduction != b"none":
        count = np.count_nonzero(labels != ignore_index) if reduction == b"mean" else 1
        loss = np.float32(loss.sum(dtype=np.float64) / count)
    return [loss, tr.log_softmax(x, axis=1)]


def index_of(op):
    return lambda x, axis=0, keepdims=1: [op(x, axis=axis, keepdims=keepdims)]


OPERATORS = {
    "SoftmaxCrossEntropyLoss": softmax_cross_entropy_loss,
    "ArgMax": index_of(tr.argmax),
    "ArgMin": index_of(tr.argmin),
    "LayerNormalization": layer_normalization,
    "RMSNormalization": rms_normalization,
    "Softmax": lambda x, axis=-1: [tr.softmax(x, axis=axis)],
    "LogSoftmax": lambda x, axis=-1: [tr.log_softmax(x, axis=axis)],
}


@pytest.fixture(scope="module")
def single_node_cases():
    # onnx makes its cases as it loads them, from NumPy's global generator, and some overflow.
    np.random.seed(0)
    with warnings.catch_warnings(action="ignore"):
        cases = load_model_tests(kind="node")
    return [c for c in cases if len(c.model.graph.node) == 1 and "expanded" not in c.name]


def count_passes(cases):
    """Fail unless every case passes at its own tolerances, and say how many there were."""
    count = 0
    for case in cases:
        (node,) = case.model.graph.node
        attributes = {a.name: onnx.helper.get_attribute_value(a) for a in node.attribute}
        for inputs, outputs in case.data_sets:
            results = OPERATORS[node.op_type](*inputs, **attributes)
            for actual, expected in zip(results[: len(node.output)], outputs, strict=True):
                np.testing.assert_allclose(
                    actual, expected, case.rtol, case.atol, err_msg=case.name, strict=True
                )
            count += 1
    return count


@pytest.mark.parametrize(
    ("operator", "count"),
    [("LayerNormalization", 19), ("RMSNormalization", 19), ("Softmax", 7), ("LogSoftmax", 8)],
)
def test_onnx_node_tests_pass(single_node_cases, operator, count):
    cases = [case for case in single_node_cases if case.model.graph.node[0].op_type == operator]
    assert count_passes(case for case in cases if NEAR_ZERO not in case.name) >= count


def has_weights_or_takes_the_last_index(node):
    return len(node.input) > 2 or any(a.name == "select_last_index" for a in node.attribute)


@pytest.mark.parametrize(
    ("operator", "count"), [("SoftmaxCrossEntropyLoss", 18), ("ArgMax", 8), ("ArgMin", 8)]
)
def test_onnx_node_tests_of_losses_and_indices_pass(single_node_cases, operator, count):
    nodes = [(case, case.model.graph.node[0]) for case in single_node_cases]
    cases = [
        case
        for case, node in nodes
        if node.op_type == operator and not has_weights_or_takes_the_last_index(node)
    ]
    assert count_passes(cases) >= count


def test_log_probabilities_near_zero_keep_their_relative_accuracy(single_node_cases):
    assert count_passes(case for case in single_node_cases if NEAR_ZERO in case.name) >= 9
