"""A package under check: its op as op.row states it, and its Python, imported over the fake."""

import ast
import importlib
import importlib.util
import inspect
import json
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import fake_ttnn
from outcome import require

# Not the folder's name, which may be no identifier, or may be that of another module.
MODULE = "package_under_check"
# TTNN's own. Release 0.1.0 has just the first.
KEYWORDS = ["memory_config", "dtype", "compute_kernel_config", "core_grid", "output_tensor"]


class Parameter(NamedTuple):
    name: str
    kind: str  # "full", "PerRow", "PerColumn" or "Scalar"
    has_default: bool
    keyword_only: bool


class Result(NamedTuple):
    kind: str
    own_type: str | None  # the one that the formula gives it; "uint32" marks an index


def _read_definitions(text: bytes) -> dict[str, ast.FunctionDef]:
    statements = ast.parse(text, "op.row").body
    return {each.name: each for each in statements if isinstance(each, ast.FunctionDef)}


def _find_definition(definitions: dict[str, ast.FunctionDef], name: str) -> ast.FunctionDef:
    # Built-in `sum` and its like are written as `row_sum`, which can call the language's own.
    found = definitions.get(name) or definitions.get(f"row_{name}")
    require(found is not None, f"op.row does not define {name}")
    assert found is not None
    return found


def _built_ins_called(definitions: dict[str, ast.FunctionDef], op: ast.FunctionDef) -> set[str]:
    """By the op, or by the file's other functions that it leads to."""
    called: set[str] = set()
    waiting = [op]
    while waiting:
        calls = [each for each in ast.walk(waiting.pop()) if isinstance(each, ast.Call)]
        new = {ast.unparse(each.func) for each in calls} - called
        called |= new
        waiting += [definitions[name] for name in new if name in definitions]
    return called - definitions.keys()


def _read_parameters(found: ast.arguments) -> list[Parameter]:
    defaults = [None] * (len(found.args) - len(found.defaults)) + found.defaults + found.kw_defaults
    return [
        Parameter(
            each.arg,
            ast.unparse(each.annotation) if each.annotation else "full",
            default is not None,
            each in found.kwonlyargs,
        )
        for each, default in zip(found.args + found.kwonlyargs, defaults, strict=True)
    ]


def _import(folder: Path) -> Any:
    sys.modules["ttnn"] = fake_ttnn
    spec = importlib.util.spec_from_file_location(MODULE, folder / "__init__.py")
    assert spec is not None
    assert spec.loader is not None
    sys.modules[MODULE] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules[MODULE])
    return sys.modules[MODULE]


def read_manifest(folder: Path) -> Any:
    return json.loads((folder / "tilerow.json").read_bytes())


class Package:
    def __init__(self, folder: Path, work: Path) -> None:
        manifest = read_manifest(folder)
        self.name: str = manifest["op"]
        self.chip: str = manifest["chip"]
        require(self.chip in fake_ttnn.CHIPS, f"tilerow.json has an unknown chip, '{self.chip}'")
        self.text = (folder / "op.row").read_bytes()
        definitions = _read_definitions(self.text)
        definition = _find_definition(definitions, self.name)
        self.parameters = _read_parameters(definition.args)
        self.name_in_text = definition.name
        self._casts_to_bf16 = "bfloat16" in _built_ins_called(definitions, definition)
        self.is_first_release = False
        self.load(folder, work)

    def load(self, folder: Path, work: Path) -> None:
        """Finds its function, and what its plan says."""
        self.module = _import(folder)
        defining = importlib.import_module(f"{MODULE}.op")
        require(hasattr(defining, self.name), f"op.py does not define {self.name}")
        self.function: Callable[..., Any] = getattr(defining, self.name)
        plan = getattr(sys.modules.get(f"{MODULE}.plan"), "PLAN", None)
        self._variants = getattr(plan, "variants", {})
        # Its variants are keyed by type alone: it takes row-major, interleaved tensors of one type.
        self.is_first_release = not any(isinstance(key, tuple) for key in self._variants)
        names = [each.name for each in self.parameters]
        self.keywords = KEYWORDS[:1]
        self.results: list[Result] = []
        self.labels: set[str] = set()
        self.can_split = False
        if plan is not None and not self.is_first_release:
            require(
                hasattr(plan, "labels"),
                "plan.py is from no release of tilerow; write the package again with `tilerow new`",
            )
            self.keywords = [each for each in KEYWORDS if each not in names]
            self.results = [Result(each.kind, each.own_type) for each in plan.results]
            self.labels = {each.name for each in plan.parameters if each.counts_columns}
            self.can_split = all(each.can_split for each in self._variants.values())

    def is_result_gradient(self, parameter: Parameter) -> bool:
        """Whether it is one of those that a gradient has for each result of its op."""
        is_named_so = parameter.keyword_only and parameter.name.startswith("d_")
        return is_named_so and parameter.kind != "Scalar" and not self.is_first_release

    @property
    def is_gradient(self) -> bool:
        return any(map(self.is_result_gradient, self.parameters))

    @property
    def rounds_to_bf16(self) -> bool:
        """Whether the formula does, in which case a near tie may go either way even in f32."""
        return self._casts_to_bf16 and not self.is_first_release

    def mode(self, compile_time_args: Sequence[int]) -> tuple[int, ...]:
        """`resident`, `keeps_weights` and, after the first release, `keeps_values`."""
        return tuple(compile_time_args[1 : 3 if self.is_first_release else 4])

    def planned_buffers(
        self, arithmetic: str, layout: str, compile_time_args: Sequence[int]
    ) -> dict[int, Any]:
        """By index. The check can do without, so a plan.py that was reshaped just gives none."""
        try:
            if self.is_first_release:
                variant, count = self._variants[arithmetic], 3
            else:
                variant = self._variants[arithmetic, layout]
                count = len(variant.compile_time_args)
            buffers = variant.buffers(*compile_time_args[:count])
            return {each.cb: each for each in buffers if getattr(each, "tiles", 1)}
        except (AttributeError, LookupError, TypeError):
            return {}

    def own_words(self, detail: str) -> str:
        """With the paths that this form gives the kernels."""
        return detail

    def check_api(self) -> str:
        found = [
            (each.name, each.default is not each.empty, each.kind == each.KEYWORD_ONLY)
            for each in inspect.signature(self.function).parameters.values()
        ]
        return self.compare_signature(found, "op.py")

    def compare_signature(self, found: list[tuple[str, bool, bool]], file: str) -> str:
        """Of each argument: its name, whether it has a default, and whether it is keyword-only."""
        wanted = [(each.name, each.has_default, each.keyword_only) for each in self.parameters]
        wanted += [(keyword, True, True) for keyword in self.keywords]
        names = ", ".join(name for name, _, _ in wanted)
        require(found == wanted, f"{file}: {self.name} must take {names}, as op.row has them")
        return f"{self.name} takes {names}"


def check_export(package: Package) -> str:
    name = package.name
    exported = getattr(package.module, name, None)
    require(exported is package.function, f"__init__.py does not import {name} from op.py")
    require(name in getattr(package.module, "__all__", ()), f"__init__.py: __all__ lacks {name}")
    return f"the package exports {name}"
