// An output may be exactly an input, or share no element with any tensor. All else is refused.
#include "support/calls.h"

#include <string.h>

static tilerow_tensor random_matrix(int64_t rows, int64_t width) {
    return fill_random(new_matrix(TILEROW_F32, rows, width), 1, 0, 1);
}

static op_call softmax_into(tilerow_tensor x, tilerow_tensor out) {
    op_call call = new_call(builtin("softmax"), x);
    call.outputs[0] = out;
    return call;
}

// `memory` holds the call's outputs, and `culprit` is a name that the message must have, or NULL.
static void check_refused(op_call call, tilerow_tensor memory, const char *culprit) {
    tilerow_tensor before = new_copy(memory, GUARD_AFTER);
    if (CHECK_ERROR(run(NULL, &call), TILEROW_ERROR_VALUE, culprit))
        CHECK_THAT(strstr(tilerow_last_error(), "overlap"), "\"%s\"", tilerow_last_error());
    CHECK_SAME_BITS(memory, before);
}

static void check_accepted(const tilerow_context *context, op_call call) {
    op_call apart = with_new_outputs(call);
    CHECK_OK(run(context, &apart));
    CHECK_SAME_RESULTS(context, call, &apart);
}

static void an_output_shifted_against_its_input_is_refused(void) {
    tilerow_tensor memory = random_matrix(9, 9);
    tilerow_tensor x = slice(slice(memory, 0, 0, 8, 1), 1, 0, 8, 1);
    check_refused(softmax_into(x, slice(slice(memory, 0, 0, 8, 1), 1, 1, 8, 1)), memory, "x");
    check_refused(softmax_into(x, slice(slice(memory, 0, 1, 8, 1), 1, 0, 8, 1)), memory, "x");
}

static void one_shared_byte_is_enough_to_be_refused(void) {
    tilerow_tensor memory = random_matrix(1, 16);
    tilerow_tensor out = slice(memory, 1, 8, 8, 1);
    out.data = (char *)out.data - 1;
    check_refused(softmax_into(slice(memory, 1, 0, 8, 1), out), memory, "x");
}

static void the_same_memory_seen_another_way_is_refused(void) {
    tilerow_tensor x = random_matrix(8, 8);
    check_refused(softmax_into(x, transpose(x, 0, 1)), x, "x");
    check_refused(softmax_into(x, slice(x, 0, 7, 8, -1)), x, "x");
    check_refused(softmax_into(x, tilerow_matrix(x.data, TILEROW_BF16, 8, 8)), x, "x");
}

static void a_per_row_output_inside_its_input_is_refused(void) {
    tilerow_tensor x = random_matrix(4, 8);
    op_call call = new_call(builtin("sum"), x);
    call.outputs[0] = slice(x, 1, 0, 1, 1);
    check_refused(call, x, "x");
}

static void an_output_over_a_broadcast_input_is_refused(void) {
    op_call call = sample_call(builtin("add_rms_norm"), TILEROW_F32, 4, 8);
    tilerow_tensor out = call.outputs[0];
    op_call over_residual = call;
    *argument(&over_residual, "residual") = slice(out, 0, 0, 1, 1);
    check_refused(over_residual, out, "residual");
    *argument(&call, "weight") = tilerow_vector(out.data, TILEROW_F32, 8);
    check_refused(call, out, "weight");
}

static void outputs_that_overlap_each_other_are_refused(void) {
    op_call call = sample_call(builtin("add_rms_norm"), TILEROW_F32, 4, 8);
    tilerow_tensor memory = random_matrix(7, 8);
    call.outputs[0] = call.outputs[1] = slice(memory, 0, 0, 4, 1);
    check_refused(call, memory, NULL);
    call.outputs[1] = slice(memory, 0, 3, 4, 1);
    check_refused(call, memory, NULL);
    call.outputs[0] = call.outputs[1] = call.arguments[0];
    check_refused(call, call.arguments[0], NULL);
}

static void an_output_that_overlaps_itself_is_refused(void) {
    tilerow_tensor x = random_matrix(4, 8);
    tilerow_tensor memory = new_like(x);
    tilerow_tensor one_row = slice(memory, 0, 0, 4, 0);
    check_refused(softmax_into(x, one_row), memory, NULL);
    check_refused(softmax_into(one_row, one_row), memory, NULL);
    check_refused(softmax_into(x, slice(memory, 1, 0, 8, 0)), memory, NULL);
    tilerow_tensor shingled = memory;
    shingled.strides[0] = 7;
    check_refused(softmax_into(x, shingled), memory, NULL);
}

