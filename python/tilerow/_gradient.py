"""An op's gradient, as an op."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

from tilerow._op import Op


def _new_gradient(op: Op, names: tuple[str, ...] | None) -> Op:
    if names == ():
        raise ValueError(
            f"{op.name}: wrt is empty; name a parameter, or pass None for every tensor"
        )
    if not all(isinstance(name, str) for name in names or ()):
        raise TypeError(f"{op.name}: wrt must be a parameter's name, or several names")
    kernel = op._kernel.gradient(names or ())
    kinds = {
        i: parameter.kind
        for i, parameter in enumerate(op.parameters)
        if (parameter.name in names if names else parameter.kind != "Scalar")
    }
    made = Op(kernel, op._gradient_key(kinds, [True] * len(op.results)))
    made._recipe = (gradient, (op, names))
    if made._warning:
        warnings.warn(made._warning, RuntimeWarning, stacklevel=3)
    return made


def gradient(op: Op, wrt: str | Iterable[str] | None = None) -> Op:
    """The op that gives the gradients of `op` by the parameters that `wrt` names.

    It takes the op's own arguments, and a keyword `d_RESULT` for each result. Its results are in
    the parameters' order. By default they are for every parameter that is not a scalar.
    """
    if not isinstance(op, Op):
        raise TypeError(f"expected an op, such as tilerow.softmax, not {type(op).__name__}")
    is_one = isinstance(wrt, str) or not isinstance(wrt, Iterable)
    names: Any = None if wrt is None else (wrt,) if is_one else tuple(wrt)
    if names not in op._gradients:
        op._gradients[names] = _new_gradient(op, names)
    return op._gradients[names]


# Pickles name the function by its public place.
gradient.__module__ = "tilerow"
