"""The real ttnn takes generated ops as far as it can without a card.

On its mock device, with real tensors, it builds each op's descriptors, makes a program of them,
places the buffers in L1 and enqueues it. No kernel is compiled or run, so no number is checked.
"""

import re
import shutil
from pathlib import Path

import pytest
from built_in_ops import TENSIX_NAMES

from launches import launch, load, zeros

HERE = Path(__file__).parent
TYPES = ["bfloat16", "float32"]
LAYOUTS = ["ROW_MAJOR", "TILE"]


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("op", TENSIX_NAMES)
def test_ttnn_accepts_every_built_in_op(device, generate, op, dtype):
    # Each shape is row-major in one type, and tiled in the other.
    layouts = LAYOUTS if dtype == "bfloat16" else LAYOUTS[::-1]
    for shape, layout in zip([(2, 3, 37, 71), (33, 100_000)], layouts, strict=True):
        launched = device.call(launch, generate(op), shape, dtype, layout=layout)
        assert set(launched.result_layouts) == {layout}
        assert len(launched.kernels) == 3
        assert set(launched.result_shapes) <= {shape, (*shape[:-1], 1)}


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", TYPES)
def test_ttnn_accepts_every_kind_of_operand_and_result(device, generate, dtype, layout):
    package = generate(HERE / "every_primitive.row")
    launched = device.call(launch, package, (5, 9), dtype, layout=layout)
    assert launched.result_shapes == [(5, 9), (5, 1), (5, 1), (5, 9)]
    assert launched.result_layouts == [layout] * 4


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("weight", "bias", "tiled_bits"),
    [
        ("ROW_MAJOR", "ROW_MAJOR", 0),
        ("TILE", "ROW_MAJOR", 1),
        ("ROW_MAJOR", "TILE", 2),
        ("TILE", "TILE", 3),
    ],
)
def test_each_weight_may_have_either_layout(device, generate, layout, weight, bias, tiled_bits):
    layouts = {"layout": layout, "weight_layouts": {"weight": weight, "bias": bias}}
    launched = device.call(launch, generate("layer_norm"), (37, 71), "bfloat16", **layouts)
    reader = launched.kernels[0]
    assert reader.compile_time_args[4] == tiled_bits
    assert reader.defines["DATA_IS_TILED"] == str(int(layout == "TILE"))
    assert launched.result_layouts == [layout]


def test_the_tile_rows_of_a_tiled_tensor_take_in_the_padding_of_each_batch(device, generate):
    launched = device.call(launch, generate("softmax"), (3, 33, 70), "bfloat16", layout="TILE")
    writer = launched.kernels[2]
    assert [args[:2] for args in writer.runtime_args] == [[first, 1] for first in range(6)]


