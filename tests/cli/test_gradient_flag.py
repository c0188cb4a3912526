"""`--gradient` and `--wrt`, in each command that takes them."""

import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from built_in_ops import BUILT_IN_NAMES
from safetensors.numpy import load_file

from command_line import (
    random_array,
    refuse,
    result_of,
    saved,
    standardize,
    succeed,
    variance,
)


def gradients(*words):
    succeed("run", *words, "--gradient", "-o", "gradients.safetensors")
    return load_file("gradients.safetensors")


@pytest.mark.parametrize("shape", [(2, 3, 40), (2500, 1000)])
def test_run_gives_the_textbook_gradients_of_layer_norm(shape):
    x = saved("x.npy", random_array(*shape))
    weight = saved("w.npy", random_array(shape[-1], seed=1))
    incoming = saved("dy.npy", random_array(*shape, seed=2)).astype(np.float64)
    found = gradients("layer_norm", "x.npy", "weight=w.npy", "d_result0=dy.npy")
    assert set(found) == {"d_x", "d_weight", "d_bias"}

    normalized, weighted = standardize(x), incoming * weight
    along = normalized * (weighted * normalized).mean(-1, keepdims=True)
    d_x = (weighted - weighted.mean(-1, keepdims=True) - along) / np.sqrt(variance(x) + 1e-5)
    np.testing.assert_allclose(found["d_x"], d_x, rtol=2e-6, atol=1e-5)
    for name, terms in ("d_weight", incoming * normalized), ("d_bias", incoming):
        rows = terms.reshape(-1, shape[-1])
        assert found[name].shape == shape[-1:]
        assert np.all(np.abs(found[name] - rows.sum(0)) <= 2e-6 * np.abs(rows).sum(0))


def test_wrt_picks_results_in_the_parameters_order_and_may_name_a_scalar():
    Path("f.row").write_text(
        "def f(x, w: PerColumn, k: Scalar):\n    y = x * w * k\n    return y\n"
    )
    saved("x.npy", np.float32([[1, 2], [3, 4]]))
    view = succeed("run", "f.row", "x.npy", "w=2", "k=3", "d_y=1", "--gradient", "--wrt=k,w")
    assert view == "d_w: f32 [2]\n[12 18]\nd_k: f32 []\n20\n"


def test_each_result_has_an_incoming_gradient():
    x = saved("x.npy", random_array(4, 10, dtype=np.float64))
    Path("f.row").write_text("def f(x): return mean(x), x * x\n")
    found = result_of("f.row", "x.npy", "d_result0=10", "d_result1=x.npy", "--gradient")
    np.testing.assert_allclose(found, 1 + 2 * x * x, rtol=1e-14)


def test_an_op_with_no_gradient_is_a_failure():
    Path("f.row").write_text("def f(x): return sqrt(column_sum(x))\n")
    assert "column_sum" in refuse("emit", "f.row", "--gradient", "--stage", "graph")


def test_bench_counts_the_incoming_gradient_and_the_weights():
    def moved(*words):
        text = succeed("bench", "layer_norm", "--gradient", "--shape", "4,10", "--json", *words)
        (result,) = json.loads(text)["results"]
        return result["op"], result["baseline"], result["bytes"]

    assert moved() == ("layer_norm_gradient", "memcpy", 4 * (3 * 40 + 4 * 10))
    assert moved("--wrt", "weight") == ("layer_norm_gradient", "read", 4 * (2 * 40 + 3 * 10))


def test_bench_with_no_op_lines_up_every_builtins_gradient(monkeypatch):
    monkeypatch.setenv("TILEROW_ISA", "evaluator")
    heading, *rows = succeed("bench", "--gradient", "--shape", "2,8").splitlines()[2:]
    assert [row.split()[0] for row in rows] == [f"{name}_gradient" for name in BUILT_IN_NAMES]
    assert {row.index("evaluator") for row in rows} == {heading.index("isa")}


def test_the_graph_stage_shows_only_the_gradients_asked_for():
    def formula(*words):
        return succeed("emit", "layer_norm", "--gradient", "--stage", "graph", *words)

    assert "column_sum" in formula()
    assert "column_sum" not in formula("--wrt", "x")


def test_an_emitted_gradient_compiles_by_itself():
    succeed("emit", "rms_norm", "--gradient", "--target", "c", "eps=1e-5", "-o", "kernel.c")
    assert "rms_norm_gradient(" in Path("kernel.c").read_text()
    subprocess.run(["cc", "-Wall", "-Werror", "-fsyntax-only", "kernel.c"], check=True)


def test_two_biases_with_one_gradient_can_be_run_and_emitted():
    Path("f.row").write_text("def f(x, a: PerColumn = 0, b: PerColumn = 0): return x + a + b\n")
    x = saved("x.npy", random_array(40, 9))
    found = gradients("f.row", "x.npy", "d_result0=x.npy")
    for name in ("d_a", "d_b"):
        np.testing.assert_allclose(found[name], x.sum(0, np.float64), rtol=1e-5, atol=1e-5)
    assert "workspace" in succeed("emit", "f.row", "--gradient", "--target", "c")


def test_simulate_gives_the_gradients_that_run_gives():
    saved("x.npy", random_array(70, 40))
    saved("w.npy", random_array(40, seed=1))
    saved("dy.npy", random_array(70, 40, seed=2))
    words = ["layer_norm", "x.npy", "weight=w.npy", "d_result0=dy.npy"]
    succeed("simulate", *words, "--gradient", "--dtype=f32", "-o", "chip.safetensors")
    found, expected = load_file("chip.safetensors"), gradients(*words)
    assert found.keys() == expected.keys()
    for name, exact in expected.items():
        np.testing.assert_allclose(found[name], exact, rtol=1e-5, atol=1e-5, strict=True)


def test_plan_has_only_the_gradients_asked_for():
    words = ["plan", "rms_norm", "--shape=64,64", "--gradient", "--wrt=x", "--json"]
    plan = json.loads(succeed(*words))
    assert plan["op"] == "rms_norm_gradient"
    assert [each["name"] for each in plan["tensors"]] == ["x", "weight", "d_result0", "d_x"]


def test_new_writes_a_package_for_the_gradient():
    succeed("new", "rms_norm", "--gradient", "-o", "package", "--no-check")
    assert json.loads(Path("package/tilerow.json").read_text())["op"] == "rms_norm_gradient"
    assert "column_sum" in succeed("emit", "package/op.row", "--stage", "graph")


@pytest.mark.parametrize("words", [["plan", "--shape=32,32"], ["new", "-o", "package"]])
def test_a_chip_refuses_the_gradient_of_a_scalar_and_says_how_to_leave_it_out(words):
    assert "leave eps out of wrt" in refuse(*words, "rms_norm", "--gradient", "--wrt=x,eps")
