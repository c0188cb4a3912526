#include "tensix/simulate/simulate.h"

#include "base/formats.h"
#include "tensix/simulate/interpret.h"

static tilerow_kind kind_of(const struct graph *graph, int operand) {
    const int result = operand - graph_parameter_count(graph);
    return result < 0 ? graph->info->parameters[operand]->kind : graph->info->results[result]->kind;
}

static int64_t columns_of(const struct simulation *simulation, int operand) {
    return kind_has_columns(kind_of(simulation->source, operand))
               ? simulation->launch->variables[VARIABLE_WIDTH]
               : 1;
}

static struct row_view as_doubles(double *row) {
    return (struct row_view){(char *)row, sizeof(double), FORMAT_F64};
}

// A label or a length that bf16 cannot hold would silently pick another column.
static void check_index(const struct simulation *simulation, int operand, int64_t row) {
    const struct program *program = simulation->launch->program;
    const struct graph *graph = simulation->source;
    const struct row_view given = simulation->find_row(simulation->tensors, operand, row);
    const double value = format_load(given.format, given.data);
    double held = 0;
    dram_read_row(&simulation->in_dram[operand], row, as_doubles(&held));
    if (value != trunc(value) || value == held)
        return;
    for (node_id id = 0; id < graph->count; id++)
        if (graph->nodes[id].primitive == PRIMITIVE_COLUMN)
            arena_fail(program->arena, TILEROW_ERROR_UNSUPPORTED,
                       "%s: %s holds %.0f, which would be rounded to %.0f although the op uses "
                       "column(); use f32",
                       graph->info->name, graph->nodes[operand].name, value, held);
}

static void upload(struct simulation *simulation, int operand) {
    const struct program *program = simulation->launch->program;
    struct dram_tensor *tensor = &simulation->in_dram[operand];
    *tensor =
        dram_allocate(simulation->launch, simulation->model, kind_of(simulation->source, operand));
    if (!tensor->address)
        arena_fail(program->arena, TILEROW_ERROR_MEMORY,
                   "%s: these tensors do not fit in memory, or in the model's DRAM",
                   program->graph->info->name);
    for (int64_t row = 0; operand < graph_parameter_count(program->graph) && row < tensor->rows;
         row++) {
        dram_write_row(tensor, row, simulation->find_row(simulation->tensors, operand, row));
        if (kind_of(simulation->source, operand) == TILEROW_PER_ROW)
            check_index(simulation, operand, row);
    }
}

static void set_arguments(struct simulation *simulation) {
    const struct launch *launch = simulation->launch;
    for (int i = 0; i < launch->program->variable_count; i++) {
        const struct variable *variable = &launch->program->variables[i];
        if (variable->scope == SCOPE_TENSOR) {
            upload(simulation, variable->operand);
            launch->variables[i] = simulation->in_dram[variable->operand].address;
        } else if (variable->scope == SCOPE_SCALAR) {
            const struct row_view view =
                simulation->find_row(simulation->tensors, variable->operand, 0);
            launch->variables[i] = f32_to_bits((float)format_load(view.format, view.data));
        }
    }
}

static void compare_row(struct simulation *simulation, int result, const double *got,
                        const double *exact, const double *scale) {
    const int64_t columns =
        columns_of(simulation, graph_parameter_count(simulation->source) + result);
    double largest = 0;
    double worst = 0;
    for (int64_t i = 0; i < columns; i++) {
        const double value = got[i];
        const double error = fabs(value - exact[i]);
        largest = isfinite(scale[i]) ? fmax(largest, fabs(scale[i])) : largest;
        if (value != exact[i] && !(isnan(value) && isnan(exact[i])))
            worst = isnan(error) ? HUGE_VAL : fmax(worst, error);
    }
    simulation->absolute_errors[result] = fmax(simulation->absolute_errors[result], worst);
    if (worst > 0)
        simulation->relative_errors[result] =
            fmax(simulation->relative_errors[result], worst / largest);
}

// The op with each result that is a sum or a mean taken over its terms' sizes, which is the scale
// of its error however much the terms cancel. NULL if it has no such result.
static const struct graph *graph_of_scales(struct arena *arena, const struct graph *source) {
    struct graph *graph = graph_fix_parameters(arena, source, NULL, 0);
    bool differs = false;
    for (int i = 0; i < graph_result_count(graph); i++) {
        const struct node result = graph->nodes[graph->results[i]];
        const bool is_mean = result.primitive == PRIMITIVE_DIVIDE &&
                             graph->nodes[result.operands[1]].primitive == PRIMITIVE_WIDTH;
        const struct node sum = is_mean ? graph->nodes[result.operands[0]] : result;
        if (sum.primitive == PRIMITIVE_SUM)
            graph->results[i] = graph_unary(graph, is_mean ? PRIMITIVE_MEAN : PRIMITIVE_SUM,
                                            graph_unary(graph, PRIMITIVE_ABS, sum.operands[0]));
        differs |= sum.primitive == PRIMITIVE_SUM;
    }
    return differs ? graph : NULL;
}

