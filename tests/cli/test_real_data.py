"""A real model's embeddings, through its own layer norm."""

import json

import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

from command_line import assert_accurate, result_of, standardize

MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def download(name):
    try:
        return hf_hub_download(MODEL, name)
    except Exception as error:  # The hub's failures have no common base class.
        pytest.skip(f"cannot download {name} of {MODEL}: {error!r}")


def test_layer_norm_of_the_word_embeddings_agrees_with_numpy_in_f64():
    path = download("model.safetensors")
    with open(download("config.json"), encoding="utf-8") as file:
        eps = json.load(file)["layer_norm_eps"]
    keys = ["word_embeddings.weight", "LayerNorm.weight", "LayerNorm.bias"]
    tensors = load_file(path)
    x, weight, bias = (tensors[f"embeddings.{key}"] for key in keys)

    y = result_of(
        "layer_norm",
        f"{path}:embeddings.word_embeddings.weight",
        f"weight={path}:embeddings.LayerNorm.weight",
        f"bias={path}:embeddings.LayerNorm.bias",
        f"eps={eps}",
    )
    assert y.shape == (30522, 384)
    assert_accurate(y, standardize(x, eps), weight, bias)
