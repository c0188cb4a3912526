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
                                         tilerow_dtype_size(setup->dtype));
    }

    const tilerow_report_format format = setup->json ? TILEROW_REPORT_JSON : TILEROW_REPORT_TEXT;
    const tilerow_placement placement = options_placement(setup);
    return check_library(tilerow_op_simulate_placed(
        work->op.handle, &placement, setup->seed, call->argument_list, info->parameter_count,
        call->output_list, info->result_count, format, &model->report,
        model->trace_file ? &model->trace : NULL));
}

static exit_status write_files(simulation *model, const options *setup) {
    const size_t count = setup->output_count > 0 ? model->call.op.info->result_count : 0;
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < count && status == EXIT_OK; i++)
        status = result_files_append(&model->outputs, i, &model->call.outputs[i]);
    if (status == EXIT_OK && model->trace)
        status = staged_file_write(model->trace_file, 0, model->trace, strlen(model->trace));
    return status == EXIT_OK ? result_files_commit(&model->outputs) : status;
}

static exit_status print_previews(const op_call *call) {
    exit_status status = EXIT_OK;
    putchar('\n');
    for (size_t i = 0; i < call->op.info->result_count && status == EXIT_OK; i++) {
        preview view = preview_create(&call->outputs[i]);
        status = preview_append(&view, &call->outputs[i]);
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

static exit_status simulate_bound(loaded_op op, const binding *bindings, const options *setup) {
    // Opening a job tries the op on one element, which is no reason to build a kernel for the CPU.
    if (check_library(tilerow_context_set_isa(NULL, TILEROW_ISA_EVALUATOR)) != EXIT_OK)
        return EXIT_FAILED;
    job work;
    exit_status status = job_open(&work, op, bindings, setup->dtype);
    if (status == EXIT_OK)
        status = simulate_job(&work, setup);
    job_close(&work);
    return status;
}

static exit_status perform_simulate(const options *given) {
    const options setup = options_for_chip(*given);
    loaded_op op;
    exit_status status = load_op(setup.words[0], &op);
    if (status != EXIT_OK)
        return status;

    binding *bindings = allocate(op.info->parameter_count, sizeof *bindings);
    status = bind_call(op.info, setup.words + 1, setup.word_count - 1, bindings);
    if (status == EXIT_OK)
        status = result_files_check(op.info, setup.outputs, setup.output_count);
    if (status == EXIT_OK)
        status = simulate_bound(op, bindings, &setup);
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
    .examples = "  tilerow simulate softmax x.npy\n"
                "  tilerow simulate layer_norm x.npy weight=w.npy --dtype f32 -o y.npy --json\n"
                "  tilerow simulate variance x.npy --seed 7 --trace timeline.json\n",
    .flags = FLAG_OUTPUT | FLAG_CHIP_DTYPE | FLAG_CHIP | FLAG_LAYOUT | FLAG_SEED | FLAG_TRACE |
             FLAG_JSON,
    .fewest_words = 2,
    .most_words = SIZE_MAX,
    .perform = perform_simulate,
};
