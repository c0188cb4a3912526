"""The stages, in the order in which the command lists them."""

import contextlib
import sys
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import fake_ttnn as ttnn
from call import LAYOUTS, TYPES, Call, make_call
from cases import ARITHMETICS, choose_cases, choose_simulator_cases, layouts_of, wide_cases
from compiler import compile_kernels
from cpp_module import build_module
from cpp_package import CppPackage
from exact import Exact, evaluate
from judge import compare, precision_of
from outcome import Failed, Skipped, require
from package import Package, check_export, read_manifest
from program import build_program
from refusals import check_refusals
from runner import run_program
from simulator import is_wanted, run_on_simulator

FORMS = {"python": Package, "cpp": CppPackage}


class Check:
    """Each method is a stage: it returns what it saw, and leaves what later ones need."""

    def __init__(self, folder: Path, command: str, work: Path) -> None:
        self.folder, self.command, self.work = folder, command, work
        self.module: Path | None = None  # the folder with the built module of an op in C++

    def api(self) -> str:
        form = read_manifest(self.folder).get("form", "python")
        require(form in FORMS, f"tilerow.json has an unknown form, '{form}'")
        self.package = FORMS[form](self.folder, self.work)
        return self.package.check_api()

    def refusals(self) -> str:
        return check_refusals(self.package)

    def registration(self) -> str:
        if not isinstance(self.package, CppPackage):
            return check_export(self.package)
        self.module = build_module(self.folder, self.package.name, self.work)
        return "it builds with -Wall -Wextra -Werror, and is imported beside ttnn"

    def shapes(self) -> str:
        cases = choose_cases(self.package)
        self.calls = [make_call(self.package, case, filled=True) for case in cases]
        self.exact = [evaluate(self.package, call, self.command, self.work) for call in self.calls]
        for call, exact in zip(self.calls, self.exact, strict=True):
            _check_results(call, exact)
        in_l1 = make_call(self.package, cases[0], memory_config=ttnn.L1_MEMORY_CONFIG)
        _check_results(in_l1, self.exact[0])
        if self.package.is_first_release:
            return f"{len(cases)} calls, in bf16 and f32"
        return f"{len(cases)} calls, in bf16, f32 and bfloat8_b; row-major, tiled and sharded"

    def program(self) -> str:
        self.programs = [build_program(self.package, call) for call in self.calls]
        wide = [
            make_call(self.package, case)
            for format in ARITHMETICS
            for turn in range(len(layouts_of(self.package)))
            for case in wide_cases(self.package, format, turn)
        ]
        built = self.programs + [build_program(self.package, call) for call in wide]
        most = max(program.l1_bytes for program in built)
        return f"at most {most} bytes of L1 on {self.package.chip}"

    def kernels(self) -> str:
        cores = [core for program in self.programs for core in program.cores]
        self.compiled = list(dict.fromkeys(kernel for core in cores for kernel in core.kernels))
        self.executable = compile_kernels(self.compiled, self.work)
        return f"{len(self.compiled)} configurations, against a stand-in for Metalium"

    def results(self) -> str:
        def run(i: int) -> list[Sequence[float]]:
            call, program = self.calls[i], self.programs[i]
            return run_program(self.executable, self.compiled, self.package.chip, call, program, i)

        errors: dict[str, list[float]] = {}
        # The model runs each call while the one before it is judged.
        with ThreadPoolExecutor(1) as pool:
            running = pool.submit(run, 0)
            for i, call in enumerate(self.calls):
                got = running.result()
                if i + 1 < len(self.calls):
                    running = pool.submit(run, i + 1)
                self._judge(call, got, self.exact[i], errors)
        widest = max(call.case.shape[-1] for call in self.calls)
        return f"on the model, to width {widest}; {_worst(errors)}"

    def simulator(self) -> str:
        if isinstance(self.package, CppPackage) and not self.module:
            raise Skipped("it needs stage 3 to pass")
        cases = choose_simulator_cases(self.package)
        calls = [make_call(self.package, case, filled=True) for case in cases]
        run = run_on_simulator(
            self.package, self.module or self.folder, calls, self.work / "simulator"
        )
        errors: dict[str, list[float]] = {}
        for call, got in zip(calls, run.results, strict=False):
            self._judge(call, got, evaluate(self.package, call, self.command, self.work), errors)
        if run.stop and (isinstance(run.stop, Failed) or not run.results):
            raise run.stop
        widest = max(case.shape[-1] for case in cases)
        seen = f"{len(run.results)} calls under the real ttnn, to width {widest}; {_worst(errors)}"
        if run.stop:
            raise Skipped(f"bf16 passed: {seen}\n{run.stop}")
        return f"{seen}; each hit the program cache when it was made again" if self.module else seen

    def _judge(
        self,
        call: Call,
        got: list[Sequence[float]],
        exact: list[Exact],
        errors: dict[str, list[float]],
    ) -> None:
        """Adds each result's errors to those of the type that it is held to."""
        for result, wanted in enumerate(exact):
            found = compare(self.package, call, result, got[result], wanted)
            errors.setdefault(precision_of(self.package, call, result), []).extend(found)


