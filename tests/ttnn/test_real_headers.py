"""Generated kernels type-check against the headers in ttnn's wheel, in all five builds.

ttnn sets each build up on its mock device, so the defines, include paths, generated headers and
firmware entry point are its own. The host's `g++ -m32 -fsyntax-only` then replaces SFPI's compiler,
and sfpi_stand_in/ replaces three headers that come with it: sfpi.h, lltt.h and sys/_stdint.h.
No machine code is made, so this says nothing of code size, stack use or what the kernels compute.
In kernels/lanes.h it checks the calls to Metalium, and only the names that are taken from SFPI.
"""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from launches import launch

HERE = Path(__file__).parent
STAND_IN = HERE / "sfpi_stand_in"
# An op, a width and a layout.
CASES = {
    "every_primitive": (HERE / "every_primitive.row", 71, "ROW_MAJOR"),
    "every_fpu_call": (HERE / "every_fpu_call.row", 71, "TILE"),
    "resident layer_norm": ("layer_norm", 1024, "ROW_MAJOR"),
    "split softmax": ("softmax", 100_001, "TILE"),
    "every_cast_and_sum": (HERE / "every_cast_and_sum.row", 71, "TILE"),
}
PROCESSORS = {
    "reader": ["ncrisc"],
    "writer": ["brisc"],
    "compute": ["trisc0", "trisc1", "trisc2"],  # unpack, math and pack
}
# ttnn asks for C++17 with parts of C++20, and uses attributes that only SFPI knows.
COMPILER = ["g++", "-m32", "-std=c++20", "-fsyntax-only", "-fpermissive", "-Wno-attributes"]
# Where Debian keeps asm/. Its package with a link to that conflicts with every cross compiler.
COMPILER += ["-idirafter", "/usr/include/x86_64-linux-gnu"]


def complaints(build):
    """Every error, and every warning about the kernel's own text, since ttnn uses -Werror."""
    arguments = (build / "command").read_text().splitlines()
    kept = [each for each in arguments if re.match(r"-[DI]|-Wall|-Wno-(?!error)|.*\.cc$", each)]
    finished = subprocess.run(
        [*COMPILER, "-I", STAND_IN, "-include", STAND_IN / "prelude.h", *kept],
        cwd=build,
        env={**os.environ, "LC_ALL": "C"},
        capture_output=True,
        text=True,
    )
    own_warning = (
        r"^\S*(?:kernel_includes\.hpp|chlkc_\w+\.cpp|kernels/\w+\.\w+):\d+:\d+: warning: .*"
    )
    found = re.findall(rf"^.*\berror: .*|{own_warning}", finished.stderr, re.MULTILINE)
    assert found or finished.returncode == 0, finished.stderr
    return found


def set_up_builds(device, package, width, dtype, layout="ROW_MAJOR"):
    earlier = device.builds()
    device.call(launch, package, (40, width), dtype, layout=layout)
    return {build.name: build for build in device.builds() - earlier}


def check(builds, processors):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(complaints, [builds[processor] for processor in processors]))


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize(("op", "width", "layout"), CASES.values(), ids=CASES)
def test_all_five_builds_compile(device, generate, op, width, layout, dtype):
    builds = set_up_builds(device, generate(op), width, dtype, layout)
    processors = [processor for each in PROCESSORS.values() for processor in each]
    assert check(builds, processors) == [[]] * 5


def compiled_text(package, layout):
    """The parts of the kernels that are for this layout, in both types, without their headers."""
    text = "".join(path.read_text() for path in package.glob("kernels/*.cpp"))
    words = ["g++", "-E", "-xc++", "-", "-DTRISC_MATH", f"-DDATA_IS_TILED={int(layout == 'TILE')}"]
    source = re.sub("#include .*", "", text)
    return "".join(
        subprocess.check_output([*words, f"-DDATA_IS_F32={is_f32}"], input=source, text=True)
        for is_f32 in [0, 1]
    )


@pytest.mark.parametrize(
    ("table", "sample"), [("metalium.c", "cb_wait_front($0, $1)"), ("lane_function.c", "low($0)")]
)
def test_those_builds_make_every_call_that_plans_are_written_with(generate, table, sample):
    text = (HERE.parents[1] / "src/tensix/program" / table).read_text()
    # unary_bcast is there only for the verifier to know its race.
    spellings = re.findall(r'[{ ]"(?!unary_bcast)([^"\n]*\([^"\n]*\))"', text)
    kernels = "".join(compiled_text(generate(op), layout) for op, _, layout in CASES.values())
    patterns = {each: r"\b" + re.sub(r"\\\$\d", ".+", re.escape(each)) for each in spellings}
    assert sample in patterns
    assert "unary_bcast" not in kernels
    assert [each for each, pattern in patterns.items() if not re.search(pattern, kernels)] == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    "mistake",
    [
        ("reader.cpp", "noc_async_read_barrier(", "noc_async_read_barier(", "was not declared"),
        ("writer.cpp", "cb_pop_front(", "cb_pop_front(0, ", "too many arguments"),
        ("compute.cpp", "copy_init(", "copies_init(", "was not declared"),
        (
            "compute.cpp",
            "pack_untilize_uninit(",
            "pack_untilize_uninit(0, ",
            "no matching function",
        ),
        ("compute.cpp", "time_arg_val(0)", "time_arg_val(99)", "static assertion failed"),
        ("writer.cpp", "kernel_main() {", "kernel_main() { stray:;", "unused-label"),
        ("compute.cpp", "kernel_main() {", "kernel_main() { stray:;", "unused-label"),
        ("lanes.h", "_inc_dst_face_addr_(", "_inc_dst_face_addr_(1", "too many arguments"),
        ("lanes.h", "sfpi::setexp(", "sfpi::set_exp(", "is not a member"),
        ("lanes.h", "void init() {", "void init() { stray:;", "unused-label"),
    ],
    ids=[
        "reader name",
        "writer count",
        "compute name",
        "compute count",
        "assertion",
        "writer warning",
        "compute warning",
        "lanes count",
        "lanes name",
        "lanes warning",
    ],
)
def test_a_wrong_call_fails(device, generate, tmp_path, mistake):
    name, right, wrong, message = mistake
    package = shutil.copytree(generate("softmax"), tmp_path / tmp_path.name)
    kernel = package / "kernels" / name
    kernel.write_text(kernel.read_text().replace(right, wrong))
    builds = set_up_builds(device, package, 71, "bfloat16")
    processor = {"reader.cpp": "ncrisc", "writer.cpp": "brisc"}.get(name, "trisc1")
    assert message in "\n".join(complaints(builds[processor]))
