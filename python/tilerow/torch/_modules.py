"""nn.LayerNorm and nn.RMSNorm, with tilerow's kernels in place of PyTorch's."""

import torch
from torch import Tensor, nn

import tilerow as tr
from tilerow.torch._inputs import holds_rows


def suits_kernels(x: Tensor, normalized_shape: tuple[int, ...]) -> bool:
    return (
        x.is_cpu
        and holds_rows(x)
        and x.shape[-len(normalized_shape) :] == normalized_shape
        and 0 not in normalized_shape
    )


def _as_rows(x: Tensor, normalized_rank: int) -> Tensor:
    # A result has its input's layout, and callers of PyTorch's norms count on a contiguous one.
    rows = x.contiguous()
    return rows if normalized_rank == 1 else rows.flatten(-normalized_rank)


def _as_row(parameter: Tensor | None) -> Tensor | None:
    return parameter if parameter is None or parameter.ndim == 1 else parameter.flatten()


class LayerNorm(nn.LayerNorm):
    """`torch.nn.LayerNorm`, computed by tilerow when the input is a dense CPU tensor."""

    def forward(self, input: Tensor) -> Tensor:
        if not suits_kernels(input, self.normalized_shape):
            return super().forward(input)
        rank = len(self.normalized_shape)
        rows: Tensor = tr.layer_norm(
            _as_rows(input, rank), _as_row(self.weight), _as_row(self.bias), self.eps
        )
        return rows if rank == 1 else rows.view(input.shape)


class RMSNorm(nn.RMSNorm):
    """`torch.nn.RMSNorm`, computed by tilerow when the input is a dense CPU tensor."""

    def forward(self, x: Tensor) -> Tensor:
        if not suits_kernels(x, self.normalized_shape):
            return super().forward(x)
        eps = self.eps
        if eps is None:
            # PyTorch takes the epsilon of the arithmetic, which is f32 for the 16-bit types.
            eps = torch.finfo(torch.float64 if x.dtype == torch.float64 else torch.float32).eps
        rank = len(self.normalized_shape)
        rows: Tensor = tr.rms_norm(_as_rows(x, rank), _as_row(self.weight), eps)
        return rows if rank == 1 else rows.view(x.shape)
