#include "tensix/simulate/lanes.h"

#include "base/formats.h"

enum { HALF_OF_LOW_BITS = 0x1000 };

struct place {
    struct model *model;
    const struct lane_function *function;
    const int64_t *variables;
    struct vector *values;
    int rows;
    int part;
};

static uint32_t vector_at(int slot, int rows, int part) {
    return (uint32_t)(32 * slot + 16 * (rows / 4) + 8 * (part / 2) + 2 * (rows % 4) + part % 2);
}

struct vector vector_load(struct model *model, uint32_t slot, uint32_t rows, int part) {
    struct vector vector;
    model_load_vector(model, vector_at((int)slot, (int)rows, part), vector.lanes);
    return vector;
}

void vector_store(struct model *model, uint32_t slot, uint32_t rows, int part,
                  struct vector vector) {
    model_store_vector(model, vector_at((int)slot, (int)rows, part), vector.lanes);
}

struct vector vector_of_row(struct vector vector, int row) {
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        vector.lanes[lane] = vector.lanes[row * ROW_LANES + lane % ROW_LANES];
    return vector;
}

static int column_of(int part, int lane) {
    return FACE_SIDE * (part / 2) + part % 2 + 2 * (lane % ROW_LANES);
}

static uint32_t flushed(float value) {
    return f32_to_bits(fpclassify(value) == FP_SUBNORMAL ? copysignf(0, value) : value);
}

static uint32_t evaluate(enum primitive primitive, uint32_t a, uint32_t b, uint32_t c) {
    const double operands[] = {(double)f32_from_bits(a), (double)f32_from_bits(b),
                               (double)f32_from_bits(c)};
    return flushed((float)primitive_evaluate(primitive, operands));
}

static uint32_t compute_lane(enum lane_operation operation, uint32_t a, uint32_t b, uint32_t c) {
    switch (operation) {
    case LANE_ADD:
        return flushed(f32_from_bits(a) + f32_from_bits(b));
    case LANE_RECIPROCAL:
        return flushed(1 / f32_from_bits(a));
    case LANE_FINITE_OR_ZERO:
        return isfinite(f32_from_bits(a)) ? a : 0;
    case LANE_TO_BF16:
        return (a + 0x8000) >> 16 << 16;
    case LANE_HIGH:
        return a + HALF_OF_LOW_BITS;
    case LANE_LOW:
        return a << 19 >> 6 | 0x20000000;
    case LANE_JOIN:
        return (a | b << 6 >> 19) - HALF_OF_LOW_BITS;
    default:
        return evaluate(lane_operations[operation].primitive, a, b, c);
    }
}

struct vector vector_compute(enum lane_operation operation, struct vector a, struct vector b) {
    for (int lane = 0; lane < VECTOR_LANES; lane++)
        a.lanes[lane] = compute_lane(operation, a.lanes[lane], b.lanes[lane], 0);
    return a;
}

static void join_rows(enum lane_operation operation, const struct vector *from, struct vector *to) {
    const enum primitive combine = primitives[lane_operations[operation].primitive].combine;
    *to = *from;
    for (uint32_t *row = to->lanes; row < to->lanes + VECTOR_LANES; row += ROW_LANES) {
        for (int half = ROW_LANES / 2; operation != LANE_ROW_FIRST && half > 0; half /= 2)
            for (int i = 0; i < half; i++)
                row[i] = evaluate(combine, row[i], row[i + half], 0);
        for (int i = 1; i < ROW_LANES; i++)
            row[i] = row[0];
    }
}

// The steps whose lanes come from numbers, or depend on their column.
static void fill(const struct place *place, const struct lane_step *step, int part,
                 struct vector *result) {
    const struct lane_function *function = place->function;
    const uint32_t number = step->number ? (uint32_t)step->number->number : 0;
    const int64_t argument =
        step->operation == LANE_CONSTANT
            ? number
            : quantity_value(function->arguments[step->argument].value, place->variables);
    for (int lane = 0; lane < VECTOR_LANES; lane++) {
        const int column = column_of(part, lane);
        if (step->operation == LANE_COLUMN)
            result->lanes[lane] = f32_to_bits((float)(argument + column));
        else if (step->operation == LANE_REAL_OR)
            result->lanes[lane] =
                column < argument ? place->values[step->operands[0]].lanes[lane] : number;
        else
            result->lanes[lane] = (uint32_t)argument;
    }
}

static void run_step(const struct place *place, int position) {
    const struct lane_step *step = &place->function->steps[position];
    const int part = step->part == EACH_PART ? place->part : step->part;
    struct vector *result = &place->values[step->updates ? step->operands[0] : position];
    const struct vector *operands[MAX_OPERANDS];
    for (int i = 0; i < MAX_OPERANDS; i++)
        operands[i] =
            &place->values[i < lane_operations[step->operation].arity ? step->operands[i] : 0];
    if (step->operation == LANE_LOAD)
        model_load_vector(place->model, vector_at(step->slot, place->rows, part), result->lanes);
    else if (step->operation == LANE_STORE)
        model_store_vector(place->model, vector_at(step->slot, place->rows, part),
                           operands[0]->lanes);
    else if (step->operation <= LANE_REAL_OR)
        fill(place, step, part, result);
    else if (step->operation >= LANE_ROW_SUM)
        join_rows(step->operation, operands[0], result);
    else
        for (int lane = 0; lane < VECTOR_LANES; lane++)
            result->lanes[lane] = compute_lane(step->operation, operands[0]->lanes[lane],
                                               operands[1]->lanes[lane], operands[2]->lanes[lane]);
}

static void run_steps(const struct place *place, int start, int end) {
    for (int position = start; position < end; position++)
        run_step(place, position);
}

void run_lane_function(struct model *model, const struct lane_function *function,
                       const int64_t *variables, struct vector *values) {
    struct place place = {model, function, variables, values, 0, 0};
    if (!model_lanes_run(model))
        return;
    for (; place.rows < TILE_ROW_GROUPS; place.rows++) {
        run_steps(&place, 0, function->loop_start);
        for (place.part = 0; place.part < TILE_PARTS; place.part++)
            run_steps(&place, function->loop_start, function->loop_end);
        run_steps(&place, function->loop_end, function->step_count);
    }
}

void run_spread_row(struct model *model, uint32_t slot, uint32_t rows) {
    if (!model_lanes_run(model))
        return;
    for (int part = 0; part < TILE_PARTS; part++) {
        const struct vector row = vector_of_row(vector_load(model, slot, rows, part), 0);
        for (uint32_t to = 0; to < TILE_ROW_GROUPS; to++)
            vector_store(model, slot, to, part, row);
    }
}

void run_clear_padding(struct model *model, uint32_t slot, uint32_t real_columns) {
    if (!model_lanes_run(model))
        return;
    for (int part = 0; part < TILE_PARTS; part++) {
        for (uint32_t rows = 0; rows < TILE_ROW_GROUPS; rows++) {
            struct vector vector = vector_load(model, slot, rows, part);
            for (int lane = 0; lane < VECTOR_LANES; lane++)
                if ((uint32_t)column_of(part, lane) >= real_columns)
                    vector.lanes[lane] = 0;
            vector_store(model, slot, rows, part, vector);
        }
    }
}
