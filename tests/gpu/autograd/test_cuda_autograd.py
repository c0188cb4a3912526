"""The backward pass on CUDA tensors, against PyTorch's own operations."""

from unittest.mock import Mock

import pytest
import torch
from torch.testing import assert_close

import tilerow as tr
import tilerow.torch
from tilerow._torch import groups
from torch_references import (
    REFERENCES,
    adaptive_norm,
    adaptive_norm_reference,
    as_tuple,
    every_kind,
    every_kind_reference,
    randoms,
)


@pytest.fixture
def leaves(device):
    def make(*shapes, dtype=torch.float32):
        return [x.to(device).requires_grad_() for x in randoms(*shapes, dtype=dtype)]

    return make


def assert_same_gradients(function, reference, inputs):
    """The reference computes in f64."""
    results = as_tuple(function(*inputs))
    mixture = randoms(*[result.shape[::-1] for result in results], dtype=torch.bfloat16)
    mixture = [m.reshape(r.shape).to(r) for m, r in zip(mixture, results, strict=True)]
    exact = as_tuple(reference(*(x.double() for x in inputs)))
    trained = [x for x in inputs if x.requires_grad]
    assert_close(
        torch.autograd.grad(results, trained, mixture),
        torch.autograd.grad(exact, trained, [m.double() for m in mixture]),
    )


@pytest.mark.parametrize(
    ("name", "dtype", "shapes"),
    [
        ("layer_norm", torch.float32, [(2, 9, 40), (40,), (40,)]),
        ("layer_norm", torch.float32, [(0, 40), (40,), (40,)]),
        ("rms_norm", torch.bfloat16, [(18, 40), (40,)]),
        ("add_rms_norm", torch.float32, [(18, 33), (18, 33), (33,)]),
        ("softmax", torch.float32, [(18, 40)]),
        ("mean_variance", torch.float64, [(18, 40)]),
    ],
)
def test_a_built_in_ops_gradients_are_pytorchs(leaves, name, dtype, shapes):
    assert_same_gradients(getattr(tr, name), REFERENCES[name], leaves(*shapes, dtype=dtype))


def test_every_kind_of_parameter_gets_its_gradient(leaves):
    inputs = leaves((6, 8), (6, 8), (6, 1), (8,), (), dtype=torch.float64)
    assert_same_gradients(every_kind, every_kind_reference, inputs)


@pytest.mark.parametrize("least_group", [1, 1 << 22])
def test_a_broadcast_argument_gets_the_sum_of_its_gradients(leaves, monkeypatch, least_group):
    monkeypatch.setattr(groups, "_LEAST_ELEMENTS_ON_CUDA", least_group)
    inputs = leaves((2, 5, 8), (2, 1, 8), (2, 1, 8), (8,), dtype=torch.float64)
    assert_same_gradients(adaptive_norm, adaptive_norm_reference, inputs)


def test_an_expanded_incoming_gradient_is_right(leaves):
    inputs = leaves((18, 40), (40,), (40,))
    exact = REFERENCES["layer_norm"](*(x.double() for x in inputs))
    assert_close(
        torch.autograd.grad(tr.layer_norm(*inputs).sum(), inputs),
        torch.autograd.grad(exact.sum(), inputs),
    )


def test_second_derivatives_are_pytorchs(leaves):
    def first_derivatives(norm):
        return lambda *inputs: torch.autograd.grad(
            norm(*inputs).sin().sum(), inputs, None, True, True
        )

    inputs = leaves((6, 8), (8,), dtype=torch.float64)
    assert_same_gradients(*map(first_derivatives, (tr.rms_norm, REFERENCES["rms_norm"])), inputs)


def test_a_compiled_backward_pass_is_right(leaves):
    compiled = torch.compile(lambda *x: tr.layer_norm(*x) * 2, backend="aot_eager", fullgraph=True)
    inputs = leaves((18, 40), (40,), (40,))
    assert_same_gradients(compiled, lambda *x: REFERENCES["layer_norm"](*x) * 2, inputs)


@pytest.mark.parametrize(("trains_weight", "launches", "workspaces"), [(False, 1, 0), (True, 2, 1)])
def test_only_a_trained_weight_costs_a_join_and_pytorchs_memory(
    leaves, driver, monkeypatch, trains_weight, launches, workspaces
):
    x, weight = leaves((18, 40), (40,))
    y = tr.rms_norm(x, weight.requires_grad_(trains_weight))
    monkeypatch.setattr(torch, "empty", empty := Mock(wraps=torch.empty))
    before = driver.cuda_double_launches()
    y.backward(torch.ones_like(y))
    assert (driver.cuda_double_launches() - before, empty.call_count) == (launches, workspaces)
    assert driver.cuda_double_last_stream() == torch.cuda.current_stream().cuda_stream


def test_pytorchs_own_error_tells_of_a_workspace_that_it_has_no_memory_for(leaves, monkeypatch):
    x, weight = leaves((18, 40), (40,))
    y = tr.rms_norm(x, weight)
    monkeypatch.setattr(torch, "empty", Mock(side_effect=torch.OutOfMemoryError))
    with pytest.raises(torch.OutOfMemoryError):
        y.backward(torch.ones_like(y))
