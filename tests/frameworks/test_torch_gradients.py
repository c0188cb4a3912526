"""Gradients are right: by finite differences, and against PyTorch's own on hard rows."""

import math

import pytest
import torch
from torch.autograd import gradcheck, gradgradcheck
from torch.nn import functional
from torch.testing import assert_close

import tilerow as tr
from torch_references import (
    LOSSES_AND_GATES,
    REFERENCES,
    STATISTICS,
    as_tuple,
    every_kind,
    gradients,
    inputs_for,
    randoms,
)


@pytest.mark.parametrize("name", [*REFERENCES, *STATISTICS, "swiglu", "entropy"])
def test_built_in_ops_pass_gradcheck(name):
    op, inputs = getattr(tr, name), inputs_for(name, rows=2, width=4, requires_grad=True)
    assert all(result.requires_grad for result in as_tuple(op(*inputs)))
    assert gradcheck(op, inputs, check_forward_ad=True)
    assert gradgradcheck(op, inputs)


@pytest.mark.parametrize(
    ("shapes", "options"),
    [
        ([(2, 3), (2, 3), (2, 1), (3,), ()], {}),
        ([(2, 3), (2, 3)], {"keepdims": False}),
        ([(2, 2, 3), (3,), (2, 1), (1,), (1,)], {}),
        ([(3, 3), (3, 1), (1, 3), (3,), ()], {"axis": 0}),
        ([(2, 3, 2), (2,), (), (3,), ()], {"axis": 1, "keepdims": False}),
    ],
)
def test_every_kind_of_parameter_passes_gradcheck(shapes, options):
    def function(*inputs):
        return every_kind(*inputs, **options)

    inputs = randoms(*shapes, requires_grad=True)
    assert gradcheck(function, inputs, check_forward_ad=True)
    assert gradgradcheck(function, inputs)


@pytest.mark.parametrize("name", LOSSES_AND_GATES)
def test_losses_and_gates_and_their_gradients_are_pytorchs(name):
    op, inputs = getattr(tr, name), inputs_for(name, width=37)
    assert_close(op(*inputs), LOSSES_AND_GATES[name](*inputs))
    assert_close(gradients(op, *inputs), gradients(LOSSES_AND_GATES[name], *inputs))


@pytest.mark.parametrize("name", STATISTICS)
def test_statistics_and_their_gradients_are_pytorchs(name):
    op, inputs = getattr(tr, name), inputs_for(name, width=37)
    assert_close(op(*inputs), STATISTICS[name](*inputs))
    assert_close(gradients(op, *inputs), gradients(STATISTICS[name], *inputs))


def test_cross_entropy_and_its_derivatives_are_pytorchs():
    labels, options = torch.tensor([4, 2, 0]), {"ignore_index": 2, "label_smoothing": 0.125}

    def loss(x):
        return tr.cross_entropy(x, labels, keepdims=False, **options)

    def reference(x):
        return functional.cross_entropy(x, labels, reduction="none", **options)

    (x,) = randoms((3, 5), requires_grad=True)
    assert_close(loss(x), reference(x))
    assert_close(gradients(loss, x), gradients(reference, x))
    assert gradgradcheck(loss, x)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_languages_functions_have_pytorchs_values_and_gradients(dtype):
    functions = [
        (tr.round, torch.round),
        (tr.floor, torch.floor),
        (tr.sign, torch.sign),
        # PyTorch's releases differ on the gradient on a bound, so no x is on one.
        (lambda x: tr.clip(x, -0.75, 1.25), lambda x: x.clip(-0.75, 1.25)),
        (lambda x: tr.log1p(abs(x)), lambda x: x.abs().log1p()),
        (tr.expm1, torch.expm1),
        (tr.silu, functional.silu),
        (tr.gelu, functional.gelu),
        (tr.gelu_tanh, lambda x: functional.gelu(x, approximate="tanh")),
        (lambda x: x * tr.stop_gradient(x), lambda x: x * x.detach()),
        (lambda x: x * tr.float16(x), lambda x: x * (x + (x.half() - x).detach())),
        (lambda x: x * tr.int8(x), lambda x: x * x.round()),
    ]

    # Each row gets one of the functions, so that one kernel has them all.
    @tr.op
    def picked(x, which: tr.PerRow):
        return sum(tr.where(which == i, own(x), 0) for i, (own, _) in enumerate(functions))

    def reference(x):
        return torch.stack([theirs(row) for row, (_, theirs) in zip(x, functions, strict=True)])

    (x,) = randoms((len(functions), 37), dtype=dtype)
    x[:, :6] = torch.tensor([-0.5, 1, 0, 2.5, 1e-10, -4])
    which = torch.arange(len(functions))
    assert_close(picked(x, which), reference(x.double()).to(dtype))
    (expected,) = gradients(reference, x.double())
    assert_close(gradients(lambda x: picked(x, which), x)[0], expected.to(dtype))


