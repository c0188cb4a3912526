"""What can be seen of CUDA tensors with no GPU: their way through PyTorch's fake tensors."""

import pytest
import torch
from torch._subclasses import FakeTensorMode

import tilerow as tr
import tilerow.torch
from tilerow._torch import function


def test_results_are_made_on_the_first_arguments_device():
    with FakeTensorMode():
        x = torch.empty(4, 8, dtype=torch.bfloat16, device="cuda")
        results = [*tr.add_rms_norm(x, x, eps=1e-3), tr.variance(x, dtype="f32")]
        with pytest.raises(ValueError, match="weight is on cpu, but x is on cuda:0"):
            tr.rms_norm(x, torch.empty(8))
    assert [result.device for result in results] == [x.device] * 3


def test_gradients_take_numbers_from_the_cpu():
    x, weight = torch.empty(4, 8, device="meta"), torch.empty(8, device="meta")
    inputs = [x, weight, torch.tensor(0.0), torch.tensor(1e-5)]
    found = function.gradients(tr.layer_norm, inputs, [True, True, False, False], [x], -1)
    assert [(each.device, each.shape) for each in found[:2]] == [
        (x.device, x.shape),
        (x.device, weight.shape),
    ]
