"""One custom op, tilerow::run, through which PyTorch's tracers see every tilerow op.

It takes the op's text, so a new op needs no registration, which would fail during a trace.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.compiler import is_dynamo_compiling

from tilerow import _compiled
from tilerow._torch import derivatives, eager


def _run(text: str, name: str, inputs: list[Tensor], dtypes: list[torch.dtype], axis: int) -> Any:
    return eager.run(_compiled.find(text, name), inputs, dtypes, axis)


def _fake(text: str, name: str, inputs: list[Tensor], dtypes: list[torch.dtype], axis: int) -> Any:
    return eager.new_results(_compiled.find(text, name), inputs[0], dtypes, axis)


def _setup_context(ctx: Any, inputs: tuple[Any, ...], output: Any) -> None:
    text, name, tensors, _, ctx.axis = inputs
    ctx.op = _compiled.find(text, name)
    ctx.needed = [tensor.requires_grad for tensor in tensors]
    ctx.save_for_backward(*tensors)


def _backward(ctx: Any, gradients: list[Tensor | None]) -> tuple[Any, ...]:
    found = derivatives.gradients(ctx.op, ctx.saved_tensors, ctx.needed, gradients, ctx.axis)
    return None, None, found, None, None


def _traceable_call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
    """Op.__call__ in Python, since torch.compile cannot follow the extension's."""
    result = None if is_dynamo_compiling() else self._kernel.call_plain(args, kwargs)
    return self._call_fully(args, kwargs) if result is None else result


torch.library.define(
    "tilerow::run",
    "(str text, str name, Tensor[] inputs, ScalarType[] dtypes, int axis) -> Tensor[]",
    # The results' strides follow the first input's, so those must be the ones that were traced.
    tags=(torch.Tag.needs_fixed_stride_order, torch.Tag.pt2_compliant_tag),
)
torch.library.impl("tilerow::run", "default", _run)
torch.library.register_fake("tilerow::run", _fake)
torch.library.register_autograd("tilerow::run", _backward, setup_context=_setup_context)
_compiled.Compiled.__call__ = _traceable_call  # type: ignore[method-assign]
