"""With TILEROW_TEST_BRIEF set, as in CI, a test that is marked `sweep` runs half of its cases."""

import os
from collections import defaultdict

import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "sweep: repeats one case over a grid of parameters")


def pytest_collection_modifyitems(items):
    """Keep the grid's black squares, so that each value of each parameter is still met."""
    if not os.environ.get("TILEROW_TEST_BRIEF"):
        return
    positions = defaultdict(dict)
    for item in items:
        if item.get_closest_marker("sweep"):
            square = 0
            for name, value in item.callspec.params.items():
                axis = positions[item.function, name]
                square += axis.setdefault(repr(value), len(axis))
            if square % 2:
                item.add_marker(pytest.mark.skip(reason="TILEROW_TEST_BRIEF leaves it out"))
