// SHA-256 (FIPS 180-4), for naming and checking cached kernels.
#ifndef TILEROW_BASE_SHA256_H
#define TILEROW_BASE_SHA256_H

#include <stddef.h>

enum { SHA256_HEX_LENGTH = 64 };

// Writes the digest in hexadecimal, and a NUL.
void sha256_hex(const void *data, size_t length, char hex[SHA256_HEX_LENGTH + 1]);

#endif