struct reference {
    struct evaluator evaluator;
    void *scratch;
    double *results[MAX_RESULTS];
};

static struct reference reference_for(const struct simulation *simulation,
                                      const struct graph *graph) {
    struct arena *arena = simulation->launch->program->arena;
    struct reference reference = {.evaluator =
                                      evaluator_create(arena, graph, ARITHMETIC(PRECISION_SINGLE))};
    reference.scratch = arena_allocate(arena, evaluator_scratch_bytes(&reference.evaluator), 1);
    for (int i = 0; i < graph_result_count(graph); i++)
        reference.results[i] =
            ARENA_NEW(arena, double, columns_of(simulation, graph_parameter_count(graph) + i));
    return reference;
}

// It reads the inputs as they were rounded into DRAM, which `held` has a row of.
static void evaluate(const struct simulation *simulation, const struct reference *reference,
                     double *const *held, int64_t row) {
    const int inputs = graph_parameter_count(simulation->source);
    struct row_view views[MAX_PARAMETERS + MAX_RESULTS];
    for (int i = 0; i < inputs; i++)
        views[i] =
            held[i] ? as_doubles(held[i]) : simulation->find_row(simulation->tensors, i, row);
    for (int i = 0; i < graph_result_count(simulation->source); i++)
        views[inputs + i] = as_doubles(reference->results[i]);
    evaluator_run_row(&reference->evaluator, views, simulation->launch->variables[VARIABLE_WIDTH],
                      reference->scratch);
}

static void measure_errors(struct simulation *simulation) {
    const struct graph *graph = simulation->source;
    const struct graph *scales = graph_of_scales(simulation->launch->program->arena, graph);
    const struct reference exact = reference_for(simulation, graph);
    const struct reference scale = scales ? reference_for(simulation, scales) : exact;
    double *held[MAX_PARAMETERS + MAX_RESULTS] = {NULL};
    for (int i = 0; i < graph_tensor_count(graph); i++)
        if (simulation->in_dram[i].address)
            held[i] =
                ARENA_NEW(simulation->launch->program->arena, double, columns_of(simulation, i));
    for (int64_t row = 0; row < simulation->launch->rows; row++) {
        for (int i = 0; i < graph_tensor_count(graph); i++)
            if (held[i])
                dram_read_row(&simulation->in_dram[i], row, as_doubles(held[i]));
        evaluate(simulation, &exact, held, row);
        if (scales)
            evaluate(simulation, &scale, held, row);
        for (int i = 0; i < MAX_RESULTS && exact.results[i] && scale.results[i]; i++)
            compare_row(simulation, i, held[graph_parameter_count(graph) + i], exact.results[i],
                        scale.results[i]);
    }
}

void simulate(struct simulation *simulation) {
    const struct program *program = simulation->launch->program;
    simulation->model = model_create(&(struct model_setup){.chip = program->chip,
                                                           .fp32_dest = true,
                                                           .full_sync = program->full_sync,
                                                           .fidelity = PROGRAM_FIDELITY});
    if (!simulation->model)
        arena_fail(program->arena, TILEROW_ERROR_MEMORY, "out of memory");
    if (simulation->launch->rows > 0)
        set_arguments(simulation);
    interpret_launch(simulation->launch, simulation->model, simulation->seed, simulation->trace);
    if (model_is_out_of_memory(simulation->model))
        arena_fail(program->arena, TILEROW_ERROR_MEMORY, "out of memory");
    if (model_fault(simulation->model))
        arena_fail(program->arena, TILEROW_ERROR_DEVICE, "%s: the model faulted: %s",
                   program->graph->info->name, model_fault(simulation->model));
    measure_errors(simulation);
}

void simulation_copy_results(const struct simulation *simulation) {
    const int inputs = graph_parameter_count(simulation->source);
    for (int operand = inputs; operand < inputs + graph_result_count(simulation->source); operand++)
        for (int64_t row = 0; row < simulation->launch->rows; row++)
            dram_read_row(&simulation->in_dram[operand], row,
                          simulation->find_row(simulation->tensors, operand, row));
}

struct traffic simulation_traffic(const struct simulation *simulation) {
    const struct model_counts counts = model_totals(simulation->model);
    return (struct traffic){(int64_t)counts.dram_bytes_read, (int64_t)counts.dram_bytes_written,
                            launch_traffic(simulation->launch).minimum_read_bytes};
}
