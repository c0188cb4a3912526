// Measures errors as fractions of their bounds, after allowing one rounding to the output's type.
#include "judge.h"

#include <math.h>
#include <string.h>

enum { BLOCK = 256 }; // elements that are read at a time

judge new_judge(int64_t width) {
    size_t count = (size_t)width;
    judge room;
    room.x = allocate(count, sizeof(double));
    room.weight = allocate(count, sizeof(double));
    room.other = allocate(count, sizeof(double));
    room.bias = allocate(count, sizeof(double));
    for (size_t i = 0; i < MOST_RESULTS; i++) {
        room.results[i].exact = allocate(count, sizeof(long double));
        room.results[i].bound = allocate(count, sizeof(double));
    }
    return room;
}

static const tilerow_tensor *given(op_call *call, const char *name) {
    const tilerow_tensor *tensor = argument(call, name);
    return tensor && is_given(tensor) ? tensor : NULL;
}

static double number_or(const tilerow_tensor *number, double otherwise) {
    return number ? get_value(number, 0) : otherwise;
}

static double in_arithmetic(tilerow_dtype arithmetic, double value) {
    return arithmetic == TILEROW_F32 ? (double)(float)value : value;
}

static size_t block_size(int64_t first, int64_t width) {
    return width - first < BLOCK ? (size_t)(width - first) : BLOCK;
}

// Adds a row of the tensor to `values`, reading and adding in the given arithmetic.
static void add_row(const tilerow_tensor *tensor, int64_t row, tilerow_dtype arithmetic,
                    double *values) {
    tilerow_dtype type = type_of(tensor);
    int64_t width = width_of(tensor);
    for (int64_t first = 0; first < width; first += BLOCK) {
        uint64_t bits[BLOCK];
        size_t count = block_size(first, width);
        get_many_bits(tensor, row * width + first, count, bits);
        for (size_t i = 0; i < count; i++, values++) {
            double addend = in_arithmetic(arithmetic, from_bits(type, bits[i]));
            *values = in_arithmetic(arithmetic, *values + addend);
        }
    }
}

static const double *read_values(const tilerow_tensor *tensor, int64_t row,
                                 tilerow_dtype arithmetic, double *values) {
    if (!tensor)
        return NULL;
    memset(values, 0, (size_t)width_of(tensor) * sizeof *values);
    add_row(tensor, row, arithmetic, values);
    return values;
}

static exact_row read_row(const judge *room, const reference *op, op_call call, int64_t row,
                          tilerow_dtype arithmetic) {
    const tilerow_tensor *x = &call.arguments[0];
    const tilerow_tensor *residual = given(&call, "residual");
    const tilerow_tensor *other = has_second_row(&call) && !residual ? &call.arguments[1] : NULL;
    const tilerow_tensor *label = given(&call, "label");
    read_values(x, row, arithmetic, room->x);
    if (residual)
        add_row(residual, row, arithmetic, room->x);
    return (exact_row){
        .width = width_of(x),
        .x = room->x,
        .weight = read_values(column_weight(&call) ? given(&call, "weight") : NULL, 0, arithmetic,
                              room->weight),
        .bias = read_values(given(&call, "bias"), 0, arithmetic, room->bias),
        .other = read_values(other, row, arithmetic, room->other),
        .label = label ? (int64_t)get_value(label, row) : 0,
        .label_smoothing = number_or(given(&call, "label_smoothing"), 0),
        .z_loss = number_or(given(&call, "z_loss"), 0),
        .eps = number_or(given(&call, "eps"), op->default_eps),
        .correction = number_or(given(&call, "correction"), 0),
        .tolerance = type_of(x) == TILEROW_F64 ? 1e-14 : 1e-6,
        .roundoff = unit_roundoff(type_of(x)),
    };
}

double fraction_of_bound(tilerow_dtype type, uint64_t bits, long double exact, double bound) {
    double error = error_before_rounding(type, bits, exact);
    // A bf16 result below 2^-126 may be 0.
    if (type == TILEROW_BF16 && (bits & 0x7fff) == 0 && fabsl(exact) - bound < 0x1p-126)
        return 0;
    if (bound > 0 && isfinite(bound))
        return error / bound;
    return error == 0 ? 0 : INFINITY;
}

// `at` says where the block starts. Back ends mostly agree, so an element is measured again only
// where its bits differ from those of the call before.
static void judge_block(const expectation *want, const op_call *calls, size_t count, verdict at,
                        verdict *worst) {
    tilerow_dtype type = type_of(&calls[0].outputs[at.result]);
    int64_t width = width_of(&calls[0].outputs[at.result]);
    size_t size = block_size(at.column, width);
    const long double *exact = want->exact + at.column;
    const double *bound = want->bound + at.column;
    uint64_t bits[2][BLOCK];
    double fractions[BLOCK];
    for (size_t call = 0; call < count; call++) {
        uint64_t *current = bits[call % 2];
        const uint64_t *previous = bits[1 - call % 2];
        get_many_bits(&calls[call].outputs[at.result], at.row * width + at.column, size, current);
        for (size_t i = 0; i < size; i++) {
            if (call == 0 || current[i] != previous[i])
                fractions[i] = fraction_of_bound(type, current[i], exact[i], bound[i]);
            if (fractions[i] > worst[call].fraction)
                worst[call] = (verdict){fractions[i],
                                        at.result,
                                        at.row,
                                        at.column + (int64_t)i,
                                        from_bits(type, current[i]),
                                        exact[i]};
        }
    }
}

// Gives whether every call is within its bounds on this row.
static bool judge_row(const judge *room, const reference *op, const op_call *calls, size_t count,
                      int64_t row, tilerow_dtype arithmetic, verdict *worst) {
    exact_row input = read_row(room, op, calls[0], row, arithmetic);
    op->expect(&input, room->results);
    memset(worst, 0, count * sizeof *worst);
    for (verdict at = {.row = row}; at.result < calls[0].info->result_count; at.result++)
        for (at.column = 0; at.column < width_of(&calls[0].outputs[at.result]); at.column += BLOCK)
            judge_block(&room->results[at.result], calls, count, at, worst);
    for (size_t i = 0; i < count; i++)
        if (worst[i].fraction > 1)
            return false;
    return true;
}

// The arithmetic is "at least f32": a residual or an f64 weight may be taken in f32 or in f64. A
// row that fails by the first reading is judged again, as a whole, by the second.
void judge_calls(const judge *room, const reference *op, const op_call *calls, size_t count,
                 verdict *verdicts) {
    const tilerow_tensor *x = &calls[0].arguments[0];
    tilerow_dtype arithmetic = type_of(x) == TILEROW_F64 ? TILEROW_F64 : TILEROW_F32;
    verdict *first = allocate(count, sizeof *first);
    verdict *second = allocate(count, sizeof *second);
    memset(verdicts, 0, count * sizeof *verdicts);
    for (int64_t row = 0; row < x->shape[0]; row++) {
        bool passed = judge_row(room, op, calls, count, row, arithmetic, first);
        if (!passed)
            judge_row(room, op, calls, count, row, TILEROW_F64, second);
        for (size_t i = 0; i < count; i++) {
            verdict found =
                passed || first[i].fraction <= second[i].fraction ? first[i] : second[i];
            if (found.fraction > verdicts[i].fraction)
                verdicts[i] = found;
        }
    }
}
