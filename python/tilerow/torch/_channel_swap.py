"""The modules that might stand in for a group norm, or for a layer norm of an unknown axis."""

from typing import Any

from torch import Tensor, nn

from tilerow.torch._channel_modules import (
    ActivatedGroupNorm,
    ChannelsFirstLayerNorm,
    ChannelsLastResultLayerNorm,
    GroupNorm,
    PromotingLayerNorm,
)
from tilerow.torch._comparison import NoReplacementError
from tilerow.torch._inputs import has_hooks
from tilerow.torch._modules import LayerNorm


def may_have_channels(norm: nn.Module) -> bool:
    if isinstance(norm, nn.GroupNorm):
        return True
    if isinstance(norm, nn.LayerNorm):
        return type(norm).forward is not nn.LayerNorm.forward and len(norm.normalized_shape) == 1
    # The bias tells it from an RMS norm.
    weight, bias = getattr(norm, "weight", None), getattr(norm, "bias", None)
    return isinstance(weight, Tensor) and weight.ndim == 1 and isinstance(bias, Tensor)


def candidates(norm: nn.Module, eps: float) -> list[nn.Module]:
    """Likeliest first, with parameters that hold no memory."""
    if isinstance(norm, nn.GroupNorm):
        return [_group_norm_like(norm)]
    weight: Any = norm.weight
    channels = norm.normalized_shape[0] if isinstance(norm, nn.LayerNorm) else len(weight)
    kinds = [ChannelsFirstLayerNorm, ChannelsLastResultLayerNorm, LayerNorm]
    if weight is not None:
        kinds.append(PromotingLayerNorm)
    return [
        kind(channels, eps, weight is not None, norm.bias is not None, device="meta")
        for kind in kinds
    ]


def _group_norm_like(norm: nn.GroupNorm) -> GroupNorm:
    children = list(norm.modules())[1:]
    if any(map(has_hooks, children)):
        raise NoReplacementError("it has hooks")
    if any(child.state_dict() for child in children):
        raise NoReplacementError("it holds other state than tilerow's module would")
    kind = ActivatedGroupNorm if children else GroupNorm
    candidate = kind(norm.num_groups, norm.num_channels, norm.eps, norm.affine, device="meta")
    if norm.bias is None:
        candidate.register_parameter("bias", None)
    candidate._modules = norm._modules
    return candidate
