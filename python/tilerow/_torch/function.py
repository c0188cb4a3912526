"""An op as a function of tensors that autograd and torch.func know, outside torch.compile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tilerow._compiled import Compiled
from tilerow._torch import derivatives, eager

PLAIN_CLASSES = (Tensor, torch.nn.Parameter)
# A dispatch mode, or torch.jit.trace, has to see each op.
TRACERS = (torch._C._len_torch_dispatch_stack, torch._C._is_tracing)


def needs_custom_op(tensors: Sequence[Tensor]) -> bool:
    return (
        torch.compiler.is_compiling()
        or any(is_on() for is_on in TRACERS)
        or any(type(x) not in PLAIN_CLASSES or x.is_meta for x in tensors)
    )


def run_as_custom_op(
    op: Compiled, inputs: Sequence[Tensor], dtypes: Sequence[torch.dtype], axis: int
) -> list[Tensor]:
    from tilerow._torch import custom_op  # noqa: F401 - registers the op

    return list(torch.ops.tilerow.run(*op._key, list(inputs), list(dtypes), axis))


class OpFunction(torch.autograd.Function):
    """Takes the op, its results' types, the axis, and then one tensor for each parameter."""

    @staticmethod
    def forward(*arguments: Any) -> tuple[Tensor, ...]:
        op, dtypes, axis, *inputs = arguments
        return tuple(
            (run_as_custom_op if needs_custom_op(inputs) else eager.run)(op, inputs, dtypes, axis)
        )

    @staticmethod
    def setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
        ctx.op, ctx.dtypes, ctx.axis, *tensors = inputs
        ctx.set_materialize_grads(False)
        ctx.save_for_backward(*tensors)
        ctx.save_for_forward(*tensors)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        needed = ctx.needs_input_grad[3:]
        found = derivatives.gradients(ctx.op, ctx.saved_tensors, needed, gradients, ctx.axis)
        return None, None, None, *found

    @staticmethod
    def jvp(ctx: Any, *tangents: Tensor | None) -> tuple[Tensor, ...]:
        found = derivatives.tangents(ctx.op, ctx.saved_tensors, tangents[3:], ctx.axis)
        return tuple(t.to(dtype, copy=True) for t, dtype in zip(found, ctx.dtypes, strict=True))

    @staticmethod
    def vmap(info: Any, in_dims: tuple[Any, ...], *arguments: Any) -> tuple[Any, Any]:
        op, dtypes, axis, *inputs = arguments
        dims = in_dims[3:]
        if dims[0] is not None and all(dim is None for dim in dims[1:]):
            # The batch is just more rows, and a negative axis still counts from the same end.
            first = inputs[0].movedim(dims[0], 0)
            results = apply(op, dtypes, axis + (axis >= 0), [first, *inputs[1:]])
        else:
            samples = [
                [
                    x if dim is None else x.select(dim, i)
                    for x, dim in zip(inputs, dims, strict=True)
                ]
                for i in range(info.batch_size)
            ]
            each = [apply(op, dtypes, axis, sample) for sample in samples]
            results = [torch.stack(parts) for parts in zip(*each, strict=True)]
        return tuple(results), (0,) * len(results)


def apply(
    op: Compiled, dtypes: Sequence[torch.dtype], axis: int, inputs: Sequence[Tensor]
) -> list[Tensor]:
    function: Any = OpFunction
    return list(function.apply(op, tuple(dtypes), axis, *inputs))
