"""Runs a kernel on tensors, unseen by autograd and by tracers."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import torch
from torch import Tensor

from tilerow import _core
from tilerow._compiled import Compiled
from tilerow._cuda import DeviceView, dtype_number
from tilerow._kinds import result_shape


def new_result(first: Tensor, kind: str, dtype: torch.dtype | None, axis: int) -> Tensor:
    if kind == "full":
        result = torch.empty_like(first, dtype=dtype)
        _core.advise_huge_pages(result)
        return result
    return first.new_empty(result_shape(kind, first.shape, axis), dtype=dtype)


def new_results(
    op: Compiled, first: Tensor, dtypes: Sequence[torch.dtype], axis: int
) -> list[Tensor]:
    pairs = zip(op.results, dtypes, strict=True)
    return [new_result(first, result.kind, dtype, axis) for result, dtype in pairs]


def _for_extension(x: Tensor) -> Tensor | DeviceView:
    if not x.is_cuda:
        return x
    dtype = dtype_number(str(x.dtype))
    return DeviceView(x.data_ptr(), dtype, x.get_device(), tuple(x.shape), x.stride())


def _workspace(device: torch.device, size: int) -> tuple[int, object]:
    """PyTorch's allocator knows the current stream, and the pool of a graph that it captures."""
    memory = torch.empty(size, dtype=torch.uint8, device=device)
    return memory.data_ptr(), memory


def run_into(op: Compiled, inputs: Sequence[Tensor], outputs: Sequence[Tensor], axis: int) -> None:
    # An older PyTorch exports no tensor that requires a gradient.
    views = tuple(x.detach().resolve_neg() for x in inputs)
    op._kernel.run(
        tuple(map(_for_extension, views)),
        tuple(_for_extension(x.detach()) for x in outputs),
        axis,
        torch.cuda.current_stream(views[0].device).cuda_stream if views[0].is_cuda else 0,
        functools.partial(_workspace, views[0].device) if views[0].is_cuda else None,
    )


def in_memory(inputs: Sequence[Tensor]) -> list[Tensor]:
    """Autograd may hand over a sparse gradient, or zeros that it has not stored."""
    dense = [x if x.layout == torch.strided else x.to_dense() for x in inputs]
    return [x.clone() if x._is_zerotensor() else x for x in dense]


def run(
    op: Compiled, inputs: Sequence[Tensor], dtypes: Sequence[torch.dtype], axis: int
) -> list[Tensor]:
    results = new_results(op, inputs[0], dtypes, axis)
    run_into(op, in_memory(inputs), results, axis)
    return results
