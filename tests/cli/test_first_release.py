"""A folder in the form of release 0.1.0 is still checked, and `tilerow new` renews it."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from command_line import refuse, succeed, tilerow


@pytest.fixture(autouse=True)
def package(private_folders):
    shutil.copytree(Path(__file__).with_name("first_release"), "made")
    files = {
        str(path.relative_to("made")): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in Path("made").rglob("*.*")
    }
    manifest = {"format": 1, "op": "centered", "chip": "wormhole", "tilerow": "0.1.0"}
    Path("made/tilerow.json").write_text(json.dumps(manifest | {"files": files}))


def test_it_is_checked_as_row_major_and_its_race_is_named():
    stages = json.loads(tilerow("check", "made", "--json", status=1).stdout)["stages"]
    assert [stage["status"] for stage in stages] == ["passed"] * 6 + ["failed"]
    assert stages[3]["detail"].endswith("calls, in bf16 and f32")
    assert "add_tiles_bcast_rows on 'cb_x' races with an earlier unary_bcast" in stages[6]["detail"]
    assert "`tilerow new`" in stages[6]["detail"]


def test_new_renews_it_without_force():
    assert "all 7 stages passed" in succeed("new", "made/op.row", "-o", "made")
    assert "kernels/lanes.h" in json.loads(Path("made/tilerow.json").read_text())["files"]


def test_new_keeps_a_file_of_the_users_that_has_the_name_of_a_new_one():
    Path("made/kernels/lanes.h").write_text("mine")
    assert "lanes.h: tilerow did not write it" in refuse("new", "made/op.row", "-o", "made")
