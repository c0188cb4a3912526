"""What is timed: the ops, types and shapes, and the buffers that every contender shares."""

import functools
import math
import mmap
from dataclasses import dataclass
from typing import Any

import ml_dtypes
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Shape = tuple[int, int]

USER_OP = "gated_norm"
OPS = ["layer_norm", "rms_norm", "add_rms_norm", "softmax", "variance", USER_OP]
DTYPES = {"f32": np.dtype(np.float32), "bf16": np.dtype(ml_dtypes.bfloat16)}
BEYOND_CACHE = (8192, 4096)
SHAPES = [(1, 4096), (4096, 64), (128, 768), (2048, 1024), (1000, 1001), BEYOND_CACHE, (4, 1 << 20)]
VOCABULARY = (16, 151936)

REDUCTIONS = {"variance", "sum", "mean", "max"}
LAYER_NORM_EPS, RMS_NORM_EPS = 1e-5, 1e-6  # tilerow's defaults


@dataclass(frozen=True)
class Case:
    op: str
    dtype: str
    inputs: tuple[Array, ...]
    outputs: tuple[Array, ...]
    axis: int = -1

    @property
    def full_inputs(self) -> list[Array]:
        return [each for each in self.inputs if each.ndim == 2]

    def weights_in(self, dtype: str) -> list[Array]:
        """Copies of the per-column inputs, which follow the full ones."""
        return [aligned_copy(each, dtype) for each in self.inputs if each.ndim == 1]


@dataclass(frozen=True)
class TrainingCase:
    """A forward call, and the backward pass from the gradient of its one result."""

    forward: Case
    incoming: Array
    gradients: tuple[Array, ...]  # one for each input


def aligned(shape: tuple[int, ...], dtype: str) -> Array:
    """Zeros that start on a page, so that no run is luckier in where its buffers lie."""
    size = math.prod(shape) * DTYPES[dtype].itemsize
    block = np.zeros(size + mmap.PAGESIZE, np.uint8)
    start = -block.ctypes.data % mmap.PAGESIZE
    return np.ndarray(shape, DTYPES[dtype], block, start)


def aligned_copy(values: Array, dtype: str) -> Array:
    array = aligned(values.shape, dtype)
    array[...] = values
    return array


@functools.lru_cache(maxsize=1)
def buffers(shape: Shape, dtype: str) -> tuple[Array, ...]:
    rng = np.random.default_rng(0)
    shapes = [shape, shape, shape[1:], shape[1:]]
    inputs = [aligned_copy(rng.standard_normal(each, np.float32), dtype) for each in shapes]
    return *inputs, aligned(shape, dtype), aligned(shape, dtype)


def make_case(op: str, dtype: str, shape: Shape, axis: int = -1) -> Case:
    x, other, weight, bias, y, total = buffers(shape, dtype)
    inputs = {
        "layer_norm": (x, weight, bias),
        "rms_norm": (x, weight),
        "add_rms_norm": (x, other, weight),
        USER_OP: (x, other, weight),
    }.get(op, (x,))
    if op in REDUCTIONS:
        y = aligned((1, shape[1]) if axis == 0 else (shape[0], 1), dtype)
    return Case(op, dtype, inputs, (y, total) if op == "add_rms_norm" else (y,), axis)


@functools.lru_cache(maxsize=1)
def training_buffers(shape: Shape, dtype: str) -> tuple[Array, ...]:
    """An incoming gradient, and room for those of two full inputs."""
    incoming = np.random.default_rng(1).standard_normal(shape, np.float32)
    return aligned_copy(incoming, dtype), aligned(shape, dtype), aligned(shape, dtype)


def for_training(case: Case) -> TrainingCase:
    incoming, *full = training_buffers(case.inputs[0].shape, case.dtype)
    per_column = [aligned(each.shape, case.dtype) for each in case.inputs if each.ndim == 1]
    return TrainingCase(case, incoming, (*full[: len(case.full_inputs)], *per_column))
