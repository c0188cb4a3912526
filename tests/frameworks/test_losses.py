"""cross_entropy and linear_cross_entropy, against PyTorch's own."""

import io
import re

import pytest
import torch
from torch.nn import functional
from torch.profiler import profile
from torch.testing import assert_close

from tilerow.torch import cross_entropy, linear_cross_entropy

CLASSES, WIDTH = 37, 12
each_reduction = pytest.mark.parametrize("reduction", ["mean", "sum", "none"])


def with_gradients(loss, *inputs):
    """The incoming gradient is not 1, and differs from token to token."""
    incoming = torch.linspace(0.3, 2, loss.numel(), dtype=loss.dtype).view(loss.shape)
    return loss, torch.autograd.grad(loss, [x for x in inputs if x.requires_grad], incoming)


def labels_of(*shape):
    labels = torch.randint(CLASSES, shape)
    labels.view(-1)[1::4] = -100
    return labels


def layer(dtype=torch.float32, tokens=(3, 7)):
    shapes = ((*tokens, WIDTH), (CLASSES, WIDTH), (CLASSES,))
    return [torch.randn(shape).to(dtype).requires_grad_() for shape in shapes]


def reference(hidden, weight, labels, bias=None, logit_scale=1, softcap=None, z_loss=0, **options):
    logits = functional.linear(hidden, weight, bias) * logit_scale
    logits = logits.to(torch.promote_types(logits.dtype, torch.float32))
    logits = softcap * torch.tanh(logits / softcap) if softcap else logits
    loss = functional.cross_entropy(logits.flatten(0, -2), labels.flatten(), **options)
    if z_loss:
        loss = loss + z_loss * logits[labels != -100].logsumexp(-1).square().mean()
    return loss.view(labels.shape) if loss.ndim else loss


def assert_is_reference(hidden, weight, labels, bias, function=linear_cross_entropy, **options):
    assert_close(
        with_gradients(
            function(hidden, weight, labels, bias, chunk_size=4, **options), hidden, weight, bias
        ),
        with_gradients(reference(hidden, weight, labels, bias, **options), hidden, weight, bias),
    )


def relative_error(actual, exact):
    return ((actual.double() - exact).norm() / exact.norm()).item()


@each_reduction
@pytest.mark.parametrize("smoothing", [0, 0.2])
@pytest.mark.parametrize("shape", [(CLASSES,), (9, CLASSES), (2, CLASSES, 3, 5)], ids=str)
def test_cross_entropy_is_pytorchs(shape, smoothing, reduction):
    x = torch.randn(shape, requires_grad=True)
    labels = labels_of(*shape[:1], *shape[2:]) if x.ndim > 1 else torch.tensor(3)
    options = {"reduction": reduction, "label_smoothing": smoothing}
    assert_close(
        with_gradients(cross_entropy(x, labels, **options), x),
        with_gradients(functional.cross_entropy(x, labels, **options), x),
    )


def test_cross_entropy_may_ignore_one_of_the_classes():
    x, labels = torch.randn(4, 3), torch.tensor([0, 1, 2, 1])
    assert_close(
        cross_entropy(x, labels, None, None, 1), functional.cross_entropy(x[::2], labels[::2])
    )


def test_cross_entropy_of_bf16_is_f32_and_saves_no_other_rows():
    x, labels, saved = torch.randn(9, CLASSES).bfloat16().requires_grad_(), labels_of(9), []
    with torch.autograd.graph.saved_tensors_hooks(lambda t: saved.append(t) or t, lambda t: t):
        loss = cross_entropy(x, labels)
    assert {each.data_ptr() for each in saved if each.numel() == x.numel()} == {x.data_ptr()}
    assert_close(
        with_gradients(loss, x), with_gradients(functional.cross_entropy(x.float(), labels), x)
    )


