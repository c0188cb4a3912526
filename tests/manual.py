"""The manual's examples. A block marked `text` is output or a synopsis; every other is run."""

import os
import re
import subprocess
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TILEROW_BUILD_DIR", ROOT / "build")).resolve()
PAGES = ["README.md", *sorted(f"docs/{page.name}" for page in ROOT.glob("docs/*.md"))]


def blocks_of(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)


def examples_of(page, language):
    return [text for marked, text in blocks_of(page) if marked == language]


def pages_with(language):
    return [page for page in PAGES if examples_of(page, language)]


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def run_c(program, folder):
    (folder / "example.c").write_text(program)
    flags = [f"-I{ROOT / 'include'}", BUILD / "libtilerow.a", "-lm", "-pthread"]
    output_of("cc", "-Wall", "-Werror", folder / "example.c", *flags, "-o", folder / "example")
    return output_of(folder / "example")


def run_shell(page, folder):
    """Runs a page's commands in order, among the files that they name. Gives the paths after -o."""
    x = np.random.default_rng(0).normal(size=(40, 64)).astype(np.float32)
    for name, array in {"x": x, "r": -x, "w": x[0]}.items():
        np.save(folder / f"{name}.npy", array)
    save_file({"norm.weight": x[1]}, folder / "model.safetensors")
    for name in ("my_op.row", "gated.row"):
        (folder / name).write_text(examples_of("docs/language.md", "python")[0])
    (folder / "examples").symlink_to(ROOT / "examples")

    script = "".join(examples_of(page, "sh"))
    environment = os.environ | {"PATH": f"{BUILD}{os.pathsep}{os.environ['PATH']}"}
    output_of("sh", "-exc", script, cwd=folder, env=environment)
    return [folder / name for name in re.findall(r" -o (\S+)", script)]
