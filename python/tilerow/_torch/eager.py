"""Runs a kernel on tensors, unseen by autograd and by tracers."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from tilerow import _core
from tilerow._compiled import Compiled
from tilerow._cuda import DeviceView, dtype_number
from tilerow._kinds import Axes, result_shape


def new_result(first: Tensor, kind: str, dtype: torch.dtype | None, axis: Axes) -> Tensor:
    if kind == "full":
        result = torch.empty_like(first, dtype=dtype)
        _core.advise_huge_pages(result)
        return result
    return first.new_empty(result_shape(kind, first.shape, axis), dtype=dtype)


def new_results(
    op: Compiled, inputs: Sequence[Tensor], dtypes: Sequence[torch.dtype], axis: int
) -> list[Tensor]:
    pairs = zip(op.results, dtypes, strict=True)
    return [new_result(inputs[0], result.kind, dtype, axis) for result, dtype in pairs]


def _in_memory(x: Tensor) -> Tensor:
    """Autograd may hand over a sparse gradient, or zeros that it has not stored."""
    x = x if x.layout == torch.strided else x.to_dense()
    return x.clone() if x._is_zerotensor() or x.is_neg() else x


def _for_extension(x: Tensor) -> Tensor | DeviceView:
    if not x.is_cuda:
        # An older PyTorch exports no tensor that requires a gradient.
        return x.detach() if x.requires_grad else x
    dtype = dtype_number(str(x.dtype))
    return DeviceView(x.data_ptr(), dtype, x.get_device(), tuple(x.shape), x.stride())


def _workspace(device: torch.device, size: int) -> tuple[int, object]:
    """PyTorch's allocator knows the current stream, and the pool of a graph that it captures."""
    memory = torch.empty(size, dtype=torch.uint8, device=device)
    return memory.data_ptr(), memory


def allocator(first: Tensor) -> Callable[[int], tuple[int, object]]:
    return functools.partial(_workspace, first.device)


def run_into(
    op: Compiled,
    inputs: Sequence[Tensor],
    outputs: Sequence[Tensor],
    axis: Axes,
    group_axes: Sequence[int] = (),
) -> None:
    first = inputs[0]
    # A DeviceView holds no reference, so any copies have to be kept here.
    stored = [_in_memory(x) for x in inputs]
    op._kernel.run(
        tuple(map(_for_extension, stored)),
        tuple(map(_for_extension, outputs)),
        axis,
        torch.cuda.current_stream(first.device).cuda_stream if first.is_cuda else 0,
        allocator(first) if first.is_cuda else None,
        tuple(group_axes),
    )


def run(
    op: Compiled, inputs: Sequence[Tensor], dtypes: Sequence[torch.dtype], axis: int
) -> list[Tensor]:
    results = new_results(op, inputs, dtypes, axis)
    run_into(op, inputs, results, axis)
    return results
