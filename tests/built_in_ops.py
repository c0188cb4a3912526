"""The names of the built-in ops, for the tests that go through all of them."""

from pathlib import Path

BUILT_IN_NAMES = sorted(path.stem for path in (Path(__file__).parents[1] / "ops").glob("*.row"))
# A tile program cannot give the int8 or fp8 results of these.
QUANTIZING_NAMES = ["quantize_fp8", "quantize_int8"]
# These have a result with a type of its own: a loss is f32, and an index is an integer.
TYPED_NAMES = ["argmax", "argmin", "cross_entropy", "entropy", "kl_divergence"]
TENSIX_NAMES = [name for name in BUILT_IN_NAMES if name not in QUANTIZING_NAMES]
STATISTICS_NAMES = [
    "correlation",
    "cosine_similarity",
    "kurtosis",
    "nanmean",
    "nanstd",
    "nansum",
    "nanvar",
    "skew",
    "weighted_mean_variance",
    "zscore",
]
# These are sums of terms that cancel, so an error counts against the size of the terms. For normal
# rows, this is at most that size.
TERM_SIZES = {"correlation": 1, "cosine_similarity": 1, "kurtosis": 2, "skew": 1}
