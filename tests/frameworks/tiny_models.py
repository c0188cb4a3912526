"""Language models of transformers, small enough to train in a test."""

import copy

import torch
from torch.testing import assert_close
from transformers import AutoConfig, AutoModelForCausalLM

from tilerow.torch import patch

WIDTH = 32
CLASSES = 50


def tiny_model(family="llama", **settings):
    sizes = {"hidden_size": WIDTH, "intermediate_size": 48, "num_hidden_layers": 1}
    heads = {"num_attention_heads": 2, "num_key_value_heads": 2}
    words = {"vocab_size": CLASSES, "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": 0}
    config = AutoConfig.for_model(family, **sizes | heads | words | settings)
    model = AutoModelForCausalLM.from_config(config).eval()
    # As they are made, the norms' weights are all alike, and the logits are near 0.
    for parameter in model.parameters():
        parameter.data += 0.2 * torch.randn_like(parameter)
    return model


def plain_and_patched(family="llama", **settings):
    plain = tiny_model(family, **settings)
    patched = copy.deepcopy(plain)
    assert patch(patched, mlp=True, loss=True).losses == ("",)
    return plain, patched


def batch():
    tokens = torch.randint(1, CLASSES, (3, 9))
    labels = tokens.clone()
    labels[0, :4] = -100
    return {"input_ids": tokens, "labels": labels}


def loss_and_gradients(model, **inputs):
    model.zero_grad()
    loss = model(**inputs)[0]
    loss.backward()
    return loss, {name: each.grad for name, each in model.named_parameters()}


def assert_trains_alike(patched, plain, **inputs):
    assert_close(loss_and_gradients(patched, **inputs), loss_and_gradients(plain, **inputs))
