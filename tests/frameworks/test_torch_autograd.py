"""A gradient is never silently missing or stale, under any of PyTorch's transforms."""

import pytest
import torch
from torch.autograd import forward_ad
from torch.testing import assert_close

import tilerow as tr
from torch_references import REFERENCES, every_kind, every_kind_reference, randoms


@pytest.mark.parametrize("index", range(5))
def test_the_one_input_that_requires_a_gradient_gets_it(index):
    inputs = randoms((3, 5), (3, 5), (3, 1), (5,), ())
    leaf = inputs[index].requires_grad_()
    actual = torch.autograd.grad(every_kind(*inputs)[1].sum(), leaf)
    assert_close(actual, torch.autograd.grad(every_kind_reference(*inputs)[1].sum(), leaf))


def test_a_numpy_input_does_not_drop_the_gradient_of_a_weight():
    x, weight = randoms((3, 5), (5,))
    with pytest.raises(TypeError, match="weight requires a gradient"):
        tr.rms_norm(x.numpy(), weight.requires_grad_())
    with pytest.raises(TypeError, match="eps requires a gradient"):
        tr.rms_norm(x.numpy(), eps=torch.tensor(0.5, requires_grad=True))


def test_a_numpy_input_does_not_drop_the_tangent_of_a_weight():
    x, weight = randoms((3, 5), (5,))
    with forward_ad.dual_level(), pytest.raises(TypeError, match="weight"):
        tr.rms_norm(x.numpy(), forward_ad.make_dual(weight, weight))


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_with_gradients_off_a_result_has_no_history(mode):
    (x,) = randoms((3, 5), requires_grad=True)
    with mode():
        y = tr.softmax(x)
        tr.centralize(y, out=y)
    assert not y.requires_grad
    assert_close(y, x.softmax(-1) - 0.2)


def test_gradients_flow_through_out_and_not_to_what_it_held():
    x, old, mixture = randoms((3, 5), (3, 5), (3, 5), requires_grad=True)
    out = old * 2
    assert tr.softmax(x, out=out) is out
    (expected,) = torch.autograd.grad(x.softmax(-1), x, mixture)
    assert_close(torch.autograd.grad(out, (x, old), mixture), (expected, torch.zeros_like(old)))


def test_gradients_flow_through_a_call_in_place():
    def in_place(x):
        y = x.clone()
        return tr.softmax(y, out=y)

    inputs = randoms((2, 3), requires_grad=True)
    assert torch.autograd.gradcheck(in_place, inputs, check_forward_ad=True)


def test_a_leaf_that_requires_a_gradient_cannot_be_out():
    x, leaf = randoms((3, 5), (3, 5))
    with pytest.raises(RuntimeError, match="leaf"):
        tr.softmax(x, out=leaf.requires_grad_())


def test_a_numpy_input_cannot_write_to_a_tensor_behind_autograds_back():
    x, out = randoms((3, 5), (3, 5))
    with pytest.raises(TypeError, match="out"):
        tr.softmax(x.numpy(), out=out)


def test_autograd_notices_that_out_overwrote_a_saved_tensor():
    x, saved, leaf = randoms((3, 5), (3, 5), (3, 5))
    loss = (saved * leaf.requires_grad_()).sum()
    tr.softmax(x, out=saved)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_autograd_notices_an_input_that_changed_before_the_backward_pass():
    x = randoms((3, 5), requires_grad=True)[0] * 2
    loss = tr.variance(x).sum()
    x.mul_(2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_a_result_may_be_changed_in_place():
    (x,) = randoms((3, 5), requires_grad=True)
    actual = torch.autograd.grad(tr.standardize(x).relu_().sum(), x)
    assert_close(actual, torch.autograd.grad(REFERENCES["standardize"](x).relu().sum(), x))


TRANSFORMS = {
    "grad": lambda f: torch.func.grad(lambda *inputs: f(*inputs)[1].sum(), argnums=(0, 3)),
    "jacrev": torch.func.jacrev,
    "jacfwd": torch.func.jacfwd,
    "hessian": lambda f: torch.func.hessian(lambda *inputs: f(*inputs)[1].sum()),
    "vmap_of_grad": lambda f: torch.vmap(
        torch.func.grad(lambda *inputs: f(*inputs)[1].sum(), argnums=3), (0, 0, 0, None, None)
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_function_transforms_match_pytorch(name):
    inputs = randoms((2, 3), (2, 3), (2, 1), (3,), ())
    transform = TRANSFORMS[name]
    assert_close(transform(every_kind)(*inputs), transform(every_kind_reference)(*inputs))


@pytest.mark.parametrize("index", range(5))
def test_vmap_runs_over_any_one_argument(index):
    shapes = [(3, 3), (3,), (3, 1), (3,), ()]
    shapes[index] += (3,)
    inputs, axes = randoms(*shapes), tuple(-1 if i == index else None for i in range(5))
    expected = torch.vmap(every_kind_reference, axes)(*inputs)
    assert_close(torch.vmap(every_kind, axes)(*inputs), expected)


def test_under_vmap_the_axis_counts_within_one_sample():
    (x,) = randoms((2, 3, 4))
    assert_close(torch.vmap(lambda sample: tr.softmax(sample, axis=0))(x), x.softmax(1))
