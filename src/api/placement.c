#include "api/placement.h"

#include "api/op.h"
#include "base/formats.h"
#include "base/name_table.h"
#include "base/text.h"
#include "graph/wholes.h"
#include "tensix/program/launch.h"

#include <inttypes.h>
#include <string.h>

// bf16 has every whole number up to this.
enum { LAST_BF16_WHOLE = 256 };

// In the order of tilerow_chip_dtype.
static const struct {
    const char *name;
    enum element_type type;
} chip_dtypes[] = {{"bf16", ELEMENT_BF16},
                   {"f32", ELEMENT_F32},
                   {"bfloat8_b", ELEMENT_BFLOAT8_B},
                   {"i32", ELEMENT_INT32},
                   {"u32", ELEMENT_UINT32}};

const char *tilerow_chip_name(tilerow_chip chip) {
    return chip >= 1 && (int)chip <= COUNT_OF(chips) ? chips[chip - 1].name : NULL;
}

const char *tilerow_layout_name(tilerow_layout layout) {
    return layout >= 1 && (int)layout <= LAYOUT_COUNT
               ? layout_name((enum tensor_layout)(layout - 1))
               : NULL;
}

const char *tilerow_chip_dtype_name(tilerow_chip_dtype dtype) {
    return dtype >= TILEROW_CHIP_BF16 && dtype <= TILEROW_CHIP_U32
               ? chip_dtypes[dtype - TILEROW_CHIP_BF16].name
               : NULL;
}

const char *tilerow_sharding_name(tilerow_sharding sharding) {
    return (unsigned)sharding < SHARDING_COUNT ? sharding_name((enum sharding)sharding) : NULL;
}

static enum element_type element_type_of(tilerow_chip_dtype dtype) {
    return chip_dtypes[dtype - TILEROW_CHIP_BF16].type;
}

static tilerow_status check_chip(const char *name, tilerow_chip chip) {
    return tilerow_chip_name(chip)
               ? TILEROW_OK
               : fail(TILEROW_ERROR_VALUE, "%s: there is no chip %d", name, (int)chip);
}

tilerow_status placement_of_rows(const tilerow_op *op, tilerow_chip chip, tilerow_dtype dtype,
                                 tilerow_placement *placement) {
    const char *name = op->graph->info->name;
    *placement = (tilerow_placement){sizeof *placement, chip,
                                     dtype == TILEROW_F32 ? TILEROW_CHIP_F32 : TILEROW_CHIP_BF16,
                                     .layout = TILEROW_ROW_MAJOR};
    const tilerow_status status = check_chip(name, chip);
    if (status != TILEROW_OK || dtype == TILEROW_BF16 || dtype == TILEROW_F32)
        return status;
    if (!tilerow_dtype_name(dtype))
        return fail(TILEROW_ERROR_TYPE, "%s: there is no dtype %d", name, (int)dtype);
    return fail(TILEROW_ERROR_UNSUPPORTED, "%s: %s has no %s tensors; use bf16 or f32", name,
                tilerow_chip_name(chip), tilerow_dtype_name(dtype));
}

static tilerow_status check_dtype(const char *name, const tilerow_placement *placement,
                                  tilerow_chip_dtype dtype) {
    if (!tilerow_chip_dtype_name(dtype))
        return fail(TILEROW_ERROR_TYPE,
                    "%s: there is no chip dtype %d; use one such as TILEROW_CHIP_BF16", name,
                    (int)dtype);
    if (dtype == TILEROW_CHIP_BFLOAT8_B && placement->layout != TILEROW_TILE)
        return fail(TILEROW_ERROR_VALUE,
                    "%s: bfloat8_b exists only in tiles; use the layout 'tile'", name);
    return TILEROW_OK;
}

