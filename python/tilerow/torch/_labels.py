"""What the losses share: the check of their labels, and their reductions."""

import torch
from torch import Tensor

REDUCTIONS = ("none", "mean", "sum")


def check_range(labels: Tensor, classes: int, ignore_index: int) -> None:
    """Raise on the CPU. A GPU would have to be waited for, so there the loss is NaN."""
    if not labels.is_cpu:
        return
    is_bad = ((labels < 0) | (labels >= classes)) & (labels != ignore_index)
    if torch.compiler.is_compiling() or torch._C._len_torch_dispatch_stack():
        torch._assert_async(~is_bad.any(), "Target is out of bounds.")
    elif is_bad.any():
        raise IndexError(f"Target {labels[is_bad][0].item()} is out of bounds.")


def reduce(losses: Tensor, labels: Tensor, ignore_index: int, reduction: str) -> Tensor:
    if reduction == "none":
        return losses
    return losses.sum() if reduction == "sum" else mean(losses.sum(), labels, ignore_index)


def mean(total: Tensor, labels: Tensor, ignore_index: int) -> Tensor:
    """As in PyTorch, the mean of no losses is NaN, and its gradients are zeros."""
    count = (labels != ignore_index).sum()
    return torch.where(count == 0, torch.nan, total / count.clamp(min=1))
