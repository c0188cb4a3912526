"""Run one decoder layer of a Llama-like model through TTNN, and compare it with PyTorch.

The matrix products and the attention are TTNN's. The two norms, each fused with its residual add,
and the SwiGLU are packages that `tilerow new` writes. The residual stream and the MLP stay sharded
by width in L1, and no tensor is converted or moved on its way into or out of a package.

It needs the `tilerow` command, and Python 3.12 with `pip install ttnn==0.81.1 torch transformers`.
Without a card it needs Tenstorrent's simulator of Wormhole, set up as docs/tensix.md describes:

    export TT_METAL_SIMULATOR=sim/libttsim.so
    export TT_METAL_SLOW_DISPATCH_MODE=1 TT_METAL_DISABLE_SFPLOADMACRO=1
    python examples/ttnn_decoder_layer.py --tilerow build/tilerow
"""

import argparse
import importlib
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
import ttnn
from transformers import AutoModel, AutoTokenizer

SENTENCE = (
    "When the tide went out that evening, the children walked across the wet sand to the old "
    "lighthouse, counted its steps aloud, and waited at the top for the first ship to appear."
)
TILE_SIDE = 32
TOKENS = TILE_SIDE
CORES = 6  # SmolLM2-135M's rows have 18 tiles, and 48 within the MLP
LEAST_CORRELATION = 0.999
PRECISE = {"math_fidelity": ttnn.MathFidelity.HiFi4, "math_approx_mode": False}
FOR_ATTENTION = ttnn.WormholeComputeKernelConfig(**PRECISE, fp32_dest_acc_en=True)
# With an f32 DEST, the simulator stops in TTNN's matrix product on Wormhole.
FOR_PRODUCTS = ttnn.WormholeComputeKernelConfig(**PRECISE, packer_l1_acc=True)


def load_package(tilerow: str, op: str, folder: Path) -> Callable[..., Any]:
    """`folder` must be on Python's path."""
    package = folder / f"tilerow_{op}"
    subprocess.run([tilerow, "new", op, "-o", package, "--no-check"], check=True)
    importlib.invalidate_caches()
    return getattr(importlib.import_module(package.name), op)


def record_activations(model: Any, tokens: torch.Tensor, index: int) -> dict[str, Any]:
    """What goes into a layer in PyTorch, in f32, and what its parts give."""
    seen: dict[str, Any] = {}

    def keep_input(name: str, module: torch.nn.Module) -> None:
        module.register_forward_pre_hook(lambda _, inputs: seen.update({name: inputs[0]}))

    def keep_output(name: str, module: torch.nn.Module) -> None:
        def hook(_module: Any, _inputs: Any, output: Any) -> None:
            seen[name] = output[0] if isinstance(output, tuple) else output

        module.register_forward_hook(hook)

    previous, layer = model.layers[index - 1], model.layers[index]
    # The layer's input is the sum of these two, which its first norm adds up.
    keep_input("residual", previous.post_attention_layernorm)
    keep_output("x", previous.mlp)
    keep_output("attention", layer.self_attn)
    keep_output("mlp", layer.mlp)
    keep_output("output", layer)
    with torch.no_grad():
        model(tokens, use_cache=False)
        seen["cos"], seen["sin"] = model.rotary_emb(seen["x"], torch.arange(TOKENS)[None])
    return seen


