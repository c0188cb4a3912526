"""Stand-ins for CuPy and PyTorch, whose real selves need a real driver. Their memory is NumPy's."""

import ctypes
import weakref
from types import SimpleNamespace

import numpy as np
import pytest

import tilerow as tr
from stand_ins import STREAM, CupyArray, DeviceMemory, OnCuda
from tilerow import _core, _cupy


@pytest.fixture
def x():
    return np.random.default_rng(0).normal(size=(5, 24)).astype(np.float32)


@pytest.mark.usefixtures("cupy")
def test_cupy_arrays_run_on_their_devices_current_stream(driver, x):
    weight = np.arange(24)
    y = tr.rms_norm(CupyArray(x, 1), CupyArray(weight, 1), eps=0.5)
    assert (type(y), y.device.id, driver.cuda_double_last_stream()) == (CupyArray, 1, STREAM + 1)
    exact = x * weight / np.sqrt(np.mean(x.astype(float) ** 2, -1, keepdims=True) + 0.5)
    np.testing.assert_allclose(y.host, exact, rtol=1e-6)


@pytest.mark.usefixtures("cupy")
def test_cupy_arrays_take_every_option(x):
    out = CupyArray(np.empty(24, np.float64))
    mean, variance = tr.mean_variance(
        CupyArray(x), axis=0, keepdims=False, out=(None, out), dtype=("f16", None)
    )
    assert variance is out
    assert (mean.shape, mean.dtype) == ((24,), np.float16)
    np.testing.assert_allclose(mean.host, x.mean(0), rtol=1e-3)
    np.testing.assert_allclose(out.host, x.var(0, dtype=float), rtol=1e-6)


@pytest.mark.usefixtures("cupy")
def test_cupy_arrays_may_be_labels_and_indices(x):
    labels = CupyArray(x.argmin(-1).astype(np.uint16))
    loss = tr.cross_entropy(CupyArray(x), labels, ignore_index=np.int8(-1), keepdims=False)
    exact = np.log(np.exp(x, dtype=float).sum(-1)) - x.min(-1)
    np.testing.assert_allclose(loss.host, exact.astype(np.float32), rtol=1e-6, strict=True)
    index = tr.argmax(CupyArray(x))
    np.testing.assert_array_equal(index.host, x.argmax(-1, keepdims=True), strict=True)


def test_cupy_is_asked_for_its_nvrtc_before_the_launch_and_may_have_none(cupy, driver, x):
    streams_when_asked = []

    def fail_to_load():
        streams_when_asked.append(driver.cuda_double_last_stream())
        raise RuntimeError("CuPy failed to load libnvrtc.so.13")

    tr.max(CupyArray(x, 1))
    cupy.cuda.nvrtc.getVersion = fail_to_load
    np.testing.assert_array_equal(tr.max(CupyArray(x)).host, x.max(-1, keepdims=True))
    assert streams_when_asked == [STREAM + 1]


@pytest.mark.usefixtures("cupy")
def test_nothing_moves_between_devices_unasked(x):
    with pytest.raises(ValueError, match="weight is on cuda:1, but x is on cuda:0"):
        tr.rms_norm(CupyArray(x), CupyArray(x[0], 1))
    with pytest.raises(ValueError, match="weight is on the CPU, but x is on cuda:0"):
        tr.rms_norm(CupyArray(x), x[0])
    with pytest.raises(ValueError, match="weight is on a CUDA device, but x is on the CPU"):
        tr.rms_norm(x, CupyArray(x[0]))
    with pytest.raises(ValueError, match="out is on a CUDA device"):
        tr.rms_norm(x, out=CupyArray(x))
    with pytest.raises(TypeError, match="out must be a CuPy array"):
        tr.rms_norm(CupyArray(x), out=x)
    with pytest.raises(TypeError, match="must be a PyTorch tensor or a CuPy array"):
        tr.rms_norm(OnCuda(x))


@tr.op
def totals(x):
    sums = tr.column_sum(x)
    return sums, tr.sum(sums * sums)