def _worst(errors: dict[str, list[float]]) -> str:
    if not all(errors.get(format, True) for format in ARITHMETICS):
        raise Skipped("the kernels ran, but the formula gives only NaN on the inputs tried")
    worst = [f"{max(errors[format]):.0e} in {format}" for format in TYPES if errors.get(format)]
    return "worst error " + ", ".join([*worst[:-2], " and ".join(worst[-2:])])


def _check_results(call: Call, exact: list[Exact]) -> None:
    given = call.keywords.get("output_tensor", call.results)
    for i, (result, wanted, form) in enumerate(zip(call.results, exact, call.forms, strict=True)):
        label = f"{call.case}: result {i}"
        require(
            tuple(result.shape) == wanted.shape,
            f"{label} has shape {list(result.shape)}, but should have {list(wanted.shape)}",
        )
        lack = "the input's type" if form.format == call.case.format else f"the type {form.format}"
        require(result.dtype == TYPES[form.format], f"{label} lacks {lack}")
        require(result.layout == LAYOUTS[call.case.layout], f"{label} lacks the input's layout")
        require(result.config == form.config, f"{label} is not where memory_config asks for it")
        require(result is given[i], f"{label} is not the output_tensor that was given")


def _explain(error: BaseException, folder: Path) -> str:
    """An exception, with the last line of the package that it passed through."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [frame for frame in frames if Path(frame.filename).is_relative_to(folder)]
    place = f"{own[-1].filename}:{own[-1].lineno}: " if own else ""
    return f"{place}{type(error).__name__}: {error}"


def run_stages(folder: Path, command: str, work: Path) -> list[tuple[str, str]]:
    check = Check(folder, command, work)
    stages = [check.api, check.refusals, check.registration, check.shapes]
    stages += [check.program, check.kernels, check.results]
    stages += [check.simulator] if is_wanted() else []
    outcomes: list[tuple[str, str]] = []
    obstacle = None
    only_the_model_is_lacking = False
    for stage in stages:
        # The simulator has a compiler of its own, and so can do without the host's.
        if obstacle and not (stage == check.simulator and only_the_model_is_lacking):
            outcomes.append(("skipped", obstacle))
            continue
        try:
            # Standard output is the command's, and may be JSON.
            with contextlib.redirect_stdout(sys.stderr):
                status, detail = "passed", stage()
        except Failed as failure:
            status, detail = "failed", str(failure)
        except Skipped as skip:
            status, detail = "skipped", str(skip)
        except (Exception, SystemExit) as error:
            status, detail = "failed", _explain(error, folder)
        if hasattr(check, "package"):
            detail = check.package.own_words(detail)
        # A report holds no absolute path.
        outcomes.append((status, detail.replace(f"{folder}/", "").replace(f"{work}/", "")))
        if status != "passed" and stage not in (check.refusals, check.registration):
            obstacle = f"it needs stage {len(outcomes)} to pass"
            only_the_model_is_lacking = status == "skipped"
    return outcomes
