// The public helpers that make tensor views.
#include <tilerow.h>

tilerow_tensor tilerow_dense(const void *data, tilerow_dtype dtype, int rank,
                             const int64_t *shape) {
    tilerow_tensor tensor = {
        .data = (void *)(uintptr_t)data, .dtype = (int32_t)dtype, .rank = rank};
    if (rank > 0 && !shape)
        tensor.rank = -1;
    // Unsigned, since the sizes are unchecked as yet and their product may overflow.
    uint64_t stride = 1;
    for (int axis = tensor.rank <= TILEROW_MAX_RANK ? tensor.rank : 0; axis > 0; axis--) {
        tensor.shape[axis - 1] = shape[axis - 1];
        tensor.strides[axis - 1] = (int64_t)stride;
        stride *= (uint64_t)shape[axis - 1];
    }
    return tensor;
}

tilerow_tensor tilerow_matrix(const void *data, tilerow_dtype dtype, int64_t rows, int64_t width) {
    return tilerow_dense(data, dtype, 2, (int64_t[]){rows, width});
}

tilerow_tensor tilerow_vector(const void *data, tilerow_dtype dtype, int64_t length) {
    return tilerow_dense(data, dtype, 1, &length);
}

tilerow_tensor tilerow_number(const double *value) {
    return tilerow_dense(value, TILEROW_F64, 0, NULL);
}
