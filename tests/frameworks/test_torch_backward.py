"""The backward pass is one kernel: what it keeps, what it allocates, and which way it takes."""

import pytest
import torch
from torch.testing import assert_close
from torch.utils._python_dispatch import TorchDispatchMode

import tilerow as tr
import tilerow.torch
from tilerow._torch import function
from torch_references import (
    REFERENCES,
    adaptive_norm,
    adaptive_norm_reference,
    as_tuple,
    gradients,
    inputs_for,
    randoms,
)

# They make or view tensors, and compute nothing.
BOOKKEEPING = {"empty", "empty_like", "empty_strided", "detach", "is_neg"}


@pytest.fixture
def only_the_short_way(monkeypatch):
    monkeypatch.delattr(function, "run")
    monkeypatch.delattr(function, "gradients")


def profile_of(action):
    with torch.profiler.profile(profile_memory=True) as profile:
        value = action()
    return value, profile.profiler.kineto_results.events()


def peak_bytes(events):
    held = peak = 0
    for event in sorted(events, key=lambda event: event.start_ns()):
        held += event.nbytes()
        peak = max(peak, held)
    return peak


@pytest.mark.usefixtures("only_the_short_way")
@pytest.mark.parametrize("name", REFERENCES)
def test_the_usual_backward_pass_computes_nothing_in_pytorch(name):
    inputs = inputs_for(name, dtype=torch.float32, requires_grad=True)
    results = as_tuple(getattr(tr, name)(*inputs))
    incoming = [torch.ones_like(result) for result in results]
    _, events = profile_of(lambda: torch.autograd.grad(results, inputs, incoming))
    names = [event.name() for event in events]
    assert {name[6:] for name in names if name.startswith("aten::")} <= BOOKKEEPING


@pytest.mark.usefixtures("only_the_short_way")
@pytest.mark.parametrize("shape", [(), (3, 1), (5,), "transposed"])
def test_an_expanded_or_strided_incoming_gradient_is_read_in_place(shape):
    inputs = inputs_for("layer_norm", requires_grad=True)
    incoming = randoms((5, 3))[0].T if shape == "transposed" else randoms(shape)[0].expand(3, 5)
    result = tr.layer_norm(*inputs)
    found, events = profile_of(lambda: torch.autograd.grad(result, inputs, incoming))
    assert_close(found, torch.autograd.grad(REFERENCES["layer_norm"](*inputs), inputs, incoming))
    assert peak_bytes(events) == sum(gradient.nbytes for gradient in found)


@pytest.mark.usefixtures("only_the_short_way")
@pytest.mark.parametrize("used", [0, 1])
@pytest.mark.parametrize("trained", [[0], [1], [2, 3], [0, 1, 2]])
def test_frozen_inputs_and_unused_results_cost_no_memory(trained, used):
    inputs = inputs_for("add_layer_norm")
    leaves = [inputs[i].requires_grad_() for i in trained]
    (incoming,) = randoms((3, 5))
    normalized, total = REFERENCES["add_layer_norm"](*inputs)
    expected = torch.autograd.grad(total + 0 * normalized if used else normalized, leaves, incoming)
    result = tr.add_layer_norm(*inputs)[used]
    found, events = profile_of(lambda: torch.autograd.grad(result, leaves, incoming))
    assert_close(found, expected)
    assert peak_bytes(events) == sum({each.data_ptr(): each.nbytes for each in found}.values())


@pytest.mark.parametrize("options", [{}, {"dtype": torch.float64}])
def test_x_and_residual_share_one_gradient_and_accumulate_apart(options):
    x, residual = randoms((3, 5), (3, 5), requires_grad=True)
    loss = tr.add_rms_norm(x, residual, **options)[0].exp().sum()
    d_x, d_residual = torch.autograd.grad(loss, (x, residual), retain_graph=True)
    assert d_x.data_ptr() == d_residual.data_ptr()
    loss.backward(retain_graph=True)
    loss.backward()
    assert_close((x.grad, residual.grad), (2 * d_x, 2 * d_x))


@pytest.mark.parametrize(("shape", "dtype"), [((3, 5), torch.float32), ((5,), torch.float64)])
def test_a_residual_of_another_type_or_shape_has_its_own_gradient(shape, dtype):
    x, residual = randoms((3, 5), shape)
    inputs = [x, residual.to(dtype)]
    assert_close(
        gradients(tr.add_rms_norm, *inputs), gradients(REFERENCES["add_rms_norm"], *inputs)
    )


@pytest.mark.parametrize("options", [{}, {"dtype": torch.float32}])
def test_only_inputs_are_saved(options):
    inputs, saved = inputs_for("add_layer_norm", requires_grad=True), []
    with torch.autograd.graph.saved_tensors_hooks(saved.append, lambda _: None):
        tr.add_layer_norm(*inputs, **options)
    assert [x.data_ptr() for x in saved if x.ndim] == [x.data_ptr() for x in inputs]


@pytest.mark.parametrize("reentrant", [False, True])
def test_a_checkpoint_computes_the_inputs_again(reentrant):
    def block(x, weight):
        return tr.rms_norm(x.sin(), weight, 1e-6)

    inputs = inputs_for("rms_norm", requires_grad=True)
    torch.utils.checkpoint.checkpoint(block, *inputs, use_reentrant=reentrant).sum().backward()
    expected = torch.autograd.grad(REFERENCES["rms_norm"](inputs[0].sin(), inputs[1]).sum(), inputs)
    assert_close([x.grad for x in inputs], expected)


