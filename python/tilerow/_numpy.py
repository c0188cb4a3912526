"""Calls on NumPy arrays, and on whatever can be viewed as one."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilerow._call import Call, dtype_name
from tilerow._kinds import result_shape


def is_float_type(dtype: np.dtype[Any]) -> bool:
    return dtype.type in (np.float32, np.float64, np.float16) or dtype.name == "bfloat16"


def computed_type(dtype: np.dtype[Any], label: str) -> np.dtype[Any]:
    """The float type that values of this type are read as."""
    if dtype.kind in "biu":
        return np.dtype(np.float64)
    if not is_float_type(dtype):
        raise TypeError(f"{label} holds {dtype}, but must hold f32, bf16, f16, f64 or integers")
    return np.dtype(dtype.type)


def result_type(requested: Any, default: np.dtype[Any], op_name: str) -> np.dtype[Any]:
    if requested is None:
        return default
    name = dtype_name(requested)
    if isinstance(name, str) and name == "bfloat16":
        return _bfloat16()
    dtype: np.dtype[Any] = np.dtype(name)
    if not is_float_type(dtype):
        raise TypeError(f"{op_name}: dtype is {dtype}, but must be f32, bf16, f16 or f64")
    return dtype


def _bfloat16() -> np.dtype[Any]:
    try:
        import ml_dtypes
    except ImportError:
        raise TypeError("a NumPy array can hold bf16 only if ml_dtypes is installed") from None
    dtype: np.dtype[Any] = np.dtype(ml_dtypes.bfloat16)
    return dtype


def _is_viewable(array: NDArray[Any]) -> bool:
    return array.dtype.isnative and all(stride % array.itemsize == 0 for stride in array.strides)


def _view(value: Any, label: str) -> NDArray[Any]:
    """`value` as a plain ndarray, without a copy where it has memory to share."""
    masked = sys.modules.get("numpy.ma")
    items = value if isinstance(value, list | tuple) else [value]
    if masked is not None and any(isinstance(item, masked.MaskedArray) for item in items):
        raise TypeError(
            f"{label} is a masked array, whose mask would be ignored; use its filled() method"
        )
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        from tilerow._torch.values import beside_array

        return beside_array(value, label)
    if not isinstance(value, np.ndarray) and hasattr(value, "__dlpack__"):
        try:
            return np.from_dlpack(value)
        except (BufferError, RuntimeError) as error:
            # NumPy declines bf16, which the producer may still give as an ml_dtypes array.
            if not hasattr(value, "__array__"):
                raise TypeError(f"{label} cannot be read through DLPack: {error}") from error
    return np.asarray(value)


def as_input(value: Any, label: str) -> Any:
    """None, or an array that the library can read."""
    if value is None:
        return None
    array = _view(float(value) if isinstance(value, int) else value, label)
    dtype = computed_type(array.dtype, label)
    return array if dtype == array.dtype and _is_viewable(array) else array.astype(dtype)


def _view_of_out(out: Any, label: str) -> NDArray[Any]:
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(out, torch.Tensor):
        raise TypeError(f"{label} is a PyTorch tensor, so the first argument must be one too")
    if not isinstance(out, np.ndarray) and not hasattr(out, "__dlpack__"):
        try:
            out = memoryview(out)
        except TypeError:
            raise TypeError(f"{label} must be an array, not {type(out).__name__}") from None
    array = _view(out, label)
    if not is_float_type(array.dtype):
        raise TypeError(f"{label} holds {array.dtype}, but must hold f32, bf16, f16 or f64")
    if not array.flags.writeable:
        raise ValueError(f"{label} is read-only")
    return array


def _target(call: Call, index: int, first: NDArray[Any]) -> NDArray[Any]:
    """Where a result goes, with its axis kept."""
    kind = call.op.results[index].kind
    shape = result_shape(kind, first.shape, call.axis)
    dtype = result_type(call.dtypes[index], first.dtype, call.op.name)
    out = call.outs[index]
    if out is None:
        keeps_order = kind == "full" and 0 not in first.strides
        return np.empty_like(first, dtype) if keeps_order else np.empty(shape, dtype)
    call.check_out(index, shape, None if call.dtypes[index] is None else dtype)
    return np.expand_dims(out, call.axis) if call.drops_axis(index) else out


def _like(model: Any, array: NDArray[Any]) -> Any:
    """A new result, as the kind of array that `model` is, if that kind says how to make one."""
    if isinstance(model, np.ndarray | np.generic) or not hasattr(model, "__array_namespace__"):
        return array
    return model.__array_namespace__().asarray(array)


def read_inputs(call: Call) -> tuple[Any, ...]:
    """The call's inputs as the library takes them, once the first is known to have the axis."""
    inputs = tuple(
        as_input(value, f"{call.op.name}: {parameter.name}")
        for value, parameter in zip(call.inputs, call.op.parameters, strict=True)
    )
    call.check_axis(inputs[0].ndim)
    return inputs


def call_on_arrays(call: Call) -> Any:
    op, given_outs = call.op, call.outs
    inputs = read_inputs(call)
    call.outs = tuple(o if o is None else _view_of_out(o, f"{op.name}: out") for o in given_outs)
    targets = [_target(call, index, inputs[0]) for index in range(len(op.results))]
    written = tuple(
        target if _is_viewable(target) else np.empty(target.shape, target.dtype.newbyteorder("="))
        for target in targets
    )
    op._kernel.run(inputs, written, call.axis)

    results = []
    for index, target in enumerate(targets):
        if written[index] is not target:
            target[...] = written[index]
        if given_outs[index] is not None:
            results.append(given_outs[index])
        else:
            result = target.squeeze(call.axis)[()] if call.drops_axis(index) else target
            results.append(_like(call.inputs[0], result))
    return call.returned(results)


def check_shapes(call: Call, shapes: list[tuple[int, ...] | None]) -> None:
    """Raise the library's error for inputs of these shapes, which need not be in memory."""
    stand_ins = tuple(shape if shape is None else np.broadcast_to(0.0, shape) for shape in shapes)
    try:
        call.op._kernel.run(stand_ins, call.op._no_results, call.axis)
    except TypeError:
        # Inputs are checked first, so this is the complaint that there are no outputs.
        return
