// The vector unit: f32 arithmetic on DEST's slots. Where the chip approximates, this uses libm.
#include "base/formats.h"
#include "tensix/model/sfpu_table.h"
#include "tensix/model/state.h"

// How many of a form's first arguments are slots, and which of those takes the result.
static const struct {
    int slots;
    int result;
} sfpu_forms[] = {
    [SFPU_FORM_UNARY] = {1, 0},  [SFPU_FORM_REDUCE] = {1, 0}, [SFPU_FORM_FILL] = {1, 0},
    [SFPU_FORM_SCALAR] = {1, 0}, [SFPU_FORM_COPY] = {2, 1},   [SFPU_FORM_BINARY] = {3, 2},
    [SFPU_FORM_WHERE] = {4, 3}};

// ---- Whole tiles

static void fill_lanes(struct model_tile *tile, uint32_t word) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        tile->words[i] = word;
}

static void map_lanes(float (*unary)(float x), struct model_tile *tile) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        tile->words[i] = f32_to_bits(unary(f32_from_bits(tile->words[i])));
}

static void combine_lanes(float (*binary)(float a, float b), uint32_t *a, const uint32_t *b,
                          int count) {
    for (int i = 0; i < count; i++)
        a[i] = f32_to_bits(binary(f32_from_bits(a[i]), f32_from_bits(b[i])));
}

static void reduce_lanes(float (*binary)(float a, float b), struct model_tile *tile) {
    for (int row = 0; row < TILE_SIDE; row++) {
        uint32_t *words = &tile->words[row * TILE_SIDE];
        for (int half = TILE_SIDE / 2; half > 0; half /= 2)
            combine_lanes(binary, words, words + half, half);
        for (int column = 1; column < TILE_SIDE; column++)
            words[column] = MODEL_POISON_WORD;
    }
}

static void select_lanes(struct model_tile *condition, const struct model_tile *a,
                         const struct model_tile *b) {
    for (int i = 0; i < TILE_ELEMENTS; i++)
        condition->words[i] = (condition->words[i] & ~MODEL_SIGN_BIT) ? a->words[i] : b->words[i];
}

static void apply_binary(const struct sfpu_behaviour *behaviour, struct model_tile *value,
                         struct model_tile *const *slots, const uint32_t *arguments) {
    struct model_tile other;
    if (behaviour->form == SFPU_FORM_SCALAR)
        fill_lanes(&other, arguments[1]);
    else
        other = *slots[1];
    model_cut_tile(&other, UINT32_MAX);
    combine_lanes(behaviour->binary, value->words, other.words, TILE_ELEMENTS);
}

// `value` starts as the first slot's, and ends as the result.
static void apply_behaviour(const struct sfpu_behaviour *behaviour, struct model_tile *value,
                            struct model_tile *const *slots, const uint32_t *arguments) {
    model_cut_tile(value, UINT32_MAX);
    if (behaviour->form == SFPU_FORM_UNARY)
        map_lanes(behaviour->unary, value);
    else if (behaviour->form == SFPU_FORM_REDUCE)
        reduce_lanes(behaviour->binary, value);
    else if (behaviour->form == SFPU_FORM_FILL)
        fill_lanes(value, arguments[1]);
    else if (behaviour->form == SFPU_FORM_WHERE)
        select_lanes(value, slots[1], slots[2]);
    else if (behaviour->form != SFPU_FORM_COPY)
        apply_binary(behaviour, value, slots, arguments);
    model_cut_tile(value, UINT32_MAX);
}

static struct model_init init_of_family(enum sfpu_operation operation) {
    return (struct model_init){.unit = MODEL_SFPU, .operation = sfpu_family(operation)};
}

void model_sfpu_init(struct model *model, enum sfpu_operation operation) {
    if (model_in_compute(model, "an SFPU init"))
        model_make_init(model, "an SFPU init", init_of_family(operation));
}

void model_sfpu(struct model *model, enum sfpu_operation operation, const uint32_t *arguments) {
    const struct sfpu_behaviour *behaviour = &sfpu_behaviours[operation];
    if (!model_in_compute(model, behaviour->name) ||
        !model_has_init(model, behaviour->name, init_of_family(operation)))
        return;
    // A form with fewer slots repeats its first.
    struct model_tile *slots[4];
    for (int i = 0; i < 4; i++) {
        uint32_t dst = arguments[i < sfpu_forms[behaviour->form].slots ? i : 0];
        slots[i] = model_dest_slot(model, behaviour->name, dst);
        if (!slots[i])
            return;
    }
    struct model_tile value = *slots[0];
    apply_behaviour(behaviour, &value, slots, arguments);
    model_round_for_dest(model, &value);
    *slots[sfpu_forms[behaviour->form].result] = value;
    model->counts.sfpu_operations++;
}
