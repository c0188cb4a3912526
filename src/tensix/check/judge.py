"""How close a kernel's results must be to the exact ones."""

import math
import operator
from collections.abc import Sequence

import bfloat8
from call import Call
from exact import Exact
from inputs import OUTLIER_COLUMNS
from outcome import Failed
from package import Package

# Of an exact element, or of its row's RMS if that is larger. bfloat8_b adds half a step of 1 in 64
# to bf16's.
TOLERANCES = {"bf16": 2e-2, "f32": 2e-3, "bfloat8_b": 2.8e-2}
# Below this, what is within the tolerance may be subnormal in f32.
LEAST_IN_RANGE = 1e-30


def _rms(values: Sequence[float]) -> float:
    """Of those that are finite."""
    if not math.isfinite(sum(values)):
        values = list(filter(math.isfinite, values))
    return math.hypot(*values) / math.sqrt(max(1, len(values)))


def _row_error(
    got: Sequence[float], exact: Sequence[float], sizes: Sequence[float], least: float
) -> tuple[float, int] | None:
    """The worst error, relative to its size or to `least`, and its column. None if all is NaN."""
    errors = list(map(abs, map(operator.sub, got, exact)))
    if not math.isfinite(sum(errors)):
        # Where the formula has no value, the chip may give anything.
        if all(map(math.isnan, exact)):
            return None
        sizes = [size if math.isfinite(size) else 0 for size in sizes]
        errors = [
            0 if value == wanted or math.isnan(wanted) else math.inf if math.isnan(error) else error
            for value, wanted, error in zip(got, exact, errors, strict=True)
        ]
    if least:
        relative = [
            e / (size if size > least else least) for e, size in zip(errors, sizes, strict=True)
        ]
    else:
        relative = [math.inf if error else 0 for error in errors]
    worst = max(relative)
    return worst, relative.index(worst)


def _is_in_range(got: Sequence[float], exact: Sequence[float]) -> bool:
    return math.isfinite(sum(got)) and not 0 < max(map(abs, exact)) < LEAST_IN_RANGE


def _largest_of_each_run(sizes: list[float]) -> list[float]:
    runs = (sizes[start : start + bfloat8.RUN] for start in range(0, len(sizes), bfloat8.RUN))
    return [size for run in runs for size in [max(run)] * len(run)]


def _compare_indices(label: str, got: Sequence[float], exact: Exact) -> list[float]:
    for row, (value, wanted) in enumerate(zip(got, exact.values, strict=True)):
        if value != wanted:
            raise Failed(
                f"{label.format(row=row, column=0)} is the index {value:.0f}, but should be "
                f"exactly {wanted:.0f}"
            )
    return [0.0] * len(got)


def precision_of(package: Package, call: Call, result: int) -> str:
    """The coarsest of its own type, the call's arithmetic and the formula's casts."""
    formats = [call.arithmetic, call.forms[result].format, *["bf16"] * package.rounds_to_bf16]
    return max(formats, key=lambda format: TOLERANCES.get(format, 0))


def _measure(package: Package, call: Call, result: int, exact: Exact) -> tuple[float, str]:
    """The least size that an error is taken relative to; and what it is relative to, in words."""
    kind, format, _ = call.forms[result]
    if exact.sizes:
        return 0, "the sizes that this column sum adds up"
    if format == "bfloat8_b":
        return 0, "the largest of its 16 elements or of the row's RMS"
    if format == "int32":
        # It was rounded to a whole number, perhaps the other way.
        return 1 / TOLERANCES[call.arithmetic], "that, or to within 1"
    if kind == "PerRow" and (package.is_gradient or package.results[result].own_type == "f32"):
        # A loss or a gradient has terms of either sign, which all but cancel in some rows.
        sizes = sorted(abs(value) for value in exact.values if math.isfinite(value))
        return sizes[len(sizes) // 2] if sizes else 0, "that or of the median row's"
    if package.is_gradient:
        # So do those of a whole row, such as a softmax's that is nearly 0 and 1.
        width = exact.shape[-1]
        sizes = sorted(
            _rms(exact.values[i : i + width]) for i in range(0, len(exact.values), width)
        )
        return sizes[len(sizes) // 2], "that, of the row's RMS or of the median row's"
    return 0, "that or of the row's RMS"


def compare(
    package: Package, call: Call, result: int, got: Sequence[float], exact: Exact
) -> list[float]:
    """The relative error of each row that can be judged. Fails on the first that is wrong."""
    label = f"{call.case}: wrong result: row {{row}}, column {{column}} of result {result}"
    width, format = exact.shape[-1], call.forms[result].format
    if format == "uint32":
        return _compare_indices(label, got, exact)
    tolerance = TOLERANCES[precision_of(package, call, result)]
    least, measure = _measure(package, call, result, exact)
    errors = []
    for row, start in enumerate(range(0, len(exact.values), width)):
        values, wanted = got[start : start + width], exact.values[start : start + width]
        # An outlier takes a formula such as exp(x / 4) out of f32's range, by no kernel's fault.
        is_at_risk = call.case.has_outliers and row in OUTLIER_COLUMNS
        if is_at_risk and not _is_in_range(values, wanted):
            continue
        sizes = list(map(abs, exact.sizes or wanted))
        floor = max(least, _rms(sizes))
        if format == "bfloat8_b":
            # An element that is not finite takes the exponent of the 15 beside it.
            if not math.isfinite(sum(sizes)):
                continue
            sizes = _largest_of_each_run(sizes)
        found = _row_error(values, wanted, sizes, floor)
        if found is None:
            continue
        error, column = found
        if error > tolerance:
            raise Failed(
                f"{label.format(row=row, column=column)} is {values[column]:.6g}, but should be "
                f"{wanted[column]:.6g}, to within {tolerance:.1%} of {measure}"
            )
        errors.append(error)
    return errors
