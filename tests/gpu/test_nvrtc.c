// The real NVRTC, on the kernels that calls really ask for. This looks inside the library, for
// NVRTC's log: it must have no warning, and a spilled register is one.
#include "support/gradients.h"
#undef PRINTF_LIKE // the library has its own

#include "api/op.h"
#include "call/check.h"
#include "double/double.h"
#include "gpu/emit/emit.h"
#include "gpu/run/nvrtc.h"
#include "gpu/run/plan.h"

// One of each class that the benchmark's widths fall into; and the other two kernels.
enum { USUAL = 1024, WIDE = 32768, STREAMED = 131072, GENERAL = 1001 };

typedef struct job {
    op_call call;
    int architecture;
} job;

static void compile_call(struct arena *arena, void *argument) {
    job *given = argument;
    op_call *call = &given->call;
    const tilerow_tensor *tensors[2][MOST_TENSORS];
    for (size_t i = 0; i < MOST_TENSORS; i++) {
        tensors[0][i] = is_given(&call->arguments[i]) ? &call->arguments[i] : NULL;
        tensors[1][i] = &call->outputs[i];
        call->arguments[i].device.kind = call->outputs[i].device.kind = TILEROW_DEVICE_CUDA;
    }
    struct layout layout;
    struct gpu_plan plan;
    REQUIRE(check_call(&(struct call){call->info, -1, tensors[0], call->info->parameter_count,
                                      tensors[1], call->info->result_count, true, call->op->counts},
                       &layout) == TILEROW_OK);
    const struct graph *graph = call->op->totals.rows;
    plan_gpu_call(graph, &layout, &plan);
    const struct nvrtc nvrtc = nvrtc_find(arena, CUDA_VERSION / 1000, given->architecture);
    const char *source = gpu_emit_loadable_file(arena, graph, &plan.variant);
    struct text image = {.arena = arena};
    CHECK_TEXT(nvrtc_compile(&nvrtc, source, &image), "");
    CHECK(!nvrtc.makes_ptx && image.length > 0);
}

static void check_op(const tilerow_op *op, tilerow_dtype type, int64_t width, int architecture) {
    const size_t scope = open_scope();
    struct arena arena = {0};
    name_case("%s, %s, width %lld, sm_%d", info_of(op)->name, format_of(type)->name,
              (long long)width, architecture);
    job work = {sample_call(op, type, 1, width), architecture};
    CHECK_OK(arena_run(&arena, compile_call, &work));
    arena_free(&arena);
    close_scope(scope);
}

static void check_kernel(const char *name, tilerow_dtype type, int64_t width, int architecture) {
    check_op(builtin(name), type, width, architecture);
}

// Each op meets both architectures and both classes.
static void usual_part_compiles_every_op_for_sm_80_and_sm_90(void) {
    for (size_t i = 0; tilerow_builtin_name(i); i++) {
        check_kernel(tilerow_builtin_name(i), TILEROW_BF16, WIDE, 90);
        check_kernel(tilerow_builtin_name(i), TILEROW_BF16, USUAL, 80);
    }
}

static void usual_part_compiles_the_other_kernels_and_types(void) {
    check_kernel("softmax", TILEROW_F16, GENERAL, 75);
    check_kernel("rms_norm", TILEROW_F32, STREAMED, 90);
    check_kernel("log_softmax", TILEROW_F64, WIDE / 4, 80);
}

static void usual_part_compiles_the_gradients_of_norms_and_softmaxes(void) {
    check_op(gradient_of(builtin("layer_norm")), TILEROW_BF16, 4096, 90);
    check_op(gradient_of(builtin("layer_norm")), TILEROW_F32, 4096, 80);
    check_op(gradient_of(builtin("rms_norm")), TILEROW_BF16, 8192, 80);
    check_op(gradient_of(builtin("add_rms_norm")), TILEROW_F32, USUAL, 90);
    check_op(gradient_of(builtin("add_layer_norm")), TILEROW_F32, USUAL, 80);
    check_op(gradient_of(builtin("softmax")), TILEROW_BF16, USUAL, 90);
    check_op(gradient_of(builtin("log_softmax")), TILEROW_F32, WIDE / 2, 80);
}

static void sweep_of_gradients(void) {
    for (size_t i = 0; tilerow_builtin_name(i); i++) {
        const tilerow_op *gradient = gradient_of(builtin(tilerow_builtin_name(i)));
        for (int architecture = 80; architecture <= 90; architecture += 10) {
            check_op(gradient, TILEROW_F32, USUAL, architecture);
            check_op(gradient, TILEROW_BF16, USUAL, architecture);
        }
        check_op(gradient, TILEROW_BF16, STREAMED, 90);
    }
}

static void sweep_of_the_norms_gradients_in_each_class(void) {
    static const char *const names[] = {"layer_norm",   "rms_norm", "add_layer_norm",
                                        "add_rms_norm", "softmax",  "log_softmax"};
    static const int64_t widths[] = {USUAL, WIDE / 2, STREAMED, GENERAL};
    for (size_t i = 0; i < COUNT(names); i++)
        for (size_t j = 0; j < COUNT(widths); j++)
            for (tilerow_dtype type = TILEROW_F32; type <= TILEROW_BF16; type++)
                check_op(gradient_of(builtin(names[i])), type, widths[j],
                         (i + j + type) % 2 ? 80 : 90);
}

static void sweep(tilerow_dtype type, const int64_t *widths, size_t count) {
    for (size_t i = 0; tilerow_builtin_name(i); i++)
        for (size_t j = 0; j < count; j++)
            for (int architecture = 80; architecture <= 90; architecture += 10)
                check_kernel(tilerow_builtin_name(i), type, widths[j], architecture);
}

static void sweep_of_bf16(void) {
    sweep(TILEROW_BF16, (const int64_t[]){USUAL, WIDE}, 2);
}

static void sweep_of_f32(void) {
    sweep(TILEROW_F32, (const int64_t[]){USUAL, WIDE / 2}, 2);
}

static tilerow_status sum_on(int device) {
    tilerow_tensor x = new_matrix(TILEROW_F32, 1, 4);
    tilerow_tensor out = new_matrix(TILEROW_F32, 1, 1);
    x.device = out.device = (tilerow_device){TILEROW_DEVICE_CUDA, device};
    return tilerow_sum(NULL, &x, &out);
}

// The driver's double checks the code's architecture, and that the kernel is in it.
static void usual_part_gives_each_device_a_cubin_or_else_ptx(void) {
    cuda_double()->architectures[2] = 990;
    for (int device = 0; device < DOUBLE_DEVICES; device++) {
        CHECK_OK(sum_on(device));
        CHECK_EQUAL(cuda_double()->loaded_ptx, device == 2);
    }
    CHECK_EQUAL(cuda_double()->launches, DOUBLE_DEVICES);
}

int main(int argc, char **argv) {
    const test tests[] = {TEST(usual_part_compiles_every_op_for_sm_80_and_sm_90),
                          TEST(usual_part_gives_each_device_a_cubin_or_else_ptx),
                          TEST(usual_part_compiles_the_other_kernels_and_types),
                          TEST(usual_part_compiles_the_gradients_of_norms_and_softmaxes),
                          TEST(sweep_of_gradients),
                          TEST(sweep_of_the_norms_gradients_in_each_class),
                          TEST(sweep_of_bf16),
                          TEST(sweep_of_f32)};
    return run_tests(tests, COUNT(tests), argc, argv);
}
