"""One simulated chip for the whole run, which is the one that TT_METAL_SIMULATOR names."""

import os

import pytest

from figures import Figures
from runs import NO_COUNT, Runner
from simulated_chip import Simulator

SUMMARY = pytest.StashKey[str]()


def pytest_sessionstart():
    if not os.path.isfile(os.environ.get("TT_METAL_SIMULATOR", "")):
        raise pytest.UsageError("tests/ttsim needs TT_METAL_SIMULATOR to name ttsim's library")


def pytest_collection_modifyitems(items):
    # It judges what all the others have run.
    items.sort(key=lambda item: item.path.name == "test_estimates.py")


def pytest_terminal_summary(terminalreporter, config):
    if SUMMARY in config.stash:
        terminalreporter.write_line(config.stash[SUMMARY])


@pytest.fixture(scope="session")
def simulator(tmp_path_factory):
    simulator = Simulator(tmp_path_factory.mktemp("simulator"))
    yield simulator
    simulator.close()


@pytest.fixture(scope="session")
def run(simulator, tmp_path_factory):
    return Runner(simulator, tmp_path_factory.mktemp("packages"))


@pytest.fixture(scope="session", autouse=True)
def figures(pytestconfig, simulator, run):
    figures = Figures(simulator.chip)
    yield figures
    if simulator.can_count:
        pytestconfig.stash[SUMMARY] = figures.write(run.estimate_ratios)
    else:
        pytestconfig.stash[SUMMARY] = f"The figures are left as they are, since {NO_COUNT}"
