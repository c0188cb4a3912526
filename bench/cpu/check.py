"""A contender's error against the op's formula in f64."""

from typing import Any

import numpy as np

from .cases import DTYPES, LAYER_NORM_EPS, RMS_NORM_EPS, USER_OP, Array, Case
from .race import Contender

# These tell a wrong op from a right one. They are wide, because a peer that is left out for
# being merely inexact would flatter tilerow.
TOLERANCES = {"f32": 5e-3, "bf16": 4e-2}
ELEMENTS_CHECKED = 1 << 17


def rms(x: Array, eps: float = 0) -> Any:
    return np.sqrt(np.mean(x**2, -1, keepdims=True) + eps)


def exact(op: str, x: Array, *rest: Array) -> list[Array]:
    if op == "layer_norm":
        centered = x - x.mean(-1, keepdims=True)
        return [centered / rms(centered, LAYER_NORM_EPS) * rest[0] + rest[1]]
    if op == "rms_norm":
        return [x / rms(x, RMS_NORM_EPS) * rest[0]]
    if op == "add_rms_norm":
        return [*exact("rms_norm", x + rest[0], rest[1]), x + rest[0]]
    if op == USER_OP:
        return exact("rms_norm", x * rest[0] / (1 + np.exp(-rest[0])), rest[1])
    if op == "softmax":
        odds = np.exp(x - x.max(-1, keepdims=True))
        return [odds / odds.sum(-1, keepdims=True)]
    return [getattr(x, "var" if op == "variance" else op)(-1, keepdims=True)]


def as_array(result: Any) -> Array:
    if isinstance(result, np.ndarray):
        return result
    if result.element_size() == 2:  # a tensor of bf16, which PyTorch will not give to NumPy
        import torch

        result = result.view(torch.int16).numpy().view(DTYPES["bf16"])
    return np.asarray(result)


class Judge:
    """Knows the exact result on rows spread over the case, with the first and the last."""

    def __init__(self, case: Case) -> None:
        self.case = case
        count, width = self.as_rows(case.inputs[0]).shape
        picked = min(count, max(2, ELEMENTS_CHECKED // width))
        self.rows = np.linspace(0, count - 1, picked).astype(int)
        inputs = [self.pick(each) if each.ndim == 2 else each for each in case.inputs]
        self.exact = exact(case.op, *(each.astype(np.float64) for each in inputs))
        # As in docs/accuracy.md. An exact 0 has no scale, so there the error is absolute.
        scales = [np.maximum(np.abs(each), rms(each)) for each in self.exact]
        if case.op in ("sum", "mean"):
            scales = exact(case.op, np.abs(inputs[0].astype(np.float64)))
        self.scales = [np.where(each > 0, each, 1) for each in scales]

    def as_rows(self, array: Array) -> Array:
        return array.T if self.case.axis == 0 else array

    def pick(self, array: Array) -> Any:
        return self.as_rows(array)[self.rows]

    def error(self, contender: Contender) -> float:
        """The worst relative error; inf for a NaN, or for results of the wrong shape or type."""
        for output in self.case.outputs:  # so that nobody passes on what the last one wrote
            self.as_rows(output)[self.rows] = np.nan
        contender.enter()
        returned = contender.results()
        results = returned if isinstance(returned, tuple | list) else [returned]
        arrays = [as_array(each) for each in results]
        if [(a.shape, a.dtype) for a in arrays] != [(a.shape, a.dtype) for a in self.case.outputs]:
            return np.inf
        errors = [
            np.max(np.abs(self.pick(array).astype(np.float64) - expected) / scale)
            for array, expected, scale in zip(arrays, self.exact, self.scales, strict=True)
        ]
        return float(np.nan_to_num(np.max(errors), nan=np.inf, posinf=np.inf))

    def accepts(self, contender: Contender) -> bool:
        return self.error(contender) <= TOLERANCES[self.case.dtype]
