"""patch(mlp=True, loss=True), on tiny language models and on MLPs of many formulas."""

import copy
import gc
import inspect
import json
import weakref

import pytest
import torch
from torch import nn
from torch.nn import functional
from torch.testing import assert_close
from torch.utils.flop_counter import FlopCounterMode
from transformers import AutoModelForCausalLM, LlamaForCausalLM

from tilerow.torch import PatchReport, patch
from tiny_models import (
    CLASSES,
    WIDTH,
    assert_trains_alike,
    batch,
    loss_and_gradients,
    plain_and_patched,
    tiny_model,
)

# Each family's settings, and how many norms and MLPs are swapped in a model of one layer.
FAMILIES = {
    "llama": ({"tie_word_embeddings": True, "mlp_bias": True}, 3, 1),
    "mistral": ({}, 3, 1),
    "qwen2": ({}, 3, 1),
    "qwen3": ({"head_dim": 16}, 5, 1),
    "phi3": ({}, 3, 1),
    "olmo2": ({}, 5, 1),
    "gemma": ({"head_dim": 16}, 3, 1),
    "gemma2": ({"head_dim": 16, "final_logit_softcapping": 2.0}, 5, 1),
    "gemma3_text": ({"head_dim": 16}, 7, 1),
    "granite": ({"logits_scaling": 4.0}, 3, 1),
    "cohere": ({"logit_scale": 0.25}, 0, 1),
    "mixtral": ({"num_local_experts": 4, "output_router_logits": True}, 3, 0),
    "phi": ({}, 2, 0),
    "gpt2": ({}, 3, 0),
}


class FormulaMLP(nn.Module):
    def __init__(self, formula=lambda gate, up: functional.silu(gate) * up):
        super().__init__()
        self.w1, self.w3, self.w2 = nn.Linear(8, 12), nn.Linear(8, 12), nn.Linear(12, 8)
        self.dropout = nn.Dropout(0)
        self.formula = formula

    def forward(self, x):
        return self.w2(self.dropout(self.formula(self.w1(x), self.w3(x))))


def reason_for_leaving(module, **options):
    kind, report = type(module), patch(module, **options)
    assert type(module) is kind
    return report.left[""]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_family_keeps_its_loss_gradients_and_logits(family):
    settings, norms, mlps = FAMILIES[family]
    plain, inputs = tiny_model(family, **settings), batch()
    patched = copy.deepcopy(plain)

    report = patch(patched, mlp=True, loss=True)

    assert (len(report.swapped), len(report.mlps), report.losses) == (norms + mlps + 1, mlps, ("",))
    assert patched(**inputs).logits is None
    assert_trains_alike(patched, plain, **inputs)
    assert_close(patched(inputs["input_ids"]).logits, plain(inputs["input_ids"]).logits)
    assert list(patched.state_dict()) == list(plain.state_dict())


def test_both_are_off_by_default():
    model = tiny_model()
    assert len(patch(model).swapped) == 3
    assert type(model) is LlamaForCausalLM
    assert str(patch(model, mlp=True, loss=True)).splitlines() == [
        "swapped 0 norms, 1 MLP, 1 loss, left 0",
        "  swapped model.layers.0.mlp",
        "  swapped the loss of the root",
    ]
    assert patch(model, mlp=True, loss=True) == PatchReport((), {})


def test_the_checks_touch_neither_the_model_nor_the_random_state():
    model = tiny_model(attention_dropout=0.5).train()
    values, state = copy.deepcopy(model.state_dict()), torch.get_rng_state()
    with torch.inference_mode(), torch.autocast("cpu"):
        assert patch(model, mlp=True, loss=True).left == {}
    assert torch.equal(torch.get_rng_state(), state)
    assert_close(model.state_dict(), values, rtol=0, atol=0)
    assert all(each.training for each in model.modules())
    assert all(each.grad is None for each in model.parameters())


def test_gradients_accumulated_over_unequal_batches_are_those_of_the_whole():
    (plain, patched), inputs = plain_and_patched(), batch()
    count = (inputs["labels"][:, 1:] != -100).sum()
    for rows in (slice(0, 1), slice(1, 3)):
        part = {name: each[rows] for name, each in inputs.items()}
        patched(**part, num_items_in_batch=count).loss.backward()
    found = {name: each.grad for name, each in patched.named_parameters()}
    assert_close(found, loss_and_gradients(plain, **inputs)[1])


