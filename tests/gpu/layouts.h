// Layouts that send a call to the general kernel.
#ifndef TESTS_GPU_LAYOUTS_H
#define TESTS_GPU_LAYOUTS_H

#include "support/calls.h"

// Each gives an empty tensor of the model's shape and type.
tilerow_tensor at_an_odd_byte(tilerow_tensor model);
tilerow_tensor backwards(tilerow_tensor model);

// The call with copies of its arguments and with new outputs, all arranged by one of those.
op_call in_layout(op_call call, tilerow_tensor (*arrange)(tilerow_tensor));

#endif
