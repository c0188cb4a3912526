"""The sixth stage: every configuration of the kernels, compiled into one program with the model."""

import os
import re
import shlex
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from outcome import Failed, Skipped
from program import Kernel
from unit import join_kernels

# The command lays this out as in tilerow's own tree.
STAND_IN = Path(__file__).parent / "stand_in"
LIBRARY = Path(__file__).parents[2]
# Each of these offers the whole of its side of the stand-in.
HEADERS = {
    "dataflow": ["dataflow_api"],
    "compute": """
        bcast binary_max_min cb_api common compute_kernel_api compute_kernel_hw_startup
        copy_dest_values eltwise_binary eltwise_binary_sfpu pack pack_untilize reconfig_data_format
        reduce reg_api tile_move_copy tilize eltwise_unary/binop_with_scalar
        eltwise_unary/eltwise_unary eltwise_unary/erf_erfc eltwise_unary/exp eltwise_unary/fill
        eltwise_unary/negative eltwise_unary/recip eltwise_unary/rsqrt eltwise_unary/sqrt
        eltwise_unary/where
    """.split(),  # noqa: SIM905
}
# stand_in/sfpi.h has what these declare.
LLK_HEADERS = ["llk_math_eltwise_unary_sfpu_init.h", "llk_math_eltwise_unary_sfpu_params.h"]


def find_compiler() -> list[str]:
    chosen = shlex.split(os.environ.get("CXX", ""))
    for words in [chosen] if chosen else [["c++"], ["g++"], ["clang++"]]:
        found = shutil.which(words[0])
        if found:
            return [os.path.abspath(found), *words[1:]]
    raise Skipped("there is no C++ compiler; install one, or name it in CXX")


def _write_sources(kernels: list[Kernel], work: Path) -> None:
    for side, names in HEADERS.items():
        for name in names:
            path = work / "api" / side / f"{name}.h"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(f"using namespace metalium::{side};\n")
    for name in LLK_HEADERS:
        (work / name).touch()
    (work / "kernels.cpp").write_text(join_kernels(kernels), encoding="utf-8")
    model = sorted((LIBRARY / "tensix" / "model").glob("*.c"))
    (work / "model.c").write_text("".join(f'#include "tensix/model/{c.name}"\n' for c in model))


def _first_error(output: str) -> str:
    """The same mistake shows in every configuration, so one telling is enough."""
    lines = output.splitlines()
    start = next((i for i, line in enumerate(lines) if "error" in line), 0)
    shown = lines[start : start + 1]
    if shown and not shown[0].startswith("kernels/"):
        # It is in the stand-in, and a line around it says which call led there.
        shown += [line for line in lines if re.match(r"kernels/\S+:\d+", line)][:1]
    return "\n".join(shown)


def compile_kernels(kernels: list[Kernel], work: Path) -> Path:
    """Returns the program that stand_in/main.cpp describes."""
    compiler = find_compiler()
    _write_sources(kernels, work)

    def run(words: list[str]) -> str | None:
        done = subprocess.run(
            compiler + words,
            cwd=work,
            env=os.environ | {"LC_ALL": "C"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            check=False,
        )
        return _first_error(done.stdout.decode(errors="replace")) if done.returncode else None

    common = ["-c", "-ffp-contract=off", f"-I{LIBRARY}", f"-I{STAND_IN}", "-I."]
    # Kernels have no exceptions on the chip either, and their tables take long to write.
    cpp = [*common, "-std=c++17", "-fno-exceptions", "-fno-asynchronous-unwind-tables"]
    jobs = [
        [*common, "-x", "c", "-std=c11", "-O1", "model.c"],
        [*cpp, "-Wall", "-Werror", "-Wno-psabi", "kernels.cpp"],
        *([*cpp, str(STAND_IN / name)] for name in ["core.cpp", "main.cpp"]),
    ]
    with ThreadPoolExecutor(2) as pool:
        in_model, in_kernels, *in_stand_in = pool.map(run, jobs)
    for error in [in_model, *in_stand_in]:
        if error is not None:
            raise Skipped(f"the C++ compiler cannot build the model: {error}")
    if in_kernels is not None:
        raise Failed(in_kernels)
    in_link = run(["model.o", "kernels.o", "core.o", "main.o", "-lm", "-o", "kernels"])
    if in_link is not None:
        raise Failed(f"the kernels do not link: {in_link}")
    return work / "kernels"
