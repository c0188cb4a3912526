"""Several axes on a CUDA device, which takes them only as one."""

import numpy as np
import pytest

import tilerow as tr
from stand_ins import CupyArray

X = np.random.default_rng(0).normal(size=(2, 3, 4, 5)).astype(np.float32)
pytestmark = pytest.mark.usefixtures("cupy")


@pytest.mark.parametrize("axes", [(1, 2), (0, 2, 3), (0, 1, 2, 3)], ids=str)
def test_cupy_arrays_take_several_axes(axes: tuple[int, ...]) -> None:
    weight = np.random.default_rng(1).normal(size=[X.shape[i] for i in axes]).astype(np.float32)
    y = tr.rms_norm(CupyArray(X), CupyArray(weight), eps=0.5, axis=axes)
    np.testing.assert_allclose(y.host, tr.rms_norm(X, weight, eps=0.5, axis=axes), rtol=1e-6)
    peaks = tr.max(CupyArray(X), axis=axes, keepdims=False)
    np.testing.assert_array_equal(peaks.host, X.max(axes), strict=True)
    out = CupyArray(np.zeros_like(peaks.host))
    assert tr.max(CupyArray(X), axis=axes, keepdims=False, out=out) is out
    np.testing.assert_array_equal(out.host, peaks.host)


def test_an_array_on_the_host_is_refused() -> None:
    with pytest.raises(ValueError, match="weight is on the CPU, but x is on cuda:0"):
        tr.rms_norm(CupyArray(X), np.ones((4, 5)), axis=(2, 3))
