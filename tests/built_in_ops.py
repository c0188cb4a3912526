"""The names of the built-in ops, for the tests that go through all of them."""

from pathlib import Path

BUILT_IN_NAMES = sorted(path.stem for path in (Path(__file__).parents[1] / "ops").glob("*.row"))
# A tile program's tensors all have one type, so it cannot give the results of these.
TYPED_NAMES = [
    "argmax",
    "argmin",
    "cross_entropy",
    "entropy",
    "kl_divergence",
    "quantize_fp8",
    "quantize_int8",
]
TENSIX_NAMES = [name for name in BUILT_IN_NAMES if name not in TYPED_NAMES]