def sharded_by_width(width: int) -> Any:
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(ttnn.CoreCoord(0, 0), ttnn.CoreCoord(CORES - 1, 0))])
    shard = ttnn.ShardSpec(cores, [TOKENS, width // CORES], ttnn.ShardOrientation.ROW_MAJOR)
    return ttnn.MemoryConfig(ttnn.TensorMemoryLayout.WIDTH_SHARDED, ttnn.BufferType.L1, shard)


def to_device(values: torch.Tensor, device: Any, memory: Any = ttnn.DRAM_MEMORY_CONFIG) -> Any:
    on_host = ttnn.from_torch(values.detach().bfloat16().contiguous(), layout=ttnn.TILE_LAYOUT)
    return on_host.to(device, memory)


def project(x: Any, weight: Any, is_result_sharded: bool = True) -> Any:
    """Each core gets all of x, and computes its own columns of the product."""
    inner, width = weight.shape
    config = ttnn.MatmulMultiCoreReuseMultiCast1DProgramConfig(
        compute_with_storage_grid_size=(CORES, 1),
        in0_block_w=inner // TILE_SIDE // CORES,
        out_subblock_h=1,
        out_subblock_w=1,
        per_core_M=TOKENS // TILE_SIDE,
        per_core_N=width // TILE_SIDE // CORES,
        fuse_batch=True,
        fused_activation=None,
        mcast_in0=True,
    )
    memory = sharded_by_width(width) if is_result_sharded else ttnn.L1_MEMORY_CONFIG
    return ttnn.matmul(
        x, weight, program_config=config, memory_config=memory, compute_kernel_config=FOR_PRODUCTS
    )


class DecoderLayer:
    def __init__(
        self,
        model: Any,
        index: int,
        device: Any,
        add_rms_norm: Callable[..., Any],
        swiglu: Callable[..., Any],
    ) -> None:
        self.config, self.add_rms_norm, self.swiglu = model.config, add_rms_norm, swiglu
        layer = model.layers[index]
        attention, mlp = layer.self_attn, layer.mlp
        qkv = [attention.q_proj.weight, attention.k_proj.weight, attention.v_proj.weight]
        self.qkv = to_device(torch.cat(qkv).T, device)
        self.out = to_device(attention.o_proj.weight.T, device)
        self.gate = to_device(mlp.gate_proj.weight.T, device)
        self.up = to_device(mlp.up_proj.weight.T, device)
        self.down = to_device(mlp.down_proj.weight.T, device)
        self.first_norm = to_device(layer.input_layernorm.weight[None], device)
        self.second_norm = to_device(layer.post_attention_layernorm.weight[None], device)

    def attend(self, x: Any, cos: Any, sin: Any) -> Any:
        queries, keys, values = ttnn.transformer.split_query_key_value_and_split_heads(
            project(x, self.qkv, is_result_sharded=False),
            num_heads=self.config.num_attention_heads,
            num_kv_heads=self.config.num_key_value_heads,
            transpose_key=False,
        )
        queries = ttnn.experimental.rotary_embedding(queries, cos, sin)
        keys = ttnn.experimental.rotary_embedding(keys, cos, sin)
        heads = ttnn.transformer.scaled_dot_product_attention(
            queries, keys, values, is_causal=True, compute_kernel_config=FOR_ATTENTION
        )
        return project(ttnn.transformer.concatenate_heads(heads), self.out)

    def __call__(self, x: Any, residual: Any, cos: Any, sin: Any) -> dict[str, Any]:
        eps = self.config.rms_norm_eps
        normed, residual = self.add_rms_norm(x, residual, self.first_norm, eps)
        attention = self.attend(normed, cos, sin)
        normed, residual = self.add_rms_norm(attention, residual, self.second_norm, eps)
        gated = self.swiglu(project(normed, self.gate), project(normed, self.up))
        mlp = project(gated, self.down)
        # In a whole model, the next layer's first norm would do this add.
        return {"attention": attention, "mlp": mlp, "output": ttnn.add(mlp, residual)}


def run_layer(layer: DecoderLayer, seen: dict[str, Any], device: Any) -> dict[str, torch.Tensor]:
    stream = sharded_by_width(layer.config.hidden_size)
    x, residual = (to_device(seen[name], device, stream) for name in ("x", "residual"))
    cos, sin = (to_device(seen[name][None], device) for name in ("cos", "sin"))
    results = layer(x, residual, cos, sin)
    return {name: ttnn.to_torch(result).float() for name, result in results.items()}


def correlation(got: torch.Tensor, expected: torch.Tensor) -> float:
    return float(torch.corrcoef(torch.stack([got.flatten(), expected.flatten()]).double())[0, 1])


def correlations(got: dict[str, torch.Tensor], seen: dict[str, Any]) -> dict[str, float]:
    """A large residual would hide an error, and so would the first token's huge activations."""
    added, expected = (each["attention"] + each["mlp"] for each in (got, seen))
    return {
        "the layer's output": correlation(got["output"], seen["output"]),
        "what the layer adds to the residual": correlation(added, expected),
        "what it adds, for the worst token": min(map(correlation, added[0], expected[0])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--tilerow", default="tilerow", help="the command that writes the packages")
    parser.add_argument("--layer", type=int, default=15, help="from 1 to 29 (default: 15)")
    options = parser.parse_args()

    name = "HuggingFaceTB/SmolLM2-135M-Instruct"
    model = AutoModel.from_pretrained(name, dtype=torch.float32)
    if not 0 < options.layer < len(model.layers):
        parser.error(f"--layer must be from 1 to {len(model.layers) - 1}")
    tokens = AutoTokenizer.from_pretrained(name)(SENTENCE, return_tensors="pt").input_ids
    seen = record_activations(model, tokens[:, :TOKENS], options.layer)

    with tempfile.TemporaryDirectory() as folder:
        sys.path.append(folder)
        ops = [load_package(options.tilerow, op, Path(folder)) for op in ("add_rms_norm", "swiglu")]
        device = ttnn.open_device(device_id=0)
        try:
            got = run_layer(DecoderLayer(model, options.layer, device, *ops), seen, device)
        finally:
            ttnn.close_device(device)

    figures = correlations(got, seen)
    for what, figure in figures.items():
        print(f"correlation with PyTorch of {what}: {figure:.6f}")
    if not all(figure >= LEAST_CORRELATION for figure in figures.values()):
        sys.exit(f"a correlation is below {LEAST_CORRELATION}")


if __name__ == "__main__":
    main()
