"""Every test runs in a folder of its own, with a private kernel cache."""

import pytest

pytest.register_assert_rewrite("command_line")


@pytest.fixture(autouse=True)
def private_folders(tmp_path, tmp_path_factory, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TILEROW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