static void views_that_interleave_but_share_no_element_are_accepted(tilerow_context *context) {
    tilerow_tensor memory = random_matrix(6, 128);
    check_accepted(context, softmax_into(slice(memory, 1, 0, 64, 1), slice(memory, 1, 64, 64, 1)));
    check_accepted(context, softmax_into(slice(memory, 1, 0, 64, 2), slice(memory, 1, 1, 64, 2)));
    check_accepted(context, softmax_into(slice(memory, 0, 0, 3, 2), slice(memory, 0, 5, 3, -2)));
    check_accepted(context, softmax_into(slice(memory, 0, 0, 3, 1), slice(memory, 0, 3, 3, 1)));
}

static void two_results_may_be_columns_of_one_table(tilerow_context *context) {
    tilerow_tensor table = random_matrix(6, 12);
    op_call call = new_call(builtin("mean_variance"), slice(table, 1, 0, 10, 1));
    call.outputs[0] = slice(table, 1, 10, 1, 1);
    call.outputs[1] = slice(table, 1, 11, 1, 1);
    check_accepted(context, call);
}

static void either_result_may_replace_either_input(tilerow_context *context) {
    for (size_t first = 0; first < 2; first++) {
        op_call call = sample_call(builtin("add_layer_norm"), TILEROW_F32, 6, 300);
        call.outputs[0] = call.arguments[first];
        call.outputs[1] = call.arguments[1 - first];
        check_accepted(context, call);
    }
}

static void inputs_may_overlap_each_other(tilerow_context *context) {
    op_call call = new_call(builtin("add_rms_norm"), random_matrix(6, 40));
    *argument(&call, "residual") = call.arguments[0];
    call.outputs[1] = call.arguments[0];
    check_accepted(context, call);
}

// Small views of one buffer, against the plain truth: a list of the elements that each one has.
static tilerow_tensor random_view(tilerow_tensor memory, random_stream *stream, int *uses) {
    tilerow_tensor view =
        tilerow_matrix((float *)memory.data + 32 + random_bits(stream) % 16, TILEROW_F32, 3, 4);
    view.strides[0] = (int64_t)(random_bits(stream) % 19) - 9;
    view.strides[1] = (int64_t)(random_bits(stream) % 9) - 4;
    int64_t first = (float *)view.data - (float *)memory.data;
    for (int64_t i = 0; i < 12; i++)
        uses[first + i / 4 * view.strides[0] + i % 4 * view.strides[1]]++;
    return view;
}

static void random_views_are_refused_just_when_they_share_an_element(void) {
    enum { SIZE = 80 };
    random_stream stream = {1};
    for (int trial = 0; trial < 3000; trial++) {
        size_t scope = open_scope();
        int reads[SIZE] = {0};
        int writes[SIZE] = {0};
        tilerow_tensor memory = random_matrix(1, SIZE);
        tilerow_tensor x = random_view(memory, &stream, reads);
        tilerow_tensor out = random_view(memory, &stream, writes);
        bool same = x.data == out.data && memcmp(x.strides, out.strides, sizeof x.strides) == 0;
        bool clashes = false;
        for (size_t i = 0; i < SIZE; i++)
            clashes |= writes[i] > 1 || (writes[i] && reads[i] && !same);
        name_case("strides [%lld, %lld] into [%lld, %lld], %td elements on",
                  (long long)x.strides[0], (long long)x.strides[1], (long long)out.strides[0],
                  (long long)out.strides[1], (float *)out.data - (float *)x.data);
        if (clashes)
            check_refused(softmax_into(x, out), memory, NULL);
        else
            check_accepted(NULL, softmax_into(x, out));
        close_scope(scope);
    }
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST(an_output_shifted_against_its_input_is_refused),
        TEST(one_shared_byte_is_enough_to_be_refused),
        TEST(the_same_memory_seen_another_way_is_refused),
        TEST(a_per_row_output_inside_its_input_is_refused),
        TEST(an_output_over_a_broadcast_input_is_refused),
        TEST(outputs_that_overlap_each_other_are_refused),
        TEST(an_output_that_overlaps_itself_is_refused),
        TEST_ON_EACH_ISA(views_that_interleave_but_share_no_element_are_accepted),
        TEST_ON_EACH_ISA(two_results_may_be_columns_of_one_table),
        TEST_ON_EACH_ISA(either_result_may_replace_either_input),
        TEST_ON_EACH_ISA(inputs_may_overlap_each_other),
        TEST(random_views_are_refused_just_when_they_share_an_element),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
