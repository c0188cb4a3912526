"""Derivatives of derivatives, batches of them, and those of results that sum across rows."""

import pytest
import torch
from torch.autograd import forward_ad, gradcheck, gradgradcheck
from torch.autograd.functional import hessian, jacobian
from torch.func import jacfwd, jacrev
from torch.testing import assert_close

import tilerow as tr
from torch_references import (
    REFERENCES,
    adaptive_norm,
    adaptive_norm_reference,
    every_kind,
    every_kind_reference,
    inputs_for,
    randoms,
)

totals = tr.compile("""def totals(x, weight: PerColumn):
    columns = column_sum(x * x * weight)
    return columns, sum(columns), x * weight
""")


def totals_reference(x, weight):
    columns = (x * x * weight).reshape(-1, x.shape[-1]).sum(0)
    return columns, columns.sum(), x * weight


@pytest.mark.parametrize(
    "order", [(jacfwd, jacfwd), (jacfwd, jacrev), (jacrev, jacfwd), (jacfwd, jacrev, jacfwd)]
)
def test_modes_nest_in_any_order(order):
    actual, expected = (lambda x: tr.softmax(x * x)), (lambda x: (x * x).softmax(-1))
    for transform in order:
        actual, expected = transform(actual), transform(expected)
    (x,) = randoms((1, 3))
    assert_close(actual(x), expected(x))


def test_forward_over_forward_tells_its_two_tangents_apart():
    def mixed(op):
        def inner(weight):
            return torch.func.jvp(lambda x: op(x, weight), (x,), (d_x * weight,))[1]

        return torch.func.jvp(inner, (weight,), (d_weight,))

    x, d_x, weight, d_weight = randoms((2, 3), (2, 3), (3,), (3,))
    assert_close(
        mixed(tr.rms_norm), mixed(lambda x, w: x * (x.square().mean(-1, True) + 1e-6).rsqrt() * w)
    )


def test_a_tangent_passes_through_the_backward_pass_of_an_earlier_call():
    x, incoming, tangent = randoms((2, 3), (2, 3), (2, 3))
    result = tr.softmax(x.requires_grad_())
    with forward_ad.dual_level():
        (found,) = torch.autograd.grad(result, x, forward_ad.make_dual(incoming, tangent))
        found = forward_ad.unpack_dual(found).tangent
    assert_close(found, torch.autograd.grad(x.softmax(-1), x, tangent)[0])


@pytest.mark.parametrize("strategy", ["reverse-mode", "forward-mode"])
def test_vectorized_jacobians_and_hessians_match_pytorch(strategy):
    inputs = tuple(randoms((2, 3), (2, 3), (2, 1), (3,), ()))
    found = jacobian(every_kind, inputs, vectorize=True, strategy=strategy)
    assert_close(found, jacobian(every_kind_reference, inputs))
    options = {"vectorize": True, "outer_jacobian_strategy": strategy}
    found = hessian(lambda *inputs: every_kind(*inputs)[1].sum(), inputs, **options)
    assert_close(found, hessian(lambda *inputs: every_kind_reference(*inputs)[1].sum(), inputs))


@pytest.mark.parametrize("count", [1, 4])
def test_a_batch_of_incoming_gradients_keeps_each_weights_gradient_apart(count):
    def batched(op):
        found = torch.autograd.grad(
            op(*inputs), inputs, incoming, is_grads_batched=True, create_graph=True
        )
        return found, torch.autograd.grad(found[1].square().sum(), inputs[0])

    inputs, (incoming,) = inputs_for("layer_norm", requires_grad=True), randoms((count, 3, 5))
    assert_close(batched(tr.layer_norm), batched(REFERENCES["layer_norm"]))


def test_large_groups_have_second_derivatives():
    def penalty_gradients(op):
        found = torch.autograd.grad(op(*inputs).sin().sum(), inputs, create_graph=True)
        return torch.autograd.grad(sum(each.square().mean() for each in found), inputs)

    inputs = randoms((2, 512, 64), (2, 1, 64), (2, 1, 64), requires_grad=True)
    assert_close(penalty_gradients(adaptive_norm), penalty_gradients(adaptive_norm_reference))


@pytest.mark.parametrize("options", [{}, {"axis": 0, "keepdims": False}])
def test_sums_across_rows_pass_gradcheck(options):
    def function(*inputs):
        return totals(*inputs, **options)

    inputs = randoms((3, 3), (3,), requires_grad=True)
    assert gradcheck(function, inputs, check_forward_ad=True, check_batched_grad=True)
    assert gradgradcheck(function, inputs, check_fwd_over_rev=True)


def test_vmap_keeps_the_sums_of_its_samples_apart():
    inputs = randoms((4, 2, 3), (3,))
    found = torch.vmap(totals, (0, None))(*inputs)
    assert_close(found, torch.vmap(totals_reference, (0, None))(*inputs))


def test_an_empty_batch_has_empty_gradients():
    weight, samples = randoms((3,), (0, 2, 3))
    gradient = torch.func.grad(lambda weight, x: tr.rms_norm(x, weight).sum())
    assert torch.vmap(gradient, (None, 0))(weight, samples).shape == (0, 3)


def test_the_widest_op_has_tangents_and_second_derivatives():
    names = ", ".join(f"a{i}" for i in range(32))
    products = ", ".join(f"a0 * a{i} * a{i + 16}" for i in range(16))
    op = tr.compile(f"def widest({names}): return {products}")
    first, *others = randoms(*[(1, 2)] * 32)

    def ends(x):
        return op(x, *others)[::15]

    def reference(x):
        return x * x * others[15], x * others[14] * others[30]

    def second_derivative(function):
        x = first.clone().requires_grad_()
        (slope,) = torch.autograd.grad(sum(function(x)).square().sum(), x, create_graph=True)
        return torch.autograd.grad(slope.sum(), x)

    assert_close(*(torch.func.jvp(each, (first,), (first,)) for each in (ends, reference)))
    assert_close(second_derivative(ends), second_derivative(reference))


def test_sums_across_rows_take_out_and_dtype():
    x, weight, columns, total = randoms((2, 4, 3), (3,), (3,), ())
    found = totals(x, weight, out=(columns, total, None), dtype=(None, None, torch.float32))
    assert found[0] is columns
    expected = totals_reference(x, weight)
    assert_close(found, (*expected[:2], expected[2].float()))
    assert_close(totals(x, weight), expected)


def test_a_gradient_that_the_language_cannot_hold_is_refused():
    op = tr.compile("def f(x): return column_sum(x) ** 2")
    (x,) = randoms((2, 3), requires_grad=True)
    with pytest.raises(ValueError, match="column_sum"):
        op(x).sum().backward()


def test_a_gradient_op_takes_tensors_and_has_a_gradient():
    x, weight, incoming = randoms((2, 3), (3,), (2, 3), requires_grad=True)
    gradient = tr.gradient(tr.rms_norm)
    expected = torch.autograd.grad(REFERENCES["rms_norm"](x, weight), (x, weight), incoming)
    assert_close(gradient(x, weight, d_result0=incoming), expected)
    assert gradcheck(lambda x, w, d: gradient(x, w, d_result0=d), (x, weight, incoming))
