"""A generated op takes TTNN's keywords, with the real ttnn's objects."""

import pytest

from launches import Sharded, allocate, cores_of, launch, load, record

SHAPE = (37, 64)
SHARDS = Sharded("WIDTH", [(0, 0, 1, 0)], (64, 32))


def tiles(ttnn, device, dtype="bfloat16", memory="DRAM", shape=SHAPE):
    return allocate(ttnn, device, shape, dtype, memory, "TILE")


def result_types(ttnn, device, package, dtype):
    op, _ = load(package)
    each = [name and getattr(ttnn, name) for name in dtype] if isinstance(dtype, list) else None
    results, _ = record(ttnn, op, tiles(ttnn, device), dtype=each or getattr(ttnn, dtype))
    return [result.dtype.name for result in results]


@pytest.fixture(scope="module")
def three_results(generate, tmp_path_factory):
    path = tmp_path_factory.mktemp("ops") / "three.row"
    path.write_text("def three(x):\n    return x * 2, sum(x), argmax(x)\n")
    return generate(path)


@pytest.mark.parametrize(
    ("dtype", "expected"),
    [
        ("float32", ["FLOAT32", "FLOAT32", "UINT32"]),
        ("bfloat8_b", ["BFLOAT8_B", "BFLOAT16", "UINT32"]),
        (["bfloat8_b", None, "int32"], ["BFLOAT8_B", "BFLOAT16", "INT32"]),
    ],
)
def test_dtype_is_for_the_results_that_have_none_or_for_each(
    device, three_results, dtype, expected
):
    assert device.call(result_types, three_results, dtype) == expected


def compute_configs(ttnn, device, package):
    op, _ = load(package)
    found = {}
    for name in ["Invalid", "LoFi", "HiFi4"]:
        asked = ttnn.WormholeComputeKernelConfig(math_fidelity=getattr(ttnn.MathFidelity, name))
        _, program = record(ttnn, op, tiles(ttnn, device), compute_kernel_config=asked)
        config = program.kernels[1].config
        assert config.fp32_dest_acc_en
        assert config.bfp8_pack_precise
        assert not config.math_approx_mode
        found[name] = config.math_fidelity.name, device.num_program_cache_entries()
    return found


def test_a_compute_kernel_config_can_raise_the_fidelity_but_not_lower_it(device, generate):
    assert device.call(compute_configs, generate("softmax")) == {
        "Invalid": ("HiFi3", 1),
        "LoFi": ("HiFi3", 1),
        "HiFi4": ("HiFi4", 2),
    }


def cores_of_grids(ttnn, device, package):
    op, _ = load(package)
    x = tiles(ttnn, device, shape=(3200, 64))
    grids = [ttnn.CoreGrid(x=3, y=2), ttnn.CoreCoord(3, 2)]
    return [cores_of(record(ttnn, op, x, core_grid=each)[1].kernels[0]) for each in grids]


def test_a_core_grid_may_be_given_by_its_size(device, generate):
    cores = [(x, y) for y in range(2) for x in range(3)]
    assert device.call(cores_of_grids, generate("softmax")) == [cores, cores]


def test_the_cores_of_a_range_set_are_taken_row_by_row(device, generate):
    ranges = [(4, 4, 5, 5), (6, 1, 7, 1)]
    launched = device.call(launch, generate("softmax"), (96, 64), "bfloat16", cores=ranges)
    firsts = {core: each["first_tile_row"] for core, each in launched.kernels[0].arguments.items()}
    assert firsts == {(6, 1): 0, (7, 1): 1, (4, 4): 2}


def call_with_outputs(ttnn, device, package):
    op, _ = load(package)
    given = [tiles(ttnn, device, "float32", SHARDS), None, allocate(ttnn, device, (37, 1), "int32")]
    results, program = record(ttnn, op, tiles(ttnn, device), output_tensor=given)
    shards = [each.buffer_address() for each in program.cbs if each.has_buffer()]
    assert shards == [given[0].buffer_address()]
    return [result is each for result, each in zip(results, given, strict=True)]


def test_preallocated_results_are_used_as_they_are(device, three_results):
    assert device.call(call_with_outputs, three_results) == [True, False, True]


def call_in_place(ttnn, device, package, memory):
    op, _ = load(package)
    x = tiles(ttnn, device, memory=memory)
    return op(x, output_tensor=x) is x


@pytest.mark.parametrize("memory", ["DRAM", SHARDS])
@pytest.mark.parametrize("op", ["softmax", "rms_norm", "layer_norm"])
def test_an_op_with_one_result_may_write_it_over_its_input(device, generate, op, memory):
    assert device.call(call_in_place, generate(op), memory)
