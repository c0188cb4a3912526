// Reading memory as fast as this CPU's loads allow, with next to no arithmetic.
#ifndef TILEROW_CLI_TIMING_PLAIN_READ_H
#define TILEROW_CLI_TIMING_PLAIN_READ_H

#include <stddef.h>
#include <stdint.h>

// Returns a sum that depends on every byte, for the caller to keep so that no load is dropped.
uint64_t plain_read(const unsigned char *bytes, size_t length);

#endif
