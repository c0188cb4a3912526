"""An op as a function of tensors that autograd and torch.func know, outside torch.compile."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor

from tilerow._cuda import DeviceView, dtype_number
from tilerow._kinds import shape_of
from tilerow._torch import derivatives

if TYPE_CHECKING:
    from tilerow._op import Op


PLAIN_CLASSES = (Tensor, torch.nn.Parameter)
# A dispatch mode, or torch.jit.trace, has to see each op.
TRACERS = (torch._C._len_torch_dispatch_stack, torch._C._is_tracing)


def new_result(first: Tensor, kind: str, dtype: torch.dtype | None, axis: int) -> Tensor:
    if kind == "full":
        return torch.empty_like(first, dtype=dtype)
    return first.new_empty(shape_of(kind, first.shape, axis), dtype=dtype)


def new_results(op: Op, first: Tensor, dtypes: Sequence[torch.dtype], axis: int) -> list[Tensor]:
    pairs = zip(op.results, dtypes, strict=True)
    return [new_result(first, result.kind, dtype, axis) for result, dtype in pairs]


def _for_extension(x: Tensor) -> Tensor | DeviceView:
    if not x.is_cuda:
        return x
    dtype = dtype_number(str(x.dtype))
    return DeviceView(x.data_ptr(), dtype, x.get_device(), tuple(x.shape), x.stride())


def run_into(op: Op, inputs: Sequence[Tensor], outputs: Sequence[Tensor], axis: int) -> None:
    # An older PyTorch exports no tensor that requires a gradient.
    views = tuple(x.detach().resolve_neg() for x in inputs)
    op._kernel.run(
        tuple(map(_for_extension, views)),
        tuple(_for_extension(x.detach()) for x in outputs),
        axis,
        torch.cuda.current_stream(views[0].device).cuda_stream if views[0].is_cuda else 0,
    )


def run(op: Op, inputs: Sequence[Tensor], dtypes: Sequence[torch.dtype], axis: int) -> list[Tensor]:
    results = new_results(op, inputs[0], dtypes, axis)
    run_into(op, inputs, results, axis)
    return results


def needs_custom_op(tensors: Sequence[Tensor]) -> bool:
    return (
        torch.compiler.is_compiling()
        or any(is_on() for is_on in TRACERS)
        or any(type(x) not in PLAIN_CLASSES or x.is_meta for x in tensors)
    )


def run_as_custom_op(
    op: Op, inputs: Sequence[Tensor], dtypes: Sequence[torch.dtype], axis: int
) -> list[Tensor]:
    from tilerow._torch import custom_op  # noqa: F401 - registers the op

    return list(torch.ops.tilerow.run(*op._key, list(inputs), list(dtypes), axis))


class OpFunction(torch.autograd.Function):
    """Takes the op, its results' types, the axis, and then one tensor for each parameter."""

    @staticmethod
    def forward(*arguments: Any) -> tuple[Tensor, ...]:
        op, dtypes, axis, *inputs = arguments
        return tuple(
            (run_as_custom_op if needs_custom_op(inputs) else run)(op, inputs, dtypes, axis)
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
    op: Op, dtypes: Sequence[torch.dtype], axis: int, inputs: Sequence[Tensor]
) -> list[Tensor]:
    function: Any = OpFunction
    return list(function.apply(op, tuple(dtypes), axis, *inputs))
