"""bfloat8_b. A tile has the exponents of its 64 runs of 16 elements, and then a byte for each."""

import math
from array import array
from collections.abc import Sequence

RUN, RUNS_IN_A_TILE = 16, 64
TILE_ELEMENTS = RUN * RUNS_IN_A_TILE
SIGN, LARGEST = 0x80, 0x7F
# An element is its 7 bits, times 2 to the power of its run's exponent less this.
EXPONENT_OF_ONE = 127 + 6


def _encode_run(values: Sequence[float]) -> tuple[int, list[int]]:
    """The format has no NaN, so padding becomes as large as it can without harm to the others."""
    sizes = [abs(value) for value in values if not math.isnan(value)]
    if not sizes:
        return 0xFE, [LARGEST] * len(values)
    exponent = max(math.frexp(max(sizes))[1] + 126, 0) if any(sizes) else 0
    step = math.ldexp(1, exponent - EXPONENT_OF_ONE)
    return exponent, [
        LARGEST
        if math.isnan(value)
        else min(round(abs(value) / step), LARGEST) + SIGN * (value < 0)
        for value in values
    ]


def _decode_run(exponent: int, elements: Sequence[int]) -> list[float]:
    step = math.ldexp(1, exponent - EXPONENT_OF_ONE) if exponent < 0xFF else math.nan
    return [step * (SIGN - element if element & SIGN else element) for element in elements]


def encode(tiles: Sequence[float]) -> bytes:
    encoded = bytearray()
    for tile in range(0, len(tiles), TILE_ELEMENTS):
        runs = [_encode_run(tiles[i : i + RUN]) for i in range(tile, tile + TILE_ELEMENTS, RUN)]
        encoded.extend(exponent for exponent, _ in runs)
        encoded.extend(element for _, elements in runs for element in elements)
    return bytes(encoded)


def decode(tiles: bytes) -> "array[float]":
    values = array("f")
    for tile in range(0, len(tiles), RUNS_IN_A_TILE + TILE_ELEMENTS):
        for run in range(RUNS_IN_A_TILE):
            start = tile + RUNS_IN_A_TILE + RUN * run
            values.extend(_decode_run(tiles[tile + run], tiles[start : start + RUN]))
    return values


def rounded(elements: bytes, width: int) -> bytes:
    """Rows of f32 values, as a tensor of this type would hold them."""
    values, held = array("f", elements), array("f")
    for row in range(0, len(values), width):
        for start in range(row, row + width, RUN):
            held.extend(_decode_run(*_encode_run(values[start : min(start + RUN, row + width)])))
    return held.tobytes()
