// The gradients' accuracy cases, and the loop that takes each through every op and back end.
#include "gradient_table.h"

#include "gradient_judge.h"
#include "rows.h"
#include "support/gradients.h"

#include <stdio.h>

typedef enum setting { DEFAULTS, WEIGHT_AND_BIAS, OTHER_SCALARS } setting;

typedef struct table_line {
    int64_t first_width;
    int64_t last_width;
    int64_t width_step;
    row_set rows;
    setting given;
    bool takes_turns; // each width gets one kind of incoming gradient, and not all
} table_line;

static const table_line table[] = {
    // Every way for a row to end within a vector, and within an unrolled group of vectors.
    {1, 130, 1, HARD_ROWS, WEIGHT_AND_BIAS, true},
    {1, 3, 1, EVERY_ROW, DEFAULTS, false},
    {17, 77, 60, EVERY_ROW, WEIGHT_AND_BIAS, false},
    {2, 35, 33, EVERY_ROW, OTHER_SCALARS, false},

    // The widths of real models, and rows that outgrow a cache or are shared among threads.
    {255, 257, 1, EVERY_ROW, DEFAULTS, true},
    {1001, 1001, 1, HARD_ROWS, WEIGHT_AND_BIAS, false},
    {4096, 4096, 1, HARD_ROWS, DEFAULTS, true},
    {16385, 16385, 1, SUMMED_ROWS, WEIGHT_AND_BIAS, true},
    {131073, 131073, 1, OFFSET_ROW, WEIGHT_AND_BIAS, true},
};

typedef enum incoming_kind { NOISE, ONES, ONE_HOT, ZERO_ROWS, LARGE, SMALL, KINDS } incoming_kind;

static const char *const incoming_names[KINDS] = {"noise",     "ones",  "one-hot",
                                                  "zero rows", "large", "small"};

// In a brief run the ops take turns at the cases. The number shares no factor with a vector's
// length or with KINDS, so that each op still meets every kind and every way to end.
enum { MOST_BACK_ENDS = 16, BRIEF_TURNS = 7, BRIEF_WIDEST = 20000 };

typedef struct table_run {
    tilerow_dtype type;
    const back_end *back_ends;
    size_t back_end_count;
    bool is_brief;
    size_t turn;
    const tilerow_op *gradients[REFERENCE_COUNT];
    double worst[REFERENCE_COUNT][MOST_BACK_ENDS];
    int64_t cases[REFERENCE_COUNT][MOST_BACK_ENDS];
} table_run;

// All ops share the inputs of a case.
typedef struct case_inputs {
    const table_line *line;
    row_batch rows;
    tilerow_tensor weight;
    tilerow_tensor bias;
    incoming_kind kind;
    tilerow_tensor full_incoming[MOST_RESULTS];
    tilerow_tensor per_row_incoming[MOST_RESULTS];
} case_inputs;

static double spread_of(incoming_kind kind, tilerow_dtype type) {
    double large = type == TILEROW_F64 ? 1e100 : type == TILEROW_F16 ? 3e4 : 1e30;
    return kind == LARGE ? large : kind == SMALL ? 1 / large : 1;
}

static tilerow_tensor new_incoming(incoming_kind kind, tilerow_dtype type, int64_t rows,
                                   int64_t width, uint64_t seed) {
    tilerow_tensor incoming = new_matrix(type, rows, width);
    random_stream stream = {seed};
    for (int64_t row = 0; row < rows; row++) {
        int64_t hot = (int64_t)(random_bits(&stream) % (uint64_t)width);
        bool is_zero = kind == ZERO_ROWS && random_bits(&stream) % 2;
        for (int64_t column = 0; column < width; column++) {
            double value = is_zero ? 0 : spread_of(kind, type) * random_signed(&stream);
            if (kind == ONES || kind == ONE_HOT)
                value = kind == ONES || column == hot;
            set_value(&incoming, row * width + column, value);
        }
    }
    return incoming;
}

static bool give(op_call *call, const char *name, tilerow_tensor value) {
    tilerow_tensor *parameter = argument(call, name);
    if (parameter)
        *parameter = value;
    return parameter != NULL;
}

// False if the case has nothing to say about this op.
static bool give_arguments(op_call *call, const tilerow_op_info *forward,
                           const case_inputs *inputs) {
    for (size_t i = 0; i < forward->result_count; i++) {
        bool is_full = forward->results[i]->kind == TILEROW_FULL;
        REQUIRE(give(call, format_text("d_%s", forward->results[i]->name),
                     is_full ? inputs->full_incoming[i] : inputs->per_row_incoming[i]));
    }
    give_rows(call, &inputs->rows);
    if (argument(call, "label"))
        give(call, "label", new_labels(inputs->rows.x));
    if (inputs->line->given == OTHER_SCALARS)
        return give(call, "eps", new_number(0)) || give(call, "correction", new_number(1)) ||
               (give(call, "label_smoothing", new_number(0.1)) &&
                give(call, "z_loss", new_number(1e-4)));
    if (inputs->line->given == WEIGHT_AND_BIAS && column_weight(call)) {
        give(call, "weight", inputs->weight);
        give(call, "bias", inputs->bias);
    }
    return true;
}

static bool runs_on(const back_end *target, size_t op) {
    return !target->only_ops || has_word(target->only_ops, gradient_references[op].name);
}

static void name_table_case(size_t op, const back_end *target, const case_inputs *inputs) {
    const tilerow_tensor *x = &inputs->rows.x;
    name_case("%s on %s, %s, width %lld, incoming %s, table[%td]", gradient_references[op].name,
              target->name, format_of(type_of(x))->name, (long long)width_of(x),
              incoming_names[inputs->kind], inputs->line - table);
}

