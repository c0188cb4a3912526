"""Autograd for the extension's plain call, whose every microsecond shows on small tensors."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilerow import _core
from tilerow._compiled import Compiled
from tilerow._torch import function


def _plan(op: Compiled, needed: tuple[bool, ...], used: tuple[bool, ...]) -> Any:
    """The kernel for inputs in the shapes of their kinds, and the result that each input gets."""
    kinds = {i: parameter.kind for i, parameter in enumerate(op.parameters) if needed[i]}
    is_too_wide = len(kinds) > _core.max_results or len(needed) + len(used) > _core.max_parameters
    if is_too_wide or not any(used):
        return None
    gradient, sources = op._derive_distinct(kinds, dict.fromkeys(kinds), used)
    return gradient._kernel, tuple(map(sources.get, range(len(needed))))


def _backward_fully(
    ctx: Any, tensors: tuple[Tensor | None, ...], incoming: tuple[Tensor | None, ...]
) -> tuple[Tensor | None, ...]:
    inputs = []
    for tensor, number, parameter in zip(tensors, ctx.numbers, ctx.op.parameters, strict=True):
        value = parameter.default if number is None else number
        is_number = tensor is None
        inputs.append(
            torch.scalar_tensor(value, dtype=torch.float64, device="cpu") if is_number else tensor
        )
    return None, *function.gradients(ctx.op, inputs, ctx.needs_input_grad[1:], incoming, ctx.axis)


class PlainOp(torch.autograd.Function):
    """Takes a call that has been made, and then a tensor or None for each parameter."""

    @staticmethod
    def forward(ctx: Any, call: tuple[Any, ...], *tensors: Tensor | None) -> Any:
        ctx.op, ctx.axis, ctx.numbers, results = call
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        return results

    @staticmethod
    def backward(ctx: Any, *incoming: Tensor | None) -> Any:
        op, tensors = ctx.op, ctx.saved_tensors
        key = ctx.needs_input_grad, tuple([each is not None for each in incoming])
        plan = op._backward_plans.get(key)
        if plan is None:
            plan = op._backward_plans[key] = _plan(op, key[0][1:], key[1])
        found = plan and plan[0].call_backward(plan[1], tensors, ctx.numbers, incoming, ctx.axis)
        return found or _backward_fully(ctx, tensors, incoming)


# The engine calls the node's `apply`, which would first look for `backward` among its other names.
PlainOp._backward_cls.apply = PlainOp.backward  # type: ignore[attr-defined]

# Function.apply first looks for transforms, which the extension has ruled out.
record = super(torch.autograd.Function, PlainOp).apply  # type: ignore[misc]
