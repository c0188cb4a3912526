"""The checker lays a tiled tensor out, in DRAM and in shards, as TTNN does."""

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


def test_bfloat8_has_its_exponents_first_and_then_a_sign_and_7_bits_for_each_element(pages):
    x = np.zeros((32, 32), np.float32)
    x[0, :3] = 3, -0.5, 1 / 32
    x[0, 16] = -0.25
    tensor = tiled_tensor(pages.ttnn, x.shape, pages.ttnn.bfloat8_b, x.tobytes())
    expected = np.zeros(1088, np.uint8)
    expected[[0, 16]] = 128, 125
    expected[[64, 65, 66, 64 + 256]] = 96, 0x80 + 16, 1, 0x80 + 64
    assert pages.to_pages(tensor) == expected.tobytes()
    np.testing.assert_array_equal(pages.from_pages(tensor, expected.tobytes()), x.ravel())


def test_the_padding_of_bfloat8_leaves_a_ragged_row_its_bits(pages):
    x = random_array(5, 21)
    held = pages.bfloat8.rounded(x.tobytes(), 21)
    np.testing.assert_allclose(np.frombuffer(held, np.float32), x.ravel(), atol=abs(x).max() / 127)
    tensor = tiled_tensor(pages.ttnn, x.shape, pages.ttnn.bfloat8_b, held)
    assert pages.from_pages(tensor, pages.to_pages(tensor)).tobytes() == held


def test_labels_are_stored_as_whole_numbers(pages):
    labels = np.float32([[70001], [-100]])
    tensor = tiled_tensor(pages.ttnn, labels.shape, pages.ttnn.int32, labels.tobytes())
    stored = pages.to_pages(tensor)
    assert np.frombuffer(stored, np.int32)[[0, 16]].tolist() == [70001, -100]
    assert list(pages.from_pages(tensor, stored)) == [70001, -100]


@pytest.mark.parametrize(
    ("by", "shard", "orientation", "expected"),
    [
        ("height", (64, 96), "ROW_MAJOR", {(1, 0): "012345", (2, 0): "678..."}),
        ("width", (96, 32), "COL_MAJOR", {(1, 0): "036", (1, 1): "147", (1, 2): "258"}),
        (
            "block",
            (64, 64),
            "ROW_MAJOR",
            {(1, 0): "0134", (2, 0): "2.5.", (1, 1): "67..", (2, 1): "8..."},
        ),
        (
            "block",
            (64, 64),
            "COL_MAJOR",
            {(1, 0): "0134", (1, 1): "2.5.", (2, 0): "67..", (2, 1): "8..."},
        ),
    ],
)
def test_shards_are_dealt_in_their_orientation(pages, by, shard, orientation, expected):
    shards = importlib.import_module("shards")
    tensor = tiled_tensor(pages.ttnn, (70, 90), pages.ttnn.bfloat16, None)
    tensor.config = shards.memory_config(shards.Sharding(by, shard, ((1, 0, 3, 2),), orientation))
    found = {
        core: "".join("." if page == shards.NO_PAGE else str(page) for page in held)
        for core, held in shards.pages_by_core(tensor).items()
    }
    assert found == expected
