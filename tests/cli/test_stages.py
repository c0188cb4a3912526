"""Each stage of the compiler, as `emit --stage` prints it. None needs a C compiler."""

import ast
import re
from pathlib import Path

import numpy as np
import pytest
from built_in_ops import BUILT_IN_NAMES

from command_line import (
    REPOSITORY,
    random_array,
    refuse,
    result_of,
    saved,
    succeed,
    tilerow,
)

STAGES = ["graph", "numerics", "schedule", "loops"]


@pytest.fixture(autouse=True)
def no_compiler(monkeypatch):
    monkeypatch.setenv("TILEROW_CC", "/no/such/compiler")
    monkeypatch.setenv("TILEROW_ISA", "evaluator")


def stage(name, formula, *words):
    Path("f.row").write_text(f"def f(x, m, y):\n    return {formula}\n")
    return succeed("emit", "f.row", "--stage", name, *words)


def rewrites(formula, *words):
    return re.findall(r"^#     ([^:]+):", stage("numerics", formula, *words), re.MULTILINE)


def sweeps(text):
    """The lines of each sweep of a loop program, but for those of its redo."""
    found = re.findall(r"^( +)sweep .*\n((?:\1 .*\n)+)", text.split("redo:")[0], re.MULTILINE)
    return [[line.strip() for line in body.splitlines()] for _, body in found]


@pytest.mark.parametrize(
    ("spelling", "plain"),
    [
        ("x + -mean(x)", "x - mean(x)"),
        ("-1 * mean(x) + x", "x - mean(x)"),
        ("x - sum(x) * (1 / width(x))", "x - mean(x)"),
        ("x - sum(x / width(x))", "x - mean(x)"),
        ("x + y - mean(x)", "x - mean(x) + y"),
        ("x * m - mean(x) * m", "(x - mean(x)) * m"),
        ("x - mean(m * x) / mean(m)", "x - sum(x * m) / sum(m)"),
        ("x - sum(x * (m / sum(m)))", "x - sum(x * m) / sum(m)"),
        ("x / 3 - max(x) / 3", "(x - max(x)) / 3"),
        ("mean(x * x) - mean(x) ** 2", "mean((x - mean(x)) ** 2)"),
        ("mean(x * y) - mean(y) * mean(x)", "mean((x - mean(x)) * (y - mean(y)))"),
        ("log(softmax(x))", "log_softmax(x)"),
        ("exp(log_softmax(x))", "softmax(x)"),
        ("x - log(sum(exp(x - max(x)))) - max(x)", "log_softmax(x)"),
        ("log(sum(exp(x)))", "logsumexp(x)"),
        ("log(sum(exp(9 * x / max(x))))", "logsumexp(9 * x / max(x))"),
        (
            "log(mean(exp(x)))",
            "where(abs(max(x)) == inf, max(x), max(x) + log(mean(exp(x - max(x)))))",
        ),
    ],
)
def test_spellings_of_one_formula_have_one_canonical_form(spelling, plain):
    assert written_out(stage("graph", spelling)) == written_out(stage("graph", plain))


def written_out(text):
    """The result as a tree with no names in it, whatever the order of a product's two factors."""
    values = {}

    def tree(node):
        if isinstance(node, ast.Name):
            return values.get(node.id, node.id)
        parts = [tree(child) for child in ast.iter_child_nodes(node)]
        if isinstance(getattr(node, "op", None), ast.Mult):
            parts.sort()
        return f"{type(node).__name__}({parts or getattr(node, 'value', '')})"

    *assignments, result = ast.parse(text).body[0].body
    for assignment in assignments:
        values[assignment.targets[0].id] = tree(assignment.value)
    return tree(result.value)


@pytest.mark.parametrize(
    "formula",
    [
        "x - mean(y)",
        "x + mean(x)",
        "x - 2 * mean(x)",
        "x + 12582912 - 12582912 - mean(x)",
        "x - y - mean(x)",
    ],
)
def test_what_is_no_centring_stays_as_written(formula):
    assert "less its mean or maximum" not in rewrites(formula)
    assert "centred about a shift" not in rewrites(formula)


@pytest.mark.parametrize("name", ["add_layer_norm", "logsumexp", "std"])
def test_the_graph_is_op_text_with_the_same_results(name):
    succeed("emit", name, "--stage", "graph", "-o", "graph.row")
    saved("x.npy", random_array(3, 50))
    words = (
        ["x.npy", "residual=x.npy", "-o", "other.npy"] if name == "add_layer_norm" else ["x.npy"]
    )
    np.testing.assert_array_equal(result_of("graph.row", *words), result_of(name, *words))


@pytest.mark.parametrize(
    ("formula", "fired"),
    [
        ("x * y", []),
        ("x + -mean(x)", ["signs", "centred about a shift"]),
        ("x - sum(x) / 1000", ["summed in f64", "high and low part"]),
        ("sum(x < mean(x))", ["summed in f64", "high and low part"]),
        ("column(x) < sum(m > 0)", ["high and low part"]),
        ("x - min(x)", []),
        ("log_softmax(x)", ["exp of an unrounded difference", "the peak's odds kept apart"]),
    ],
)
def test_the_numerics_say_which_rewrites_fired(formula, fired):
    assert rewrites(formula) == fired


