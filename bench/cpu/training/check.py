"""A contender's gradients against the textbook's, in f64."""

from typing import Any

import numpy as np

from ..cases import DTYPES, LAYER_NORM_EPS, RMS_NORM_EPS, USER_OP, Array, TrainingCase
from ..check import ELEMENTS_CHECKED, TOLERANCES, as_array, exact, rms
from ..race import Contender

# PyTorch adds up bf16 rows' shares of a weight's gradient in bf16, which is inexact but not wrong.
SUM_TOLERANCES = TOLERANCES | {"bf16": 0.5}
# Likewise, torch.compile hands bf16 values from the forward pass to the backward one.
PEERS_TOLERANCES = TOLERANCES | {"bf16": 0.15}


def row_mean(x: Array) -> Any:
    return x.mean(-1, keepdims=True)


def exact_gradients(op: str, incoming: Array, x: Array, *rest: Array) -> list[Array]:
    """One for each input. A weight's is summed over these rows."""
    if op == "softmax":
        [y] = exact(op, x)
        return [y * (incoming - (y * incoming).sum(-1, keepdims=True))]
    if op == USER_OP:
        gate, sigmoid = rest[0], 1 / (1 + np.exp(-rest[0]))
        d_gated, d_weight = exact_gradients("rms_norm", incoming, x * gate * sigmoid, rest[1])
        slope = sigmoid * (1 + gate * (1 - sigmoid))
        return [d_gated * gate * sigmoid, d_gated * x * slope, d_weight]
    is_centered = op == "layer_norm"
    x = x - row_mean(x) if is_centered else x
    scale = 1 / rms(x, LAYER_NORM_EPS if is_centered else RMS_NORM_EPS)
    normalized, weighted = x * scale, incoming * rest[0]
    d_x = scale * (weighted - normalized * row_mean(weighted * normalized))
    d_weight = (incoming * normalized).sum(0)
    return [d_x - row_mean(d_x), d_weight, incoming.sum(0)] if is_centered else [d_x, d_weight]


class GradientJudge:
    """Knows the exact gradients: a full one on rows spread over the case, and a weight's whole."""

    def __init__(self, training: TrainingCase) -> None:
        self.training = training
        count, width = training.incoming.shape
        block = max(2, ELEMENTS_CHECKED // width)
        self.rows = np.linspace(0, count - 1, min(count, block)).astype(int)
        self.exact = self.on_rows(self.rows)
        weights = [index for index, each in enumerate(self.exact) if each.ndim == 1]
        if weights and count > block:
            for index in weights:
                self.exact[index][:] = 0
            for start in range(0, count, block):
                share = self.on_rows(slice(start, start + block))
                for index in weights:
                    self.exact[index] += share[index]

    def on_rows(self, rows: Any) -> list[Array]:
        arrays = self.training.incoming, *self.training.forward.inputs
        picked = (each[rows] if each.ndim == 2 else each for each in arrays)
        return exact_gradients(self.training.forward.op, *(a.astype(np.float64) for a in picked))

    def is_close(self, found: Array, model: Array, expected: Array, is_peer: bool) -> bool:
        """`model` has the right shape and type. A weight's gradient may also be f32."""
        is_full, dtype = model.ndim == 2, self.training.forward.dtype
        types = [model.dtype] if is_full else [model.dtype, DTYPES["f32"]]
        if found.shape != model.shape or found.dtype not in types:
            return False
        error = np.abs((found[self.rows] if is_full else found).astype(np.float64) - expected)
        scale = np.maximum(np.abs(expected), rms(expected))
        for_full = PEERS_TOLERANCES if is_peer else TOLERANCES
        tolerance = (for_full if is_full else SUM_TOLERANCES)[dtype]
        return bool(np.all(error <= tolerance * np.where(scale > 0, scale, 1)))

    def accepts(self, contender: Contender, *, is_peer: bool = False) -> bool:
        models = self.training.gradients
        for each in models:  # so that nobody passes on what the last one wrote
            each[self.rows if each.ndim == 2 else slice(None)] = np.nan
        contender.enter()
        returned = contender.results()
        found = returned if isinstance(returned, tuple | list) else [returned]
        return len(found) == len(models) and all(
            self.is_close(as_array(each), model, expected, is_peer)
            for each, model, expected in zip(found, models, self.exact, strict=True)
        )
