// The ops that the shared tests call by their names. The library's own functions would not pass
// through on_device.c. CMakeLists.txt lists them for the linker.
#include "support/calls.h"

__typeof__(tilerow_argmax) __wrap_tilerow_argmax;
__typeof__(tilerow_centralize) __wrap_tilerow_centralize;
__typeof__(tilerow_cross_entropy) __wrap_tilerow_cross_entropy;
__typeof__(tilerow_kl_divergence) __wrap_tilerow_kl_divergence;
__typeof__(tilerow_quantize_fp8) __wrap_tilerow_quantize_fp8;
__typeof__(tilerow_rms_norm) __wrap_tilerow_rms_norm;

#define TENSORS(...) \
    (const tilerow_tensor *[]){__VA_ARGS__}, COUNT(((const tilerow_tensor *[]){__VA_ARGS__}))

tilerow_status __wrap_tilerow_argmax(const tilerow_context *context, const tilerow_tensor *x,
                                     const tilerow_tensor *out) {
    return tilerow_op_run(context, builtin("argmax"), TENSORS(x), TENSORS(out));
}

tilerow_status __wrap_tilerow_centralize(const tilerow_context *context, const tilerow_tensor *x,
                                         const tilerow_tensor *out) {
    return tilerow_op_run(context, builtin("centralize"), TENSORS(x), TENSORS(out));
}

tilerow_status __wrap_tilerow_cross_entropy(const tilerow_context *context, const tilerow_tensor *x,
                                            const tilerow_tensor *label, double ignore_index,
                                            double label_smoothing, double z_loss,
                                            const tilerow_tensor *out) {
    const tilerow_tensor numbers[] = {tilerow_number(&ignore_index),
                                      tilerow_number(&label_smoothing), tilerow_number(&z_loss)};
    return tilerow_op_run(context, builtin("cross_entropy"),
                          TENSORS(x, label, &numbers[0], &numbers[1], &numbers[2]), TENSORS(out));
}

tilerow_status __wrap_tilerow_kl_divergence(const tilerow_context *context, const tilerow_tensor *x,
                                            const tilerow_tensor *target,
                                            const tilerow_tensor *out) {
    return tilerow_op_run(context, builtin("kl_divergence"), TENSORS(x, target), TENSORS(out));
}

tilerow_status __wrap_tilerow_quantize_fp8(const tilerow_context *context, const tilerow_tensor *x,
                                           const tilerow_tensor *out_values,
                                           const tilerow_tensor *out_scale) {
    return tilerow_op_run(context, builtin("quantize_fp8"), TENSORS(x),
                          TENSORS(out_values, out_scale));
}

tilerow_status __wrap_tilerow_rms_norm(const tilerow_context *context, const tilerow_tensor *x,
                                       const tilerow_tensor *weight, double eps,
                                       const tilerow_tensor *out) {
    const tilerow_tensor number = tilerow_number(&eps);
    return tilerow_op_run(context, builtin("rms_norm"), TENSORS(x, weight, &number), TENSORS(out));
}
