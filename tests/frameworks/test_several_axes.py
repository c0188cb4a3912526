"""Several axes on PyTorch's tensors and Dask's arrays give the bits of the call on NumPy's."""

from typing import Any

import dask.array as da
import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal
from torch import Tensor
from torch.testing import assert_close

import tilerow as tr
import tilerow.torch
from tilerow._torch import function

Axes = tuple[int, ...]
SHAPE = (3, 4, 5, 6)
AXES = [(0, 2, 3), (1, 2), (1, 3), (0, 1, 2, 3)]


@tr.op
def every_kind(x, gate, shift: tr.PerRow, weight: tr.PerColumn, gain: tr.Scalar = 2):
    y = tr.softmax(x * gain) * gate * weight + shift
    return y, tr.mean(y)


def reference(x: Tensor, gate: Tensor, shift: Tensor, weight: Tensor, axes: Axes) -> Any:
    shift = shift.reshape([1 if i in axes else size for i, size in enumerate(x.shape)])
    weight = weight.reshape([size if i in axes else 1 for i, size in enumerate(x.shape)])
    y = (2 * x - (2 * x).logsumexp(axes, keepdim=True)).exp() * gate * weight + shift
    return y, y.mean(axes)


def inputs_for(axes: Axes, requires_grad: bool = True) -> list[Tensor]:
    """The gate is broadcast, and the shift leaves out the rows' axes."""
    across = [size for i, size in enumerate(SHAPE) if i not in axes]
    shapes = [SHAPE, (4, 1, 6), across, [SHAPE[i] for i in axes]]
    return [torch.randn(s, dtype=torch.float64, requires_grad=requires_grad) for s in shapes]


def gradients(results: tuple[Tensor, ...], inputs: list[Tensor]) -> tuple[Tensor, ...]:
    return torch.autograd.grad([result.sin().sum() for result in results], inputs)


@pytest.mark.parametrize("axes", AXES, ids=str)
@pytest.mark.parametrize("requires_grad", [False, True])
@pytest.mark.parametrize("order", [torch.contiguous_format, torch.channels_last], ids=str)
def test_tensors_get_the_bits_and_strides_of_arrays(
    axes: Axes, requires_grad: bool, order: torch.memory_format
) -> None:
    x, *others = inputs_for(axes, requires_grad)
    x = x.contiguous(memory_format=order)
    found = every_kind(x, *others, axis=axes)
    expected = every_kind(*(each.detach().numpy() for each in (x, *others)), axis=axes)
    assert found[0].stride() == x.stride()
    for tensor, array in zip(found, expected, strict=True):
        assert_array_equal(tensor.detach().numpy(), array, strict=True)


@pytest.mark.parametrize("axes", AXES, ids=str)
def test_gradients_are_pytorchs(axes: Axes) -> None:
    inputs = inputs_for(axes)
    found, expected = every_kind(*inputs, axis=axes, keepdims=False), reference(*inputs, axes)
    assert_close(found, expected)
    assert_close(gradients(found, inputs), gradients(expected, inputs))


@pytest.mark.parametrize("requires_grad", [False, True])
def test_out_and_all_axes(requires_grad: bool) -> None:
    x, out = torch.randn(SHAPE, requires_grad=requires_grad), torch.empty(4)
    assert tr.max(x, axis=(0, 2, 3), keepdims=False, out=out) is out
    assert_close(out, x.amax((0, 2, 3)))
    assert_close(tr.max(x, axis=None, keepdims=False), x.max())


def test_axes_that_join_are_not_copied_for_autograd(monkeypatch: pytest.MonkeyPatch) -> None:
    addresses, run = [], function.run

    def watch(op: Any, inputs: list[Tensor], *rest: Any) -> list[Tensor]:
        results = run(op, inputs, *rest)
        addresses.append((inputs[0].data_ptr(), results[0].data_ptr()))
        return results

    monkeypatch.setattr(function, "run", watch)
    x = torch.randn(SHAPE, requires_grad=True)
    for first, axes in [(x, (1, 2)), (x, None), (x.permute(0, 3, 1, 2), (0, 2, 3))]:
        y = tr.standardize(first, axis=axes)
        assert addresses.pop() == (x.data_ptr(), y.data_ptr())


@pytest.mark.parametrize(("axes", "dynamic"), [((0, 2, 3), False), ((1, 3), True), (None, True)])
def test_calls_compile(axes: Axes | None, dynamic: bool) -> None:
    torch.compiler.reset()
    compiled = torch.compile(
        lambda *inputs: every_kind(*inputs, axis=axes, keepdims=False),
        fullgraph=True,
        backend="aot_eager",
        dynamic=dynamic,
    )
    inputs = inputs_for(axes or AXES[-1])
    found, expected = compiled(*inputs), reference(*inputs, axes or AXES[-1])
    assert_close(found, expected)
    assert_close(gradients(found, inputs), gradients(expected, inputs))


@pytest.mark.parametrize("batched", range(4))
def test_any_argument_may_have_a_batch(batched: int) -> None:
    inputs = inputs_for((1, 3), requires_grad=False)
    inputs[batched] = torch.stack([inputs[batched], inputs[batched].cos()])
    dims = tuple(0 if i == batched else None for i in range(4))
    found = torch.vmap(lambda *each: every_kind(*each, axis=(1, 3), keepdims=False), dims)(*inputs)
    assert_close(found, torch.vmap(lambda *each: reference(*each, (1, 3)), dims)(*inputs))


def test_a_gradient_op_on_record_gives_a_weights_shape() -> None:
    x, backward = torch.randn(SHAPE, requires_grad=True), tr.gradient(tr.rms_norm)
    found = backward(x, d_result0=x, axis=(0, 2))
    expected = backward(x.detach().numpy(), d_result0=x.detach().numpy(), axis=(0, 2))
    for tensor, array in zip(found, expected, strict=True):
        assert_array_equal(tensor.detach().numpy(), array, strict=True)


def test_an_error_on_record_has_the_callers_shapes() -> None:
    x = torch.randn(SHAPE, requires_grad=True)
    with pytest.raises(ValueError, match=r"weight has shape \[15\], .* shape \[3, 5\]"):
        tr.rms_norm(x, torch.ones(15), axis=(0, 2))


@pytest.mark.parametrize("axes", [*AXES, None], ids=str)
@pytest.mark.parametrize("keepdims", [False, True])
def test_dask_arrays_get_the_bits_of_a_local_call(axes: Axes | None, keepdims: bool) -> None:
    arrays = [x.numpy() for x in inputs_for(axes or AXES[-1], requires_grad=False)]
    for weight in (arrays[3], arrays[3][0], arrays[3][..., :1]):
        given = [*arrays[:3], weight]
        found = every_kind(*(da.from_array(x, 2) for x in given), axis=axes, keepdims=keepdims)
        expected = every_kind(*given, axis=axes, keepdims=keepdims)
        for lazy, local in zip(found, expected, strict=True):
            assert (type(lazy), lazy.shape) == (da.Array, local.shape)
            assert_array_equal(lazy.compute(), local, strict=True)


@pytest.mark.parametrize("chunks", [2, -1])
def test_dask_adds_up_a_weights_gradient_in_its_shape(chunks: int) -> None:
    x, backward = (
        np.random.default_rng(0).standard_normal(SHAPE),
        tr.gradient(tr.rms_norm, "weight"),
    )
    lazy = backward(da.from_array(x, chunks), d_result0=x, axis=(0, 2))
    assert lazy.shape == (3, 5)
    assert_allclose(lazy.compute(), backward(x, d_result0=x, axis=(0, 2)), rtol=1e-14)
