"""Every install starts from a copy of the working tree, away from the checkout.

Each builds the library afresh. With ccache, only the first compiles the kernels, because all use
the same compiler, flags and generator, in a folder build/ at the top of their copy.
"""

import os
import shutil

import pytest

pytest.register_assert_rewrite("installing")

from installing import REPOSITORY, run  # noqa: E402


@pytest.fixture(scope="session", autouse=True)
def clean_environment(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("TILEROW_", "MAKE", "MFLAGS", "PYTHONPATH", "LD_LIBRARY_PATH")):
                patch.delenv(name)
        patch.setenv("TILEROW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TMPDIR", str(tmp_path_factory.mktemp("temporary")))
        patch.setenv("CC", os.environ.get("CC", "cc"))
        patch.setenv("CMAKE_GENERATOR", "Unix Makefiles")
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
        patch.setenv("CMAKE_BUILD_PARALLEL_LEVEL", jobs)
        patch.setenv("SKBUILD_BUILD_DIR", "build")
        patch.setenv("CMAKE_ARGS", "-DTILEROW_WERROR=ON")
        if shutil.which("ccache"):
            patch.setenv("CMAKE_C_COMPILER_LAUNCHER", "ccache")
            patch.setenv("CCACHE_BASEDIR", str(tmp_path_factory.getbasetemp()))
        yield


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def copy_source(tmp_path_factory):
    """Copies what `git add --all` would commit."""
    listing = run("git", "ls-files", "-z", "-co", "--exclude-standard", cwd=REPOSITORY)
    names = [name for name in listing.split("\0") if (REPOSITORY / name).is_file()]

    def copy():
        folder = tmp_path_factory.mktemp("source")
        for name in names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(REPOSITORY / name, folder / name)
        return folder

    return copy
