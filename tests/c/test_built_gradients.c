// The gradients of the norms and the softmaxes run on kernels of the library's own. This whole
// program has no C compiler.
#include "support/gradients.h"

#include <stdlib.h>

static const char *const ops[] = {"standardize",    "layer_norm",   "rms_norm",
                                  "add_layer_norm", "add_rms_norm", "l2_normalize",
                                  "softmax",        "log_softmax",  "logsumexp"};

typedef struct mix {
    tilerow_dtype rows;
    tilerow_dtype weights;
} mix;

static const mix mixes[] = {
    {TILEROW_F32, TILEROW_F32}, {TILEROW_BF16, TILEROW_BF16}, {TILEROW_BF16, TILEROW_F32}};

// The tensors come first among an op's parameters.
static size_t count_tensors(const tilerow_op_info *info) {
    size_t count = 0;
    while (count < info->parameter_count && info->parameters[count]->kind != TILEROW_SCALAR)
        count++;
    return count;
}

static const tilerow_op *gradient_by_set(const tilerow_op *op, unsigned set) {
    const char *names[MOST_TENSORS];
    size_t count = 0;
    for (size_t i = 0; set >> i; i++)
        if (set >> i & 1)
            names[count++] = info_of(op)->parameters[i]->name;
    return gradient_by(op, names, count);
}

static op_call call_of_all(const tilerow_op *op, mix types, int64_t rows, int64_t width) {
    op_call call = sample_call(gradient_of(op), types.rows, rows, width);
    for (size_t i = 0; i < call.info->result_count; i++) {
        if (call.info->results[i]->kind == TILEROW_PER_COLUMN) {
            call.arguments[i] = fill_random(new_vector(types.weights, width), i, 0.5, 2);
            call.outputs[i] = new_vector(types.weights, width);
        }
    }
    return call;
}

// The call for some of the gradients, whose outputs are those of `all` still.
static op_call part_of(const tilerow_op *op, const op_call *all, unsigned set) {
    op_call part = *all;
    part.op = gradient_by_set(op, set);
    part.info = info_of(part.op);
    for (size_t i = 0, count = 0; set >> i; i++)
        if (set >> i & 1)
            part.outputs[count++] = all->outputs[i];
    return part;
}

static void check_parts(const tilerow_context *context, const char *name, mix types, int64_t rows,
                        int64_t width) {
    const size_t scope = open_scope();
    const tilerow_op *op = builtin(name);
    const op_call all = call_of_all(op, types, rows, width);
    CHECK_OK(run(context, &all));
    for (unsigned set = 1; set < 1U << count_tensors(info_of(op)); set++) {
        name_case("%s by the set %#x, %s rows and %s weights, [%lld, %lld]", name, set,
                  format_of(types.rows)->name, format_of(types.weights)->name, (long long)rows,
                  (long long)width);
        const op_call part = part_of(op, &all, set);
        CHECK_SAME_RESULTS(context, with_new_outputs(part), &part);
        CHECK_RAN_AS_ASKED(context);
    }
    close_scope(scope);
}

static void any_of_the_gradients_come_from_a_kernel_with_the_bits_of_all(tilerow_context *context) {
    for (size_t op = 0; op < COUNT(ops); op++)
        for (size_t i = 0; i < COUNT(mixes); i++)
            check_parts(context, ops[op], mixes[i], 19, 77);
}

static void results_are_dropped_and_doubled_when_threads_share_the_work(void) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    REQUIRE(tilerow_context_set_threads(context, 3) == TILEROW_OK);
    check_parts(context, "add_layer_norm", mixes[2], 300, 200);
    check_parts(context, "add_layer_norm", mixes[0], 2, 40001);
}

static void equal_gradients_may_differ_in_type_and_strides(tilerow_context *context) {
    op_call dense = sample_call(gradient_of(builtin("add_rms_norm")), TILEROW_F32, 5, 37);
    CHECK_OK(run(context, &dense));
    op_call call = with_new_outputs(dense);
    call.outputs[0] = new_matrix(TILEROW_BF16, 5, 37);
    call.outputs[1] = transpose(new_matrix(TILEROW_F32, 37, 5), 0, 1);
    CHECK_OK(run(context, &call));
    CHECK_RAN_AS_ASKED(context);
    CHECK_SAME_BITS(call.outputs[1], dense.outputs[1]);
    if (isa_of(context) == TILEROW_ISA_EVALUATOR)
        return; // it rounds once, from f64
    const tilerow_tensor rounded = new_like(call.outputs[0]);
    for (int64_t i = 0; i < element_count(&rounded); i++)
        set_value(&rounded, i, get_value(&dense.outputs[0], i));
    CHECK_SAME_BITS(call.outputs[0], rounded);
}

static void equal_gradients_may_overwrite_the_inputs(tilerow_context *context) {
    const op_call done = sample_call(gradient_of(builtin("add_rms_norm")), TILEROW_F32, 70, 300);
    CHECK_OK(run(context, &done));
    op_call call = with_new_outputs(done);
    call.outputs[0] = *argument(&call, "d_total");
    call.outputs[1] = *argument(&call, "x");
    CHECK_SAME_RESULTS(context, call, &done);
}

static void one_weight_gradient_of_no_rows_is_zero(tilerow_context *context) {
    const tilerow_op *gradient = gradient_by(builtin("layer_norm"), NAMES("bias"));
    const op_call call = sample_call(gradient, TILEROW_F32, 0, 9);
    CHECK_OK(run(context, &call));
    CHECK_VALUES(call.outputs[0], 0, VALUES(0));
}

static void a_gradient_by_a_scalar_does_need_the_compiler(void) {
    const tilerow_op *gradient = gradient_by(builtin("rms_norm"), NAMES("x", "eps"));
    op_call call = new_call_of_any_kinds(gradient, matrix_of(TILEROW_F32, 1, 2, VALUES(1, 2)));
    *argument(&call, "d_result0") = new_number(1);
    CHECK_OK(run(context_or_skip(TILEROW_ISA_PORTABLE), &call));
    CHECK_EQUAL(tilerow_last_isa(), TILEROW_ISA_EVALUATOR);
}

int main(int argc, char **argv) {
    REQUIRE(setenv("TILEROW_CC", "/no/such/compiler", 1) == 0);
    const test tests[] = {
        TEST_ON_EACH_ISA(any_of_the_gradients_come_from_a_kernel_with_the_bits_of_all),
        TEST(results_are_dropped_and_doubled_when_threads_share_the_work),
        TEST_ON_EACH_ISA(equal_gradients_may_differ_in_type_and_strides),
        TEST_ON_EACH_ISA(equal_gradients_may_overwrite_the_inputs),
        TEST_ON_EACH_ISA(one_weight_gradient_of_no_rows_is_zero),
        TEST(a_gradient_by_a_scalar_does_need_the_compiler),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
