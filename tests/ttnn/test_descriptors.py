"""The real ttnn takes generated ops as far as it can without a card.

On its mock device, with real tensors, it builds each op's descriptors, makes a program of them,
places the buffers in L1 and enqueues it. No kernel is compiled or run, so no number is checked.
"""

import re
import shutil
from pathlib import Path

import pytest
from built_in_ops import TENSIX_NAMES

from launches import allocate, describe_kernels, launch, load, record

HERE = Path(__file__).parent
TYPES = ["bfloat16", "float32"]
LAYOUTS = ["ROW_MAJOR", "TILE"]
STICKS, FLAT = 0, 3  # as kernels know these storages


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("op", TENSIX_NAMES)
def test_ttnn_accepts_every_built_in_op(device, generate, op, dtype):
    # Each shape is row-major in one type, and tiled in the other.
    layouts = LAYOUTS if dtype == "bfloat16" else LAYOUTS[::-1]
    for shape, layout in zip([(2, 3, 37, 71), (33, 100_000)], layouts, strict=True):
        launched = device.call(launch, generate(op), shape, dtype, layout=layout)
        assert set(launched.result_layouts) == {layout}
        assert len(launched.kernels) in (3, 6)
        assert set(launched.result_shapes) <= {shape, (*shape[:-1], 1)}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
def test_ttnn_accepts_every_kind_of_operand_and_result(device, generate, dtype, layout):
    package = generate(HERE / "every_primitive.row")
    launched = device.call(launch, package, (5, 9), dtype, layout=layout)
    assert launched.result_shapes == [(5, 9), (5, 1), (5, 1), (5, 9)]
    assert launched.result_layouts == [layout] * 4


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("weight", LAYOUTS)
@pytest.mark.parametrize("bias", LAYOUTS)
def test_each_weight_may_have_either_layout(device, generate, layout, weight, bias):
    layouts = {"layout": layout, "layouts": {"weight": weight, "bias": bias}}
    launched = device.call(launch, generate("layer_norm"), (37, 71), "bfloat16", **layouts)
    reader = launched.kernels[0]
    storages = [reader.constants["storage", operand] for operand in (1, 2)]
    assert storages == [LAYOUTS.index(weight), LAYOUTS.index(bias)]
    assert reader.defines["DATA_IS_TILED"] == str(int(layout == "TILE"))
    assert launched.result_layouts == [layout]


def tile_rows_of(kernel):
    return [
        range(each["first_tile_row"], each["first_tile_row"] + each["tile_row_count"])
        for each in kernel.arguments.values()
    ]


def test_the_tile_rows_of_a_tiled_tensor_take_in_the_padding_of_each_batch(device, generate):
    launched = device.call(launch, generate("softmax"), (3, 33, 70), "bfloat16", layout="TILE")
    writer = launched.kernels[2]
    assert tile_rows_of(writer) == [range(first, first + 1) for first in range(6)]


