// Lays an op's tensors out in one block, and fills it.
#include "workload.h"

#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "formats/array.h"

enum {
    ALIGNMENT = 64,
    PATTERN_ELEMENTS = 4099 // a prime, so that rows of the usual widths differ
};

// The full tensors of a side lie together, so that the baseline works on the op's very own bytes.
typedef enum zone { ZONE_FULL_INPUTS, ZONE_FULL_OUTPUTS, ZONE_SMALL, ZONE_COUNT } zone;

typedef struct planner {
    tilerow_tensor input;
    unsigned char *starts[ZONE_COUNT]; // NULL while the zones are being measured
    size_t used[ZONE_COUNT];
    size_t bytes;
} planner;

static tilerow_tensor place_tensor(planner *plan, tilerow_kind kind, tilerow_dtype dtype,
                                   zone if_full) {
    tilerow_tensor tensor =
        layout_of_kind(kind, dtype, plan->input.rank, plan->input.shape, &(row_axes){0});
    const size_t bytes =
        (size_t)count_elements(tensor.rank, tensor.shape) * tilerow_dtype_size(dtype);
    const zone home = kind == TILEROW_FULL ? if_full : ZONE_SMALL;
    if (plan->starts[home])
        tensor.data = plan->starts[home] + plan->used[home];
    plan->used[home] += (bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    plan->bytes += bytes;
    return tensor;
}

static void place_tensors(planner *plan, op_call *call) {
    static const double one = 1;
    const tilerow_op_info *info = call->op.info;
    const tilerow_dtype dtype = (tilerow_dtype)plan->input.dtype;
    for (size_t i = 0; i < info->parameter_count; i++) {
        const tilerow_parameter_info *parameter = info->parameters[i];
        if (parameter->kind != TILEROW_SCALAR)
            *op_call_argument(call, i) =
                place_tensor(plan, parameter->kind, dtype, ZONE_FULL_INPUTS);
        else if (!parameter->has_default)
            *op_call_argument(call, i) = tilerow_number(&one);
    }
    for (size_t i = 0; i < info->result_count; i++)
        call->outputs[i] =
            place_tensor(plan, info->results[i]->kind,
                         tilerow_result_dtype(info->results[i], dtype), ZONE_FULL_OUTPUTS);
}

// Positive values, which suit a formula with a logarithm or a root. Filling also warms the pages.
static exit_status fill(unsigned char *memory, size_t bytes, tilerow_dtype dtype) {
    double values[PATTERN_ELEMENTS];
    unsigned short seed[3] = {1, 2, 3};
    for (size_t i = 0; i < PATTERN_ELEMENTS; i++)
        values[i] = 0.25 + 2 * erand48(seed);

    unsigned char pattern[sizeof values];
    const tilerow_tensor source = tilerow_vector(values, TILEROW_F64, PATTERN_ELEMENTS);
    const tilerow_tensor rounded = tilerow_vector(pattern, dtype, PATTERN_ELEMENTS);
    if (check_library(tilerow_convert(NULL, &source, &rounded)) != EXIT_OK)
        return EXIT_FAILED;

    const size_t period = PATTERN_ELEMENTS * tilerow_dtype_size(dtype);
    for (size_t done = 0; done < bytes; done += period)
        memcpy(memory + done, pattern, bytes - done < period ? bytes - done : period);
    return EXIT_OK;
}

// A per-row input may be a label, which has to be the index of a column.
static exit_status set_per_row_inputs_to_one(const op_call *call) {
    static const double one = 1;
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < call->op.info->parameter_count && status == EXIT_OK; i++) {
        if (call->op.info->parameters[i]->kind != TILEROW_PER_ROW)
            continue;
        const tilerow_tensor *input = &call->arguments[i];
        tilerow_tensor ones = tilerow_dense(&one, TILEROW_F64, input->rank, input->shape);
        memset(ones.strides, 0, sizeof ones.strides);
        status = check_library(tilerow_convert(NULL, &ones, input));
    }
    return status;
}

exit_status workload_create(workload *load, loaded_op op, tilerow_dtype dtype, int rank,
                            const int64_t *shape) {
    *load = (workload){.call = op_call_create(op)};
    planner measured = {.input = tilerow_dense(NULL, dtype, rank, shape)};
    place_tensors(&measured, &load->call);
    const size_t inputs = measured.used[ZONE_FULL_INPUTS];
    const size_t outputs = measured.used[ZONE_FULL_OUTPUTS];
    const size_t total = inputs + outputs + measured.used[ZONE_SMALL];
    const double installed = installed_memory();
    if ((double)total > installed)
        return report_failure("%s needs %.1f GB at this shape, and this machine has %.1f GB",
                              op.info->name, (double)total / 1e9, installed / 1e9);

    unsigned char *memory = require_memory(aligned_alloc(ALIGNMENT, total));
    planner placed = {.input = measured.input,
                      .starts = {memory, memory + inputs, memory + inputs + outputs}};
    place_tensors(&placed, &load->call);
    load->memory = memory;
    load->bytes = placed.bytes;
    load->yardstick = (baseline){.source = memory,
                                 .destination = outputs > 0 ? memory + inputs : NULL,
                                 .length = outputs > 0 && outputs < inputs ? outputs : inputs};
    const exit_status status = fill(memory, total, dtype);
    return status == EXIT_OK ? set_per_row_inputs_to_one(&load->call) : status;
}

void workload_free(workload *load) {
    op_call_free(&load->call);
    free(load->memory);
}
