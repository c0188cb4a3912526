"""Two measures of how far results are from the exact ones."""

import numpy as np

# Of an exact element, or of its row's RMS if that is larger.
TOLERANCES = {"bf16": 2e-2, "bfloat8_b": 2e-2, "f32": 2e-3}


def _relative(got, exact, scale):
    assert got.shape == exact.shape
    with np.errstate(divide="ignore", invalid="ignore"):
        errors = np.where(got == exact, 0, abs(got - exact) / scale)
    return np.where(np.isnan(errors), np.inf, errors)


def error_of_largest(results, exact_results, floor=0):
    """The worst error, over the largest exact result of its row, but at least over `floor`."""
    return max(
        float(_relative(got, exact, abs(exact).max(-1, keepdims=True, initial=floor)).max())
        for got, exact in zip(results, exact_results, strict=True)
    )


def _bfloat8_step(exact):
    """Each 16 columns share an exponent, and have 7 bits below the top of the largest."""
    width = exact.shape[-1]
    largest = np.maximum.reduceat(abs(exact), np.arange(0, width, 16), -1)
    return np.ldexp(1.0, np.frexp(largest)[1] - 7).repeat(16, -1)[..., :width]


def assert_close(results, exact_results, format, floor=0):
    """Integers must be exact. bfloat8_b may be one of its steps further off than bf16."""
    for i, (got, exact) in enumerate(zip(results, exact_results, strict=True)):
        if got.dtype.kind in "iu":
            np.testing.assert_array_equal(got, exact)
            continue
        rms = np.sqrt((exact * exact).mean(-1, keepdims=True))
        scale = np.maximum(abs(exact), np.maximum(rms, floor))
        if format == "bfloat8_b":
            scale += _bfloat8_step(exact) / TOLERANCES[format]
        errors = _relative(got, exact, scale)
        worst = tuple(map(int, np.unravel_index(errors.argmax(), errors.shape)))
        wrong = int((errors > TOLERANCES[format]).sum())
        assert not wrong, (
            f"{wrong} of result {i}'s {got.size} elements are wrong. The worst, {worst}, is "
            f"{got[worst]:.6g} for {exact[worst]:.6g}, an error of {errors[worst]:.2%}"
        )
