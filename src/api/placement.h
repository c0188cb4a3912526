// From the caller's placement to the forms that a call's tensors have on a chip.
#ifndef TILEROW_API_PLACEMENT_H
#define TILEROW_API_PLACEMENT_H

#include "call/layout.h"
#include "tensix/program/tensors.h"

// The placement of the functions that take none: row-major, and interleaved.
tilerow_status placement_of_rows(const tilerow_op *op, tilerow_chip chip, tilerow_dtype dtype,
                                 tilerow_placement *placement);

// Checks what depends on neither the op nor the shape. `name` is the op's, for messages.
tilerow_status placement_check(const char *name, const tilerow_placement *placement);

static inline enum tensor_layout placement_layout(const tilerow_placement *placement) {
    return placement->layout == TILEROW_TILE ? LAYOUT_TILE : LAYOUT_ROW_MAJOR;
}

// Fills in all of `tensors` but the shape, which it has already. `arguments` are those of a
// simulation, or NULL. It fails the arena for a wrong name in the placement.
void placement_apply(struct arena *arena, const tilerow_placement *placement, const tilerow_op *op,
                     const struct layout *arguments, struct tensors *tensors);

#endif
