"""Checks a call's arguments against each other, and settles what its results are to be.

Nothing is allocated here. This file is the same for every op.
"""

from __future__ import annotations

import math
import numbers
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

import ttnn

from .forms import (
    TTNN_TYPES,
    is_tiled,
    layout_name,
    read_core_grid,
    read_sharding,
    read_shards,
    read_tensor,
    read_type,
    spelled,
)
from .plan_types import TILE_SIDE, Operand, Plan, Result
from .shares import Call, Form, Shards, variant_for

FIDELITIES = ("LoFi", "HiFi2", "HiFi3", "HiFi4")
WIDEST_BF16_INDEXED_ROW = 257  # bf16 holds every whole number up to 256


class Argument(NamedTuple):
    """A checked operand."""

    label: str
    kind: str
    # A tensor; or a Scalar's bits; or the number to spread into a tensor; or None, for a result
    # that is still to be allocated.
    value: Any
    shape: list[int]
    form: Form | None
    memory_config: Any


def _shape_of(kind: str, full: Sequence[int]) -> list[int]:
    if kind == "PerColumn":
        return [1, full[-1]]
    return [*full[:-1], 1 if kind == "PerRow" else full[-1]]


def _usual_type(kind: str, dtype: Any) -> Any:
    """Only a full tensor can be bfloat8_b."""
    return ttnn.bfloat16 if dtype is ttnn.bfloat8_b and kind != "full" else dtype


def _read_first(plan: Plan, tensor: Any) -> Argument:
    label = f"{plan.name}: {plan.parameters[0].name}"
    shape, form = read_tensor(label, "full", tensor, least_rank=2)
    rows = math.prod(shape[:-1])
    if shape[-1] == 0:
        raise ValueError(f"{label} has shape {shape}, but needs at least one column")
    if shape[-1] > plan.largest_width:
        raise ValueError(
            f"{plan.name}: rows have {shape[-1]} elements, and the limit is {plan.largest_width}"
        )
    if rows > plan.most_rows:
        raise ValueError(f"{label} has {rows} rows, and the limit is {plan.most_rows}")
    return Argument(label, "full", tensor, shape, form, tensor.memory_config())


def _is_flat(given: list[int], full: list[int]) -> bool:
    """Whether it is the full shape without its last axis, but for ones in front."""
    rank = max(len(given), len(full))
    return ([1] * rank + given)[-rank:] == ([1] * rank + full[:-1])[-rank:]


def _is_folded(tensor: Any, width: int) -> bool:
    """Whether it is one row of weights as sticks of 32, as TTNN's own norms take them."""
    shape: list[int] = [1, *tensor.shape]
    *batch, sticks, length = shape
    is_one_row = math.prod(batch) == 1 and sticks * length == width
    return is_one_row and length == TILE_SIDE and not is_tiled(tensor)


def _read_other(label: str, kind: str, tensor: Any, first: Argument, is_input: bool) -> Argument:
    given, form = read_tensor(label, kind, tensor)
    shape = _shape_of(kind, first.shape)
    fits = given == shape or (kind == "PerColumn" and given[-1] == math.prod(given) == shape[-1])
    if not fits and is_input and kind == "PerColumn" and _is_folded(tensor, shape[-1]):
        form = form._replace(storage="flat")
    elif not fits and is_input and kind == "PerRow" and _is_flat(given, first.shape):
        if is_tiled(tensor):
            raise ValueError(
                f"{label} has shape {given} in TILE_LAYOUT; it must be in ROW_MAJOR_LAYOUT, or "
                f"have shape {shape}"
            )
        form = form._replace(storage="flat")
    elif not fits:
        raise ValueError(f"{label} has shape {given}, but must have shape {shape}")
    if kind == "full" and tensor.layout != first.value.layout:
        raise ValueError(
            f"{label} is in {layout_name(tensor)}, but the first input is in "
            f"{layout_name(first.value)}"
        )
    if tensor.device().id() != first.value.device().id():
        raise ValueError(f"{label} is on another device than the first input")
    return Argument(label, kind, tensor, given, form, tensor.memory_config())


def _bits_of(label: str, number: Any) -> int:
    try:
        return int.from_bytes(struct.pack("<f", number), "little")
    except (struct.error, OverflowError):
        raise TypeError(f"{label} must be a number that float32 can hold, not {number!r}") from None


def _is_too_narrow(operand: Argument, first: Argument) -> bool:
    """For an index of the first input's columns."""
    is_bf16 = operand.form is not None and operand.form.type == "bf16"
    return is_bf16 and first.shape[-1] > WIDEST_BF16_INDEXED_ROW


