"""Fills torch.compile's cache on several CPUs at once. Its compiling outlasts all the timing."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

from .cases import Shape, for_training, make_case
from .peers import PEERS

MOST_WORKERS = 4  # each may hold 2 GB, on the largest shape

# The shape, the type, the op, the number of threads, and whether there is a backward pass.
Job = tuple[Shape, str, str, int, bool]


def compile_one(job: Job) -> None:
    shape, dtype, op, threads, is_training = job
    compiler, case = PEERS["compile"].load(), make_case(op, dtype, shape)
    if is_training:
        compiler.training_contenders(for_training(case), threads)
    else:
        compiler.contenders(case, threads)


def fill_cache(jobs: list[Job]) -> None:
    workers = min(len(os.sched_getaffinity(0)), MOST_WORKERS)
    # A fork would copy OpenMP's pool without its threads.
    with ProcessPoolExecutor(workers, multiprocessing.get_context("spawn")) as pool:
        for done, _ in enumerate(pool.map(compile_one, jobs), 1):
            print(f"\r{done} of {len(jobs)}", end="", flush=True)
    print()
