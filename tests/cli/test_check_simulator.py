"""The eighth stage of `tilerow check`, against a fake of ttnn on ttsim."""

import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from command_line import REPOSITORY, snapshot, succeed, tilerow

HEADER_FAULT = "UndefinedBehavior: tensix_unpacr: unpack_to_dst=0 in_data_format=0"


@pytest.fixture(autouse=True)
def simulator(private_folders, monkeypatch):
    succeed("new", "centralize", "-o", "made", "--no-check")
    Path("sim").mkdir()
    Path("sim/libttsim.so").write_text("wormhole")
    Path("sim/soc_descriptor.yaml").touch()
    shutil.copy(Path(__file__).with_name("simulated_ttnn.py"), "sim/ttnn.py")
    shutil.copy(REPOSITORY / "src/tensix/check/fake_ttnn.py", "sim")
    monkeypatch.setenv("TT_METAL_SIMULATOR", "sim/libttsim.so")
    monkeypatch.setenv("PYTHONPATH", "sim")
    monkeypatch.setenv("TILEROW_PYTHON", sys.executable)


def stages(**settings):
    """Of a check that makes no noise and no file. It has no C++ compiler, which saves time."""
    before = snapshot()
    env = os.environ | {"CXX": "./absent"} | settings
    done = tilerow("check", "made", "--json", status=1, env=env)
    assert done.stderr == b""
    assert snapshot() == before
    return json.loads(done.stdout)["stages"]


def eighth(status, **settings):
    stage = stages(**settings)[7]
    assert (stage["name"], stage["status"]) == ("simulator", status), stage["detail"]
    return stage["detail"]


def test_new_reports_eight_stages():
    assert "all 8 stages passed" in succeed("new", "centralize", "-o", "made")
    last = json.loads(Path("made/log.jsonl").read_text().splitlines()[-1])
    assert (last["name"], last["status"]) == ("simulator", "passed")
    assert "in bf16 and" in last["detail"]
    assert Path("made/report.md").read_text().count("| passed |") == 8


def test_an_unchecked_package_does_not_depend_on_the_variable():
    before = snapshot()
    succeed("new", "centralize", "-o", "made", "--no-check")
    assert snapshot() == before


def test_an_empty_variable_adds_no_stage():
    assert len(stages(TT_METAL_SIMULATOR="")) == 7


def test_it_needs_no_host_compiler():
    assert "under the real ttnn" in eighth("passed")


def test_it_is_not_run_after_a_failure():
    Path("made/plan.py").write_text("oops")
    assert eighth("skipped") == "it needs stage 1 to pass"


@pytest.mark.parametrize(
    ("mishap", "start", "message"),
    [
        ("if step == 'f32': result[80] *= 1.01", "f32 [2, 37, 72]", "result: row 1, column 8 "),
        ("if step == 'bf16' and is_sharded: result[0] += 1", "bf16 [150, 128]", "by block"),
        ("if step == 'bf16' and is_split: result[0] += 1", "bf16 [37, 1750]", "wrong result"),
        ("if step == 'bf16': stop('bank is valid')", "bf16 [2, 37, 72]", "ERROR: bank is valid"),
        ("if step == 'f32': stop('bank is valid')", "f32 [2, 37, 72]", "ERROR: bank is valid"),
        (f"if step == 'bf16': stop('{HEADER_FAULT}')", "bf16 ", "bf16 kernels must avoid that"),
        ("if step == 'bf16': os.kill(os.getpid(), 14)", "bf16 ", "running at the time limit"),
        ("if step == 'bf16': os._exit(5)", "bf16 ", "abruptly, with status 5"),
        ("if step == 'close': os._exit(5)", "after the last call", "with status 5"),
        (
            "if step == 'bf16': raise RuntimeError('log:\\n/a/b/k.cpp:3:1: error: no\\nmore')",
            "bf16 ",
            ": k.cpp:3:1: error: no",
        ),
    ],
)
def test_a_failure_names_its_case_and_its_cause(mishap, start, message):
    detail = eighth("failed", MISHAP=mishap)
    assert detail.startswith(start)
    assert message in detail


@pytest.mark.parametrize("error", [HEADER_FAULT, "UnimplementedFunctionality: cfg_context_id=1"])
def test_the_fault_in_ttnns_header_skips_f32_alone(error):
    detail = eighth("skipped", MISHAP=f"if step == 'f32': stop('{error}')")
    assert detail.startswith("bf16 passed: 5 calls")
    assert "f32 was skipped, by no fault of the package" in detail
    assert error in detail


def test_the_fault_in_ttnns_header_does_not_hide_a_wrong_bf16_result():
    mishap = f"if step == 'f32': stop('{HEADER_FAULT}')\nif step == 'bf16': result[0] += 1"
    assert "wrong result" in eighth("failed", MISHAP=mishap)


def test_the_fault_in_ttnns_header_is_no_excuse_on_blackhole():
    succeed("new", "centralize", "-o", "made", "--no-check", "--chip", "blackhole")
    Path("sim/libttsim.so").write_text("blackhole")
    assert HEADER_FAULT in eighth("failed", MISHAP=f"if step == 'f32': stop('{HEADER_FAULT}')")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("libttsim.so", None, "TT_METAL_SIMULATOR names no file"),
        ("soc_descriptor.yaml", None, "there is no soc_descriptor.yaml"),
        ("libttsim.so", "blackhole", "is for wormhole, but the simulator is of blackhole"),
        ("libttsim.so", "junk", "ttnn cannot open the simulator: KeyError"),
        ("ttnn.py", "raise ModuleNotFoundError(\"No module named 'ttnn'\")", "has no ttnn"),
        ("ttnn.py", "raise RuntimeError('info:\\nsfpi not found at /a/b')", "cannot find SFPI"),
    ],
)
def test_what_this_machine_lacks_skips_the_stage(name, text, message):
    if text is None:
        Path("sim", name).unlink()
    else:
        Path("sim", name).write_text(text)
    assert message in eighth("skipped")
