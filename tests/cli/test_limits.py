"""Input at and past each limit, with the command's memory and CPU time capped."""

import resource
from pathlib import Path

import numpy as np
import pytest

from command_line import refuse, safetensors_bytes, saved, succeed, tilerow


def cap():
    """Allow 1 GiB, and several times the CPU time that a refusal may take, for slow machines."""
    resource.setrlimit(resource.RLIMIT_AS, (1 << 30, 1 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, (5, 5))


def op(*statements, result="x", before=""):
    return before + "def f(x):\n" + "".join(f" {s}\n" for s in statements) + f" return {result}\n"


def calls(count, body):
    chain = "".join(f"def g{i + 1}(x): return {body.format(f'g{i}(x)')}\n" for i in range(count))
    return op(result=f"g{count}(x)", before="def g0(x): return x + 1\n" + chain)


PAST_A_LIMIT = {
    "text": (op() + "#" * (1 << 20), "limit"),
    "name": (op(result="a" * 1_000_000), "longer than"),
    "brackets": (op(result="(" * 1_000_000), "nested deeper"),
    "powers": (op(result="x" + "**x" * 300_000), "nested deeper"),
    "calls": (calls(25_000, "{}"), "nested deeper"),
    "parameters": ("def f(x" + "".join(f",a{i}" for i in range(100_000)), "32 parameters"),
    "results": (op(result="x" + ",x" * 500_000), "16 results"),
    "values": (op(result="x" + "+x" * 500_000), "4096 distinct values"),
    "terms": (calls(60, "{0} + {0}"), "1048576 terms"),
    "reductions": (op(*(f"a = sum(x + {i})" for i in range(257))), "limit is 256"),
    "passes": (op(*["x = x - mean(x)"] * 255), "limit is 8192"),
    "long passes": (op(*["x = x * x + x"] * 1600, *["x = x * sum(x)"] * 255), "limit is 8192"),
}

WITHIN_THE_LIMITS = {
    "terms": op(result="x" + "*1" * 500_000),
    "variables": op(*(f"a{i} = x" for i in range(60_000))),
    "values": op(*["x = x * x + x"] * 2040),
    "passes": op(*["x = x - mean(x)"] * 89),
    "guards": op(
        "a, b = x, -x", *["a, b = where(a, b, x) * a, where(b, x, a) + b; c = sum(a * b)"] * 255
    ).replace("return x", "return x * c"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_op_text_past_a_limit_is_refused(case):
    text, message = PAST_A_LIMIT[case]
    Path("op.row").write_text(text)
    assert message in refuse("emit", "op.row", "--target", "c", preexec_fn=cap)


@pytest.mark.parametrize("target", ["c", "cuda"])
@pytest.mark.parametrize("case", WITHIN_THE_LIMITS)
def test_op_text_just_within_the_limits_is_emitted(case, target):
    Path("op.row").write_text(WITHIN_THE_LIMITS[case])
    assert succeed("emit", "op.row", "--target", target, preexec_fn=cap)


@pytest.mark.parametrize(("statement", "count"), [("x = tanh(x)", 4000), ("x = layer_norm(x)", 30)])
def test_an_op_that_would_stall_the_c_compiler_runs_on_the_evaluator(statement, count):
    Path("op.row").write_text(op(*[statement] * count))
    saved("x.npy", np.zeros(4, np.float32))
    done = tilerow("run", "op.row", "x.npy", "-o", "y.npy", preexec_fn=cap)
    assert b"the C compiler takes too long" in done.stderr
    assert np.load("y.npy").tolist() == [0] * 4


def test_a_long_op_is_planned_unless_its_code_would_not_fit_the_chip():
    words = ["plan", "op.row", "--shape", "64,1024"]
    Path("op.row").write_text(op(*["x = x * x + x"] * 1000))
    assert succeed(*words, preexec_fn=cap)
    Path("op.row").write_text(WITHIN_THE_LIMITS["values"])
    assert "bytes of code, but wormhole has room for" in refuse(*words, preexec_fn=cap)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        (b"\x93NUMPY\2\0" + (1 << 31).to_bytes(4, "little"), "limit is 1048576"),
        ((1 << 31).to_bytes(8, "little") + b"{", "limit is 100000000"),
        (safetensors_bytes(b'{"__metadata__":' + b"[" * 1_000_000), "nest"),
        (safetensors_bytes(b'{"' + b"k" * 1_000_000 + b'":{}}'), "limit is 4096"),
    ],
    ids=["npy header", "safetensors header", "nesting", "key"],
)
def test_a_header_past_a_limit_is_refused_in_a_file_larger_than_memory(start, message):
    with Path("huge").open("wb") as file:
        file.write(start)
        file.truncate(1 << 32)
    assert message in refuse("run", "sum", "huge", preexec_fn=cap)
