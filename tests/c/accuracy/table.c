// The accuracy cases, and the loop that takes each through every op and back end.
#include "table.h"

#include "judge.h"
#include "rows.h"

#include <stdio.h>

// What a case gives besides x and the residual. An op that takes none of it sits the case out.
typedef enum setting { DEFAULTS, WEIGHT_AND_BIAS, OTHER_SCALARS } setting;

// Which tensors take, in turn, each type other than x's.
typedef enum mix { ONE_TYPE, MIXED_WEIGHTS, MIXED_RESIDUAL, MIXED_OUTPUTS } mix;

typedef struct table_line {
    int64_t first_width;
    int64_t last_width;
    int64_t width_step;
    row_set rows;
    setting given;
    mix types;
    const char *only_ops;         // NULL: every op
    const char *only_ops_if_slow; // NULL: the same ops
} table_line;

static const table_line table[] = {
    // Every way for a row to end within a vector, and within an unrolled group of vectors.
    {1, 130, 1, HARD_ROWS, DEFAULTS, ONE_TYPE, NULL, NULL},
    {1, 18, 1, EVERY_ROW, DEFAULTS, ONE_TYPE, NULL, NULL},
    {25, 130, 7, EVERY_ROW, DEFAULTS, ONE_TYPE, NULL, NULL},
    {1, 130, 1, HARD_ROWS, WEIGHT_AND_BIAS, ONE_TYPE, NULL, NULL},
    {1, 70, 3, HUGE_ROW, DEFAULTS, ONE_TYPE, NULL, NULL},
    {1, 130, 43, EVERY_ROW, WEIGHT_AND_BIAS, ONE_TYPE, NULL, NULL},
    {1, 3, 1, EVERY_ROW, OTHER_SCALARS, ONE_TYPE, NULL, NULL},
    {17, 1001, 984, EVERY_ROW, OTHER_SCALARS, ONE_TYPE, NULL, NULL},

    // The widths of real models, and their neighbours.
    {255, 257, 1, EVERY_ROW, DEFAULTS, ONE_TYPE, NULL, NULL},
    {768, 768, 1, EVERY_ROW, WEIGHT_AND_BIAS, ONE_TYPE, NULL, NULL},
    {1001, 1001, 1, EVERY_ROW, DEFAULTS, ONE_TYPE, NULL, NULL},
    {4096, 4096, 1, HARD_ROWS, DEFAULTS, ONE_TYPE, NULL, NULL},

    // Types that differ from x's.
    {2, 300, 149, EVERY_ROW, WEIGHT_AND_BIAS, MIXED_WEIGHTS, NULL, NULL},
    {2, 300, 149, EVERY_ROW, DEFAULTS, MIXED_RESIDUAL, NULL, NULL},
    {2, 140, 69, EVERY_ROW, DEFAULTS, MIXED_OUTPUTS, NULL, NULL},
    {1, 70, 1, OFFSET_ROW, WEIGHT_AND_BIAS, MIXED_WEIGHTS, NULL, NULL},
    {20001, 20001, 1, OFFSET_ROW, WEIGHT_AND_BIAS, MIXED_WEIGHTS, NULL, NULL},
    {20001, 20001, 1, OFFSET_ROW, DEFAULTS, MIXED_RESIDUAL, NULL, NULL},
    {20001, 20001, 1, OFFSET_ROW, DEFAULTS, MIXED_OUTPUTS, NULL, NULL},

    // Rows that outgrow a cache, or are shared among threads.
    {16383, 16385, 1, OFFSET_ROW, DEFAULTS, ONE_TYPE, NULL, NULL},
    {16385, 16385, 1, HARD_ROWS, DEFAULTS, ONE_TYPE, NULL, "layer_norm softmax"},
    {131071, 131072, 1, OFFSET_ROW, DEFAULTS, ONE_TYPE, "layer_norm softmax sum", "sum"},
    {131073, 131073, 1, OFFSET_ROW, DEFAULTS, ONE_TYPE, NULL, "layer_norm softmax"},
    {131073, 131073, 1, OFFSET_ROW, WEIGHT_AND_BIAS, ONE_TYPE, "layer_norm", ""},
    {131073, 131073, 1, SUMMED_ROWS, DEFAULTS, ONE_TYPE,
     "correlation cosine_similarity cross_entropy entropy kl_divergence kurtosis logsumexp nanvar "
     "skew sum variance weighted_mean_variance",
     "variance"},
    {4000000, 4000000, 1, OFFSET_ROW, DEFAULTS, ONE_TYPE, "layer_norm logsumexp mean_variance",
     "mean_variance"},

    // From here on, the long part: the lines above with nothing left out.
    {1, 130, 1, EVERY_ROW, DEFAULTS, ONE_TYPE, NULL, NULL},
    {131073, 131073, 1, HARD_ROWS, DEFAULTS, ONE_TYPE, NULL, "layer_norm softmax"},
    {1000003, 1000003, 1, SUMMED_ROWS, DEFAULTS, ONE_TYPE, "softmax sum variance", "variance"},
    {4000000, 4000000, 1, OFFSET_ROW, DEFAULTS, ONE_TYPE, NULL, "layer_norm softmax sum"},
};

