// Whether strided tensors share memory. Views that interleave without touching do not.
#ifndef TILEROW_CALL_OVERLAP_H
#define TILEROW_CALL_OVERLAP_H

#include <stdbool.h>
#include <tilerow.h>

// The addresses from a tensor's lowest byte to just past its highest. Equal for an empty tensor.
struct extent {
    uintptr_t low;
    uintptr_t high;
};

// These take tensors that are not empty, and say "yes" too where the strides are so tangled that
// finding out would take long.
bool tensors_overlap(const tilerow_tensor *a, struct extent a_extent, const tilerow_tensor *b,
                     struct extent b_extent);
bool tensor_overlaps_itself(const tilerow_tensor *tensor);

#endif
