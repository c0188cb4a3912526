"""The whole run shares private caches, which child processes inherit."""

import pytest
import torch


@pytest.fixture(scope="session", autouse=True)
def private_caches(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TILEROW_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TORCHINDUCTOR_CACHE_DIR", str(tmp_path_factory.mktemp("inductor")))
        yield


@pytest.fixture(autouse=True)
def same_random_numbers():
    """PyTorch seeds itself anew in each process."""
    torch.manual_seed(0)
