"""Autograd on the usual layers of a model needs no C compiler. The test runs this as a script."""

import itertools
import os
import subprocess
import sys
import warnings

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tilerow as tr
from torch_references import REFERENCES, as_tuple, inputs_for, randoms

NAMES = [
    *["standardize", "layer_norm", "rms_norm", "add_layer_norm", "add_rms_norm"],
    *["l2_normalize", "softmax", "log_softmax", "logsumexp"],
]
# Of the rows, and of the weights.
TYPES = [(torch.float32,) * 2, (torch.bfloat16,) * 2, (torch.bfloat16, torch.float32)]


def subsets(count):
    return [c for size in range(count) for c in itertools.combinations(range(count), size + 1)]


def backward(function, inputs, needed, incoming, **options):
    inputs = [x.detach().requires_grad_(i in needed) for i, x in enumerate(inputs)]
    results = as_tuple(function(*inputs))
    loss = {i: each for i, each in incoming.items() if results[i].requires_grad}
    if not loss:
        return [torch.zeros_like(inputs[i]) for i in needed]
    return torch.autograd.grad(
        [results[i] for i in loss],
        [inputs[i] for i in needed],
        [each.to(results[i].dtype).expand_as(results[i]) for i, each in loss.items()],
        materialize_grads=True,
        **options,
    )


def check_every_request(name, inputs):
    results = as_tuple(REFERENCES[name](*[x.double() for x in inputs]))
    dense = randoms(*[result.shape for result in results], dtype=torch.bfloat16)
    expanded = [each[0, 0] for each in dense]
    for needed, used, given in itertools.product(
        subsets(len(inputs)), subsets(len(results)), (dense, expanded)
    ):
        incoming = {i: given[i] for i in used}
        wanted = backward(REFERENCES[name], [x.double() for x in inputs], needed, incoming)
        # A graph of the backward pass takes the way through Python.
        for create_graph in (False, True):
            found = backward(getattr(tr, name), inputs, needed, incoming, create_graph=create_graph)
            for got, want in zip(found, wanted, strict=True):
                assert_close(got, want.to(got.dtype))


def check_losses_and_gates(dtype, width):
    x, up, incoming = randoms(*[(3, width)] * 3, dtype=dtype)
    labels = torch.tensor([0, width - 1, 5])
    for ours, theirs in [
        (tr.swiglu, lambda a, b: F.silu(a) * b),
        (tr.geglu, lambda a, b: F.gelu(a, approximate="tanh") * b),
        (lambda a, _: tr.logsumexp(a), lambda a, _: a.logsumexp(-1, keepdim=True)),
        (
            lambda a, _: tr.cross_entropy(a, labels),
            lambda a, _: F.cross_entropy(a, labels, reduction="none")[:, None],
        ),
    ]:
        given = {0: incoming[:, : ours(x, up).shape[1]]}
        [want] = backward(theirs, [x.double(), up.double()], [0], given)
        assert_close(backward(ours, [x, up], [0], given)[0], want.to(dtype))


def check_all():
    # A wide row's loss hands its statistics to the backward pass.
    for dtype, width in itertools.product([torch.float32, torch.bfloat16], [21, 20000]):
        check_losses_and_gates(dtype, width)
    for name, (of_rows, of_weights) in itertools.product(NAMES, TYPES):
        inputs = [x.to(of_rows if x.ndim > 1 else of_weights) for x in inputs_for(name, 3, 21)]
        for count in range(sum(x.ndim > 1 for x in inputs), len(inputs) + 1):
            check_every_request(name, inputs[:count])


def test_no_backward_pass_ends_on_the_evaluator(tmp_path):
    environment = {"TILEROW_CC": "/no/such/compiler", "TILEROW_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, __file__], env=os.environ | environment, check=True)


def test_a_result_that_gets_no_gradient_hands_no_nan_back():
    x = torch.tensor([[1, torch.nan, 3], [1, torch.inf, 3], [1e30, 0, -1e30], [2, 2, 2]])
    inputs = [x, torch.ones(4, 3), torch.ones(3), torch.ones(3)]
    (d_total,) = randoms((4, 3), dtype=torch.float32)
    found = backward(tr.add_layer_norm, inputs, range(4), {1: d_total})
    assert_close(found, (d_total, d_total, torch.zeros(3), torch.zeros(3)), rtol=0, atol=0)


if __name__ == "__main__":
    warnings.simplefilter("error", RuntimeWarning)
    check_all()
    # The warning that would have ended the checks.
    with pytest.raises(RuntimeWarning, match="evaluator"):
        backward(tr.softmax, randoms((3, 21)), [0], {0: torch.ones(3, 21)})