def test_every_primitive_passes_gradcheck():
    op = tr.compile("""def primitives(x, y, w: PerColumn, unused: PerRow):
    a = abs(x) + 0.5
    smooth = sqrt(a) + rsqrt(a) * log(a) - exp(-y) / a + tanh(x) * erf(y) + sigmoid(x) + a**y
    pieces = minimum(x, y) + maximum(x, 0.1) * (x > y) + where(column(x) < 2, x**3, w)
    return smooth, pieces, max(x * w) - min(y) + sum(w) / width(x), x
""")
    inputs = randoms((2, 4), (2, 4), (4,), (2, 1), requires_grad=True)
    assert gradcheck(op, inputs, check_forward_ad=True)
    assert gradgradcheck(op, inputs)


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e6), (1e18, 0)])
@pytest.mark.parametrize("name", ["layer_norm", "variance", "std", "softmax", "rms_norm"])
def test_f32_gradients_are_right_on_offset_and_huge_rows(name, scale, offset):
    x, *rest = inputs_for(name, width=64, dtype=torch.float32)
    inputs = [x * scale + offset, *rest]
    exact = gradients(REFERENCES[name], *[tensor.double() for tensor in inputs])
    for actual, expected in zip(gradients(getattr(tr, name), *inputs), exact, strict=True):
        assert_close(actual, expected.float(), rtol=0, atol=1e-6 * expected.abs().max().item())


@pytest.mark.parametrize("value", [0.0, 3.0])
@pytest.mark.parametrize("name", REFERENCES)
def test_gradients_on_zero_and_constant_rows_are_pytorchs(name, value):
    inputs = inputs_for(name, width=4)
    for tensor in inputs:
        if tensor.ndim == 2:
            tensor[1] = value
    expected = gradients(REFERENCES[name], *inputs)
    assert all(gradient.isfinite().all() for gradient in expected)
    assert_close(gradients(getattr(tr, name), *inputs), expected)


@pytest.mark.parametrize("name", ["softmax", "log_softmax", "logsumexp", "max"])
def test_gradients_on_partly_masked_rows_are_pytorchs(name):
    (x,) = inputs_for(name)
    x[1, 1:3] = x[2, 1:] = -torch.inf
    assert_close(gradients(getattr(tr, name), x), gradients(REFERENCES[name], x))


def test_a_branch_that_is_not_taken_does_not_spoil_the_gradient():
    op = tr.compile("def f(x): return where(x > 0, sqrt(x), 0)")
    x = torch.tensor([-1.0, 0.0, 4.0], requires_grad=True)
    op(x).sum().backward()
    assert x.grad.tolist() == [0, 0, 0.25]


def test_each_gradient_has_the_type_of_its_input():
    x, weight = inputs_for("rms_norm", dtype=torch.bfloat16)
    exact = gradients(REFERENCES["rms_norm"], x.double(), weight.double())
    assert_close(gradients(tr.rms_norm, x, weight.float()), (exact[0].bfloat16(), exact[1].float()))


def test_a_gradient_sees_the_roundings_of_the_forward_pass():
    x, residual = torch.full((1, 4), 1e7), torch.tensor([[0.1, 0.2, 0.3, 0.4]])
    weight = torch.ones(4, requires_grad=True)
    normalized, _ = tr.add_layer_norm(x, residual, weight)
    normalized.sum().backward()
    assert normalized.tolist() == [weight.grad.tolist()] == [[0] * 4]


def test_f64_gradients_are_centred():
    x, *rest = inputs_for("layer_norm", width=64)
    x += 1e14
    found, expected = (gradients(tr.layer_norm, rows, *rest) for rows in (x, x - 1e14))
    assert_close(found, expected, rtol=1e-14, atol=1e-14)


def test_a_weights_gradient_is_not_summed_in_bf16():
    x = torch.tensor([2, -2], dtype=torch.bfloat16).repeat(4096, 4)
    weight = torch.ones(8, dtype=torch.bfloat16, requires_grad=True)
    tr.rms_norm(x, weight, 0).sum().backward()
    assert weight.grad.tolist() == [4096, -4096] * 4


def test_a_masked_class_adds_nothing_to_the_gradient_of_an_entropy():
    op = tr.compile("def entropy(x): return -sum(chain(softmax(x), log_softmax(x)))")
    x = torch.tensor([math.log(2), 0, 0, -math.inf], requires_grad=True)
    op(x).backward()
    assert_close(x.grad, math.log(2) * torch.tensor([-1 / 4, 1 / 8, 1 / 8, 0]))