@pytest.mark.parametrize(
    ("shape", "shared", "axis"),
    [
        ((2, 3, 4), (2, 1, 4), -1),
        ((2, 3, 4), (2, 1, 1), -1),
        ((2, 3, 4), (1, 1, 4), -1),
        ((2, 3, 4), (2, 3, 1), -1),
        ((2, 3, 4), (), -1),
        ((2, 512, 64), (2, 1, 64), -1),
        ((512, 2, 64), (2, 64), -1),
        ((2, 64, 512), (2, 64, 1), 1),
        ((2, 512, 2, 64), (2, 1, 2, 64), -1),
        ((2, 3, 1024), (3, 1024), -1),
    ],
)
def test_a_broadcast_argument_gets_the_sum_of_its_gradients(shape, shared, axis):
    def reference(x, scale, shift, weight, gain):
        rows = [each.expand(shape).movedim(axis, -1) for each in (x, scale, shift)]
        return adaptive_norm_reference(*rows, weight, gain).movedim(-1, axis)

    inputs = randoms(shape, shared, shared, (shape[axis],), ())
    found = gradients(lambda *inputs: adaptive_norm(*inputs, axis=axis), *inputs)
    assert_close(found, gradients(reference, *inputs))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("shared", [(4, 1, 256), (256,), (4, 512, 1), (4, 512, 256)])
def test_backward_adds_little_more_than_its_gradients_to_peak_memory(shared, dtype):
    inputs = randoms((4, 512, 256), shared, shared, (256,), dtype=dtype, requires_grad=True)
    loss = adaptive_norm(*inputs).sum()
    found, events = profile_of(lambda: torch.autograd.grad(loss, inputs))
    assert inputs[0].nbytes <= peak_bytes(events) <= 1.1 * sum(each.nbytes for each in found)


@pytest.mark.parametrize("compiled", [False, True])
def test_short_sequences_need_no_full_gradient_for_their_scale(compiled):
    def block(*inputs):
        return adaptive_norm(*inputs)

    inputs = randoms((32, 4, 512), (32, 1, 512), (32, 1, 512), requires_grad=True)
    run = torch.compile(block, fullgraph=True, backend="aot_eager") if compiled else block
    (incoming,) = randoms((32, 4, 512))
    result = run(*inputs)
    found, events = profile_of(lambda: torch.autograd.grad(result, inputs, incoming))
    assert_close(found, torch.autograd.grad(adaptive_norm_reference(*inputs), inputs, incoming))
    assert peak_bytes(events) <= 1.1 * sum(each.nbytes for each in found)


def test_a_tracer_sees_the_backward_pass_as_one_op():
    class Recorder(TorchDispatchMode):
        def __torch_dispatch__(self, func, types, args=(), kwargs=None):
            seen.append(func.name())
            return func(*args, **kwargs or {})

    inputs, seen = inputs_for("layer_norm", requires_grad=True), []
    result, (incoming,) = tr.layer_norm(*inputs), randoms((3, 5))
    with Recorder():
        found = torch.autograd.grad(result, inputs, incoming)
    numbers = {"aten::scalar_tensor", "aten::detach"}
    assert [name for name in seen if name not in numbers] == ["tilerow::call"]
    assert_close(found, torch.autograd.grad(REFERENCES["layer_norm"](*inputs), inputs, incoming))


@pytest.mark.parametrize(
    "after", [torch.sgn, lambda y: y.gather(0, torch.eye(3).long(), sparse_grad=True)]
)
def test_an_incoming_gradient_may_be_sparse_or_unstored_zeros(after):
    (x,) = randoms((3, 3), requires_grad=True)
    (found,) = torch.autograd.grad(after(tr.centralize(x)).sum(), x)
    y = REFERENCES["centralize"](x)
    incoming = torch.autograd.grad(after(y).sum(), y)[0].to_dense().clone()
    assert_close(found, torch.autograd.grad(y, x, incoming)[0])


def test_no_rows_give_the_weights_zero_gradients():
    x, weight, bias = inputs_for("layer_norm", rows=0, requires_grad=True)
    found = torch.autograd.grad(tr.layer_norm(x, weight, bias).sum(), (x, weight, bias))
    assert_close(found, [torch.zeros_like(each) for each in (x, weight, bias)])


def test_more_inputs_than_an_op_has_results_all_get_derivatives():
    names = [f"a{i}" for i in range(18)]
    terms = " + ".join(f"{i + 1} * {name}" for i, name in enumerate(names))
    op = tr.compile(f"def many({', '.join(names)}): return {terms}")
    inputs = randoms(*[(1, 2)] * 18, requires_grad=True)
    found = torch.autograd.grad(op(*inputs).sum(), inputs)
    assert [gradient[0, 0] for gradient in found] == list(range(1, 19))
    ones = tuple(torch.ones_like(x) for x in inputs)
    assert torch.func.jvp(op, tuple(inputs), ones)[1].tolist() == [[171, 171]]
