"""tilerow as a guest in the interpreter: imports, references, threads and the GIL."""

import contextlib
import gc
import sys
import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import ml_dtypes
import numpy as np
import pytest

import tilerow as tr
from producers import OldProducer, Producer
from support import assert_same_bits, output_of


def test_using_tilerow_imports_no_framework():
    code = """
        import sys
        asked = set()
        class Spy:
            def find_spec(self, name, path=None, target=None):
                asked.add(name)
        sys.meta_path.insert(0, Spy())
        import tilerow as tr
        tr.softmax([1, 2])
        tr.op(lambda x: x + 1)
        print("tilerow" in asked, asked & {"torch", "dask", "ml_dtypes"})
    """
    assert output_of(code) == "True set()"


CALLS = {
    "plain": lambda x, out: tr.layer_norm(x, x[0], eps=0.5),
    "out": lambda x, out: tr.add_rms_norm(x, x, out=(None, out)),
    "axis": lambda x, out: tr.mean_variance(x, axis=0, keepdims=False, dtype="f8"),
    "bf16": lambda x, out: tr.softmax(x.view(ml_dtypes.bfloat16)),
    "buffer": lambda x, out: tr.softmax(memoryview(x), out=memoryview(out)),
    "dlpack": lambda x, out: tr.softmax(Producer(x), out=Producer(out)),
    "old_dlpack": lambda x, out: tr.softmax(OldProducer(x)),
    "wrong_shape": lambda x, out: tr.layer_norm(x, x[:, 0], out=out),
    "wrong_type": lambda x, out: tr.layer_norm(Producer(x), "1", out=out),
    "compile": lambda x, out: tr.compile("def f(x): return x"),
    "wrong_text": lambda x, out: tr.compile("def f(x): return y"),
}


@pytest.mark.parametrize("name", CALLS)
def test_calls_leak_neither_references_nor_memory(x, name):
    out = np.zeros_like(x)
    refusals = (TypeError, ValueError) if name.startswith("wrong") else ()

    def state_after(calls):
        for _ in range(calls):
            with contextlib.suppress(*refusals):
                CALLS[name](x, out)
        gc.collect()
        return sys.getrefcount(x), sys.getrefcount(out), tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        before, after = state_after(200), state_after(1000)
    finally:
        tracemalloc.stop()
    assert after[:2] == before[:2]
    assert after[2] - before[2] < 16 * 1000  # No allocation is smaller than 16 bytes.


def test_other_threads_run_during_a_large_call():
    x = np.ones((1024, 1024), np.float32)
    tr.softmax(x, out=x)
    gate, ran = threading.Event(), []
    thread = threading.Thread(target=lambda: ran.append(gate.wait()))
    interval = sys.getswitchinterval()
    # With so long an interval, the other thread gets the GIL only if this one gives it up.
    sys.setswitchinterval(1000)
    try:
        thread.start()
        gate.set()
        for _ in range(2000):
            if not ran:
                tr.softmax(x, out=x)
        assert ran
    finally:
        sys.setswitchinterval(interval)
        thread.join()


def test_threads_may_share_a_new_op(rng):
    op = tr.compile("def f(x): return x - min(x)")
    inputs = list(rng.standard_normal((16, 200, 300)))
    with ThreadPoolExecutor(4) as pool:
        for x, y in zip(inputs, pool.map(op, inputs), strict=True):
            assert_same_bits(y, x - x.min(axis=-1, keepdims=True))


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@pytest.mark.parametrize("threads", [1, 3])
def test_set_num_threads_limits_the_pool(threads):
    code = f"""
        import os, numpy as np, tilerow as tr
        before = len(os.listdir("/proc/self/task"))
        tr.set_num_threads({threads})
        tr.softmax(np.ones((2048, 2048), np.float32))
        print(tr.get_num_threads(), len(os.listdir("/proc/self/task")) - before + 1)
        tr.set_num_threads(0)
        print(tr.get_num_threads())
    """
    assert output_of(code, TILEROW_NUM_THREADS="8").split() == [str(threads), str(threads), "8"]