static void check_op(table_run *progress, size_t op, const case_inputs *inputs) {
    op_call call = new_call(progress->gradients[op], inputs->rows.x);
    if (!give_arguments(&call, info_of(builtin(gradient_references[op].name)), inputs))
        return;
    op_call done[MOST_BACK_ENDS];
    size_t done_by[MOST_BACK_ENDS];
    size_t count = 0;
    for (size_t i = 0; i < progress->back_end_count; i++) {
        const back_end *target = &progress->back_ends[i];
        if (!runs_on(target, op) || (target->is_slow && width_of(&inputs->rows.x) > BRIEF_WIDEST))
            continue;
        done[count] = with_new_outputs(call);
        name_table_case(op, target, inputs);
        if (CHECK_OK(target->run(target->state, &done[count])))
            done_by[count++] = i;
    }
    if (count == 0)
        return;

    verdict verdicts[MOST_BACK_ENDS];
    judge_gradients(&gradient_references[op], done, count, verdicts);
    for (size_t i = 0; i < count; i++) {
        const verdict *worst = &verdicts[i];
        name_table_case(op, &progress->back_ends[done_by[i]], inputs);
        CHECK_THAT(worst->fraction <= 1,
                   "%s of the row '%s' has %.17g at column %lld, not %.20Lg: %.3g bounds off",
                   call.info->results[worst->result]->name,
                   worst->row < 0 ? "all" : inputs->rows.names[worst->row], worst->got,
                   (long long)worst->column, worst->exact, worst->fraction);
        progress->cases[op][done_by[i]]++;
        if (worst->fraction > progress->worst[op][done_by[i]])
            progress->worst[op][done_by[i]] = worst->fraction;
    }
}

static void check_ops(table_run *progress, case_inputs *inputs) {
    int64_t rows = inputs->rows.x.shape[0];
    int64_t width = width_of(&inputs->rows.x);
    for (size_t i = 0; i < MOST_RESULTS; i++) {
        uint64_t seed = 1000 * progress->turn + i;
        inputs->full_incoming[i] = new_incoming(inputs->kind, progress->type, rows, width, seed);
        inputs->per_row_incoming[i] = new_incoming(inputs->kind, progress->type, rows, 1, seed);
    }
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        size_t scope = open_scope();
        if (!progress->is_brief || (op + progress->turn) % BRIEF_TURNS == 0)
            check_op(progress, op, inputs);
        close_scope(scope);
    }
    progress->turn++;
}

// With no eps a constant row is NaN, and would leave nothing to judge in the sums over the rows.
static void replace_constant_rows(row_batch *rows) {
    for (int64_t row = 1; row < rows->x.shape[0]; row++) {
        tilerow_tensor values = slice(rows->x, 0, row, 1, 1);
        bool is_constant = true;
        for (int64_t i = 1; i < width_of(&values); i++)
            is_constant &= get_value(&values, i) == get_value(&values, 0);
        if (is_constant) {
            copy_elements(slice(rows->x, 0, 0, 1, 1), values);
            rows->names[row] = rows->names[0];
        }
    }
}

static void check_width(table_run *progress, const table_line *line, int64_t width) {
    case_inputs inputs = {.line = line};
    inputs.rows = make_rows(line->rows, width, progress->type, progress->type);
    if (line->given == OTHER_SCALARS)
        replace_constant_rows(&inputs.rows);
    inputs.weight = fill_random(new_vector(progress->type, width), 1, 0.5, 2);
    inputs.bias = fill_random(new_vector(progress->type, width), 2, 0, 1);
    for (int i = 0; i < (line->takes_turns ? 1 : KINDS); i++) {
        inputs.kind = (incoming_kind)(progress->turn % KINDS);
        check_ops(progress, &inputs);
    }
}

static void report(const table_run *progress) {
    printf("gradients' worst error / bound, %-4s", format_of(progress->type)->name);
    for (size_t i = 0; i < progress->back_end_count; i++)
        printf(" %11s", progress->back_ends[i].name);
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        printf("\n    %-32s", gradient_references[op].name);
        for (size_t i = 0; i < progress->back_end_count; i++)
            if (progress->cases[op][i] > 0)
                printf(" %11.3g", progress->worst[op][i]);
            else
                printf(" %11s", "skipped");
    }
    printf("\n");
}

void check_gradient_table(tilerow_dtype type, const back_end *back_ends, size_t count) {
    REQUIRE(count > 0 && count <= MOST_BACK_ENDS);
    table_run progress = {.type = type, .back_ends = back_ends, .back_end_count = count};
    progress.is_brief = skip_if_brief("the widest rows, and most ops in each case");
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        // Nobody asks for a label's gradient, so no kernel is built ahead of time for that.
        const char *name = gradient_references[op].name;
        const char *const wrt[] = {"x"};
        progress.gradients[op] = gradient_by(builtin(name), wrt, has_word("cross_entropy", name));
    }
    for (const table_line *line = table; line < table + COUNT(table); line++) {
        for (int64_t width = line->first_width; width <= line->last_width;
             width += line->width_step) {
            size_t scope = open_scope();
            if (!progress.is_brief || width <= BRIEF_WIDEST)
                check_width(&progress, line, width);
            close_scope(scope);
        }
    }
    report(&progress);
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        name_case("%s", gradient_references[op].name);
        for (size_t i = 0; i < count; i++)
            CHECK_THAT(progress.cases[op][i] > 0 || !runs_on(&back_ends[i], op),
                       "never judged on %s", back_ends[i].name);
    }
}
