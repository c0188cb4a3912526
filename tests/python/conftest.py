"""The whole run shares one private kernel cache, which child processes inherit."""

import numpy as np
import pytest

pytest.register_assert_rewrite("support", "random_programs", "respellings", "tensix_support")
pytest.register_assert_rewrite("gradient_checks")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILEROW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def x(rng):
    return rng.standard_normal((5, 37)).astype(np.float32)
