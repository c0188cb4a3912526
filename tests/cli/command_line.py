"""Runs the built command, and makes and judges the data that its tests share."""

import json
import os
import subprocess
from pathlib import Path

import numpy as np

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("TILEROW_BUILD_DIR", REPOSITORY / "build")).resolve()
COMMAND = BUILD / "tilerow"


def tilerow(*words, status=0, **keywords):
    """Run the command and check its exit status. Its output is left as bytes."""
    keywords = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": 600} | keywords
    done = subprocess.run([COMMAND, *words], check=False, **keywords)
    assert done.returncode == status, done.stderr
    return done


def succeed(*words, **keywords):
    """Return the standard output of a run that says nothing on standard error."""
    done = tilerow(*words, **keywords)
    assert done.stderr == b""
    return done.stdout.decode()


def refuse(*words, status=1, **keywords):
    """Return the message of a run that fails, prints nothing else and changes no file."""
    before = snapshot()
    done = tilerow(*words, status=status, **keywords)
    assert not done.stdout
    assert snapshot() == before
    return done.stderr.decode()


def result_of(*words, **keywords):
    """Return the one result of `tilerow run`."""
    succeed("run", *words, "-o", "result.npy", **keywords)
    return np.load("result.npy")


def snapshot():
    """Return each name in the current folder, with what would show a change to it."""
    facts = {path: path.lstat() for path in Path().rglob("*") if not path.is_dir()}
    return {path: (each.st_ino, each.st_size, each.st_mtime_ns) for path, each in facts.items()}


def random_array(*shape, dtype=np.float32, seed=0):
    return np.random.default_rng(seed).standard_normal(shape).astype(dtype)


def saved(name, array):
    """Save an array as .npy under exactly this name, and return the array."""
    with open(name, "wb") as file:
        np.save(file, array)
    return array


def save_sparse_zeros(name, shape, dtype="<f4", fortran_order=False):
    """Save a huge array that takes no room on the disk."""
    np.lib.format.open_memmap(name, "w+", dtype, shape, fortran_order)


def safetensors_bytes(header, data=b""):
    """Build a file by hand, from a header that is a dictionary or is already bytes."""
    text = header if isinstance(header, bytes) else json.dumps(header).encode()
    return len(text).to_bytes(8, "little") + text + data


def centralize(x):
    x = np.asarray(x, np.float64)
    centered = x - x.mean(-1, keepdims=True)
    # The first mean is rounded, which matters where a row's spread is far below its size.
    return centered - centered.mean(-1, keepdims=True)


def variance(x, correction=0):
    return centralize(x).var(-1, keepdims=True, ddof=correction)


def standardize(x, eps=1e-5):
    return centralize(x) / np.sqrt(variance(x) + eps)


def assert_accurate(actual, exact, weight=1, bias=0):
    """Hold a result to the accuracy that is promised: `exact` is before weight and bias."""
    weight, bias = np.asarray(weight, np.float64), np.asarray(bias, np.float64)
    expected = exact * weight + bias
    assert actual.shape == expected.shape
    is_double = actual.dtype == np.float64
    rms = np.sqrt(np.mean(exact**2, -1, keepdims=True))
    bound = (1e-14 if is_double else 1e-6) * np.maximum(np.abs(exact), rms) * np.abs(weight)
    arithmetic_rounding = 2.0 ** (-53 if is_double else -24)
    bound += arithmetic_rounding * (np.abs(exact * weight) + np.abs(expected))
    bound += np.spacing(np.abs(actual)).astype(np.float64) / 2
    assert np.all(np.abs(actual.astype(np.float64) - expected) <= bound)
