// On one instruction set, a row's bits do not depend on its neighbours or on where it lies in
// memory.
#include "support/calls.h"

// Less than a vector; several vectors and a tail; and enough for partial sums to be folded.
static const int64_t widths[] = {3, 77, 1100};

static void at_each_width(tilerow_context *context, int64_t rows, call_check check) {
    for (size_t i = 0; i < COUNT(widths); i++)
        for_each_builtin(context, rows, widths[i], check);
}

// ---- Other rows

static op_call some_rows(op_call call, int64_t first, int64_t count, int64_t step) {
    for (size_t i = 0; i < call.info->parameter_count; i++)
        if (call.arguments[i].rank == 2)
            call.arguments[i] = slice(call.arguments[i], 0, first, count, step);
    for (size_t i = 0; i < call.info->result_count; i++)
        call.outputs[i] = slice(call.outputs[i], 0, first, count, step);
    return call;
}

static void check_rows(tilerow_context *context, const op_call *done, int64_t first, int64_t count,
                       int64_t step) {
    op_call part = some_rows(*done, first, count, step);
    op_call again = with_new_outputs(part);
    for (size_t i = 0; i < again.info->parameter_count; i++)
        if (again.arguments[i].rank == 2)
            again.arguments[i] = new_copy(again.arguments[i], GUARD_AFTER);
    CHECK_SAME_RESULTS(context, again, &part);
}

static void check_smaller_batches(tilerow_context *context, const op_call *done) {
    check_rows(context, done, 0, 1, 1);
    check_rows(context, done, 1, 1, 1);
    check_rows(context, done, 18, 1, 1);
    check_rows(context, done, 2, 5, 1);
    check_rows(context, done, 0, 7, 3); // none of the rows that overflow
}

static void bits_do_not_depend_on_the_batch(tilerow_context *context) {
    at_each_width(context, 19, check_smaller_batches);
}

static void check_reversed_rows(tilerow_context *context, const op_call *done) {
    check_rows(context, done, 17, 18, -1);
}

static void bits_do_not_depend_on_the_position_of_the_row(tilerow_context *context) {
    at_each_width(context, 18, check_reversed_rows);
}

// ---- Layouts. Each gives an empty tensor of the model's shape and type, laid out in its own way.

typedef tilerow_tensor (*layout)(tilerow_tensor model);

static tilerow_tensor with_room(tilerow_tensor model, int axis, int64_t size) {
    model.shape[axis] = size;
    return new_like(model);
}

static tilerow_tensor shifted_by(tilerow_tensor model, size_t bytes) {
    tilerow_tensor room = new_vector(type_of(&model), element_count(&model) + 64);
    return tilerow_dense((char *)room.data + bytes, type_of(&model), model.rank, model.shape);
}

static tilerow_tensor at_an_odd_byte(tilerow_tensor model) {
    return shifted_by(model, 1);
}

static tilerow_tensor shifted_by_three_elements(tilerow_tensor model) {
    return shifted_by(model, 3 * format_of(type_of(&model))->size);
}

static tilerow_tensor page_aligned(tilerow_tensor model) {
    return new_guarded(type_of(&model), model.rank, model.shape, GUARD_BEFORE);
}

static tilerow_tensor with_padded_rows(tilerow_tensor model) {
    int last = model.rank - 1;
    return slice(with_room(model, last, model.shape[last] + 5), last, 5, model.shape[last], 1);
}

static tilerow_tensor in_every_third_column(tilerow_tensor model) {
    int last = model.rank - 1;
    return slice(with_room(model, last, 3 * model.shape[last]), last, 2, model.shape[last], 3);
}

static tilerow_tensor backwards_along(tilerow_tensor tensor, int axis) {
    return slice(tensor, axis, tensor.shape[axis] - 1, tensor.shape[axis], -1);
}

static tilerow_tensor with_rows_backwards(tilerow_tensor model) {
    return backwards_along(new_like(model), 0);
}

static tilerow_tensor with_columns_backwards(tilerow_tensor model) {
    return backwards_along(new_like(model), model.rank - 1);
}

static tilerow_tensor column_major(tilerow_tensor model) {
    int last = model.rank - 1;
    return transpose(new_like(transpose(model, 0, last)), 0, last);
}

static op_call with_inputs_in(layout arrange, op_call call) {
    for (size_t i = 0; i < call.info->parameter_count; i++) {
        if (call.arguments[i].rank == 0)
            continue;
        tilerow_tensor moved = arrange(call.arguments[i]);
        copy_elements(call.arguments[i], moved);
        call.arguments[i] = moved;
    }
    return call;
}

static op_call with_outputs_in(layout arrange, op_call call) {
    for (size_t i = 0; i < call.info->result_count; i++)
        call.outputs[i] = arrange(call.outputs[i]);
    return call;
}

static void check_layout(tilerow_context *context, const op_call *done, layout arrange) {
    op_call moved = with_inputs_in(arrange, *done);
    CHECK_SAME_RESULTS(context, with_new_outputs(moved), done);
    CHECK_SAME_RESULTS(context, with_outputs_in(arrange, *done), done);
    CHECK_SAME_RESULTS(context, with_outputs_in(arrange, moved), done);
    if (width_of(&moved.outputs[0]) == width_of(&moved.arguments[0])) {
        moved = with_new_outputs(moved);
        moved.outputs[0] = moved.arguments[0];
        CHECK_SAME_RESULTS(context, moved, done);
    }
}

