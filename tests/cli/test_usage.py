"""Help, the version, `list`, and wrong calls."""

import ast
import re

import pytest
from built_in_ops import BUILT_IN_NAMES

from command_line import REPOSITORY, random_array, refuse, saved, succeed

COMMANDS = ["list", "run", "bench", "emit", "plan", "simulate", "new", "check"]


def test_version_is_the_headers():
    header = (REPOSITORY / "include" / "tilerow.h").read_text()
    numbers = re.findall(r"#define TILEROW_VERSION_\w+ (\d+)", header)
    assert succeed("--version") == f"tilerow {'.'.join(numbers)}\n"


def test_help_names_every_command():
    text = succeed("--help")
    assert all(f"\n  {name} " in text for name in COMMANDS)
    assert "examples:" in text
    assert succeed("-h") == text
    assert refuse(status=2) == text


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help_with_examples(name):
    text = succeed(name, "--help")
    assert text.startswith(f"usage: tilerow {name}")
    assert f"examples:\n  tilerow {name}" in text
    assert max(len(line) for line in text.splitlines()) <= 100


@pytest.mark.parametrize("name", COMMANDS)
def test_the_manual_has_every_flag(name):
    manual = (REPOSITORY / "docs" / "command-line.md").read_text()
    assert all(flag in manual for flag in re.findall(r"--[a-z-]+", succeed(name, "--help")))


