#include "base/sha256.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum { BLOCK = 64, ROUNDS = 64, WORDS = 8 };

static const uint32_t round_constants[ROUNDS] = {
    0x428a2f98, 0x71374491, 0xb5c0fbcf, 0xe9b5dba5, 0x3956c25b, 0x59f111f1, 0x923f82a4, 0xab1c5ed5,
    0xd807aa98, 0x12835b01, 0x243185be, 0x550c7dc3, 0x72be5d74, 0x80deb1fe, 0x9bdc06a7, 0xc19bf174,
    0xe49b69c1, 0xefbe4786, 0x0fc19dc6, 0x240ca1cc, 0x2de92c6f, 0x4a7484aa, 0x5cb0a9dc, 0x76f988da,
    0x983e5152, 0xa831c66d, 0xb00327c8, 0xbf597fc7, 0xc6e00bf3, 0xd5a79147, 0x06ca6351, 0x14292967,
    0x27b70a85, 0x2e1b2138, 0x4d2c6dfc, 0x53380d13, 0x650a7354, 0x766a0abb, 0x81c2c92e, 0x92722c85,
    0xa2bfe8a1, 0xa81a664b, 0xc24b8b70, 0xc76c51a3, 0xd192e819, 0xd6990624, 0xf40e3585, 0x106aa070,
    0x19a4c116, 0x1e376c08, 0x2748774c, 0x34b0bcb5, 0x391c0cb3, 0x4ed8aa4a, 0x5b9cca4f, 0x682e6ff3,
    0x748f82ee, 0x78a5636f, 0x84c87814, 0x8cc70208, 0x90befffa, 0xa4506ceb, 0xbef9a3f7, 0xc67178f2};

static uint32_t rotate(uint32_t word, int places) {
    return word >> places | word << (32 - places);
}

static void absorb(uint32_t state[WORDS], const unsigned char *block) {
    uint32_t message[ROUNDS];
    for (int i = 0; i < 16; i++, block += 4)
        message[i] =
            (uint32_t)block[0] << 24 | (uint32_t)(block[1] << 16 | block[2] << 8 | block[3]);
    for (int i = 16; i < ROUNDS; i++) {
        uint32_t far = message[i - 15];
        uint32_t near = message[i - 2];
        message[i] = message[i - 16] + (rotate(far, 7) ^ rotate(far, 18) ^ far >> 3) +
                     message[i - 7] + (rotate(near, 17) ^ rotate(near, 19) ^ near >> 10);
    }
    // The working words slide down a tape, in place of being shuffled in every round.
    uint32_t tape[ROUNDS + WORDS];
    memcpy(tape + ROUNDS, state, WORDS * sizeof *state);
    for (int i = 0; i < ROUNDS; i++) {
        uint32_t *word = tape + ROUNDS - i;
        uint32_t choice = (word[4] & word[5]) ^ (~word[4] & word[6]);
        uint32_t majority = (word[0] & word[1]) ^ (word[0] & word[2]) ^ (word[1] & word[2]);
        uint32_t mixed = word[7] + choice + round_constants[i] + message[i] +
                         (rotate(word[4], 6) ^ rotate(word[4], 11) ^ rotate(word[4], 25));
        word[3] += mixed;
        word[-1] =
            mixed + majority + (rotate(word[0], 2) ^ rotate(word[0], 13) ^ rotate(word[0], 22));
    }
    for (int i = 0; i < WORDS; i++)
        state[i] += tape[i];
}

void sha256_hex(const void *data, size_t length, char hex[SHA256_HEX_LENGTH + 1]) {
    uint32_t state[WORDS] = {0x6a09e667, 0xbb67ae85, 0x3c6ef372, 0xa54ff53a,
                             0x510e527f, 0x9b05688c, 0x1f83d9ab, 0x5be0cd19};
    const unsigned char *bytes = data;
    size_t rest = length;
    for (; rest >= BLOCK; rest -= BLOCK, bytes += BLOCK)
        absorb(state, bytes);

    unsigned char tail[2 * BLOCK] = {0};
    size_t tail_length = rest < BLOCK - 8 ? BLOCK : 2 * BLOCK;
    memcpy(tail, bytes, rest);
    tail[rest] = 0x80;
    for (size_t i = 0; i < 8; i++)
        tail[tail_length - 1 - i] = (unsigned char)((uint64_t)length * 8 >> 8 * i);
    for (size_t offset = 0; offset < tail_length; offset += BLOCK)
        absorb(state, tail + offset);
    for (size_t i = 0; i < WORDS; i++)
        snprintf(hex + 8 * i, 9, "%08x", (unsigned)state[i]);
}
