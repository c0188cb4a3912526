"""Fits a plan to one call: its mode, its buffers, and each core's share of the tensors.

The cores form teams. A team has a run of tile-rows, and each of its cores has one part of them.
This file is the same for every op, and needs nothing of ttnn.
"""

from __future__ import annotations

import functools
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from .plan_types import STORAGES, TILE_BYTES, TILE_SIDE, TYPES, Buffer, Plan, Variant

Core = tuple[int, int]  # x and y, in the device's logical grid


class Form(NamedTuple):
    type: str  # of TYPES
    storage: str  # of STORAGES


class Shards(NamedTuple):
    """What all the sharded tensors of a call have in common."""

    sharding: str  # "height", "width" or "block"
    height: int  # these two are in tiles
    width: int
    is_column_major: bool
    cores: tuple[Core, ...]  # in the order that shards are dealt to them


class Call(NamedTuple):
    """All that a launch depends on, but for addresses, Scalars and the room in L1."""

    rows: int
    height: int  # of each batch
    width: int
    layout: str  # of the full tensors: "row_major" or "tile"
    forms: tuple[Form | None, ...]  # of each operand; a Scalar has none
    cores: tuple[Core, ...]  # that interleaved tensors may use, row by row
    shards: Shards | None


class Rectangle(NamedTuple):
    first: Core  # top left
    last: Core


class Share(NamedTuple):
    core: Core
    first_tile_row: int
    tile_row_count: int
    part: int
    leader: Core  # its team's first core
    # A leader's cover its team. Each comes with the count of its cores other than the leader.
    rectangles: tuple[tuple[Rectangle, int], ...]
    parent: Core | None  # the core that takes its column sums
    children: tuple[Core, ...]


class Group(NamedTuple):
    """Cores whose parts have one width, and which so have the same kernels and buffers."""

    compile_time_args: tuple[int, ...]
    buffers: tuple[Buffer, ...]  # in the call's types, without those of no tiles
    shares: tuple[Share, ...] = ()


class Launch(NamedTuple):
    arithmetic: str
    mode: tuple[bool, bool, bool]
    part_tiles: int  # the last part may have fewer
    parts: int
    teams: int
    groups: tuple[Group, ...]


