"""What a tensor holds, as the library can read it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.autograd import forward_ad

from tilerow._compiled import Compiled

FLOAT_TYPES = {
    torch.float32: "float32",
    torch.bfloat16: "bfloat16",
    torch.float16: "float16",
    torch.float64: "float64",
}

# A way to run an op. It takes the op, its inputs, its results' types and the axis.
Run = Callable[[Compiled, Sequence[Tensor], Sequence[torch.dtype], int], list[Tensor]]


def type_names(dtypes: Sequence[torch.dtype]) -> list[str]:
    """As the custom op takes them, since torch.export cannot save a list of types."""
    return [FLOAT_TYPES[dtype] for dtype in dtypes]


def device_for_numbers(first: Tensor) -> torch.device | str:
    # A number on the CPU costs no kernel of its own, but would keep a compiled graph from being
    # captured as a CUDA graph.
    return first.device if first.is_cuda and torch.compiler.is_compiling() else "cpu"


def has_derivative(tensor: Tensor) -> bool:
    """Whether anything is keeping a derivative of this tensor, now."""
    return (
        (tensor.requires_grad and torch.is_grad_enabled())
        or torch._C._are_functorch_transforms_active()
        or forward_ad.unpack_dual(tensor).tangent is not None  # type: ignore[no-untyped-call]
    )


def beside_array(tensor: Tensor, label: str) -> NDArray[Any]:
    """A tensor's values, for a call whose result is no tensor and so can carry no gradient."""
    if has_derivative(tensor):
        raise TypeError(
            f"{label} requires a gradient, which would be lost because the first argument is not "
            "a PyTorch tensor; make it one, or detach this"
        )
    values = as_floats(tensor, label).detach().resolve_neg()
    return (values.float() if values.dtype == torch.bfloat16 else values).numpy()


def as_floats(tensor: Tensor, label: str) -> Tensor:
    if tensor.layout != torch.strided or tensor.is_nested or tensor.is_quantized:
        raise TypeError(f"{label} must be a dense tensor")
    if tensor.dtype in FLOAT_TYPES:
        return tensor
    if tensor.is_floating_point() or tensor.is_complex():
        raise TypeError(
            f"{label} holds {tensor.dtype}, but must hold f32, bf16, f16, f64 or integers"
        )
    return tensor.double()
