"""Group norm as autograd, torch.func and the tracers see it.

The steps of _group_steps.py have a first derivative only. All else goes to a composition of
`standardize` and PyTorch's ops. Tracers see the steps as the custom op tilerow::group_norm.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch._prims_common import suggest_memory_format

import tilerow as tr
from tilerow._torch import batches, function
from tilerow.torch import _group_steps

_FEWEST_POSITIONS = 16


def _has_channels_last(x: Tensor) -> bool:
    """As PyTorch's own group norm decides it, whose strides callers count on."""
    if x.ndim not in (4, 5) or x.is_contiguous():
        return False
    return suggest_memory_format(x) != torch.contiguous_format


def _in_format(x: Tensor, has_channels_last: bool) -> Tensor:
    # Under vmap, `contiguous` takes no memory format.
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if has_channels_last else x.contiguous()


def _dense(x: Tensor) -> Tensor:
    is_dense = (
        x.is_contiguous()
        or x.is_contiguous(memory_format=torch.channels_last)
        or x.is_contiguous(memory_format=torch.channels_last_3d)
    )
    return x if is_dense else _in_format(x, _has_channels_last(x))


def _composed(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> Tensor:
    """From a built-in op, so that it needs no C compiler and has every derivative."""
    wide = torch.promote_types(x.dtype, torch.float32)
    rows = x.contiguous().to(wide).view(x.shape[0], groups, -1)
    y: Tensor = tr.standardize(rows, eps).view(x.shape)
    by_channel = (-1, *[1] * (x.ndim - 2))
    if weight is not None:
        y = y * weight.to(wide).view(by_channel)
    if bias is not None:
        y = y + bias.to(wide).view(by_channel)
    return _in_format(y.to(x.dtype), _has_channels_last(x))


def _composed_gradients(ctx: Any, inputs: Sequence[Any], d_y: Tensor) -> list[Tensor | None]:
    is_recorded, needed = torch.is_grad_enabled(), ctx.needs_input_grad[:3]
    with torch.enable_grad():
        # Through views, or a weight that x was made from would count twice.
        x, weight, bias = views = [each if each is None else each.view_as(each) for each in inputs]
        y = _composed(x, weight, bias, ctx.groups, ctx.eps)
    leaves = list(itertools.compress(views, needed))
    found = iter(torch.autograd.grad(y, leaves, d_y, create_graph=is_recorded))
    return [next(found) if is_needed else None for is_needed in needed]


def _setup_context(ctx: Any, inputs: Sequence[Any], output: tuple[Tensor, Tensor]) -> None:
    x, weight, bias, ctx.groups, ctx.eps = inputs
    ctx.save_for_backward(x, weight, bias, output[1])


def _backward(ctx: Any, d_y: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    x, weight, bias, kept = ctx.saved_tensors
    if torch.is_grad_enabled() or function.is_transformed() or batches.has_hidden_batch(d_y):
        return *_composed_gradients(ctx, (x, weight, bias), d_y), None, None
    needs_d_x, needs_d_weight, needs_d_bias = ctx.needs_input_grad[:3]
    run: Callable[..., tuple[Tensor, Tensor]] = _run_backward
    if function.needs_custom_op((x, d_y)):
        run = torch.ops.tilerow.group_norm_backward
    d_x, totals = run(x, weight, kept, d_y, ctx.eps, needs_d_x)
    return (
        d_x if needs_d_x else None,
        totals[0].to(weight.dtype) if needs_d_weight else None,
        totals[1].to(bias.dtype) if needs_d_bias else None,
        None,
        None,
    )


def _run(x: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return _group_steps.forward(_dense(x), *rest)


def _run_backward(
    x: Tensor, weight: Tensor | None, kept: Tensor, d_y: Tensor, *rest: Any
) -> tuple[Tensor, Tensor]:
    if d_y.layout is not torch.strided:
        d_y = d_y.to_dense()
    return _group_steps.backward(_dense(x), weight, kept, d_y, *rest)


class _GroupNorm(torch.autograd.Function):
    """The custom op's eager twin, which is spared the dispatcher's way through Python."""

    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Tensor:
        output = _run(*inputs)
        _setup_context(ctx, inputs, output)
        return output[0]

    backward = staticmethod(_backward)


# Function.apply first looks for transforms, which `group_norm` has ruled out.
_record = super(torch.autograd.Function, _GroupNorm).apply


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _can_compile() -> bool:
    return _group_steps.can_compile()


def group_norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, groups: int, eps: float
) -> Tensor:
    """For a CPU tensor that is not empty, and whose channels fit the other arguments."""
    if (
        # The steps owe their accuracy to a type that is wider than the elements'.
        x.dtype == torch.float64
        or math.prod(x.shape[2:]) < _FEWEST_POSITIONS
        or function.is_transformed()
        or not _can_compile()
    ):
        return _composed(x, weight, bias, groups, eps)
    result: Tensor
    if function.needs_custom_op([each for each in (x, weight, bias) if each is not None]):
        result = torch.ops.tilerow.group_norm(x, weight, bias, groups, eps)[0]
    elif torch.is_grad_enabled():
        result = _record(x, weight, bias, groups, eps)
    else:
        result = _run(x, weight, bias, groups, eps)[0]
    return result


def _fake(x: Tensor, weight: Any, bias: Any, groups: int, eps: float) -> tuple[Tensor, Tensor]:
    return torch.empty_like(_dense(x)), _group_steps.new_kept(x, groups)


def _fake_backward(x: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    *_, needs_d_x = rest
    d_x = torch.empty_like(_dense(x)) if needs_d_x else x.new_empty(0)
    return d_x, x.new_empty((2, x.shape[1]), dtype=torch.float64)


def _setup_traced_context(ctx: Any, inputs: Sequence[Any], output: tuple[Tensor, Tensor]) -> None:
    ctx.mark_non_differentiable(output[1])
    _setup_context(ctx, inputs, output)


# The results' strides follow those of x, so those must be the ones that were traced.
_TAGS = (torch.Tag.needs_fixed_stride_order, torch.Tag.pt2_compliant_tag)

torch.library.define(
    "tilerow::group_norm",
    "(Tensor x, Tensor? weight, Tensor? bias, int groups, float eps) -> (Tensor, Tensor)",
    tags=_TAGS,
)
torch.library.impl("tilerow::group_norm", "default", torch.no_grad()(_run))
torch.library.register_fake("tilerow::group_norm", _fake)
torch.library.register_autograd(
    "tilerow::group_norm", _backward, setup_context=_setup_traced_context
)

torch.library.define(
    "tilerow::group_norm_backward",
    "(Tensor x, Tensor? weight, Tensor kept, Tensor d_y, float eps, bool needs_d_x) "
    "-> (Tensor, Tensor)",
    tags=_TAGS,
)
torch.library.impl("tilerow::group_norm_backward", "default", torch.no_grad()(_run_backward))
torch.library.register_fake("tilerow::group_norm_backward", _fake_backward)
