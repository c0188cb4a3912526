"""On a wide row, a loss keeps its softmax's statistics, and its backward pass has no reduction."""

import math

import pytest
import torch
import torch.nn.functional as F
from torch.testing import assert_close

import tilerow as tr
from tilerow import _core

WIDTH = _core.least_handover_width + 37
LABELS = torch.tensor([0, WIDTH - 1, -100, 777])


def logits(dtype=torch.float32, seed=0):
    x = 5 * torch.randn(4, WIDTH, generator=torch.Generator().manual_seed(seed))
    x[1] += 1e6
    x[3, 100:200] = -math.inf
    return x.to(dtype).requires_grad_()


def exact(function, x, incoming):
    wide = x.detach().double().requires_grad_()
    return torch.autograd.grad(function(wide), wide, incoming.double())[0]


def assert_within_bound(found, want, x, incoming):
    """Of the terms: a probability, which counts as at least its row's RMS, and the label's 1."""
    p = torch.softmax(x.detach().double(), -1)
    terms = torch.maximum(p, p.square().mean(-1, keepdim=True).sqrt()) * incoming.abs() + want.abs()
    rounding = torch.finfo(found.dtype).eps * want.abs()
    bound = (2e-14 if x.dtype == torch.float64 else 2e-6) * terms + rounding
    assert ((found.double() - want).abs() <= bound).all()


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.float64])
def test_cross_entropy_has_its_gradient_from_two_more_numbers_a_row(dtype):
    x, incoming = logits(dtype), torch.tensor([[1.0], [-0.5], [2.0], [3.0]])
    loss = tr.cross_entropy(x, LABELS)
    assert torch.equal(loss, tr.cross_entropy(x.detach(), LABELS))
    peak, total = loss.grad_fn.saved_tensors[-2:]
    assert torch.equal(peak, x.detach().amax(-1, keepdim=True).to(peak.dtype))
    assert total.shape == (4, 1)
    [found] = torch.autograd.grad(loss, x, incoming.to(loss.dtype))
    want = exact(lambda v: F.cross_entropy(v, LABELS, reduction="none")[:, None], x, incoming)
    assert found.dtype == dtype
    assert_within_bound(found, want, x, incoming)


def test_it_is_the_gradient_op_s_on_special_rows():
    x = logits().detach().clamp(min=-50)
    x[0] = torch.where(x[0] > 0, 3e38, -3e38)
    x[2, 5] = math.nan
    labels = torch.tensor([0, WIDTH, -100, 777])
    options = {"label_smoothing": 0.1, "z_loss": 1e-40}
    [found] = torch.autograd.grad(tr.cross_entropy(x.requires_grad_(), labels, **options).sum(), x)
    want = tr.gradient(tr.cross_entropy, "x")(x.detach(), labels, d_loss=1, **options)
    assert_close(found, want, rtol=2e-6, atol=1e-10, equal_nan=True)
    assert found[1].isnan().all()
    assert not found[2].any()


def test_a_users_loss_along_another_axis_gets_the_same():
    op = tr.compile("def f(x, target): return logsumexp(x) - sum(softmax(target) * x)")
    x, target = logits().detach().clamp(min=-50).requires_grad_(), logits(seed=1).detach()
    loss = op(x.T, target.T, axis=0)
    assert len(loss.grad_fn.saved_tensors) == 2 + 4
    [found] = torch.autograd.grad(loss.sum(), x)
    assert_close(found, torch.softmax(x, -1) - torch.softmax(target, -1), rtol=1e-5, atol=1e-7)


def test_a_gradient_with_a_reduction_of_its_own_keeps_nothing():
    assert len(tr.entropy(logits()).grad_fn.saved_tensors) == 1


def test_a_second_derivative_sees_the_statistics_change():
    x = logits(torch.float64).detach().clamp(min=-50).requires_grad_()

    def curvature(function):
        [first] = torch.autograd.grad(function(x).sum(), x, create_graph=True)
        return torch.autograd.grad(first.square().sum(), x)[0]

    assert_close(curvature(tr.logsumexp), curvature(lambda v: torch.logsumexp(v, -1)))
