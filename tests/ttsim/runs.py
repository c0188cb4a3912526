"""Runs an op on the simulator, as tilerow's package or as TTNN's own calls."""

import functools
from typing import NamedTuple

import pytest

import packages
from arguments import make_arguments
from simulated_chip import Aborted

NO_COUNT = "this ttsim does not export ttsim_executed_instructions"
CHANGED_HEADERS = "run again with changed headers, in TT_METAL_RUNTIME_ROOT"


class Run(NamedTuple):
    results: list
    instructions: int | None


def _layouts(arguments, layout, weights_layout):
    return {
        name: weights_layout or layout if name in ("weight", "bias") else layout
        for name in arguments
    }


class Runner:
    def __init__(self, simulator, folder):
        self.simulator = simulator
        self._folder = folder
        self.estimate_ratios = {}  # the plan's estimate over the count, for each case that has run

    def package(self, op):
        return packages.generate(op, self.simulator.chip, self._folder)

    def plan(self, op, shape, format, layout):
        return packages.plan(op, shape, format, layout, self.simulator.chip)

    def _header_fault(self, *request):
        try:
            self.simulator.ask(*request)
        except Aborted as aborted:
            if self.simulator.is_header_fault(aborted):
                return str(aborted)
            raise
        return None

    @functools.cached_property
    def _f32_fault(self):
        """The headers are blamed only if they stop an op of TTNN's own as well."""
        details = make_arguments("sum", (32, 32), "f32"), "f32", {"x": "tile"}
        return self._header_fault(
            "call_package", self.package("sum"), "sum", *details
        ) and self._header_fault("call_ttnn", "neg", *details)

    def ours(self, op, arguments, format, layout, weights_layout=None, stall_seed=0):
        """With NaN left in all of L1, and in the padding of tiled inputs."""
        if format == "f32" and self.simulator.chip == "wormhole" and self._f32_fault:
            pytest.skip(f"f32 aborts in ttnn's headers ({self._f32_fault}); {CHANGED_HEADERS}")
        details = arguments, format, _layouts(arguments, layout, weights_layout), stall_seed
        results, instructions, mode = self.simulator.ask(
            "call_package", self.package(op), op, *details
        )
        shape = next(iter(arguments.values())).shape
        plan = self.plan(op, shape, format, layout)
        assert mode == (plan["mode"] == "resident", plan["keeps_values"])
        if instructions is not None:
            case = f"`{op}`, {format}, {layout.replace('_', '-')}, {list(shape)}"
            self.estimate_ratios[case] = plan["instructions"]["total"] / instructions
        return Run(results, instructions)

    def theirs(self, op, arguments, format, layout):
        """One run for each way that TTNN has. Its weights are tiled, whatever the layout."""
        details = arguments, format, _layouts(arguments, layout, "tile")
        try:
            return [Run(*answer) for answer in self.simulator.ask("call_ttnn", op, *details)]
        except Aborted as aborted:
            if not self.simulator.is_header_fault(aborted):
                raise
            pytest.skip(f"TTNN's own op aborts in its headers ({aborted}); {CHANGED_HEADERS}")
