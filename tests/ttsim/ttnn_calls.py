"""The ways to get an op's results from TTNN's own ops, with HiFi4 and an f32 DEST."""

import functools

import ttnn

PRECISE = {
    "compute_kernel_config": ttnn.WormholeComputeKernelConfig(
        math_fidelity=ttnn.MathFidelity.HiFi4, fp32_dest_acc_en=True, math_approx_mode=False
    )
}
# Without this, a product of bf16 is taken on the SFPU, at several times the cost.
ON_FPU = {"fast_and_approximate_mode": True}


def _rms_norm(x, weight):
    return ttnn.rms_norm(x, weight=weight, epsilon=1e-6, **PRECISE)


def _sharded_rms_norm(x, weight, widest_subblock, **settings):
    """Without a program config of its own, it executes more instructions."""
    spec = x.memory_config().shard_spec
    height, width = (side // 32 for side in spec.shape)
    config = ttnn.LayerNormShardedMultiCoreProgramConfig(
        compute_with_storage_grid_size=spec.grid.bounding_box().grid_size(),
        subblock_w=min(width, widest_subblock),
        block_h=height,
        block_w=width,
        inplace=False,
    )
    settings |= {"program_config": config, "memory_config": x.memory_config()}
    return ttnn.rms_norm(x, weight=weight, epsilon=1e-6, **settings)


def _layer_norm(x, weight, bias):
    return ttnn.layer_norm(x, weight=weight, bias=bias, epsilon=1e-5, **PRECISE)


def _add_rms_norm(x, residual, weight):
    total = ttnn.add(x, residual)
    return _rms_norm(total, weight), total


def _gated_norm(x, gate, weight):
    return _rms_norm(ttnn.multiply(x, ttnn.silu(gate), **ON_FPU), weight)


def _gated_norm_with_activation(x, gate, weight):
    silu = [ttnn.UnaryOpType.SILU]
    return _rms_norm(ttnn.multiply(x, gate, input_tensor_b_activations=silu, **ON_FPU), weight)


WAYS = {
    "add_rms_norm": [_add_rms_norm],
    "gated_norm": [_gated_norm, _gated_norm_with_activation],
    "layer_norm": [_layer_norm],
    "neg": [lambda x: ttnn.neg(x)],
    "rms_norm": [_rms_norm],
    "sharded_rms_norm": [
        functools.partial(_sharded_rms_norm, widest_subblock=4, **PRECISE),
        # Its default settings are less exact, and cheaper.
        functools.partial(_sharded_rms_norm, widest_subblock=4),
        functools.partial(_sharded_rms_norm, widest_subblock=8),
    ],
    "softmax": [lambda x: ttnn.softmax(x, dim=-1, numeric_stable=True, **PRECISE)],
}
