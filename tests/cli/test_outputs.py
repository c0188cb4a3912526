"""An output appears whole or not at all, wherever it is sent."""

import io
import os
import resource
import stat
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load

from command_line import (
    assert_accurate,
    centralize,
    random_array,
    refuse,
    saved,
    succeed,
    tilerow,
    variance,
)


@pytest.fixture
def x():
    return saved("x.npy", random_array(30, 50))


def test_the_output_may_be_the_input(x):
    succeed("run", "centralize", "x.npy", "-o", "x.npy")
    assert_accurate(np.load("x.npy"), centralize(x))
    assert os.listdir() == ["x.npy"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("/dev/full", "No space left on device"),
        ("absent/b.npy", "No such file or directory"),
        ("x.npy/b.npy", "Not a directory"),
        (".", "Is a directory"),
        ("loop.npy", "Too many levels of symbolic links"),
        ("n" * 300 + ".npy", "File name too long"),
    ],
    ids=["full", "absent", "file", "folder", "loop", "long"],
)
def test_no_output_is_replaced_unless_all_can_be(x, second, message):
    saved("a.npy", np.zeros(1))
    Path("loop.npy").symlink_to("loop.npy")
    text = refuse("run", "mean_variance", "x.npy", "-o", "a.npy", "-o", second)
    assert f"cannot write '{second}': {message}" in text


def test_running_out_of_room_in_mid_write_keeps_the_old_file(x):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    text = refuse("run", "centralize", "x.npy", "-o", "x.npy", preexec_fn=limit_file_size)
    assert "cannot write 'x.npy': File too large" in text


def test_a_new_file_follows_the_umask_and_an_old_one_keeps_its_mode(x):
    succeed("run", "sum", "x.npy", "-o", "y.npy", umask=0o027)
    assert stat.S_IMODE(os.stat("y.npy").st_mode) == 0o640
    os.chmod("y.npy", 0o664)
    succeed("run", "sum", "x.npy", "-o", "y.npy", umask=0o077)
    assert stat.S_IMODE(os.stat("y.npy").st_mode) == 0o664


@pytest.mark.skipif(os.geteuid() == 0, reason="root may write to any file")
def test_a_read_only_file_is_kept(x):
    os.chmod("x.npy", 0o444)
    assert "Permission denied" in refuse("run", "sum", "x.npy", "-o", "x.npy")


@pytest.mark.parametrize("exists", [True, False])
def test_a_symbolic_link_is_written_through(x, exists):
    Path("folder").mkdir()
    Path("y.npy").symlink_to("folder/link")
    Path("folder/link").symlink_to("real")
    if exists:
        Path("folder/real").write_text("old")
    succeed("run", "centralize", "x.npy", "-o", "y.npy")
    assert Path("y.npy").is_symlink()
    assert_accurate(np.load("folder/real"), centralize(x))
    assert sorted(os.listdir("folder")) == ["link", "real"]


def test_dev_null_drops_a_result(x):
    succeed("run", "mean_variance", "x.npy", "-o", "/dev/null", "-o", "y.npy")
    assert_accurate(np.load("y.npy"), variance(x))
    assert Path("/dev/null").is_char_device()


def test_dev_null_needs_no_room_even_as_standard_output(x, monkeypatch):
    monkeypatch.setenv("TMPDIR", "absent")
    with open("/dev/null", "wb") as null:
        assert tilerow("run", "sum", "x.npy", "-o", "/dev/null", stdout=null).stderr == b""
    assert "cannot make a file in 'absent'" in refuse("run", "sum", "x.npy", "-o", "/dev/stdout")


def test_standard_output_takes_npy(x):
    content = tilerow("run", "centralize", "x.npy", "-o", "/dev/stdout").stdout
    assert_accurate(np.load(io.BytesIO(content)), centralize(x))


def test_standard_output_that_is_a_file_is_added_to(x):
    with open("log", "w+b", buffering=0) as log:
        log.write(b"before")
        tilerow("run", "centralize", "x.npy", "-o", "/dev/stdout", stdout=log)
        log.seek(0)
        assert log.read(6) == b"before"
        assert_accurate(np.load(log), centralize(x))


def test_a_named_pipe_is_written_to_and_not_replaced(x):
    os.mkfifo("y.safetensors")
    with open(os.open("y.safetensors", os.O_RDONLY | os.O_NONBLOCK), "rb") as pipe:
        succeed("run", "mean_variance", "x.npy", "-o", "y.safetensors")
        assert_accurate(load(pipe.read())["row_variance"], variance(x))
    assert Path("y.safetensors").is_fifo()
