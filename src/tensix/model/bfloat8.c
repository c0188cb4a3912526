// bfloat8_b. A tile starts with an exponent for each of its runs: the largest in that run. Then
// each element has a byte: a sign, and a size of 7 bits whose highest has the weight of that
// exponent.
#include "tensix/model/state.h"

enum { BFLOAT8_EXPONENTS = TILE_ELEMENTS / FACE_SIDE, BFLOAT8_SIGN = 0x80, BFLOAT8_LARGEST = 0x7f };

static uint32_t exponent_field(uint32_t word) {
    return (word & MODEL_EXPONENT_BITS) >> 23;
}

// The size never carries into the exponent, but stops at its largest.
static unsigned char bfloat8_byte(uint32_t word, uint32_t shared, bool ties_to_even) {
    const uint32_t lower = shared - exponent_field(word);
    if (exponent_field(word) == 0 || lower >= 8)
        return 0;
    const uint32_t aligned = ((word & 0x7fffff) | 0x800000) >> lower;
    const uint32_t half = ties_to_even ? 0xffff + (aligned >> 17 & 1) : 0x10000;
    const uint32_t size = (aligned + half) >> 17;
    const uint32_t sign = size > 0 && (word & MODEL_SIGN_BIT) ? BFLOAT8_SIGN : 0;
    return (unsigned char)(sign | (size < BFLOAT8_LARGEST ? size : BFLOAT8_LARGEST));
}

static void store_bfloat8(unsigned char *tile, uint32_t run, const uint32_t *words,
                          bool ties_to_even) {
    uint32_t shared = 0;
    for (int i = 0; i < FACE_SIDE; i++)
        shared = exponent_field(words[i]) > shared ? exponent_field(words[i]) : shared;
    tile[run] = (unsigned char)shared;
    for (uint32_t i = 0; i < FACE_SIDE; i++)
        tile[BFLOAT8_EXPONENTS + run * FACE_SIDE + i] =
            bfloat8_byte(words[i], shared, ties_to_even);
}

void model_encode_bfloat8(unsigned char *tile, uint32_t run, const uint32_t words[FACE_SIDE]) {
    store_bfloat8(tile, run, words, true);
}

void model_pack_bfloat8(unsigned char *tile, uint32_t run, const uint32_t words[FACE_SIDE]) {
    store_bfloat8(tile, run, words, false);
}

// Nothing writes a sign without a size, which the chip reads as minus infinity. An exponent that
// would fall below 0 wraps around.
static uint32_t bfloat8_word(uint32_t byte, uint32_t shared) {
    const uint32_t sign = (byte & BFLOAT8_SIGN) ? MODEL_SIGN_BIT : 0;
    const uint32_t size = byte & BFLOAT8_LARGEST;
    if (size == 0)
        return sign ? sign | MODEL_EXPONENT_BITS : 0;
    const uint32_t lower = (uint32_t)__builtin_clz(size) - 25;
    return sign | ((shared - lower) & 0xff) << 23 | (size << (17 + lower) & 0x7fffff);
}

void model_decode_bfloat8(const unsigned char *tile, uint32_t run, uint32_t words[FACE_SIDE]) {
    for (uint32_t i = 0; i < FACE_SIDE; i++)
        words[i] = bfloat8_word(tile[BFLOAT8_EXPONENTS + run * FACE_SIDE + i], tile[run]);
}
