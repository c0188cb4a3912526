"""tilerow as each peer's users would call it: from C, on NumPy arrays or on PyTorch tensors."""

import ctypes
import functools
from ctypes import byref, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

import tilerow as tr

from .cases import USER_OP, Case
from .native import loops
from .race import Contender, from_python, timed

DTYPE_CODES = {"f32": 1, "bf16": 2}  # from tilerow.h
USER_TEXT = """
def gated_norm(x, gate, weight: PerColumn = 1, eps: Scalar = 1e-6):
    return rms_norm(x * gate * sigmoid(gate), weight, eps)
"""


class Operand(ctypes.Structure):
    _fields_ = (("data", c_void_p), ("rows", c_int64), ("width", c_int64))


def succeed(status: int) -> None:
    if status != 0:
        loops().tilerow_last_error.restype = c_char_p
        raise RuntimeError(loops().tilerow_last_error().decode())


def isa_name() -> str:
    isa = c_int()
    succeed(loops().tilerow_context_get_isa(None, byref(isa)))
    loops().tilerow_isa_name.restype = c_char_p
    return str(loops().tilerow_isa_name(isa).decode())


@functools.cache
def c_op(name: str, text: str | None) -> c_void_p:
    op = c_void_p()
    if text:
        size = c_size_t(len(text))
        succeed(loops().tilerow_op_compile(text.encode(), size, None, None, byref(op)))
    else:
        succeed(loops().tilerow_op_builtin(name.encode(), byref(op)))
    return op


def from_c(case: Case, threads: int, text: str | None = None) -> Contender:
    """`text` is an op to run in place of the case's own."""
    op = c_op(case.op, USER_TEXT if case.op == USER_OP else text)
    arrays = (*case.inputs, *case.outputs)
    operands = (Operand * len(arrays))(
        *(Operand(a.ctypes.data, len(a) if a.ndim == 2 else 0, a.shape[-1]) for a in arrays)
    )
    arguments = (op, DTYPE_CODES[case.dtype], operands, len(case.inputs), len(case.outputs))
    repeat = functools.partial(loops().repeat_op, *arguments)

    def results() -> object:
        succeed(repeat(1))
        return case.outputs

    def enter() -> None:
        succeed(loops().tilerow_context_set_threads(None, threads))

    return Contender(results, timed(repeat), ("c", threads), enter)


def contenders(face: str, case: Case, threads: int) -> dict[str, Contender]:
    if face == "c":
        return {"out": from_c(case, threads)}
    inputs: Any = case.inputs
    outputs: Any = case.outputs
    if face == "torch":
        from .peers.torch_eager import tensors

        inputs, outputs = tensors(inputs), tensors(outputs)
    op: Any = tr.compile(USER_TEXT) if case.op == USER_OP else getattr(tr, case.op)
    out = outputs if len(outputs) > 1 else outputs[0]
    calls = {"out": lambda: op(*inputs, out=out), "new": lambda: op(*inputs)}
    if case.axis == 0:
        calls = {"new": lambda: op(*inputs, axis=0)}
    enter = functools.partial(tr.set_num_threads, threads)
    return {mode: from_python(call, (face, threads), enter) for mode, call in calls.items()}
