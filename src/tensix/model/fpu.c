// The matrix unit: element-wise operations with their broadcasts, and reductions.
//
// It has no infinity or NaN, and reads exponent 255 like any other. Such numbers lie beyond f32,
// so the arithmetic here is in f64; a result that is too large gets the bits of an infinity.
#include "base/formats.h"
#include "tensix/model/state.h"

// A multiplication takes each factor in a high and a low part, and pairs them in up to four passes.
// No pass takes in the tenth bit of SrcA's mantissa.
#define MULTIPLIED_SRCA_BITS 0xffffc000U
#define HIGH_SRCA_BITS 0xfff80000U
#define HIGH_SRCB_BITS 0xfffe0000U

static inline double fpu_value(uint32_t word) {
    uint32_t rebiased = ((word & ~MODEL_SIGN_BIT) >> 3) + ((1023U - 127) << 20);
    uint32_t high = (word & MODEL_SIGN_BIT) | rebiased;
    uint32_t kept = (word & MODEL_EXPONENT_BITS) ? UINT32_MAX : 0;
    uint64_t bits = (uint64_t)(high & (kept | MODEL_SIGN_BIT)) << 32 | (word << 29 & kept);
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t fpu_word(double value) {
    uint32_t word = f32_to_bits((float)value);
    return word & ((word & MODEL_EXPONENT_BITS) ? UINT32_MAX : MODEL_SIGN_BIT);
}

static inline double fpu_product(uint32_t a, uint32_t b, int fidelity) {
    const double high_a = fpu_value(a & HIGH_SRCA_BITS);
    const double high_b = fpu_value(b & HIGH_SRCB_BITS);
    const double low_a = fpu_value(a & MULTIPLIED_SRCA_BITS) - high_a;
    const double low_b = fpu_value(b) - high_b;
    return high_a * high_b + (fidelity > 1 ? low_a * high_b : 0) +
           (fidelity > 2 ? high_a * low_b : 0) + (fidelity > 3 ? low_a * low_b : 0);
}

// The smaller operand is rounded to the last of the larger one's 11 bits, with ties away from 0.
static inline double fpu_sum(uint32_t a, uint32_t b) {
    const bool is_ordered = (a & ~MODEL_SIGN_BIT) >= (b & ~MODEL_SIGN_BIT);
    const uint32_t larger = is_ordered ? a : b;
    const double smaller = fpu_value(is_ordered ? b : a);
    const double step = fpu_value(larger & MODEL_EXPONENT_BITS) * 0x1p-10;
    if (step == 0)
        return 0;
    return fpu_value(larger) +
           (double)(int32_t)(smaller / step + (smaller < 0 ? -0.5 : 0.5)) * step;
}

static bool unpack_source(struct model *model, const char *call, enum model_port port,
                          struct model_ring *ring, uint32_t tile, struct model_tile *source) {
    if (ring->buffer.unpacks_to_dest)
        model_fail(model, "%s on '%s', which unpacks to DEST and so cannot feed the FPU", call,
                   ring->buffer.name);
    model_has_format(model, call, port, ring);
    model_start_unpack(model, call, ring);
    const unsigned char *page = model_waited_pages(model, call, ring, tile, 1);
    if (!page)
        return false;
    model_load_tile(source, page, ring->buffer.format, 0);
    if (ring->buffer.format == TILE_F32)
        model_cut_tile(source, MODEL_SOURCE_BITS);
    return true;
}

// ---- Element-wise operations

static const char *elementwise_call(enum fpu_operation operation, enum broadcast broadcast) {
    static const char *const calls[3][4] = {
        {"add_tiles", "add_tiles_bcast_cols", "add_tiles_bcast_rows", "add_tiles_bcast_scalar"},
        {"sub_tiles", "sub_tiles_bcast_cols", "sub_tiles_bcast_rows", "sub_tiles_bcast_scalar"},
        {"mul_tiles", "mul_tiles_bcast_cols", "mul_tiles_bcast_rows", "mul_tiles_bcast_scalar"}};
    return calls[operation][broadcast];
}

void model_bcast_init(struct model *model, enum fpu_operation operation, enum broadcast broadcast,
                      uint32_t in_a, uint32_t in_b, bool accumulates) {
    const char *call = "an element-wise init";
    model->core->compute.accumulates = accumulates;
    const struct model_ring *a = model_compute_ring(model, call, in_a);
    const struct model_ring *b = model_compute_ring(model, call, in_b);
    if (a && b)
        model_make_init(model, call,
                        (struct model_init){MODEL_ELEMENTWISE, operation, broadcast, a, b});
}

static void combine_sources(const struct model *model, enum fpu_operation operation,
                            const uint32_t *restrict a, const uint32_t *restrict b,
                            uint32_t *restrict slot) {
    const uint32_t sign = operation == FPU_SUB ? MODEL_SIGN_BIT : 0;
    const uint32_t kept = operation == FPU_MUL || model->core->compute.accumulates ? UINT32_MAX : 0;
    for (int i = 0; i < TILE_ELEMENTS; i++)
        slot[i] = fpu_word(fpu_value(slot[i] & kept) +
                           (operation == FPU_MUL ? fpu_product(a[i], b[i], model->setup.fidelity)
                                                 : fpu_sum(a[i], b[i] ^ sign)));
}

void model_tiles_bcast(struct model *model, enum fpu_operation operation, enum broadcast broadcast,
                       uint32_t in_a, uint32_t in_b, uint32_t tile_a, uint32_t tile_b, uint32_t dst,
                       uint32_t row) {
    const char *call = elementwise_call(operation, broadcast);
    struct model_ring *a = model_compute_ring(model, call, in_a);
    struct model_ring *b = model_compute_ring(model, call, in_b);
    struct model_init init = {MODEL_ELEMENTWISE, operation, broadcast, a, b};
    struct model_tile source_a;
    struct model_tile source_b;
    if (!a || !b || !model_has_init(model, call, init) ||
        !unpack_source(model, call, MODEL_SRCA, a, tile_a, &source_a) ||
        !unpack_source(model, call, MODEL_SRCB, b, tile_b, &source_b))
        return;
    struct model_tile *slot = model_dest_slot(model, call, dst);
    if (row >= TILE_SIDE)
        model_fail(model, "%s asks for row %u of a tile", call, row);
    if (!slot || row >= TILE_SIDE)
        return;
    memmove(source_b.words, &source_b.words[row * TILE_SIDE], TILE_SIDE * sizeof *source_b.words);
    model_broadcast_tile(&source_b, broadcast);
    combine_sources(model, operation, source_a.words, source_b.words, slot->words);
    model_round_for_dest(model, slot);
    model->counts.fpu_operations++;
}

// ---- Reductions

static bool fpu_has_pool(struct model *model, const char *call, enum pool pool) {
    if (pool == POOL_MIN)
        model_fail(model, "%s asks for MIN, which the FPU lacks", call);
    return pool != POOL_MIN;
}

void model_reduce_init(struct model *model, enum pool pool, enum reduce_dim dim, uint32_t in,
                       uint32_t scaler, uint32_t out) {
    const char *call = "reduce_init";
    const struct model_ring *data = model_compute_ring(model, call, in);
    const struct model_ring *weights = model_compute_ring(model, call, scaler);
    if (data && weights && model_compute_ring(model, call, out) && fpu_has_pool(model, call, pool))
        model_make_init(model, call, (struct model_init){MODEL_REDUCE, pool, dim, data, weights});
}

void model_reduce_uninit(struct model *model) {
    model_make_uninit(model, "reduce_uninit", MODEL_REDUCE);
}

// The chip weighs each face by the scaler's face in the same place, so row 16 must repeat row 0.
static bool scaler_is_laid_out(struct model *model, const struct model_ring *ring,
                               const struct model_tile *scaler) {
    uint32_t stray = 0;
    for (int row = 1; row < TILE_SIDE; row++) {
        uint32_t repeats = row == FACE_SIDE ? UINT32_MAX : 0;
        for (int column = 0; column < TILE_SIDE; column++)
            stray |= scaler->words[row * TILE_SIDE + column] ^ (scaler->words[column] & repeats);
    }
    if (stray)
        model_fail(model,
                   "reduce_tile needs the scaler in '%s' to be zero but for the first row of "
                   "each face, with the bottom faces as the top ones",
                   ring->buffer.name);
    return !stray;
}

static void transpose_source(struct model_tile *tile) {
    for (int row = 0; row < TILE_SIDE; row++) {
        for (int column = 0; column < row; column++) {
            uint32_t word = tile->words[row * TILE_SIDE + column];
            tile->words[row * TILE_SIDE + column] = tile->words[column * TILE_SIDE + row];
            tile->words[column * TILE_SIDE + row] = word;
        }
    }
}

// A sum along rows has the weights in SrcA, and any other reduction has them in SrcB.
static double fold_line(enum pool pool, enum reduce_dim dim, int fidelity, double result,
                        const uint32_t *line, const uint32_t *weights) {
    double terms[TILE_SIDE];
    for (int i = 0; i < TILE_SIDE; i++)
        terms[i] = pool == POOL_MAX
                       ? fpu_value(line[i]) * fpu_value(weights[i] & MODEL_EXPONENT_BITS)
                   : dim == REDUCE_DIM_ROW ? fpu_product(weights[i], line[i], fidelity)
                                           : fpu_product(line[i], weights[i], fidelity);
    if (pool == POOL_SUM)
        for (int i = 0; i < TILE_SIDE; i++)
            result += terms[i];
    else
        for (int i = 0; i < TILE_SIDE; i++)
            result = terms[i] > result ? terms[i] : result;
    return result;
}

// A cleared slot is no candidate for a maximum, though it reads as zero otherwise.
static void fold_tile(enum pool pool, enum reduce_dim dim, int fidelity, struct model_tile *data,
                      const struct model_tile *scaler, struct model_tile *slot, bool cleared) {
    if (dim == REDUCE_DIM_COL)
        transpose_source(data);
    for (int line = 0; line < TILE_SIDE; line++) {
        uint32_t *result = &slot->words[dim == REDUCE_DIM_ROW ? line * TILE_SIDE : line];
        double start = pool == POOL_MAX && cleared ? -HUGE_VAL : fpu_value(*result);
        *result = fpu_word(
            fold_line(pool, dim, fidelity, start, &data->words[line * TILE_SIDE], scaler->words));
    }
}

// Which weight the chip pairs with which element is known only along rows.
static bool scaler_suits_columns(struct model *model, const struct model_ring *ring,
                                 const struct model_tile *scaler) {
    if (memcmp(scaler->words, scaler->words + 1, (TILE_SIDE - 1) * sizeof *scaler->words) == 0)
        return true;
    model_fail(model,
               "reduce_tile with REDUCE_COL is modelled for one weight, but '%s' has several",
               ring->buffer.name);
    return false;
}

void model_reduce_tile(struct model *model, enum pool pool, enum reduce_dim dim, uint32_t in,
                       uint32_t scaler, uint32_t tile, uint32_t scaler_tile, uint32_t dst) {
    const char *call = "reduce_tile";
    struct model_ring *data_ring = model_compute_ring(model, call, in);
    struct model_ring *scaler_ring = model_compute_ring(model, call, scaler);
    struct model_init init = {MODEL_REDUCE, pool, dim, data_ring, scaler_ring};
    if (!data_ring || !scaler_ring || !fpu_has_pool(model, call, pool) ||
        !model_has_init(model, call, init))
        return;
    bool swapped = pool == POOL_SUM && dim == REDUCE_DIM_ROW;
    enum model_port data_port = swapped ? MODEL_SRCB : MODEL_SRCA;
    enum model_port scaler_port = swapped ? MODEL_SRCA : MODEL_SRCB;
    struct model_tile data;
    struct model_tile weights;
    if (!unpack_source(model, call, data_port, data_ring, tile, &data) ||
        !unpack_source(model, call, scaler_port, scaler_ring, scaler_tile, &weights) ||
        !scaler_is_laid_out(model, scaler_ring, &weights) ||
        (dim == REDUCE_DIM_COL && !scaler_suits_columns(model, scaler_ring, &weights)))
        return;
    bool cleared = dst < MODEL_DEST_SLOTS && !model->core->compute.slot_in_use[dst];
    struct model_tile *slot = model_dest_slot(model, call, dst);
    if (!slot)
        return;
    fold_tile(pool, dim, model->setup.fidelity, &data, &weights, slot, cleared);
    model_round_for_dest(model, slot);
    model->counts.fpu_operations++;
}
