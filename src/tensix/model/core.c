// The model's life, and its cores.
#include "tensix/model/state.h"

#include <stdlib.h>
#include <string.h>

// Not 0, which means failure; and aligned for every chip.
enum { FIRST_DRAM_ADDRESS = 4096 };

struct model *model_create(const struct model_setup *setup) {
    struct model *model = calloc(1, sizeof *model);
    if (!model)
        return NULL;
    model->setup = *setup;
    model->running = ROLE_COUNT;
    model->next_dram_address = FIRST_DRAM_ADDRESS;
    model_set_cores(model, &(struct model_place){0, 0, setup->l1, setup->l1_address}, 1);
    if (!model->is_out_of_memory)
        return model;
    model_free(model);
    return NULL;
}

static void free_transfers(struct model_core *core) {
    for (int role = 0; role < ROLE_COUNT; role++) {
        free(core->kernels[role].reads.transfers);
        free(core->kernels[role].writes.transfers);
    }
}

void model_free(struct model *model) {
    if (!model)
        return;
    for (size_t i = 0; i < model->tensor_count; i++)
        free(model->tensors[i].bytes);
    free(model->tensors);
    for (int i = 0; i < model->allocated_cores; i++) {
        free_transfers(model->cores[i]);
        free(model->cores[i]->own_l1);
        free(model->cores[i]);
    }
    free(model->cores);
    free(model);
}

static bool allocate_cores(struct model *model, int count) {
    if (count <= model->allocated_cores)
        return true;
    struct model_core **cores = realloc(model->cores, (size_t)count * sizeof *cores);
    if (!cores)
        return false;
    model->cores = cores;
    for (; model->allocated_cores < count; model->allocated_cores++) {
        cores[model->allocated_cores] = calloc(1, sizeof **cores);
        if (!cores[model->allocated_cores])
            return false;
    }
    return true;
}

static bool place_core(const struct model *model, struct model_core *core,
                       struct model_place place) {
    if (!place.l1 && !core->own_l1)
        core->own_l1 = calloc(model->setup.chip->l1_bytes, 1);
    core->place = place;
    core->place.l1_address = place.l1 ? place.l1_address : 0;
    core->l1 = place.l1 ? place.l1 : core->own_l1;
    core->ring_count = 0;
    core->semaphores = 0;
    memset(core->ring_by_index, 0, sizeof core->ring_by_index);
    return core->l1 != NULL;
}

static void check_places(struct model *model, const struct model_place *places, int count) {
    if (count < 1)
        model_fail(model, "a program needs a core");
    for (int i = 0; i < count; i++) {
        const struct model_place *place = &places[i];
        if (place->x >= MODEL_NOC_SIDE || place->y >= MODEL_NOC_SIDE)
            model_fail(model, "core (%u, %u) lies beyond the NoC", place->x, place->y);
        for (const struct model_place *other = places; other < place; other++)
            if (other->x == place->x && other->y == place->y)
                model_fail(model, "core (%u, %u) is in the program twice", place->x, place->y);
    }
}

void model_set_cores(struct model *model, const struct model_place *places, int count) {
    check_places(model, places, count);
    if (model->fault[0])
        return;
    bool has_memory = allocate_cores(model, count);
    for (int i = 0; has_memory && i < count; i++)
        has_memory = place_core(model, model->cores[i], places[i]);
    if (!has_memory) {
        model_fail_for_memory(model);
        return;
    }
    model->core_count = count;
    model->core = model->cores[0];
}

void model_select_core(struct model *model, int core) {
    if (core >= 0 && core < model->core_count)
        model->core = model->cores[core];
    else
        model_fail(model, "there is no core %d among %d", core, model->core_count);
}

struct model_counts model_totals(const struct model *model) {
    return model->counts;
}

void model_poison(unsigned char *bytes, size_t count) {
    uint32_t block[16];
    for (int i = 0; i < 16; i++)
        block[i] = MODEL_POISON_WORD;
    size_t done = 0;
    for (; count - done >= sizeof block; done += sizeof block)
        memcpy(bytes + done, block, sizeof block);
    memcpy(bytes + done, block, count - done);
}
