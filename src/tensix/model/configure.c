// How the compute threads are configured: start-up, data formats, inits and uninits.
#include "tensix/model/sfpu_table.h"
#include "tensix/model/state.h"

#include <stdio.h>

// ---- Start-up and data formats

bool model_in_compute(struct model *model, const char *call) {
    if (!model_in_kernel(model, call))
        return false;
    if (model->running != ROLE_COMPUTE)
        model_fail(model, "%s is for the compute kernel", call);
    else if (!model->core->compute.started)
        model_fail(model, "%s comes before compute_kernel_hw_startup", call);
    return !model->fault[0];
}

struct model_ring *model_compute_ring(struct model *model, const char *call, uint32_t cb) {
    return model_in_compute(model, call) ? model_find_ring(model, call, cb) : NULL;
}

static void set_port_format(struct model *model, const char *call, enum model_port port,
                            uint32_t cb) {
    const struct model_ring *ring = model_compute_ring(model, call, cb);
    if (ring)
        model->core->compute.formats[port] = ring->buffer.format;
}

void model_compute_kernel_hw_startup(struct model *model, uint32_t in_a, uint32_t in_b,
                                     uint32_t out) {
    const char *call = "compute_kernel_hw_startup";
    if (model->running == ROLE_COMPUTE && model->core->compute.started)
        model_fail(model, "%s is called a second time", call);
    model->core->compute.started = true;
    set_port_format(model, call, MODEL_SRCA, in_a);
    set_port_format(model, call, MODEL_SRCB, in_b);
    set_port_format(model, call, MODEL_PACKER, out);
}

void model_reconfig_data_format(struct model *model, uint32_t in_a, uint32_t in_b) {
    set_port_format(model, "reconfig_data_format", MODEL_SRCA, in_a);
    set_port_format(model, "reconfig_data_format", MODEL_SRCB, in_b);
}

void model_reconfig_data_format_srca(struct model *model, uint32_t in_a) {
    set_port_format(model, "reconfig_data_format_srca", MODEL_SRCA, in_a);
}

void model_reconfig_data_format_srcb(struct model *model, uint32_t in_b) {
    set_port_format(model, "reconfig_data_format_srcb", MODEL_SRCB, in_b);
}

void model_pack_reconfig_data_format(struct model *model, uint32_t out) {
    set_port_format(model, "pack_reconfig_data_format", MODEL_PACKER, out);
}

bool model_has_format(struct model *model, const char *call, enum model_port port,
                      const struct model_ring *ring) {
    static const char *const ports[] = {"SrcA", "SrcB", "the packer"};
    static const char *const formats[] = {
        [TILE_BF16] = "bf16", [TILE_F32] = "f32", [TILE_BFLOAT8_B] = "bfloat8_b"};
    if (model->core->compute.formats[port] == ring->buffer.format)
        return true;
    model_fail(model, "%s on '%s', which is %s, while %s is set to %s; call %s first", call,
               ring->buffer.name, formats[ring->buffer.format], ports[port],
               formats[model->core->compute.formats[port]],
               port == MODEL_PACKER ? "pack_reconfig_data_format" : "reconfig_data_format");
    return false;
}

void model_start_unpack(struct model *model, const char *call, const struct model_ring *ring) {
    if (ring->buffer.unpacks_to_dest)
        threads_unpack_to_dest(&model->core->compute.threads);
    else if (!threads_may_fill_sources(&model->core->compute.threads))
        model_fail(model,
                   "%s on '%s' " THREADS_RACE
                   "; `tilerow new` writes kernels that have no such race",
                   call, ring->buffer.name);
}

// ---- Inits

// NULL for a unit that leaves no state behind.
static const char *uninit_call(enum model_unit unit) {
    if (unit == MODEL_BROADCAST)
        return "unary_bcast_uninit";
    if (unit == MODEL_TILIZE)
        return "tilize_uninit";
    if (unit == MODEL_FAST_TILIZE)
        return "fast_tilize_uninit";
    if (unit == MODEL_UNTILIZE)
        return "pack_untilize_uninit";
    return unit == MODEL_REDUCE ? "reduce_uninit" : NULL;
}

void model_make_init(struct model *model, const char *call, struct model_init init) {
    enum model_unit open = model->core->compute.needs_uninit.unit;
    // The SFPU may finish a reduction's result in DEST, which the packer then still masks.
    bool finishes_reduction = open == MODEL_REDUCE && init.unit == MODEL_SFPU;
    if (open != MODEL_NO_UNIT && open != init.unit && !finishes_reduction)
        model_fail(model, "%s comes before %s", call, uninit_call(open));
    model->core->compute.last_init = init;
    model->core->compute.has_lanes_init &= init.unit != MODEL_SFPU;
    if (uninit_call(init.unit))
        model->core->compute.needs_uninit = init;
}

void model_make_uninit(struct model *model, const char *call, enum model_unit unit) {
    if (!model_in_compute(model, call))
        return;
    if (model->core->compute.needs_uninit.unit != unit)
        model_fail(model, "%s has no init to undo", call);
    model->core->compute.needs_uninit = (struct model_init){0};
    if (model->core->compute.last_init.unit == unit)
        model->core->compute.last_init = (struct model_init){0};
}

void model_check_uninits(struct model *model) {
    if (model->core->compute.needs_uninit.unit != MODEL_NO_UNIT)
        model_fail(model, "it ends without %s",
                   uninit_call(model->core->compute.needs_uninit.unit));
}

struct init_text {
    char text[256];
};

static struct init_text describe_init(struct model_init init) {
    static const char *const operations[] = {"add", "sub", "mul"};
    static const char *const broadcasts[] = {"", "_bcast_cols", "_bcast_rows", "_bcast_scalar"};
    static const char *const directions[] = {"NONE", "COL", "ROW", "SCALAR"};
    struct init_text result = {"none"};
    const char *first = init.first ? init.first->buffer.name : "";
    const char *second = init.second ? init.second->buffer.name : "";
    if (init.unit == MODEL_COPY)
        snprintf(result.text, sizeof result.text, "copy_init('%s')", first);
    else if (init.unit == MODEL_BROADCAST)
        snprintf(result.text, sizeof result.text, "unary_bcast_init<%s>('%s')",
                 directions[init.shape], first);
    else if (model_changes_layout(init.unit))
        snprintf(result.text, sizeof result.text, "%s_init('%s', %u, '%s')",
                 model_layout_call(init.unit), first, init.shape, second);
    else if (init.unit == MODEL_ELEMENTWISE)
        snprintf(result.text, sizeof result.text, "%s%s_init('%s', '%s')",
                 operations[init.operation], broadcasts[init.shape], first, second);
    else if (init.unit == MODEL_REDUCE)
        snprintf(result.text, sizeof result.text, "reduce_init<%s, %s>('%s', '%s')",
                 init.operation == POOL_SUM ? "SUM" : "MAX",
                 init.shape == REDUCE_DIM_ROW ? "REDUCE_ROW" : "REDUCE_COL", first, second);
    else if (init.unit == MODEL_SFPU)
        snprintf(result.text, sizeof result.text, "the init of %s",
                 sfpu_behaviours[init.operation].name);
    return result;
}

bool model_has_init(struct model *model, const char *call, struct model_init init) {
    const struct model_init *last = &model->core->compute.last_init;
    if (last->unit == init.unit && last->operation == init.operation && last->shape == init.shape &&
        last->first == init.first && last->second == init.second)
        return true;
    struct init_text needed = describe_init(init);
    struct init_text made = describe_init(*last);
    model_fail(model, "%s needs %s, but the init in force is %s", call, needed.text, made.text);
    return false;
}
