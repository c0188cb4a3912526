"""Checks of many different gradients, which only the evaluator runs without a compile for each.

As a script: the name of one.
"""

import sys
from random import Random

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import reverse_mode
import tilerow as tr
from gradient_checks import as_matrix, gradient_quietly, incoming_names, judge, shape_with_rows_last
from program_generator import make_program
from support import BUILT_IN_NAMES, REFERENCES, as_tuple, compile_quietly

SHAPE = (3, 7)


def noise_for(op, rng):
    return {p.name: rng.uniform(0.5, 2, shape_with_rows_last(p.kind, SHAPE)) for p in op.parameters}


def names_of(op):
    return [parameter.name for parameter in op.parameters]


def random_ops(seeds):
    return [compile_quietly(make_program(Random(seed))[0]) for seed in seeds]


def the_text_compiles_again_to_the_same_results(rng):
    for op in [getattr(tr, name) for name in BUILT_IN_NAMES] + random_ops(range(60)):
        gradient = gradient_quietly(op, names_of(op))
        again = compile_quietly(gradient.text)
        assert (again.parameters, again.results) == (gradient.parameters, gradient.results)
        arguments = noise_for(gradient, rng)
        for pair in zip(*(as_tuple(each(**arguments)) for each in (again, gradient)), strict=True):
            assert_array_equal(*pair, gradient.text)


def check_against_the_reference(op, text, wrt, rng):
    """`text` is the op's, with names that the reference can take. Give the share judged."""
    gradient = gradient_quietly(op, wrt)
    arguments = noise_for(gradient, rng)
    matrices = {name: as_matrix(value) for name, value in arguments.items()}
    incoming = [matrices.pop(name) for name in incoming_names(op, gradient)]
    renamed = dict(zip(names_of(op), names_of(compile_quietly(text)), strict=True))
    matrices = {renamed[name]: matrix for name, matrix in matrices.items()}
    expected = reverse_mode.gradients(
        text, compile_quietly(text).name, matrices, incoming, "float64"
    )
    results = zip(wrt, as_tuple(gradient(**arguments)), strict=True)
    try:
        return np.mean([judge(got, expected[renamed[name]], "float64")[0] for name, got in results])
    except AssertionError as error:
        error.add_note(f"by {wrt}:\n{op.text}\n{gradient.text}")
        raise


def each_parameter_alone_gets_its_gradient(rng):
    shares = [
        check_against_the_reference(op, op.text, [name], rng)
        for op in random_ops(range(500, 520))
        for name in names_of(op)
    ]
    assert np.mean(shares) > 0.75


AWKWARD_NAMES = [
    *["sum", "width", "chain", "column_sum", "mean", "max", "where", "exp", "rsqrt", "inf"],
    *["d_result0", "d_x", "result0", "f_gradient", "centered", "total", "v1"],
]
NAMED = """
def f(x, {name}: {kind}):
    return log_softmax(layer_norm(x * {name}) * sigmoid({name})), std(abs(x) + {name})
"""


def a_parameter_may_have_any_name(rng):
    for index, name in enumerate(AWKWARD_NAMES):
        kind = ["PerColumn", "PerRow", "Scalar"][index % 3]
        op = tr.compile(NAMED.format(name=name, kind=kind))
        assert check_against_the_reference(op, NAMED.format(name="p", kind=kind), ["x", name], rng)


def a_result_may_have_the_name_of_a_parameter(rng):
    for text in [
        "def f(x, y):\n    x = x * y\n    return x",
        "def f(x, y):\n    return y, x",
        "def f(x, y):\n    d_x = x * y\n    y = sum(d_x * x)\n    return d_x, y, y",
    ]:
        assert check_against_the_reference(tr.compile(text), text, ["x", "y"], rng)


def a_files_own_op_may_have_the_name_of_a_function(rng):
    body = "(x):\n    return x * x\ndef f(x, w: PerColumn):\n    return softmax({0}(x) * w)"
    for name in ["sum", "chain", "column_sum", "mean", "exp"]:
        op = tr.compile(f"def {name}{body.format(name)}")
        assert check_against_the_reference(op, f"def own{body.format('own')}", ["x", "w"], rng)


def results_of_every_kind_have_gradients(rng):
    text = (
        "def f(x, r: PerRow, w: PerColumn, s: Scalar):\n"
        "    totals = column_sum(tanh(x * w) * r)\n"
        "    return totals * w + s, s * sum(totals), w * w * s, s * s"
    )
    assert check_against_the_reference(tr.compile(text), text, ["x", "r", "w", "s"], rng) > 0.75


def weighted_total(op, arguments, weights):
    results = as_tuple(op(**arguments))
    return sum(np.sum(result * weight) for result, weight in zip(results, weights, strict=True))


def check_against_differences(op, rng, zeros=()):
    """Give the gradient by every parameter. The arguments named in `zeros` are partly 0."""
    gradient = gradient_quietly(op, names_of(op))
    arguments = noise_for(gradient, rng)
    for name in zeros:
        arguments[name] *= rng.integers(0, 2, arguments[name].shape)
    results = as_tuple(gradient(**arguments))
    weights = [arguments.pop(name) for name in incoming_names(op, gradient)]
    for name, result in zip(names_of(op), results, strict=True):
        step = 1e-6 * rng.standard_normal(result.shape)
        ahead, behind = (
            weighted_total(op, arguments | {name: arguments[name] + s}, weights)
            for s in (step, -step)
        )
        where = f"by {name}:\n{op.text}"
        assert_allclose(np.sum(result * step), (ahead - behind) / 2, 1e-5, 1e-12, err_msg=where)
    return gradient


def second_gradients_agree_with_finite_differences(rng):
    """Also where an incoming gradient is 0, which hides nothing from the next derivative."""
    own = tr.compile("def f(x, r: PerRow, w: PerColumn): return erf(x * r) ** w / sum(tanh(x) * w)")
    for op in [own] + [getattr(tr, name) for name in REFERENCES]:
        first = tr.gradient(op)
        check_against_differences(first, rng)
        check_against_differences(first, rng, zeros=incoming_names(op, first))


def third_gradients_agree_with_finite_differences(rng):
    for op in (tr.softmax, tr.standardize, tr.rms_norm):
        check_against_differences(tr.gradient(tr.gradient(op)), rng)


CHECKS = [
    the_text_compiles_again_to_the_same_results,
    each_parameter_alone_gets_its_gradient,
    a_parameter_may_have_any_name,
    a_result_may_have_the_name_of_a_parameter,
    a_files_own_op_may_have_the_name_of_a_function,
    results_of_every_kind_have_gradients,
    second_gradients_agree_with_finite_differences,
    third_gradients_agree_with_finite_differences,
]

if __name__ == "__main__":
    globals()[sys.argv[1]](np.random.default_rng(0))
