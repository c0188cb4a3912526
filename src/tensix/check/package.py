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


class Parameter(NamedTuple):
    name: str
    kind: str  # "full", "PerRow", "PerColumn" or "Scalar"
    has_default: bool
    keyword_only: bool


def _find_definition(text: bytes, name: str) -> ast.FunctionDef:
    definitions = {
        each.name: each
        for each in ast.parse(text, "op.row").body
        if isinstance(each, ast.FunctionDef)
    }
    # Built-in `sum` and its like are written as `row_sum`, which can call the language's own.
    found = definitions.get(name) or definitions.get(f"row_{name}")
    require(found is not None, f"op.row does not define {name}")
    assert found is not None
    return found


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


class Package:
    def __init__(self, folder: Path) -> None:
        manifest = json.loads((folder / "tilerow.json").read_bytes())
        self.name: str = manifest["op"]
        self.chip: str = manifest["chip"]
        require(self.chip in fake_ttnn.CHIPS, f"tilerow.json has an unknown chip, '{self.chip}'")
        self.text = (folder / "op.row").read_bytes()
        definition = _find_definition(self.text, self.name)
        self.parameters = _read_parameters(definition.args)
        self.name_in_text = definition.name
        self.module = _import(folder)
        defining = importlib.import_module(f"{MODULE}.op")
        require(hasattr(defining, self.name), f"op.py does not define {self.name}")
        self.function: Callable[..., Any] = getattr(defining, self.name)
        plan = getattr(sys.modules.get(f"{MODULE}.plan"), "PLAN", None)
        self._variants = getattr(plan, "variants", {})
        # Variants are keyed by format and layout, or by format alone if all are row-major.
        self.takes_tiles = any(isinstance(key, tuple) for key in self._variants)

    def mode(self, compile_time_args: Sequence[int]) -> tuple[int, ...]:
        """`resident`, `keeps_weights` and, in a package that takes tiles, `keeps_values`."""
        return tuple(compile_time_args[1 : 4 if self.takes_tiles else 3])

    def buffer_names(
        self, format: str, layout: str, compile_time_args: Sequence[int]
    ) -> dict[int, str]:
        """By index, for messages; and so a plan.py that was reshaped by hand just gives none."""
        try:
            variant = self._variants[(format, layout) if self.takes_tiles else format]
            buffers = variant.buffers(compile_time_args[0], *self.mode(compile_time_args))
            return {each.cb: each.name for each in buffers}
        except (AttributeError, LookupError, TypeError):
            return {}


def check_signature(package: Package) -> str:
    found = [
        (each.name, each.default is not each.empty, each.kind == each.KEYWORD_ONLY)
        for each in inspect.signature(package.function).parameters.values()
    ]
    wanted = [(each.name, each.has_default, each.keyword_only) for each in package.parameters]
    wanted.append(("memory_config", True, True))
    names = ", ".join(name for name, _, _ in wanted)
    require(found == wanted, f"op.py: {package.name} must take {names}, as op.row has them")
    return f"{package.name} takes {names}"


def check_export(package: Package) -> str:
    name = package.name
    exported = getattr(package.module, name, None)
    require(exported is package.function, f"__init__.py does not import {name} from op.py")
    require(name in getattr(package.module, "__all__", ()), f"__init__.py: __all__ lacks {name}")
    return f"the package exports {name}"
