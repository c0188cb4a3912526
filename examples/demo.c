// Runs four built-in ops, and one that is compiled from text, on rows that sit far from zero. Shows
// each one's error against long double, and its speed beside that of memory.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tilerow.h>

#include "timing/race.h"

enum { ROWS = 4096, WIDTH = 4000, CHECKED_ROW_STEP = 64 };

static const double row_offset = 10000;
static const double error_bound = 1e-6;
static const double seconds_for_each = 0.4;

static const char user_op_text[] = "def clipped_z_score(x, limit: Scalar = 1.5):\n"
                                   "    z = standardize(x, eps=0)\n"
                                   "    return minimum(maximum(z, -limit), limit)\n";

static float input[ROWS][WIDTH];
static float output[ROWS][WIDTH];
static float weight[WIDTH];
static float bias[WIDTH];

typedef struct moments {
    long double mean;
    long double variance;
} moments;

// What an op should give for one element, from its row's moments.
typedef long double (*formula)(long double x, moments row, int column);

static long double centralize(long double x, moments row, int column) {
    (void)column;
    return x - row.mean;
}

static long double variance(long double x, moments row, int column) {
    (void)x;
    (void)column;
    return row.variance;
}

static long double standardize(long double x, moments row, int column) {
    return centralize(x, row, column) / sqrtl(row.variance + 1e-5L);
}

static long double layer_norm(long double x, moments row, int column) {
    return standardize(x, row, column) * weight[column] + bias[column];
}

static long double clipped_z_score(long double x, moments row, int column) {
    return fminl(fmaxl(centralize(x, row, column) / sqrtl(row.variance), -1.5L), 1.5L);
}

typedef struct exhibit {
    const char *name;
    const char *text; // NULL for a built-in op
    formula expected;
    size_t argument_count; // of x, weight and bias
    int result_width;
} exhibit;

static const exhibit exhibits[] = {
    {"centralize", NULL, centralize, 1, WIDTH},
    {"variance", NULL, variance, 1, 1},
    {"standardize", NULL, standardize, 1, WIDTH},
    {"layer_norm", NULL, layer_norm, 3, WIDTH},
    {"clipped_z_score", user_op_text, clipped_z_score, 1, WIDTH},
};

static moments exact_moments(const float *row) {
    long double sum = 0;
    for (int column = 0; column < WIDTH; column++)
        sum += row[column];
    const long double mean = sum / WIDTH;
    long double squares = 0;
    for (int column = 0; column < WIDTH; column++)
        squares += (row[column] - mean) * (row[column] - mean);
    return (moments){mean, squares / WIDTH};
}

// The textbook's two passes, summed in f32 as a hand-written kernel would.
static moments plain_moments(const float *row) {
    float sum = 0;
    for (int column = 0; column < WIDTH; column++)
        sum += row[column];
    const float mean = sum / WIDTH;
    float squares = 0;
    for (int column = 0; column < WIDTH; column++)
        squares += (row[column] - mean) * (row[column] - mean);
    return (moments){mean, squares / WIDTH};
}

// A row's worst error, relative to the larger of the exact value and the exact row's RMS.
static double row_error(const exhibit *shown, const float *row, const float *result) {
    const moments exact = exact_moments(row);
    long double squares = 0;
    for (int column = 0; column < shown->result_width; column++) {
        const long double value = shown->expected(row[column], exact, column);
        squares += value * value;
    }
    const long double rms = sqrtl(squares / shown->result_width);

    double worst = 0;
    for (int column = 0; column < shown->result_width; column++) {
        const long double value = shown->expected(row[column], exact, column);
        const double error = (double)(fabsl(result[column] - value) / fmaxl(fabsl(value), rms));
        worst = isnan(error) ? INFINITY : fmax(worst, error);
    }
    return worst;
}

static double plain_row_error(const exhibit *shown, const float *row) {
    const moments plain = plain_moments(row);
    float result[WIDTH];
    for (int column = 0; column < shown->result_width; column++)
        result[column] = (float)shown->expected(row[column], plain, column);
    return row_error(shown, row, result);
}

typedef struct trial {
    const exhibit *shown;
    tilerow_op *op;
} trial;

