"""Prints what a backward pass adds to this process's peak memory, over its gradients' size."""

import ctypes
import json
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

import tilerow as tr

from ..cases import TrainingCase, for_training, make_case
from ..faces import python_op
from ..peers.torch_eager import formula, forward_and_backward, leaves, tensors

WARM_UP_ROWS = 2  # enough to load the kernels, and too few to leave scratch behind


def status_bytes(field: str) -> int:
    [kibibytes] = re.findall(rf"{field}:\s+(\d+) kB", Path("/proc/self/status").read_text())
    return 1024 * int(kibibytes)


def backward_peak(function: Callable[..., Any], training: TrainingCase) -> float:
    arrays = training.forward.inputs
    few_rows = [each[:WARM_UP_ROWS] if each.ndim == 2 else each for each in arrays]
    forward_and_backward(function, few_rows, training.incoming[:WARM_UP_ROWS])()

    inputs = leaves(arrays)
    result = function(*inputs)
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # starts the peak again from here
    before = status_bytes("VmRSS")
    gradients = torch.autograd.grad(result, inputs, tensors([training.incoming]))
    return (status_bytes("VmHWM") - before) / sum(each.nbytes for each in gradients)


def main(op: str, dtype: str, rows: str, width: str, threads: str) -> None:
    torch.set_num_threads(int(threads))
    tr.set_num_threads(int(threads))
    case = make_case(op, dtype, (int(rows), int(width)))
    training, functions = for_training(case), {"tilerow": python_op(op), "PyTorch": formula(case)}
    print(json.dumps({name: backward_peak(each, training) for name, each in functions.items()}))


if __name__ == "__main__":
    main(*sys.argv[1:])
