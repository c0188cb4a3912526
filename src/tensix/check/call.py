"""A case, the arguments that it stands for, and what the package's Python makes of them."""

import itertools
import math
from typing import Any, NamedTuple

import bfloat8
import fake_ttnn as ttnn
import inputs
from outcome import require
from package import Package, Parameter, Result
from shards import Sharding, core_ranges, memory_config

TYPES = {
    "bf16": ttnn.bfloat16,
    "f32": ttnn.float32,
    "bfloat8_b": ttnn.bfloat8_b,
    "int32": ttnn.int32,
    "uint32": ttnn.uint32,
}
TYPE_NAMES = {dtype: name for name, dtype in TYPES.items()}
LAYOUTS = {"row_major": ttnn.ROW_MAJOR_LAYOUT, "tile": ttnn.TILE_LAYOUT}
NARROWEST_WITH_EXTREMES = 100


class Case(NamedTuple):
    shape: tuple[int, ...]
    format: str  # of the first input
    layout: str = "row_major"
    weight_layouts: tuple[str, ...] = ("row_major",)  # taken in turn by the PerColumn inputs
    grid: ttnn.CoreCoord = ttnn.CoreCoord(3, 2)
    uses_defaults: bool = False
    has_outliers: bool = False  # in the first input
    per_row_layout: str | None = None  # if not `layout`; "flat" is row-major without the last axis
    label_format: str = "int32"
    other_format: str | None = None  # of the later inputs, if not `format`
    result_format: str | None = None  # the same, of the results that have no type of their own
    sharding: Sharding | None = None
    interleaves: str | None = None  # beside shards: "others", the later inputs; or "results"
    core_grid: tuple[tuple[int, int, int, int], ...] = ()  # as a Sharding's rectangles
    preallocates: bool = False

    def __str__(self) -> str:
        notes = {
            " tiled": self.layout == "tile",
            f" (weights: {', '.join(self.weight_layouts)})": self.weight_layouts != (self.layout,),
            f" (per-row inputs: {self.per_row_layout})": self.per_row_layout,
            f" sharded by {self.sharding.by if self.sharding else ''}": self.sharding,
            f" beside {self.other_format}": self.other_format,
            f" to {self.result_format}": self.result_format,
            " on a core_grid": self.core_grid,
            " into an output_tensor": self.preallocates,
            " with defaults": self.uses_defaults,
            " with outliers": self.has_outliers,
        }
        return f"{self.format} {list(self.shape)}" + "".join(filter(notes.get, notes))


class Form(NamedTuple):
    """What a result has to be."""

    kind: str
    format: str
    config: ttnn.MemoryConfig


class Call(NamedTuple):
    case: Case
    arguments: dict[str, Any]
    keywords: dict[str, Any]
    results: tuple[Any, ...]
    forms: list[Form]
    arithmetic: str  # "f32" if a tensor has more bits than the FPU keeps, and else "bf16"
    launches: list[ttnn.Launch]


def _format_of_kind(kind: str, format: str) -> str:
    return "bf16" if format == "bfloat8_b" and kind != "full" else format


def _shape_of_kind(kind: str, shape: tuple[int, ...]) -> tuple[int, ...]:
    return {"full": shape, "PerRow": (*shape[:-1], 1), "PerColumn": (1, shape[-1])}[kind]


def _content(
    package: Package, case: Case, position: int, shape: tuple[int, ...], format: str
) -> bytes:
    parameter, width = package.parameters[position], case.shape[-1]
    if parameter.name in package.labels and parameter.kind == "PerRow":
        return inputs.make_labels(math.prod(shape), width, position)
    content = inputs.make_elements(shape, format, position, package.is_result_gradient(parameter))
    if position == 0 and any(each.own_type == "uint32" for each in package.results):
        content = inputs.place_extremes(content, width, inputs.EXTREMES_FOR_AN_INDEX)
    elif position == 0 and width >= NARROWEST_WITH_EXTREMES and not package.is_first_release:
        content = inputs.place_extremes(content, width, inputs.EXTREMES)
    if position == 0 and case.has_outliers:
        content = inputs.place_outliers(content, width)
    return bfloat8.rounded(content, width) if format == "bfloat8_b" else content


def _input_format(package: Package, case: Case, parameter: Parameter) -> str:
    if parameter.name in package.labels and parameter.kind == "PerRow":
        return case.label_format
    must_agree = parameter.kind == "full" and case.layout == "row_major"
    if parameter == package.parameters[0] or must_agree:
        return case.format
    return _format_of_kind(parameter.kind, case.other_format or case.format)


