// The element types' sizes and names.
#include "base/formats.h"

#include <tilerow.h>

_Static_assert((int)FORMAT_F32 == TILEROW_F32 && (int)FORMAT_BF16 == TILEROW_BF16 &&
                   (int)FORMAT_F16 == TILEROW_F16 && (int)FORMAT_F64 == TILEROW_F64 &&
                   (int)FORMAT_F8_E4M3 == TILEROW_F8_E4M3 &&
                   (int)FORMAT_F8_E5M2 == TILEROW_F8_E5M2 && (int)FORMAT_I8 == TILEROW_I8 &&
                   (int)FORMAT_U8 == TILEROW_U8 && (int)FORMAT_I32 == TILEROW_I32 &&
                   (int)FORMAT_I64 == TILEROW_I64 && (int)FORMAT_BOOL == TILEROW_BOOL,
               "a tilerow_dtype is passed wherever a format is taken");

const char *tilerow_dtype_name(tilerow_dtype dtype) {
    static const char *const names[FORMAT_END] = {
        [TILEROW_F32] = "f32", [TILEROW_BF16] = "bf16",       [TILEROW_F16] = "f16",
        [TILEROW_F64] = "f64", [TILEROW_F8_E4M3] = "f8_e4m3", [TILEROW_F8_E5M2] = "f8_e5m2",
        [TILEROW_I8] = "i8",   [TILEROW_U8] = "u8",           [TILEROW_I32] = "i32",
        [TILEROW_I64] = "i64", [TILEROW_BOOL] = "bool"};
    return (unsigned)dtype < FORMAT_END ? names[dtype] : NULL;
}

size_t tilerow_dtype_size(tilerow_dtype dtype) {
    return tilerow_dtype_name(dtype) ? (size_t)format_size((int)dtype) : 0;
}

tilerow_dtype tilerow_result_dtype(const tilerow_result_info *result, tilerow_dtype first) {
    if (!result || !tilerow_dtype_name(first))
        return 0;
    if (result->cast)
        return (tilerow_dtype)result->cast;
    if (format_computes_in_f64((int)first))
        return TILEROW_F64;
    return result->at_least_f32 || format_is_fp8((int)first) ? TILEROW_F32 : first;
}