static void check_alignments(tilerow_context *context, const op_call *done) {
    check_layout(context, done, at_an_odd_byte);
    check_layout(context, done, shifted_by_three_elements);
    check_layout(context, done, page_aligned);
}

static void bits_do_not_depend_on_alignment(tilerow_context *context) {
    at_each_width(context, 3, check_alignments);
}

static void check_strides(tilerow_context *context, const op_call *done) {
    check_layout(context, done, with_padded_rows);
    check_layout(context, done, in_every_third_column);
    check_layout(context, done, with_rows_backwards);
    check_layout(context, done, with_columns_backwards);
}

static void bits_do_not_depend_on_strides(tilerow_context *context) {
    at_each_width(context, 3, check_strides);
}

static void check_column_major(tilerow_context *context, const op_call *done) {
    check_layout(context, done, column_major);
}

static void bits_do_not_depend_on_transposition(tilerow_context *context) {
    for_each_builtin(context, 35, 77, check_column_major);
    for_builtin(context, "layer_norm", TILEROW_F32, 3, 140001, check_column_major);
    for_builtin(context, "softmax", TILEROW_BF16, 3, 140001, check_column_major);
}

static void check_first_axis(tilerow_context *context, const op_call *done) {
    op_call call = with_outputs_in(column_major, with_inputs_in(column_major, *done));
    for (size_t i = 0; i < call.info->parameter_count; i++)
        if (call.arguments[i].rank == 2)
            call.arguments[i] = transpose(call.arguments[i], 0, 1);
    for (size_t i = 0; i < call.info->result_count; i++)
        call.outputs[i] = transpose(call.outputs[i], 0, 1);
    if (CHECK_OK(run_along(context, &call, 0)))
        for (size_t i = 0; i < call.info->result_count; i++)
            CHECK_SAME_BITS(transpose(call.outputs[i], 0, 1), done->outputs[i]);
}

static void bits_do_not_depend_on_the_axis(tilerow_context *context) {
    at_each_width(context, 5, check_first_axis);
}

// ---- Outputs so large that they are stored past the cache

static void repeat_rows(tilerow_tensor rows, tilerow_tensor target) {
    for (int64_t first = 0; first < target.shape[0]; first += rows.shape[0])
        copy_elements(rows, slice(target, 0, first, rows.shape[0], 1));
}

static void check_many_copies(tilerow_context *context, const op_call *done) {
    const tilerow_tensor *x = &done->arguments[0];
    int64_t rows = x->shape[0];
    int64_t copies = (65 << 20) / (element_count(x) * (int64_t)format_of(type_of(x))->size) + 1;
    op_call large = *done;
    for (size_t i = 0; i < large.info->parameter_count; i++) {
        if (large.arguments[i].rank != 2)
            continue;
        large.arguments[i] = with_room(large.arguments[i], 0, copies * rows);
        repeat_rows(done->arguments[i], large.arguments[i]);
    }
    for (size_t i = 0; i < large.info->result_count; i++)
        large.outputs[i] = with_room(large.outputs[i], 0, copies * rows);
    if (!CHECK_OK(run(context, &large)))
        return;
    for (size_t i = 0; i < large.info->result_count; i++)
        for (int64_t copy = 0; copy < copies; copy++)
            CHECK_SAME_BITS(slice(large.outputs[i], 0, copy * rows, rows, 1), done->outputs[i]);
}

// An odd width starts its rows at every alignment.
static void bits_do_not_change_when_the_output_outgrows_the_cache(tilerow_context *context) {
    for_builtin(context, "centralize", TILEROW_F64, 1, 777, check_many_copies);
    if (isa_of(context) < TILEROW_ISA_AVX2 || isa_of(context) == TILEROW_ISA_NEON)
        return; // these have no such stores, and are slow
    // Some CPUs store past the cache only when many threads are at work.
    CHECK_OK(tilerow_context_set_threads(context, 8));
    for_builtin(context, "softmax", TILEROW_F32, 1, 1001, check_many_copies);
    for_builtin(context, "layer_norm", TILEROW_F32, 3, 4096, check_many_copies);
    if (skip_if_brief("the other ops"))
        return;
    for_builtin(context, "rms_norm", TILEROW_BF16, 1, 3001, check_many_copies);
    for_builtin(context, "add_rms_norm", TILEROW_BF16, 1, 1003, check_many_copies);
}

// Some CPUs take the segments of a large call's rows in another order.
static void bits_of_a_wide_row_do_not_change_in_a_large_call(tilerow_context *context) {
    if (isa_of(context) < TILEROW_ISA_AVX2 || isa_of(context) == TILEROW_ISA_NEON)
        skip("a large call", "it is slow on this instruction set");
    else
        for_builtin(context, "layer_norm", TILEROW_F32, 1, 40001, check_many_copies);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(bits_do_not_depend_on_the_batch),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_the_position_of_the_row),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_alignment),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_strides),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_transposition),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_the_axis),
        TEST_ON_EACH_ISA(bits_do_not_change_when_the_output_outgrows_the_cache),
        TEST_ON_EACH_ISA(bits_of_a_wide_row_do_not_change_in_a_large_call),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