static bool run_trial(void *argument) {
    const trial *call = argument;
    const tilerow_tensor x = tilerow_matrix(input, TILEROW_F32, ROWS, WIDTH);
    const tilerow_tensor scale = tilerow_vector(weight, TILEROW_F32, WIDTH);
    const tilerow_tensor shift = tilerow_vector(bias, TILEROW_F32, WIDTH);
    const tilerow_tensor y = tilerow_matrix(output, TILEROW_F32, ROWS, call->shown->result_width);
    const tilerow_tensor *arguments[] = {&x, &scale, &shift};
    const tilerow_tensor *outputs[] = {&y};
    return tilerow_op_run(NULL, call->op, arguments, call->shown->argument_count, outputs, 1) ==
           TILEROW_OK;
}

// Returns NULL, or why it failed.
static const char *check_and_time(trial *call) {
    const exhibit *shown = call->shown;
    if (!run_trial(call))
        return tilerow_last_error();
    if (*tilerow_last_warning())
        fprintf(stderr, "warning: %s\n", tilerow_last_warning());

    double error = 0;
    double plain_error = 0;
    const float *results = (const float *)output;
    for (ptrdiff_t row = 0; row < ROWS; row += CHECKED_ROW_STEP) {
        error = fmax(error, row_error(shown, input[row], results + row * shown->result_width));
        plain_error = fmax(plain_error, plain_row_error(shown, input[row]));
    }

    const size_t result_bytes = sizeof(float) * ROWS * (size_t)shown->result_width;
    const contender op = {run_trial, call, sizeof input + result_bytes};
    const baseline yardstick = {input, shown->result_width > 1 ? output : NULL, sizeof input, 1};
    race_result speed;
    const char *failure = race(&op, &yardstick, seconds_for_each, &speed);
    if (failure)
        return failure;

    printf("%-16s %9.1e %11.1e %9.1f %9.1f   %.2f of %s\n", shown->name, error, plain_error,
           speed.gb_per_second, speed.baseline_gb_per_second, speed.ratio, speed.baseline_name);
    fflush(stdout);
    return error <= error_bound ? NULL : "the error is above the promised 1e-6";
}

static const char *show(const exhibit *shown) {
    trial call = {.shown = shown};
    const tilerow_status status =
        shown->text ? tilerow_op_compile(shown->text, strlen(shown->text), NULL, NULL, &call.op)
                    : tilerow_op_builtin(shown->name, &call.op);
    const char *failure = status == TILEROW_OK ? check_and_time(&call) : tilerow_last_error();
    tilerow_op_free(call.op);
    return failure;
}

static void make_data(void) {
    unsigned short seed[3] = {1, 2, 3};
    for (int column = 0; column < WIDTH; column++) {
        weight[column] = (float)(0.5 + erand48(seed));
        bias[column] = (float)(erand48(seed) - 0.5);
    }
    for (int row = 0; row < ROWS; row++)
        for (int column = 0; column < WIDTH; column++)
            input[row][column] = (float)(row_offset + 2 * erand48(seed) - 1);
}

static void print_heading(tilerow_isa isa) {
    printf("tilerow %s on one thread, with %s.\n"
           "The data is f32 [%d, %d], all within 1 of %g. The last op is compiled from this:\n\n"
           "%s\n",
           tilerow_version(), tilerow_isa_name(isa), ROWS, WIDTH, row_offset, user_op_text);
    printf("%-16s %21s %19s\n", "", "worst relative error", "speed in GB/s");
    printf("%-16s %9s %11s %9s %9s   %s\n", "op", "tilerow", "plain f32", "tilerow", "memory",
           "ratio");
}

int main(void) {
    tilerow_isa isa;
    if (tilerow_context_set_threads(NULL, 1) != TILEROW_OK ||
        tilerow_context_get_isa(NULL, &isa) != TILEROW_OK) {
        fprintf(stderr, "%s\n", tilerow_last_error());
        return EXIT_FAILURE;
    }
    make_data();
    print_heading(isa);
    for (size_t i = 0; i < sizeof exhibits / sizeof *exhibits; i++) {
        const char *failure = show(&exhibits[i]);
        if (failure) {
            fprintf(stderr, "%s: %s\n", exhibits[i].name, failure);
            return EXIT_FAILURE;
        }
    }
    printf(
        "\nErrors are against long double, over every %dth row. \"plain f32\" finds the mean and "
        "the\nvariance with two ordinary f32 loops.\n",
        CHECKED_ROW_STEP);
    return EXIT_SUCCESS;
}
