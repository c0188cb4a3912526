"""A call's arguments, sorted out. torch.compile traces this file, so it stays plain Python."""

from __future__ import annotations

import operator
from typing import Any

from tilerow._compiled import Compiled
from tilerow._kinds import across_rows


class Call:
    """One input for each parameter, and one `out` and `dtype` for each result. Any may be None.

    `axis` is as the caller gave it. `check_axis` turns it into `axes`, which rise from 0.
    """

    __slots__ = ("axes", "axis", "dtypes", "inputs", "keepdims", "op", "outs")

    def __init__(self, op: Compiled, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        self.op = op
        self.inputs = [*args, *op._blanks[len(args) :]]
        self.outs = self.dtypes = op._no_results
        self.axis: int | tuple[int, ...] | None = -1
        self.axes: tuple[int, ...] = ()
        self.keepdims = True
        if len(args) > op._positional_count:
            raise TypeError(
                f"{op.name}: takes at most {op._positional_count} positional "
                f"argument{'s' * (op._positional_count > 1)}, but was given {len(args)}; "
                f"it is called as {op._signature}"
            )
        for name, value in kwargs.items():
            self._take_keyword(name, value, len(args))
        for position in op._required:
            if self.inputs[position] is None:
                raise TypeError(f"{op.name}: {op.parameters[position].name} is missing")

    def _take_keyword(self, name: str, value: Any, positional_count: int) -> None:
        op = self.op
        if name in op._positions:
            if op._positions[name] < positional_count:
                raise TypeError(f"{op.name}: {name} is given twice")
            self.inputs[op._positions[name]] = value
        elif name == "out":
            self.outs = self._for_each_result(name, value, one_serves_all=value is None)
        elif name == "dtype":
            self.dtypes = self._for_each_result(name, value, one_serves_all=True)
        elif name == "axis":
            self.axis = self._read_axis(value)
        elif name == "keepdims":
            self.keepdims = bool(value)
        elif name == "ddof":
            lack = "" if "correction" in op._positions else ", which it lacks too"
            raise TypeError(
                f"{op.name}: has no parameter 'ddof'; tilerow's name for that is 'correction'"
                f"{lack}; it is called as {op._signature}"
            )
        else:
            raise TypeError(
                f"{op.name}: has no parameter {name!r}; it is called as {op._signature}, "
                "and takes the options out, dtype, axis and keepdims"
            )

    def _read_axis(self, value: Any) -> int | tuple[int, ...] | None:
        if value is None:
            return None
        is_several = isinstance(value, (tuple, list))
        if not all(hasattr(each, "__index__") for each in (value if is_several else [value])):
            raise TypeError(
                f"{self.op.name}: axis must be an integer, a tuple of them or None, not {value!r}"
            )
        return (
            tuple(operator.index(each) for each in value) if is_several else operator.index(value)
        )

    def _for_each_result(self, name: str, value: Any, *, one_serves_all: bool) -> tuple[Any, ...]:
        count = len(self.op.results)
        if isinstance(value, tuple) and len(value) == count:
            return value
        if not isinstance(value, tuple) and (one_serves_all or count == 1):
            return (value,) * count
        wanted = f"a tuple of {count}, one for each result" if count > 1 else "for one result"
        raise TypeError(f"{self.op.name}: {name} must be {wanted}")

    def check_axis(self, rank: int) -> None:
        """Results are shaped before the library sees the call, so this much is checked here."""
        name, first = self.op.name, self.op.parameters[0].name
        if rank == 0:
            raise ValueError(f"{name}: {first} has rank 0, but needs at least one axis")
        given = tuple(range(rank)) if self.axis is None else self.axis
        axes: list[int] = []
        for axis in given if isinstance(given, tuple) else (given,):
            if not -rank <= axis < rank:
                raise ValueError(f"{name}: {first} has rank {rank}, so axis {axis} is out of range")
            if axis % rank in axes:
                raise ValueError(f"{name}: axis {axis % rank} is given twice")
            axes.append(axis % rank)
        if not axes:
            raise ValueError(f"{name}: the list of axes is empty, but rows need an axis")
        self.axes = tuple(axis for axis in range(rank) if axis in axes)

    def drops_axis(self, result: int) -> bool:
        return not self.keepdims and self.op.results[result].kind == "PerRow"

    def check_out(self, result: int, shape: tuple[int, ...], dtype: Any) -> None:
        """Check an `out` against the result's shape with its axes kept, and any `dtype`."""
        out = self.outs[result]
        if self.drops_axis(result):
            shape = across_rows(shape, self.axes)
        if tuple(out.shape) != shape:
            raise ValueError(
                f"{self.op.name}: out has shape {list(out.shape)}, "
                f"but must have shape {list(shape)}"
            )
        if dtype is not None and out.dtype != dtype:
            raise TypeError(f"{self.op.name}: dtype is {dtype}, but out holds {out.dtype}")

    def returned(self, results: list[Any]) -> Any:
        return results[0] if len(results) == 1 else tuple(results)