enum { LONG_LINES = 4 };

enum { MOST_BACK_ENDS = 16 };

// In a brief run the ops take turns at the widths. The number is odd, so that each op still meets
// every way to end within a vector.
enum { BRIEF_TURNS = 7, BRIEF_WIDEST = 20001 };

typedef struct table_run {
    tilerow_dtype type;
    const back_end *back_ends;
    size_t back_end_count;
    bool is_brief;
    size_t turn;
    double worst[REFERENCE_COUNT][MOST_BACK_ENDS];
    int64_t cases[REFERENCE_COUNT][MOST_BACK_ENDS];
} table_run;

// The inputs of one line at one width and one mix of types. All ops share them.
typedef struct case_inputs {
    const table_line *line;
    tilerow_dtype other_type;
    row_batch rows;
    tilerow_tensor weight;
    tilerow_tensor bias;
    judge room;
} case_inputs;

static tilerow_dtype type_for(mix tensors, const case_inputs *inputs, tilerow_dtype type) {
    return inputs->line->types == tensors ? inputs->other_type : type;
}

static bool is_listed(const char *list, const char *name) {
    return !list || has_word(list, name);
}

static bool give(op_call *call, const char *name, tilerow_tensor value) {
    tilerow_tensor *parameter = argument(call, name);
    if (parameter)
        *parameter = value;
    return parameter != NULL;
}

// False if the case has nothing to say about this op.
static bool give_arguments(op_call *call, const case_inputs *inputs) {
    if (argument(call, "label"))
        give(call, "label", new_labels(inputs->rows.x));
    if (!give_rows(call, &inputs->rows) && inputs->line->types == MIXED_RESIDUAL)
        return false;
    switch (inputs->line->given) {
    case WEIGHT_AND_BIAS:
        give(call, "bias", inputs->bias);
        return column_weight(call) && give(call, "weight", inputs->weight);
    case OTHER_SCALARS:
        give(call, "z_loss", new_number(1e-4));
        return give(call, "eps", new_number(0)) || give(call, "correction", new_number(1)) ||
               give(call, "label_smoothing", new_number(0.1));
    default:
        return true;
    }
}

// Runs the call again on copies that have their guard page before them, and with each output over
// the argument in its position, where that has the output's shape and type.
static void check_in_place(const back_end *target, const op_call *done) {
    size_t scope = open_scope();
    op_call call = *done;
    for (size_t i = 0; i < call.info->parameter_count; i++)
        if (call.arguments[i].rank > 0)
            call.arguments[i] = new_copy(call.arguments[i], GUARD_BEFORE);
    for (size_t i = 0; i < call.info->result_count; i++) {
        const tilerow_tensor *input = &call.arguments[i];
        const tilerow_tensor *output = &done->outputs[i];
        bool fits = input->rank == output->rank && input->dtype == output->dtype &&
                    width_of(input) == width_of(output);
        call.outputs[i] =
            fits ? *input : new_guarded(type_of(output), output->rank, output->shape, GUARD_BEFORE);
    }
    if (CHECK_OK(target->run(target->state, &call)))
        for (size_t i = 0; i < call.info->result_count; i++)
            CHECK_SAME_BITS(call.outputs[i], done->outputs[i]);
    close_scope(scope);
}

static void name_table_case(const op_call *call, const case_inputs *inputs,
                            const char *back_end_name, const char *manner) {
    const tilerow_tensor *x = &call->arguments[0];
    name_case("%s on %s%s, %s with %s, width %lld, table[%td]", call->info->name, back_end_name,
              manner, format_of(type_of(x))->name, format_of(inputs->other_type)->name,
              (long long)width_of(x), inputs->line - table);
}

