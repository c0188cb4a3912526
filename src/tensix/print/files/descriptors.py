"""Turns a fitted launch into what ttnn.generic_op takes. This file is the same for every op."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import ttnn

from .forms import TTNN_TYPES
from .plan_types import TILE_BYTES, Buffer, Plan, Variant
from .shares import (
    Call,
    Core,
    Group,
    Launch,
    Share,
    bytes_of,
    form_of,
    has_column_sums,
    is_shard,
    rectangles_of,
    variant_for,
)

KERNELS = Path(__file__).parent / "kernels"
SEMAPHORE_COUNT = 4
MOST_BUFFERS = 64
INTERLEAVED_IN_L1 = 0  # the first word of a tensor accessor's arguments


@functools.cache
def _kernel_source(role: str) -> str:
    """With lanes.h put in. ttnn's caches would not notice an edit to a file that it names."""
    source = (KERNELS / f"{role}.cpp").read_text(encoding="utf-8")
    before, included, after = source.partition('#include "lanes.h"')
    if not included:
        return source
    header = (KERNELS / "lanes.h").read_text(encoding="utf-8")
    line = before.count("\n") + 1
    return (
        f'{before}#line 1 "kernels/lanes.h"\n{header}\n#line {line} "kernels/{role}.cpp"\n{after}'
    )


def _core_ranges(shares: Iterable[Share]) -> Any:
    return ttnn.CoreRangeSet(
        [
            ttnn.CoreRange(ttnn.CoreCoord(*first), ttnn.CoreCoord(*last))
            for first, last in rectangles_of(share.core for share in shares)
        ]
    )


def _buffer_descriptor(owner: Buffer, buffers: Sequence[Buffer], cores: Any) -> Any:
    aliases = {each.cb: each for each in buffers if owner.name in (each.name, each.shares)}
    formats = [
        ttnn.CBFormatDescriptor(
            buffer_index=each.cb,
            data_format=TTNN_TYPES[each.format],
            page_size=TILE_BYTES[each.format],
        )
        for each in aliases.values()
    ]
    return ttnn.CBDescriptor(
        total_size=bytes_of(owner), core_ranges=cores, format_descriptors=formats
    )


def _compute_config(variant: Variant, launch: Launch, group: Group, fidelity: str) -> Any:
    config = ttnn.ComputeConfigDescriptor(
        math_fidelity=getattr(ttnn.MathFidelity, fidelity),
        math_approx_mode=False,
        fp32_dest_acc_en=True,
        dst_full_sync_en=variant.full_sync,
        bfp8_pack_precise=True,
    )
    # f32 would lose 13 bits on its way through SrcA.
    if launch.arithmetic == "f32":
        whole = {each.cb for each in group.buffers if each.format == "f32"}
        config.unpack_to_dest_mode = [
            ttnn.UnpackToDestMode.UnpackToDestFp32 if cb in whole else ttnn.UnpackToDestMode.Default
            for cb in range(MOST_BUFFERS)
        ]
    return config


def _share_by_name(call: Call, launch: Launch, share: Share, noc: Callable[[Core], Core]) -> Any:
    leader_x, leader_y = noc(share.leader)
    parent_x, parent_y = noc(share.parent) if share.parent else (0, 0)
    return {
        "row_count": call.rows,
        "height": call.height,
        "first_tile_row": share.first_tile_row,
        "tile_row_count": share.tile_row_count,
        "part": share.part,
        "part_start": share.part * launch.part_tiles,
        "leader_x": leader_x,
        "leader_y": leader_y,
        "rectangles": len(share.rectangles),
        "parent_x": parent_x,
        "parent_y": parent_y,
        "children": len(share.children),
    }


def _links(share: Share, noc: Callable[[Core], Core]) -> list[int]:
    """The writer's last run-time arguments."""
    words: list[int] = []
    for (first, last), others in share.rectangles:
        words += [*noc(first), *noc(last), others]
    for child in share.children:
        words += noc(child)
    return words


class _Kernel(NamedTuple):
    settings: dict[str, Any]  # the keywords of its descriptor, but for the run-time arguments
    operands: list[int]  # whose addresses or bits it takes
    # Each core, with the run-time arguments that come before the operands and after them.
    cores: list[tuple[Any, list[int], list[int]]]


