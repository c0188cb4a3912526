// The memory that a call with column sums takes, against the double of the driver.
#include "double/double.h"
#include "support/gradients.h"
#include "support/tally.h"

static const char plain_text[] = "def totals(x, y): return column_sum(x), column_sum(y)";

static op_call on_device(op_call call, int index) {
    for (size_t i = 0; i < MOST_TENSORS; i++) {
        if (is_given(&call.arguments[i]))
            call.arguments[i].device = (tilerow_device){TILEROW_DEVICE_CUDA, index};
        call.outputs[i].device = (tilerow_device){TILEROW_DEVICE_CUDA, index};
    }
    return call;
}

// ---- A host's allocator

typedef struct pool {
    int requests;
    int failing_request; // counted from 1
    int outstanding;
    size_t bytes;
    size_t offset;
    tilerow_device device;
    void *stream;
} pool;

// No kernel runs, so the addresses need no memory behind them.
static void *lend(void *host, size_t bytes, tilerow_device device, void *stream) {
    pool *lender = host;
    if (++lender->requests == lender->failing_request)
        return NULL;
    lender->outstanding++;
    lender->bytes = bytes;
    lender->device = device;
    lender->stream = stream;
    return (void *)(uintptr_t)((size_t)lender->requests << 32 | lender->offset);
}

static void take_back(void *host, void *memory, tilerow_device device, void *stream) {
    pool *lender = host;
    CHECK(memory && device.index == lender->device.index && stream == lender->stream);
    lender->outstanding--;
}

static tilerow_context *context_with(pool *lender) {
    tilerow_context *context = context_or_skip(TILEROW_ISA_AUTO);
    cuda_double()->skips_kernels = true;
    cuda_double()->launches = cuda_double()->allocations = cuda_double()->releases = 0;
    if (lender)
        CHECK_OK(tilerow_context_set_allocator(context, lend, take_back, lender));
    return context;
}

static void memory_comes_from_the_contexts_allocator_and_goes_back(void) {
    pool lender = {0};
    tilerow_context *context = context_with(&lender);
    const op_call call = on_device(tally_call(TILEROW_F32, 100, 64), 1);
    CHECK_OK(tilerow_context_set_stream(context, (void *)0x5000));
    CHECK_OK(run(context, &call));
    CHECK(lender.requests > 0 && lender.outstanding == 0 && cuda_double()->allocations == 0);
    CHECK(lender.device.index == 1 && lender.stream == (void *)0x5000);
    for (int i = 0; i < cuda_double()->launches; i++)
        CHECK(cuda_double()->recent[i].stream == (void *)0x5000);
}

static void memory_is_not_asked_for_by_other_ops(void) {
    pool lender = {0};
    const op_call call = on_device(new_call(builtin("softmax"), new_matrix(TILEROW_F32, 4, 8)), 0);
    CHECK_OK(run(context_with(&lender), &call));
    CHECK_EQUAL(lender.requests, 0);
}

static void memory_that_is_refused_ends_the_call_before_any_launch(void) {
    const op_call call = on_device(tally_call(TILEROW_F32, 100, 64), 0);
    pool usual = {0};
    CHECK_OK(run(context_with(&usual), &call));
    for (int request = 1; request <= usual.requests; request++) {
        pool lender = {.failing_request = request};
        CHECK_ERROR(run(context_with(&lender), &call), TILEROW_ERROR_MEMORY, "allocator");
        CHECK(lender.outstanding == 0 && cuda_double()->launches == 0);
    }
}

static void memory_that_is_misaligned_is_given_back(void) {
    pool lender = {.offset = 8};
    const op_call call = on_device(tally_call(TILEROW_F32, 100, 64), 0);
    CHECK_ERROR(run(context_with(&lender), &call), TILEROW_ERROR_VALUE, "allocator");
    CHECK(lender.outstanding == 0 && cuda_double()->launches == 0);
}

static void memory_needs_both_functions_or_neither(void) {
    CHECK_ERROR(tilerow_context_set_allocator(NULL, lend, NULL, NULL), TILEROW_ERROR_TYPE,
                "release");
    CHECK_ERROR(tilerow_context_set_allocator(NULL, NULL, take_back, NULL), TILEROW_ERROR_TYPE,
                "allocate");
    CHECK_OK(tilerow_context_set_allocator(NULL, NULL, NULL, NULL));
}

