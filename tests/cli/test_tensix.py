"""`plan` and `simulate`: their reports, their outputs and the trace."""

import json
from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import load_file

from command_line import REPOSITORY, random_array, refuse, saved, standardize, succeed, variance

MANUAL = (REPOSITORY / "docs" / "command-line.md").read_text()


def json_of(*words):
    def refuse_constant(name):
        raise AssertionError(f"{name} is not JSON")

    return json.loads(succeed(*words, "--json"), parse_constant=refuse_constant)


def as_bf16(array):
    return array.astype(ml_dtypes.bfloat16).astype(np.float64)


def relative_error(actual, exact):
    assert actual.shape == exact.shape
    return np.max(np.abs(actual - exact) / np.abs(exact).max(-1, keepdims=True))


def assert_documented(report):
    """Each key, at any depth, is in the manual."""
    if isinstance(report, dict):
        assert [key for key in report if f"`{key}`" not in MANUAL] == []
        report = list(report.values())
    for item in report if isinstance(report, list) else []:
        assert_documented(item)


def test_plan_defaults_to_bf16_on_wormhole():
    plan = json_of("plan", "layer_norm", "--shape", "1,1,64,1024")
    facts = [plan[key] for key in ["op", "chip", "dtype", "shape", "mode", "weights", "cores"]]
    assert facts == ["layer_norm", "wormhole", "bf16", [1, 1, 64, 1024], "resident", "kept", 2]
    assert plan["layout"] == "row_major"
    assert plan["l1_tiles"] * 2048 == plan["l1_bytes"]
    assert_documented(plan)


def test_plan_takes_a_chip_a_type_and_fixed_numbers():
    flags = ["--shape=32,65536", "--chip=blackhole", "--dtype=f32", "--cores=1"]
    plan = json_of("plan", "rms_norm", "weight=2", *flags)
    facts = [plan[key] for key in ["chip", "dtype", "mode", "weights"]]
    assert facts == ["blackhole", "f32", "streamed", None]


def test_tiles_pad_the_height_of_each_batch_and_need_no_tilize():
    rows, tiles = (
        json_of("plan", "softmax", "--shape", "3,33,70", "--layout", layout)
        for layout in ["row_major", "tile"]
    )
    assert [rows["layout"], tiles["layout"]] == ["row_major", "tile"]
    assert [rows["tile_rows"], tiles["tile_rows"]] == [4, 6]
    assert rows["dram"]["written_bytes"] == 3 * 33 * 70 * 2
    assert tiles["dram"]["written_bytes"] == 3 * 64 * 96 * 2
    assert any("tilize" in phase["name"] for phase in rows["phases"])
    assert not any("tilize" in phase["name"] for phase in tiles["phases"])


@pytest.mark.parametrize("words", [["plan", "sum", "--shape=2,4"], ["simulate", "sum", "x.npy"]])
def test_an_unknown_layout_is_a_wrong_call(words):
    assert "unknown layout 'tiled'; did you mean 'tile'?" in refuse(
        *words, "--layout=tiled", status=2
    )


def test_values_are_kept_only_while_l1_has_room_for_them():
    # A tile-row of 16384 takes 1 MiB as bf16, and its exponentials would take at least as much.
    widths = [1024, 16384, 65536]
    plans = [json_of("plan", "softmax", f"--shape=32,{width}", "--cores=1") for width in widths]
    found = [(plan["mode"], plan["keeps_values"]) for plan in plans]
    assert found == [("resident", True), ("resident", False), ("streamed", False)]


def test_instructions_add_up_over_the_cores_and_code_does_not():
    one, all_cores, one_more = (
        json_of("plan", "softmax", "--shape", f"{32 * tile_rows},256") for tile_rows in [1, 64, 65]
    )
    single = one["instructions"]["total"]
    assert one["instructions"]["busiest_core"] == single > 0
    assert all_cores["instructions"] == {"total": 64 * single, "busiest_core": single}
    busiest = one_more["instructions"]["busiest_core"]
    assert single < busiest <= 2 * single
    assert one_more["instructions"]["total"] == 63 * single + busiest
    assert one["code_bytes"] == one_more["code_bytes"] > 0


