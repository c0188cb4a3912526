"""The widths at which ops are run. Each width, type and layout costs a compilation."""

import packages
from calls import Form

FORMATS = ["bf16", "f32"]
LAYOUTS = ["tile", "row_major"]
# Two blocks of tiles, of which the second is shorter and ends within a face of its last tile.
NARROW = 587
# These end within a tile's second face.
WIDE = [1024 * k + 21 for k in (2, 3, 4, 5, 6, 8, 10, 12, 16, 24)]
# For a mode whose widths all lie between two of those.
WIDE += [width + 512 for width in WIDE]


def mode_of(plan):
    if plan["mode"] == "streamed":
        return "streamed"
    return "resident" if plan["keeps_values"] else "recomputing"


def first_wide(op, mode, format, layout, chip):
    """The first wide row that is planned in that mode on one core, or None."""
    for width in WIDE:
        if mode_of(packages.plan(op, (32, width), Form(format, layout), chip, cores=1)) == mode:
            return width
    return None
