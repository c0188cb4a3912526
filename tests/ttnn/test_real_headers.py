"""Generated kernels type-check against the headers in ttnn's wheel, in all five builds.

ttnn sets each build up on its mock device, so the defines, include paths, generated headers and
firmware entry point are its own. The host's `g++ -m32 -fsyntax-only` then replaces SFPI's compiler,
and sfpi_stand_in/ replaces three headers that come with it: sfpi.h, lltt.h and sys/_stdint.h.
No machine code is made, so this says nothing of code size, stack use or what the kernels compute.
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
EVERY_PRIMITIVE = HERE / "every_primitive.row"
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
    own_warning = r"^\S*(?:kernel_includes\.hpp|chlkc_\w+\.cpp):\d+:\d+: warning: .*"
    found = re.findall(rf"^.*\berror: .*|{own_warning}", finished.stderr, re.MULTILINE)
    assert found or finished.returncode == 0, finished.stderr
    return found


def set_up_builds(device, package, width, dtype):
    earlier = device.builds()
    device.call(launch, package, (40, width), dtype)
    return {build.name: build for build in device.builds() - earlier}


def check(builds, processors):
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(complaints, [builds[processor] for processor in processors]))


@pytest.mark.sweep
@pytest.mark.parametrize("dtype", ["bfloat16", "float32"])
@pytest.mark.parametrize(
    ("op", "width"),
    [(EVERY_PRIMITIVE, 71), ("layer_norm", 1024), ("softmax", 100_001)],
    ids=["every_primitive", "resident layer_norm", "streamed softmax"],
)
def test_all_five_builds_compile(device, generate, op, width, dtype):
    builds = set_up_builds(device, generate(op), width, dtype)
    processors = [processor for each in PROCESSORS.values() for processor in each]
    assert check(builds, processors) == [[]] * 5


def test_one_op_makes_every_call_that_kernels_are_written_with(generate):
    table = (HERE.parents[1] / "src/tensix/program/metalium.c").read_text()
    spellings = re.findall(r'"([^"\n]*\([^"\n]*\))"', table)
    kernels = "".join(path.read_text() for path in generate(EVERY_PRIMITIVE).glob("kernels/*.cpp"))
    patterns = {each: r"\b" + re.sub(r"\\\$\d", ".+", re.escape(each)) for each in spellings}
    assert "cb_wait_front($0, $1)" in patterns
    assert [each for each, pattern in patterns.items() if not re.search(pattern, kernels)] == []


@pytest.mark.sweep
@pytest.mark.parametrize(
    "mistake",
    [
        ("reader", "noc_async_read_barrier(", "noc_async_read_barier(", "was not declared"),
        ("writer", "cb_pop_front(", "cb_pop_front(0, ", "too many arguments"),
        ("compute", "exp_tile_init(", "exp_tiles_init(", "was not declared"),
        ("compute", "pack_untilize_uninit(", "pack_untilize_uninit(0, ", "no matching function"),
        ("compute", "DataFormat::Float32>(", "DataFormat::Bfp8_b>(", "static assertion failed"),
        ("writer", "kernel_main() {", "kernel_main() { stray:;", "unused-label"),
    ],
    ids=["reader name", "writer count", "compute name", "compute count", "format", "warning"],
)
def test_a_wrong_call_fails(device, generate, tmp_path, mistake):
    role, right, wrong, message = mistake
    package = shutil.copytree(generate("softmax"), tmp_path / tmp_path.name)
    kernel = package / "kernels" / f"{role}.cpp"
    kernel.write_text(kernel.read_text().replace(right, wrong))
    builds = set_up_builds(device, package, 71, "bfloat16")
    processor = "trisc1" if role == "compute" else PROCESSORS[role][0]
    assert message in "\n".join(complaints(builds[processor]))
