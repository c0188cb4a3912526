"""What `bench` reports. How fast anything is, is no concern of these tests."""

import json
from pathlib import Path

import pytest
from built_in_ops import BUILT_IN_NAMES

from command_line import refuse, succeed


def bench(*words):
    return json.loads(succeed("bench", *words, "--json"))


def test_the_json_has_exactly_these_keys_and_defaults():
    report = bench("softmax")
    (result,) = report.pop("results")
    assert report == {"dtype": "f32", "shape": [2048, 1024], "threads": 1}
    assert list(result) == ["op", "isa", "bytes", "seconds", "gb_per_second", "baseline", "ratio"]
    assert result["op"] == "softmax"
    assert result["ratio"] > 0
    assert result["gb_per_second"] == pytest.approx(result["bytes"] / result["seconds"] / 1e9, 2e-5)


def test_with_no_op_every_builtin_is_timed_and_its_bytes_counted():
    report = bench("--shape", "3,5,70", "--dtype", "bf16", "--threads", "2")
    assert (report["shape"], report["dtype"], report["threads"]) == ([3, 5, 70], "bf16", 2)
    assert [result["op"] for result in report["results"]] == BUILT_IN_NAMES
    moved = {each["op"]: (each["baseline"], each["bytes"]) for each in report["results"]}
    full, per_row, per_column = 3 * 5 * 70 * 2, 3 * 5 * 2, 70 * 2
    assert moved["centralize"] == ("memcpy", 2 * full)
    assert moved["layer_norm"] == ("memcpy", 2 * full + 2 * per_column)
    assert moved["add_rms_norm"] == ("memcpy", 4 * full + per_column)
    assert moved["variance"] == ("read", full + per_row)
    assert moved["mean_variance"] == ("read", full + 2 * per_row)
    assert moved["cross_entropy"] == ("read", full + per_row + 2 * per_row)
    assert moved["quantize_int8"] == ("memcpy", full + full // 2 + 2 * per_row)


def test_integer_inputs_give_f64_results():
    (result,) = bench("centralize", "--dtype", "i8", "--shape", "4,10")["results"]
    assert result["bytes"] == 40 + 8 * 40


def test_a_users_op_gets_every_parameter_and_names_what_ran_it(monkeypatch):
    monkeypatch.setenv("TILEROW_ISA", "portable")
    Path("f.row").write_text("def f(x, y, a: PerRow, b: Scalar):\n    return sum(x * y) * a + b\n")
    (result,) = bench("f.row", "--shape", "4,10")["results"]
    assert (result["op"], result["isa"], result["baseline"]) == ("f", "portable", "read")
    assert result["bytes"] == 4 * (40 + 40 + 4 + 4)


def test_the_table_has_a_row_for_the_op():
    lines = succeed("bench", "layer_norm", "--shape", "64").splitlines()
    assert lines[0] == "f32 [64] on 1 thread"
    assert lines[2].split() == ["op", "isa", "time", "GB/s", "baseline", "GB/s", "ratio"]
    assert lines[3].startswith("layer_norm ")
    assert " memcpy " in lines[3]


def test_a_shape_too_large_for_the_machine_is_refused():
    assert "this machine has" in refuse("bench", "sum", "--shape", "16777216,16777216")
