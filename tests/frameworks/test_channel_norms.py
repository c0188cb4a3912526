"""GroupNorm and ChannelsFirstLayerNorm, against PyTorch in f64. One test runs this as a script."""

import copy
import io
import itertools
import math
import os
import pickle
import subprocess
import sys
import warnings

import pytest
import torch
import torch.nn.functional as F
from onnx.reference import ReferenceEvaluator
from torch import nn
from torch.autograd import forward_ad
from torch.testing import assert_close
from torch.utils.checkpoint import checkpoint

from tilerow.torch import ChannelsFirstLayerNorm, GroupNorm

CHANNELS, GROUPS = 12, 3
SHAPE = (2, CHANNELS, 7, 9)
TYPES = [torch.float32, torch.bfloat16, torch.float16, torch.float64]

each_kind = pytest.mark.parametrize("kind", ["group", "layer"])
each_format = pytest.mark.parametrize("last", [False, True], ids=["contiguous", "channels_last"])


class PermutedLayerNorm(nn.LayerNorm):
    def forward(self, x):
        return super().forward(x.movedim(1, -1)).movedim(-1, 1)


def pair(kind, dtype=torch.float32, affine=True, eps=1e-3):
    """Ours, and PyTorch's in f64 with the same random parameters."""
    if kind == "group":
        ours, theirs = (each(GROUPS, CHANNELS, eps, affine) for each in (GroupNorm, nn.GroupNorm))
    else:
        kinds = (ChannelsFirstLayerNorm, PermutedLayerNorm)
        ours, theirs = (each(CHANNELS, eps, affine) for each in kinds)
    for parameter in ours.parameters():
        nn.init.normal_(parameter)
    theirs.double().load_state_dict(ours.to(dtype).state_dict())
    return ours, theirs


def laid_out(x, last):
    return x.movedim(1, -1).contiguous().movedim(-1, 1) if last else x.contiguous()


def random(shape=SHAPE, last=False, dtype=torch.float32):
    return laid_out((torch.randn(shape) + 0.5).to(dtype), last)


def result_and_gradients(module, x, d_y, run=None):
    x = x.detach().requires_grad_()
    y = (run or module)(x)
    return y, *torch.autograd.grad(y, [x, *module.parameters()], d_y.to(y.dtype))


def assert_rounded(found, wanted):
    for got, want in zip(found, wanted, strict=True):
        assert_close(got, want.to(got.dtype))


def assert_agree(ours, theirs, x, d_y, run=None):
    found = result_and_gradients(ours, x, d_y, run)
    assert_rounded(found, result_and_gradients(theirs, x.double().contiguous(), d_y.contiguous()))
    assert [each.dtype for each in found] == [x.dtype] * 2 + [p.dtype for p in ours.parameters()]
    return found


@each_kind
@each_format
@pytest.mark.parametrize("dtype", TYPES, ids=str)
@pytest.mark.parametrize("positions", [(), (3,), (70,), (2, 2), (7, 9), (3, 4, 5)], ids=str)
def test_results_and_gradients_are_pytorchs(kind, last, dtype, positions):
    x, d_y = (random((3, CHANNELS, *positions), last, dtype) for _ in range(2))
    ours, theirs = pair(kind, dtype)
    y, *_ = assert_agree(ours, theirs, x, d_y)
    with torch.inference_mode():
        assert torch.equal(ours(x), y)


@each_kind
@each_format
def test_weights_may_be_wider_than_the_input_or_missing(kind, last):
    x, d_y = (random(last=last, dtype=torch.bfloat16) for _ in range(2))
    assert_agree(*pair(kind), x, d_y)
    assert_agree(*pair(kind, affine=False), x.float(), d_y.float())
    ours, theirs = pair(kind)
    ours.bias = None
    nn.init.zeros_(theirs.bias)
    wanted = result_and_gradients(theirs, x.double(), d_y)[:3]
    assert_rounded(result_and_gradients(ours, x.float(), d_y), wanted)


@each_format
@pytest.mark.parametrize("groups", [1, CHANNELS])
def test_there_may_be_one_group_or_one_for_each_channel(last, groups):
    ours, theirs = pair("group")
    ours.num_groups = theirs.num_groups = groups
    assert_agree(ours, theirs, random(last=last), random(last=last))


@each_kind
@each_format
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("positions", [(2, 2), (7, 9), (3, 4, 5)], ids=str)
def test_the_result_has_the_inputs_strides(kind, last, dtype, positions):
    x = random((2, CHANNELS, *positions), last, dtype)
    assert pair(kind, dtype)[0](x).stride() == x.stride()


