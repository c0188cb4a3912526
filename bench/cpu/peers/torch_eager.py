"""PyTorch's own ops. Only some take `out=`."""

import functools
import warnings
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F

from ..cases import LAYER_NORM_EPS, RMS_NORM_EPS, Array, Case, TrainingCase
from ..race import Contender, from_python

# Said of f32 weights on bf16 rows. That call is raced against the one with bf16 weights.
warnings.filterwarnings("ignore", "Mismatch dtype between input and weight")


def version() -> str:
    return str(torch.__version__)


def tensors(arrays: Iterable[Array]) -> tuple[torch.Tensor, ...]:
    return tuple(
        torch.from_numpy(each.view(np.int16)).view(torch.bfloat16)
        if each.itemsize == 2
        else torch.from_numpy(each)
        for each in arrays
    )


def formula(case: Case) -> Callable[..., Any]:
    width, dim = case.inputs[0].shape[1:], case.axis

    def add_rms_norm(x: Any, residual: Any, weight: Any) -> Any:
        total = x + residual
        return F.rms_norm(total, width, weight, RMS_NORM_EPS), total

    formulas: dict[str, Callable[..., Any]] = {
        "layer_norm": lambda x, weight, bias: F.layer_norm(x, width, weight, bias, LAYER_NORM_EPS),
        "rms_norm": lambda x, weight: F.rms_norm(x, width, weight, RMS_NORM_EPS),
        "add_rms_norm": add_rms_norm,
        "gated_norm": lambda x, gate, w: F.rms_norm(x * F.silu(gate), width, w, RMS_NORM_EPS),
        "softmax": lambda x: torch.softmax(x, dim),
        "variance": lambda x: torch.var(x, dim, correction=0, keepdim=True),
        "sum": lambda x: torch.sum(x, dim, keepdim=True),
        "mean": lambda x: torch.mean(x, dim, keepdim=True),
        "max": lambda x: torch.amax(x, dim, keepdim=True),
    }
    return formulas[case.op]


def on_threads(call: Callable[[], object], threads: int) -> Contender:
    return from_python(call, ("openmp", threads), functools.partial(torch.set_num_threads, threads))


def contenders(case: Case, threads: int) -> dict[str, Contender]:
    inputs, (y, *_), dim = tensors(case.inputs), tensors(case.outputs), case.axis
    calls: dict[str, Callable[[], object]] = {"new": functools.partial(formula(case), *inputs)}
    if case.dtype != "f32" and (weights := case.weights_in("f32")):
        mixed = tensors([*case.full_inputs, *weights])
        calls["new, f32 weights"] = functools.partial(formula(case), *mixed)
    x = inputs[0]
    if case.op == "softmax":
        calls["out"] = lambda: torch.softmax(x, dim, out=y)
    if case.op == "variance":
        calls["out"] = lambda: torch.var(x, dim, correction=0, keepdim=True, out=y)
    return {mode: on_threads(call, threads) for mode, call in calls.items()}


def leaves(arrays: Iterable[Array]) -> list[torch.Tensor]:
    return [each.requires_grad_() for each in tensors(arrays)]


def forward_and_backward(
    function: Callable[..., Any], arrays: Iterable[Array], incoming: Array
) -> Callable[[], object]:
    inputs, gradients = leaves(arrays), tensors([incoming])
    return lambda: torch.autograd.grad(function(*inputs), inputs, gradients)


def training_contenders(training: TrainingCase, threads: int) -> dict[str, Contender]:
    case = training.forward
    ways = {"new": list(case.inputs)}
    if case.dtype != "f32" and (weights := case.weights_in("f32")):
        ways["new, f32 weights"] = [*case.full_inputs, *weights]
    return {
        way: on_threads(forward_and_backward(formula(case), inputs, training.incoming), threads)
        for way, inputs in ways.items()
    }
