// A copy by ordinary vector stores. memcpy streams large copies past the cache, which on some CPUs
// is the slower way.
#include <string.h>

enum { LINE_BYTES = 64, AHEAD_BYTES = 2048 };

void *plain_copy(void *to, const void *from, size_t length);

#if defined(__x86_64__)
__attribute__((target_clones("avx512f", "avx2", "default")))
#endif
void *
plain_copy(void *to, const void *from, size_t length) {
    unsigned char *destination = to;
    const unsigned char *source = from;
    size_t done = 0;
    for (; length - done > AHEAD_BYTES; done += LINE_BYTES) {
        __builtin_prefetch(source + done + AHEAD_BYTES, 0);
        __builtin_prefetch(destination + done + AHEAD_BYTES, 1);
        memcpy(destination + done, source + done, LINE_BYTES); // inlined as vector moves
    }
    memcpy(destination + done, source + done, length - done);
    return to;
}