def test_a_channels_last_input_is_not_copied():
    x, norm = random((2, 8, 5, 6), last=True), GroupNorm(2, 8)
    with torch.profiler.profile(record_shapes=True) as profile:
        y, d_x, *_ = result_and_gradients(norm, x, x)
    assert y.stride() == d_x.stride() == x.stride()
    copied = [event.input_shapes[0] for event in profile.events() if event.name == "aten::copy_"]
    assert all(math.prod(shape) < x.numel() for shape in copied)


@each_kind
@pytest.mark.parametrize(
    "view",
    [
        lambda x: x[:, :, ::2],
        lambda x: x.transpose(2, 3),
        lambda x: laid_out(x, True)[:, :, 1:],
        lambda x: x[:1].expand(SHAPE),
        lambda x: torch._neg_view(x),
    ],
    ids=["sliced", "transposed", "channels_last_sliced", "expanded", "negative"],
)
def test_an_input_may_have_any_strides(kind, view):
    x, (ours, theirs) = view(random()), pair(kind)
    y, *_ = assert_agree(ours, theirs, x, torch.randn(x.shape))
    if kind == "group":
        assert y.stride() == F.group_norm(x, GROUPS).stride()


@each_kind
@each_format
def test_the_incoming_gradient_may_have_any_strides(kind, last):
    for d_y in (random(last=not last), torch.ones(()).expand(SHAPE), random()[:1].expand(SHAPE)):
        assert_agree(*pair(kind), random(last=last), d_y)


@each_kind
@pytest.mark.parametrize("needed", [c for n in (1, 2) for c in itertools.combinations(range(3), n)])
def test_any_of_the_inputs_may_be_frozen(kind, needed):
    (ours, theirs), x, d_y = pair(kind), random(), random()
    wanted = result_and_gradients(theirs, x.double(), d_y)[1:]
    leaves = [each.requires_grad_(i in needed) for i, each in enumerate([x, *ours.parameters()])]
    ours(x).backward(d_y)
    assert [each.grad is not None for each in leaves] == [i in needed for i in range(3)]
    assert_rounded([leaves[i].grad for i in needed], [wanted[i] for i in needed])


@each_kind
@each_format
def test_the_result_may_be_changed_in_place_or_made_again(kind, last):
    ours, theirs = (nn.Sequential(each, nn.SiLU(inplace=True)) for each in pair(kind))
    x, d_y = random(last=last), random(last=last)
    assert_agree(ours, theirs, x, d_y)
    assert_agree(ours, theirs, x, d_y, lambda x: checkpoint(ours, x, use_reentrant=False))


def one_apart(x):
    x = torch.full_like(x, 1e7)
    x[:, ::4, 0, 0] += 1
    return x


def first_far_away(x):
    x = x + 1e4
    x[:, :, 0, 0] = -1e5
    return x


HARD = {
    "1e7 and noise": lambda x: x + 1e7,
    "1e3 and noise": lambda x: x + 1e3,
    "a mean of nearly a deviation": lambda x: x + 0.95,
    "two values": lambda x: torch.where(x > 0, -0.0499999, 1.9000003),
    "one value apart": one_apart,
    "the first far away": first_far_away,
    "channels far apart": lambda x: x + 1e6 * torch.randn(CHANNELS, 1, 1),
    "near the largest": lambda x: x.clamp(-1, 1) * 3.4e38,
    "the largest and a few of its negative": lambda x: torch.where(x > 3, -3.4e38, 3.4e38),
    "a large mean near the largest": lambda x: 3e38 + x * 1e32,
    "tiny": lambda x: x * 1e-30,
    "subnormal": lambda x: x * 1e-42,
    "a sample of each size": lambda x: x * torch.tensor([1e-25, 1e25]).view(2, 1, 1, 1),
}


def exactly(x, eps, d_y):
    """The standardized groups, their gradient, and the size of that gradient's terms."""
    rows, incoming = (each.double().reshape(len(x), GROUPS, -1) for each in (x, d_y))
    rows = rows - rows.median(-1, keepdim=True).values
    rows = rows - rows.mean(-1, keepdim=True)
    inverse_std = (rows.square().mean(-1, keepdim=True) + eps).rsqrt()
    y = rows * inverse_std
    size = y.abs().maximum(y.square().mean(-1, keepdim=True).sqrt())
    d_x = incoming - incoming.mean(-1, True) - y * (incoming * y).mean(-1, True)
    terms = incoming.abs() + incoming.abs().mean(-1, True)
    terms += size * (incoming.abs() * size).mean(-1, True)
    return [each.view(x.shape) for each in (y, size, d_x * inverse_std, terms * inverse_std)]


