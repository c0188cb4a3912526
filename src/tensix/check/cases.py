"""The calls that a package is tried with."""

import fake_ttnn as ttnn
from call import LAYOUTS, Case, make_call
from package import Package
from shards import Sharding

ARITHMETICS = ["bf16", "f32"]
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
# What the bf16 and the f32 call of this shape give. Its width ends within a run of bfloat8_b.
CONVERTED_SHAPE, CONVERTED_FORMATS = (5, 1000), {"bf16": "bfloat8_b", "f32": "bf16"}

# Each part's width costs a compilation, so each of these does several jobs.
# Two teams, with parts of 19, 19 and 17 tiles. The second team lies in two rows of cores.
SPLIT = Case(
    (37, 1750),
    "bf16",
    grid=ttnn.CoreCoord(4, 3),
    per_row_layout="flat",
    result_format="f32",
    core_grid=((0, 1, 3, 1), (0, 2, 2, 2)),
    preallocates=True,
)
# Four tile-rows on each of four cores, which are no rectangle; the last part is one ragged tile.
BY_WIDTH = Case(
    (2, 37, 200),
    "f32",
    "tile",
    ("tile", "row_major"),
    other_format="bf16",
    label_format="uint32",
    sharding=Sharding("width", (128, 64), ((0, 0, 2, 0), (0, 1, 1, 1))),
    interleaves="others",
)
# Three teams of two, the last with one tile-row, away from the grid's corner and across the gap in
# the NoC.
BY_BLOCK = Case(
    (150, 128),
    "bf16",
    "tile",
    grid=ttnn.CoreCoord(4, 3),
    per_row_layout="row_major",
    sharding=Sharding("block", (64, 64), ((1, 1, 3, 2),), "COL_MAJOR"),
)
BY_HEIGHT = Case(
    (5, 29, 72),
    "bfloat8_b",
    "tile",
    ("tile",),
    per_row_layout="flat",
    sharding=Sharding("height", (64, 96), ((0, 0, 1, 1),)),
    interleaves="results",
)


def layouts_of(package: Package) -> list[str]:
    return ["row_major"] if package.is_first_release else list(LAYOUTS)


def _count(package: Package, kind: str) -> int:
    return sum(parameter.kind == kind for parameter in package.parameters)


def fitted(package: Package, case: Case) -> Case:
    """Drops what the op has no input or no keyword for, so that its name tells only what is so."""
    weights = case.weight_layouts[: _count(package, "PerColumn")]
    case = case._replace(weight_layouts=weights if set(weights) - {case.layout} else (case.layout,))
    if not _count(package, "PerRow"):
        case = case._replace(per_row_layout=None)
    if _count(package, "Scalar") + 1 == len(package.parameters):
        case = case._replace(other_format=None)
    if "core_grid" not in package.keywords:
        case = case._replace(core_grid=())
    if "output_tensor" not in package.keywords:
        case = case._replace(preallocates=False)
    if all(each.own_type for each in package.results):
        case = case._replace(result_format=None)
    return case


def in_turn(package: Package, case: Case, turn: int) -> Case:
    """The layout changes with each turn. Every second turn, so do those of the other inputs."""
    if package.is_first_release:
        return case
    own, other = ("tile", "row_major") if turn % 2 else ("row_major", "tile")
    case = case._replace(
        layout=own,
        weight_layouts=[(own,), (other,), (other, own), (own, other)][turn // 2 % 4],
        per_row_layout=[None, "flat", other][turn // 2 % 3],
        label_format=["int32", "uint32"][turn // 2 % 2],
    )
    return fitted(package, case)


def mode_of(package: Package, case: Case) -> tuple[int, ...]:
    programs = [launch.program for launch in make_call(package, case).launches]
    kernels = [kernel for program in programs for kernel in program.kernels]
    return package.mode(kernels[0].compile_time_args) if kernels else ()


def _fits(package: Package, case: Case) -> bool:
    """Column sums cannot be streamed, so a core has room only for those of so many columns."""
    if any(each.kind == "PerColumn" for each in package.results):
        try:
            make_call(package, case)
        except ValueError:
            return False
    return True


def wide_cases(package: Package, format: str, turn: int) -> list[Case]:
    """One core takes both tile-rows, so that the second meets what the first leaves behind."""
    one_core = ttnn.CoreCoord(1, 1)
    # An outlier saturates a softmax, whose gradient is then nothing but cancellation.
    outliers = not package.is_gradient
    cases = [Case((33, n), format, grid=one_core, has_outliers=outliers) for n in WIDE_WIDTHS]
    first, *others = (in_turn(package, case, turn) for case in cases)
    if not _fits(package, first):
        return [first._replace(grid=ttnn.CoreCoord(8, 8))]
    return [first, *(case for case in others if _fits(package, case))]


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


def _narrow_cases(package: Package, format: str) -> list[Case]:
    converted = None if package.is_first_release else CONVERTED_FORMATS[format]
    cases = [
        Case(shape, format, result_format=converted if shape == CONVERTED_SHAPE else None)
        for shape in REFERENCE_SHAPES + HARDER_SHAPES
    ]
    if any(parameter.has_default for parameter in package.parameters):
        cases.append(Case((37, 72), format, uses_defaults=True))
    return cases


def _cases_on_cores(package: Package, cases: list[Case]) -> list[Case]:
    """An op with no room to join the parts of a row takes no shards but those of whole rows."""
    if package.is_first_release:
        return []
    return [
        fitted(package, case)
        for case in cases
        if package.can_split or not case.sharding or case.sharding.by == "height"
    ]


def choose_cases(package: Package) -> list[Case]:
    """Each width costs a compilation, so it has one layout in bf16, and the other in f32."""
    widths = list(dict.fromkeys(shape[-1] for shape in REFERENCE_SHAPES + HARDER_SHAPES))
    cases = []
    for offset, format in enumerate(ARITHMETICS):
        narrow = _narrow_cases(package, format)
        cases += [in_turn(package, case, widths.index(case.shape[-1]) ^ offset) for case in narrow]
        cases += _one_for_each_mode(package, format, first_turn=1 + offset)
    return cases + _cases_on_cores(package, [SPLIT, BY_WIDTH, BY_BLOCK, BY_HEIGHT])


def choose_simulator_cases(package: Package) -> list[Case]:
    """Few, since each takes seconds to compile. bf16 is first, as f32 may end the simulator."""
    ragged_batch = (2, 37, 72)
    # The narrowest that streams; or, for an op that never needs to, the narrowest of all.
    wide = min(wide_cases(package, "bf16", 1), key=lambda case: mode_of(package, case)[:1])
    if "core_grid" in package.keywords:
        wide = wide._replace(core_grid=((0, 0, 0, 0),))
    return [
        in_turn(package, Case(ragged_batch, "bf16"), 2),
        in_turn(package, Case(MORE_TILE_ROWS_THAN_A_CHIP_HAS_CORES, "bf16"), 3),
        wide._replace(shape=(3, wide.shape[-1])),
        *_cases_on_cores(package, [Case(SPLIT.shape, "bf16"), BY_BLOCK]),
        in_turn(package, Case(ragged_batch, "f32"), 1),
        in_turn(package, Case((5, 1000), "f32"), 0),
    ]
