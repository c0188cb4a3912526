"""How close a kernel's results must be to the exact ones."""

import math
import operator
from collections.abc import Sequence

from cases import Case
from exact import Exact
from inputs import OUTLIER_COLUMNS
from outcome import Failed

# Of an exact element, or of its row's RMS if that is larger.
TOLERANCES = {"bf16": 2e-2, "f32": 2e-3}
# Below this, what is within the tolerance may be subnormal in f32.
LEAST_IN_RANGE = 1e-30


def _row_error(got: Sequence[float], exact: Sequence[float]) -> tuple[float, int] | None:
    """The worst relative error and its column. None if the exact row is all NaN."""
    errors = list(map(abs, map(operator.sub, got, exact)))
    sizes = list(map(abs, exact))
    count = len(sizes)
    if not math.isfinite(sum(errors)):
        # Where the formula has no value, the chip may give anything.
        if all(map(math.isnan, exact)):
            return None
        count = max(1, sum(map(math.isfinite, sizes)))
        sizes = [size if math.isfinite(size) else 0 for size in sizes]
        errors = [
            0 if value == wanted or math.isnan(wanted) else math.inf if math.isnan(error) else error
            for value, wanted, error in zip(got, exact, errors, strict=True)
        ]
    rms = math.hypot(*sizes) / math.sqrt(count)
    if rms:
        relative = [
            e / (size if size > rms else rms) for e, size in zip(errors, sizes, strict=True)
        ]
    else:
        relative = [math.inf if error else 0 for error in errors]
    worst = max(relative)
    return worst, relative.index(worst)


def _is_in_range(got: Sequence[float], exact: Sequence[float]) -> bool:
    return math.isfinite(sum(got)) and not 0 < max(map(abs, exact)) < LEAST_IN_RANGE


def compare(case: Case, result: int, got: Sequence[float], exact: Exact) -> list[float]:
    """The relative error of each row that can be judged. Fails on the first that is wrong."""
    width, tolerance = exact.shape[-1], TOLERANCES[case.format]
    errors = []
    for row, start in enumerate(range(0, len(exact.values), width)):
        values, wanted = got[start : start + width], exact.values[start : start + width]
        # An outlier takes a formula such as exp(x / 4) out of f32's range, by no kernel's fault.
        if case.has_outliers and row in OUTLIER_COLUMNS and not _is_in_range(values, wanted):
            continue
        found = _row_error(values, wanted)
        if found is None:
            continue
        error, column = found
        if error > tolerance:
            raise Failed(
                f"{case}: wrong result: row {row}, column {column} of result {result} is "
                f"{values[column]:.6g}, but should be {wanted[column]:.6g}, to within "
                f"{tolerance:.1%} of that or of the row's RMS"
            )
        errors.append(error)
    return errors
