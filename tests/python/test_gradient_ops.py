"""A gradient is an ordinary op: it has text, names and a gradient, and it pickles."""

import itertools
import json
import pickle

import ml_dtypes
import numpy as np
import pytest

import gradient_texts
import tilerow as tr
from support import BUILT_IN_NAMES, assert_same_bits, output_of, run_python

BUILT_AHEAD = [
    *["standardize", "layer_norm", "rms_norm", "add_layer_norm", "add_rms_norm"],
    *["l2_normalize", "softmax", "log_softmax", "logsumexp"],
]


def subsets(names):
    return [c for count in range(len(names)) for c in itertools.combinations(names, count + 1)]


def noise_for(op, rng, dtype):
    shapes = {"full": (3, 21), "PerRow": (3, 1), "PerColumn": (21,)}
    tensors = [parameter for parameter in op.parameters if parameter.kind != "Scalar"]
    return {p.name: rng.standard_normal(shapes[p.kind]).astype(dtype) for p in tensors}


def test_its_parameters_and_results_follow_the_ops():
    gradient = tr.gradient(tr.add_layer_norm)
    assert isinstance(gradient, tr.Op)
    assert gradient.parameters[:5] == tr.add_layer_norm.parameters
    incoming = [(p.name, p.keyword_only) for p in gradient.parameters[5:]]
    assert incoming == [("d_normalized", True), ("d_total", True)]
    assert [r.name for r in gradient.results] == ["d_x", "d_residual", "d_weight", "d_bias"]
    chosen = tr.gradient(tr.layer_norm, wrt=("eps", "x"))
    assert list(chosen.results) == [("d_x", "full"), ("d_eps", "Scalar")]


def test_a_position_is_refused_in_place_of_a_name():
    with pytest.raises(TypeError, match="wrt must be a parameter's name"):
        tr.gradient(tr.layer_norm, 0)


@pytest.mark.parametrize("wrt", [["wieght"], ["x", "x"]])
def test_an_unknown_or_repeated_name_is_refused(wrt):
    with pytest.raises(ValueError, match=wrt[0]):
        tr.gradient(tr.layer_norm, wrt)


def test_only_an_op_has_a_gradient():
    with pytest.raises(TypeError):
        tr.gradient(np.tanh)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_a_subset_gives_the_results_of_the_whole(rng, dtype):
    whole = tr.gradient(tr.add_layer_norm)
    arguments = noise_for(whole, rng, dtype)
    names = ["x", "residual", "weight", "bias"]
    expected = dict(zip(names, whole(**arguments, dtype=np.float32), strict=True))
    for wrt in subsets(names):
        results = tr.gradient(tr.add_layer_norm, wrt)(**arguments, dtype=np.float32)
        for name, result in zip(wrt, results if len(wrt) > 1 else [results], strict=True):
            np.testing.assert_allclose(result, expected[name], rtol=0, atol=1e-5)


def test_the_text_of_a_built_in_gradient_gives_its_bits(rng):
    gradient = tr.gradient(tr.layer_norm)
    arguments = noise_for(gradient, rng, np.float32)
    for pair in zip(tr.compile(gradient.text)(**arguments), gradient(**arguments), strict=True):
        assert_same_bits(*pair)


def test_gradients_unpickle_in_another_process():
    own = tr.compile("def f(x, w: PerColumn = 2): return x * x * w")
    ops = [tr.gradient(tr.layer_norm, ["bias"]), tr.gradient(own, ["x"]), tr.gradient(own, ["w"])]
    code = f"""
        import json, pickle
        ops = pickle.loads({pickle.dumps(ops)!r})
        print(json.dumps([op([[1, 2], [3, 4]], d_result0=1).tolist() for op in ops]))
    """
    output = output_of(code, TILEROW_ISA="evaluator")
    assert json.loads(output) == [[2, 2], [[4, 8], [12, 16]], [10, 20]]


def test_the_norms_and_softmaxes_need_no_compiler(tmp_path):
    requests = [
        (name, wrt)
        for name in BUILT_AHEAD
        for wrt in subsets([p.name for p in getattr(tr, name).parameters if p.kind != "Scalar"])
    ]
    code = f"""
import pickle, ml_dtypes, numpy as np, tilerow as tr
shapes = {{"full": (3, 21), "PerRow": (3, 1), "PerColumn": (21,)}}
for name, wrt in {requests!r}:
    gradient = pickle.loads(pickle.dumps(tr.gradient(getattr(tr, name), wrt)))
    for dtype in (np.float32, ml_dtypes.bfloat16):
        tensors = [p for p in gradient.parameters if p.kind != "Scalar"]
        for given in (tensors, [p for p in tensors if p.default is None]):
            gradient(**{{p.name: np.ones(shapes[p.kind], dtype) for p in given}})
"""
    run_python(
        "-W", "error", "-c", code, TILEROW_CC="/nonexistent", TILEROW_CACHE_DIR=str(tmp_path)
    )


@pytest.mark.parametrize("name", BUILT_IN_NAMES)
def test_a_built_in_gradient_has_short_text_and_no_warning(name, recwarn):
    gradient = tr.gradient(getattr(tr, name))
    assert tr.compile(gradient.text).results == gradient.results
    assert len(gradient.text.splitlines()) < 40
    assert not recwarn


@pytest.mark.parametrize("check", gradient_texts.CHECKS)
def test_on_the_evaluator(check):
    run_python("-W", "error", gradient_texts.__file__, check.__name__, TILEROW_ISA="evaluator")
