"""`run --device cuda`, and what `emit --target cuda` prints."""

import os
import shutil
import subprocess

import numpy as np
import pytest

from support import REFERENCES

EVERY_KIND = """
def every_kind(x, gate, label: PerRow, weight: PerColumn = 1, unused: Scalar = 0):
    y = rms_norm(x * gate * sigmoid(gate), weight)
    picked = sum(where(column(x) == label, x, 0))
    return y + 1e300, picked / 0.0 + min(x)
"""

TYPED = """
def typed(x):
    values, scale = quantize_fp8(x)
    return values, scale, int8(log1p(x) + expm1(x)), argmax(round(x))
"""


@pytest.fixture
def tilerow(build, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda *words, **keywords: subprocess.run(
        [build / "tilerow", *words], capture_output=True, text=True, check=False, **keywords
    )


@pytest.mark.usefixtures("driver")
def test_run_takes_files_and_numbers_to_the_device(tilerow):
    x, residual = np.random.default_rng(0).normal(size=(2, 5, 3, 40)).astype(np.float32)
    np.save("x.npy", np.asfortranarray(x))
    np.save("r.npy", residual[0])
    words = ["x.npy", "residual=r.npy", "weight=2", "-o", "y.npy", "-o", "total.npy"]
    done = tilerow("run", "add_rms_norm", *words, "--device", "cuda")
    assert (done.returncode, done.stderr) == (0, "")
    total = x + residual[0]
    exact = 2 * total / np.sqrt(np.mean(total.astype(float) ** 2, -1, keepdims=True) + 1e-6)
    np.testing.assert_array_equal(np.load("total.npy"), total)
    np.testing.assert_allclose(np.load("y.npy"), exact, rtol=1e-6)


@pytest.mark.usefixtures("driver")
@pytest.mark.parametrize("rows", [0, 5])
def test_run_brings_back_results_of_all_rows(tilerow, tmp_path, rows):
    (tmp_path / "f.row").write_text("def f(x): return column_sum(x), sum(column_sum(x))\n")
    x = np.arange(rows * 40, dtype=np.float32).reshape(rows, 40)
    np.save("x.npy", x)
    done = tilerow("run", "f.row", "x.npy", "-o", "a.npy", "-o", "b.npy", "--device", "cuda")
    assert (done.returncode, done.stderr) == (0, "")
    np.testing.assert_array_equal(np.load("a.npy"), x.sum(0), strict=True)
    np.testing.assert_array_equal(np.load("b.npy"), x.sum(), strict=True)


@pytest.mark.usefixtures("driver")
def test_run_gives_a_gradient(tilerow):
    x, incoming = np.random.default_rng(0).normal(size=(2, 5, 40))
    np.save("x.npy", x)
    np.save("dy.npy", incoming)
    words = ["x.npy", "d_result0=dy.npy", "eps=0", "-o", "dx.npy", "-o", "dw.npy"]
    done = tilerow("run", "rms_norm", "--gradient", *words, "--device", "cuda")
    assert (done.returncode, done.stderr) == (0, "")
    rms = np.sqrt(np.mean(x * x, -1, keepdims=True))
    y = x / rms
    d_x = (incoming - y * np.mean(incoming * y, -1, keepdims=True)) / rms
    np.testing.assert_allclose(np.load("dx.npy"), d_x, rtol=0, atol=1e-14)
    np.testing.assert_allclose(np.load("dw.npy"), (incoming * y).sum(0), rtol=0, atol=1e-14)


@pytest.mark.parametrize("target", ["cuda", "opencl"])
def test_every_built_in_ops_gradient_can_be_emitted(tilerow, target):
    for name in REFERENCES:
        done = tilerow("emit", name, "--gradient", "--target", target)
        assert (done.returncode, done.stderr) == (0, "")
        assert f" tilerow_{name}_gradient_f32(" in done.stdout


@pytest.mark.usefixtures("driver")
def test_a_full_device_is_a_failure_that_writes_nothing(tilerow):
    np.save("x.npy", np.ones((2, 4)))
    environment = os.environ | {"CUDA_DOUBLE_HAS_NO_MEMORY": "1"}
    done = tilerow("run", "sum", "x.npy", "--device", "cuda", "-o", "y.npy", env=environment)
    assert done.returncode == 1
    assert "could not allocate memory" in done.stderr
    assert os.listdir() == ["x.npy"]


@pytest.mark.skipif(not shutil.which("nvcc"), reason="nvcc is not on PATH")
@pytest.mark.parametrize(
    ("words", "architecture"),
    [
        (["every_kind.row", "--dtype", "f32"], "sm_90"),
        (["rms_norm", "--dtype", "bf16", "weight=1", "eps=1e-5"], "sm_80"),
        (["typed.row", "--dtype", "bf16"], "sm_90"),
        (["layer_norm", "--gradient", "--dtype", "bf16"], "sm_90"),
    ],
)
def test_an_emitted_file_builds_with_no_warning_or_spill(tilerow, tmp_path, words, architecture):
    (tmp_path / "every_kind.row").write_text(EVERY_KIND)
    (tmp_path / "typed.row").write_text(TYPED)
    assert tilerow("emit", *words, "--target", "cuda", "-o", "op.cu").returncode == 0
    assert "#include" not in (tmp_path / "op.cu").read_text()
    flags = [f"-arch={architecture}", "-Xptxas=--warn-on-spills", "-Xcompiler=-Wall,-Wextra"]
    done = subprocess.run(["nvcc", *flags, "-c", "op.cu"], capture_output=True, check=False)
    assert (done.returncode, done.stdout.decode(), done.stderr.decode()) == (0, "", "")
