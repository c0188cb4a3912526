"""PyTorch's norms and losses on tilerow's kernels, and `patch`, which puts them into a model.

Importing this also lets every tilerow op work inside torch.compile(fullgraph=True).
"""

from tilerow._torch import custom_op as _custom_op  # noqa: F401 - registers the op
from tilerow._torch import tensors as _tensors  # noqa: F401 - lends PyTorch to the extension
from tilerow.torch._channel_modules import ChannelsFirstLayerNorm, GroupNorm
from tilerow.torch._cross_entropy import cross_entropy
from tilerow.torch._linear_cross_entropy import linear_cross_entropy
from tilerow.torch._modules import LayerNorm, RMSNorm
from tilerow.torch._patch import patch, unpatch
from tilerow.torch._report import PatchReport

__all__ = [
    "ChannelsFirstLayerNorm",
    "GroupNorm",
    "LayerNorm",
    "PatchReport",
    "RMSNorm",
    "cross_entropy",
    "linear_cross_entropy",
    "patch",
    "unpatch",
]