def make_arguments(package: Package, case: Case, filled: bool = False) -> dict[str, Any]:
    device = ttnn.Device(ttnn.CHIPS[package.chip], case.grid)
    sharded = memory_config(case.sharding) if case.sharding else ttnn.DRAM_MEMORY_CONFIG
    weight_layouts = itertools.cycle(case.weight_layouts)
    arguments: dict[str, Any] = {}
    for position, parameter in enumerate(package.parameters):
        name, kind, has_default, _ = parameter
        if case.uses_defaults and has_default and position > 0:
            continue
        if kind == "Scalar":
            arguments[name] = inputs.make_scalar(position)
            continue
        shape = case.shape[-1:] if kind == "PerColumn" else _shape_of_kind(kind, case.shape)
        format, layout = _input_format(package, case, parameter), case.layout
        content = _content(package, case, position, shape, format) if filled else None
        if kind == "PerColumn":
            layout = next(weight_layouts)
        elif kind == "PerRow" and case.per_row_layout == "flat":
            shape, layout = shape[:-1], "row_major"
        elif kind == "PerRow":
            layout = case.per_row_layout or layout
        may_be_sharded = kind == "full" and (position == 0 or case.interleaves != "others")
        config = sharded if may_be_sharded else ttnn.DRAM_MEMORY_CONFIG
        arguments[name] = ttnn.Tensor(
            ttnn.Shape(shape), TYPES[format], LAYOUTS[layout], device, config, content=content
        )
    return arguments


def _formats(results: list[Result], case: Case) -> list[str]:
    usual = case.result_format or case.format
    return [each.own_type or _format_of_kind(each.kind, usual) for each in results]


def _forms(results: list[Result], case: Case, config: ttnn.MemoryConfig) -> list[Form]:
    """In row-major, all full results must have one type, so the first that has its own decides."""
    common = next(
        (each.own_type for each in results if each.kind == "full" and each.own_type), None
    )
    return [
        Form(kind, common if common and case.layout == "row_major" else format, config)
        if kind == "full"
        else Form(kind, format, ttnn.DRAM_MEMORY_CONFIG if config.is_sharded() else config)
        for (kind, _), format in zip(results, _formats(results, case), strict=True)
    ]


def _keywords(package: Package, case: Case, first: ttnn.Tensor) -> dict[str, Any]:
    forms = _forms(package.results, case, first.config)
    keywords: dict[str, Any] = {}
    if case.interleaves == "results":
        keywords["memory_config"] = ttnn.DRAM_MEMORY_CONFIG
    if case.core_grid:
        keywords["core_grid"] = core_ranges(case.core_grid)
    if case.preallocates:
        shapes = [ttnn.Shape(_shape_of_kind(form.kind, case.shape)) for form in forms]
        keywords["output_tensor"] = [
            ttnn.Tensor(shape, TYPES[form.format], first.layout, first.home, form.config)
            for shape, form in zip(shapes, forms, strict=True)
        ]
    elif [form.format for form in forms] != _formats(package.results, case):
        keywords["dtype"] = [TYPES[form.format] for form in forms]
    elif case.result_format:
        keywords["dtype"] = TYPES[case.result_format]
    return keywords


def _arithmetic(package: Package, case: Case, arguments: dict[str, Any], forms: list[Form]) -> str:
    names = [each.name for each in package.parameters if each.kind in ("full", "PerColumn")]
    formats = [TYPE_NAMES[arguments[name].dtype] for name in names if name in arguments]
    formats += [
        form.format
        for form, result in zip(forms, package.results, strict=False)
        if result.kind == "full" or (result.kind == "PerRow" and not result.own_type)
    ]
    return "f32" if "f32" in [case.format, *formats] else "bf16"


def make_call(package: Package, case: Case, filled: bool = False, **keywords: Any) -> Call:
    arguments = make_arguments(package, case, filled)
    first = arguments[package.parameters[0].name]
    keywords = _keywords(package, case, first) | keywords
    returned = package.function(**arguments, **keywords)
    results = returned if isinstance(returned, tuple) else (returned,)
    are_tensors = all(isinstance(result, ttnn.Tensor) for result in results)
    require(are_tensors, f"{case}: {package.name} must return a tensor, or a tuple of them")
    planned = package.results or [Result("full", None)] * len(results)
    forms = _forms(planned, case, keywords.get("memory_config", first.config))
    arithmetic = _arithmetic(package, case, arguments, forms)
    return Call(case, arguments, keywords, results, forms, arithmetic, first.home.launches)
