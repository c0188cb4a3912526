#include "cpu/run/isa.h"

#include <limits.h>
#if defined(__x86_64__)
#include <cpuid.h>
#endif

const char *tilerow_isa_name(tilerow_isa isa) {
    static const char *const names[ISA_COUNT] = {
        [TILEROW_ISA_AUTO] = "auto",         [TILEROW_ISA_EVALUATOR] = "evaluator",
        [TILEROW_ISA_PORTABLE] = "portable", [TILEROW_ISA_AVX2] = "avx2",
        [TILEROW_ISA_AVX512] = "avx512",     [TILEROW_ISA_AVX512_BF16] = "avx512_bf16",
        [TILEROW_ISA_NEON] = "neon"};
    return (unsigned)isa < ISA_COUNT ? names[isa] : NULL;
}

#if defined(__x86_64__)

static bool has_all(unsigned word, unsigned bits) {
    return (word & bits) == bits;
}

// Each x86 set includes those before it. The operating system must also save its registers.
static tilerow_isa detect(void) {
    enum { SAVES_YMM = 0x06, SAVES_ZMM = 0xe6, AVX512_BF16 = 1 << 5 };
    unsigned eax = 0;
    unsigned ebx = 0;
    unsigned ecx = 0;
    unsigned edx = 0;
    unsigned saved = 0;
    if (!__get_cpuid(1, &eax, &ebx, &ecx, &edx) ||
        !has_all(ecx, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C))
        return TILEROW_ISA_PORTABLE;
    __asm__("xgetbv" : "=a"(saved), "=d"(edx) : "c"(0));
    if (!has_all(saved, SAVES_YMM) || !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) ||
        !has_all(ebx, bit_AVX2))
        return TILEROW_ISA_PORTABLE;
    if (!has_all(saved, SAVES_ZMM) ||
        !has_all(ebx, bit_BMI2 | bit_AVX512F | bit_AVX512BW | bit_AVX512DQ | bit_AVX512VL))
        return TILEROW_ISA_AVX2;
    bool converts =
        eax >= 1 && __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx) && (eax & AVX512_BF16);
    return converts ? TILEROW_ISA_AVX512_BF16 : TILEROW_ISA_AVX512;
}

// On Skylake and Cascade Lake servers, one core streams more slowly than it stores through the
// cache. There streaming can pay only when the cores together come near the memory's own limit.
static int detect_least_streaming_threads(void) {
    enum { FAMILY_AND_MODEL = 0x0fff0ff0, SKYLAKE_SERVER = 0x00050650 };
    unsigned signature = 0;
    unsigned ignored = 0;
    __get_cpuid(1, &signature, &ignored, &ignored, &ignored);
    return (signature & FAMILY_AND_MODEL) == SKYLAKE_SERVER ? 8 : 1;
}

// Measured on a Zen 4. AMD's CPUs have AVX-512 from that one on, whichever kernels are in use.
static bool detect_preference_for_l2(void) {
    unsigned vendor = 0;
    __get_cpuid_max(0, &vendor);
    return vendor == signature_AMD_ebx && detect() >= TILEROW_ISA_AVX512;
}

#else

// Linux on AArch64 always has NEON, and no other CPU's build has its kernels.
static tilerow_isa detect(void) {
    return built_isas[TILEROW_ISA_NEON].flags ? TILEROW_ISA_NEON : TILEROW_ISA_PORTABLE;
}

static int detect_least_streaming_threads(void) {
    return INT_MAX;
}

static bool detect_preference_for_l2(void) {
    return false;
}

#endif

tilerow_isa isa_best(void) {
    // cpuid is slow in a virtual machine. Threads that race here find the same answer.
    static _Atomic int best;
    if (best == TILEROW_ISA_AUTO) {
        tilerow_isa isa = detect();
        while (!built_isas[isa].flags)
            isa--;
        best = (int)isa;
    }
    return (tilerow_isa)best;
}

bool isa_gains_by_streaming(int threads) {
    static _Atomic int least;
    if (least == 0)
        least = detect_least_streaming_threads();
    return threads >= least;
}

bool isa_prefers_l2(void) {
    enum { UNKNOWN, NO, YES };
    static _Atomic int answer;
    if (answer == UNKNOWN)
        answer = detect_preference_for_l2() ? YES : NO;
    return answer == YES;
}

bool isa_is_available(tilerow_isa isa) {
    return isa == TILEROW_ISA_EVALUATOR || (isa <= isa_best() && built_isas[isa].flags);
}

tilerow_isa isa_canonical(tilerow_isa isa, enum variant variant) {
    bool gains_nothing = isa == TILEROW_ISA_AVX512_BF16 && variants[variant].full != TILEROW_BF16;
    return gains_nothing ? TILEROW_ISA_AVX512 : isa;
}

const char *isa_compiler_flags(tilerow_isa isa) {
    return built_isas[isa].flags;
}

const struct kernel *isa_builtin_kernel(tilerow_isa isa, enum variant variant, int position) {
    const struct kernel *kernels = built_isas[isa].kernels[variant];
    return kernels && kernels[position].run ? &kernels[position] : NULL;
}

// The native bf16 conversion turns subnormals into 0, so copies never use it.
copy_function *isa_copy_function(tilerow_isa isa) {
    if (isa == TILEROW_ISA_EVALUATOR)
        return built_isas[TILEROW_ISA_PORTABLE].copy;
    return built_isas[isa_canonical(isa, VARIANT_F32)].copy;
}
