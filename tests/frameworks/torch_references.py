"""The built-in ops and one user's op, in PyTorch's own operations."""

import torch
from torch.nn import functional

import tilerow as tr


def layer_norm(x, weight=None, bias=None):
    return functional.layer_norm(x, x.shape[-1:], weight, bias)


def rms_norm(x, weight=None):
    return functional.rms_norm(x, x.shape[-1:], weight, 1e-6)


def zscore(x):
    return functional.layer_norm(x, x.shape[-1:], eps=0)


def weighted_mean_variance(x, weight):
    shares = weight / weight.sum(-1, keepdim=True)
    mean = (x * shares).sum(-1, keepdim=True)
    return mean, ((x - mean) ** 2 * shares).sum(-1, keepdim=True)


REFERENCES = {
    "sum": lambda x: x.sum(-1, keepdim=True),
    "mean": lambda x: x.mean(-1, keepdim=True),
    "max": lambda x: x.amax(-1, keepdim=True),
    "min": lambda x: x.amin(-1, keepdim=True),
    "centralize": lambda x: x - x.mean(-1, keepdim=True),
    "variance": lambda x: x.var(-1, correction=0, keepdim=True),
    "std": lambda x: x.std(-1, correction=0, keepdim=True),
    "mean_variance": lambda x: torch.var_mean(x, -1, correction=0, keepdim=True)[::-1],
    "standardize": layer_norm,
    "layer_norm": layer_norm,
    "rms_norm": rms_norm,
    "add_layer_norm": lambda x, residual, *rest: (layer_norm(x + residual, *rest), x + residual),
    "add_rms_norm": lambda x, residual, *rest: (rms_norm(x + residual, *rest), x + residual),
    "softmax": lambda x: x.softmax(-1),
    "log_softmax": lambda x: x.log_softmax(-1),
    "logsumexp": lambda x: x.logsumexp(-1, keepdim=True),
    "l2_normalize": lambda x: functional.normalize(x, dim=-1),
}

STATISTICS = {
    "nansum": lambda x: x.nansum(-1, keepdim=True),
    "nanmean": lambda x: x.nanmean(-1, keepdim=True),
    "nanvar": REFERENCES["variance"],
    "nanstd": REFERENCES["std"],
    "weighted_mean_variance": weighted_mean_variance,
    "zscore": zscore,
    "skew": lambda x: (zscore(x) ** 3).mean(-1, keepdim=True),
    "kurtosis": lambda x: (zscore(x) ** 4).mean(-1, keepdim=True) - 3,
    "correlation": lambda x, y: (zscore(x) * zscore(y)).mean(-1, keepdim=True),
    "cosine_similarity": lambda x, y: functional.cosine_similarity(x, y, -1)[..., None],
}

LOSSES_AND_GATES = {
    "swiglu": lambda gate, up: functional.silu(gate) * up,
    "geglu": lambda gate, up: functional.gelu(gate, approximate="tanh") * up,
    "entropy": lambda x: torch.distributions.Categorical(logits=x).entropy()[..., None],
    "kl_divergence": lambda x, target: functional.kl_div(
        x.log_softmax(-1), target.log_softmax(-1), reduction="none", log_target=True
    ).sum(-1, keepdim=True),
}


@tr.op
def every_kind(x, gate, row: tr.PerRow = 1, weight: tr.PerColumn = 1, gain: tr.Scalar = 2):
    y = tr.softmax(x * gain) * tr.sigmoid(gate) * weight + row
    return y, tr.mean(y * x)


def every_kind_reference(x, gate, row=1, weight=1, gain=2):
    y = (x * gain).softmax(-1) * gate.sigmoid() * weight + row
    return y, (y * x).mean(-1, keepdim=True)


@tr.op
def adaptive_norm(x, scale, shift, weight: tr.PerColumn = 1, gain: tr.Scalar = 1):
    return tr.layer_norm(x, weight) * (gain + scale) + shift


def adaptive_norm_reference(x, scale, shift, weight=None, gain=1):
    return layer_norm(x, weight) * (gain + scale) + shift


def randoms(*shapes, dtype=torch.float64, requires_grad=False):
    generator = torch.Generator().manual_seed(0)
    tensors = [torch.randn(shape, generator=generator, dtype=torch.float64) for shape in shapes]
    return [tensor.to(dtype).requires_grad_(requires_grad) for tensor in tensors]


def inputs_for(name, rows=3, width=5, **options):
    """A tensor for each of a built-in op's parameters, but for its scalars."""
    full = sum(parameter.kind == "full" for parameter in getattr(tr, name).parameters)
    per_column = 2 if name.endswith("layer_norm") else 1 if name.endswith("rms_norm") else 0
    return randoms(*[(rows, width)] * full, *[(width,)] * per_column, **options)


def as_tuple(results):
    return results if isinstance(results, tuple) else (results,)


def gradients(function, *inputs):
    """The gradients of a fixed mixture of the results, with weights that every type can hold."""
    inputs = [tensor.detach().requires_grad_() for tensor in inputs]
    results = as_tuple(function(*inputs))
    mixture = randoms(*[result.shape[::-1] for result in results], dtype=torch.bfloat16)
    mixture = [m.reshape(r.shape).to(r.dtype) for m, r in zip(mixture, results, strict=True)]
    return torch.autograd.grad(results, inputs, mixture)
