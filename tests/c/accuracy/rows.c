// Recipes for rows. Each gives one element from its place in the row, a center and a spread.
#include "rows.h"

#include <math.h>
#include <string.h>

typedef struct place {
    tilerow_dtype type;
    int64_t column;
    int64_t width;
    double center;
    double spread;
    double random; // from -1 to 1
} place;

// The contract covers zero, and magnitudes from the least to the greatest.
static double least_magnitude(tilerow_dtype type) {
    return type == TILEROW_F64 ? 1e-120 : from_bits(type, 1);
}

static double greatest_magnitude(tilerow_dtype type) {
    return type == TILEROW_F64 ? 1e120 : from_bits(type, format_of(type)->infinity - 1);
}

static double noise(const place *at) {
    return at->center + at->spread * at->random;
}

static double alternating(const place *at) {
    return at->column % 2 ? -at->spread : at->spread;
}

static double sorted(const place *at) {
    return at->center + at->spread * ((double)at->column + at->random / 2) / (double)at->width;
}

static double outlier_in(const place *at, int64_t column) {
    return at->column == column ? at->center : at->spread * at->random;
}

static double outlier_first(const place *at) {
    return outlier_in(at, 0);
}

static double outlier_middle(const place *at) {
    return outlier_in(at, at->width / 2);
}

static double outlier_last(const place *at) {
    return outlier_in(at, at->width - 1);
}

static double a_few_steps_apart(const place *at) {
    return at->center + 3 * at->random * step_at(at->type, at->center);
}

static double one_step_higher_in(const place *at, int64_t column) {
    double value = round_to(at->type, at->center);
    return at->column == column ? value + step_at(at->type, value) : value;
}

static double first_a_step_higher(const place *at) {
    return one_step_higher_in(at, 0);
}

static double last_a_step_higher(const place *at) {
    return one_step_higher_in(at, at->width - 1);
}

// A term this much smaller than a running sum is rounded away, however often it is added.
static double lost_ratio(const place *at) {
    return 0.98 * unit_roundoff(at->type);
}

static double lost_in_a_sum(const place *at) {
    return at->column == 0 ? at->center : at->center * lost_ratio(at);
}

static double lost_in_squares(const place *at) {
    return at->column == 0 ? at->center : at->center * sqrt(lost_ratio(at));
}

static double lost_in_exponentials(const place *at) {
    return at->column == 0 ? at->center : at->center + log(lost_ratio(at));
}

static double any_magnitude(const place *at) {
    double least = log(least_magnitude(at->type));
    double greatest = log(greatest_magnitude(at->type));
    return copysign(exp(least + (greatest - least) * fabs(at->random)), at->random);
}

static double extremes(const place *at) {
    return copysign(greatest_magnitude(at->type), at->random);
}

typedef struct recipe {
    const char *name;
    double (*element)(const place *at);
    double center;
    double spread;
    unsigned sets;
} recipe;

// The first and the last are ordinary, so that the usual path is the one beside the guard pages.
static const recipe recipes[] = {
    {"noise", noise, 0, 1, 0},
    {"logits", noise, 0, 30, HARD_ROWS},
    {"offset 100", noise, 100, 4, OFFSET_ROW | SUMMED_ROWS},
    {"offset 1e4", noise, 1e4, 1, 0},
    {"offset -1e5", noise, -1e5, 1, 0},
    {"offset 1e7", noise, 1e7, 2, HARD_ROWS},
    {"offset 1e-35", noise, 1e-35, 1e-39, 0},
    {"offset 3e38", noise, 3e38, 1e37, 0},
    {"offset 1e-110", noise, 1e-110, 1e-120, 0},
    {"offset 9e119", noise, 9e119, 1e110, 0},
    {"a few steps apart", a_few_steps_apart, 1000, 0, 0},
    {"magnitude 1e-119", noise, 0, 1e-119, 0},
    {"magnitude 1e-44", noise, 0, 1e-44, 0},
    {"magnitude 1e-39", noise, 0, 1e-39, 0},
    {"magnitude 1e-35", noise, 0, 1e-35, HARD_ROWS},
    {"magnitude 1e-22", noise, 0, 1e-22, 0},
    {"magnitude 1e-19", noise, 0, 1e-19, 0},
    {"magnitude 1e-12", noise, 0, 1e-12, 0},
    {"magnitude 1e-6", noise, 0, 1e-6, 0},
    {"magnitude 3e-3", noise, 0, 3e-3, 0},
    {"magnitude 6e4", noise, 0, 6e4, 0},
    {"magnitude 1e19", noise, 0, 1e19, 0},
    {"magnitude 3e38", noise, 0, 3e38, HARD_ROWS | HUGE_ROW},
    {"magnitude 1e120", noise, 0, 1e120, 0},
    {"any magnitude", any_magnitude, 0, 0, 0},
    {"the type's extremes", extremes, 0, 0, 0},
    {"3e38 and -3e38 in turn", alternating, 0, 3e38, 0},
    {"zeros", noise, 0, 0, 0},
    {"constant 0.1", noise, 0.1, 0, HARD_ROWS},
    {"constant 1e-40", noise, 1e-40, 0, 0},
    {"constant -3e38", noise, -3e38, 0, 0},
    {"outlier first", outlier_first, 3e4, 1, 0},
    {"outlier in the middle", outlier_middle, -3e4, 1, 0},
    {"outlier last", outlier_last, 12, 1, 0},
    {"outlier 1e30 last", outlier_last, 1e30, 1e-10, HARD_ROWS},
    {"ascending", sorted, -5, 40, 0},
    {"descending", sorted, 1000, -20, 0},
    {"constant, the first a step higher", first_a_step_higher, 1234.567, 0, 0},
    {"constant, the last a step higher", last_a_step_higher, 0.1, 0, HARD_ROWS | SUMMED_ROWS},
    {"terms lost in a sum", lost_in_a_sum, 1024, 0, HARD_ROWS | SUMMED_ROWS},
    {"terms lost in a sum of squares", lost_in_squares, 1024, 0, HARD_ROWS | SUMMED_ROWS},
    {"terms lost in a sum of exponentials", lost_in_exponentials, 3, 0, HARD_ROWS | SUMMED_ROWS},
    {"offset 1", noise, 1, 1, 0},
};