def divided_upward(a: int, b: int) -> int:
    return -(-a // b)


def has_column_sums(plan: Plan) -> bool:
    return any(result.kind == "PerColumn" for result in plan.results)


def arithmetic_for(plan: Plan, call: Call) -> str:
    """It is f32 if a tensor that passes through the FPU has more bits than that keeps."""
    read = (0, *plan.variants["bf16", call.layout].buffered)
    counts = [i in read and each.kind != "PerRow" for i, each in enumerate(plan.parameters)]
    counts += [
        each.kind == "full" or (each.kind == "PerRow" and not each.own_type)
        for each in plan.results
    ]
    types = [
        form.type for form, counted in zip(call.forms, counts, strict=True) if form and counted
    ]
    return "f32" if "f32" in types else "bf16"


def variant_for(plan: Plan, call: Call) -> Variant:
    return plan.variants[arithmetic_for(plan, call), call.layout]


def form_of(call: Call, operand: int) -> Form:
    form = call.forms[operand]
    assert form is not None
    return form


def is_shard(call: Call, buffer: Buffer) -> bool:
    return buffer.tensor is not None and form_of(call, buffer.tensor).storage == "shards"


def bytes_of(buffer: Buffer) -> int:
    return buffer.tiles * TILE_BYTES[buffer.format]


def count_tile_rows(call: Call) -> int:
    """Row-major rows are taken straight across the batches. In tiles, each batch is padded."""
    if call.layout == "row_major":
        return divided_upward(call.rows, TILE_SIDE)
    return call.rows // call.height * divided_upward(call.height, TILE_SIDE)


def rectangles_of(cores: Iterable[Core]) -> list[Rectangle]:
    """They cover just these cores. Runs within a row are joined to equal runs above them."""
    runs: list[Rectangle] = []
    for x, y in sorted(cores, key=lambda core: core[::-1]):
        first = runs.pop().first if runs and runs[-1].last == (x - 1, y) else (x, y)
        runs.append(Rectangle(first, (x, y)))
    by_last_run: dict[tuple[int, int, int], Rectangle] = {}
    for (left, y), (right, _) in runs:
        above = by_last_run.pop((left, right, y - 1), None)
        by_last_run[left, right, y] = Rectangle(above.first if above else (left, y), (right, y))
    return sorted(by_last_run.values(), key=lambda each: each.first[::-1])


def _cover_team(team: list[Core]) -> tuple[tuple[Rectangle, int], ...]:
    counted = []
    for each in rectangles_of(team):
        (left, top), (right, bottom) = each
        counted.append((each, sum(left <= x <= right and top <= y <= bottom for x, y in team[1:])))
    return tuple((each, others) for each, others in counted if others)


def _children_of(team: int, teams: int) -> list[int]:
    lowest_bit = team & -team or teams
    steps = (1 << bit for bit in range(teams.bit_length()))
    return [team + step for step in steps if step < lowest_bit and team + step < teams]


def _part_lengths(plan: Plan, call: Call) -> Iterator[int]:
    """In tiles, best first. A shorter part takes less of L1."""
    row_tiles, tile_rows = divided_upward(call.width, TILE_SIDE), count_tile_rows(call)
    can_split, cores = variant_for(plan, call).can_split, len(call.cores)
    if call.shards:
        if call.shards.width < row_tiles and not can_split:
            raise ValueError(
                f"{plan.name}: a core has no room for the buffers and code that join the parts of "
                "this op's rows, so its tensors can be sharded only by height"
            )
        yield call.shards.width
        return
    tiles = row_tiles
    if can_split and row_tiles > plan.longest_unsplit_row and 2 * tile_rows <= cores:
        tiles = max(divided_upward(row_tiles, cores // tile_rows), plan.shortest_part)
    yield tiles
    while (
        can_split and 2 * divided_upward(row_tiles, tiles) <= cores and tiles > plan.shortest_part
    ):
        tiles = divided_upward(tiles, 2)
        yield tiles


def _make_group(plan: Plan, call: Call, mode: tuple[bool, ...], width: int, parts: int) -> Group:
    variant, arithmetic = variant_for(plan, call), arithmetic_for(plan, call)
    facts: dict[str | tuple[str, int], int] = {
        "width": width,
        **dict(zip(("resident", "keeps_weights", "keeps_values"), mode, strict=True)),
        "row_width": call.width,
        "parts": parts,
        "shard_height": call.shards.height if call.shards else 0,
        "shard_width": call.shards.width if call.shards else 0,
        "mixed_types": any(form_of(call, each).type != arithmetic for each in variant.buffered),
    }
    for operand, form in enumerate(call.forms):
        if form:
            facts["type", operand] = TYPES.index(form.type)
            facts["storage", operand] = STORAGES.index(form.storage)
    arguments = tuple(int(facts[item]) for item in variant.compile_time_args)
    buffers = tuple(
        each if each.tensor is None else each._replace(format=form_of(call, each.tensor).type)
        for each in variant.buffers(*arguments)
        if each.tiles
    )
    return Group(arguments, buffers)


def _bytes_beside_shards(call: Call, group: Group) -> int:
    return sum(
        bytes_of(each) for each in group.buffers if not (each.shares or is_shard(call, each))
    )


def _teams_of_shards(plan: Plan, call: Call, shards: Shards, parts: int) -> list[list[Core]]:
    teams = divided_upward(count_tile_rows(call), shards.height)
    left, top = shards.cores[0]

    def holder(team: int, part: int) -> Core | None:
        if shards.sharding == "block":
            return (
                (left + team, top + part) if shards.is_column_major else (left + part, top + team)
            )
        index, across = (team, part) if shards.sharding == "height" else (part, team)
        return shards.cores[index] if index < len(shards.cores) and across == 0 else None

    cores = set(shards.cores)
    holders = [[holder(team, part) for part in range(parts)] for team in range(teams)]
    held = [[core for core in team if core and core in cores] for team in holders]
    if held != holders:
        raise ValueError(
            f"{plan.name}: the tensors make {teams} by {parts} shards of "
            f"{[shards.height * TILE_SIDE, shards.width * TILE_SIDE]}, which sharding by "
            f"{shards.sharding} cannot place on the {len(cores)} cores of the shard spec"
        )
    return held


def _teams_of(plan: Plan, call: Call, parts: int) -> list[list[Core]]:
    if call.shards:
        return _teams_of_shards(plan, call, call.shards, parts)
    teams = min(count_tile_rows(call), len(call.cores) // parts)
    return [list(call.cores[team * parts : (team + 1) * parts]) for team in range(teams)]


@functools.lru_cache(maxsize=256)
def check_shards(plan: Plan, call: Call) -> None:
    """Raises a ValueError if the shards do not cover the tensors, or split a row that cannot be."""
    row_tiles = divided_upward(call.width, TILE_SIDE)
    _teams_of(plan, call, divided_upward(row_tiles, next(_part_lengths(plan, call))))


def _tile_rows_of(call: Call, team: int, teams: int) -> tuple[int, int]:
    """The first and their count. Without shards, the first teams take one more."""
    tile_rows = count_tile_rows(call)
    if call.shards:
        first = team * call.shards.height
        return first, min(call.shards.height, tile_rows - first)
    least, larger = divmod(tile_rows, teams)
    return team * least + min(team, larger), least + (team < larger)


def _deal(plan: Plan, call: Call, teams: list[list[Core]]) -> Iterator[Share]:
    """Column sums join in a binomial tree over the teams, whose root is team 0."""
    sums = has_column_sums(plan)
    for team, cores in enumerate(teams):
        children = _children_of(team, len(teams)) if sums else []
        for part, core in enumerate(cores):
            yield Share(
                core,
                *_tile_rows_of(call, team, len(teams)),
                part=part,
                leader=cores[0],
                rectangles=() if part else _cover_team(cores),
                parent=teams[team & team - 1][part] if sums and team else None,
                children=tuple(teams[child][part] for child in children),
            )


def fit(plan: Plan, call: Call, l1_room: int) -> Launch:
    """Takes the first split and mode whose buffers, other than shards, fit `l1_room` bytes."""
    for part_tiles in _part_lengths(plan, call):
        full_parts, last_width = divmod(call.width, part_tiles * TILE_SIDE)
        widths = [part_tiles * TILE_SIDE] * full_parts + [last_width] * (last_width > 0)
        for mode in plan.modes:
            groups = {
                width: _make_group(plan, call, mode, width, len(widths))
                for width in dict.fromkeys(widths)
            }
            needed = max(_bytes_beside_shards(call, group) for group in groups.values())
            if needed > l1_room:
                continue
            teams = _teams_of(plan, call, len(widths))
            shares = list(_deal(plan, call, teams))
            dealt = tuple(
                group._replace(shares=tuple(each for each in shares if widths[each.part] == width))
                for width, group in groups.items()
            )
            arithmetic = arithmetic_for(plan, call)
            return Launch(arithmetic, mode, part_tiles, len(widths), len(teams), dealt)
    raise ValueError(
        f"{plan.name}: its buffers do not fit L1, even with the row streamed: they need {needed} "
        f"bytes on a core, and there are {max(l1_room, 0)} beside the tensors in L1"
    )
