// Sums memory with the CPU's widest loads, into four accumulators so that no add waits on another.
// The loops are written out, because a baseline must not depend on the compiler's vectorizer.
#include "timing/plain_read.h"

#include <string.h>

enum { BLOCK_BYTES = 256 }; // a whole number of steps of every loop

// Sixteen bytes is a vector that every 64-bit CPU has.
typedef uint64_t word_pair __attribute__((vector_size(16), aligned(1), may_alias));

static uint64_t read_portable(const unsigned char *at, const unsigned char *end) {
    word_pair sums[4] = {{0}};
    for (; at < end; at += sizeof sums) {
        const word_pair *step = (const word_pair *)at;
        sums[0] += step[0];
        sums[1] += step[1];
        sums[2] += step[2];
        sums[3] += step[3];
    }
    const word_pair total = sums[0] + sums[1] + sums[2] + sums[3];
    return total[0] + total[1];
}

#if defined(__x86_64__)

typedef uint64_t word_quad __attribute__((vector_size(32), aligned(1), may_alias));
typedef uint64_t word_octet __attribute__((vector_size(64), aligned(1), may_alias));

__attribute__((target("avx2"))) static uint64_t read_avx2(const unsigned char *at,
                                                          const unsigned char *end) {
    word_quad sums[4] = {{0}};
    for (; at < end; at += sizeof sums) {
        const word_quad *step = (const word_quad *)at;
        sums[0] += step[0];
        sums[1] += step[1];
        sums[2] += step[2];
        sums[3] += step[3];
    }
    const word_quad total = sums[0] + sums[1] + sums[2] + sums[3];
    return total[0] + total[1] + total[2] + total[3];
}

__attribute__((target("avx512f"))) static uint64_t read_avx512(const unsigned char *at,
                                                               const unsigned char *end) {
    word_octet sums[4] = {{0}};
    for (; at < end; at += sizeof sums) {
        const word_octet *step = (const word_octet *)at;
        sums[0] += step[0];
        sums[1] += step[1];
        sums[2] += step[2];
        sums[3] += step[3];
    }
    const word_octet total = sums[0] + sums[1] + sums[2] + sums[3];
    return total[0] + total[1] + total[2] + total[3] + total[4] + total[5] + total[6] + total[7];
}

#endif

static uint64_t read_blocks(const unsigned char *at, const unsigned char *end) {
#if defined(__x86_64__)
    if (__builtin_cpu_supports("avx512f"))
        return read_avx512(at, end);
    if (__builtin_cpu_supports("avx2"))
        return read_avx2(at, end);
#endif
    return read_portable(at, end);
}

uint64_t plain_read(const unsigned char *bytes, size_t length) {
    size_t done = length - length % BLOCK_BYTES;
    uint64_t sum = read_blocks(bytes, bytes + done);
    for (uint64_t word; length - done >= sizeof word; done += sizeof word) {
        memcpy(&word, bytes + done, sizeof word);
        sum += word;
    }
    for (; done < length; done++)
        sum += bytes[done];
    return sum;
}
