"""Made-up inputs, on which a right kernel is close to the exact result and a wrong one is not.

A row has one sign, so that its sum does not cancel. Its values lie in two clusters of unequal size,
so that its mean is no near tie with any of them, and its odd moments are not zero. Inputs of one
shape agree on each element's cluster, so that their products do not cancel either.

A gradient's d_RESULT agrees on only half of them. If it agreed on all, a norm's gradient would be
little but cancellation; if on none, the term with the sum of their products would be too small to
show.
"""

import math
import random
import struct
from array import array

# Neighbouring rows differ, which shows a broadcast that is turned or a row that is misplaced.
ROW_SCALES = (1.0, 0.5, -1.0, 2.0, 0.25)
LOW_LEVELS = 160  # of 256
# A kernel that rounds a row to 11 bits of this, as the FPU's subtraction does, errs by 0.5. The
# bound there is 2% of OUTLIER / sqrt(width), so that fault shows in any row wider than 1,700.
OUTLIER = 1024
# By row: of either sign, and in the columns that a kernel would take a shift from.
OUTLIER_COLUMNS = {0: 0, 2: 0, 5: -1}
# A long row has each level many times. Only a value beyond them all shows which part of the row a
# maximum came from. Those for an index stay the largest and the smallest beside any weights.
EXTREMES = (3.5, 0.375)
EXTREMES_FOR_AN_INDEX = (24, -20)


def _level_tables(scale: float) -> list[bytes]:
    """The two bytes of each level's bf16. Every 32 levels cover a cluster once."""
    values = [(0.5 if level < LOW_LEVELS else 2) * (1 + level % 32 / 64) for level in range(256)]
    packed = struct.pack("<256f", *(scale * value for value in values))
    return [packed[2::4], packed[3::4]]


TABLES = [_level_tables(scale) for scale in ROW_SCALES]


def _levels(count: int, position: int, agrees_on_half: bool) -> bytes:
    shared = int.from_bytes(random.Random(count).randbytes(count), "little")
    own = int.from_bytes(random.Random(f"{count} {position}").randbytes(count), "little")
    own_bits = b"\x1f" * count
    if agrees_on_half:
        own_bits = random.Random(-position).randbytes(count).translate(b"\x1f\xff" * 128)
    return (shared ^ (own & int.from_bytes(own_bits, "little"))).to_bytes(count, "little")


def make_elements(
    shape: tuple[int, ...], format: str, position: int, agrees_on_half: bool = False
) -> bytes:
    """Little-endian f32 values, for the parameter at `position`. They are bf16 unless it is f32."""
    count, width = math.prod(shape), shape[-1]
    levels = _levels(count, position, agrees_on_half)
    rows = [levels[start : start + width] for start in range(0, count, width)]
    elements = bytearray(
        random.Random(position).randbytes(4 * count) if format == "f32" else 4 * count
    )
    for byte in range(2):
        elements[2 + byte :: 4] = b"".join(
            row.translate(TABLES[i % len(TABLES)][byte]) for i, row in enumerate(rows)
        )
    return bytes(elements)


def place_outliers(elements: bytes, width: int) -> bytes:
    values = array("f", elements)
    for row, column in OUTLIER_COLUMNS.items():
        if row * width < len(values):
            values[row * width + column % width] = OUTLIER * ROW_SCALES[row % len(ROW_SCALES)]
    return values.tobytes()


def place_extremes(elements: bytes, width: int, extremes: tuple[float, float]) -> bytes:
    """Anywhere in each row. Every fourth row has them twice, for a tie."""
    values, chooser = array("f", elements), random.Random(width)
    for row in range(len(values) // width):
        columns = chooser.sample(range(width), min(width, 2 if row % 4 else 4))
        for i, column in enumerate(columns):
            values[row * width + column] = extremes[i % 2] * ROW_SCALES[row % len(ROW_SCALES)]
    return values.tobytes()


def make_labels(rows: int, width: int, position: int) -> bytes:
    """Columns of the row: its last, then any. None is 0, which as a length would leave nothing."""
    chooser = random.Random(position)
    labels = [chooser.randrange(1, width) if row else width - 1 for row in range(rows)]
    return array("f", labels).tobytes()


def make_scalar(position: int) -> float:
    """Far from any usual default, so that a kernel that ignores it is wrong."""
    return 0.125 * (position + 1)
