"""An op's tile program for a Tenstorrent chip: its plan, and a run on a model of the chip."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from tilerow._call import Call
from tilerow._kinds import result_shape
from tilerow._numpy import read_inputs
from tilerow._op import Op
from tilerow._types import TYPE_NUMBERS, dtype_name

# The values of the C library's tilerow_chip and tilerow_layout.
_CHIPS = {"wormhole": 1, "blackhole": 2}
_LAYOUTS = {"row_major": 1, "tile": 2}


class Plan(dict[str, Any]):
    """The facts of a tile program, as `tilerow plan --json` has them. Print it to read them."""

    # The library gives one form of report for each call, so the text is made only when it is read.
    _op: Op
    _request: tuple[int, int, tuple[int, ...], tuple[float | None, ...]]

    def __str__(self) -> str:
        if "_op" not in vars(self):  # a copy that was built from the items alone
            return super().__str__()
        chip, dtype, shape, numbers = self._request
        placement = (chip, dtype, _LAYOUTS[self.get("layout", "row_major")])
        return self._op._kernel.plan(placement, shape, numbers, False).rstrip("\n")


class Simulation(NamedTuple):
    """What the op returns, as f32 arrays, and the facts that `tilerow simulate --json` has."""

    results: Any
    report: dict[str, Any]


def plan(
    op: Op,
    shape: Iterable[int],
    *,
    dtype: Any = "bf16",
    chip: str = "wormhole",
    layout: str = "row_major",
    fixed: Mapping[str, float] | None = None,
) -> Plan:
    """Plan `op` as a tile program for a first argument of this shape, and verify the program.

    Every tensor parameter is present, unless `fixed` builds it in as a number.
    """
    placement = _placement(op, chip, dtype, layout)
    fixed = fixed or {}
    _check_names(op, fixed)
    numbers = tuple(fixed.get(parameter.name) for parameter in op.parameters)
    sizes = tuple(shape)
    facts = Plan(_parse(op._kernel.plan(placement, sizes, numbers, True)))
    facts._op, facts._request = op, (*placement[:2], sizes, numbers)
    return facts


def simulate(
    op: Op,
    /,
    *args: Any,
    dtype: Any = "bf16",
    chip: str = "wormhole",
    layout: Any = "row_major",
    seed: int = 0,
    trace: str | os.PathLike[str] | None = None,
    **kwargs: Any,
) -> Simulation:
    """Run `op` on a model of the chip, with its tensors rounded to `dtype` on the way in.

    `seed` decides how the three kernels interleave, and `trace` is a path for a timeline that
    Perfetto opens. An op's own parameter called `chip`, `seed` or `trace` must go by position.
    """
    # Unless it is a string, `layout` is for an op's own parameter of that name.
    if isinstance(op, Op) and "layout" in op._positions and not isinstance(layout, str):
        kwargs["layout"], layout = layout, "row_major"
    placement = _placement(op, chip, dtype, layout)
    if not 0 <= operator.index(seed) < 2**64:
        raise ValueError(f"{op.name}: seed is {seed}, but must be from 0 to 2**64 - 1")
    path = None if trace is None else os.fspath(trace)
    _check_names(op, kwargs)
    call = Call(op, args, kwargs)
    # A simulation carries no gradient, so a module's own weights can be passed as they are.
    call.inputs = [x.detach() if getattr(x, "requires_grad", False) else x for x in call.inputs]
    inputs = read_inputs(call)
    results = [np.empty(result_shape(r.kind, inputs[0].shape, -1), np.float32) for r in op.results]

    report, timeline = op._kernel.simulate(
        placement, int(seed), inputs, tuple(results), path is not None
    )
    if path is not None and timeline is not None:
        with open(path, "wb") as file:
            file.write(timeline)
    return Simulation(call.returned(results), _parse(report))


def _placement(op: Op, chip: str, dtype: Any, layout: Any) -> tuple[int, int, int]:
    """The chip, type and layout as the library takes them. It says which types a chip lacks."""
    if not isinstance(op, Op):
        raise TypeError(f"expected an op, such as tilerow.softmax, not {type(op).__name__}")
    if chip not in _CHIPS:
        raise ValueError(f"{op.name}: chip is {chip!r}, but must be {' or '.join(_CHIPS)}")
    if not isinstance(layout, str) or layout not in _LAYOUTS:
        raise ValueError(f"{op.name}: layout is {layout!r}, but must be {' or '.join(_LAYOUTS)}")
    dtype = str(dtype).removeprefix("torch.") if type(dtype).__module__ == "torch" else dtype
    name = dtype_name(dtype, op.name)
    name = name if isinstance(name, str) else np.dtype(name).name
    if name not in ("float32", "bfloat16", "float16", "float64"):
        raise TypeError(f"{op.name}: dtype is {name}, but must be bf16 or f32")
    return _CHIPS[chip], TYPE_NUMBERS[name], _LAYOUTS[layout]


def _check_names(op: Op, names: Iterable[str]) -> None:
    for name in names:
        if name not in op._positions:
            raise TypeError(
                f"{op.name}: has no parameter {name!r}; it is called as {op._signature}"
            )


def _parse(report: str) -> dict[str, Any]:
    import json

    facts: dict[str, Any] = json.loads(report)
    return facts