static void check_op(table_run *progress, size_t op, const case_inputs *inputs) {
    op_call call = new_call(builtin(references[op].name), inputs->rows.x);
    if (!give_arguments(&call, inputs))
        return;
    for (size_t i = 0; i < call.info->result_count; i++)
        if (!call.info->results[i]->is_index)
            call.outputs[i].dtype = (int32_t)type_for(MIXED_OUTPUTS, inputs, progress->type);

    op_call done[MOST_BACK_ENDS];
    size_t done_by[MOST_BACK_ENDS];
    size_t count = 0;
    for (size_t i = 0; i < progress->back_end_count; i++) {
        const back_end *target = &progress->back_ends[i];
        if (!is_listed(target->only_ops, call.info->name) ||
            (target->is_slow && !is_listed(inputs->line->only_ops_if_slow, call.info->name)))
            continue;
        done[count] = with_new_outputs(call);
        name_table_case(&call, inputs, target->name, "");
        if (!CHECK_OK(target->run(target->state, &done[count])))
            return;
        name_table_case(&call, inputs, target->name, " in place");
        check_in_place(target, &done[count]);
        done_by[count++] = i;
    }
    if (count == 0)
        return;

    verdict verdicts[MOST_BACK_ENDS];
    judge_calls(&inputs->room, &references[op], done, count, verdicts);
    for (size_t i = 0; i < count; i++) {
        const verdict *worst = &verdicts[i];
        name_table_case(&call, inputs, progress->back_ends[done_by[i]].name, "");
        CHECK_THAT(
            worst->fraction <= 1,
            "result %zu of the row '%s' has %.17g at column %lld, not %.20Lg: %.3g bounds off",
            worst->result, inputs->rows.names[worst->row], worst->got, (long long)worst->column,
            worst->exact, worst->fraction);
        progress->cases[op][done_by[i]]++;
        if (worst->fraction > progress->worst[op][done_by[i]])
            progress->worst[op][done_by[i]] = worst->fraction;
    }
}

static void check_ops(table_run *progress, const table_line *line, int64_t width,
                      tilerow_dtype other_type) {
    tilerow_dtype type = progress->type;
    case_inputs inputs = {.line = line, .other_type = other_type};
    inputs.rows = make_rows(line->rows, width, type, type_for(MIXED_RESIDUAL, &inputs, type));
    if (inputs.rows.x.shape[0] == 0)
        return;
    if (line->given == WEIGHT_AND_BIAS) {
        tilerow_dtype weight_type = type_for(MIXED_WEIGHTS, &inputs, type);
        inputs.weight = fill_random(new_vector(weight_type, width), 1, 0.5, 2);
        inputs.bias = fill_random(new_vector(weight_type, width), 2, 0, 1);
    }
    inputs.room = new_judge(width);
    tilerow_tensor original = new_copy(inputs.rows.x, GUARD_AFTER);
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        size_t scope = open_scope();
        bool has_turn = !progress->is_brief || (op + progress->turn) % BRIEF_TURNS == 0;
        if (has_turn && is_listed(line->only_ops, references[op].name))
            check_op(progress, op, &inputs);
        close_scope(scope);
    }
    CHECK_SAME_BITS(inputs.rows.x, original);
    progress->turn++;
}

static void check_line(table_run *progress, const table_line *line) {
    if (progress->is_brief && line->first_width > BRIEF_WIDEST)
        return;
    for (int64_t width = line->first_width; width <= line->last_width; width += line->width_step) {
        for (tilerow_dtype other = FIRST_TYPE; other <= LAST_TYPE; other++) {
            size_t scope = open_scope();
            if ((other == progress->type) == (line->types == ONE_TYPE))
                check_ops(progress, line, width, other);
            close_scope(scope);
        }
    }
}

static void report(const table_run *progress) {
    printf("worst error / bound, %-4s", format_of(progress->type)->name);
    for (size_t i = 0; i < progress->back_end_count; i++)
        printf(" %11s", progress->back_ends[i].name);
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        printf("\n    %-21s", references[op].name);
        for (size_t i = 0; i < progress->back_end_count; i++)
            if (progress->cases[op][i] > 0)
                printf(" %11.3f", progress->worst[op][i]);
            else
                printf(" %11s", "skipped");
    }
    printf("\n");
}

void check_accuracy_table(table_part part, tilerow_dtype type, const back_end *back_ends,
                          size_t count) {
    REQUIRE(count > 0 && count <= MOST_BACK_ENDS);
    table_run progress = {.type = type, .back_ends = back_ends, .back_end_count = count};
    progress.is_brief = skip_if_brief("the widest rows, and most ops at each width");
    for (size_t i = 0; i < COUNT(table); i++)
        if ((i >= COUNT(table) - LONG_LINES) == (part == LONG_PART))
            check_line(&progress, &table[i]);
    report(&progress);
    for (size_t op = 0; op < REFERENCE_COUNT; op++) {
        name_case("%s", references[op].name);
        for (size_t i = 0; i < count; i++)
            CHECK_THAT(progress.cases[op][i] > 0 ||
                           !is_listed(back_ends[i].only_ops, references[op].name),
                       "never judged on %s", back_ends[i].name);
    }
}
