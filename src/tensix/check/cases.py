"""The calls that a package is tried with."""

import itertools
from typing import Any, NamedTuple

import fake_ttnn as ttnn
from inputs import make_elements, make_scalar, place_outliers
from outcome import require
from package import Package

TYPES = {"bf16": ttnn.bfloat16, "f32": ttnn.float32}
LAYOUTS = {"row_major": ttnn.ROW_MAJOR_LAYOUT, "tile": ttnn.TILE_LAYOUT}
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
MORE_TILE_ROWS_THAN_A_CHIP_HAS_CORES = (3, 1550, 20)


class Case(NamedTuple):
    shape: tuple[int, ...]
    format: str
    layout: str = "row_major"
    weight_layouts: tuple[str, ...] = ("row_major",)  # taken in turn by the PerColumn inputs
    grid: ttnn.CoreCoord = ttnn.CoreCoord(3, 2)
    uses_defaults: bool = False
    has_outliers: bool = False  # in the first input

    def __str__(self) -> str:
        notes = {
            " tiled": self.layout == "tile",
            f" (weights: {', '.join(self.weight_layouts)})": self.weight_layouts != (self.layout,),
            " with defaults": self.uses_defaults,
            " with outliers": self.has_outliers,
        }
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
    weight_layouts = itertools.cycle(case.weight_layouts)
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
            LAYOUTS[next(weight_layouts) if kind == "PerColumn" else case.layout],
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


def layouts_of(package: Package) -> list[str]:
    return list(LAYOUTS) if package.takes_tiles else ["row_major"]


def in_turn(package: Package, case: Case, turn: int) -> Case:
    """The layout changes with each turn. Every second turn, so do those of the weights."""
    if not package.takes_tiles:
        return case
    own, other = ("tile", "row_major") if turn % 2 else ("row_major", "tile")
    count = sum(parameter.kind == "PerColumn" for parameter in package.parameters)
    weights = [(own,), (other,), (other, own), (own, other)][turn // 2 % 4][:count]
    return case._replace(layout=own, weight_layouts=weights if other in weights else (own,))


def mode_of(package: Package, case: Case) -> tuple[int, ...]:
    programs = [launch.program for launch in make_call(package, case).launches]
    kernels = [kernel for program in programs for kernel in program.kernels]
    return package.mode(kernels[0].compile_time_args) if kernels else ()


def wide_cases(package: Package, format: str, turn: int) -> list[Case]:
    """One core takes both tile-rows, so that the second meets what the first leaves behind."""
    one_core = ttnn.CoreCoord(1, 1)
    cases = [Case((33, width), format, grid=one_core, has_outliers=True) for width in WIDE_WIDTHS]
    return [in_turn(package, case, turn) for case in cases]


def _one_for_each_mode(package: Package, format: str, first_turn: int) -> list[Case]:
    """The streamed mode takes the first turn, since every format has that one."""
    narrowest: dict[tuple[int, ...], dict[int, Case]] = {}
    for side in range(len(layouts_of(package))):
        for case in wide_cases(package, format, side):
            narrowest.setdefault(mode_of(package, case), {}).setdefault(side, case)
    cases = []
    for turn, mode in enumerate(sorted(narrowest), first_turn):
        by_side = narrowest[mode]
        if turn % 2 in by_side:
            cases.append(in_turn(package, by_side[turn % 2], turn))
        else:
            cases += by_side.values()
    return sorted(cases, key=lambda case: case.shape)


def choose_cases(package: Package) -> list[Case]:
    """Each width costs a compilation, so it has one layout in bf16, and the other in f32."""
    shapes = REFERENCE_SHAPES + HARDER_SHAPES
    widths = list(dict.fromkeys(shape[-1] for shape in shapes))
    cases = []
    for offset, format in enumerate(TYPES):
        narrow = [Case(shape, format) for shape in shapes]
        if any(parameter.has_default for parameter in package.parameters):
            narrow.append(Case((37, 72), format, uses_defaults=True))
        cases += [in_turn(package, case, widths.index(case.shape[-1]) ^ offset) for case in narrow]
        cases += _one_for_each_mode(package, format, first_turn=1 + offset)
    return cases


def choose_simulator_cases(package: Package) -> list[Case]:
    """Few, since each takes seconds to compile. bf16 is first, as f32 may end the simulator."""
    ragged_batch = (2, 37, 72)
    # The narrowest that streams; or, for an op that never needs to, the narrowest of all.
    wide = min(wide_cases(package, "bf16", 1), key=lambda case: mode_of(package, case)[:1])
    return [
        in_turn(package, Case(ragged_batch, "bf16"), 2),
        in_turn(package, Case(MORE_TILE_ROWS_THAN_A_CHIP_HAS_CORES, "bf16"), 3),
        wide._replace(shape=(3, wide.shape[-1])),
        in_turn(package, Case(ragged_batch, "f32"), 1),
        in_turn(package, Case((5, 1000), "f32"), 0),
    ]
