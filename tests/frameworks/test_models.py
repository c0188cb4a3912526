"""Pretrained models, before and after patch."""

import pytest
import torch
from transformers import AutoModel, AutoModelForCausalLM, AutoTokenizer

from tilerow.torch import patch

TEXT = "A row op does little arithmetic, so its speed limit is the speed of"


def load(loader, name):
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        model = loader.from_pretrained(name, dtype=torch.float32)
    except OSError as error:
        pytest.skip(f"{name} cannot be downloaded: {error}")
    return model, tokenizer


def assert_within_f32_noise(after, before):
    torch.testing.assert_close(after, before, rtol=0, atol=2e-5 * before.abs().max().item())


@pytest.mark.parametrize(
    ("name", "norms"), [("distilbert/distilgpt2", 13), ("HuggingFaceTB/SmolLM2-135M-Instruct", 61)]
)
@torch.no_grad()
def test_a_language_model_keeps_its_logits_and_greedy_tokens(name, norms):
    model, tokenizer = load(AutoModelForCausalLM, name)
    prompt = tokenizer(TEXT, return_tensors="pt")
    greedy = {"do_sample": False, "min_new_tokens": 12, "max_new_tokens": 12, "pad_token_id": 0}
    logits, tokens = model(**prompt).logits, model.generate(**prompt, **greedy)

    report = patch(model)

    assert (len(report.swapped), report.left) == (norms, {})
    assert_within_f32_noise(model(**prompt).logits, logits)
    assert model.generate(**prompt, **greedy).tolist() == tokens.tolist()


@torch.no_grad()
def test_a_sentence_encoder_keeps_its_embeddings():
    model, tokenizer = load(AutoModel, "sentence-transformers/all-MiniLM-L6-v2")
    batch = tokenizer([TEXT, "A short one."], padding=True, return_tensors="pt")
    embeddings = model(**batch).last_hidden_state

    report = patch(model)

    assert (len(report.swapped), report.left) == (13, {})
    assert_within_f32_noise(model(**batch).last_hidden_state, embeddings)
