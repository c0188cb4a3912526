"""The backward pass by itself: its speed beside that of memory, and its peak memory."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator

from .. import faces, limit
from ..cases import Case, for_training
from ..host import ROOT
from ..race import race
from ..results import Figure
from ..studies import figure
from .check import GradientJudge


def backward_alone(case: Case, thread_counts: list[int]) -> Iterator[Figure]:
    """Its share of the speed of moving its full tensors, which come in or go out once each."""
    training = for_training(case)
    judge, written = GradientJudge(training), training.gradients[: len(case.full_inputs)]
    traffic = Case(case.op, case.dtype, (*case.full_inputs, training.incoming), written)
    for threads in thread_counts:
        own, limits = faces.backward_alone(training, threads), limit.contenders(traffic, threads)
        if not judge.accepts(own):
            raise SystemExit(f"the gradient of {case.op} is wrong")
        seconds = race([own, *limits])
        share = min(seconds[each] for each in limits) / seconds[own]
        yield figure(case, f"threads: {threads}", share)


def peak_memory(case: Case, threads: int) -> Iterator[Figure]:
    """In a new process, whose allocator gives every large block back as soon as it is freed."""
    words = [case.op, case.dtype, *map(str, case.inputs[0].shape), str(threads)]
    command = [sys.executable, "-m", f"{__package__}.peak_memory", *words]
    environment = os.environ | {"MALLOC_MMAP_THRESHOLD_": str(1 << 16)}
    peaks = json.loads(subprocess.check_output(command, env=environment, cwd=ROOT))
    for label, peak in peaks.items():
        yield figure(case, label, peak)