def test_a_change_of_precision_is_a_value_of_its_own():
    text = stage("numerics", "x * max(y)")
    name = re.search(r"(\w+): f64 = max\(y\)", text)[1]
    assert re.search(rf"(\w+): f32 = f32\({name}\)\n +return x \* \1\n", text)
    assert "f32" not in stage("numerics", "x * max(y)", "--dtype", "f64")


def test_only_f32_elements_are_guarded():
    assert "redo in f64 if underflowed, unless all_zero" in stage("numerics", "sum(x * x)")
    assert "redo" not in stage("numerics", "sum(x * x)", "--dtype", "f64")


@pytest.mark.parametrize(
    ("formula", "passes"),
    [
        ("x * y", 0),
        ("max(x) - min(y) + std(x * y)", 1),
        ("mean(x * x) - mean(x) ** 2", 1),
        ("x - sum(x * m) / sum(m)", 1),
        ("exp(x - logsumexp(x))", 2),
        ("softmax(x / 3 - max(x) / 3)", 3),
    ],
)
def test_the_schedule_has_the_fewest_passes(formula, passes):
    assert stage("schedule", formula).count(", over the row:") == passes


def test_a_costly_value_is_kept_and_a_cheap_one_is_computed_again():
    _, summing, storing = sweeps(succeed("emit", "softmax", "--stage", "loops"))
    assert "save odds (buffer 0)" in summing
    assert storing[0] == "restore odds (buffer 0)"
    assert "load x as f32" not in storing
    assert "buffer" not in succeed("emit", "add_layer_norm", "--stage", "loops")


def test_a_gpu_holds_the_sum_of_two_inputs_in_their_place():
    text = succeed("emit", "add_rms_norm", "--stage", "loops", "--target", "cuda")
    preparing, *others = sweeps(text)
    assert preparing[:2] == ["restore x", "restore residual"]
    assert [sweep[0] for sweep in others] == [
        "restore total (buffer 0)",
        "load x as f32",
        "restore total (buffer 0)",
    ]


def test_the_sweeps_of_a_chain_do_not_grow_along_it():
    text = stage("loops", "layer_norm(" * 12 + "x" + ", m, y)" * 12)
    *regular, _, storing = sweeps(text)
    assert max(map(len, [*regular[12:], storing])) <= max(map(len, regular[:12]))
    assert set(re.findall(r"buffer (\d+)", text)) == {"0", "1"}


def test_each_operand_is_read_in_its_format_and_a_fixed_one_is_not_read():
    text = succeed("emit", "layer_norm", "--stage", "loops", "--dtype", "bf16", "bias=0.5")
    assert sweeps(text)[-1][:2] == ["load x as bf16", "load weight as bf16"]
    assert "bias" not in text


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
def test_every_stage_of_a_built_in_op_names_its_input(name):
    first = "gate" if name.endswith("glu") else "x"
    for each in STAGES:
        assert re.search(rf"\b{first}\b", succeed("emit", name, "--stage", each))


@pytest.mark.parametrize("name", STAGES)
def test_the_manual_shows_each_stage_as_it_is_printed(name):
    page = (REPOSITORY / "docs" / "architecture.md").read_text()
    Path("f.row").write_text(re.search(r"```text\n(def chances.*?)```", page, re.DOTALL)[1])
    assert f"```text\n{succeed('emit', 'f.row', '--stage', name)}```" in page


def test_an_unknown_stage_is_refused_with_the_known_ones():
    message = refuse("emit", "softmax", "--stage", "loop", status=2)
    assert "did you mean 'loops'?" in message
    assert ", ".join(STAGES) in message


@pytest.mark.parametrize(
    ("formula", "place"),
    [
        ("mean(x**3) - 3 * mean(x**2) * mean(x) + 2 * mean(x) ** 3", "+ 2"),
        ("sum(x * x) / 1000 - (sum(x) / 1000) ** 2", "- ("),
        ("mean(x * x) - mean(abs(x)) ** 2", "- mean"),
        ("sum(m) * sum(m * x * x) - sum(m * x) ** 2", "- sum"),
        ("sum(x * x) * sum(y * y) - sum(x * y) ** 2", "- sum"),
    ],
)
def test_a_hopeless_formula_gets_a_warning_and_still_compiles(formula, place):
    line = f"def f(x, m, y): return {formula}"
    Path("f.row").write_text(line)
    done = tilerow("emit", "f.row", "--stage", "graph")
    assert done.stderr.decode().startswith(f"f.row:1:{line.index(place) + 1}: warning: these terms")
    assert done.stderr.decode().endswith(f"{line}\n{' ' * line.index(place)}^\n")
    assert done.stdout.startswith(b"def f(x, m, y):")


@pytest.mark.parametrize(
    "formula",
    [
        "mean(layer_norm(x) ** 4) - 3 * mean(layer_norm(x) ** 2) ** 2",
        "mean(x**4) - 3 * mean(x**2) ** 2",
        "sum(x * y) - sum(x) * sum(y)",
        "sum(x * x) - sum(y * y)",
        "mean(x) - sum(x * m) / sum(m)",
    ],
)
def test_a_difference_that_keeps_its_digits_gets_no_warning(formula):
    Path("f.row").write_text(f"def f(x, m, y): return {formula}")
    assert tilerow("emit", "f.row", "--stage", "graph").stderr == b""
