"""The values that stand for arrays while `@op` traces a function, and the functions on them."""

from __future__ import annotations

import numbers
from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NoReturn

from tilerow import _core
from tilerow._call import Call
from tilerow._compiled import Compiled
from tilerow._types import TYPE_NAMES

is_tracing = ContextVar("is_tracing", default=False)


def as_operand(value: Any, user: str) -> Value | float:
    if isinstance(value, Value):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(
        f"{user} belongs to the formula of an op, where it takes that op's values and numbers, "
        f"not {type(value).__name__}; pass an array to the op as an argument"
    )


def _operator(symbol: str, *, reflected: bool = False) -> Callable[[Value, Any], Any]:
    def apply(self: Value, other: Any) -> Value:
        operands = (self, as_operand(other, f"this {symbol}"))
        return Value("operator", symbol, operands[::-1] if reflected else operands)

    return apply


def _refusal(advice: str) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise TypeError(f"inside @tilerow.op, a value stands for any array, so {advice}")

    return refuse


class Value:
    """A step of a formula.

    Its `form` is "parameter", "operator", "function", "call" (of `op`, with a keyword for each
    operand) or "result" (number `index` of the call that is its operand).
    """

    def __init__(
        self,
        form: str,
        name: str,
        operands: tuple[Value | float, ...] = (),
        *,
        op: Compiled | None = None,
        keywords: tuple[str, ...] = (),
        index: int = 0,
    ) -> None:
        self.form, self.name, self.operands = form, name, operands
        self.op, self.keywords, self.index = op, keywords, index

    __add__, __radd__ = _operator("+"), _operator("+", reflected=True)
    __sub__, __rsub__ = _operator("-"), _operator("-", reflected=True)
    __mul__, __rmul__ = _operator("*"), _operator("*", reflected=True)
    __truediv__, __rtruediv__ = _operator("/"), _operator("/", reflected=True)
    __pow__, __rpow__ = _operator("**"), _operator("**", reflected=True)
    __lt__, __le__, __gt__, __ge__ = (
        _operator("<"),
        _operator("<="),
        _operator(">"),
        _operator(">="),
    )
    __eq__: Any = _operator("==")
    __ne__: Any = _operator("!=")

    def __neg__(self) -> Value:
        return Value("operator", "-", (self,))

    def __pos__(self) -> Value:
        return self

    def __abs__(self) -> Value:
        return Value("function", "abs", (self,))

    def __round__(self) -> Value:
        return Value("function", "round", (self,))

    def __floor__(self) -> Value:
        return Value("function", "floor", (self,))

    __bool__ = _refusal("Python cannot branch on it; use tilerow.where(condition, a, b)")
    __iter__ = _refusal("Python cannot loop over it; use tilerow.sum, tilerow.max or tilerow.min")
    __getitem__ = _refusal("it has no subscripts; compare tilerow.column(x) with an index")
    __and__ = __or__ = __invert__ = _refusal("it has no bits; multiply for and, use maximum for or")
    __len__ = _refusal("it has no len; use tilerow.width(x)")
    __float__ = __index__ = _refusal("it is no number; use tilerow's own exp, sqrt and the like")
    __array__ = _refusal("NumPy cannot compute with it; use tilerow's own functions")
    # Makes NumPy's scalars leave `2 * value` to the operators above.
    __array_ufunc__ = None


def call_op(call: Call) -> Any:
    op = call.op
    if call.axis != -1 or not call.keepdims or any(x is not None for x in call.outs + call.dtypes):
        raise TypeError(
            f"{op.name}: out, dtype, axis and keepdims cannot be used inside an op; "
            "give them to the call of the op that you are making"
        )
    given = {
        parameter.name: as_operand(value, f"this call of {op.name}")
        for parameter, value in zip(op.parameters, call.inputs, strict=True)
        if value is not None
    }
    whole = Value("call", op.name, tuple(given.values()), op=op, keywords=tuple(given))
    return call.returned([Value("result", "", (whole,), index=i) for i in range(len(op.results))])


def _function(name: str, *operands: Any) -> Any:
    values = tuple(as_operand(x, f"tilerow.{name}") for x in operands)
    if not is_tracing.get() and not any(isinstance(x, Value) for x in values):
        raise TypeError(
            f"tilerow.{name} belongs to the formula of an op, so it works only inside @tilerow.op; "
            "for plain numbers, use math or NumPy"
        )
    return Value("function", name, values)


def where(condition: Any, x: Any, y: Any) -> Any:
    """Inside an op: `x` where the condition is not 0, else `y`, whatever the other one holds."""
    return _function("where", condition, x, y)


def minimum(x: Any, y: Any) -> Any:
    """Inside an op: the smaller of two values, or NaN if either is."""
    return _function("minimum", x, y)


def maximum(x: Any, y: Any) -> Any:
    """Inside an op: the larger of two values, or NaN if either is."""
    return _function("maximum", x, y)


def chain(x: Any, y: Any) -> Any:
    """Inside an op: `x * y`, but 0 where either is 0, even if the other is infinite or NaN."""
    return _function("chain", x, y)


def clip(x: Any, low: Any, high: Any) -> Any:
    """Inside an op: `x`, but no less than `low` and no more than `high`; or NaN if any is."""
    return _function("clip", x, low, high)


def _unary(name: str, doc: str, cast: int) -> Callable[[Any], Any]:
    def function(x: Any) -> Any:
        return _function(name, x)

    function.__name__ = function.__qualname__ = name
    function.__doc__ = f"Inside an op: {doc}."
    if cast:
        function.__doc__ += " As a `dtype`: that type."
        vars(function)["_casts_to"] = TYPE_NAMES[cast]
    return function


UNARY_FUNCTIONS = {name: _unary(name, doc, cast) for name, doc, cast in _core.unary_functions()}
# Where pickle looks for them.
globals().update(UNARY_FUNCTIONS)