static bool is_wanted(const recipe *row, row_set set, tilerow_dtype type) {
    double magnitude = fmax(fabs(row->center), fabs(row->spread));
    bool fits = magnitude >= least_magnitude(type) && magnitude <= greatest_magnitude(type);
    return (set == EVERY_ROW || (row->sets & set)) && (magnitude == 0 || fits);
}

static double within_range(tilerow_dtype type, double value) {
    if (type == TILEROW_F64 && fabs(value) < least_magnitude(type))
        return 0;
    double greatest = greatest_magnitude(type);
    return fabs(value) > greatest ? copysign(greatest, value) : value;
}

static void fill_row(const row_batch *batch, int64_t row, const recipe *how,
                     random_stream *stream) {
    place at = {type_of(&batch->x), 0, width_of(&batch->x), how->center, how->spread, 0};
    for (; at.column < at.width; at.column++) {
        at.random = random_signed(stream);
        double value = within_range(at.type, how->element(&at));
        at.random = random_signed(stream);
        double residual = within_range(type_of(&batch->residual), 0.3 * how->element(&at));
        if (fabs(value + residual) > 0.99 * greatest_magnitude(at.type))
            residual = -residual;
        set_value(&batch->x, row * at.width + at.column, value);
        set_value(&batch->residual, row * at.width + at.column, residual);
    }
}

// A gap at the start hides all that a kernel's guess at the mean looks at.
static bool is_gap(int64_t width, int64_t column, random_stream *stream) {
    return width % 3 == 1 ? random_bits(stream) % 4 == 0 : width % 3 == 2 && column < width * 2 / 3;
}

static void fill_gaps_and_weights(const row_batch *batch, int64_t row, random_stream *stream) {
    const int64_t width = width_of(&batch->x);
    const double large = type_of(&batch->weights) == TILEROW_F16 ? 100 : 1e27;
    const double scales[] = {1, 1, large, 1, 1 / large};
    const double scale = scales[(row + width) % (int64_t)COUNT(scales)];
    for (int64_t column = 0; column < width; column++) {
        const int64_t index = row * width + column;
        const bool is_missing = is_gap(width, column, stream);
        set_value(&batch->gappy, index, is_missing ? NAN : get_value(&batch->x, index));
        set_value(&batch->weights, index, is_missing ? 0 : scale * exp(5 * random_signed(stream)));
    }
}

row_batch make_rows(row_set set, int64_t width, tilerow_dtype type, tilerow_dtype residual_type) {
    const recipe *wanted[COUNT(recipes)];
    int64_t count = 0;
    for (size_t i = 0; i < COUNT(recipes); i++)
        if (is_wanted(&recipes[i], set, type))
            wanted[count++] = &recipes[i];

    row_batch batch;
    batch.x = new_matrix(type, count, width);
    batch.residual = new_matrix(residual_type, count, width);
    batch.gappy = new_like(batch.x);
    batch.weights = new_like(batch.residual);
    batch.names = allocate(COUNT(recipes), sizeof *batch.names);
    random_stream stream = {(uint64_t)width};
    for (int64_t row = 0; row < count; row++) {
        batch.names[row] = wanted[row]->name;
        fill_row(&batch, row, wanted[row], &stream);
    }
    for (int64_t row = 0; row < count; row++)
        fill_gaps_and_weights(&batch, row, &stream);
    return batch;
}

bool give_rows(op_call *call, const row_batch *batch) {
    const bool is_weighted = strstr(call->info->name, "weighted_") != NULL;
    if (is_weighted || strncmp(call->info->name, "nan", 3) == 0)
        call->arguments[0] = batch->gappy;
    if (!has_second_row(call))
        return false;
    call->arguments[1] = is_weighted ? batch->weights : batch->residual;
    return true;
}
