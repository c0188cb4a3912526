"""Shards and split rows under the real ttnn: where the work lies, and who talks to whom."""

import pytest

from launches import Sharded, allocate, launch, load, make_arguments, record

ORIENTATIONS = ["ROW_MAJOR", "COL_MAJOR"]
SCATTERED = [(4, 4, 5, 5), (0, 0, 2, 0), (7, 2, 7, 3)]
# A shape, its shards, and how many of those lie down and across it. Each has spare cores, and a
# short last shard.
CASES = {
    "height": ((3, 150, 72), Sharded("HEIGHT", SCATTERED, (64, 96)), 8, 1),
    "width": ((37, 470), Sharded("WIDTH", SCATTERED, (64, 64)), 1, 8),
    "block": ((150, 300), Sharded("BLOCK", [(3, 1, 7, 5)], (64, 96)), 3, 4),
}


def writers_of(launched):
    """For each core, its writer's arguments and links."""
    return {
        core: (arguments, kernel.links[core])
        for kernel in launched.kernels[2::3]
        for core, arguments in kernel.arguments.items()
    }


def holders_by_ttnn(launched, shards, cores):
    """A sharded tensor's accessor ends with each core's NoC x and y, in the order of the shards."""
    words = launched.first_accessor[-((cores + 1) // 2) :]
    halves = [word >> shift & 0xFFFF for word in words for shift in (0, 16)]
    logical = {place: core for core, place in launched.noc.items()}
    return [logical[divmod(half, 256)] for half in halves[:shards]]


@pytest.mark.parametrize("orientation", ORIENTATIONS)
@pytest.mark.parametrize(("shape", "shards", "down", "across"), CASES.values(), ids=CASES)
def test_each_core_works_on_the_shard_that_ttnn_gives_it(
    device, generate, shape, shards, down, across, orientation
):
    shards = shards._replace(orientation=orientation)
    launched = device.call(launch, generate("rms_norm"), shape, "bfloat16", shards, layout="TILE")
    listed = down * across if shards.sharding == "BLOCK" else 9
    holders = holders_by_ttnn(launched, down * across, listed)
    starts = {
        core: (arguments["first_tile_row"], arguments["part_start"])
        for core, (arguments, _) in writers_of(launched).items()
    }
    height, width = (side // 32 for side in shards.shape)
    assert starts == {
        core: (shard // across * height, shard % across * width)
        for shard, core in enumerate(holders)
    }
    on_shards = [each for each in launched.buffers if each.address is not None]
    assert [each.address for each in on_shards] == [
        launched.first_address,
        *launched.result_addresses,
    ]
    assert {each.size for each in on_shards} == {height * width * 2048}
    assert launched.result_shardings == [f"{shards.sharding}_SHARDED"]
    assert [id for id, _ in launched.semaphores] == ([0, 1, 2, 3] if across > 1 else [])


def cores_within(launched, left, top, right, bottom):
    return {
        core for core, (x, y) in launched.noc.items() if left <= x <= right and top <= y <= bottom
    }


@pytest.mark.parametrize(
    ("shape", "memory", "cores"),
    [
        ((70, 32000), "DRAM", None),
        ((32, 4096), "DRAM", SCATTERED),
        ((37, 470), CASES["width"][1], None),
        ((37, 470), CASES["width"][1]._replace(orientation="COL_MAJOR"), None),
        ((150, 300), CASES["block"][1]._replace(orientation="COL_MAJOR"), None),
    ],
)
def test_a_leaders_rectangles_cover_just_its_team(device, generate, shape, memory, cores):
    options = {"layout": "TILE", "cores": cores}
    launched = device.call(launch, generate("rms_norm"), shape, "bfloat16", memory, **options)
    writers = writers_of(launched)
    for leader, (own, links) in writers.items():
        team = {
            c for c, (each, _) in writers.items() if each["first_tile_row"] == own["first_tile_row"]
        }
        assert len(team) > 1
        assert len(links) == 5 * own["rectangles"]
        assert (launched.noc[leader] == (own["leader_x"], own["leader_y"])) == (own["part"] == 0)
        reached = []
        for start in range(0, len(links), 5):
            *corners, count = links[start : start + 5]
            others = cores_within(launched, *corners) - {leader}
            assert len(others) == count > 0
            reached += others
        assert sorted(reached) == sorted(team - {leader} if own["part"] == 0 else [])


@pytest.mark.parametrize("shape", [(32 * 13, 64), (32 * 5, 2048)])
def test_the_column_sums_of_every_core_reach_the_first_team_once(device, generate, shape):
    launched = device.call(launch, generate("rms_norm", "--gradient"), shape, "bfloat16")
    writers = {launched.noc[core]: each for core, each in writers_of(launched).items()}

    def below(place):
        own, links = writers[place]
        words = links[5 * own["rectangles"] :]
        children = list(zip(words[::2], words[1::2], strict=True))
        assert len(children) == own["children"]
        for child in (writers[each][0] for each in children):
            assert (child["parent_x"], child["parent_y"], child["part"]) == (*place, own["part"])
        return [place, *(each for child in children for each in below(child))]

    roots = [place for place, (own, _) in writers.items() if own["first_tile_row"] == 0]
    assert sorted(each for root in roots for each in below(root)) == sorted(writers)
    assert len(launched.semaphores) == 4


def test_a_narrower_last_part_has_kernels_and_buffers_of_its_own(device, generate):
    launched = device.call(launch, generate("rms_norm"), (32, 1100), "bfloat16", layout="TILE")
    assert [each.constants["width"] for each in launched.kernels] == [256] * 3 + [76] * 3
    sizes = [len(each.cores) for each in launched.buffers]
    assert sizes == sorted(sizes, reverse=True)
    assert set(sizes) == {5, 4, 1}


WIDE = CASES["width"][1]


@pytest.mark.parametrize(
    ("op", "memory", "result_memory", "expected"),
    [
        ("softmax", WIDE, "DRAM", [("INTERLEAVED", "DRAM")]),
        ("softmax", "DRAM", WIDE, [("WIDTH_SHARDED", "L1")]),
        ("softmax", WIDE, "L1_WIDTH_SHARDED", [("WIDTH_SHARDED", "L1")]),
        ("sum", WIDE, None, [("INTERLEAVED", "DRAM")]),
        ("sum", WIDE, "L1", [("INTERLEAVED", "L1")]),
    ],
)
def test_shards_mix_with_interleaved_tensors(device, generate, op, memory, result_memory, expected):
    arguments = generate(op), (37, 470), "bfloat16", memory, result_memory
    launched = device.call(launch, *arguments, layout="TILE")
    assert list(zip(launched.result_shardings, launched.result_memories, strict=True)) == expected
    assert len(writers_of(launched)) == 8


def call_again(ttnn, device, package, memory):
    """Every tensor is kept, so that the next ones lie elsewhere."""
    op, plan = load(package)
    kept, seen = [], []
    for eps in [1e-5, 1e-3, 1e-1]:
        arguments = make_arguments(ttnn, device, plan, (37, 470), "bfloat16", memory, "TILE")
        results, program = record(ttnn, op, **arguments | {"eps": eps})
        kept += [arguments, results]
        shards = [each.buffer_address() for each in program.cbs if each.has_buffer()]
        assert shards in ([], [arguments["x"].buffer_address(), results[0].buffer_address()])
        writer = program.kernels[2].runtime_args[0][0]
        assert shards or results[0].buffer_address() in list(writer)
        seen.append(device.num_program_cache_entries())
    return seen


@pytest.mark.parametrize("memory", ["DRAM", "L1", WIDE])
def test_new_tensors_of_the_same_shape_hit_the_program_cache(device, generate, memory):
    assert device.call(call_again, generate("rms_norm"), memory) == [1, 1, 1]


def call_in_both_orientations(ttnn, device, package):
    op, _ = load(package)
    for orientation in ORIENTATIONS * 2:
        shards = Sharded("BLOCK", [(0, 0, 1, 1)], (32, 32), orientation)
        op(allocate(ttnn, device, (64, 64), "bfloat16", shards, "TILE"))
    return device.num_program_cache_entries()


def test_programs_that_differ_only_in_who_leads_are_cached_apart(device, generate):
    assert device.call(call_in_both_orientations, generate("softmax")) == 2
