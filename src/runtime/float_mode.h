// Enters the default floating-point mode (round to nearest, subnormals kept, no traps), and gives
// the caller's mode back with its flags as they were.
#ifndef TILEROW_RUNTIME_FLOAT_MODE_H
#define TILEROW_RUNTIME_FLOAT_MODE_H

#if defined(__x86_64__)

// fegetenv would also save the x87 state, which no kernel uses, at the cost of a small op.
#include <xmmintrin.h>

typedef unsigned float_mode;

enum { MXCSR_DEFAULT = 0x1f80, MXCSR_FLAGS = 0x3f };

static inline float_mode float_mode_enter(void) {
    float_mode callers = _mm_getcsr();
    if ((callers & ~(unsigned)MXCSR_FLAGS) != MXCSR_DEFAULT)
        _mm_setcsr(MXCSR_DEFAULT);
    return callers;
}

static inline void float_mode_leave(float_mode callers) {
    if (_mm_getcsr() != callers)
        _mm_setcsr(callers);
}

#else

#include <fenv.h>

typedef fenv_t float_mode;

static inline float_mode float_mode_enter(void) {
    float_mode callers;
    fegetenv(&callers);
    fesetenv(FE_DFL_ENV);
    return callers;
}

static inline void float_mode_leave(float_mode callers) {
    fesetenv(&callers);
}

#endif

#endif
