"""The norms of inputs that have their channels on axis 1, as those of convolutions do."""

import torch
from torch import Tensor, nn

import tilerow as tr
from tilerow.torch._group_norm import group_norm
from tilerow.torch._inputs import holds_rows


def _has_channels(x: Tensor) -> bool:
    return x.is_cpu and holds_rows(x) and x.ndim > 1 and x.numel() > 0


class GroupNorm(nn.GroupNorm):
    """`torch.nn.GroupNorm`, computed by tilerow when the input is a dense CPU tensor."""

    def forward(self, input: Tensor) -> Tensor:
        if not (_has_channels(input) and input.shape[1] == self.num_channels):
            return super().forward(input)
        return group_norm(input, self.weight, self.bias, self.num_groups, self.eps)


class ChannelsFirstLayerNorm(nn.LayerNorm):
    """A layer norm along axis 1 of [batch, channels, ...], which keeps the input's strides."""

    def __init__(
        self,
        num_channels: int,
        eps: float = 1e-6,
        elementwise_affine: bool = True,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
    ) -> None:
        super().__init__([num_channels], eps, elementwise_affine, bias, device, dtype)

    def forward(self, input: Tensor) -> Tensor:
        if not (_has_channels(input) and input.shape[1] == self.normalized_shape[0]):
            return super().forward(input.movedim(1, -1)).movedim(-1, 1)
        result: Tensor = tr.layer_norm(input, self.weight, self.bias, self.eps, axis=1)
        return result


class ChannelsLastResultLayerNorm(ChannelsFirstLayerNorm):
    """Stands in for a norm that moves the channels last and back, as ConvNeXt's does.

    Its result has them last in memory whatever the input, and the layers after it count on that.
    """

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.movedim(1, -1).contiguous().movedim(-1, 1))


class PromotingLayerNorm(ChannelsFirstLayerNorm):
    """Stands in for a norm that is spelled out in Python, as ViTDet's is.

    Its result's type is that of the input times the weight.
    """

    def forward(self, input: Tensor) -> Tensor:
        return super().forward(input.to(torch.promote_types(input.dtype, self.weight.dtype)))


class ActivatedGroupNorm(GroupNorm):
    """Stands in for a group norm that then calls its children, as BiT's calls an activation."""

    def forward(self, input: Tensor) -> Tensor:
        result = super().forward(input)
        for child in self.children():
            result = child(result)
        return result
