// tilerow simulate: an op on tensors in files, on a model of a Tenstorrent chip.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "commands/command.h"
#include "files/result_files.h"
#include "job.h"
#include "preview.h"

typedef struct simulation {
    op_call call;
    result_files outputs;
    staged_file *trace_file; // NULL if no trace is wanted
    char *report;
    char *trace;
} simulation;

// The plan depends on the whole shape, so the input cannot go in slabs.
static exit_status run_model(simulation *model, job *work, const options *setup) {
    const tilerow_op_info *info = work->op.info;
    op_call *call = &model->call;
    region whole = {0};
    memcpy(whole.shape, job_input(work)->shape, sizeof whole.shape);
    if (job_read_arguments(work, &whole, call) != EXIT_OK)
        return EXIT_FAILED;
    for (size_t i = 0; i < info->result_count; i++) {
        const tilerow_tensor *result = &work->results[i];
        call->outputs[i] = *result;
        call->outputs[i].data = allocate((size_t)count_elements(result->rank, result->shape),
                                         tilerow_dtype_size((tilerow_dtype)result->dtype));
    }

    const tilerow_report_format format = setup->json ? TILEROW_REPORT_JSON : TILEROW_REPORT_TEXT;
    return check_library(tilerow_op_simulate_placed(
        work->op.handle, &setup->placement, setup->seed, call->argument_list, info->parameter_count,
        call->output_list, info->result_count, format, &model->report,
        model->trace_file ? &model->trace : NULL));
}

static exit_status write_files(simulation *model, const options *setup) {
    const size_t count = setup->output_count > 0 ? model->call.op.info->result_count : 0;
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < count && status == EXIT_OK; i++)
        status = result_files_write(&model->outputs, i, 0, &model->call.outputs[i]);
    if (status == EXIT_OK && model->trace)
        status = staged_file_write(model->trace_file, 0, model->trace, strlen(model->trace));
    return status == EXIT_OK ? result_files_commit(&model->outputs) : status;
}

static exit_status print_previews(const op_call *call) {
    exit_status status = EXIT_OK;
    putchar('\n');
    for (size_t i = 0; i < call->op.info->result_count && status == EXIT_OK; i++) {
        preview view = preview_create(&call->outputs[i]);
        status = preview_take(&view, 0, &call->outputs[i]);
        if (status == EXIT_OK)
            preview_print(&view, call->op.info->results[i]->name);
        preview_free(&view);
    }
    return status;
}

static exit_status simulate_job(job *work, const options *setup) {
    simulation model = {.call = op_call_create(work->op)};
    exit_status status = result_files_open(&model.outputs, work->op.info, work->results,
                                           setup->outputs, setup->output_count);
    if (status == EXIT_OK && setup->trace)
        status = result_files_open_extra(&model.outputs, setup->trace, &model.trace_file);
    if (status == EXIT_OK)
        status = run_model(&model, work, setup);
    if (status == EXIT_OK)
        status = write_files(&model, setup);
    if (status == EXIT_OK && model.report)
        fputs(model.report, stdout);
    if (status == EXIT_OK && setup->output_count == 0 && !setup->json)
        status = print_previews(&model.call);

    tilerow_free(model.report);
    tilerow_free(model.trace);
    result_files_close(&model.outputs);
    for (size_t i = 0; i < work->op.info->result_count; i++)
        free(model.call.outputs[i].data);
    op_call_free(&model.call);
    return status;
}

// bf16 has every value of bfloat8_b.
static tilerow_dtype dtype_that_holds(tilerow_chip_dtype dtype) {
    if (dtype == TILEROW_CHIP_I32)
        return TILEROW_I32;
    if (dtype == TILEROW_CHIP_U32)
        return TILEROW_I64;
    return dtype == TILEROW_CHIP_F32 ? TILEROW_F32 : TILEROW_BF16;
}

static tilerow_dtype result_dtype(const tilerow_result_info *result,
                                  const tilerow_placement *placement) {
    for (size_t i = 0; i < placement->dtype_count; i++)
        if (strcmp(placement->dtypes[i].name, result->name) == 0)
            return dtype_that_holds(placement->dtypes[i].dtype);
    return tilerow_result_dtype(result, result->is_index ? TILEROW_F32
                                                         : dtype_that_holds(placement->dtype));
}

static exit_status simulate_bound(loaded_op op, const binding *bindings, const options *setup) {
    // Opening a job tries the op on one element, which is no reason to build a kernel for the CPU.
    if (check_library(tilerow_context_set_isa(NULL, TILEROW_ISA_EVALUATOR)) != EXIT_OK)
        return EXIT_FAILED;
    job work;
    exit_status status = job_open(&work, op, bindings, (row_axes){0}, TILEROW_F64);
    for (size_t i = 0; i < op.info->result_count; i++)
        work.results[i].dtype = (int32_t)result_dtype(op.info->results[i], &setup->placement);
    if (status == EXIT_OK)
        status = simulate_job(&work, setup);
    job_close(&work);
    return status;
}

static exit_status perform_simulate(const options *given) {
    loaded_op op;
    exit_status status = load_op_or_gradient(given->words[0], given, &op);
    if (status != EXIT_OK)
        return status;

    binding *bindings = allocate(op.info->parameter_count, sizeof *bindings);
    status = bind_call(op.info, given->words + 1, given->word_count - 1, bindings);
    if (status == EXIT_OK)
        status = result_files_check(op.info, given->outputs, given->output_count);
    if (status == EXIT_OK)
        status = simulate_bound(op, bindings, given);
    free(bindings);
    tilerow_op_free(op.handle);
    return status;
}

const command simulate_command = {
    .name = "simulate",
    .summary = "run an op's tile program on a model of a Tenstorrent chip",
    .usage = " OP INPUT [NAME=NUMBER | NAME=FILE]... [-o OUTPUT]... [FLAG]...",
    .details = "Runs OP's tile program on a model of the chip, with the inputs and outputs of\n"
               "'tilerow run'. Tensors are rounded to the chip's type on the way in. Prints the\n"
               "traffic and the error against the f64 evaluator, and with neither -o nor --json\n"
               "a short view of each result. No card is needed.\n",
    .examples =
        "  tilerow simulate softmax x.npy\n"
        "  tilerow simulate layer_norm x.npy weight=w.npy --dtype f32 -o y.npy --json\n"
        "  tilerow simulate variance x.npy --seed 7 --trace timeline.json\n"
        "  tilerow simulate softmax x.npy --layout tile --sharding block --dtype x=bfloat8_b\n"
        "  tilerow simulate rms_norm x.npy weight=w.npy d_result0=dy.npy --gradient\n",
    .flags = FLAG_OUTPUT | PLACEMENT_FLAGS | FLAG_GRADIENT | FLAG_WRT | FLAG_SEED | FLAG_TRACE |
             FLAG_JSON,
    .fewest_words = 2,
    .most_words = SIZE_MAX,
    .perform = perform_simulate,
};