def _read_input(plan: Plan, parameter: Operand, value: Any, first: Argument) -> Argument:
    label, kind = f"{plan.name}: {parameter.name}", parameter.kind
    if value is None:
        value = plan.defaults.get(parameter.name)
    if kind == "Scalar":
        return Argument(label, kind, _bits_of(label, value), [], None, None)
    if not isinstance(value, numbers.Real):
        read = _read_other(label, kind, value, first, is_input=True)
        if parameter.name in plan.labels and _is_too_narrow(read, first):
            raise TypeError(
                f"{label} is bfloat16, which cannot hold every column of {first.shape[-1]}; "
                "use int32 or uint32"
            )
        return read
    # A per-row number may be a label, which bf16 would round.
    type_name = "f32" if kind == "PerRow" or first.value.dtype == ttnn.float32 else "bf16"
    form = Form(type_name, "tiles" if kind == "full" and is_tiled(first.value) else "sticks")
    shape = _shape_of(kind, first.shape)
    return Argument(label, kind, float(value), shape, form, ttnn.DRAM_MEMORY_CONFIG)


def _one_for_each_result(plan: Plan, keyword: str, values: Sequence[Any]) -> list[Any]:
    if len(values) != len(plan.results):
        names = ", ".join(result.name for result in plan.results)
        raise ValueError(
            f"{plan.name}: {keyword} needs one item, or None, for each of the results ({names}), "
            f"but has {len(values)}"
        )
    return list(values)


def _asked_types(plan: Plan, dtype: Any) -> list[Any]:
    if isinstance(dtype, Sequence) and not isinstance(dtype, str):
        return _one_for_each_result(plan, "dtype", dtype)
    if dtype is not None and not isinstance(dtype, ttnn.DataType):
        raise TypeError(f"{plan.name}: dtype must be a ttnn.DataType, not {dtype!r}")
    return [None if each.own_type else _usual_type(each.kind, dtype) for each in plan.results]


def _given_results(plan: Plan, output_tensor: Any) -> list[Any]:
    if output_tensor is None:
        return [None] * len(plan.results)
    given = output_tensor if isinstance(output_tensor, Sequence) else [output_tensor]
    return _one_for_each_result(plan, "output_tensor", given)


def _results_config(plan: Plan, config: Any, inputs: list[Argument]) -> Any:
    """A sharded config without a shard spec takes that of the inputs."""
    label = f"{plan.name}: memory_config"
    if config is None:
        return inputs[0].memory_config
    if not isinstance(config, ttnn.MemoryConfig):
        raise TypeError(f"{label} must be a ttnn.MemoryConfig, not {type(config).__name__}")
    if not config.is_sharded():
        return config
    sharding = read_sharding(label, config)
    if not is_tiled(inputs[0].value):
        raise ValueError(f"{label} is sharded, but results are row-major, as the first input is")
    if config.shard_spec is not None:
        return config
    for each in inputs:
        if each.form and each.memory_config.memory_layout == config.memory_layout:
            return each.memory_config
    raise ValueError(
        f"{label} has no shard spec, and no input is sharded by {sharding} to give one"
    )


def _new_result(label: str, result: Result, dtype: Any, config: Any, first: Argument) -> Argument:
    if dtype is None and result.own_type:
        dtype = TTNN_TYPES[result.own_type]
    elif dtype is None:
        dtype = _usual_type(result.kind, first.value.dtype)
    type_name = read_type(label, result.kind, dtype)
    if config.is_sharded() and result.kind != "full":
        config = ttnn.DRAM_MEMORY_CONFIG
    storage = "shards" if config.is_sharded() else "tiles" if is_tiled(first.value) else "sticks"
    if type_name == "bfloat8_b" and storage == "sticks":
        raise TypeError(
            f"{label} cannot be bfloat8_b, since it is row-major, as the first input is"
        )
    shape = _shape_of(result.kind, first.shape)
    return Argument(label, result.kind, None, shape, Form(type_name, storage), config)


def _read_result(
    plan: Plan, result: Result, given: Any, dtype: Any, config: Any, first: Argument
) -> Argument:
    if given is None:
        read = _new_result(f"{plan.name}: result {result.name}", result, dtype, config, first)
    else:
        label = f"{plan.name}: output_tensor for {result.name}"
        read = _read_other(label, result.kind, given, first, is_input=False)
        if dtype is not None and dtype != given.dtype:
            raise TypeError(f"{label} has type {given.dtype}, but dtype asks for {dtype}")
    if result.own_type == "uint32" and _is_too_narrow(read, first):
        raise TypeError(
            f"{read.label} is an index of up to {first.shape[-1] - 1}, which bfloat16 cannot hold"
        )
    return read


