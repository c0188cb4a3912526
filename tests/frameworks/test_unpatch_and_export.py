"""The ways out of a patched model: unpatch, torch.export and ONNX."""

import copy
import pickle
import sys

import pytest
import torch
from manual import output_of
from onnx.reference import ReferenceEvaluator
from torch import nn
from torch.nn.utils import parametrize
from torch.testing import assert_close

from tilerow.torch import LayerNorm, PatchReport, patch, unpatch
from tiny_models import WIDTH, batch, loss_and_gradients, plain_and_patched, tiny_model


class Logits(nn.Module):
    """Exporters take only tensors. PyTorch's own norms come after the model's."""

    def __init__(self, model):
        super().__init__()
        self.model, self.norm = model, nn.LayerNorm(model.config.vocab_size)

    def forward(self, tokens):
        return self.norm(self.model(tokens, use_cache=False).logits)


def patched_logits(family):
    model, tokens = Logits(tiny_model(family, head_dim=16)).eval(), batch()["input_ids"]
    expected = model(tokens)
    assert patch(model, mlp=True, loss=True).left == {}
    return model, tokens, expected


def test_unpatch_brings_back_the_very_modules_and_bits():
    model, inputs = tiny_model("gemma2", head_dim=16), batch()
    modules, parameters = list(model.modules()), list(model.parameters())
    kinds, before = list(map(type, modules)), copy.deepcopy(loss_and_gradients(model, **inputs)[1])
    report = patch(model, mlp=True, loss=True)

    assert unpatch(model) == report

    assert list(model.modules()) == modules
    assert list(map(type, modules)) == kinds
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    assert_close(loss_and_gradients(model, **inputs)[1], before, rtol=0, atol=0)
    assert unpatch(model) == PatchReport((), {})
    assert patch(model, mlp=True, loss=True) == report


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))])
def test_a_copy_is_patched_and_can_be_unpatched_by_itself(clone):
    (plain, patched), inputs = plain_and_patched(), batch()
    twin = clone(patched)
    assert twin(**inputs).logits is None
    assert torch.equal(twin(**inputs).loss, patched(**inputs).loss)
    parameters = list(twin.parameters())

    unpatch(twin)

    assert list(map(type, twin.modules())) == list(map(type, plain.modules()))
    assert list(map(id, twin.parameters())) == list(map(id, parameters))
    assert torch.equal(twin(**inputs).logits, plain(**inputs).logits)
    assert patched(**inputs).logits is None


def test_unpatch_keeps_what_has_changed_since_the_patch():
    _, model = plain_and_patched()
    model.load_state_dict(tiny_model().to(torch.bfloat16).state_dict(), assign=True)
    parameters, calls = list(model.train().parameters()), []
    handle = model.model.norm.register_forward_hook(lambda *_: calls.append(1))
    model.model.norm.eps = 0.5

    unpatch(model)

    norm, x = model.model.norm, torch.randn(2, WIDTH)
    assert list(map(id, model.parameters())) == list(map(id, parameters))
    assert (norm.training, norm.variance_epsilon) == (True, 0.5)
    norm(x)
    handle.remove()
    norm(x)
    assert calls == [1]


def test_a_shared_norm_comes_back_everywhere_and_a_users_own_module_stays():
    norm, own = nn.RMSNorm(8), LayerNorm(8)
    model = nn.Sequential(norm, own, norm)
    patch(model)
    assert unpatch(model) == PatchReport(("0", "2"), {})
    assert list(model) == [norm, own, norm]


def test_unpatch_reaches_through_a_wrapper_of_forward():
    (plain, model), inputs = plain_and_patched(), batch()
    model.forward = torch.autocast("cpu", enabled=False)(model.forward)
    assert model(**inputs).logits is None
    assert unpatch(model).left == {}
    assert torch.equal(model(**inputs).logits, plain(**inputs).logits)


def test_unpatch_says_what_it_cannot_take_back():
    _, model = plain_and_patched()
    model.__class__ = type("Sharded", (type(model),), {})
    parametrize.register_parametrization(model.model.norm, "weight", nn.Tanh())
    assert unpatch(model).left == {
        "": "its class has been changed again",
        "model.norm": "it has a parametrization",
    }


def test_a_patched_model_loads_in_another_process_as_a_program_and_as_a_pickle(tmp_path):
    model, tokens, expected = patched_logits("gemma")
    program = torch.export.export(model, (tokens,))
    assert sum(node.target is torch.ops.tilerow.call.default for node in program.graph.nodes) == 5
    torch.export.save(program, tmp_path / "model.pt2")
    torch.save((model.model.model.layers[0].mlp, tokens), tmp_path / "inputs.pt")
    code = (
        "import torch, tilerow.torch\n"
        "mlp, tokens = torch.load('inputs.pt', weights_only=False)\n"
        "torch.save(torch.export.load('model.pt2').module()(tokens), 'logits.pt')\n"
        "print(tilerow.torch.unpatch(mlp).mlps)"
    )
    assert output_of(sys.executable, "-c", code, cwd=tmp_path) == "('',)\n"
    assert_close(torch.load(tmp_path / "logits.pt"), expected)


def test_a_patched_model_exports_to_standard_onnx():
    model, tokens, expected = patched_logits("gemma")
    proto = torch.onnx.export(model, (tokens,), verbose=False).model_proto
    assert {node.domain for node in proto.graph.node} == {""}
    (found,) = ReferenceEvaluator(proto).run(None, {"tokens": tokens.numpy()})
    assert_close(torch.from_numpy(found), expected)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_the_torchscript_exporter_to_onnx_takes_norms_and_mlps(tmp_path):
    layer, x = tiny_model().model.layers[0], torch.randn(3, WIDTH)
    model = nn.Sequential(layer.input_layernorm, layer.mlp, nn.LayerNorm(WIDTH))
    expected, path = model(x), str(tmp_path / "model.onnx")
    assert len(patch(model, mlp=True).swapped) == 3
    torch.onnx.export(model, (x,), path, dynamo=False, input_names=["x"])
    (found,) = ReferenceEvaluator(path).run(None, {"x": x.numpy()})
    assert_close(torch.from_numpy(found), expected)
