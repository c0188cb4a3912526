// Compiles the built-in ops, and some of their gradients, ahead of time. The build runs it as:
//
//     generator functions FILE    the public function of each op, and the table of gradients
//     generator VARIANT FILE      one variant's kernels, for any instruction set
#include "cpu/emit/emit.h"
#include "derive/handover.h"
#include "generator/gradients.h"
#include "lang/library.h"
#include "lang/lower.h"

#include <stdio.h>
#include <string.h>

struct request {
    const char *what;
    const char *text;
};

// Each kernel adds to the time of every build. These ops are for models, which bring f32 or bf16.
static const char *const model_ops[] = {"argmax",       "argmin",        "cross_entropy",
                                        "entropy",      "geglu",         "kl_divergence",
                                        "quantize_fp8", "quantize_int8", "swiglu"};

// These are for tables of measurements, which bring f32 or f64.
static const char *const statistics_ops[] = {
    "correlation", "cosine_similarity",      "kurtosis", "nanmean", "nanstd", "nansum", "nanvar",
    "skew",        "weighted_mean_variance", "zscore"};

static bool builds_op(const char *name, enum variant variant) {
    for (int i = 0; i < COUNT_OF(statistics_ops); i++)
        if (strcmp(statistics_ops[i], name) == 0)
            return variant == VARIANT_F32 || variant == VARIANT_F64;
    for (int i = 0; i < COUNT_OF(model_ops); i++)
        if (strcmp(model_ops[i], name) == 0)
            return builds_gradients(variant);
    return true;
}

// Gives its entry in the table.
static const char *print_kernel(struct text *out, const struct graph *graph, enum variant variant) {
    const struct kernel_types types = variant_built_types(out->arena, graph, variant);
    return variant_canonical(graph, variant) == variant
               ? emit_kernel(out, graph, &types, KERNEL_WITH_TWIN)
               : "{0}";
}

// These also get the two kernels of a handover, after those of the gradients.
static const char *const handover_ops[] = {"cross_entropy", "logsumexp"};

static const char *print_handover(struct text *out, int index, enum variant variant) {
    struct arena *arena = out->arena;
    const struct graph *op =
        lower_builtin(arena, embedded_find(builtin_ops, handover_ops[index / 2]));
    struct graph graph =
        *(index % 2 == HANDOVER_FORWARD ? handover_forward : handover_backward)(arena, op);
    tilerow_op_info info = *graph.info;
    info.name = arena_print(arena, "%s_with_statistics", info.name);
    graph.info = &info;
    return builds_gradients(variant) ? print_kernel(out, &graph, variant) : "{0}";
}

static void print_kernels(struct text *out, enum variant variant) {
    struct text table = {.arena = out->arena, .depth = 1};
    text_line(out, "#include \"cpu/kernel/lanes/driver.h\"\n");
    for (int i = 0; builtin_ops[i].name; i++)
        text_line(&table, "%s,",
                  builds_op(builtin_ops[i].name, variant)
                      ? print_kernel(out, lower_builtin(out->arena, i), variant)
                      : "{0}");
    const struct chosen_gradients gradients = choose_gradients(out->arena);
    for (int i = 0; i < gradients.count; i++)
        text_line(&table, "%s,",
                  builds_gradients(variant) ? print_kernel(out, gradients.list[i].graph, variant)
                                            : "{0}");
    for (int i = 0; i < 2 * COUNT_OF(handover_ops); i++)
        text_line(&table, "%s,", print_handover(out, i, variant));
    text_line(out, "// The build names this table for the instruction set.");
    text_line(out, "extern const struct kernel BUILTIN_KERNELS[];");
    text_line(out, "const struct kernel BUILTIN_KERNELS[] = {");
    text_print(out, "%s", text_string(&table));
    text_line(out, "};");
}

