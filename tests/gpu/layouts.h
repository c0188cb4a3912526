// Other arrangements of a call's tensors.
#ifndef TESTS_GPU_LAYOUTS_H
#define TESTS_GPU_LAYOUTS_H

#include "support/calls.h"

// Each gives an empty tensor of the model's shape and type, which needs the general kernel.
tilerow_tensor at_an_odd_byte(tilerow_tensor model);
tilerow_tensor backwards(tilerow_tensor model);

// The call with copies of its arguments and with new outputs, all arranged by one of those.
op_call in_layout(op_call call, tilerow_tensor (*arrange)(tilerow_tensor));

// The call with new outputs, of the types that tilerow_result_dtype gives.
op_call with_default_types(op_call call);

#endif
