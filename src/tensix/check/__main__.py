"""Runs the stages on a package, for the tilerow command, which presents the outcomes.

Its arguments are the package's folder, the command's own path and a folder to work in. It leaves
outcomes.json there: a [status, detail] for each stage, in order.
"""

import json
import sys
from pathlib import Path

PYTHON_TOO_OLD = 3

if sys.version_info < (3, 10):  # noqa: UP036
    sys.exit(PYTHON_TOO_OLD)

from stages import run_stages  # noqa: E402

folder, command, work = sys.argv[1:]
try:
    outcomes = run_stages(Path(folder).resolve(), command, Path(work))
except KeyboardInterrupt:
    sys.exit(1)
Path(work, "outcomes.json").write_text(json.dumps(outcomes), encoding="ascii")