@pytest.mark.parametrize("layout", ["row_major", "tile"])
def test_simulate_takes_a_layout_and_has_the_estimates_of_the_plan(layout):
    x, weight = saved("x.npy", random_array(2, 37, 72)), saved("w.npy", random_array(72, seed=1))
    flags = ["bias=0", "--layout", layout]
    report = json_of("simulate", "layer_norm", "x.npy", "weight=w.npy", *flags, "-o", "y.npy")
    assert relative_error(np.load("y.npy"), standardize(as_bf16(x)) * as_bf16(weight)) <= 0.02
    plan = json_of("plan", "layer_norm", "--shape", "2,37,72", *flags)
    for key in ["layout", "keeps_values", "instructions", "code_bytes", "dram"]:
        assert report[key] == plan[key]
    assert report["layout"] == layout


def test_the_plan_for_people_names_every_phase_and_buffer():
    Path("f.row").write_text("def spread(x, by: PerRow):\n    return (max(x) - min(x)) * by\n")
    words = ["plan", "f.row", "--shape", "40,100"]
    text, plan = succeed(*words), json_of(*words)
    assert all(word in text for word in ["spread", "wormhole", "resident", "L1", "DRAM"])
    assert all(each["name"] in text for each in plan["phases"] + plan["circular_buffers"])
    assert text.endswith("\n")


def test_simulate_rounds_its_inputs_and_reports_the_true_error():
    x, weight = saved("x.npy", random_array(2, 37, 72)), saved("w.npy", random_array(72, seed=1))
    report = json_of("simulate", "layer_norm", "x.npy", "weight=w.npy", "bias=2", "-o", "y.npy")
    y = np.load("y.npy")
    error = relative_error(y, standardize(as_bf16(x)) * as_bf16(weight) + 2)
    assert error <= 0.02
    assert y.dtype == np.float32
    np.testing.assert_array_equal(y, as_bf16(y))
    assert [report[key] for key in ["chip", "dtype", "seed"]] == ["wormhole", "bf16", 0]
    assert report["results"][0]["relative_error"] == pytest.approx(error, rel=1e-3)
    assert report["dram"]["written_bytes"] == 2 * x.size
    assert_documented(report)


@pytest.mark.parametrize(
    ("name", "dtype", "bound"), [("bf16", ml_dtypes.bfloat16, 0.02), ("f32", np.float32, 0.002)]
)
def test_safetensors_hold_every_result_in_the_chips_type(name, dtype, bound):
    x = saved("x.npy", np.asfortranarray(np.arange(150).reshape(3, 50) % 17))
    succeed("simulate", "mean_variance", "x.npy", "--dtype", name, "-o", "y.safetensors")
    results = load_file("y.safetensors")
    assert [each.dtype for each in results.values()] == [dtype, dtype]
    assert relative_error(results["row_mean"], x.mean(-1, keepdims=True)) <= bound
    assert relative_error(results["row_variance"], variance(x)) <= bound


def test_plan_takes_a_sharding_with_its_cores_or_its_shard():
    words = ["plan", "rms_norm", "--shape=32,4096", "--layout=tile", "--sharding=width"]
    plan = json_of(*words, "--cores=8")
    facts = [plan[key] for key in ["sharding", "shard_shape", "cores", "teams", "parts"]]
    assert facts == ["width", [32, 512], 8, 1, 8]
    assert json_of(*words, "--shard-shape=32,512") == plan
    assert_documented(plan)


def test_simulate_takes_shards_and_a_type_for_each_tensor():
    x = saved("x.npy", np.random.default_rng(0).integers(-99, 99, (70, 200)).astype(np.float32))
    flags = ["--layout=tile", "--sharding=block", "--dtype=bfloat8_b", "--dtype=row_variance=f32"]
    report = json_of("simulate", "mean_variance", "x.npy", *flags, "-o", "y.safetensors")
    assert [each["dtype"] for each in report["tensors"]] == ["bfloat8_b", "bf16", "f32"]
    assert report["parts"] > 1 < report["teams"]
    results = load_file("y.safetensors")
    assert [results[key].dtype for key in ["row_mean", "row_variance"]] == [
        ml_dtypes.bfloat16,
        np.float32,
    ]
    assert relative_error(results["row_variance"], variance(x)) <= 0.002


