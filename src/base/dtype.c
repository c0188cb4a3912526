// The element types' sizes and names.
#include "base/float_formats.h"

#include <tilerow.h>

_Static_assert((int)FORMAT_F32 == TILEROW_F32 && (int)FORMAT_BF16 == TILEROW_BF16 &&
                   (int)FORMAT_F16 == TILEROW_F16 && (int)FORMAT_F64 == TILEROW_F64,
               "a tilerow_dtype is passed wherever a format is taken");

const char *tilerow_dtype_name(tilerow_dtype dtype) {
    static const char *const names[] = {[TILEROW_F32] = "f32",
                                        [TILEROW_BF16] = "bf16",
                                        [TILEROW_F16] = "f16",
                                        [TILEROW_F64] = "f64"};
    return (unsigned)dtype <= TILEROW_F64 ? names[dtype] : NULL;
}

size_t tilerow_dtype_size(tilerow_dtype dtype) {
    return tilerow_dtype_name(dtype) ? (size_t)format_size((int)dtype) : 0;
}
