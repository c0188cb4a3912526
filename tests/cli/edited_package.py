"""Edits the package in the folder `made`, and checks it, with `scratch` for temporary files."""

import json
import os
import re
from pathlib import Path

from command_line import snapshot, tilerow

NO_COMPILER = {"CXX": "./absent"}


def edit(name, pattern, replacement):
    path = Path("made", name)
    text, count = re.subn(pattern, replacement, path.read_text())
    assert count > 0
    path.write_text(text)


def environment(**settings):
    return os.environ | {"TMPDIR": "scratch"} | settings


def check(status=1, **settings):
    """Return the report of a check, which must leave nothing behind."""
    before = snapshot()
    done = tilerow("check", "made", "--json", status=status, env=environment(**settings))
    assert snapshot() == before
    assert not os.listdir("scratch")
    return json.loads(done.stdout)


def failure_at(name, **settings):
    report = check(**settings)
    assert report["status"] == "failed"
    first = next(stage for stage in report["stages"] if stage["status"] != "passed")
    assert (first["name"], first["status"]) == (name, "failed"), first["detail"]
    return first["detail"]
