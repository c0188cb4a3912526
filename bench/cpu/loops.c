// Repeats a call of tilerow or of oneDNN from C, so that neither pays for Python.
#include <tilerow.h>

enum { MOST_CALLS = 2, MOST_OPERANDS = 8 };

// A per-column one has no rows, and one that takes its default has no data.
struct operand {
    void *data;
    int64_t rows;
    int64_t width;
};

struct call {
    const tilerow_op *op;
    const struct operand *operands; // the inputs and then the outputs
    size_t input_count;
    size_t output_count;
};

// A oneDNN primitive and its dnnl_exec_arg_t array. The two functions are passed in, so that this
// file builds without oneDNN.
struct step {
    void *primitive;
    void *arguments;
    int argument_count;
};
typedef int (*execute_function)(void *primitive, void *stream, int count, void *arguments);
typedef int (*wait_function)(void *stream);

// Both return the library's status, which is 0 for success.
int repeat_calls(tilerow_dtype dtype, const struct call *calls, int call_count, int repeats);
int repeat_steps(execute_function execute, wait_function wait, void *stream,
                 const struct step *steps, int step_count, int repeats);

int repeat_calls(tilerow_dtype dtype, const struct call *calls, int call_count, int repeats) {
    tilerow_tensor tensors[MOST_CALLS][MOST_OPERANDS];
    const tilerow_tensor *pointers[MOST_CALLS][MOST_OPERANDS];
    for (int k = 0; k < call_count; k++) {
        for (size_t i = 0; i < calls[k].input_count + calls[k].output_count; i++) {
            const struct operand *each = &calls[k].operands[i];
            tensors[k][i] = each->rows ? tilerow_matrix(each->data, dtype, each->rows, each->width)
                                       : tilerow_vector(each->data, dtype, each->width);
            pointers[k][i] = each->data ? &tensors[k][i] : NULL;
        }
    }
    tilerow_status status = TILEROW_OK;
    for (int i = 0; i < repeats && status == TILEROW_OK; i++)
        for (int k = 0; k < call_count && status == TILEROW_OK; k++)
            status = tilerow_op_run(NULL, calls[k].op, pointers[k], calls[k].input_count,
                                    pointers[k] + calls[k].input_count, calls[k].output_count);
    return (int)status;
}

int repeat_steps(execute_function execute, wait_function wait, void *stream,
                 const struct step *steps, int step_count, int repeats) {
    int status = 0;
    for (int i = 0; i < repeats && status == 0; i++) {
        for (int k = 0; k < step_count && status == 0; k++)
            status =
                execute(steps[k].primitive, stream, steps[k].argument_count, steps[k].arguments);
        if (status == 0)
            status = wait(stream);
    }
    return status;
}