static tilerow_status check_dtypes(const char *name, const tilerow_placement *placement) {
    if (placement->dtype == TILEROW_CHIP_I32 || placement->dtype == TILEROW_CHIP_U32)
        return fail(TILEROW_ERROR_UNSUPPORTED,
                    "%s: only a per-row tensor can be %s; use bf16, f32 or bfloat8_b", name,
                    tilerow_chip_dtype_name(placement->dtype));
    if (placement->dtype_count > 0 && !placement->dtypes)
        return fail(TILEROW_ERROR_TYPE, "%s: the placement's dtypes is NULL, but its count is %zu",
                    name, placement->dtype_count);
    tilerow_status status = check_dtype(name, placement, placement->dtype);
    for (size_t i = 0; i < placement->dtype_count && status == TILEROW_OK; i++)
        status = placement->dtypes[i].name
                     ? check_dtype(name, placement, placement->dtypes[i].dtype)
                     : fail(TILEROW_ERROR_TYPE, "%s: the name of dtypes[%zu] is NULL", name, i);
    return status;
}

static bool is_side_of_shard(int64_t size, int64_t most) {
    return size > 0 && size <= most && size % TILE_SIDE == 0;
}

static tilerow_status check_shares(const char *name, const tilerow_placement *placement) {
    const struct chip *chip = &chips[placement->chip - 1];
    const int64_t *shard = placement->shard_shape;
    if (placement->cores < 0 || placement->cores > chip->cores)
        return fail(TILEROW_ERROR_VALUE, "%s: cores is %d, but %s has %d", name, placement->cores,
                    chip->name, chip->cores);
    if (!tilerow_sharding_name(placement->sharding))
        return fail(TILEROW_ERROR_VALUE, "%s: there is no sharding %d", name,
                    (int)placement->sharding);
    if (placement->sharding != TILEROW_SHARDING_NONE && placement->layout != TILEROW_TILE)
        return fail(TILEROW_ERROR_VALUE,
                    "%s: only tensors in tiles can be sharded; use the layout 'tile'", name);
    if (shard[0] == 0 && shard[1] == 0)
        return TILEROW_OK;
    if (placement->sharding == TILEROW_SHARDING_NONE)
        return fail(TILEROW_ERROR_VALUE,
                    "%s: a shard's shape needs the sharding 'height', 'width' or 'block'", name);
    if (!is_side_of_shard(shard[0], MOST_TILE_ROWS) ||
        !is_side_of_shard(shard[1], MOST_TILE_COLUMNS))
        return fail(TILEROW_ERROR_VALUE,
                    "%s: the shard's shape is [%" PRId64 ", %" PRId64
                    "], but must be whole tiles of 32 by 32, up to [2**30, 2**24]",
                    name, shard[0], shard[1]);
    return TILEROW_OK;
}

tilerow_status placement_check(const char *name, const tilerow_placement *placement) {
    if (!placement)
        return fail(TILEROW_ERROR_TYPE, "%s: the placement is NULL", name);
    if (placement->size != sizeof *placement)
        return fail(TILEROW_ERROR_VALUE,
                    "%s: the placement's size is %zu, but must be sizeof(tilerow_placement), which "
                    "is %zu in this release",
                    name, placement->size, sizeof *placement);
    if (!tilerow_layout_name(placement->layout))
        return fail(TILEROW_ERROR_VALUE, "%s: there is no layout %d", name, (int)placement->layout);
    tilerow_status status = check_chip(name, placement->chip);
    if (status == TILEROW_OK)
        status = check_dtypes(name, placement);
    return status == TILEROW_OK ? check_shares(name, placement) : status;
}

static bool fits_int32(const struct layout *arguments, int parameter) {
    bool fits = true;
    for (int64_t row = 0; fits && row < arguments->rows; row++) {
        const struct row_run run = layout_run(arguments, row, 1);
        const struct panel panel = layout_panel(arguments, parameter, &run);
        const double value = format_load(panel.format, panel.data);
        fits = value >= INT32_MIN && value <= INT32_MAX;
    }
    return fits;
}

