// Hides AVX-512 from a library that has no setting for that, while it looks at the CPU. Linux can
// make the calling thread's `cpuid` fault, and the handler then answers in its place.
#include <stdbool.h>

bool hide_avx512(void);
void show_avx512(void);

#if defined(__x86_64__)

#include <asm/prctl.h>
#include <cpuid.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>
#include <unistd.h>

static struct sigaction earlier;

static bool allow_cpuid(bool allows) {
    return syscall(SYS_arch_prctl, ARCH_SET_CPUID, (unsigned long)allows) == 0;
}

static void answer(int number, siginfo_t *information, void *context) {
    enum { FEATURE_LEAF = 7, CPUID_BYTES = 2 };
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    const unsigned char *instruction = (const unsigned char *)registers[REG_RIP];
    if (information->si_code != SI_KERNEL || instruction[0] != 0x0f || instruction[1] != 0xa2) {
        sigaction(number, &earlier, NULL); // A true fault now happens again, as it would have.
        return;
    }
    const unsigned leaf = (unsigned)registers[REG_RAX];
    const unsigned part = (unsigned)registers[REG_RCX];
    unsigned words[4];
    allow_cpuid(true);
    __cpuid_count(leaf, part, words[0], words[1], words[2], words[3]);
    allow_cpuid(false);
    if (leaf == FEATURE_LEAF && part == 0)
        words[1] &= ~(unsigned)(bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL);
    registers[REG_RAX] = words[0];
    registers[REG_RBX] = words[1];
    registers[REG_RCX] = words[2];
    registers[REG_RDX] = words[3];
    registers[REG_RIP] += CPUID_BYTES;
}

// Returns false if this CPU or kernel cannot do it.
bool hide_avx512(void) {
    const struct sigaction action = {.sa_sigaction = answer, .sa_flags = SA_SIGINFO};
    sigaction(SIGSEGV, &action, &earlier);
    return allow_cpuid(false);
}

void show_avx512(void) {
    allow_cpuid(true);
    sigaction(SIGSEGV, &earlier, NULL);
}

#endif