@pytest.mark.parametrize(
    "keywords",
    [
        {"num_items_in_batch": 40},
        {"shift_labels": torch.arange(27).view(3, 9)},
        {"ignore_index": 7, "labels": torch.arange(27).view(3, 9) % 8},
        {"logits_to_keep": 2, "labels": torch.arange(6).view(3, 2)},
        {"return_dict": False},
    ],
    ids=lambda keywords: next(iter(keywords)),
)
def test_the_keywords_of_the_loss_mean_what_they_did(keywords):
    plain, patched = plain_and_patched()
    assert_trains_alike(patched, plain, **batch() | keywords)


def test_a_batch_with_no_label_leaves_zero_gradients():
    (_, patched), inputs = plain_and_patched(), batch()
    inputs["labels"][:] = -100
    loss, gradients = loss_and_gradients(patched, **inputs, num_items_in_batch=0)
    assert loss.isnan()
    assert not any(each.any() for each in gradients.values())


def test_only_a_call_with_labels_and_gradients_loses_its_logits():
    (plain, patched), inputs = plain_and_patched(), batch()
    with torch.no_grad():
        assert_close(patched(**inputs)[:2], plain(**inputs)[:2])
    as_tuple = patched(**inputs, return_dict=False)
    assert (len(as_tuple), as_tuple[1]) == (len(plain(**inputs, return_dict=False)), None)
    by_position = patched(inputs["input_ids"], None, None, None, None, inputs["labels"])
    assert by_position.logits is None
    assert_close(by_position.loss, as_tuple[0])


@pytest.mark.parametrize("autocast", [False, True])
def test_bf16_is_as_near_to_f32_as_before(autocast):
    (plain, patched), inputs = plain_and_patched(), batch()
    exact = copy.deepcopy(loss_and_gradients(plain, **inputs)[1])
    errors = []
    for model in (plain, patched):
        model.to(torch.float32 if autocast else torch.bfloat16).zero_grad()
        with torch.autocast("cpu", enabled=autocast):
            loss = model(**inputs).loss
        loss.backward()
        assert loss.dtype == torch.float32
        gaps = [(each.grad - exact[name]).flatten() for name, each in model.named_parameters()]
        errors.append(torch.cat(gaps).norm())
    assert errors[1] < 1.25 * errors[0]


def test_generate_gives_the_same_tokens():
    plain, patched = plain_and_patched()
    options = {"inputs": batch()["input_ids"], "do_sample": False, "max_new_tokens": 6}
    assert torch.equal(patched.generate(**options), plain.generate(**options))


def test_checkpointing_and_a_resized_vocabulary_work_after_the_patch():
    plain, patched = plain_and_patched(tie_word_embeddings=True)
    for model in (plain, patched):
        torch.manual_seed(1)
        model.resize_token_embeddings(CLASSES + 5, mean_resizing=False)
        model.train().gradient_checkpointing_enable()
    assert patched.lm_head.weight is patched.model.embed_tokens.weight
    assert_trains_alike(patched, plain, **batch())


def test_transformers_sees_the_model_that_it_made(tmp_path):
    plain, patched = plain_and_patched()
    assert isinstance(patched, LlamaForCausalLM)
    assert inspect.signature(patched.forward) == inspect.signature(plain.forward)
    patched.save_pretrained(tmp_path)
    assert json.loads((tmp_path / "config.json").read_text())["architectures"] == [
        "LlamaForCausalLM"
    ]
    assert_close(AutoModelForCausalLM.from_pretrained(tmp_path).state_dict(), plain.state_dict())


def test_a_patched_model_compiles_as_one_graph():
    torch.compiler.reset()
    (plain, patched), inputs = plain_and_patched(use_cache=False), batch()
    patched.compile(fullgraph=True, backend="aot_eager")
    assert patched(**inputs).logits is None
    assert_trains_alike(patched, plain, **inputs)


def test_a_patched_model_is_freed_at_once():
    model = plain_and_patched()[1]
    loss_and_gradients(model, **batch())
    gc.collect()
    weight = weakref.ref(model.lm_head.weight)
    del model
    assert weight() is None


HEAD_CHANGES = {
    "not a plain nn.Linear": lambda m: setattr(m, "lm_head", nn.Sequential(m.lm_head, nn.Tanh())),
    "has hooks": lambda m: m.lm_head.register_forward_hook(lambda _, x, y: 2 * y),
    "its own loss_function": lambda m: setattr(
        m, "loss_function", lambda logits, **_: logits.std()
    ),
}


@pytest.mark.parametrize("reason", HEAD_CHANGES)
def test_a_changed_head_or_loss_is_called_whether_it_comes_before_the_patch_or_after(reason):
    plain, patched = plain_and_patched()
    for model in (plain, patched):
        HEAD_CHANGES[reason](model)
    assert_trains_alike(patched, plain, **batch())
    assert reason in reason_for_leaving(plain, loss=True)