// A label or a length that was rounded to bf16 would pick another column.
static void keep_whole_numbers(const tilerow_op *op, const struct layout *arguments,
                               struct tensors *tensors) {
    for (int i = 0; i < graph_parameter_count(op->graph); i++) {
        if (op->graph->info->parameters[i]->kind != TILEROW_PER_ROW)
            continue;
        const bool is_whole = arguments
                                  ? format_is_whole(arguments->views[i].format)
                                  : graph_emitted_dtype(op->graph, i, TILEROW_F32) != TILEROW_F32;
        if (is_whole && (!arguments || fits_int32(arguments, i)))
            tensors->forms[i].type = ELEMENT_INT32;
        else if (is_whole || op->counts[i])
            tensors->forms[i].type = ELEMENT_F32;
    }
}

static const char *tensor_name(const tilerow_op_info *info, int tensor) {
    const int result = tensor - (int)info->parameter_count;
    return result < 0 ? info->parameters[tensor]->name : info->results[result]->name;
}

static _Noreturn void refuse_name(struct arena *arena, const struct graph *graph,
                                  const char *name) {
    struct name_table names = {.arena = arena};
    struct text list = {.arena = arena};
    for (int i = 0; i < graph_tensor_count(graph); i++) {
        if (graph_tensor_kind(graph, i) == TILEROW_SCALAR)
            continue;
        name_table_set(&names, tensor_name(graph->info, i), i);
        text_item(&list, ", ", "%s", tensor_name(graph->info, i));
    }
    const char *suggestion = name_table_suggest(&names, name);
    arena_fail(arena, TILEROW_ERROR_VALUE, "%s: has no tensor '%.200s' to give a type%s",
               graph->info->name, name,
               *suggestion ? suggestion
                           : arena_print(arena, "; its tensors are %s", text_string(&list)));
}

// A result may have the name of a parameter, and then both get the type.
static void set_named_type(struct arena *arena, const struct graph *graph,
                           const tilerow_named_dtype *named, bool *is_named,
                           struct tensors *tensors) {
    const tilerow_op_info *info = graph->info;
    bool is_found = false;
    for (int i = 0; i < graph_tensor_count(graph); i++) {
        if (graph_tensor_kind(graph, i) == TILEROW_SCALAR ||
            strcmp(tensor_name(info, i), named->name) != 0)
            continue;
        if (is_named[i])
            arena_fail(arena, TILEROW_ERROR_VALUE, "%s: %s is given a type twice", info->name,
                       named->name);
        const int result = i - graph_parameter_count(graph);
        if (result >= 0 && info->results[result]->is_index && named->dtype == TILEROW_CHIP_BF16 &&
            tensors->width - 1 > LAST_BF16_WHOLE)
            arena_fail(arena, TILEROW_ERROR_TYPE,
                       "%s: %s is an index of up to %" PRId64
                       ", but bf16 has every whole number only up to %d; use u32, i32 or f32",
                       info->name, named->name, tensors->width - 1, LAST_BF16_WHOLE);
        tensors->forms[i].type = element_type_of(named->dtype);
        is_named[i] = is_found = true;
    }
    if (!is_found)
        refuse_name(arena, graph, named->name);
}

void placement_apply(struct arena *arena, const tilerow_placement *placement, const tilerow_op *op,
                     const struct layout *arguments, struct tensors *tensors) {
    tensors->most_cores = placement->cores;
    tensors->sharding = (enum sharding)placement->sharding;
    tensors->shard_height = placement->shard_shape[0] / TILE_SIDE;
    tensors->shard_width = placement->shard_shape[1] / TILE_SIDE;
    set_usual_forms(arena, op->graph, element_type_of(placement->dtype),
                    placement_layout(placement), tensors);
    keep_whole_numbers(op, arguments, tensors);
    bool is_named[MAX_TENSORS] = {false};
    for (size_t i = 0; i < placement->dtype_count; i++)
        set_named_type(arena, op->graph, &placement->dtypes[i], is_named, tensors);
}