def test_an_index_and_a_loss_are_written_in_their_own_types():
    x = as_bf16(saved("x.npy", random_array(3, 2000)))
    succeed("simulate", "argmax", "x.npy", "-o", "index.npy")
    index = np.load("index.npy")
    assert (index.dtype, index.tolist()) == (np.int64, x.argmax(-1, keepdims=True).tolist())
    succeed("simulate", "cross_entropy", "x.npy", "label=index.npy", "-o", "y.safetensors")
    loss = load_file("y.safetensors")["loss"]
    assert loss.dtype == np.float32
    np.testing.assert_allclose(loss[:, 0], np.log(np.exp(x).sum(-1)) - x.max(-1), rtol=0.01)


def test_without_an_output_a_view_follows_the_report():
    saved("x.npy", np.ones((2, 72), np.float32))
    report = succeed("simulate", "sum", "x.npy", "-o", "/dev/null")
    assert "DRAM" in report
    assert succeed("simulate", "sum", "x.npy") == report + "\nresult0: bf16 [2, 1]\n[[72]\n [72]]\n"


def test_a_users_op_needs_no_c_compiler(monkeypatch):
    monkeypatch.setenv("PATH", "")
    Path("f.row").write_text("def f(x):\n    return max(x) - min(x)\n")
    saved("x.npy", np.float32([[1, 5, 2]]))
    succeed("simulate", "f.row", "x.npy", "-o", "y.npy")
    assert np.load("y.npy").tolist() == [[4]]


def test_an_empty_batch_gives_an_empty_file():
    saved("x.npy", random_array(0, 8))
    saved("w.npy", random_array(8))
    json_of("simulate", "rms_norm", "x.npy", "weight=w.npy", "-o", "y.npy")
    assert np.load("y.npy").shape == (0, 8)


def test_an_infinite_error_is_null():
    Path("f.row").write_text("def f(x):\n    return x * x\n")
    saved("x.npy", np.float32([[1e30, 1]]))
    (result,) = json_of("simulate", "f.row", "x.npy")["results"]
    assert result["absolute_error"] is result["relative_error"] is None


def test_the_seed_changes_the_trace_and_not_the_result():
    saved("x.npy", random_array(40, 500))
    for seed in [0, 2**64 - 1]:
        flags = [f"--seed={seed}", f"--trace={seed}.json", "-o", f"{seed}.npy"]
        assert json_of("simulate", "softmax", "x.npy", *flags)["seed"] == seed
    assert len({path.read_bytes() for path in Path().glob("[01]*.npy")}) == 1
    assert len({path.read_bytes() for path in Path().glob("*.json")}) == 2


def test_the_trace_has_a_track_for_each_kernel_in_the_trace_event_format():
    saved("x.npy", random_array(32, 64))
    succeed("simulate", "layer_norm", "x.npy", "--trace", "trace.json")
    events = json.loads(Path("trace.json").read_text())["traceEvents"]
    tracks = {event["args"]["name"] for event in events if event["name"] == "thread_name"}
    assert tracks == {"reader", "compute", "writer"}
    spans = [event for event in events if event["ph"] == "X"]
    assert len({(span["pid"], span["tid"]) for span in spans}) == 3
    assert all(span["ts"] >= 0 and span["dur"] >= 0 for span in spans)


@pytest.mark.parametrize("dtype", ["f64", "f16"])
def test_a_type_that_the_chip_lacks_is_a_failure_that_changes_no_file(dtype):
    saved("x.npy", random_array(2, 4))
    Path("trace.json").write_text("old")
    assert dtype in refuse("plan", "softmax", "--shape", "2,4", "--dtype", dtype)
    files = ["-o", "y.npy", "--trace", "trace.json"]
    assert dtype in refuse("simulate", "softmax", "x.npy", "--dtype", dtype, *files)


@pytest.mark.parametrize(
    ("output", "trace"), [("y.npy", "/dev/full"), ("/dev/full", "t.json"), ("y.npy", "no/t.json")]
)
def test_the_outputs_and_the_trace_appear_together_or_not_at_all(output, trace):
    saved("x.npy", random_array(2, 4))
    assert "cannot write" in refuse("simulate", "softmax", "x.npy", "-o", output, "--trace", trace)


def test_shapes_that_do_not_fit_are_a_failure():
    saved("x.npy", random_array(2, 4))
    saved("w.npy", random_array(5))
    assert "weight has 5 elements" in refuse("simulate", "rms_norm", "x.npy", "weight=w.npy")
