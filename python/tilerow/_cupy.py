"""Calls with CUDA memory in them whose first argument is no PyTorch tensor."""

from __future__ import annotations

import contextlib
import functools
import sys
from typing import Any

from tilerow import _numpy
from tilerow._call import Call
from tilerow._compiled import Compiled
from tilerow._cuda import DeviceView, dtype_number, is_on_cuda
from tilerow._flat_rows import FlatRows
from tilerow._kinds import result_shape


def _view(array: Any, label: str) -> DeviceView:
    if any(stride % array.itemsize for stride in array.strides):
        raise ValueError(f"{label} has strides that are not whole elements")
    strides = tuple(stride // array.itemsize for stride in array.strides)
    dtype = dtype_number(array.dtype.name)
    return DeviceView(array.data.ptr, dtype, array.device.id, tuple(array.shape), strides)


def _as_input(cupy: Any, value: Any, label: str) -> Any:
    """An array that the library can read; or one on the host, which it takes only for a number."""
    if isinstance(value, cupy.ndarray):
        return value.astype(_numpy.read_type(value.dtype, label), copy=False)
    if is_on_cuda(value):
        raise TypeError(f"{label} must be a CuPy array, like the first argument")
    return _numpy.as_input(value, label)


def _target(cupy: Any, call: Call, index: int, first: Any) -> Any:
    """Where a result goes, with its axes kept."""
    name, out = call.op.name, call.outs[index]
    shape = result_shape(call.op.results[index].kind, first.shape, call.axes)
    if out is None:
        return cupy.empty(shape, _numpy.result_type(call, index, first.dtype))
    if not isinstance(out, cupy.ndarray):
        raise TypeError(f"{name}: out must be a CuPy array, like the first argument")
    _numpy.check_out_type(out.dtype, f"{name}: out")
    call.check_out(index, shape, _numpy.wanted_type(call, index, first.dtype))
    return cupy.expand_dims(out, call.axes) if call.drops_axis(index) else out


def _load_nvrtc(cupy: Any) -> None:
    """CuPy loads its NVRTC only on first use, and from places where the library does not look."""
    # If CuPy has none, the library still searches for itself.
    with contextlib.suppress(RuntimeError):
        cupy.cuda.nvrtc.getVersion()


def _workspace(cupy: Any, size: int) -> tuple[int, object]:
    memory = cupy.cuda.alloc(size)
    return memory.ptr, memory


def _queue(cupy: Any, op: Compiled, inputs: list[Any], targets: list[Any], axis: int) -> None:
    op._kernel.run(
        tuple(
            _view(value, f"{op.name}: {parameter.name}")
            if isinstance(value, cupy.ndarray)
            else value
            for value, parameter in zip(inputs, op.parameters, strict=True)
        ),
        tuple(_view(target, f"{op.name}: out") for target in targets),
        axis,
        cupy.cuda.get_current_stream().ptr,
        functools.partial(_workspace, cupy),
    )


def _queue_flat(cupy: Any, call: Call, inputs: list[Any], targets: list[Any]) -> None:
    """A device takes several axes only as one. A target with no such view gets a copy."""
    for value, parameter in zip(inputs, call.op.parameters, strict=True):
        if not (value is None or value.ndim == 0 or isinstance(value, cupy.ndarray)):
            raise ValueError(
                f"{call.op.name}: {parameter.name} is on the CPU, "
                f"but {call.op.parameters[0].name} is on cuda:{inputs[0].device.id}"
            )
    flat = FlatRows(call, inputs[0].shape, cupy.transpose, cupy.broadcast_to)
    inputs = flat.flatten_inputs(inputs)
    kinds = [result.kind for result in call.op.results]
    shapes = [result_shape(kind, inputs[0].shape, flat.axis) for kind in kinds]
    is_direct = [
        out is None and (kind != "full" or flat.keeps_order)
        for out, kind in zip(call.outs, kinds, strict=True)
    ]
    written = [
        target.reshape(shapes[i]) if is_direct[i] else cupy.empty(shapes[i], target.dtype)
        for i, target in enumerate(targets)
    ]
    _queue(cupy, call.op, inputs, written, flat.axis)
    for index, target in enumerate(targets):
        if not is_direct[index]:
            cupy.copyto(target, flat.restore(written[index], kinds[index]))


def _run(cupy: Any, call: Call) -> Any:
    op = call.op
    inputs = [
        _as_input(cupy, value, f"{op.name}: {parameter.name}")
        for value, parameter in zip(call.inputs, op.parameters, strict=True)
    ]
    call.check_axis(inputs[0].ndim)
    targets = [_target(cupy, call, index, inputs[0]) for index in range(len(op.results))]
    if len(call.axes) == 1:
        _queue(cupy, op, inputs, targets, call.axes[0])
    else:
        _queue_flat(cupy, call, inputs, targets)
    shaped = [x.squeeze(call.axes) if call.drops_axis(i) else x for i, x in enumerate(targets)]
    return call.returned(
        [x if out is None else out for x, out in zip(shaped, call.outs, strict=True)]
    )


def call_on_cupy(call: Call) -> Any:
    """Other arrays are refused, since NumPy might copy them to the host unasked."""
    op, first = call.op, call.inputs[0]
    cupy = sys.modules.get("cupy")
    if cupy is not None and isinstance(first, cupy.ndarray):
        _load_nvrtc(cupy)
        with cupy.cuda.Device(first.device.id):
            return _run(cupy, call)
    first_name = op.parameters[0].name
    if is_on_cuda(first):
        raise TypeError(
            f"{op.name}: {first_name} is on a CUDA device, where it must be a PyTorch tensor or a "
            "CuPy array; the from_dlpack of either makes one without a copy"
        )
    pairs = zip(op.parameters, call.inputs, strict=True)
    name = next((parameter.name for parameter, value in pairs if is_on_cuda(value)), "out")
    raise ValueError(f"{op.name}: {name} is on a CUDA device, but {first_name} is on the CPU")
