// What libFuzzer calls, and how a fuzzer tells it of a broken promise.
#ifndef TESTS_FUZZ_H
#define TESTS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

// NOLINTBEGIN(readability-identifier-naming)
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t capacity, unsigned seed);
size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t capacity);
// NOLINTEND(readability-identifier-naming)

#define COUNT(array) (sizeof(array) / sizeof((array)[0]))

#define EXPECT(condition) \
    ((condition)          \
         ? (void)0        \
         : (fprintf(stderr, "%s:%d: expected %s\n", __FILE__, __LINE__, #condition), abort()))

#endif
