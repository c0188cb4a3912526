"""`tilerow check`: each kind of hand edit is caught, by the stage whose job that is."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from command_line import COMMAND, REPOSITORY, refuse, succeed, tilerow
from edited_package import NO_COMPILER, check, edit, environment, failure_at

STAGES = ["api", "refusals", "registration", "shapes", "program", "kernels", "results"]
START = r"void kernel_main\(\) \{"


@pytest.fixture(autouse=True)
def package(private_folders):
    op = f"{REPOSITORY}/examples/reference_ops.row:centralize_w_rm"
    succeed("new", op, "-o", "made", "--no-check")
    Path("scratch").mkdir()


def line_of_error(name, word):
    """Return the line of a kernel file at which the compiler complains of `word`."""
    line = re.match(rf"kernels/{name}:(\d+):\d+: error: .*{word}", failure_at("kernels"))[1]
    return Path("made/kernels", name).read_text().splitlines()[int(line) - 1]


def test_a_right_edit_passes_every_stage():
    edit("kernels/reader.cpp", "#include <cstdint>", "#include <algorithm>\n#include <cstdint>")
    edit("kernels/reader.cpp", r"return a < b \? a : b;", "return std::min(a, b);")
    edit("plan.py", r'("cb_sticks_out", \d+, "\w+", )', r"\g<1>2 * ")
    report = check(status=0)
    assert (report["op"], report["chip"]) == ("centralize_w_rm", "wormhole")
    assert report["status"] == "passed"
    found = [(stage["name"], stage["status"]) for stage in report["stages"]]
    assert found == [(name, "passed") for name in STAGES]


def test_compile_time_arguments_may_be_read_outside_kernel_main():
    edit("kernels/writer.cpp", r"get_compile_time_arg_val\(0\)", "WIDTH")
    constant = "constexpr uint32_t WIDTH = get_compile_time_arg_val(0);"
    edit("kernels/writer.cpp", "#if !DATA_IS_F32", rf"{constant}\n\g<0>")
    assert check(status=0)["status"] == "passed"


@pytest.mark.skipif(not shutil.which("clang++"), reason="there is no clang++")
def test_clang_passes_every_stage():
    assert check(status=0, CXX="clang++")["status"] == "passed"


def test_a_removed_pop_is_caught():
    edit("kernels/compute.cpp", r"cb_pop_front\(cb_sticks_in, block\);", "")
    assert "'cb_sticks_in'" in failure_at("results")


def test_a_turned_broadcast_is_a_wrong_result():
    edit("kernels/compute.cpp", "bcast_cols", "bcast_rows")
    assert "wrong result: row " in failure_at("results")


def test_the_lowest_fidelity_is_a_wrong_result():
    succeed("new", "rms_norm", "-o", "made", "--no-check")
    edit("plan.py", r'fidelity="\w+"', 'fidelity="LoFi"')
    assert re.match(r"bf16 .*: wrong result: row ", failure_at("results"))


def test_a_removed_init_of_the_lanes_is_caught():
    edit("kernels/compute.cpp", r"MATH\(\(lanes::init\(\)\)\);", "")
    assert "lanes::run needs lanes::init" in failure_at("results")


def test_a_load_from_beyond_dest_is_caught():
    edit("kernels/compute.cpp", r"load\(0, 3\)", "load(8, 3)")
    assert "a load by the SFPU on slot 8 overruns DEST" in failure_at("results")


def test_a_wrong_edit_to_the_lanes_header_is_a_wrong_result():
    edit("kernels/lanes.h", r"x \+= rotated<4>\(x\);", "")
    assert "wrong result: row " in failure_at("results")


def test_a_mistake_in_the_lanes_header_is_shown_at_its_own_line():
    edit("kernels/lanes.h", r"return x \+ rotated<1>", "return oops + rotated<1>")
    assert "oops" in line_of_error("lanes.h", "oops")


def test_an_outlier_does_not_hide_the_errors_in_the_rest_of_its_row():
    # The kernels are now off by 0.5 beside an outlier, which is under 0.05% of it.
    edit("op.row", r"return x - mean\(x\)", r"\g<0> + 0.5 * (max(x) > 100)")
    assert re.match(r"bf16 .* with outliers: wrong result: row 0, ", failure_at("results"))


def test_an_outlier_that_takes_the_formula_out_of_range_is_no_failure():
    Path("soft.row").write_text("def soft(x):\n    return log(1 + exp(x / 4)), exp(-max(x) / 4)\n")
    assert "all 7 stages passed" in succeed("new", "soft.row", "-o", "soft")


def test_a_shrunk_buffer_is_a_deadlock():
    edit("plan.py", r"blocks \* block if resident else block", "block")
    detail = failure_at("results")
    assert re.search(r"deadlock: .*the compute kernel waits for \d+ free pages in 'cb_x'", detail)
    line = int(re.search(r"kernels/compute.cpp:(\d+): waits here", detail)[1])
    source = Path("made/kernels/compute.cpp").read_text().splitlines()
    assert "cb_reserve_back(cb_x" in source[line - 1]


def test_a_misspelt_call_does_not_compile():
    edit("kernels/compute.cpp", "tile_regs_commit", "tile_regs_comit")
    assert "tile_regs_comit" in line_of_error("compute.cpp", "tile_regs_comit")


def test_a_mistake_in_a_later_lane_function_is_shown_at_its_own_line():
    edit("kernels/compute.cpp", r"(?s)(#else  // DATA_IS_F32.*?)next_rows", r"\1nxt_rows")
    assert "nxt_rows" in line_of_error("compute.cpp", "nxt_rows")


def test_an_unused_variable_does_not_compile():
    edit("kernels/writer.cpp", START, r"\g<0> uint32_t idle = 0;")
    assert "unused variable 'idle'" in failure_at("kernels")


def test_an_endless_loop_is_stopped():
    edit("kernels/writer.cpp", START, r"\g<0> for (volatile bool on = true; on;) {}")
    assert "the writer kernel was still running at the time limit" in failure_at("results")


def test_a_crash_names_its_kernel():
    edit("kernels/reader.cpp", START, r"\g<0> *(volatile uint32_t *)16 = 0;")
    assert "the reader kernel crashed" in failure_at("results")


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "stage", "message"),
    [
        ("op.py", "memory_config: ", "config: ", "api", "must take x, memory_config"),
        ("plan.py", "PLAN = ", "PLAN = oops + ", "api", r"^plan.py:\d+: NameError"),
        (
            "forms.py",
            r"if tensor.storage_type\(\) != ",
            "if None is ",
            "refusals",
            "'x' on the host is accepted",
        ),
        (
            "descriptors.py",
            "total_size=",
            "size=",
            "refusals",
            "unexpected keyword argument 'size'",
        ),
        ("__init__.py", "from .op import .*", "", "registration", "does not import"),
        ("plan.py", '("result0", )"full"', r'\1"PerRow"', "shapes", r"should have \[1, 1, 32, 32"),
        ("plan.py", r'"cb_x", \d+', '"cb_x", 40', "program", "'cb_x' has index 40"),
        ("launch.py", r"room = min\(chip", "room = 9 * min(chip", "program", "L1 has 1368064"),
    ],
)
def test_a_mistake_in_the_python_needs_no_compiler(name, pattern, replacement, stage, message):
    edit(name, pattern, replacement)
    assert re.search(message, failure_at(stage, **NO_COMPILER))


def test_inputs_of_mixed_layouts_must_be_refused():
    Path("add.row").write_text("def add(x, y):\n    return x + y\n")
    succeed("new", "add.row", "-o", "made", "--no-check")
    edit("arguments.py", "tensor.layout != ", "None is ")
    assert "'x' tiled is accepted" in failure_at("refusals", **NO_COMPILER)


def test_without_a_compiler_the_last_stages_are_skipped():
    report = check(**NO_COMPILER)
    assert report["status"] == "skipped"
    assert [stage["status"] for stage in report["stages"]] == ["passed"] * 5 + ["skipped"] * 2
    assert "no C++ compiler" in report["stages"][5]["detail"]


def test_without_python_every_stage_is_skipped():
    text = tilerow("check", "made", status=1, env={"PATH": "scratch"}).stdout.decode()
    assert text.count("skipped: there is no python3") == len(STAGES)
    assert "passed" not in text


def test_a_signal_ends_the_check_and_leaves_nothing():
    edit("plan.py", "PLAN = ", "print('started', flush=True)\nwhile True: pass\nPLAN = ")
    words = [COMMAND, "check", "made"]
    with subprocess.Popen(words, env=environment(), stderr=subprocess.PIPE) as process:
        assert process.stderr.readline() == b"started\n"
        process.terminate()
        # The pipe ends only when Python has, too.
        process.communicate(timeout=60)
    assert process.returncode == -signal.SIGTERM
    assert not os.listdir("scratch")


def test_a_manifest_of_the_first_format_opens_whatever_else_it_holds():
    Path("made/tilerow.json").write_text(
        '{"format": 1, "op": "centralize_w_rm", "chip": "blackhole", "tilerow": "0.1.0",'
        ' "files": {}, "added": [{"later": null}]}'
    )
    report = check(**NO_COMPILER)
    assert report["chip"] == "blackhole"
    assert report["stages"][4]["status"] == "passed"


@pytest.mark.parametrize(
    ("text", "message"), [('{"format": 2}', "a later release"), ('{"format": 1', "damaged")]
)
def test_a_manifest_that_cannot_be_read_is_refused(text, message):
    Path("made/tilerow.json").write_text(text)
    assert message in refuse("check", "made")


def test_another_folder_is_refused():
    assert "cannot read 'scratch/tilerow.json'" in refuse("check", "scratch")
