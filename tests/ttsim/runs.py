"""Runs an op on the simulator, as tilerow's package or as TTNN's own calls."""

import functools
import math

import numpy as np
import pytest

import packages
from arguments import make_arguments
from calls import Call, Form, Shards
from simulated_chip import Aborted

NO_COUNT = "this ttsim does not export ttsim_executed_instructions"
NO_CORE_COUNT = "this ttsim does not export ttsim_core_instructions"
NO_STALLS = "this ttsim does not export ttsim_seed_stalls"
CHANGED_HEADERS = "run again with changed headers, in TT_METAL_RUNTIME_ROOT"
PER_COLUMN = ["weight", "bias"]
PER_ROW = ["label", "length", "d_loss"]


def make_call(arguments, form, forms=None, stall_seed=0, **keywords):
    """`form` is that of the full tensors, and the others follow it, unless `forms` names them."""

    def usual_form(name, array):
        if name not in PER_COLUMN + PER_ROW:
            return form
        if array.dtype.kind in "iu":
            return Form(array.dtype.name, form.layout)
        return Form("bf16" if form.type == "bfloat8_b" else form.type, form.layout)

    arrays = {name: each for name, each in arguments.items() if isinstance(each, np.ndarray)}
    usual = {name: usual_form(name, array) for name, array in arrays.items()}
    return Call(arguments, usual | (forms or {}), keywords, stall_seed)


def _weights(arguments, form):
    return {name: form for name in PER_COLUMN if isinstance(arguments.get(name), np.ndarray)}


def _shape_of(arguments):
    return next(iter(arguments.values())).shape


class Runner:
    def __init__(self, simulator, folder):
        self.simulator = simulator
        self._folder = folder
        # Those that `tilerow plan` counts on. Without fast dispatch, a device may have more.
        planned = packages.plan("sum", (32 * 1024, 32), Form(), simulator.chip)["cores"]
        self.cores = min(planned, simulator.cores)
        self.estimate_ratios = {}  # the plan's estimate over the count, for each case that has run

    def package(self, op):
        return packages.generate(op, self.simulator.chip, self._folder)

    def plan(self, op, shape, format, layout):
        """With whole rows on each core."""
        form = Form(format, layout)
        return packages.plan(op, shape, form, self.simulator.chip, self._row_cores(shape, layout))

    def _row_cores(self, shape, layout):
        """No more than there are tile-rows, so that no row is split."""
        batches, height = math.prod(shape[:-2]), shape[-2]
        if layout == "row_major":
            batches, height = 1, batches * height
        return min(batches * math.ceil(height / 32), self.cores)

    def _first_cores(self, count):
        columns, _ = self.simulator.grid
        rows, rest = divmod(count, columns)
        return [(0, 0, columns - 1, rows - 1)] * (rows > 0) + [(0, rows, rest - 1, rows)] * (
            rest > 0
        )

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
        call = make_call(make_arguments("sum", (32, 32), "f32"), Form("f32"))
        return self._header_fault(
            "call_package", self.package("sum"), "sum", call
        ) and self._header_fault("call_ttnn", "neg", call)

    def calls(self, op, *calls):
        """With NaN left in all of L1 before the first, and in the padding of tiled inputs."""
        if any(call.stall_seed for call in calls) and not self.simulator.can_stall:
            pytest.skip(NO_STALLS)
        types = [form.type for name, form in calls[0].forms.items() if name not in PER_ROW]
        is_f32 = "f32" in [*types, calls[0].keywords.get("dtype")]
        if is_f32 and self.simulator.chip == "wormhole" and self._f32_fault:
            pytest.skip(f"f32 aborts in ttnn's headers ({self._f32_fault}); {CHANGED_HEADERS}")
        return self.simulator.ask("call_package", self.package(op), op, *calls)

    def _compare_with_plan(self, op, shape, form, cores, run):
        plan = packages.plan(op, shape, form, self.simulator.chip, cores)
        assert run.mode == (plan["mode"] == "resident", plan["keeps_values"])
        assert len(run.cores) == plan["cores"]
        if run.instructions is not None:
            case = f"`{op}`, {form.type}, {form.layout.replace('_', '-')}, {list(shape)}"
            if isinstance(form.memory, Shards):
                case += f", in shards of {list(form.memory.shape)}"
            elif plan["parts"] > 1:
                case += f", in {plan['parts']} parts"
            self.estimate_ratios[case] = plan["instructions"]["total"] / run.instructions

    def placed(self, op, arguments, form, forms=None, stall_seed=0, **keywords):
        """Shards go where `form` says, and the package may split interleaved rows."""
        is_as_planned = not forms and not keywords
        if is_as_planned and not isinstance(form.memory, Shards):
            keywords = {"core_grid": self._first_cores(self.cores)}
        (run,) = self.calls(op, make_call(arguments, form, forms, stall_seed, **keywords))
        if is_as_planned:
            self._compare_with_plan(op, _shape_of(arguments), form, self.cores, run)
        return run

    def ours(self, op, arguments, format, layout, weights_layout=None, stall_seed=0):
        """Interleaved, with whole rows on each core."""
        shape, form = _shape_of(arguments), Form(format, layout)
        weights = _weights(arguments, Form(format, weights_layout or layout))
        cores = self._row_cores(shape, layout)
        grid = self._first_cores(cores)
        run = self.placed(op, arguments, form, weights, stall_seed, core_grid=grid)
        self._compare_with_plan(op, shape, form, cores, run)
        return run

    def theirs(self, op, arguments, format, layout, memory="dram"):
        """One run for each way that TTNN has. Its weights are tiled, whatever the layout."""
        call = make_call(arguments, Form(format, layout, memory), _weights(arguments, Form(format)))
        try:
            return self.simulator.ask("call_ttnn", op, call)
        except Aborted as aborted:
            if not self.simulator.is_header_fault(aborted):
                raise
            pytest.skip(f"TTNN's own op aborts in its headers ({aborted}); {CHANGED_HEADERS}")
