"""Runs an op on a batch of samples, for vmap."""

from __future__ import annotations

import itertools
from collections.abc import Sequence

import torch
from torch import Tensor

from tilerow import _core
from tilerow._compiled import Compiled
from tilerow._kinds import aligned_shape, varies_across_rows
from tilerow._torch.values import Run

# `is_grads_batched` and `vectorize=True` use a vmap older than torch.func's, which takes no rules.
has_hidden_batch = torch._C._functorch.is_legacy_batchedtensor


def run_batch(
    op: Compiled,
    inputs: Sequence[Tensor],
    dims: Sequence[int | None],
    dtypes: Sequence[torch.dtype],
    axis: int,
    run: Run,
) -> list[Tensor]:
    """`dims` says where each input has the batch, if it has. The results have it first."""
    batched = {i: inputs[i].movedim(dim, 0) for i, dim in enumerate(dims) if dim is not None}
    size = next(iter(batched.values())).shape[0]
    first = batched[0] if 0 in batched else inputs[0].expand(size, *inputs[0].shape)
    rank = first.ndim - 1
    is_more_rows = (
        rank < _core.max_rank
        and not op._has_column_results
        and all(varies_across_rows(op.parameters[i].kind) for i in batched)
    )
    if is_more_rows:
        for i, x in batched.items():
            batched[i] = x.reshape(size, *aligned_shape("full", x.shape[1:], rank, axis))
        others = [batched.get(i, x) for i, x in enumerate(inputs)][1:]
        return run(op, [first, *others], dtypes, axis % rank + 1)
    if size == 0:
        # A sample of zeros gives the results their shapes.
        zeros = [batched[i].sum(0) if i in batched else x for i, x in enumerate(inputs)]
        return [result.unsqueeze(0)[:0] for result in run(op, zeros, dtypes, axis)]
    each = [
        run(op, [batched[i][k] if i in batched else x for i, x in enumerate(inputs)], dtypes, axis)
        for k in range(size)
    ]
    return [torch.stack(parts) for parts in zip(*each, strict=True)]


def _exposed(tensor: Tensor, level: int) -> Tensor | None:
    """With the batch of this level as its first axis; or None if it has no such batch."""
    if not has_hidden_batch(tensor):
        return None
    # A batch that is there keeps its size. Only one that is missing gets the size that is given.
    exposed = torch._remove_batch_dim(tensor, level, 0, 0)
    return exposed if exposed.shape[0] else None


def run_hidden_batch(
    op: Compiled, inputs: Sequence[Tensor], dtypes: Sequence[torch.dtype], axis: int, run: Run
) -> list[Tensor]:
    """Takes off the outermost batch, and leaves any others to `run`."""
    for level in itertools.count():
        exposed = [_exposed(x, level) for x in inputs]
        if any(x is not None for x in exposed):
            break
    dims = [None if x is None else 0 for x in exposed]
    tensors = [given if x is None else x for given, x in zip(inputs, exposed, strict=True)]
    results = run_batch(op, tensors, dims, dtypes, axis, run)
    return [torch._add_batch_dim(result, 0, level) for result in results]