@each_format
@pytest.mark.parametrize("name", HARD)
@pytest.mark.parametrize("side", [3, 7, 150])
def test_group_norm_has_layer_norms_accuracy_on_hard_inputs(last, name, side):
    x = laid_out(HARD[name](torch.randn(2, CHANNELS, side, side)), last)
    eps = 1e-5 if "largest" in name else 0
    # So that the gradient by x stays within f32's range.
    d_y = torch.randn_like(x) * {"subnormal": 1e-10, "near the largest": 1e10}.get(name, 1)
    y, d_x, d_weight, _ = result_and_gradients(GroupNorm(GROUPS, CHANNELS, eps), x, d_y)
    exact, size, exact_d_x, terms = exactly(x, eps, d_y)
    assert ((y - exact).abs() <= 1e-6 * size).all()
    assert ((d_x - exact_d_x).abs() <= 2e-6 * terms + 2.0**-126).all()
    error = d_weight - (d_y * exact).sum((0, 2, 3))
    assert (error.abs() <= 2e-6 * (d_y.abs() * size).sum((0, 2, 3))).all()


@each_format
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float64], ids=str)
def test_other_types_keep_their_digits_beside_a_large_mean(last, dtype):
    limits, noise = torch.finfo(dtype), torch.randint(4, (2, CHANNELS, 40, 40)).double()
    for mean in (1 / limits.eps, min(limits.max / 2, 2.0**300)):
        x = laid_out((mean * (1 + noise * limits.eps)).to(dtype), last)
        assert_close(GroupNorm(GROUPS, CHANNELS, 0, dtype=dtype)(x), exactly(x, 0, x)[0].to(dtype))


@each_format
@pytest.mark.parametrize("value", [0, 0.1, -1e7, 3.3e38, 1e-44])
def test_a_constant_group_gives_its_bias(last, value):
    (ours, theirs), d_y = pair("group"), random(last=last)
    x = laid_out(torch.full(SHAPE, value, dtype=torch.float32), last)
    found = result_and_gradients(ours, x, d_y)
    assert torch.equal(found[0], ours.bias.view(-1, 1, 1).expand(SHAPE))
    assert_rounded(found, result_and_gradients(theirs, torch.zeros(SHAPE).double(), d_y))


@each_format
@pytest.mark.parametrize("value", [torch.nan, torch.inf])
def test_what_is_not_finite_spoils_its_own_group_alone(last, value):
    (ours, theirs), x = pair("group"), random(last=last)
    x[1, 5, 2, 3] = value
    assert_close(ours(x), theirs(x.double().contiguous()).float(), equal_nan=True)


@each_kind
@each_format
def test_a_samples_bits_do_not_depend_on_the_others(kind, last):
    norm, x = pair(kind)[0], random((3, CHANNELS, 20, 20), last)
    x[0] += 1e5
    assert torch.equal(norm(x)[1:], norm(x[1:]))


@each_format
@pytest.mark.parametrize("far", [1, 2, 9])
def test_any_number_of_groups_may_have_a_large_mean(last, far):
    x = random((3, 32, 7, 9), last)
    x[1, 4 : 4 + 2 * far] += 1e6
    assert_close(GroupNorm(16, 32)(x), F.group_norm(x.double().contiguous(), 16).float())


@each_kind
@each_format
def test_second_derivatives_are_pytorchs(kind, last):
    def second(module, x):
        leaves = [x.requires_grad_(), module.weight]
        first = torch.autograd.grad(module(x).sin().mean(), leaves, create_graph=True)
        return torch.autograd.grad(sum(each.square().sum() for each in first), leaves)

    (ours, theirs), x = pair(kind), random(last=last)
    assert_rounded(second(ours, x.clone()), second(theirs, x.double().contiguous()))


