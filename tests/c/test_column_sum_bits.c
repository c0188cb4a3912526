// On one instruction set, the bits of a column sum depend on the shape, and not on the threads or
// on where the tensors lie in memory. The sums are stored as f64, which hides no change of order.
#include "support/hosts.h"
#include "support/tally.h"

typedef struct extent {
    tilerow_dtype type;
    int64_t rows;
    int64_t width;
} extent;

// Many short rows; those of a model; and a few that are wide enough to be shared.
static const extent extents[] = {
    {TILEROW_F32, 9001, 13}, {TILEROW_BF16, 700, 131},  {TILEROW_F32, 130, 1100},
    {TILEROW_F32, 3, 70001}, {TILEROW_BF16, 1, 140001},
};

static op_call with_f64_sums(op_call call) {
    for (size_t i = 0; i < call.info->result_count; i++)
        if (call.info->results[i]->kind != TILEROW_FULL)
            call.outputs[i].dtype = TILEROW_F64;
    return with_new_outputs(call);
}

// Layer norm's gradient is built ahead of time, and so takes another way than a user's op.
static void check_extent(tilerow_context *context, const extent *at, bool is_gradient,
                         call_check check) {
    size_t scope = open_scope();
    op_call call = with_f64_sums(
        is_gradient ? sample_call(gradient_of(builtin("layer_norm")), at->type, at->rows, at->width)
                    : tally_call(at->type, at->rows, at->width));
    name_case("%s, %s [%lld, %lld]", call.info->name, format_of(at->type)->name,
              (long long)at->rows, (long long)at->width);
    CHECK_OK(tilerow_context_set_threads(context, 1));
    if (CHECK_OK(run(context, &call)))
        check(context, &call);
    close_scope(scope);
}

static void at_each_extent(tilerow_context *context, call_check check) {
    static size_t turn;
    bool takes_turns = isa_of(context) == TILEROW_ISA_EVALUATOR || skip_if_brief("most shapes");
    for (size_t i = 0; i < 2 * COUNT(extents); i++)
        if (!takes_turns || turn++ % 3 == 0)
            check_extent(context, &extents[i / 2], i % 2, check);
}

// ---- Threads

static void check_threads(tilerow_context *context, const op_call *done) {
    static const int counts[] = {2, 3, 8};
    for (size_t i = 0; i < COUNT(counts); i++) {
        CHECK_OK(tilerow_context_set_threads(context, counts[i]));
        CHECK_SAME_RESULTS(context, with_new_outputs(*done), done);
    }
}

static void bits_do_not_depend_on_the_number_of_threads(tilerow_context *context) {
    at_each_extent(context, check_threads);
}

static void bits_do_not_depend_on_the_order_of_a_hosts_tasks(tilerow_context *context) {
    size_t tasks = 0;
    CHECK_OK(tilerow_context_set_parallel_for(context, run_tasks_in_reverse, &tasks));
    at_each_extent(context, check_threads);
    CHECK(tasks > 0 || isa_of(context) == TILEROW_ISA_EVALUATOR);
}

// ---- Layouts. Each gives an empty tensor of the model's shape and type, laid out in its own way.

typedef tilerow_tensor (*layout)(tilerow_tensor model);

static tilerow_tensor at_an_odd_byte(tilerow_tensor model) {
    tilerow_tensor room = new_vector(type_of(&model), element_count(&model) + 5);
    return tilerow_dense((char *)room.data + 1, type_of(&model), model.rank, model.shape);
}

static tilerow_tensor backwards_with_gaps(tilerow_tensor model) {
    int64_t count = model.shape[0];
    model.shape[0] *= 2;
    return slice(new_like(model), 0, 2 * count - 1, count, -2);
}

static tilerow_tensor column_major(tilerow_tensor model) {
    return transpose(new_like(transpose(model, 0, model.rank - 1)), 0, model.rank - 1);
}

static void check_layout(tilerow_context *context, const op_call *done, layout arrange) {
    op_call call = with_new_outputs(*done);
    for (size_t i = 0; i < call.info->parameter_count; i++) {
        if (call.arguments[i].rank > 0) {
            call.arguments[i] = arrange(call.arguments[i]);
            copy_elements(done->arguments[i], call.arguments[i]);
        }
    }
    for (size_t i = 0; i < call.info->result_count; i++)
        if (call.outputs[i].rank > 0)
            call.outputs[i] = arrange(call.outputs[i]);
    CHECK_SAME_RESULTS(context, call, done);
}

static void check_layouts(tilerow_context *context, const op_call *done) {
    CHECK_OK(tilerow_context_set_threads(context, 2));
    check_layout(context, done, at_an_odd_byte);
    check_layout(context, done, backwards_with_gaps);
    check_layout(context, done, column_major);
}

static void bits_do_not_depend_on_alignment_or_strides(tilerow_context *context) {
    at_each_extent(context, check_layouts);
}

static void check_column_major(tilerow_context *context, const op_call *done) {
    check_layout(context, done, column_major);
}

// With AVX-512, the first has a block whose fetches are split. The second has an output that is
// streamed. Neither happens to a column-major tensor, which is copied a few rows at a time.
static void bits_do_not_depend_on_how_large_tensors_are_fetched_and_stored(void) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    if (isa_of(context) == TILEROW_ISA_AVX512 || isa_of(context) == TILEROW_ISA_AVX512_BF16)
        check_extent(context, &(extent){TILEROW_BF16, 127, 16384}, false, check_column_major);
    if (!skip_if_brief("streamed outputs"))
        check_extent(context, &(extent){TILEROW_F32, 1025, 4099}, false, check_column_major);
}

// The first result goes over the last argument, as d_x does over the incoming gradient.
static void check_in_place(tilerow_context *context, const op_call *done) {
    op_call call = with_new_outputs(*done);
    tilerow_tensor *last = &call.arguments[call.info->parameter_count - 1];
    call.outputs[0] = *last = new_copy(*last, GUARD_BEFORE);
    CHECK_SAME_RESULTS(context, call, done);
    call = with_new_outputs(*done);
    call.outputs[0] = call.arguments[0] = new_copy(call.arguments[0], GUARD_BEFORE);
    CHECK_SAME_RESULTS(context, call, done);
}

static void bits_do_not_change_when_an_input_is_overwritten(tilerow_context *context) {
    at_each_extent(context, check_in_place);
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(bits_do_not_depend_on_the_number_of_threads),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_the_order_of_a_hosts_tasks),
        TEST_ON_EACH_ISA(bits_do_not_depend_on_alignment_or_strides),
        TEST(bits_do_not_depend_on_how_large_tensors_are_fetched_and_stored),
        TEST_ON_EACH_ISA(bits_do_not_change_when_an_input_is_overwritten),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