class Program:
    """All that calls with one launch have in common. It holds no tensor, and no device."""

    def __init__(
        self, plan: Plan, call: Call, launch: Launch, fidelity: str, values: Sequence[Any]
    ) -> None:
        """`values` are those of any one such call: a tensor or a Scalar's bits for each operand."""
        self._cores = _core_ranges(share for group in launch.groups for share in group.shares)
        first = launch.groups[0].buffers
        self._shards = [(each.cb, each.tensor) for each in first if is_shard(call, each)]
        self._buffers = [
            _buffer_descriptor(each, first, self._cores)
            for each in first
            if each.is_shared and not each.shares
        ]
        self._kernels: list[_Kernel] = []
        for group in launch.groups:
            cores = _core_ranges(group.shares)
            self._buffers += [
                _buffer_descriptor(each, group.buffers, cores)
                for each in group.buffers
                if not (each.is_shared or each.shares or is_shard(call, each))
            ]
            self._kernels += _kernels(
                variant_for(plan, call), call, launch, group, fidelity, values
            )
        self._semaphores = [
            ttnn.SemaphoreDescriptor(id=each, core_ranges=self._cores, initial_value=0)
            for each in range(SEMAPHORE_COUNT if launch.parts > 1 or has_column_sums(plan) else 0)
        ]
        # ttnn's own hash leaves out how many run-time arguments each core has, though a cached
        # program cannot change that. It differs between the two orientations of the same shards.
        lengths = frozenset(
            (core.x, core.y, len(links)) for each in self._kernels for core, _, links in each.cores
        )
        own_hash = ttnn.compute_program_descriptor_hash(self._unhashed(values))
        self._hash = hash((own_hash, lengths)) % 2**64

    def _unhashed(self, values: Sequence[Any]) -> Any:
        words = [each if isinstance(each, int) else each.buffer_address() for each in values]
        kernels = []
        for settings, operands, cores in self._kernels:
            common = [words[operand] for operand in operands]
            arguments = [(core, share + common + links) for core, share, links in cores]
            kernels.append(ttnn.KernelDescriptor(**settings, runtime_args=arguments))
        shards = [
            ttnn.cb_descriptor_from_sharded_tensor(cb, values[operand], core_ranges=self._cores)
            for cb, operand in self._shards
            if operand is not None
        ]
        return ttnn.ProgramDescriptor(
            kernels=kernels, semaphores=self._semaphores, cbs=self._buffers + shards
        )

    def descriptor(self, values: Sequence[Any]) -> Any:
        descriptor = self._unhashed(values)
        descriptor.custom_program_hash = self._hash
        return descriptor


def _accessor_args(call: Call, operand: int, tensor: Any) -> list[int]:
    """A kernel never uses a shard's accessor, so that gets the fewest words that it can have."""
    form = form_of(call, operand)
    if form.storage == "shards":
        return [INTERLEAVED_IN_L1, TILE_BYTES[form.type]]
    return list(ttnn.TensorAccessorArgs(tensor).get_compile_time_args())


def _kernels(
    variant: Variant, call: Call, launch: Launch, group: Group, fidelity: str, values: Sequence[Any]
) -> list[_Kernel]:
    device = values[0].device()

    def noc(core: Core) -> Core:
        found = device.worker_core_from_logical_core(ttnn.CoreCoord(*core))
        return found.x, found.y

    configs = {
        "reader": ttnn.ReaderConfigDescriptor(),
        "compute": _compute_config(variant, launch, group, fidelity),
        "writer": ttnn.WriterConfigDescriptor(),
    }
    named = [_share_by_name(call, launch, share, noc) for share in group.shares]
    kernels = []
    for role, config in configs.items():
        names = [item for item in variant.runtime_args[role] if isinstance(item, str)]
        operands = [item for item in variant.runtime_args[role] if isinstance(item, int)]
        accessors = [
            word
            for operand in operands
            if call.forms[operand]
            for word in _accessor_args(call, operand, values[operand])
        ]
        settings = {
            "kernel_source": _kernel_source(role),
            "source_type": ttnn.KernelDescriptor.SourceType.SOURCE_CODE,
            "core_ranges": _core_ranges(group.shares),
            "compile_time_args": [*group.compile_time_args, *accessors],
            "defines": [
                ("DATA_IS_F32", str(int(launch.arithmetic == "f32"))),
                ("DATA_IS_TILED", str(int(call.layout == "tile"))),
            ],
            "config": config,
        }
        cores = [
            (
                ttnn.CoreCoord(*share.core),
                [by_name[name] for name in names],
                _links(share, noc) if role == "writer" else [],
            )
            for share, by_name in zip(group.shares, named, strict=True)
        ]
        kernels.append(_Kernel(settings, operands, cores))
    return kernels