@pytest.mark.parametrize("rows", [1, 33, 32 * 13, 32 * 131 + 1])
def test_the_cores_share_the_tile_rows_evenly(device, generate, rows):
    launched = device.call(launch, generate("softmax"), (rows, 32), "bfloat16")
    reader, _, writer = launched.kernels
    tile_rows = -(-rows // 32)
    shares = tile_rows_of(writer)
    assert len(shares) == min(tile_rows, launched.core_count)
    assert [each for share in shares for each in share] == list(range(tile_rows))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    assert tile_rows_of(reader) == shares
    assert [each[1] for each in writer.arguments.values()] == launched.result_addresses * len(
        shares
    )


def widest_resident_row(ttnn, device, package, dtype):
    resident, streamed = 1, 1 << 15  # in tiles
    while streamed - resident > 1:
        tiles = (resident + streamed) // 2
        reader = launch(ttnn, device, package, (1, 32 * tiles), dtype, cores=1).kernels[0]
        resident, streamed = (
            (tiles, streamed) if reader.constants["resident"] else (resident, tiles)
        )
    return 32 * resident


@pytest.mark.parametrize("dtype", TYPES)
def test_the_widest_resident_row_fits_l1(device, generate, dtype):
    width = device.call(widest_resident_row, generate("softmax"), dtype)
    row_bytes = 32 * width * (4 if dtype == "float32" else 2)
    assert row_bytes > 1 << 20


def test_a_row_is_streamed_when_tensors_take_its_room_in_l1(device, generate):
    arguments = generate("softmax"), (2048, 16384), "bfloat16"
    readers = [
        device.call(launch, *arguments, memory, "DRAM", cores=64).kernels[0]
        for memory in ["DRAM", "L1"]
    ]
    assert [reader.constants["resident"] for reader in readers] == [1, 0]


def test_buffers_end_with_the_devices_l1_where_that_is_less_than_the_plan_has(
    device, generate, tmp_path
):
    # So it is on a device that was opened with an l1_small_size.
    package = shutil.copytree(generate("softmax"), tmp_path / "too_large")
    plan = package / "plan.py"
    plan.write_text(re.sub(r"Chip\(\d+", "Chip(1 << 30", plan.read_text()))
    reader = device.call(launch, package, (1, 100_000), "bfloat16", cores=1).kernels[0]
    assert not reader.constants["resident"]


def test_labels_in_bf16_are_refused_where_it_cannot_hold_every_column(device, generate):
    package, options = generate("cross_entropy"), {"builds": False, "types": {"label": "bfloat16"}}
    assert device.call(launch, package, (32, 257), "bfloat16", **options).kernels
    with pytest.raises(TypeError, match="label is bfloat16, which cannot hold every column of 258"):
        device.call(launch, package, (32, 258), "bfloat16", **options)


@pytest.mark.parametrize(
    ("memory", "result_memory", "expected"),
    [("DRAM", None, "DRAM"), ("L1", None, "L1"), ("L1", "DRAM", "DRAM"), ("DRAM", "L1", "L1")],
)
def test_results_go_where_asked_or_beside_the_input(
    device, generate, memory, result_memory, expected
):
    launched = device.call(launch, generate("softmax"), (64, 64), "float32", memory, result_memory)
    assert launched.result_memories == [expected]


def test_ttnn_keeps_f32_whole_from_buffer_to_dest_and_back(device, generate):
    earlier = device.builds()
    device.call(launch, generate("layer_norm"), (32, 333), "float32")
    (math,) = (build for build in device.builds() - earlier if build.name == "trisc1")
    header = (math.parent / "chlkc_descriptors.h").read_text()
    formats = dict(re.findall(r"(\w+_format)\[\d+\] = \{\s*([\d,]+)", header))
    assert "DST_ACCUM_MODE = true" in header
    # Float32, or no buffer. Tf32 would be 4.
    assert set(formats["unpack_src_format"].split(",")) == {"0", "255"}
    assert len(formats) == 4
    assert len(set(formats.values())) == 1


def cache_sizes(ttnn, device, package):
    op, _ = load(package)
    sizes = []
    for width, eps in [(71, 1e-5), (71, 1e-3), (72, 1e-3)]:
        op(allocate(ttnn, device, (40, width), "bfloat16"), eps=eps)
        sizes.append(device.num_program_cache_entries())
    return sizes


def test_default_weights_work_and_only_a_new_width_makes_a_new_program(device, generate):
    assert device.call(cache_sizes, generate("layer_norm")) == [1, 1, 2]


@pytest.mark.parametrize("shape", [(0, 64), (2, 0, 64)])
def test_no_rows_launch_nothing(device, generate, shape):
    launched = device.call(launch, generate("softmax"), shape, "bfloat16")
    assert (launched.result_shapes, launched.kernels) == ([shape], [])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_the_column_sums_of_no_rows_are_made_by_the_host(device, generate, layout):
    package = generate("rms_norm", "--gradient")
    launched = device.call(launch, package, (0, 64), "bfloat16", layout=layout)
    assert (launched.result_shapes, launched.kernels) == ([(0, 64), (1, 64)], [])


@pytest.mark.parametrize(
    ("op", "dtype", "types", "results", "is_f32"),
    [
        ("argmax", "bfloat16", {}, ["UINT32"], "0"),
        ("cross_entropy", "bfloat16", {"label": "uint32"}, ["FLOAT32"], "0"),
        ("cross_entropy", "bfloat8_b", {"label": "int32"}, ["FLOAT32"], "0"),
        ("mean_variance", "bfloat8_b", {}, ["BFLOAT16"] * 2, "0"),
        ("rms_norm", "bfloat8_b", {}, ["BFLOAT8_B"], "0"),
        ("rms_norm", "bfloat16", {"weight": "float32"}, ["BFLOAT16"], "1"),
        ("add_rms_norm", "bfloat8_b", {"residual": "float32"}, ["BFLOAT8_B"] * 2, "1"),
    ],
)
def test_each_tensor_has_its_own_type(device, generate, op, dtype, types, results, is_f32):
    launched = device.call(launch, generate(op), (37, 71), dtype, layout="TILE", types=types)
    assert launched.result_types == results
    assert {kernel.defines["DATA_IS_F32"] for kernel in launched.kernels} == {is_f32}


def storage_of_labels(ttnn, device, package, shape, labels):
    op, plan = load(package)
    x = allocate(ttnn, device, shape, "bfloat16", layout="TILE")
    _, program = record(ttnn, op, x, allocate(ttnn, device, labels, "uint32"))
    return describe_kernels(plan, program)[0].constants["storage", 1]


@pytest.mark.parametrize(
    ("shape", "labels", "storage"),
    [
        ((37, 71), (37, 1), STICKS),
        ((37, 71), (37,), FLAT),
        ((37, 71), (1, 37), FLAT),
        ((1, 1, 37, 71), (37,), FLAT),
        ((3, 37, 71), (3, 37), FLAT),
    ],
)
def test_labels_may_leave_out_their_last_axis(device, generate, shape, labels, storage):
    assert device.call(storage_of_labels, generate("cross_entropy"), shape, labels) == storage


def test_an_op_may_have_the_name_of_one_of_the_packages_files(device, generate, tmp_path):
    (tmp_path / "shares.row").write_text("def shares(x):\n    return x / sum(x)\n")
    launched = device.call(launch, generate(tmp_path / "shares.row"), (5, 9), "bfloat16")
    assert launched.result_shapes == [(5, 9)]
