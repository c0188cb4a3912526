"""patch with channel_norms=True, on PyTorch's norms and on convolutional models of transformers."""

import copy
import pickle

import pytest
import torch
from torch import nn
from torch.testing import assert_close
from transformers import AutoConfig, AutoModel, BitConfig
from transformers.models.bit.modeling_bit import BitGroupNormActivation
from transformers.models.convnext.modeling_convnext import ConvNextLayerNorm
from transformers.models.sam.modeling_sam import SamLayerNorm
from transformers.models.vitdet.modeling_vitdet import VitDetLayerNorm

from tilerow.torch import ChannelsFirstLayerNorm, GroupNorm, LayerNorm, PatchReport, patch, unpatch

CHANNELS = 12

NORMS = {
    "group": (lambda: nn.GroupNorm(3, CHANNELS), GroupNorm),
    "group without weights": (lambda: nn.GroupNorm(CHANNELS, CHANNELS, affine=False), GroupNorm),
    "bit": (lambda: BitGroupNormActivation(BitConfig(num_groups=3), CHANNELS), GroupNorm),
    "convnext": (lambda: ConvNextLayerNorm(CHANNELS), LayerNorm),
    "convnext first": (
        lambda: ConvNextLayerNorm(CHANNELS, data_format="channels_first"),
        ChannelsFirstLayerNorm,
    ),
    "sam": (lambda: SamLayerNorm(CHANNELS, data_format="channels_first"), ChannelsFirstLayerNorm),
    "vitdet": (lambda: VitDetLayerNorm(CHANNELS), ChannelsFirstLayerNorm),
}
each_norm = pytest.mark.parametrize("name", NORMS)


def model_with(name):
    model = nn.Sequential(NORMS[name][0]())
    for parameter in model.parameters():
        nn.init.normal_(parameter)
    return model


def reason_for_leaving(norm):
    model = nn.Sequential(norm)
    report = patch(model, channel_norms=True)
    assert model[0] is norm
    return report.left["0"]


@each_norm
def test_a_norm_is_swapped_only_when_asked(name):
    model = model_with(name)
    assert patch(model).swapped == ()
    assert patch(model, channel_norms=True) == PatchReport(("0",), {})
    assert isinstance(model[0], NORMS[name][1])
    assert patch(model, channel_norms=True) == patch(model) == PatchReport((), {})


@each_norm
@pytest.mark.parametrize("memory_format", [torch.contiguous_format, torch.channels_last], ids=str)
def test_the_result_keeps_its_values_and_strides(name, memory_format):
    model = model_with(name)
    x = torch.randn(2, CHANNELS, 5, CHANNELS).contiguous(memory_format=memory_format)
    before = model(x)
    patch(model, channel_norms=True)
    assert_close(model(x), before, check_stride=True)
    assert_close(pickle.loads(pickle.dumps(model))(x), before)


@each_norm
def test_unpatch_puts_back_the_very_norm(name):
    model = model_with(name)
    modules, state = list(model.modules()), copy.deepcopy(model.state_dict())
    parameters = list(map(id, model.parameters()))
    patch(model, channel_norms=True)
    assert list(map(id, model.parameters())) == parameters
    assert_close(model.state_dict(), state, rtol=0, atol=0)
    assert unpatch(model) == PatchReport(("0",), {})
    assert list(model.modules()) == modules


def test_tilerows_own_modules_stay():
    model = nn.Sequential(GroupNorm(3, CHANNELS), ChannelsFirstLayerNorm(CHANNELS))
    assert patch(model) == patch(model, channel_norms=True) == PatchReport((), {})


def test_a_group_norm_with_another_formula_is_left():
    class Doubled(nn.GroupNorm):
        def forward(self, x):
            return 2 * super().forward(x)

    assert "another formula" in reason_for_leaving(Doubled(3, CHANNELS))


def test_a_norm_whose_axis_depends_on_the_rank_is_left():
    class ByRank(nn.LayerNorm):
        def forward(self, x):
            if x.ndim != 4:
                return super().forward(x)
            return super().forward(x.movedim(1, -1)).movedim(-1, 1)

    assert "another formula" in reason_for_leaving(ByRank(CHANNELS))


def test_a_norm_whose_result_has_other_strides_is_left():
    class Contiguous(nn.GroupNorm):
        def forward(self, x):
            return super().forward(x).contiguous()

    assert "other strides" in reason_for_leaving(Contiguous(3, CHANNELS))


def test_an_activation_with_hooks_or_weights_is_left():
    norm = NORMS["bit"][0]()
    norm.activation.register_forward_hook(print)
    assert "hooks" in reason_for_leaving(norm)
    norm.activation = nn.PReLU()
    assert "other state" in reason_for_leaving(norm)


MODELS = {
    "convnext": ({"hidden_sizes": [8, 16], "depths": [1, 1], "num_stages": 2}, (2, 3, 64, 64), 5),
    "bit": (
        {"embedding_size": 8, "hidden_sizes": [32, 64], "depths": [1, 1], "num_groups": 2},
        (2, 3, 64, 64),
        7,
    ),
    "wav2vec2": (
        {"conv_dim": [8] * 7, "hidden_size": 16, "num_attention_heads": 2, "num_hidden_layers": 1},
        (2, 2000),
        5,
    ),
}


@pytest.mark.parametrize("family", MODELS)
def test_a_patched_models_training_step_has_the_gradients_of_the_plain_one_in_f64(family):
    options, shape, count = MODELS[family]
    patched = AutoModel.from_config(AutoConfig.for_model(family, **options)).eval()
    for parameter in patched.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    plain, x = copy.deepcopy(patched).double(), torch.randn(shape)
    report = patch(patched, channel_norms=True)
    assert (len(report.swapped), report.left) == (count, {})
    found = []
    for model, given in ((patched, x), (plain, x.double())):
        hidden = model(given).last_hidden_state
        hidden.sin().mean().backward()
        found.append([hidden, *(p.grad for p in model.parameters() if p.grad is not None)])
    assert_close(*found, check_dtype=False, rtol=1.3e-6, atol=1e-5)