@pytest.mark.filterwarnings("ignore:size_average")
@pytest.mark.parametrize(
    "arguments",
    [
        lambda: (torch.randn(9, CLASSES), labels_of(9), torch.rand(CLASSES)),
        lambda: (torch.randn(9, CLASSES), torch.randn(9, CLASSES).softmax(1)),
        lambda: (torch.randn(9, CLASSES), labels_of(9), None, False),
        lambda: (torch.randn(0, CLASSES), labels_of(0)),
    ],
    ids=["class weights", "probabilities", "size_average", "no rows"],
)
def test_pytorch_serves_what_the_kernel_does_not(arguments):
    given = arguments()
    expected = functional.cross_entropy(*given)
    assert_close(cross_entropy(*given), expected, rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize(
    ("labels", "options"),
    [
        ([0, 5], {}),
        ([-1, 0], {}),
        ([0], {}),
        ([0, 1], {"reduction": "max"}),
        ([0, 1], {"label_smoothing": 1.5}),
    ],
)
def test_cross_entropy_raises_pytorchs_errors(labels, options):
    arguments = torch.randn(2, 5), torch.tensor(labels)
    with pytest.raises((IndexError, ValueError, RuntimeError)) as expected:
        functional.cross_entropy(*arguments, **options)
    with pytest.raises(expected.type, match=re.escape(str(expected.value))):
        cross_entropy(*arguments, **options)


def test_cross_entropy_compiles_and_still_checks_its_labels():
    torch.compiler.reset()
    compiled = torch.compile(cross_entropy, fullgraph=True, backend="aot_eager")
    x, labels = torch.randn(9, CLASSES, requires_grad=True), labels_of(9)
    assert_close(
        with_gradients(compiled(x, labels), x),
        with_gradients(functional.cross_entropy(x, labels), x),
    )
    with pytest.raises(RuntimeError, match="out of bounds"):
        compiled(x, torch.full((9,), CLASSES))


@each_reduction
@pytest.mark.parametrize("frozen", [None, 0, 1, 2])
def test_the_linear_loss_and_its_gradients_are_pytorchs(reduction, frozen):
    hidden, weight, bias = inputs = layer()
    if frozen is not None:
        inputs[frozen].requires_grad_(False)
    assert_is_reference(hidden, weight, labels_of(3, 7), bias, reduction=reduction)


@pytest.mark.parametrize(
    "options",
    [
        {"label_smoothing": 0.1, "ignore_index": -100},
        {"z_loss": 0.01},
        {"logit_scale": 0.25},
        {"logit_scale": 2, "softcap": 3, "z_loss": 0.01, "label_smoothing": 0.1},
    ],
    ids=str,
)
def test_the_linear_loss_takes_its_options(options):
    hidden, weight, bias = layer()
    assert_is_reference(hidden, weight, labels_of(3, 7), bias, **options)


@pytest.mark.parametrize("mode", [torch.no_grad, torch.inference_mode])
def test_without_gradients_the_linear_loss_takes_one_product(mode):
    (hidden, weight, _), labels = layer(), labels_of(3, 7)
    with mode(), profile() as run:
        loss = linear_cross_entropy(hidden, weight, labels.int())
    assert [each.name for each in run.events() if "mm" in each.name] == ["aten::mm"]
    assert_close(loss, reference(hidden, weight, labels))


def test_a_training_step_takes_three_products_for_each_chunk_of_tokens_that_count():
    (hidden, weight, _), labels = layer(), labels_of(3, 7)
    with profile() as run:
        linear_cross_entropy(hidden, weight, labels, chunk_size=4).backward()
    assert (labels != -100).sum() == 16
    assert sum("mm" in each.name for each in run.events()) == 3 * 4


@each_reduction
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16], ids=str)
def test_the_linear_loss_never_allocates_all_the_logits(reduction, dtype):
    hidden, weight = (torch.randn(rows, 8, dtype=dtype, requires_grad=True) for rows in (512, 2000))
    labels = torch.randint(2000, (512,))
    with profile(profile_memory=True) as run:
        loss = linear_cross_entropy(hidden, weight, labels, reduction=reduction, chunk_size=64)
        loss.sum().backward()
    assert max(each.self_cpu_memory_usage for each in run.events()) == 64 * 2000 * dtype.itemsize


@each_reduction
@pytest.mark.parametrize("tokens", [(3, 7), (0,)], ids=str)
def test_with_no_label_that_counts_the_gradients_are_zeros(reduction, tokens):
    (hidden, weight, bias), labels = layer(tokens=tokens), torch.full(tokens, -100)
    expected = reference(hidden, weight, labels, bias, reduction=reduction)
    logits = functional.linear(hidden, weight, bias).flatten(0, -2)
    for loss in (
        linear_cross_entropy(hidden, weight, labels, bias, reduction=reduction),
        cross_entropy(logits, labels.flatten(), reduction=reduction).view(expected.shape),
    ):
        assert_close(loss, expected, equal_nan=True)
        assert not any(each.any() for each in with_gradients(loss, hidden, weight, bias)[1])


@pytest.mark.parametrize("reduction", ["mean", "none"])
@pytest.mark.parametrize("autocast", [False, True])
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16], ids=str)
def test_16_bit_products_are_as_accurate_as_pytorchs(dtype, autocast, reduction):
    inputs, labels = layer(torch.float32 if autocast else dtype, (60,)), labels_of(60)

    def results(function, hidden, weight, bias, **options):
        with torch.autocast("cpu", dtype, enabled=autocast):
            loss = function(hidden, weight, labels, bias, reduction=reduction, **options)
        return loss, *with_gradients(loss, hidden, weight, bias)[1]

    exact = results(reference, *(each.double() for each in inputs))
    ours, theirs = results(linear_cross_entropy, *inputs, chunk_size=8), results(reference, *inputs)
    assert_close(ours[0], theirs[0])
    for found, pytorchs, wanted in zip(ours[1:], theirs[1:], exact[1:], strict=True):
        assert found.dtype == pytorchs.dtype
        rounding = torch.finfo(dtype).eps / 2
        assert relative_error(found, wanted) < relative_error(pytorchs, wanted) + rounding


