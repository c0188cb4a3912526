"""A call along several axes, reshaped into a call along one. torch.compile traces this file.

Where the axes join into one stride, each reshape is a view. Else the array's library copies.
"""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from typing import Any

from tilerow import _numpy
from tilerow._call import Call
from tilerow._kinds import fits, result_shape, with_row_axis

# An array's library does these with an array and a tuple, as NumPy's transpose and broadcast_to do.
Rearrange = Callable[[Any, tuple[int, ...]], Any]


class FlatRows:
    """Axes that are neighbours become one where they are. Others are first moved to the end."""

    def __init__(self, call: Call, full: Sequence[int], permute: Rearrange, expand: Rearrange):
        self._call, self._full, self._permute, self._expand = call, tuple(full), permute, expand
        self._axes = axes = call.axes
        others = [axis for axis in range(len(full)) if axis not in axes]
        self.keeps_order = axes[-1] - axes[0] < len(axes)
        self.axis = axes[0] if self.keeps_order else len(others)
        self._order = (*others[: self.axis], *axes, *others[self.axis :])

    def flatten_inputs(self, inputs: Sequence[Any]) -> list[Any]:
        """Numbers and None stay as they are."""
        kinds = [parameter.kind for parameter in self._call.op.parameters]
        if not all(x is None or self._fits(x.shape, kinds[i]) for i, x in enumerate(inputs)):
            _numpy.check_shapes(self._call, [x if x is None else tuple(x.shape) for x in inputs])
        return [
            x if x is None or x.ndim == 0 or kinds[i] == "Scalar" else self._flatten(x, kinds[i])
            for i, x in enumerate(inputs)
        ]

    def restore(self, result: Any, kind: str) -> Any:
        """A result of the call along one axis, in the shape that the caller expects."""
        shape = result_shape(kind, self._full, self._axes)
        if kind != "full":
            return result.reshape(shape)
        ordered = result.reshape(tuple(shape[axis] for axis in self._order))
        return self._permute(ordered, tuple(self._order.index(i) for i in range(len(shape))))

    def _fits(self, shape: Sequence[int], kind: str) -> bool:
        return (
            fits(shape, result_shape(kind, self._full, self._axes))
            or with_row_axis(kind, shape, self._full, self._axes) is not None
        )

    def _flatten(self, x: Any, kind: str) -> Any:
        rank, axes = len(self._full), self._axes
        row = result_shape("PerColumn", self._full, axes)
        if kind == "PerColumn":
            x = x.reshape(((1,) * len(axes) + tuple(x.shape))[-len(axes) :])
            return (x if all(size == 1 for size in x.shape) else self._expand(x, row)).reshape(-1)
        shape = with_row_axis(kind, x.shape, self._full, axes) or tuple(x.shape)
        x = self._permute(x.reshape(((1,) * rank + shape)[-rank:]), self._order)
        end = self.axis + len(axes)
        before, along, after = x.shape[: self.axis], x.shape[self.axis : end], x.shape[end:]
        if all(size == 1 for size in along):
            return x.reshape((*before, 1, *after))
        return self._expand(x, (*before, *row, *after)).reshape((*before, math.prod(row), *after))