static void memory_from_the_driver_goes_back_after_any_failure(void) {
    static const char *const functions[] = {NULL, "cuMemAllocAsync", "cuLaunchKernel"};
    const op_call call = on_device(tally_call(TILEROW_F32, 100, 64), 0);
    const tilerow_context *context = context_with(NULL);
    for (size_t i = 0; i < COUNT(functions); i++) {
        cuda_double()->failing = functions[i];
        cuda_double()->error = CUDA_ERROR_OUT_OF_MEMORY;
        CHECK_EQUAL(run(context, &call), functions[i] ? TILEROW_ERROR_MEMORY : TILEROW_OK);
        CHECK(cuda_double()->allocations > 0);
        CHECK_EQUAL(cuda_double()->releases, cuda_double()->allocations);
    }
}

static size_t bytes_for(const tilerow_op *op, int64_t rows, int64_t width) {
    pool lender = {0};
    op_call call = new_call(op, new_matrix(TILEROW_F32, 1, width));
    call.arguments[0] = call.arguments[1] =
        tilerow_matrix((void *)(UINT64_C(1) << 60), TILEROW_F32, rows, width);
    call = on_device(call, 0);
    CHECK_OK(run(context_with(&lender), &call));
    return lender.bytes;
}

static void memory_is_bounded_whatever_the_rows(void) {
    const tilerow_op *op = compile(plain_text);
    for (int64_t width = 1; width <= 65536; width *= 4) {
        name_case("width %lld", (long long)width);
        for (int64_t rows = 1; rows < INT64_C(1) << 36; rows *= 32)
            CHECK(bytes_for(op, rows, width) <=
                  (size_t)(2 * 132 * 12 * (width < 4096 ? 8192 : 2 * width)));
    }
    CHECK(bytes_for(op, 8192, 4096) <= 8192 * 4096 * sizeof(float) / 10);
}

static void memory_for_a_norms_gradient_is_a_small_part_of_x(void) {
    pool lender = {0};
    op_call call = sample_call(gradient_of(builtin("layer_norm")), TILEROW_F32, 1, 4096);
    tilerow_tensor *full[] = {&call.arguments[0], argument(&call, "d_result0"), &call.outputs[0]};
    for (size_t i = 0; i < COUNT(full); i++)
        *full[i] = tilerow_matrix((void *)(uintptr_t)((i + 1) << 56), TILEROW_F32, 8192, 4096);
    call = on_device(call, 0);
    CHECK_OK(run(context_with(&lender), &call));
    CHECK_EQUAL(lender.requests, 1);
    CHECK_EQUAL(lender.bytes, 200 * 2 * 4096 * sizeof(double));
    CHECK_EQUAL(cuda_double()->launches, 2);
}

// ---- Capture

static void a_graph_replays_a_warm_call_on_new_values(void) {
    const op_call call = on_device(tally_call(TILEROW_F32, 300, 20), 0);
    CHECK_OK(run(NULL, &call));
    cuda_double()->is_capturing = true;
    CHECK_OK(run(NULL, &call));
    cuda_double()->is_capturing = false;
    for (int value = 1; value <= 2; value++) {
        fill_random(call.arguments[1], 0, value, 0);
        cuda_double_replay();
        CHECK_VALUES(call.outputs[Y_SUMS], 0, VALUES(300 * value));
        CHECK_VALUES(call.outputs[Y_TOTAL], 0, VALUES(300 * 20 * value));
    }
}

int main(int argc, char **argv) {
    // The one that runs kernels comes first, since the others load them without building them.
    const test tests[] = {
        TEST(a_graph_replays_a_warm_call_on_new_values),
        TEST(memory_comes_from_the_contexts_allocator_and_goes_back),
        TEST(memory_is_not_asked_for_by_other_ops),
        TEST(memory_that_is_refused_ends_the_call_before_any_launch),
        TEST(memory_that_is_misaligned_is_given_back),
        TEST(memory_needs_both_functions_or_neither),
        TEST(memory_from_the_driver_goes_back_after_any_failure),
        TEST(memory_is_bounded_whatever_the_rows),
        TEST(memory_for_a_norms_gradient_is_a_small_part_of_x),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
