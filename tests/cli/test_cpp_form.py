"""`tilerow new --form cpp`, as far as it can be checked with no header of TTNN's."""

import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from command_line import REPOSITORY, refuse, succeed, tilerow

KERNELS = {
    "kernels/reader.cpp": "device/kernels/dataflow/reader_{}.cpp",
    "kernels/writer.cpp": "device/kernels/dataflow/writer_{}.cpp",
    "kernels/compute.cpp": "device/kernels/compute/{}.cpp",
    "kernels/lanes.h": "device/kernels/compute/lanes.h",
}
# Its names are C++'s keywords, a macro, and those of TTNN's own arguments.
AWKWARD = (
    "def std(new, double: PerColumn = 2, NULL: Scalar = inf, *, core_grid, new_=0): "
    "return new * double * core_grid + new_ + (NULL > 0)"
)


def generate(op, *flags, folder="made", form="cpp"):
    return succeed("new", op, "-o", folder, "--form", form, "--no-check", *flags)


def stages(folder="made"):
    report = json.loads(tilerow("check", folder, "--json", status=1).stdout)
    return {each["name"]: (each["status"], each["detail"]) for each in report["stages"]}


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


def test_with_no_headers_all_but_the_build_is_checked():
    output = succeed("new", "standardize", "--form", "cpp", "-o", "made")
    assert re.findall(r"^\d\. .*? (passed|skipped|failed)", output, re.MULTILINE) == [
        *["passed"] * 2,
        "skipped",
        *["passed"] * 4,
    ]
    assert "were not compiled, since TT_METAL_HOME names no checkout of tt-metal" in output
    assert "NOT fully checked" in Path("made/report.md").read_text()


@pytest.mark.parametrize(
    "words",
    [["layer_norm"], ["add_rms_norm", "--gradient"], ["cross_entropy"], ["awkward.row"]],
    ids=lambda words: words[0],
)
def test_both_forms_refuse_the_same_calls_and_launch_the_same_programs(words):
    Path("awkward.row").write_text(AWKWARD)
    for form in ("python", "cpp"):
        generate(*words, folder=form, form=form)
    script = Path(__file__).with_name("both_forms.py")
    done = subprocess.run(
        [sys.executable, "-B", script, "python", "cpp", "500"],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    launched, refused = map(int, done.stdout.split())
    assert launched > 200
    assert refused > 50


def test_both_forms_have_the_same_kernels():
    generate("softmax", folder="python", form="python")
    generate("softmax")
    for in_python, in_cpp in KERNELS.items():
        assert (
            Path("python", in_python).read_bytes()
            == Path("made", in_cpp.format("softmax")).read_bytes()
        )


def test_names_that_cpp_cannot_take_get_an_underscore_there_and_keep_theirs_in_python():
    Path("awkward.row").write_text(AWKWARD)
    generate("awkward.row")
    declared = re.findall(
        r"^    .*?(\w+)(?: = .*)?[,;]$", Path("made/std.hpp").read_text(), re.MULTILINE
    )
    assert declared[:5] == ["new__", "double_", "NULL_", "core_grid_", "new_"]
    bound = re.findall(r'nb::arg\("(\w+)"\)', Path("made/std_nanobind.cpp").read_text())
    assert bound[:5] == ["new", "double", "NULL", "core_grid", "new_"]


@pytest.mark.parametrize(
    "words", [["sum"], ["layer_norm"], ["add_rms_norm", "--gradient"]], ids=lambda words: words[0]
)
def test_the_sources_are_formatted_as_the_trees_are(words):
    formatter = REPOSITORY / "build/venv/bin/clang-format"
    if not formatter.exists():
        pytest.skip("there is no clang-format; `make lint` installs it")
    generate(*words)
    style = REPOSITORY / "src/tensix/print/files/cpp/.clang-format"
    sources = [path for path in Path("made").rglob("*.[ch]pp") if "kernels" not in path.parts]
    assert len(sources) > 20
    done = subprocess.run(
        [formatter, f"--style=file:{style}", "--dry-run", "--Werror", *sources],
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr


def test_the_page_on_building_names_the_ops_own_files_and_target():
    generate("rms_norm", "--gradient")
    page = Path("made/docs/building.md").read_text()
    assert "add_subdirectory(tilerow/rms_norm_gradient)" in page
    assert "TTNN::Ops::Experimental::Tilerow::RmsNormGradient" in page
    assert (
        "TTNN::Ops::Experimental::Tilerow::RmsNormGradient"
        in Path("made/CMakeLists.txt").read_text()
    )
    assert "bind_rms_norm_gradient(" in Path("made/rms_norm_gradient_nanobind.hpp").read_text()
    for path in Path("made").rglob("*"):
        assert not (
            path.is_file() and re.search("row_op|RowOp|ROW_OP|TILERMS", path.read_text())
        ), path


def test_a_file_that_the_user_has_changed_is_kept():
    generate("sum")
    edit("made/sum.cpp", "results[0]", "results.front()")
    assert "made/sum.cpp: it was changed by hand" in refuse(
        "new", "sum", "--form", "cpp", "-o", "made"
    )
    assert "results.front()" in Path("made/sum.cpp").read_text()
    generate("sum", "--force")
    assert "results[0]" in Path("made/sum.cpp").read_text()


def test_a_folder_keeps_its_form():
    generate("sum", form="python")
    assert "has sum in the python form" in refuse("new", "sum", "--form", "cpp", "-o", "made")
    assert not Path("made/sum.hpp").exists()


def test_a_folder_keeps_its_op_since_the_files_have_its_name():
    generate("sum")
    assert "has sum in the cpp form" in refuse("new", "mean", "--form", "cpp", "-o", "made")
    assert not Path("made/mean.hpp").exists()


@pytest.mark.parametrize(("op", "takes_lists"), [("rms_norm", False), ("add_rms_norm", True)])
def test_the_docstring_offers_lists_only_where_they_are_taken(op, takes_lists):
    generate(op)
    binding = Path(f"made/{op}_nanobind.cpp").read_text()
    assert ("output_tensor (list[ttnn.Tensor | None], optional)" in binding) == takes_lists
    assert ("for each result" in binding) == takes_lists


def test_an_unknown_form_is_a_wrong_call():
    assert "unknown form 'c++'" in refuse("new", "sum", "--form", "c++", "-o", "made", status=2)


def test_a_mistake_in_the_plans_code_is_named_with_its_line():
    generate("sum")
    edit("made/device/plan/shares.cpp", "return lengths;", "return length;")
    status, detail = stages()["api"]
    assert status == "failed"
    assert re.match(r"device/plan/shares.cpp:\d+:\d+: error", detail)


def test_the_check_runs_the_folders_own_code():
    """The reference's fault: the work was the tile-rows of one batch."""
    generate("sum")
    edit(
        "made/device/plan/shares.cpp", "call.rows / call.height * divided_upward", "divided_upward"
    )
    edit("made/device/plan/forms.cpp", "if (!tensor.is_on_device)", "if (false)")
    edit("made/sources.cmake", "    device/plan/forms.cpp\n", "")
    found = stages()
    assert found["refusals"] == ("failed", "'x' on the host is accepted")
    assert found["registration"] == ("failed", "sources.cmake does not list device/plan/forms.cpp")
    assert found["results"][0] == "failed"
