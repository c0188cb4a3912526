"""The speed limit: a copy of each full input that has a full output, and a read of the others."""

import ctypes
import itertools
from ctypes import byref, c_bool, c_double, c_int, c_long, c_size_t, c_void_p

from .cases import REDUCTIONS, Case
from .native import loops
from .race import Contender


class Baseline(ctypes.Structure):
    """As in cli/timing/baseline.h."""

    _fields_ = (("source", c_void_p), ("to", c_void_p), ("length", c_size_t), ("threads", c_int))


def bytes_moved(case: Case) -> int:
    return sum(each.nbytes for each in (*case.full_inputs, *case.outputs))


def contenders(case: Case, threads: int) -> list[Contender]:
    """One for each way to copy. The limit is the fastest."""
    copies = [loops().memcpy] if case.op in REDUCTIONS else [loops().memcpy, loops().plain_copy]
    return [contender(case, threads, copy) for copy in copies]


def contender(case: Case, threads: int, copy: object) -> Contender:
    outputs = [] if case.op in REDUCTIONS else [each.ctypes.data for each in case.outputs]
    parts = [
        Baseline(source.ctypes.data, output, source.nbytes, threads)
        for source, output in itertools.zip_longest(case.full_inputs, outputs)
    ]
    baseline_time = loops().baseline_time_with
    baseline_time.restype = c_bool

    def time_part(part: Baseline, repeats: int) -> float:
        seconds = c_double()
        if not baseline_time(byref(part), copy, c_long(repeats), byref(seconds)):
            raise RuntimeError(f"cannot start {threads} threads")
        return seconds.value

    return Contender(
        lambda: None, lambda repeats: sum(time_part(part, repeats) for part in parts), "limit"
    )