def test_column_sums_borrow_cupys_memory_for_the_call_alone(cupy, x):
    loans = []

    def alloc(size):
        loans.append(weakref.ref(memory := DeviceMemory(size)))
        return memory

    cupy.cuda.alloc = alloc
    sums, squares = totals(CupyArray(x))
    exact = x.sum(0, dtype=float)
    np.testing.assert_allclose(sums.host.ravel(), exact, rtol=1e-6)
    np.testing.assert_allclose(squares.host, exact @ exact, rtol=1e-6)
    assert loans
    assert not any(loan() for loan in loans)


def test_an_allocators_own_exception_reaches_the_caller(cupy, x):
    class OutOfMemoryError(MemoryError):
        pass

    def alloc(size):
        raise OutOfMemoryError(size)

    cupy.cuda.alloc = alloc
    with pytest.raises(OutOfMemoryError):
        totals(CupyArray(x))


def run_totals(x, allocate):
    sums, squares = np.zeros(24, np.float32), np.zeros((), np.float32)
    views = [_cupy._view(CupyArray(each), "") for each in (x, sums, squares)]
    totals._kernel.run(tuple(views[:1]), tuple(views[1:]), -1, STREAM, allocate)
    return sums


@pytest.mark.usefixtures("driver")
def test_a_kernel_with_no_allocator_takes_the_drivers_memory(x):
    np.testing.assert_allclose(run_totals(x, None), x.sum(0, dtype=float), rtol=1e-6)


@pytest.mark.parametrize(
    ("loan", "error", "message"),
    [
        ((0, None), MemoryError, "allocator has no workspace of"),
        ((8, None), ValueError, "no multiple of 16"),
        (16, TypeError, "an address and its owner"),
    ],
)
def test_a_useless_loan_ends_the_call_before_any_launch(driver, x, loan, error, message):
    before = driver.cuda_double_launches()
    with pytest.raises(error, match=message):
        run_totals(x, lambda size: loan)
    assert driver.cuda_double_launches() == before


# ---- The extension's short way for PyTorch, through DLPack's table of C functions


class DLTensor(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.c_void_p),
        ("device", ctypes.c_int32 * 2),
        ("rank", ctypes.c_int32),
        ("dtype", ctypes.c_uint8 * 4),
        ("shape", ctypes.c_void_p),
        ("strides", ctypes.c_void_p),
        ("byte_offset", ctypes.c_uint64),
    )


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.py_object, ctypes.POINTER(DLTensor))
def borrow(tensor, out):
    shape = ctypes.addressof(tensor.sizes)
    out[0] = DLTensor(tensor.host.ctypes.data, (2, 2), tensor.host.ndim, (2, 32, 1, 0), shape)
    return 0


@ctypes.PYFUNCTYPE(ctypes.c_int, ctypes.c_int32, ctypes.c_int32, ctypes.POINTER(ctypes.c_void_p))
def current_stream(kind, device, out):
    out[0] = STREAM + 16 * kind + device
    return 0


_functions = (ctypes.cast(each, ctypes.c_void_p) for each in (borrow, current_stream))
TABLE = (ctypes.c_void_p * 7)(1, None, None, None, None, *_functions)
TABLE_NAME = b"dlpack_exchange_api"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, *[ctypes.c_void_p] * 3)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Tensor:
    """Dense f32, on cuda:2."""

    __dlpack_c_exchange_api__ = _new_capsule(TABLE, TABLE_NAME, None)
    requires_grad = False

    def __init__(self, host):
        self.host, self.sizes = host, (ctypes.c_int64 * host.ndim)(*host.shape)


def test_a_plain_call_runs_on_pytorchs_current_stream(driver, x):
    def no(*_):
        return False

    def empty_like(tensor):
        return Tensor(np.empty_like(tensor.host))

    forward_ad = SimpleNamespace(level=-1)
    parts = (no, no, empty_like, no, (), no, no, no)
    _core.lend_torch(Tensor, Tensor, (no,), forward_ad, *parts, "level", "requires_grad")
    y = tr.softmax(Tensor(x))
    assert driver.cuda_double_last_stream() == STREAM + 16 * 2 + 2
    odds = np.exp(x.astype(float))
    np.testing.assert_allclose(y.host, odds / odds.sum(-1, keepdims=True), rtol=1e-6)
