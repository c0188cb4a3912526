"""A loss over a vocabulary, whose forward call keeps its softmax's statistics for the backward."""

from __future__ import annotations

from collections.abc import Sequence

import torch
from torch import Tensor

from tilerow import _core
from tilerow._compiled import Compiled
from tilerow._torch import eager


def find_pair(
    op: Compiled, inputs: Sequence[Tensor], axis: int
) -> tuple[Compiled, Compiled] | None:
    """The forward op and the backward one, if the call gains by them.

    That goes by the width alone, so that a row's gradient does not depend on the batch.
    """
    first, *rest = inputs
    if first.shape[axis] < _core.least_handover_width or any(x.requires_grad for x in rest):
        return None
    if "handover" not in op._backward_plans:
        kernels = op._kernel.handover()
        op._backward_plans["handover"] = kernels and tuple(map(Compiled, kernels))
    pair: tuple[Compiled, Compiled] | None = op._backward_plans["handover"]
    return pair


def run_forward(
    op: Compiled, inputs: Sequence[Tensor], dtype: torch.dtype, axis: int
) -> list[Tensor]:
    """The result, and then the statistics."""
    kept = torch.float64 if inputs[0].dtype == torch.float64 else torch.float32
    return eager.run(op, inputs, [dtype, *[kept] * (len(op.results) - 1)], axis)
