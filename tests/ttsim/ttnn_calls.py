"""The ways to get an op's results from TTNN's own ops, with HiFi4 and an f32 DEST."""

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
    "softmax": [lambda x: ttnn.softmax(x, dim=-1, numeric_stable=True, **PRECISE)],
}
