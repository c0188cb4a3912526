#include "tensix/package/package.h"

#include "lang/library.h"
#include "tensix/package/steps.h"
#include "tensix/plan/plan.h"
#include "tensix/print/print.h"
#include "tensix/verify/verify.h"

#include <string.h>

// Between them: one block and several, a ragged edge, and rows that stay in L1 or do not.
static const int64_t verified_widths[] = {32, 72, 1000, 12000, 40000};
enum { WIDTH_FOR_EVERY_MODE = 550 };

// The package's own names, which a parameter or the op would hide.
static const char *const reserved_names[] = {"memory_config", "ttnn", "_run",  "_PLAN",   "plan",
                                             "launch",        "op",   "tests", "kernels", "docs"};
enum { RESERVED_FOR_PARAMETERS = 4 };

static void check_names(struct arena *arena, const tilerow_op_info *info) {
    for (int i = 0; i < COUNT_OF(reserved_names); i++) {
        bool clashes = strcmp(info->name, reserved_names[i]) == 0;
        for (size_t j = 0; i < RESERVED_FOR_PARAMETERS && j < info->parameter_count; j++)
            clashes |= strcmp(info->parameters[j]->name, reserved_names[i]) == 0;
        if (clashes)
            arena_fail(arena, TILEROW_ERROR_UNSUPPORTED,
                       "%s: a TTNN package needs the name '%s' itself; choose another", info->name,
                       reserved_names[i]);
    }
}

// Built-in `sum` and its like call the primitive whose name they share. In a user's file that would
// be recursion, so there they get another name.
static const char *as_a_users_text(struct arena *arena, const tilerow_op_info *info) {
    const int builtin = embedded_find(builtin_ops, info->name);
    if (builtin < 0 || strcmp(builtin_ops[builtin].text, info->text) != 0)
        return info->text;
    for (int i = 0; i < PRIMITIVE_COUNT; i++)
        if (primitives[i].doc && strcmp(primitives[i].name, info->name) == 0)
            return arena_print(arena, "def row_%s", info->text + strlen("def "));
    return info->text;
}

// A width that fits a mode fits the later ones too, and a package takes those when other tensors
// are in L1. So every mode is verified, on a ragged row of several blocks.
static const struct program *plan_verified(const struct graph *source, const struct chip *chip,
                                           enum tile_format format, enum tensor_layout layout,
                                           struct steps *steps) {
    const struct program *program = plan_program(steps->arena, source, chip, format, layout);
    for (int i = 0; i < COUNT_OF(verified_widths); i++) {
        const struct launch launch = launch_program(program, 2 * TILE_SIDE + 1, verified_widths[i]);
        verify_launch(&launch);
        steps_note_verified(steps, &launch);
    }
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        struct launch launch = launch_program(program, 2 * TILE_SIDE + 1, WIDTH_FOR_EVERY_MODE);
        launch_set_mode(&launch, mode);
        if (launch.l1_bytes <= launch_budget(&launch))
            verify_launch(&launch);
    }
    return program;
}

const struct embedded_file *package_files(struct arena *arena, const struct graph *source,
                                          const struct chip *chip) {
    struct package package = {.arena = arena, .source = source};
    struct steps steps = {.arena = arena, .info = source->info};
    check_names(arena, source->info);
    for (enum tile_format format = TILE_BF16; format <= TILE_F32; format++)
        for (enum tensor_layout layout = 0; layout < LAYOUT_COUNT; layout++)
            package.programs[format][layout] = plan_verified(source, chip, format, layout, &steps);
    const struct analysis analysis = print_analysis(&package);
    steps.analysis = analysis.summary;
    const struct embedded_file files[] = {
        {"op.row", as_a_users_text(arena, source->info)},
        {"docs/analysis.md", analysis.document},
        {"docs/specification.md", print_specification(&package)},
        {"__init__.py", print_init_py(&package)},
        {"op.py", print_op_py(&package)},
        {"py.typed", ""},
        {"plan.py", print_plan_py(&package)},
        {"launch.py", fixed_file("launch.py")},
        {"docs/kernel_design.md", print_kernel_design(&package)},
        {"kernels/reader.cpp", print_kernel(&package, ROLE_READER)},
        {"kernels/compute.cpp", print_kernel(&package, ROLE_COMPUTE)},
        {"kernels/lanes.h", fixed_file("lanes.h")},
        {"kernels/writer.cpp", print_kernel(&package, ROLE_WRITER)},
        {"tests/reference.py", print_reference_py(&package)},
        {"tests/test_on_device.py", fixed_file("test_on_device.py")},
        {NULL, NULL}};
    struct embedded_file *all = ARENA_NEW(arena, struct embedded_file, COUNT_OF(files) + 1);
    memcpy(all, files, sizeof files);
    all[COUNT_OF(files) - 1] = (struct embedded_file){"log.jsonl", steps_as_log(&steps, files)};
    return all;
}
