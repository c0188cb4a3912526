"""Running a norm and its replacement side by side, on inputs that tell formulas apart."""

import copy
import itertools
import math
import warnings

import torch
from torch import Tensor, nn

from tilerow.torch._modules import FLOAT_TYPES, LayerNorm, RMSNorm

# Above PyTorch's own f32 noise, and below the effect of dividing by 16,383 in place of 16,384.
_F32_TOLERANCE = 1e-5
# A gradient is a difference of like terms, so it is noisier.
_GRADIENT_TOLERANCE = 1e-3
# Norms written in Python round to a 16-bit type more than once.
_ROUNDINGS = 4


def find_difference(original: nn.Module, replacement: LayerNorm | RMSNorm) -> str | None:
    """How the two behave differently, or None. Only copies of them run."""
    with (
        torch.random.fork_rng(devices=[]),
        torch.inference_mode(False),
        torch.autocast("cpu", enabled=False),
        torch.device("cpu"),
        warnings.catch_warnings(action="ignore"),
    ):
        try:
            return _Probe(original, replacement).find_difference()
        except Exception as error:
            # The original is anybody's code, and may raise anything.
            summary = str(error).partition("\n")[0]
            return f"it could not be checked ({type(error).__name__}: {summary})"


def _close(expected: Tensor, actual: Tensor, tolerance: float) -> bool:
    return expected.shape == actual.shape and torch.allclose(
        actual.double(), expected.double(), rtol=tolerance, atol=tolerance, equal_nan=True
    )


def _rounding(dtype: torch.dtype) -> float:
    return max(_ROUNDINGS * torch.finfo(dtype).eps, _F32_TOLERANCE)


class _Probe:
    def __init__(self, original: nn.Module, replacement: LayerNorm | RMSNorm) -> None:
        self.original = copy.deepcopy(original)
        self.replacement = copy.deepcopy(replacement)
        self.generator = torch.Generator().manual_seed(0)
        shape = replacement.normalized_shape
        # A model's own weights may be all ones or zeros, which would hide how they are applied.
        self.parameters = {name: self.random(shape) for name, _ in replacement.named_parameters()}
        # Only rows near sqrt(eps) show where eps goes. Large ones show clamps, and the offset shows
        # whether the mean is subtracted.
        scales = [1.0, 100.0, 1e-3, math.sqrt(abs(replacement.eps or 1e-7))]
        self.scales = torch.tensor(scales).view(-1, *[1] * len(shape))
        self.rows = self.random((2, len(scales), *shape)) + 0.5

    def random(self, shape: tuple[int, ...]) -> Tensor:
        return torch.rand(shape, generator=self.generator, dtype=torch.float32) * 4 - 2

    def find_difference(self) -> str | None:
        for training in (False, True):
            self.original.train(training)
            if difference := self.compare_in_f32():
                return difference
        for input_type, weight_type in itertools.product(FLOAT_TYPES, repeat=2):
            if difference := self.compare_in(input_type, weight_type):
                return difference
        return None

    def load_parameters(self, dtype: torch.dtype) -> None:
        for name, values in self.parameters.items():
            parameter = nn.Parameter(values.to(dtype))
            setattr(self.original, name, parameter)
            setattr(self.replacement, name, parameter)

    def compare_in_f32(self) -> str | None:
        self.load_parameters(torch.float32)
        rows = self.rows.clone().requires_grad_()
        # Calling forward keeps the probes from global hooks.
        expected = self.original.forward((rows * self.scales).float())
        actual = self.replacement.forward((rows * self.scales).float())
        if not _close(expected, actual, _F32_TOLERANCE):
            return "it computes another formula"
        leaves = [rows, *self.replacement.parameters()]
        upstream = self.random(rows.shape)
        for wanted, found in zip(
            torch.autograd.grad(expected, leaves, upstream, materialize_grads=True),
            torch.autograd.grad(actual, leaves, upstream),
            strict=True,
        ):
            if not _close(wanted, found, _GRADIENT_TOLERANCE):
                return "it has other gradients"
        return None

    @torch.no_grad()
    def compare_in(self, input_type: torch.dtype, weight_type: torch.dtype) -> str | None:
        self.load_parameters(weight_type)
        x = (self.rows * self.scales).to(input_type)
        try:
            expected = self.original.forward(x.clone())
        except RuntimeError:
            # No working model depends on a mix of types that its norm refuses.
            return None
        actual = self.replacement.forward(x)
        case = f"for {input_type} input and {weight_type} weights"
        if expected.dtype != actual.dtype:
            return f"it returns {expected.dtype} {case}"
        if not _close(expected, actual, max(_rounding(input_type), _rounding(weight_type))):
            return f"it gives other values {case}"
        return None
