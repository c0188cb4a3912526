"""Inputs of many slabs: the same results, bounded memory, progress, and being stopped."""

import os
import pty
import re
import resource
import select
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from command_line import (
    COMMAND,
    assert_accurate,
    random_array,
    refuse,
    result_of,
    save_sparse_zeros,
    saved,
    snapshot,
    standardize,
    succeed,
)

# Makes open() behave as on a file system, such as NFS, that has no nameless files.
NO_NAMELESS_FILES = """
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>

int open(const char *path, int flags, ...) {
    if ((flags & O_TMPFILE) == O_TMPFILE) {
        errno = EOPNOTSUPP;
        return -1;
    }
    va_list rest;
    va_start(rest, flags);
    const int mode = flags & O_CREAT ? va_arg(rest, int) : 0;
    va_end(rest);
    return openat(AT_FDCWD, path, flags, mode);
}
"""


@pytest.fixture
def named_temporaries(tmp_path_factory, monkeypatch):
    library = tmp_path_factory.mktemp("preload") / "no_nameless_files.so"
    compiler = ["cc", "-shared", "-fPIC", "-x", "c", "-", "-o", library]
    subprocess.run(compiler, input=NO_NAMELESS_FILES, text=True, check=True)
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("ASAN_OPTIONS", "verify_asan_link_order=0")


def read_terminal(terminal, until):
    text = b""
    while until not in text:
        assert select.select([terminal], [], [], 60)[0], text
        text += os.read(terminal, 4096)
    return text


@contextmanager
def long_run(*words):
    """Yield a run of minutes once it has shown progress, with its terminal and what it showed."""
    terminal, device = pty.openpty()
    with subprocess.Popen(
        [COMMAND, "run", "logsumexp", "huge.npy", *words],
        stderr=device,
        # A shell starts its background jobs, such as this test run, with SIGINT ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            yield process, terminal, read_terminal(terminal, b"left")
        finally:
            process.kill()
            os.close(terminal)
            os.close(device)


@pytest.fixture
def huge_input():
    save_sparse_zeros("huge.npy", (2**22, 2**14))
    yield
    Path("huge.npy").unlink()


@pytest.mark.parametrize(
    ("shape", "residual_shape"),
    [
        ((3001, 1000), (3001, 1000)),
        ((3, 1301, 1000), (1301, 1)),
        ((41, 2, 37, 1000), (41, 1, 37, 1000)),
        ((2, 1_500_000), (1_500_000,)),
    ],
)
def test_slabs_line_up_with_broadcast_arguments(shape, residual_shape):
    x = saved("x.npy", random_array(*shape))
    residual = saved("r.npy", random_array(*residual_shape, seed=1))
    weight = saved("w.npy", random_array(shape[-1], seed=2))
    words = ["x.npy", "residual=r.npy", "weight=w.npy", "-o", "y.safetensors"]
    succeed("run", "add_layer_norm", *words)
    results = load_file("y.safetensors")
    np.testing.assert_array_equal(results["total"], x + residual)
    assert_accurate(results["normalized"], standardize(x + residual), weight)


@pytest.mark.parametrize("shape", [(3001, 1000), (2, 2301, 1000), (1_200_000, 3)])
def test_storage_and_threads_do_not_change_a_bit(shape):
    x = saved("x.npy", np.random.default_rng(0).integers(-999, 999, shape).astype(np.float64))
    expected = result_of("standardize", "x.npy", "--threads", "1")
    assert_accurate(expected, standardize(x))
    for dtype, order in [("<f8", "F"), (">f8", "C"), (">i2", "F"), ("<i4", "C")]:
        saved("x.npy", x.astype(dtype, order=order))
        assert result_of("standardize", "x.npy", "--threads", "3").tobytes() == expected.tobytes()


def test_a_shape_error_shows_whole_shapes():
    save_sparse_zeros("x.npy", (50_000, 1024))
    save_sparse_zeros("r.npy", (1024, 1024))
    assert "50000" in refuse("run", "add_rms_norm", "x.npy", "residual=r.npy")


@pytest.mark.parametrize(
    ("dtype", "fortran_order"), [("<f4", False), (">i8", False), ("<f8", True)]
)
def test_a_file_may_be_larger_than_the_memory_allowed(dtype, fortran_order):
    if b"__asan_init" in COMMAND.read_bytes():
        pytest.skip("AddressSanitizer cannot start under a limit on address space")
    limit = 160 << 20
    rows = 2 * limit // (256 * np.dtype(dtype).itemsize)
    save_sparse_zeros("x.npy", (rows, 256), dtype, fortran_order)
    words = ["x.npy", "residual=1", "--threads", "1", "-o", "/dev/null", "-o", "/dev/null"]

    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (limit, limit))

    assert succeed("run", "add_rms_norm", *words, preexec_fn=limit_memory) == ""


def test_a_long_run_shows_progress_on_a_terminal(huge_input):
    with long_run() as (_, _, shown):
        assert re.match(rb"\r +\d+% of 4194304 rows, \d+ s left", shown)


def test_a_long_run_is_silent_elsewhere(huge_input):
    with pytest.raises(subprocess.TimeoutExpired) as stopped:
        succeed("run", "logsumexp", "huge.npy", timeout=1.5)
    assert not stopped.value.stderr


def test_a_short_run_is_silent_on_a_terminal():
    saved("x.npy", random_array(2, 4))
    terminal, device = pty.openpty()
    subprocess.run([COMMAND, "run", "sum", "x.npy", "-o", "y.npy"], stderr=device, check=True)
    os.write(device, b"end")
    assert read_terminal(terminal, b"end") == b"end"
    os.close(terminal)
    os.close(device)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_in_mid_write_leaves_the_folder_as_it_was(huge_input, number):
    saved("y.npy", random_array(3))
    before = snapshot()
    with long_run("-o", "y.npy") as (process, _, _):
        process.send_signal(number)
        assert process.wait(60) == -number
    assert snapshot() == before


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_removes_a_named_temporary(huge_input, named_temporaries, number):
    with long_run("-o", "y.npy") as (process, _, _):
        assert len(os.listdir()) == 2
        process.send_signal(number)
        assert process.wait(60) == -number
    assert os.listdir() == ["huge.npy"]


def test_a_named_temporary_is_renamed_or_removed(named_temporaries):
    x = saved("x.npy", random_array(3, 5))
    assert_accurate(result_of("standardize", "x.npy"), standardize(x))
    assert sorted(os.listdir()) == ["result.npy", "x.npy"]
    assert "No space" in refuse("run", "mean_variance", "x.npy", "-o", "y.npy", "-o", "/dev/full")


def test_an_input_that_shrinks_is_a_failure_and_not_a_crash(huge_input):
    with long_run("-o", "y.npy") as (process, terminal, _):
        os.truncate("huge.npy", 0)
        assert process.wait(60) == 1
        assert b"shrank" in read_terminal(terminal, b"\n")
    assert os.listdir() == ["huge.npy"]
