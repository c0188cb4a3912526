// How a reduction joins two terms.
#ifndef TILEROW_GPU_KERNEL_COMBINE_H
#define TILEROW_GPU_KERNEL_COMBINE_H

enum combine { COMBINE_ADD, COMBINE_MAXIMUM, COMBINE_MINIMUM };

INLINE float combine_f32(enum combine how, float a, float b) {
    if (how == COMBINE_ADD)
        return a + b;
    return how == COMBINE_MAXIMUM ? maximum_f32(a, b) : minimum_f32(a, b);
}

INLINE double combine_f64(enum combine how, double a, double b) {
    if (how == COMBINE_ADD)
        return a + b;
    return how == COMBINE_MAXIMUM ? maximum_f64(a, b) : minimum_f64(a, b);
}

#endif
