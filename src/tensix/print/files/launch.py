"""Runs a planned op through ttnn.generic_op. This file is the same for every op."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import ttnn

from .arguments import (
    Argument,
    check_overlaps,
    describe_call,
    place_of,
    read_arguments,
    read_fidelity,
)
from .descriptors import Program
from .forms import TTNN_TYPES
from .plan_types import TILE_BYTES, Chip, Plan
from .shares import Call, check_shards, fit

CHIP_NAMES = {ttnn.device.Arch.WORMHOLE_B0: "wormhole", ttnn.device.Arch.BLACKHOLE: "blackhole"}
MOST_KEPT_PROGRAMS = 512

_programs: dict[Hashable, Program] = {}


def _chip_of(plan: Plan, device: Any) -> Chip:
    name = CHIP_NAMES.get(device.arch())
    if name not in plan.chips:
        raise ValueError(f"{plan.name}: runs on {' or '.join(plan.chips)}, not on {device.arch()}")
    return plan.chips[name]


def _make(operand: Argument, device: Any, fill: float | None = None) -> Any:
    """Its tensor, or a Scalar's bits."""
    if isinstance(operand.value, float):
        fill = operand.value
    elif operand.form is None or (operand.value is not None and fill is None):
        return operand.value
    assert operand.form is not None
    layout = ttnn.ROW_MAJOR_LAYOUT if operand.form.storage == "sticks" else ttnn.TILE_LAYOUT
    spec = (TTNN_TYPES[operand.form.type], layout, device, operand.memory_config)
    if fill is None:
        return ttnn.allocate_tensor_on_device(ttnn.Shape(operand.shape), *spec)
    if isinstance(operand.value, ttnn.Tensor):
        return ttnn.full(operand.shape, fill, *spec, optional_tensor=operand.value)
    return ttnn.full(operand.shape, fill, *spec)


def _l1_room(chip: Chip, call: Call, values: Sequence[Any]) -> int:
    """Buffers grow up from the bottom of L1, and must end below every tensor that is there."""
    view = ttnn.get_memory_view(values[0].device(), ttnn.BufferType.L1)
    # The device may have set some aside, as L1_SMALL.
    room = min(chip.l1_budget, int(view.total_bytes_per_bank))
    if call.shards:
        tile_bytes = {
            place_of(value): TILE_BYTES[form.type]
            for form, value in zip(call.forms, values, strict=True)
            if form and form.storage == "shards"
        }
        room -= call.shards.height * call.shards.width * sum(tile_bytes.values())
    for block in view.block_table:
        if block["allocated"] == "yes":
            room = min(room, int(block["address"]))
    return room


def _program_for(plan: Plan, call: Call, l1_room: int, fidelity: str, values: list[Any]) -> Program:
    """A decoding loop makes the same few calls many times, so each is worked out once."""
    memories = tuple(
        value.memory_config().buffer_type for value in values if isinstance(value, ttnn.Tensor)
    )
    device = values[0].device()
    key = (plan, call, l1_room, fidelity, memories, device.id(), device.arch())
    program = _programs.get(key)
    if program is None:
        if len(_programs) >= MOST_KEPT_PROGRAMS:
            _programs.clear()
        program = _programs[key] = Program(plan, call, fit(plan, call, l1_room), fidelity, values)
    return program


def run(
    plan: Plan,
    arguments: Sequence[Any],
    *,
    memory_config: Any = None,
    dtype: Any = None,
    compute_kernel_config: Any = None,
    core_grid: Any = None,
    output_tensor: Any = None,
) -> list[Any]:
    operands = read_arguments(plan, arguments, memory_config, dtype, output_tensor)
    call = describe_call(plan, operands, core_grid)
    fidelity = read_fidelity(plan, compute_kernel_config)
    device = arguments[0].device()
    chip = _chip_of(plan, device)
    if call.rows == 0:
        results = operands[len(plan.parameters) :]
        return [_make(each, device, 0.0 if each.kind == "PerColumn" else None) for each in results]
    if call.shards:
        check_shards(plan, call)
    if output_tensor is not None:
        check_overlaps(plan, call, operands)
    values = [_make(each, device) for each in operands]
    program = _program_for(plan, call, _l1_room(chip, call, values), fidelity, values)
    tensors = [each for each in values if isinstance(each, ttnn.Tensor)]
    ttnn.generic_op(tensors, program.descriptor(values))
    return values[len(plan.parameters) :]
