// The header must compile as C++, stand alone, and give its functions C linkage.
#include <tilerow.h>

#include <type_traits>

// This conflicts with the header unless that has declared it with C linkage too.
extern "C" const char *tilerow_version(void);

static_assert(std::is_standard_layout<tilerow_tensor>::value, "a tensor is a plain view");
static_assert(std::is_trivially_copyable<tilerow_tensor>::value, "a tensor is a plain view");

tilerow_status normalize_in_place(float *data, int64_t rows, int64_t width) {
    const tilerow_tensor x = tilerow_matrix(data, TILEROW_F32, rows, width);
    return tilerow_layer_norm(nullptr, &x, nullptr, nullptr, 1e-5, &x);
}
