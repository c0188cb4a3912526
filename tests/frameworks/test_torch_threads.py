"""Calls on tensors run on PyTorch's own threads. The test runs this as a script, for a new pool."""

import os
import signal
import subprocess
import sys

import torch

import tilerow as tr


def thread_count():
    return len(os.listdir("/proc/self/task"))


def forward_and_backward(x, weight):
    result = tr.layer_norm(x, weight)
    return [
        each.detach().numpy() for each in (result, *torch.autograd.grad(result, (x, weight), x))
    ]


def have_same_bits(found, expected):
    return all(a.tobytes() == b.tobytes() for a, b in zip(found, expected, strict=True))


def holds_in_a_child(check):
    if os.fork() == 0:
        signal.alarm(60)
        os._exit(not check())
    return os.wait()[1] == 0


def check_all():
    torch.set_num_threads(3)
    torch.manual_seed(0)
    inputs = [(torch.randn(shape) * 2).requires_grad_() for shape in [(512, 512), (512,)]]
    x, weight = (each.detach() for each in inputs)
    tr.set_num_threads(2)
    assert holds_in_a_child(lambda: tr.layer_norm(x).shape == x.shape)  # its first tensor

    tr.set_num_threads(1)
    expected, before = forward_and_backward(*inputs), thread_count()

    for threads in (2, 8):
        tr.set_num_threads(threads)
        assert have_same_bits(forward_and_backward(*inputs), expected)
        tr.layer_norm(inputs[0].detach(), dtype=torch.float64)  # not the extension's short way
        assert thread_count() == before

    assert holds_in_a_child(
        lambda: have_same_bits([tr.layer_norm(x, weight).numpy()], expected[:1])
    )

    torch.set_num_threads(1)
    assert have_same_bits(forward_and_backward(*inputs), expected)
    assert thread_count() > before


def test_no_second_pool_starts_unless_pytorch_has_one_thread_or_the_process_has_forked():
    subprocess.run([sys.executable, __file__], check=True)


if __name__ == "__main__":
    check_all()