static void print_function(struct text *out, int index) {
    const tilerow_op_info *info = lower_builtin(out->arena, index)->info;
    struct text parameters = {.arena = out->arena};
    struct text inputs = {.arena = out->arena};
    struct text outputs = {.arena = out->arena};
    for (size_t i = 0; i < info->parameter_count; i++) {
        const char *name = info->parameters[i]->name;
        if (info->parameters[i]->kind == TILEROW_SCALAR) {
            text_print(&parameters, ", double %s", name);
            text_item(&inputs, ", ", "&(tilerow_tensor){.data = &%s, .dtype = TILEROW_F64}", name);
        } else {
            text_print(&parameters, ", const tilerow_tensor *%s", name);
            text_item(&inputs, ", ", "%s", name);
        }
    }
    for (size_t i = 0; i < info->result_count; i++) {
        text_print(&parameters, ", const tilerow_tensor *out%zu", i);
        text_item(&outputs, ", ", "out%zu", i);
    }
    text_line(out, "tilerow_status tilerow_%s(const tilerow_context *context%s) {", info->name,
              text_string(&parameters));
    text_line(out, "const tilerow_tensor *arguments[] = {%s};", text_string(&inputs));
    text_line(out, "const tilerow_tensor *outputs[] = {%s};", text_string(&outputs));
    text_line(out, "return run_builtin(context, %d, arguments, outputs);", index);
    text_line(out, "}\n");
}

static void print_gradient(struct text *out, const struct chosen_gradient *gradient) {
    const struct built_gradient *built = &gradient->built;
    struct text kinds = {.arena = out->arena};
    struct text results = {.arena = out->arena};
    for (int i = 0; i < built->result_count; i++)
        text_item(&kinds, ", ", "%d", (int)built->kinds[i]);
    for (int i = 0; i < graph_parameter_count(lower_builtin(out->arena, built->builtin)); i++)
        text_item(&results, ", ", "%d", built->result_of[i]);
    text_line(out, "{%d, %d, %d, {%s}, {%s}}, // %s", built->builtin, built->kernel,
              built->result_count, text_string(&kinds), text_string(&results),
              gradient->graph->info->name);
}

static void print_functions(struct text *out) {
    text_line(out, "#include \"api/op.h\"\n");
    int count = 0;
    while (builtin_ops[count].name)
        print_function(out, count++);
    text_line(out, "tilerow_op *_Atomic builtin_handles[%d];\n", count);
    const struct chosen_gradients gradients = choose_gradients(out->arena);
    text_line(out, "const struct built_gradient built_gradients[] = {");
    for (int i = 0; i < gradients.count; i++)
        print_gradient(out, &gradients.list[i]);
    text_line(out, "{0},");
    text_line(out, "};\n");
    text_line(out, "const struct built_handover built_handovers[] = {");
    for (int i = 0; i < COUNT_OF(handover_ops); i++)
        text_line(out, "{%d, %d}, // %s", embedded_find(builtin_ops, handover_ops[i]),
                  count + gradients.count + 2 * i, handover_ops[i]);
    text_line(out, "{0},");
    text_line(out, "};");
}

static void generate(struct arena *arena, void *argument) {
    struct request *request = argument;
    struct text out = {.arena = arena};
    text_line(&out, "// Generated from ops/ by src/generator/main.c.");
    enum variant variant = 0;
    while (variant < VARIANT_COUNT && strcmp(variants[variant].name, request->what) != 0)
        variant++;
    if (variant < VARIANT_COUNT)
        print_kernels(&out, variant);
    else if (strcmp(request->what, "functions") == 0)
        print_functions(&out);
    else
        arena_fail(arena, TILEROW_ERROR_VALUE, "there is no variant named '%s'", request->what);
    request->text = text_string(&out);
}

static bool write_file(const char *path, const char *text) {
    FILE *file = fopen(path, "w");
    bool written = file && fputs(text, file) >= 0;
    if ((file && fclose(file) != 0) || !written) {
        perror(path);
        return false;
    }
    return true;
}

int main(int argc, char **argv) {
    if (argc != 3) {
        fprintf(stderr, "usage: %s functions|VARIANT FILE\n", argv[0]);
        return 2;
    }
    struct arena arena = {0};
    struct request request = {.what = argv[1]};
    bool generated = arena_run(&arena, generate, &request) == TILEROW_OK;
    if (!generated)
        fprintf(stderr, "%s\n", tilerow_last_error());
    bool written = generated && write_file(argv[2], request.text);
    arena_free(&arena);
    return written ? 0 : 1;
}
