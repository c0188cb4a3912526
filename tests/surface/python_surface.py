"""The Python package's surface; and the language's, by what the compiler accepts."""

import inspect
import itertools

import tilerow as tr
from source_surface import REPOSITORY, find

EXTENSION = tr._core.__file__

PYTHON_OPERATORS = "+ - * / // % ** @ < <= > >= == != & | ^ << >> and or is in"
# Each has an entry of its own, so that its function's entry stays as it was released.
PLACEMENT_KEYWORDS = ["layout", "sharding", "cores", "shard_shape"]
GAINED_KEYWORDS = {"plan": PLACEMENT_KEYWORDS, "simulate": PLACEMENT_KEYWORDS}


def _function(name, function):
    parameters = []
    for each in inspect.signature(function).parameters.values():
        if each.kind == each.KEYWORD_ONLY and each.name in GAINED_KEYWORDS.get(name, []):
            yield f"{name} also takes {each.replace(annotation=each.empty)}"
        else:
            parameters.append(each.replace(annotation=each.empty))
    yield f"{name}{inspect.Signature(parameters)}"


def _public(names):
    return [name for name in names if not name.startswith("_")]


def package():
    # `torch` is there only once something has imported it.
    for name in {*tr.__all__, *_public(vars(tr)), "__version__"} - {"torch"}:
        value = getattr(tr, name)
        if isinstance(value, tr.Op) or inspect.isfunction(value):
            yield from _function(name, value)
        else:
            yield f"class {name}" if inspect.isclass(value) else name
    yield from (f"Op.{name}" for name in _public(dir(tr.softmax)))
    yield f"Plan is a {tr.Plan.__base__.__name__}"
    yield from (f"Plan.{name}" for name in _public(vars(tr.Plan)))
    for name, record in {
        "Simulation": tr.Simulation,
        "Op.parameters[i]": tr.softmax.parameters[0],
        "Op.results[i]": tr.softmax.results[0],
    }.items():
        yield f"{name} is the tuple ({', '.join(record._fields)})"
    load, arguments = tr.softmax.__reduce__()
    yield f"pickles call {load.__module__}.{load.__name__}{arguments}"


def built_in_ops():
    for name in tr.__all__:
        if isinstance(op := getattr(tr, name), tr.Op):
            parameters, results = (
                ", ".join(f"{each.name}: {each.kind}" for each in group)
                for group in (op.parameters, op.results)
            )
            yield f"{name}({parameters}) -> {results}"


def _compiles(expression, parameters="a, b, c"):
    try:
        tr.compile(f"def probe({parameters}): return a + ({expression})")
    except ValueError:
        return False
    return True


def language():
    # The compiler's own primitives are tried too, since they must stay out of reach.
    names = find(r'PRIMITIVE\(\w+, "(\w+)"', "src/graph/primitive_table.h")
    names += [path.stem for path in (REPOSITORY / "src/lang/functions").glob("*.row")]
    calls = itertools.product(names, ["a", "a, b", "a, b, c"])
    expressions = [
        *(f"{name}({operands})" for name, operands in calls),
        *(f"a {operator} b" for operator in PYTHON_OPERATORS.split()),
        *("-a", "+a", "~a", "not a", "a if b else c", "a < b < c"),
        *("inf", "nan", "pi", "True"),
    ]
    yield from filter(_compiles, expressions)
    for kind in ("Scalar", "PerRow", "PerColumn", "full"):
        if _compiles("b", f"a, b: {kind}"):
            yield f"annotation {kind}"
    # One more of these would break the files that use it as a name.
    (reserved,) = find(r"reserved_parameters\[\] = \{(.*?)\}", "src/lang/parse_module.c")
    yield "no parameter is called " + reserved.replace('"', "")
