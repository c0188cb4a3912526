// Opens an op's arguments, and has the library judge their shapes before any work is done.
#include "job.h"

#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "files/find_array.h"

const stored_array *job_input(const job *work) {
    return &work->arguments[0].reader.array;
}

bool job_is_row_axis(const job *work, int axis) {
    return is_row_axis(&work->axes, job_input(work)->rank, axis);
}

// The input's last axis before `axis` that is along its rows, or across them. Negative if none is.
static int axis_before(const job *work, int axis, bool along_rows) {
    do
        axis--;
    while (axis >= 0 && job_is_row_axis(work, axis) != along_rows);
    return axis;
}

// What a region of the input needs of an argument.
static region argument_region(const job *work, size_t parameter, const region *of_input) {
    const stored_array *input = job_input(work);
    const stored_array *array = &work->arguments[parameter].reader.array;
    const tilerow_kind kind = work->op.info->parameters[parameter]->kind;
    region part = {0};
    for (int axis = array->rank - 1, input_axis = input->rank; axis >= 0; axis--) {
        input_axis =
            kind == TILEROW_PER_COLUMN ? axis_before(work, input_axis, true) : input_axis - 1;
        const tilerow_kind along =
            job_is_row_axis(work, input_axis) ? TILEROW_PER_COLUMN : TILEROW_PER_ROW;
        const bool follows = (kind == TILEROW_FULL || kind == along) && input_axis >= 0 &&
                             array->shape[axis] == input->shape[input_axis];
        part.start[axis] = follows ? of_input->start[input_axis] : 0;
        part.shape[axis] = follows ? of_input->shape[input_axis] : array->shape[axis];
    }
    return part;
}

static exit_status read_part(array_reader *reader, const region *part, tilerow_tensor *tensor) {
    const stored_array *array = &reader->array;
    if (count_elements(array->rank, part->shape) > 0)
        return array_reader_read(reader, part, tensor);
    *tensor = tilerow_dense(NULL, array->type->dtype, array->rank, part->shape);
    return EXIT_OK;
}

exit_status job_read_arguments(job *work, const region *of_input, op_call *call) {
    for (size_t i = 0; i < work->op.info->parameter_count; i++) {
        job_argument *argument = &work->arguments[i];
        if (argument->reader.file) {
            const region part = argument_region(work, i, of_input);
            if (read_part(&argument->reader, &part, op_call_argument(call, i)) != EXIT_OK)
                return EXIT_FAILED;
        } else if (argument->given) {
            *op_call_argument(call, i) = tilerow_number(&argument->number);
        }
    }
    return EXIT_OK;
}

static tilerow_tensor repeated_element(const void *element, tilerow_dtype dtype, int rank,
                                       const int64_t *shape) {
    tilerow_tensor tensor = tilerow_dense(element, dtype, rank, shape);
    memset(tensor.strides, 0, sizeof tensor.strides);
    return tensor;
}

// Runs the op on tensors of the shapes that a region would have, each with a single zero behind it.
static tilerow_status rehearse(const job *work, const region *of_input) {
    static const double zero = 0;
    const tilerow_op_info *info = work->op.info;
    op_call call = op_call_create(work->op);
    call.axes = work->axes;
    double *landings = allocate(info->result_count, sizeof *landings);

    for (size_t i = 0; i < info->parameter_count; i++) {
        const job_argument *argument = &work->arguments[i];
        if (!argument->given)
            continue;
        const stored_array *array = &argument->reader.array;
        const region part = argument_region(work, i, of_input);
        *op_call_argument(&call, i) =
            repeated_element(&zero, array->type->dtype, array->rank, part.shape);
    }
    for (size_t i = 0; i < info->result_count; i++) {
        const tilerow_tensor result =
            layout_of_kind(info->results[i]->kind, (tilerow_dtype)work->results[i].dtype,
                           job_input(work)->rank, of_input->shape, &work->axes);
        call.outputs[i] =
            repeated_element(&landings[i], (tilerow_dtype)result.dtype, result.rank, result.shape);
    }

    const tilerow_status status = op_call_run(&call, NULL);
    free(landings);
    op_call_free(&call);
    return status;
}

// Shapes that clash still clash when the input is cut down to one element, so one element is
// tried. Only a refusal is repeated at full size, so that its message has the user's own shapes.
static exit_status check_shapes(const job *work) {
    const stored_array *input = job_input(work);
    region corner = {0};
    region whole = {0};
    for (int axis = 0; axis < input->rank; axis++) {
        corner.shape[axis] = input->shape[axis] > 0;
        whole.shape[axis] = input->shape[axis];
    }
    const tilerow_status status = rehearse(work, &corner);
    return check_library(status == TILEROW_ERROR_VALUE ? rehearse(work, &whole) : status);
}

static exit_status open_argument(job *work, job_argument *argument, const binding *bound) {
    argument->given = bound->value != NULL;
    if (argument->given && !bound->is_number)
        return find_array(&work->files, bound->value, &argument->reader.file,
                          &argument->reader.array);
    argument->number = bound->number;
    argument->reader.array.type = element_type_of(TILEROW_F64);
    return EXIT_OK;
}

// Whether an array fits a per-row shape, with that shape's axes of 1 along the row or without them.
static bool fits_rows(const job *work, const stored_array *array, bool lacks_row_axes) {
    const stored_array *input = job_input(work);
    for (int axis = array->rank - 1, input_axis = input->rank; axis >= 0; axis--) {
        input_axis = lacks_row_axes ? axis_before(work, input_axis, false) : input_axis - 1;
        const bool varies = input_axis >= 0 && !job_is_row_axis(work, input_axis);
        if (array->shape[axis] != 1 && !(varies && array->shape[axis] == input->shape[input_axis]))
            return false;
    }
    return true;
}

// The library's rule, applied to the whole shapes: to a slab's it could give another answer.
static void restore_row_axes(const job *work, stored_array *array) {
    if (fits_rows(work, array, false) || !fits_rows(work, array, true))
        return;
    const stored_array given = *array;
    array->rank = job_input(work)->rank;
    for (int axis = array->rank - 1, own = given.rank; axis >= 0; axis--)
        array->shape[axis] = job_is_row_axis(work, axis) || own == 0 ? 1 : given.shape[--own];
}

exit_status job_open(job *work, loaded_op op, const binding *bindings, row_axes axes,
                     tilerow_dtype dtype) {
    const tilerow_op_info *info = op.info;
    *work = (job){.op = op,
                  .axes = axes,
                  .arguments = allocate(info->parameter_count, sizeof(job_argument)),
                  .results = allocate(info->result_count, sizeof(tilerow_tensor))};
    for (size_t i = 0; i < info->parameter_count; i++)
        if (open_argument(work, &work->arguments[i], &bindings[i]) != EXIT_OK)
            return EXIT_FAILED;

    const stored_array *input = job_input(work);
    for (size_t i = 1; i < info->parameter_count; i++)
        if (info->parameters[i]->kind == TILEROW_PER_ROW)
            restore_row_axes(work, &work->arguments[i].reader.array);
    for (size_t i = 0; i < info->result_count; i++) {
        const tilerow_result_info *result = info->results[i];
        work->results[i] = layout_of_kind(
            result->kind, dtype ? dtype : tilerow_result_dtype(result, input->type->dtype),
            input->rank, input->shape, &axes);
    }
    return check_shapes(work);
}

void job_close(job *work) {
    for (size_t i = 0; i < work->op.info->parameter_count; i++)
        array_reader_close(&work->arguments[i].reader);
    source_files_close(work->files);
    free(work->arguments);
    free(work->results);
}
