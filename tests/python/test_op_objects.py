"""Ops as Python objects: compiling, describing and pickling them."""

import copy
import inspect
import pickle
import re

import numpy as np
import pytest

import tilerow as tr
from support import BUILT_IN_NAMES, assert_same_bits, output_of

TEXT = '''def spread(x):
    return max(x) - min(x)

def scaled(x, gain: PerRow = 2, *, shift: Scalar = 0):
    """Scale each row, and find its spread."""
    y = x * gain + shift
    return y, spread(x)
'''


def test_compile_takes_the_last_op_unless_one_is_named(x):
    y, spread = tr.compile(TEXT)(x)
    assert_same_bits(y, 2 * x)
    assert_same_bits(spread, np.ptp(x, axis=-1, keepdims=True))
    assert tr.compile(TEXT, name="spread").name == "spread"


def test_an_op_describes_itself():
    op = tr.compile(TEXT)
    assert isinstance(op, tr.Op)
    assert op.name == op.__name__ == "scaled"
    assert [(p.name, p.default) for p in op.parameters] == [("x", None), ("gain", 2), ("shift", 0)]
    assert [result.name for result in op.results] == ["y", "result1"]
    assert "x * gain + shift" in op.text
    assert op.__doc__.startswith("Scale each row, and find its spread.")
    assert "scaled" in repr(op)


def test_the_signature_is_the_ops_own_and_then_the_options():
    def expected(x, gain=2, *, shift=0, out=None, dtype=None, axis=-1, keepdims=True):
        pass

    assert inspect.signature(tr.compile(TEXT)) == inspect.signature(expected)


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
def test_a_docstring_comes_from_the_ops_file(name, pytestconfig):
    text = (pytestconfig.rootpath / "ops" / f"{name}.row").read_text()
    assert inspect.getdoc(getattr(tr, name)).startswith(text.split('"""')[1])


def test_the_version_has_three_numbers():
    assert re.match(r"\d+\.\d+\.\d+", tr.__version__)


def test_a_built_in_op_unpickles_as_itself():
    assert pickle.loads(pickle.dumps(tr.softmax)) is tr.softmax
    assert copy.deepcopy(tr.softmax) is tr.softmax


def test_users_ops_unpickle_in_another_process():
    @tr.op
    def softmax(x):
        return x + tr.max(x)

    pickled = pickle.dumps([softmax, tr.compile(TEXT, "spread")])
    code = f"import pickle; print([op([1, 4]).tolist() for op in pickle.loads({pickled!r})])"
    assert output_of(code, TILEROW_ISA="evaluator") == "[[5.0, 8.0], [3.0]]"


def test_with_no_compiler_the_evaluator_runs_and_warns(tmp_path):
    code = """
        import warnings, tilerow as tr
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            op = tr.compile("def f(x): return x * sum(x)")
            print(op([1, 2]).tolist(), op([1, 3]).tolist(), tr.sum([1, 2]).tolist())
        print({(w.category.__name__, "/nonexistent" in str(w.message)) for w in caught})
    """
    output = output_of(code, TILEROW_CC="/nonexistent", TILEROW_CACHE_DIR=str(tmp_path))
    assert output.splitlines() == ["[3.0, 6.0] [4.0, 12.0] [3.0]", "{('RuntimeWarning', True)}"]