@pytest.mark.parametrize("rows", [1, 33, 32 * 13, 32 * 131 + 1])
def test_the_cores_share_the_tile_rows_evenly(device, generate, rows):
    launched = device.call(launch, generate("softmax"), (rows, 32), "bfloat16")
    reader, _, writer = launched.kernels
    tile_rows = -(-rows // 32)
    shares = [range(first, first + count) for _, first, count, _ in writer.runtime_args]
    assert len(shares) == min(tile_rows, launched.core_count)
    assert [each for share in shares for each in share] == list(range(tile_rows))
    assert max(map(len, shares)) - min(map(len, shares)) <= 1
    assert [args[:3] for args in reader.runtime_args] == [args[:3] for args in writer.runtime_args]
    assert [args[3] for args in writer.runtime_args] == launched.result_addresses * len(shares)


def widest_resident_row(ttnn, device, package, dtype):
    resident, streamed = 1, 1 << 15  # in tiles
    while streamed - resident > 1:
        tiles = (resident + streamed) // 2
        reader = launch(ttnn, device, package, (1, 32 * tiles), dtype).kernels[0]
        resident, streamed = (tiles, streamed) if reader.compile_time_args[1] else (resident, tiles)
    return 32 * resident


@pytest.mark.parametrize("dtype", TYPES)
def test_the_widest_resident_row_fits_l1(device, generate, dtype):
    width = device.call(widest_resident_row, generate("softmax"), dtype)
    row_bytes = 32 * width * (4 if dtype == "float32" else 2)
    assert row_bytes > 1 << 20


def test_a_row_is_streamed_when_tensors_take_its_room_in_l1(device, generate):
    readers = [
        device.call(launch, generate("softmax"), (2048, 16384), "bfloat16", memory, "DRAM").kernels[
            0
        ]
        for memory in ["DRAM", "L1"]
    ]
    assert [reader.compile_time_args[1] for reader in readers] == [1, 0]


def test_buffers_beyond_l1_are_refused(device, generate, tmp_path):
    package = shutil.copytree(generate("softmax"), tmp_path / "too_large")
    plan = package / "plan.py"
    plan.write_text(re.sub(r"Chip\(\d+", "Chip(1 << 30", plan.read_text()))
    with pytest.raises(RuntimeError, match="beyond max L1 size"):
        device.call(launch, package, (1, 100_000), "bfloat16")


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
    assert formats["unpack_src_format"].startswith("0,")  # Float32; Tf32 would be 4
    assert len(formats) == 4
    assert len(set(formats.values())) == 1


def cache_sizes(ttnn, device, package):
    op, _ = load(package)
    sizes = []
    for width, eps in [(71, 1e-5), (71, 1e-3), (72, 1e-3)]:
        op(zeros(ttnn, device, (40, width), "bfloat16"), eps=eps)
        sizes.append(device.num_program_cache_entries())
    return sizes


def test_default_weights_work_and_only_a_new_width_makes_a_new_program(device, generate):
    assert device.call(cache_sizes, generate("layer_norm")) == [1, 1, 2]


@pytest.mark.parametrize("shape", [(0, 64), (2, 0, 64)])
def test_no_rows_launch_nothing(device, generate, shape):
    launched = device.call(launch, generate("softmax"), shape, "bfloat16")
    assert (launched.result_shapes, launched.kernels) == ([shape], [])


def call_with_fault(ttnn, device, package, fault):
    good = {"dtype": ttnn.bfloat16, "layout": ttnn.ROW_MAJOR_LAYOUT, "device": device}
    sharded = ttnn.create_sharded_memory_config(
        (32, 32), ttnn.CoreGrid(x=1, y=1), ttnn.ShardStrategy.HEIGHT
    )
    faults = {
        "on the host": {"device": None},
        "sharded": {"memory_config": sharded},
        "integers": {"dtype": ttnn.uint32},
    }
    op, _ = load(package)
    op(ttnn.zeros([32, 32], **{**good, **faults[fault]}))


@pytest.mark.parametrize(
    ("fault", "error", "message"),
    [
        ("on the host", ValueError, "on the device"),
        ("sharded", ValueError, "interleaved"),
        ("integers", TypeError, "bfloat16 or float32"),
    ],
)
def test_a_real_tensor_of_the_wrong_sort_is_refused(device, generate, fault, error, message):
    with pytest.raises(error, match=message):
        device.call(call_with_fault, generate("softmax"), fault)


def call_with_tiles_of(ttnn, device, package, tile_shape):
    tile = ttnn.Tile(tile_shape)
    spec = ttnn.TensorSpec(ttnn.Shape([32, 32]), ttnn.bfloat16, ttnn.TILE_LAYOUT, tile=tile)
    op, _ = load(package)
    op(ttnn.allocate_tensor_on_device(spec, device))


@pytest.mark.parametrize("tile_shape", [[16, 32], [32, 16]])
def test_tiny_tiles_are_refused(device, generate, tile_shape):
    with pytest.raises(ValueError, match="must have plain tiles of 32 by 32"):
        device.call(call_with_tiles_of, generate("softmax"), tile_shape)


def call_with_mixed_layouts(ttnn, device, package, layouts):
    op, _ = load(package)
    op(*(zeros(ttnn, device, (32, 32), "bfloat16", layout=layout) for layout in layouts))


@pytest.mark.parametrize("layouts", [LAYOUTS, LAYOUTS[::-1]])
def test_full_inputs_must_share_a_layout(device, generate, layouts):
    message = f"is in {layouts[1]}_LAYOUT, but the first input is in {layouts[0]}_LAYOUT"
    with pytest.raises(ValueError, match=message):
        device.call(call_with_mixed_layouts, generate("add_rms_norm"), layouts)
