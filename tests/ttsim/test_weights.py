"""Weights as TTNN's models keep them."""

import pytest

from arguments import make_arguments
from calls import Form, Shards
from errors import assert_close
from formulas import exact_results
from runs import make_call


@pytest.mark.parametrize("memory", ["dram", Shards("width", (4, 1), (32, 512))], ids=str)
def test_row_major_weights_may_be_sticks_of_32(run, memory):
    arguments = make_arguments("layer_norm", (1, 1, 32, 2048), "bf16")
    folded = {name: arguments[name].reshape(1, 1, 64, 32) for name in ["weight", "bias"]}
    forms = dict.fromkeys(folded, Form(layout="row_major"))
    (ours,) = run.calls("layer_norm", make_call(arguments | folded, Form(memory=memory), forms))
    assert_close(ours.results, exact_results("layer_norm", arguments), "bf16")


def test_none_stands_for_a_default(run):
    x = make_arguments("rms_norm", (32, 64), "bf16")["x"]
    (ours,) = run.calls("rms_norm", make_call({"x": x, "weight": None}, Form()))
    assert_close(ours.results, exact_results("rms_norm", {"x": x, "weight": x[:1] * 0 + 1}), "bf16")