@each_kind
@each_format
def test_transforms_give_pytorchs_derivatives(kind, last):
    def derivatives(module, x, tangent):
        def loss(parameters, sample):
            return torch.func.functional_call(module, parameters, sample[None]).sin().mean()

        parameters = dict(module.named_parameters())
        by_sample = torch.func.vmap(torch.func.grad(loss), (None, 0))(parameters, x)
        with forward_ad.dual_level():
            forward = forward_ad.unpack_dual(module(forward_ad.make_dual(x, tangent))).tangent
        stacked, leaf = torch.stack([tangent, x]), x.clone().requires_grad_()
        batched = torch.autograd.grad(module(leaf), leaf, stacked, is_grads_batched=True)
        jvp = torch.func.jvp(module, (x,), (tangent,))
        return *by_sample.values(), forward, *batched, *jvp, torch.func.vmap(module)(stacked)

    (ours, theirs), x, tangent = pair(kind), random(last=last), random(last=last)
    wanted = derivatives(theirs, x.double().contiguous(), tangent.double().contiguous())
    assert_rounded(derivatives(ours, x, tangent), wanted)


@each_kind
@each_format
def test_compiled_code_gives_the_same_for_any_size(kind, last):
    torch.compiler.reset()
    ours, theirs = pair(kind)
    compiled = torch.compile(ours, fullgraph=True, backend="aot_eager")
    for shape in (SHAPE, (3, CHANNELS, 8, 5), (3, CHANNELS, 2, 2)):
        x = random(shape, last)
        y, *_ = assert_agree(ours, theirs, x, random(shape), compiled)
        assert torch.equal(y, ours(x))
        assert y.stride() == x.stride()


@each_format
def test_the_custom_ops_are_described_rightly(last):
    x, (weight, bias) = random(last=last).requires_grad_(), pair("group")[0].parameters()
    arguments = (x, weight, bias, GROUPS, 1e-5)
    torch.library.opcheck(torch.ops.tilerow.group_norm, arguments)
    kept = torch.ops.tilerow.group_norm(*arguments)[1]
    for needs_d_x in (False, True):
        arguments = (x.detach(), weight.detach(), kept, random(), needs_d_x)
        torch.library.opcheck(torch.ops.tilerow.group_norm_backward, arguments)


@each_kind
@each_format
def test_an_exported_program_is_saved_loaded_and_trained(kind, last):
    (ours, theirs), x, file = pair(kind), random(last=last), io.BytesIO()
    torch.export.save(torch.export.export(ours, (x,)), file)
    file.seek(0)
    assert_agree(torch.export.load(file).module(), theirs, x, random())


@each_kind
def test_onnx_gets_standard_nodes(kind):
    ours, x = pair(kind)[0].eval(), random()
    proto = torch.onnx.export(ours, (x,), verbose=False).model_proto
    assert {node.domain for node in proto.graph.node} == {""}
    (found,) = ReferenceEvaluator(proto).run(None, {"input": x.numpy()})
    assert_close(torch.from_numpy(found), ours(x))


@each_kind
def test_other_inputs_go_to_pytorch(kind):
    ours = pair(kind)[0]
    assert ours(torch.empty(0, CHANNELS, 7, 9)).shape == (0, CHANNELS, 7, 9)
    with pytest.raises(RuntimeError, match=r"[Ee]xpected"):
        ours(torch.randn(2, CHANNELS + GROUPS, 7, 9))
    assert ours.to("meta")(torch.empty(SHAPE, device="meta")).shape == SHAPE


@each_kind
def test_a_module_pickles_and_copies(kind):
    ours, x = pair(kind)[0], random()
    for other in (pickle.loads(pickle.dumps(ours)), copy.deepcopy(ours)):
        assert torch.equal(other(x), ours(x))


def test_with_no_compiler_nothing_ends_on_the_evaluator(tmp_path):
    environment = {"TILEROW_CC": "/no/such/compiler", "TILEROW_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, __file__], env=os.environ | environment, check=True)


if __name__ == "__main__":
    torch.manual_seed(0)
    warnings.simplefilter("error", RuntimeWarning)
    for kind, last, dtype in itertools.product(["group", "layer"], [False, True], TYPES[:2]):
        x = random(last=last, dtype=dtype)
        y, *_ = assert_agree(*pair(kind, dtype), x, random(last=last, dtype=dtype))
        assert y.stride() == x.stride()


def test_an_exported_group_norm_takes_small_images_too():
    norm, sides = GroupNorm(4, 16), torch.export.Dim("side", min=2, max=99)
    shapes = {"input": {2: sides, 3: sides}}
    program = torch.export.export(norm, (torch.randn(2, 16, 9, 9),), dynamic_shapes=shapes)
    small = torch.randn(2, 16, 4, 4)
    torch.testing.assert_close(program.module()(small), torch.nn.GroupNorm(4, 16)(small))
