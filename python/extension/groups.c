// Runs an op on each group of rows by itself. tilerow/_torch/groups.py says what a group is.
#include "extension.h"

// Keeps one index of an axis that counts from the end, unless the tensor is broadcast along it.
static void narrow(tilerow_tensor *tensor, int axis_from_end, int64_t index) {
    const int axis = tensor->rank + axis_from_end;
    if (axis < 0 || tensor->shape[axis] == 1)
        return;
    const int64_t element_bytes = (int64_t)tilerow_dtype_size((tilerow_dtype)tensor->dtype);
    tensor->data = (char *)tensor->data + index * tensor->strides[axis] * element_bytes;
    tensor->shape[axis] = 1;
}

static void narrow_to_group(tilerow_tensor *tensor, const struct groups *groups, int64_t group) {
    for (int i = groups->axis_count - 1; i >= 0; i--) {
        narrow(tensor, groups->axes_from_end[i], group % groups->sizes[i]);
        group /= groups->sizes[i];
    }
}

bool groups_read(struct groups *groups, PyObject *axes, const tilerow_tensor *first) {
    *groups = (struct groups){.count = 1};
    for (Py_ssize_t i = 0; i < PyTuple_Size(axes); i++) {
        int axis = 0;
        if (!PyArg_Parse(PyTuple_GetItem(axes, i), "i", &axis))
            return false;
        if (!first || first->rank > TILEROW_MAX_RANK || i >= first->rank || axis < 0 ||
            axis >= first->rank) {
            PyErr_Format(PyExc_ValueError, "the first argument has no axis %d to group by", axis);
            return false;
        }
        groups->axes_from_end[groups->axis_count] = axis - first->rank;
        groups->sizes[groups->axis_count++] = first->shape[axis];
        groups->count *= first->shape[axis];
    }
    return !PyErr_Occurred();
}

void groups_view(const struct groups *groups, int64_t group, const tilerow_op_info *info, int axis,
                 const struct views *whole, struct views *part) {
    for (size_t i = 0; i < info->parameter_count; i++) {
        tilerow_tensor *input = &part->operands[i].tensor;
        *input = whole->operands[i].tensor;
        part->inputs[i] = whole->inputs[i] ? input : NULL;
        if (info->parameters[i]->kind & TILEROW_PER_ROW)
            narrow_to_group(input, groups, group);
    }
    for (size_t i = 0; i < info->result_count; i++) {
        tilerow_tensor *output = &part->operands[info->parameter_count + i].tensor;
        *output = whole->operands[info->parameter_count + i].tensor;
        part->outputs[i] = output;
        narrow_to_group(output, groups, group);
        if (info->results[i]->kind & TILEROW_PER_ROW)
            continue;
        output->rank = info->results[i]->kind == TILEROW_PER_COLUMN;
        output->shape[0] = output->shape[axis];
        output->strides[0] = output->strides[axis];
    }
}
