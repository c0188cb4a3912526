"""The class of every op, and the way from a call to the code for its kind of array."""

from __future__ import annotations

import functools
import inspect
import sys
from typing import Any

from tilerow import _core, _cuda, _cupy, _numpy, _symbolic
from tilerow._call import Call
from tilerow._compiled import Compiled, Key, find

_OPTIONS = {"out": None, "dtype": None, "axis": -1, "keepdims": True}

_OPTIONS_DOC = """Rows run along `axis`, which may be a tuple, or None for all. `out` takes an array
to write to, which may be an input, and `dtype` a type for the result; with several results,
they take tuples. With `keepdims=False`, a per-row result loses those axes."""


class Op(Compiled):
    """A row op. The built-in ones are in this package; `compile` and `op` make your own."""

    def __init__(self, kernel: _core.Kernel, key: Key | None = None) -> None:
        super().__init__(kernel, key)
        self._recipe: tuple[Any, ...] = (load, self._key)
        self._gradients: dict[tuple[str, ...] | None, Op] = {}
        self.__name__ = self.__qualname__ = self.name
        formula = "".join(f"    {line}\n" for line in self.text.splitlines())
        self.__doc__ = f"{self._doc or self._signature}\n\n{formula}\n{_OPTIONS_DOC}"

    def _call_fully(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """Take a call that the extension has declined."""
        return _dispatch(Call(self, args, kwargs))

    @property
    def __signature__(self) -> inspect.Signature:
        spec = inspect.Parameter
        own = [
            spec(
                parameter.name,
                spec.KEYWORD_ONLY if parameter.keyword_only else spec.POSITIONAL_OR_KEYWORD,
                default=spec.empty if parameter.default is None else parameter.default,
            )
            for parameter in self.parameters
        ]
        options = [spec(name, spec.KEYWORD_ONLY, default=value) for name, value in _OPTIONS.items()]
        return inspect.Signature(own + options)

    def __reduce__(self) -> tuple[Any, ...]:
        return self._recipe

    def __repr__(self) -> str:
        return f"<tilerow op {self._signature}>"


@functools.cache
def _load_builtin(name: str) -> Op:
    return Op(find("", name)._kernel, ("", name))


@functools.lru_cache(maxsize=1024)
def _load_text(text: str, name: str) -> Op:
    return Op(find(text, name)._kernel)


def load(text: str, name: str) -> Op:
    """The op `name` of `text`, or with no text the built-in one. Pickles refer to this function."""
    return _load_text(text, name) if text else _load_builtin(name)


def _dispatch(call: Call) -> Any:
    # Neither package is imported for the user: its arrays can only exist once the user has done so.
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(call.inputs[0], torch.Tensor):
        from tilerow._torch.tensors import call_on_tensors

        return call_on_tensors(call)
    if any(isinstance(value, _symbolic.Value) for value in call.inputs):
        return _symbolic.call_op(call)
    dask_array = getattr(sys.modules.get("dask.array"), "Array", ())
    if any(isinstance(value, dask_array) for value in call.inputs):
        from tilerow._dask import call_lazily

        return call_lazily(call)
    if any(map(_cuda.is_on_cuda, (*call.inputs, *call.outs))):
        return _cupy.call_on_cupy(call)
    return _numpy.call_on_arrays(call)
