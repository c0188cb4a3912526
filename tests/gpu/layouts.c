#include "layouts.h"

tilerow_tensor at_an_odd_byte(tilerow_tensor model) {
    tilerow_tensor room = new_vector(type_of(&model), element_count(&model) + 1);
    return tilerow_dense((char *)room.data + 1, type_of(&model), model.rank, model.shape);
}

tilerow_tensor backwards(tilerow_tensor model) {
    const int last = model.rank - 1;
    return slice(new_like(model), last, model.shape[last] - 1, model.shape[last], -1);
}

static tilerow_tensor copied(tilerow_tensor source, tilerow_tensor target) {
    copy_elements(source, target);
    return target;
}

op_call in_layout(op_call call, tilerow_tensor (*arrange)(tilerow_tensor)) {
    for (size_t i = 0; i < call.info->parameter_count; i++)
        if (call.arguments[i].rank > 0)
            call.arguments[i] = copied(call.arguments[i], arrange(call.arguments[i]));
    for (size_t i = 0; i < call.info->result_count; i++)
        call.outputs[i] = arrange(call.outputs[i]);
    return call;
}

op_call with_default_types(op_call call) {
    for (size_t i = 0; i < call.info->result_count; i++)
        call.outputs[i].dtype =
            (int32_t)tilerow_result_dtype(call.info->results[i], type_of(&call.arguments[0]));
    return with_new_outputs(call);
}
