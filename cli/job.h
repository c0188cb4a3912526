// An op with its arguments opened and their shapes checked, ready to run.
#ifndef TILEROW_CLI_JOB_H
#define TILEROW_CLI_JOB_H

#include "bindings.h"
#include "files/array_reader.h"
#include "op_call.h"

typedef struct job_argument {
    bool given;
    double number;       // for one that is given, and has no file
    array_reader reader; // of rank 0 for a number
} job_argument;

typedef struct job {
    loaded_op op;
    row_axes axes;
    source_file *files;
    job_argument *arguments; // one for each parameter
    tilerow_tensor *results; // the type and whole shape of each result, with no data
    tilerow_device_kind device;
} job;

// `dtype` is the results' type, or 0 for their defaults. Call job_close whatever the status.
exit_status job_open(job *work, loaded_op op, const binding *bindings, row_axes axes,
                     tilerow_dtype dtype);
void job_close(job *work);

// The first argument, which sets the shape.
const stored_array *job_input(const job *work);

// Whether rows run along this axis of the input.
bool job_is_row_axis(const job *work, int axis);

// Gives `call` what a region of the input needs of each argument, valid until the next read.
exit_status job_read_arguments(job *work, const region *of_input, op_call *call);

#endif
