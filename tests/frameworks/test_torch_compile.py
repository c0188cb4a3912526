"""Ops inside torch.compile(fullgraph=True), forward and backward."""

import pytest
import torch
import torch._inductor.config
from torch.testing import assert_close

import tilerow as tr
import tilerow.torch
from torch_references import (
    REFERENCES,
    every_kind,
    every_kind_reference,
    gradients,
    inputs_for,
    randoms,
)


def assert_compiles_to(function, reference, inputs, backend="aot_eager", **options):
    torch.compiler.reset()
    compiled = torch.compile(function, fullgraph=True, backend=backend, **options)
    assert_close(compiled(*inputs), reference(*inputs))
    assert_close(gradients(compiled, *inputs), gradients(reference, *inputs))
    return compiled


@pytest.mark.parametrize("name", ["add_layer_norm", "softmax", "mean_variance", "l2_normalize"])
def test_built_in_ops_compile(name):
    op = getattr(tr, name)
    assert_compiles_to(lambda *inputs: op(*inputs), REFERENCES[name], inputs_for(name))


def test_a_users_op_compiles():
    inputs = randoms((3, 5), (5,), (3, 1), (5,), ())
    assert_compiles_to(lambda *inputs: every_kind(*inputs), every_kind_reference, inputs)


def test_numbers_and_options_compile():
    assert_compiles_to(
        lambda x: tr.std(x, correction=1, axis=0, keepdims=False, dtype=torch.float32),
        lambda x: x.std(0).float(),
        randoms((4, 5)),
    )


def test_dynamic_shapes_compile():
    compiled = assert_compiles_to(
        lambda x, weight: tr.rms_norm(x, weight),
        REFERENCES["rms_norm"],
        inputs_for("rms_norm"),
        dynamic=True,
    )
    inputs = inputs_for("rms_norm", rows=7, width=9)
    assert_close(compiled(*inputs), REFERENCES["rms_norm"](*inputs))


def test_out_compiles():
    x, out = randoms((3, 5), (3, 5))
    torch.compile(lambda: tr.softmax(x, out=out), fullgraph=True, backend="aot_eager")()
    assert_close(out, x.softmax(-1))


# Inductor would first build and load a trial program for each vector instruction set.
@torch._inductor.config.patch({"cpp.vec_isa_ok": False})
def test_inductor_compiles_ops_on_a_transposed_input():
    assert_compiles_to(
        lambda x, gate: every_kind(tr.standardize(x.T), gate)[0] * 2,
        lambda x, gate: every_kind_reference(REFERENCES["standardize"](x.T), gate)[0] * 2,
        randoms((5, 3), (3, 5)),
        backend="inductor",
    )
