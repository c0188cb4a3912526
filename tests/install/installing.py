"""What the tests of the installs share."""

import re
import subprocess
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
CONSUMER = Path(__file__).with_name("consumer")
HEADER = (REPOSITORY / "include" / "tilerow.h").read_text()
VERSION = ".".join(re.findall(r"#define TILEROW_VERSION_\w+ (\d+)", HEADER))


def run(*words, **keywords):
    """Return the standard output of a command that succeeds."""
    done = subprocess.run(words, capture_output=True, text=True, check=False, **keywords)
    assert done.returncode == 0, f"{words}\n{done.stdout[-4000:]}\n{done.stderr[-4000:]}"
    return done.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


def check_command(command):
    """`new` runs every stage of `check` too, so it needs all that the command carries."""
    assert run(command, "--version") == f"tilerow {VERSION}\n"
    Path("spread.row").write_text("def spread(x):\n    return max(x) - min(x)\n")
    run(command, "new", "spread.row", "-o", "spread")
    assert Path("spread/log.jsonl").read_text().count('"status": "passed"') == 7