@pytest.mark.parametrize(
    ("loss_of", "reason"),
    [
        (lambda own, x, labels, **rest: own(x.clamp(-5, 5), labels, **rest), "another formula"),
        (lambda own, x, labels, **rest: own(x, labels, **rest) + x.square().sum(), "another form"),
        (lambda own, x, labels, **rest: own(x.detach() + 0 * x, labels, **rest), "other gradients"),
        (lambda own, x, labels, **rest: x.mean(), "does not compute its loss with loss_function"),
    ],
)
def test_another_loss_is_left(loss_of, reason):
    class Other(LlamaForCausalLM):
        def forward(self, input_ids, labels, **kwargs):
            logits = self.lm_head(self.model(input_ids)[0])
            return loss_of(self.loss_function, logits, labels, vocab_size=CLASSES, **kwargs), logits

    assert reason in reason_for_leaving(Other(tiny_model().config), loss=True)


def test_a_model_without_a_causal_loss_is_told_so():
    assert "no model with an lm_head" in reason_for_leaving(nn.Linear(WIDTH, 2), loss=True)


@pytest.mark.parametrize(
    "activation", [functional.silu, lambda x: functional.gelu(x, approximate="tanh")]
)
def test_a_users_mlp_keeps_its_results_and_saves_half_as_much(activation):
    mlp, x = FormulaMLP(lambda gate, up: activation(gate) * up), torch.randn(5, 8)
    mlp.w1.register_forward_hook(lambda module, inputs, result: result + 1)

    def run():
        saved = []
        with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
            y = mlp(x=x)
        count = sum(each is not None and each.shape == (5, 12) for each in saved)
        return count, (y, torch.autograd.grad(y.square().sum(), list(mlp.parameters())))

    before = run()
    assert patch(mlp, mlp=True).mlps == ("",)
    after = run()
    assert (before[0], after[0]) == (4, 2)
    assert_close(after[1], before[1])
    assert mlp.to("meta")(x.to("meta")).shape == (5, 8)


def test_an_mlp_repeats_no_product_and_still_calls_a_hooked_projection():
    mlp, x = FormulaMLP(), torch.randn(5, 8, requires_grad=True)
    patch(mlp, mlp=True)
    with FlopCounterMode(display=False) as counter:
        mlp(x).sum().backward()
    assert counter.get_total_flops() == 9 * (2 * 5 * 8 * 12)
    expected = 2 * mlp(x)
    mlp.w2.register_forward_hook(lambda module, inputs, result: 2 * result)
    assert_close(mlp(x), expected)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        (lambda gate, up: functional.gelu(gate) * up, "another formula"),
        (lambda gate, up: functional.silu(up) * gate, "another formula"),
        (lambda gate, up: functional.silu(gate.clamp(max=50)) * up, "another formula"),
        (lambda gate, up: functional.silu(gate) * up.clamp(min=-50), "another formula"),
        (lambda gate, up: functional.silu(gate) * up.detach(), "other gradients"),
        (lambda gate, up: functional.silu(gate.float()) * up, "returns torch.float32 for"),
    ],
)
def test_an_mlp_of_another_formula_is_left(formula, reason):
    assert reason in reason_for_leaving(FormulaMLP(formula), mlp=True)


@pytest.mark.parametrize(
    ("alter", "reason"),
    [
        (lambda mlp: setattr(mlp.eval().dropout, "p", 0.1), "another formula"),
        (lambda mlp: mlp.dropout.register_forward_hook(print), "its dropout has hooks"),
        (lambda mlp: mlp.register_buffer("scale", torch.ones(1)), "holds scale"),
        (lambda mlp: setattr(mlp, "forward", mlp.forward), "wrapped"),
        (lambda mlp: mlp.to("meta"), "on meta, not the CPU"),
    ],
)
def test_an_mlp_is_left_if_a_swap_would_lose_something(alter, reason):
    mlp = FormulaMLP()
    alter(mlp)
    assert reason in reason_for_leaving(mlp, mlp=True)


@pytest.mark.parametrize(
    "change",
    [
        lambda mlp: setattr(mlp, "act_fn", nn.ReLU()),
        lambda mlp: mlp.act_fn.register_forward_hook(lambda module, inputs, result: 9 * result),
    ],
)
def test_a_later_change_to_the_activation_takes_effect(change):
    plain = tiny_model()
    patched = copy.deepcopy(plain)
    assert patch(patched, mlp=True).mlps
    x = torch.randn(3, WIDTH, generator=torch.Generator().manual_seed(0))
    mlps = [model.model.layers[0].mlp for model in (plain, patched)]
    for mlp in mlps:
        change(mlp)
    assert torch.equal(mlps[0](x), mlps[1](x))
