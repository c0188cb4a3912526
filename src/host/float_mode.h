// Enters the default floating-point mode (round to nearest, subnormals kept, no traps), and gives
// the caller's mode back with its flags as they were.
#ifndef TILEROW_HOST_FLOAT_MODE_H
#define TILEROW_HOST_FLOAT_MODE_H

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

#elif defined(__aarch64__)

// Writing either register can stall the core, so each is written only if it has to change.
#include <stdint.h>

typedef struct float_mode {
    uint64_t control; // FPCR, which is 0 in the default mode
    uint64_t flags;   // FPSR
} float_mode;

static inline float_mode float_mode_read(void) {
    float_mode mode;
    __asm__ volatile("mrs %0, fpcr" : "=r"(mode.control)::"memory");
    __asm__ volatile("mrs %0, fpsr" : "=r"(mode.flags)::"memory");
    return mode;
}

static inline float_mode float_mode_enter(void) {
    float_mode callers = float_mode_read();
    if (callers.control != 0)
        __asm__ volatile("msr fpcr, xzr" ::: "memory");
    return callers;
}

static inline void float_mode_leave(float_mode callers) {
    float_mode now = float_mode_read();
    if (now.control != callers.control)
        __asm__ volatile("msr fpcr, %0" ::"r"(callers.control) : "memory");
    if (now.flags != callers.flags)
        __asm__ volatile("msr fpsr, %0" ::"r"(callers.flags) : "memory");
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
