"""A tensor's elements as DRAM holds them: in its type, and in rows or in tiles."""

import math
import struct
from array import array
from collections.abc import Iterator, Sequence

import bfloat8
import fake_ttnn as ttnn

SIDE, FACE_SIDE = ttnn.TILE_SIZE, 16
WHOLE_TYPE_CODES = {ttnn.int32: "i", ttnn.uint32: "I"}
# As a label, it is beyond every row.
WHOLE_PADDING = 0x7FC00000


def _tile_places(tensor: ttnn.Tensor) -> Iterator[tuple[slice, slice]]:
    """Pairs of the same elements, in rows and in tiles. Each has one from every tile of a row."""
    *batch, height, width = tensor.shape if len(tensor.shape) > 1 else (1, *tensor.shape)
    padded_height, padded_width = tensor.padded_shape[-2:]
    for row in range(math.prod(batch) * height):
        tile_row, y = divmod(row // height * padded_height + row % height, SIDE)
        for x in range(min(width, SIDE)):
            face = 2 * (y // FACE_SIDE) + x // FACE_SIDE
            start = tile_row * SIDE * padded_width
            start += (face * FACE_SIDE + y % FACE_SIDE) * FACE_SIDE + x % FACE_SIDE
            stop = start + len(range(x, width, SIDE)) * SIDE**2
            yield slice(row * width + x, (row + 1) * width, SIDE), slice(start, stop, SIDE**2)


def to_pages(tensor: ttnn.Tensor) -> bytes:
    """Nothing for a result, which the model poisons. Padding is NaN, so that a leak shows."""
    content = tensor.content
    if content is None:
        return b""
    if isinstance(content, float):
        (bits,) = struct.unpack("<I", array("f", [content]).tobytes())
        if tensor.dtype == ttnn.bfloat16:
            bits += 0x7FFF + (bits >> 16 & 1)
        content = struct.pack("<I", bits) * math.prod(tensor.shape)
    if tensor.layout == ttnn.TILE_LAYOUT:
        rows, tiles = array("f", content), array("f", [math.nan]) * math.prod(tensor.padded_shape)
        for in_rows, in_tiles in _tile_places(tensor):
            tiles[in_tiles] = rows[in_rows]
        content = tiles.tobytes()
    if tensor.dtype == ttnn.bfloat8_b:
        return bfloat8.encode(array("f", content))
    if tensor.dtype in WHOLE_TYPE_CODES:
        wholes = [WHOLE_PADDING if math.isnan(x) else int(x) for x in array("f", content)]
        return array(WHOLE_TYPE_CODES[tensor.dtype], wholes).tobytes()
    return content if tensor.dtype == ttnn.float32 else array("H", content)[1::2].tobytes()


def from_pages(tensor: ttnn.Tensor, pages: bytes) -> Sequence[float]:
    """Its elements row by row, without padding."""
    if tensor.dtype == ttnn.bfloat16:
        halves = array("H", bytes(2 * len(pages)))
        halves[1::2] = array("H", pages)
        pages = halves.tobytes()
    if tensor.dtype == ttnn.bfloat8_b:
        pages = bfloat8.decode(pages).tobytes()
    values = array(WHOLE_TYPE_CODES.get(tensor.dtype, "f"), pages)
    if tensor.layout == ttnn.ROW_MAJOR_LAYOUT:
        return values
    rows = array(values.typecode, [0]) * math.prod(tensor.shape)
    for in_rows, in_tiles in _tile_places(tensor):
        rows[in_rows] = values[in_tiles]
    return rows
