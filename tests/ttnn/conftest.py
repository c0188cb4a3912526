"""A mock device of each chip, and packages that `tilerow new` wrote for it."""

import functools
import importlib.util
import subprocess
from pathlib import Path

import pytest

from launches import TILEROW
from mock_device import CARDS, MockDevice


@pytest.fixture(scope="module", params=CARDS)
def device(request, tmp_path_factory):
    # Without it, this folder is found under that name, and has no origin.
    if getattr(importlib.util.find_spec("ttnn"), "origin", None) is None:
        pytest.fail("ttnn is not installed; requirements/ttnn.txt has what these tests need")
    device = MockDevice(request.param, tmp_path_factory.mktemp(request.param))
    yield device
    device.close()


@pytest.fixture(scope="module")
def generate(device, tmp_path_factory):
    """Gives the folder of the package for a built-in op or an op file."""
    folder = tmp_path_factory.mktemp("packages")

    @functools.cache
    def generate(op, *flags):
        package = folder / "_".join([Path(op).stem, *(each.strip("-") for each in flags), "op"])
        options = ["-o", package, "--chip", device.chip, "--no-check", *flags]
        subprocess.run([TILEROW, "new", op, *options], check=True)
        return package

    return generate
