// The layouts and number formats of a tile in L1.
#include "tensix/model/state.h"

#include <string.h>

// In faces and in sticks alike, each half of a row is a run of 16 adjacent elements.
enum { TILE_RUNS = TILE_ELEMENTS / FACE_SIDE };

// In elements.
static size_t run_position(size_t run, uint32_t stick_tiles) {
    size_t row = run / 2;
    size_t half = run % 2;
    if (stick_tiles > 0)
        return row * stick_tiles * TILE_SIDE + half * FACE_SIDE;
    size_t face = row / FACE_SIDE * 2 + half;
    return (face * FACE_SIDE + row % FACE_SIDE) * FACE_SIDE;
}

void model_load_tile(struct model_tile *tile, const unsigned char *bytes, enum tile_format format,
                     uint32_t stick_tiles) {
    for (size_t run = 0; run < TILE_RUNS; run++) {
        uint32_t *words = &tile->words[run * FACE_SIDE];
        size_t position = run_position(run, stick_tiles);
        if (format == TILE_BFLOAT8_B) {
            model_decode_bfloat8(bytes, (uint32_t)(position / FACE_SIDE), words);
            continue;
        }
        if (format == TILE_F32) {
            memcpy(words, bytes + position * sizeof *words, FACE_SIDE * sizeof *words);
            continue;
        }
        uint16_t halves[FACE_SIDE];
        memcpy(halves, bytes + position * sizeof *halves, sizeof halves);
        for (int i = 0; i < FACE_SIDE; i++)
            words[i] = (uint32_t)halves[i] << 16;
    }
}

// As the packer rounds: to nearest, with ties away from 0. A NaN that is bf16 stays as it is.
static inline uint32_t word_rounded_to_bf16(uint32_t word) {
    uint32_t rounded = word + 0x8000;
    uint32_t still_nan = word | ((word & 0xffff) ? 0x400000U : 0);
    bool is_nan = (int32_t)(word & ~MODEL_SIGN_BIT) > (int32_t)MODEL_EXPONENT_BITS;
    return (is_nan ? still_nan : rounded) & 0xffff0000U;
}

void model_round_to_bf16(struct model_tile *tile) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        tile->words[i] = word_rounded_to_bf16(tile->words[i]);
}

void model_store_tile(unsigned char *bytes, const struct model_tile *tile, enum tile_format format,
                      uint32_t stick_tiles) {
    for (size_t run = 0; run < TILE_RUNS; run++) {
        const uint32_t *words = &tile->words[run * FACE_SIDE];
        size_t position = run_position(run, stick_tiles);
        if (format == TILE_BFLOAT8_B) {
            model_pack_bfloat8(bytes, (uint32_t)(position / FACE_SIDE), words);
            continue;
        }
        if (format == TILE_F32) {
            memcpy(bytes + position * sizeof *words, words, FACE_SIDE * sizeof *words);
            continue;
        }
        uint16_t halves[FACE_SIDE];
        for (int i = 0; i < FACE_SIDE; i++)
            halves[i] = (uint16_t)(word_rounded_to_bf16(words[i]) >> 16);
        memcpy(bytes + position * sizeof *halves, halves, sizeof halves);
    }
}

void model_cut_tile(struct model_tile *tile, uint32_t mask) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        tile->words[i] &= (tile->words[i] & MODEL_EXPONENT_BITS) ? mask : MODEL_SIGN_BIT;
}

void model_broadcast_tile(struct model_tile *tile, enum broadcast broadcast) {
    if (broadcast == BROADCAST_COL || broadcast == BROADCAST_SCALAR) {
        for (int row = 0; row < TILE_SIDE; row++) {
            uint32_t first = tile->words[row * TILE_SIDE];
            for (int column = 0; column < TILE_SIDE; column++)
                tile->words[row * TILE_SIDE + column] = first;
        }
    }
    if (broadcast == BROADCAST_ROW || broadcast == BROADCAST_SCALAR)
        for (int row = 1; row < TILE_SIDE; row++)
            memcpy(&tile->words[row * TILE_SIDE], tile->words, TILE_SIDE * sizeof *tile->words);
}