def test_the_gradients_of_weight_and_bias_are_not_summed_in_bf16():
    """A bf16 sum of halves would stop at 128."""
    weight, bias = (torch.zeros(shape).bfloat16().requires_grad_() for shape in ((2, 1), (2,)))
    hidden, labels = torch.ones(512, 1).bfloat16(), torch.zeros(512, dtype=torch.int64)
    linear_cross_entropy(hidden, weight, labels, bias, reduction="sum", chunk_size=1).backward()
    assert weight.grad.flatten().tolist() == bias.grad.tolist() == [-256, 256]


def test_a_scaled_loss_keeps_f16_gradients_from_underflowing():
    hidden, weight = torch.ones(1, 1).half(), torch.tensor([[0.0], [-20]]).half().requires_grad_()
    (linear_cross_entropy(hidden, weight, torch.tensor([0])) * 2**20).backward()
    assert_close(weight.grad[1, 0], (torch.tensor(-20.0).exp() * 2**20).half())


def test_the_linear_loss_may_be_differentiated_again_and_again():
    (hidden, weight, _), labels = layer(), labels_of(3, 7)
    loss = linear_cross_entropy(hidden, weight, labels)
    found = [torch.autograd.grad(k * loss, [hidden, weight], retain_graph=True) for k in (2, 3)]
    assert_close(
        found,
        [
            torch.autograd.grad(k * reference(hidden, weight, labels), [hidden, weight])
            for k in (2, 3)
        ],
    )


def test_the_linear_loss_has_every_kind_of_derivative():
    labels = labels_of(3)

    def loss(weight, bias):
        # The hidden states come from the weight too, as they do when it is tied to the embedding.
        return linear_cross_entropy(weight[:3], weight, labels, bias, softcap=3, z_loss=0.1)

    inputs = layer(torch.float64)[1:]
    modes = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(loss, inputs, check_forward_ad=True, **modes)
    assert torch.autograd.gradgradcheck(loss, inputs, **modes)
    expected = torch.autograd.grad(loss(*inputs), inputs)
    assert_close(torch.autograd.grad(loss(*inputs), inputs, create_graph=True), expected)
    assert_close(torch.func.grad(loss, (0, 1))(*inputs), expected)


@pytest.mark.parametrize("reduction", ["mean", "none"])
def test_the_linear_loss_compiles_for_any_number_of_tokens(reduction):
    torch.compiler.reset()
    compiled = torch.compile(
        linear_cross_entropy, fullgraph=True, backend="aot_eager", dynamic=True
    )
    for tokens in (5, 11):
        hidden, weight, bias = layer(tokens=(tokens,))
        assert_is_reference(hidden, weight, labels_of(tokens), bias, compiled, reduction=reduction)


def test_an_exported_linear_loss_can_be_saved_and_trained():
    class Loss(torch.nn.Module):
        def forward(self, hidden, weight, labels):
            return linear_cross_entropy(hidden, weight, labels)

    (hidden, weight, _), labels, file = layer(), labels_of(3, 7), io.BytesIO()
    torch.export.save(torch.export.export(Loss(), (hidden.detach(), weight, labels)), file)
    file.seek(0)
    assert_close(
        with_gradients(torch.export.load(file).module()(hidden, weight, labels), hidden, weight),
        with_gradients(reference(hidden, weight, labels), hidden, weight),
    )


@pytest.mark.parametrize(
    ("change", "error", "message"),
    [
        ({"labels": torch.full((3, 7), CLASSES)}, IndexError, "Target 37 is out of bounds"),
        ({"labels": labels_of(7, 3)}, ValueError, r"labels has shape \[7, 3\], but .* \[3, 7\]"),
        ({"labels": torch.zeros(3, 7)}, TypeError, "must hold int64 or int32"),
        ({"weight": torch.zeros(WIDTH, CLASSES)}, ValueError, r"must be \[classes, width\]"),
        ({"bias": torch.zeros(1)}, ValueError, r"bias has shape \[1\]"),
        ({"bias": torch.zeros(CLASSES).half()}, TypeError, "must have one float type"),
        ({"bias": torch.zeros(CLASSES, device="meta")}, ValueError, "bias is on meta"),
        ({"reduction": "max"}, ValueError, "reduction is 'max'"),
        ({"label_smoothing": 2}, ValueError, "label_smoothing is 2"),
        ({"softcap": 0}, ValueError, "softcap is 0"),
        ({"chunk_size": 0}, ValueError, "chunk_size is 0"),
    ],
)
def test_the_linear_loss_says_what_is_wrong(change, error, message):
    hidden, weight, _ = layer()
    arguments = {"hidden": hidden, "weight": weight, "labels": labels_of(3, 7)}
    with pytest.raises(error, match=message):
        linear_cross_entropy(**arguments | change)