def _check_one_type(operands: list[Argument], what: str) -> None:
    """Row-major tensors change layout through buffers that they share."""
    typed = [(each.label, each.form.type) for each in operands if each.form and each.kind == "full"]
    for label, type_name in typed:
        if type_name != typed[0][1]:
            raise TypeError(
                f"{label} has type {spelled(type_name)}, but the first full {what} has "
                f"{spelled(typed[0][1])}; only in TILE_LAYOUT may they differ"
            )


def read_arguments(
    plan: Plan, values: Sequence[Any], memory_config: Any, dtype: Any, output_tensor: Any
) -> list[Argument]:
    """The parameters, and then the results."""
    first = _read_first(plan, values[0])
    inputs = [first] + [
        _read_input(plan, each, value, first)
        for each, value in zip(plan.parameters[1:], values[1:], strict=True)
    ]
    config = _results_config(plan, memory_config, inputs)
    wishes = zip(_given_results(plan, output_tensor), _asked_types(plan, dtype), strict=True)
    results = [
        _read_result(plan, result, given, asked, config, first)
        for result, (given, asked) in zip(plan.results, wishes, strict=True)
    ]
    if not is_tiled(first.value):
        _check_one_type(inputs, "input")
        _check_one_type(results, "result")
    return inputs + results


def _describe(shards: Shards) -> str:
    order = "column" if shards.is_column_major else "row"
    return (
        f"by {shards.sharding}, as {[shards.height * TILE_SIDE, shards.width * TILE_SIDE]} on "
        f"{len(shards.cores)} cores from {shards.cores[0]} to {shards.cores[-1]}, {order}-major"
    )


def _common_shards(operands: list[Argument], device: Any) -> Shards | None:
    sharded = [each for each in operands if each.form and each.form.storage == "shards"]
    if not sharded:
        return None
    common = read_shards(sharded[0].label, sharded[0].memory_config, device)
    for each in sharded[1:]:
        shards = read_shards(each.label, each.memory_config, device)
        if shards != common:
            raise ValueError(
                f"{each.label} is sharded {_describe(shards)}, but another tensor is sharded "
                f"{_describe(common)}; all must have the same shard spec"
            )
    return common


def describe_call(plan: Plan, operands: list[Argument], core_grid: Any) -> Call:
    first, device = operands[0], operands[0].value.device()
    return Call(
        rows=math.prod(first.shape[:-1]),
        height=first.shape[-2],
        width=first.shape[-1],
        layout="tile" if is_tiled(first.value) else "row_major",
        forms=tuple(each.form for each in operands),
        cores=read_core_grid(f"{plan.name}: core_grid", core_grid, device),
        shards=_common_shards(operands, device),
    )


def place_of(tensor: Any) -> tuple[Any, int]:
    """Two tensors have the same place if they are views of one buffer."""
    return tensor.memory_config().buffer_type, tensor.buffer_address()


def check_overlaps(plan: Plan, call: Call, operands: list[Argument]) -> None:
    names = [each.name for each in plan.parameters] + [each.name for each in plan.results]
    tensors = [i for i, each in enumerate(operands) if isinstance(each.value, ttnn.Tensor)]
    for result in (i for i in tensors if i >= len(plan.parameters)):
        label, place = operands[result].label, place_of(operands[result].value)
        for other in (i for i in tensors if i < result and place_of(operands[i].value) == place):
            if other >= len(plan.parameters):
                raise ValueError(f"{label} is also the one for {names[other]}")
            if (result, other) not in variant_for(plan, call).in_place:
                raise ValueError(
                    f"{label} is also the input {names[other]}, which the op may still have to "
                    "read after it has written there"
                )


def read_fidelity(plan: Plan, config: Any) -> str:
    """The plan's error bounds need its own fidelity, so a config can only raise that."""
    if config is None:
        return plan.fidelity
    asked = getattr(config, "math_fidelity", None)
    if not isinstance(asked, ttnn.MathFidelity):
        raise TypeError(
            f"{plan.name}: compute_kernel_config must be one of ttnn's, such as a "
            f"ttnn.WormholeComputeKernelConfig, not {type(config).__name__}"
        )
    allowed = FIDELITIES[FIDELITIES.index(plan.fidelity) :]
    return str(asked.name) if asked.name in allowed else plan.fidelity
