// Reads a gradient's call row by row, and measures its errors as fractions of their bounds.
#include "gradient_judge.h"

#include <math.h>
#include <string.h>

typedef struct hearing {
    const op_call *calls;
    size_t count;
    verdict *verdicts;
    uint64_t *bits; // room for a row
} hearing;

static bool is_f64(const op_call *call) {
    return type_of(&call->arguments[0]) == TILEROW_F64;
}

static double *read_row(const hearing *court, const tilerow_tensor *tensor, int64_t row) {
    size_t width = (size_t)width_of(tensor);
    double *values = allocate(width, sizeof *values);
    get_many_bits(tensor, row * (int64_t)width, width, court->bits);
    for (size_t i = 0; i < width; i++)
        values[i] = from_bits(type_of(tensor), court->bits[i]);
    return values;
}

static double number_of(const op_call *call, const char *name) {
    for (size_t i = 0; i < call->info->parameter_count; i++)
        if (strcmp(call->info->parameters[i]->name, name) == 0)
            return is_given(&call->arguments[i]) ? get_value(&call->arguments[i], 0)
                                                 : call->info->parameters[i]->default_value;
    return 0;
}

static const double *read_weight(const hearing *court) {
    op_call call = court->calls[0];
    const tilerow_tensor *weight = column_weight(&call);
    if (weight && is_given(weight))
        return read_row(court, weight, 0);
    size_t width = (size_t)width_of(&call.arguments[0]);
    double *ones = allocate(width, sizeof *ones);
    for (size_t i = 0; i < width; i++)
        ones[i] = 1;
    return ones;
}

// x, or x + residual as the op's arithmetic adds them.
static const double *read_total(const hearing *court, int64_t row) {
    op_call call = court->calls[0];
    double *total = read_row(court, &call.arguments[0], row);
    const tilerow_tensor *residual = argument(&call, "residual");
    if (!residual)
        return total;
    const double *addends = read_row(court, residual, row);
    for (int64_t i = 0; i < width_of(residual); i++)
        total[i] = is_f64(&call) ? total[i] + addends[i] : (float)total[i] + (float)addends[i];
    return total;
}

static void read_other(const hearing *court, int64_t row, gradient_row *input) {
    op_call call = court->calls[0];
    if (has_second_row(&call) && !argument(&call, "residual"))
        input->other = read_row(court, &call.arguments[1], row);
    if (argument(&call, "label"))
        input->label = (int64_t)get_value(&call.arguments[1], row);
}

static void read_incoming(const hearing *court, int64_t row, gradient_row *input) {
    const op_call *call = &court->calls[0];
    size_t count = 0;
    for (size_t i = 0; i < call->info->parameter_count; i++)
        if (strncmp(call->info->parameters[i]->name, "d_", 2) == 0)
            input->incoming[count++] = read_row(court, &call->arguments[i], row);
}

static void judge_result(const hearing *court, size_t result, int64_t row, const sized *want) {
    long double tolerance = is_f64(court->calls) ? 2e-14L : 2e-6L;
    for (size_t call = 0; call < court->count; call++) {
        const tilerow_tensor *output = &court->calls[call].outputs[result];
        tilerow_dtype type = type_of(output);
        int64_t width = width_of(output);
        get_many_bits(output, row < 0 ? 0 : row * width, (size_t)width, court->bits);
        for (int64_t i = 0; i < width; i++) {
            if (isnan(want[i].value))
                continue;
            uint64_t bits = court->bits[i];
            double bound = (double)(tolerance * want[i].size);
            double fraction = fraction_of_bound(type, bits, want[i].value, bound);
            if (fraction > court->verdicts[call].fraction)
                court->verdicts[call] =
                    (verdict){fraction, result, row, i, from_bits(type, bits), want[i].value};
        }
    }
}

void judge_gradients(const gradient_reference *op, const op_call *calls, size_t count,
                     verdict *verdicts) {
    const tilerow_op_info *info = calls[0].info;
    const tilerow_tensor *x = &calls[0].arguments[0];
    size_t width = (size_t)width_of(x);
    hearing court = {calls, count, verdicts, allocate(width, sizeof(uint64_t))};
    sized *room = allocate(5 * width, sizeof *room);
    gradient_sums sums = {room, room + width, room + 2 * width, room + 3 * width, room + 4 * width};
    gradient_row input = {.width = width_of(x),
                          .weight = read_weight(&court),
                          .is_f64 = is_f64(calls),
                          .label_smoothing = number_of(calls, "label_smoothing"),
                          .z_loss = number_of(calls, "z_loss"),
                          .eps = number_of(calls, "eps"),
                          .correction = number_of(calls, "correction")};
    memset(verdicts, 0, count * sizeof *verdicts);
    for (int64_t row = 0; row < x->shape[0]; row++) {
        size_t scope = open_scope();
        input.x = read_total(&court, row);
        read_incoming(&court, row, &input);
        read_other(&court, row, &input);
        op->expect(&input, &sums);
        for (size_t i = 0; i < info->result_count; i++)
            if (info->results[i]->kind == TILEROW_FULL)
                judge_result(&court, i, row, i > 0 && input.other ? sums.d_other : sums.d_x);
        close_scope(scope);
    }
    for (size_t i = 0; i < info->result_count; i++) {
        bool is_bias = strcmp(info->results[i]->name, "d_bias") == 0;
        if (info->results[i]->kind == TILEROW_PER_COLUMN)
            judge_result(&court, i, -1, is_bias ? sums.d_bias : sums.d_weight);
    }
}
