"""A custom op: a softmax that gives zeros for a fully masked row, where the usual one gives NaN."""

import numpy as np

import tilerow as tr


@tr.op
def masked_softmax(scores, visible, scale: tr.Scalar = 1):
    """Take the softmax of the visible scores; a row with none is all zeros."""
    masked = tr.where(visible, scores * scale, -tr.inf)
    return tr.where(tr.max(masked) == -tr.inf, 0, tr.softmax(masked))


scores = np.array([[1, 2, 3], [1, 2, 3], [1, 2, 3]], np.float32)
visible = np.array([[1, 1, 1], [1, 1, 0], [0, 0, 0]], np.float32)
print(masked_softmax.text)
print(masked_softmax(scores, visible, scale=0.5))
