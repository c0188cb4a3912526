"""The checker lays a tiled tensor out in DRAM as TTNN does."""

import importlib

import numpy as np
import pytest

from command_line import REPOSITORY, random_array

SHAPES = [(40,), (32, 32), (1, 1), (2, 37, 72), (3, 2, 5, 7), (2, 64, 96)]


@pytest.fixture
def pages(monkeypatch):
    monkeypatch.syspath_prepend(REPOSITORY / "src" / "tensix" / "check")
    return importlib.import_module("pages")


def tiled_tensor(ttnn, shape, dtype, content):
    device = ttnn.Device(ttnn.CHIPS["wormhole"], ttnn.CoreCoord(1, 1))
    return ttnn.Tensor(ttnn.Shape(shape), dtype, ttnn.TILE_LAYOUT, device, content=content)


def as_tiles(x):
    x = x.reshape(-1, *np.atleast_2d(x).shape[-2:])
    x = np.pad(x, [(0, 0), (0, -x.shape[1] % 32), (0, -x.shape[2] % 32)], constant_values=np.nan)
    return x.reshape(-1, 2, 16, x.shape[2] // 32, 2, 16).transpose(0, 3, 1, 4, 2, 5).ravel()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
def test_tiles_have_four_faces_and_are_padded_with_nan(pages, shape):
    x = random_array(*shape)
    tensor = tiled_tensor(pages.ttnn, shape, pages.ttnn.float32, x.tobytes())
    expected = as_tiles(x)
    np.testing.assert_array_equal(np.frombuffer(pages.to_pages(tensor), np.float32), expected)
    assert (tensor.pages, tensor.page_bytes) == (expected.size // 1024, 4096)
    np.testing.assert_array_equal(pages.from_pages(tensor, expected.tobytes()), x.ravel())


def test_a_number_is_spread_over_bf16_tiles_but_not_their_padding(pages):
    tensor = tiled_tensor(pages.ttnn, (1, 40), pages.ttnn.bfloat16, 1.5)
    stored = pages.to_pages(tensor)
    widened = (np.frombuffer(stored, np.uint16).astype(np.uint32) << 16).view(np.float32)
    np.testing.assert_array_equal(widened, as_tiles(np.full((1, 40), 1.5)))
    assert list(pages.from_pages(tensor, stored)) == [1.5] * 40
