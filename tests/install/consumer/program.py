"""Runs a built-in op and an op of its own, and says which tilerow and NumPy did it."""

import importlib.metadata

import numpy as np

import tilerow as tr


@tr.op
def spread(x, scale: tr.PerRow = 1):
    return scale * (tr.max(x) - tr.min(x))


x = np.random.default_rng(0).normal(1e4, 1, (8, 100)).astype(np.float32)
exact = x.astype(np.float64)
exact = (exact - exact.mean(-1, keepdims=True)) / exact.std(-1, keepdims=True)
np.testing.assert_allclose(tr.standardize(x, eps=0), exact, rtol=1e-6, atol=1e-6)
np.testing.assert_allclose(tr.standardize(x.T, eps=0, axis=0), exact.T, rtol=1e-6, atol=1e-6)
np.testing.assert_array_equal(spread(x, 2), 2 * np.ptp(x, axis=-1, keepdims=True))
np.testing.assert_array_equal(tr.sum([[1, 2], [3, 4]], keepdims=False), [3, 7])
assert tr.max(x.astype(np.float16)).dtype == np.float16
assert tr.__version__ == importlib.metadata.version("tilerow")
print(tr.__file__, tr.__version__, np.__version__, sep="\n")
