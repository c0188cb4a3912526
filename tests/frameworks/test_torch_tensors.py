"""PyTorch tensors go in and come out."""

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import tilerow as tr
from torch_references import REFERENCES, as_tuple, inputs_for, randoms


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("name", REFERENCES)
def test_op_matches_pytorch_in_f64(name, dtype):
    inputs = inputs_for(name, width=67, dtype=dtype)
    exact = as_tuple(REFERENCES[name](*[tensor.double() for tensor in inputs]))
    assert_close(as_tuple(getattr(tr, name)(*inputs)), [result.to(dtype) for result in exact])


@pytest.mark.parametrize("axis", [0, 1, -1])
def test_views_work_along_any_axis(axis):
    x = randoms((6, 7, 8))[0].permute(2, 0, 1)[1:, ::2, 2:]
    assert_close(tr.softmax(x, axis=axis), x.softmax(axis))
    assert_close(tr.sum(x, axis=axis, keepdims=False), x.sum(axis))


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_a_call_with_out_allocates_no_tensor(dtype):
    x, out = randoms((64, 64), (64, 64), dtype=dtype)
    with torch.profiler.profile(profile_memory=True) as profile:
        assert tr.softmax(x.T, out=out) is out
        small = torch.empty(8, dtype=torch.uint8)
    assert max(event.cpu_memory_usage for event in profile.events()) == small.nbytes
    assert_close(out, x.T.double().softmax(-1).to(dtype))


@pytest.mark.parametrize("dtype", [torch.bool, torch.uint8, torch.int16, torch.int64])
def test_integer_tensors_are_computed_as_f64(dtype):
    assert_close(tr.mean(torch.tensor([1, 0, 1, 1], dtype=dtype)), torch.tensor([0.75]).double())


def test_a_negative_bit_is_honoured():
    real, imaginary = randoms((3, 5), (3, 5))
    view = torch.complex(real, imaginary).conj().imag
    assert view.is_neg()
    assert_close(tr.softmax(view), (-imaginary).softmax(-1))
    assert_close(tr.rms_norm(real, view[0]), REFERENCES["rms_norm"](real, -imaginary[0]))
    assert_close(tr.rms_norm(real.numpy(), view[0]), tr.rms_norm(real, -imaginary[0]).numpy())


def test_parameters_and_subclasses_are_tensors():
    class Tagged(torch.Tensor):
        pass

    (x,) = randoms((3, 5))
    y = tr.softmax(torch.nn.Parameter(x))
    assert (type(y), y.requires_grad) == (torch.Tensor, True)
    assert_close(y, x.softmax(-1))
    assert_close(tr.softmax(x.as_subclass(Tagged)).as_subclass(torch.Tensor), x.softmax(-1))


def test_the_first_argument_sets_the_kind_of_the_result():
    x, weight = randoms((3, 5), (5,))
    expected = REFERENCES["rms_norm"](x, weight)
    assert_close(tr.rms_norm(x, weight.numpy()), expected)
    assert_close(tr.rms_norm(x, weight.tolist()), expected)
    y = tr.rms_norm(x.numpy(), weight)
    assert type(y) is np.ndarray
    assert_close(y, expected.numpy())


def test_dtype_takes_pytorchs_types():
    (x,) = randoms((3, 5))
    results = tr.mean_variance(x, dtype=(torch.bfloat16, None))
    assert_close(results, (x.mean(-1, True).bfloat16(), x.var(-1, correction=0, keepdim=True)))


def test_no_rows_give_an_empty_tensor():
    assert tr.mean(torch.zeros(0, 4)).shape == (0, 1)


def test_the_default_device_does_not_move_a_result():
    (x,) = randoms((3, 5))
    with torch.device("meta"):
        y = tr.softmax(x)
    assert_close(y, x.softmax(-1))


@pytest.mark.parametrize("x", [torch.ones(2, 2, dtype=torch.complex64), torch.eye(2).to_sparse()])
def test_complex_and_sparse_tensors_are_refused(x):
    with pytest.raises(TypeError, match=r"\bx\b"):
        tr.softmax(x)


def test_a_wrong_width_has_the_message_of_the_c_library():
    with pytest.raises(ValueError, match="weight has 4 elements, but the rows of x have 5"):
        tr.layer_norm(*randoms((3, 5), (4,), requires_grad=True))
