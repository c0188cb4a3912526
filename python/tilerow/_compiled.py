"""What the code for each kind of array needs of an op. It knows none of that code."""

from __future__ import annotations

import functools
from typing import Any

from tilerow import _core
from tilerow._kinds import KINDS, Parameter, Result


class Compiled(_core.Callable):
    """A formula that the library has read, and its description."""

    name: str
    text: str
    parameters: tuple[Parameter, ...]
    results: tuple[Result, ...]

    def __init__(self, kernel: _core.Kernel, *, built_in: bool = False) -> None:
        self.name, self._signature, self._doc, self.text, parameters, results, self._warning = (
            kernel.describe()
        )
        self.parameters = tuple(
            Parameter(name, KINDS[kind], default, keyword_only)
            for name, kind, default, keyword_only in parameters
        )
        self.results = tuple(Result(name, KINDS[kind]) for name, kind in results)
        self._has_column_results = any(r.kind in ("PerColumn", "Scalar") for r in self.results)
        self._has_plain_sums = kernel.has_plain_sums()
        self._kernel = kernel
        # What is needed to find this op again, in any process.
        self._key = ("" if built_in else self.text, self.name)
        self._positions = {parameter.name: i for i, parameter in enumerate(self.parameters)}
        self._required = tuple(i for i, p in enumerate(self.parameters) if p.default is None)
        self._positional_count = sum(not parameter.keyword_only for parameter in self.parameters)
        self._blanks: tuple[Any, ...] = (None,) * len(parameters)
        self._no_results: tuple[Any, ...] = (None,) * len(results)


@functools.lru_cache(maxsize=1024)
def find(text: str, name: str) -> Compiled:
    """The formula that has this `_key`."""
    return Compiled(_core.Kernel(text or None, name, None), built_in=not text)
