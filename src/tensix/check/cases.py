"""The calls that a package is tried with."""

from typing import Any, NamedTuple

import fake_ttnn as ttnn
from inputs import make_elements, make_scalar, place_outliers
from outcome import require
from package import Package

TYPES = {"bf16": ttnn.bfloat16, "f32": ttnn.float32}
REFERENCE_SHAPES = [
    (1, 1, 32, 32),
    (1, 1, 32, 64),
    (1, 1, 64, 32),
    (1, 1, 64, 128),
    (1, 1, 32, 256),
]
# Batched; ragged; narrow, with more tile-rows than cores; a prime number of tiles; many blocks.
HARDER_SHAPES = [(2, 2, 32, 64), (1, 1, 37, 72), (3, 5, 29, 7), (3, 50, 13 * 32), (5, 1000)]
# A program is built for each. The first is run, and so is each other that brings a new mode.
WIDE_WIDTHS = [2500, 3600, 5000, 7000, 9000, 12000, 17000, 24000, 40000]


class Case(NamedTuple):
    shape: tuple[int, ...]
    format: str
    grid: ttnn.CoreCoord = ttnn.CoreCoord(3, 2)
    uses_defaults: bool = False
    has_outliers: bool = False  # in the first input

    def __str__(self) -> str:
        notes = {" with defaults": self.uses_defaults, " with outliers": self.has_outliers}
        return f"{self.format} {list(self.shape)}" + "".join(filter(notes.get, notes))


class Call(NamedTuple):
    """A case, and what the package's Python made of it."""

    case: Case
    arguments: dict[str, Any]
    results: tuple[Any, ...]
    launches: list[ttnn.Launch]


def make_arguments(package: Package, case: Case, filled: bool = False) -> dict[str, Any]:
    device = ttnn.Device(ttnn.CHIPS[package.chip], case.grid)
    shapes = {"full": case.shape, "PerRow": (*case.shape[:-1], 1), "PerColumn": case.shape[-1:]}
    arguments: dict[str, Any] = {}
    for position, (name, kind, has_default, _) in enumerate(package.parameters):
        if case.uses_defaults and has_default and position > 0:
            continue
        if kind == "Scalar":
            arguments[name] = make_scalar(position)
            continue
        content = make_elements(shapes[kind], case.format, position) if filled else None
        if content and case.has_outliers and position == 0:
            content = place_outliers(content, case.shape[-1])
        arguments[name] = ttnn.Tensor(
            ttnn.Shape(shapes[kind]),
            TYPES[case.format],
            ttnn.ROW_MAJOR_LAYOUT,
            device,
            content=content,
        )
    return arguments


def make_call(package: Package, case: Case, filled: bool = False, **keywords: Any) -> Call:
    arguments = make_arguments(package, case, filled)
    returned = package.function(**arguments, **keywords)
    results = returned if isinstance(returned, tuple) else (returned,)
    are_tensors = all(isinstance(result, ttnn.Tensor) for result in results)
    require(are_tensors, f"{case}: {package.name} must return a tensor, or a tuple of them")
    return Call(case, arguments, results, arguments[package.parameters[0].name].home.launches)


def _mode_of(package: Package, case: Case) -> tuple[int, ...]:
    """The compile-time arguments `resident` and `keeps_weights`."""
    programs = [launch.program for launch in make_call(package, case).launches]
    kernels = [kernel for program in programs for kernel in program.kernels]
    return tuple(kernels[0].compile_time_args[1:3]) if kernels else ()


def wide_cases(format: str) -> list[Case]:
    """One core takes both tile-rows, so that the second meets what the first leaves behind."""
    return [
        Case((33, width), format, ttnn.CoreCoord(1, 1), has_outliers=True) for width in WIDE_WIDTHS
    ]


def choose_cases(package: Package) -> list[Case]:
    cases = []
    for format in TYPES:
        cases += [Case(shape, format) for shape in REFERENCE_SHAPES + HARDER_SHAPES]
        if any(parameter.has_default for parameter in package.parameters):
            cases.append(Case((37, 72), format, uses_defaults=True))
        by_mode: dict[tuple[int, ...], Case] = {}
        for wide in wide_cases(format):
            by_mode.setdefault(_mode_of(package, wide), wide)
        cases += by_mode.values()
    return cases