def test_list_gives_each_signature_and_docstring():
    lines = succeed("list").splitlines()
    assert [line.split("(")[0] for line in lines[::2]] == BUILT_IN_NAMES
    assert "variance(x, *, correction=0)" in lines
    for name, line in zip(BUILT_IN_NAMES, lines[1::2], strict=True):
        definition = ast.parse((REPOSITORY / "ops" / f"{name}.row").read_text()).body[-1]
        assert line.strip() == ast.get_docstring(definition)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("rnu", "did you mean 'run'?"),
        ("--verison", "did you mean '--version'?"),
        ("frobnicate", "list, run, bench, emit"),
        ("list extra", "unexpected argument 'extra'"),
        ("run", "usage: tilerow run OP INPUT"),
        ("run softmax", "too few arguments"),
        ("run layernorm x.npy", "layer_norm"),
        ("run softmax x.npy --thread 2", "did you mean '--threads'?"),
        ("run softmax x.npy --json", "the flags are: --output, --out-dtype"),
        ("run softmax x.npy -o", "needs a value"),
        ("run softmax x.npy --threads 0", "from 1 to 1024"),
        ("run softmax x.npy --threads=2x", "not '2x'"),
        ("run softmax x.npy --threads 99999999999999999999", "from 1 to 1024"),
        ("run softmax x.npy --out-dtype int8", "f32, bf16, f16, f64"),
        ("run softmax x.npy --device tpu", "cpu, cuda"),
        ("run softmax x.npy --wrt x", "--wrt needs --gradient"),
        ("run softmax x.npy --gradient", "needs d_result0=FILE"),
        ("emit layer_norm --stage graph --gradient --wrt wieght", "wieght"),
        ("emit layer_norm --stage graph --gradient --wrt x,x", "x"),
        ("emit layer_norm --stage graph --gradient --wrt x --wrt bias", "put commas between"),
        ("bench layer_norm --gradient --wrt x,", "such as x,weight, not 'x,'"),
        ("bench layer_norm --gradient --wrt x,,bias", "such as x,weight"),
        ("check folder --gradient", "unknown flag '--gradient'"),
        ("new softmax -o folder --wrt x", "--wrt needs --gradient"),
        ("run softmax x.npy -o y.txt", "must end in .npy or .safetensors"),
        ("run softmax x.npy -o a.npy -o b.npy", "one result"),
        ("run mean_variance x.npy -o a.npy", "has 2 results"),
        ("run mean_variance x.npy -o a.npy -o ./a.npy", "the same file"),
        ("run layer_norm x.npy wieght=2", "did you mean 'weight'?"),
        ("run layer_norm x.npy gamma=2", "x, weight, bias, eps"),
        ("run layer_norm x.npy w.npy", "expected NAME=VALUE"),
        ("run layer_norm x.npy eps=", "needs a value"),
        ("run layer_norm x.npy eps=1 eps=2", "eps is given twice"),
        ("run layer_norm x.npy x=x.npy", "x is given twice"),
        ("run layer_norm eps=1 x.npy", "expected the INPUT file"),
        ("run add_rms_norm x.npy", "needs residual="),
        ("bench sum mean", "unexpected argument 'mean'"),
        ("bench --json=yes", "takes no value"),
        ("bench --shape 4,0", "positive sizes"),
        ("bench --shape 4,", "positive sizes"),
        ("bench --shape 4x4", "positive sizes"),
        ("bench --shape 1,1,1,1,1,1,1,1,1", "1 to 8"),
        ("bench --shape 4294967296,4294967296", "at most 2**48"),
        ("emit softmax", "--target c"),
        ("emit softmax --target rust", "unknown target 'rust'"),
        ("emit softmax --target c -o a.c -o b.c", "one file"),
        ("emit layer_norm --target c weight=x.npy", "only to a number"),
        ("plan softmax", "--shape"),
        ("plan softmax --shape 32,32 --chip wormhol", "did you mean 'wormhole'?"),
        ("plan softmax --shape 32,32 --chip grayskull", "wormhole, blackhole"),
        ("plan layer_norm --shape 32,32 weight=x.npy", "only to a number"),
        ("plan softmax --shape 32,32 --sharding width", "use --layout tile"),
        ("plan softmax --shape 32,32 --dtype bfloat8_b", "use --layout tile"),
        ("simulate softmax x.npy --dtype x=bfloat8_b", "use --layout tile"),
        ("plan softmax --shape 32,32 --sharding hieght", "did you mean 'height'?"),
        ("plan softmax --shape 32,32 --dtype bfloat8", "did you mean 'bfloat8_b'?"),
        ("plan softmax --shape 32,32 --dtype x=", "the types are: bf16"),
        ("plan softmax --shape 32,32 --shard-shape 32,32", "needs --sharding"),
        ("plan softmax --shape 32,32 --shard-shape 32", "two positive sizes"),
        ("plan softmax --shape 32,32 --shard-shape 32,32,32", "two positive sizes"),
        ("plan softmax --shape 32,32 --cores 0", "a positive number"),
        ("plan softmax --shape 32,32 --cores 99999999999", "a positive number"),
        ("run softmax x.npy --out-dtype bfloat8_b", "unknown type"),
        ("simulate softmax", "too few arguments"),
        ("simulate softmax x.npy --seed -1", "from 0 to 2**64 - 1"),
        ("simulate softmax x.npy --seed 1x", "not '1x'"),
        ("simulate softmax x.npy --seed 18446744073709551616", "from 0 to 2**64 - 1"),
        ("simulate softmax x.npy -o y.npy --trace ./y.npy", "the same file"),
        ("simulate mean_variance x.npy -o a.npy", "has 2 results"),
        ("simulate add_rms_norm x.npy", "needs residual="),
    ],
)
def test_a_wrong_call_exits_with_2_and_says_what_would_be_right(call, message):
    saved("x.npy", random_array(2, 4))
    assert message in refuse(*call.split(), status=2)


def test_cuda_with_no_device_is_a_failure_and_not_a_wrong_call(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    saved("x.npy", random_array(2, 4))
    assert "CUDA driver" in refuse("run", "sum", "x.npy", "--device", "cuda")


def test_flags_go_anywhere_until_two_dashes():
    saved("-x.npy", random_array(2, 4))
    text = succeed("run", "--device=cpu", "sum", "--out-dtype", "f64", "--", "-x.npy")
    assert text.startswith("result0: f64 [2, 1]\n")


def test_a_failed_write_to_standard_output_is_a_failure():
    with open("/dev/full", "wb") as full:
        assert "cannot write to standard output" in refuse("list", stdout=full)
