// Each built-in op's own C function is that op, with its arguments in the right places.
#include "support/calls.h"

// Unlike any default, so that a function that drops its scalar is caught. Later ones are
// fractions of it.
static const double scalar = 0.25;

static size_t ops_checked;

// The op run by name, and a copy of the call with fresh outputs for the named function to fill.
typedef struct twin_calls {
    op_call by_name;
    op_call direct;
} twin_calls;

static twin_calls start(const tilerow_context *context, const char *name) {
    name_case("%s", name);
    op_call call = sample_call(builtin(name), TILEROW_F32, 3, 37);
    for (size_t i = 0, count = 0; i < call.info->parameter_count; i++)
        if (call.info->parameters[i]->kind == TILEROW_SCALAR)
            call.arguments[i] = new_number(scalar / (double)++count);
    CHECK_OK(run(context, &call));
    return (twin_calls){call, with_new_outputs(call)};
}

static void finish(const tilerow_context *context, const twin_calls *calls, tilerow_status status) {
    CHECK_OK(status);
    CHECK_RAN_AS_ASKED(context);
    for (size_t i = 0; i < calls->direct.info->result_count; i++)
        CHECK_SAME_BITS(calls->direct.outputs[i], calls->by_name.outputs[i]);
    ops_checked++;
}

static void check_ops_of_x_alone(const tilerow_context *context) {
    static const struct {
        const char *name;
        tilerow_status (*call)(const tilerow_context *, const tilerow_tensor *,
                               const tilerow_tensor *);
    } ops[] = {
        {"argmax", tilerow_argmax},
        {"argmin", tilerow_argmin},
        {"centralize", tilerow_centralize},
        {"entropy", tilerow_entropy},
        {"kurtosis", tilerow_kurtosis},
        {"log_softmax", tilerow_log_softmax},
        {"logsumexp", tilerow_logsumexp},
        {"max", tilerow_max},
        {"mean", tilerow_mean},
        {"min", tilerow_min},
        {"nanmean", tilerow_nanmean},
        {"nansum", tilerow_nansum},
        {"skew", tilerow_skew},
        {"softmax", tilerow_softmax},
        {"sum", tilerow_sum},
    };
    for (size_t i = 0; i < COUNT(ops); i++) {
        twin_calls calls = start(context, ops[i].name);
        finish(context, &calls, ops[i].call(context, calls.direct.arguments, calls.direct.outputs));
    }
}

static void check_ops_with_a_scalar(const tilerow_context *context) {
    static const struct {
        const char *name;
        tilerow_status (*call)(const tilerow_context *, const tilerow_tensor *, double,
                               const tilerow_tensor *);
    } ops[] = {
        {"l2_normalize", tilerow_l2_normalize},
        {"nanstd", tilerow_nanstd},
        {"nanvar", tilerow_nanvar},
        {"standardize", tilerow_standardize},
        {"std", tilerow_std},
        {"variance", tilerow_variance},
        {"zscore", tilerow_zscore},
    };
    for (size_t i = 0; i < COUNT(ops); i++) {
        twin_calls calls = start(context, ops[i].name);
        finish(context, &calls,
               ops[i].call(context, calls.direct.arguments, scalar, calls.direct.outputs));
    }
}

static void check_the_other_ops(const tilerow_context *context) {
    twin_calls calls;
    const tilerow_tensor *in = calls.direct.arguments;
    const tilerow_tensor *out = calls.direct.outputs;

    calls = start(context, "mean_variance");
    finish(context, &calls, tilerow_mean_variance(context, &in[0], scalar, &out[0], &out[1]));
    calls = start(context, "layer_norm");
    finish(context, &calls, tilerow_layer_norm(context, &in[0], &in[1], &in[2], scalar, &out[0]));
    calls = start(context, "rms_norm");
    finish(context, &calls, tilerow_rms_norm(context, &in[0], &in[1], scalar, &out[0]));
    calls = start(context, "add_layer_norm");
    finish(
        context, &calls,
        tilerow_add_layer_norm(context, &in[0], &in[1], &in[2], &in[3], scalar, &out[0], &out[1]));
    calls = start(context, "add_rms_norm");
    finish(context, &calls,
           tilerow_add_rms_norm(context, &in[0], &in[1], &in[2], scalar, &out[0], &out[1]));
    calls = start(context, "kl_divergence");
    finish(context, &calls, tilerow_kl_divergence(context, &in[0], &in[1], &out[0]));
    calls = start(context, "swiglu");
    finish(context, &calls, tilerow_swiglu(context, &in[0], &in[1], &out[0]));
    calls = start(context, "geglu");
    finish(context, &calls, tilerow_geglu(context, &in[0], &in[1], &out[0]));
    calls = start(context, "correlation");
    finish(context, &calls, tilerow_correlation(context, &in[0], &in[1], &out[0]));
    calls = start(context, "cosine_similarity");
    finish(context, &calls, tilerow_cosine_similarity(context, &in[0], &in[1], &out[0]));
    calls = start(context, "weighted_mean_variance");
    finish(context, &calls,
           tilerow_weighted_mean_variance(context, &in[0], &in[1], &out[0], &out[1]));
    calls = start(context, "quantize_int8");
    finish(context, &calls, tilerow_quantize_int8(context, &in[0], &out[0], &out[1]));
    calls = start(context, "quantize_fp8");
    finish(context, &calls, tilerow_quantize_fp8(context, &in[0], &out[0], &out[1]));
    calls = start(context, "cross_entropy");
    finish(context, &calls,
           tilerow_cross_entropy(context, &in[0], &in[1], scalar, scalar / 2, scalar / 3, &out[0]));
}

static void every_named_function_agrees_with_op_run(tilerow_context *context) {
    ops_checked = 0;
    check_ops_of_x_alone(context);
    check_ops_with_a_scalar(context);
    check_the_other_ops(context);
    CHECK_THAT(!tilerow_builtin_name(ops_checked), "a built-in op is missing from this test");
}

static void a_row_shorter_than_eps_is_divided_by_eps(void) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 1, 2, VALUES(3, 4));
    CHECK_OK(tilerow_l2_normalize(NULL, &x, 8, &x));
    CHECK_VALUES(x, 5e-7, VALUES(0.375, 0.5));
}

static void null_is_a_weight_of_1_and_a_bias_of_0(void) {
    tilerow_tensor x = matrix_of(TILEROW_F32, 1, 2, VALUES(0, 2));
    CHECK_OK(tilerow_layer_norm(NULL, &x, NULL, NULL, 3, &x));
    CHECK_VALUES(x, 5e-7, VALUES(-0.5, 0.5));
}

int main(int argc, char **argv) {
    const test tests[] = {
        TEST_ON_EACH_ISA(every_named_function_agrees_with_op_run),
        TEST(a_row_shorter_than_eps_is_divided_by_eps),
        TEST(null_is_a_weight_of_1_and_a_bias_of_0),
    };
    return run_tests(tests, COUNT(tests), argc, argv);
}
