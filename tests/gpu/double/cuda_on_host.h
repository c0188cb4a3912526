// The little of CUDA that the kernels use, for the host's C++ compiler. See warps.h.
#include "warps.h"

static const warps_host *host;

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
#define __shared__ static
#define threadIdx (host->thread)
#define blockIdx (host->block)
#define blockDim (host->block_size)
#define gridDim (host->grid_size)

struct alignas(16) uint4 {
    unsigned x, y, z, w;
};

struct alignas(16) double2 {
    double x, y;
};

template <typename to, typename from> static inline to same_bits(from value) {
    to result = 0;
    __builtin_memcpy(&result, &value, sizeof value < sizeof result ? sizeof value : sizeof result);
    return result;
}

#define __cvta_global_to_generic(address) (address)
#define __ldcs(address) (*(address))
#define __uint_as_float same_bits<float, unsigned>
#define __float_as_uint same_bits<unsigned, float>
#define __longlong_as_double same_bits<double, long long>
#define __double_as_longlong same_bits<long long, double>
#define __fmul_rn(a, b) ((a) * (b))
#define __dmul_rn(a, b) ((a) * (b))

#define __syncthreads() host->meet(MEET_BLOCK, 0, 0)
#define __syncwarp() host->meet(MEET_WARP, 0, 0)
#define __any_sync(mask, holds) host->meet(MEET_ANY, 0, holds)
#define __shfl_xor_sync(mask, value, distance) \
    same_bits<decltype(value)>(                \
        host->meet(MEET_SHUFFLE, distance, same_bits<unsigned long long>(value)))

// With no __CUDA_ARCH__, the prelude has two instructions of PTX: from f16, and to it.
static inline void convert(const char *instruction, float &value, unsigned short &bits) {
    if (instruction[sizeof "\"cvt." - 1] == 'f')
        value = host->widen_f16(bits);
    else
        bits = host->narrow_to_f16(value);
}

#define asm(...) convert(#__VA_ARGS__, value, bits)

#define OVERLOADED(name)                                                                  \
    template <typename... rest> static inline float name(float first, rest... others) {   \
        return __builtin_##name##f(first, others...);                                     \
    }                                                                                     \
    template <typename... rest> static inline double name(double first, rest... others) { \
        return __builtin_##name(first, others...);                                        \
    }

OVERLOADED(erf)
OVERLOADED(exp)
OVERLOADED(expm1)
OVERLOADED(fabs)
OVERLOADED(fma)
OVERLOADED(log)
OVERLOADED(log1p)
OVERLOADED(pow)
OVERLOADED(rint)
OVERLOADED(sqrt)
OVERLOADED(tanh)

// As in PTX, -0 is below +0.
template <typename number> static inline number fmax(number a, number b) {
    return a > b || (a == b && !__builtin_signbit(a)) ? a : b;
}

template <typename number> static inline number fmin(number a, number b) {
    return a < b || (a == b && __builtin_signbit(a)) ? a : b;
}

#define fmaxf fmax
#define fminf fmin
