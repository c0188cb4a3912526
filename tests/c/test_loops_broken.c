// Sound loop programs, broken by hand. The checker has to catch each.
#include "support/harness.h"

#undef PRINTF_LIKE
#include "cpu/variant.h"
#include "lang/lower.h"

#include <string.h>

// It has a repeat, a kept value, a guard with a probe, and both kinds of result.
static const char op_text[] = "def f(x): return softmax(standardize(x)), std(x)";

typedef void damage(struct loop_program *program);

static struct statement *find(const struct loop_program *program, enum statement_kind kind) {
    struct statement *statement = program->body.statements;
    while (statement->kind != kind)
        statement++;
    return statement;
}

static void drop(struct statement *statement) {
    *statement = (struct statement){.kind = STATEMENT_VALUES};
}

static struct sweep *last_sweep(const struct loop_program *program) {
    return &program->sweeps[program->sweep_count - 1];
}

static void nothing(struct loop_program *program) {
    (void)program;
}

static void drop_the_sample(struct loop_program *program) {
    drop(find(program, STATEMENT_SWEEP));
}

static void drop_every_save(struct loop_program *program) {
    for (int i = 0; i < program->sweep_count; i++)
        program->sweeps[i].saves.count = 0;
}

static void drop_a_broadcast(struct loop_program *program) {
    last_sweep(program)->broadcasts.count--;
}

static void leave_out_a_conversion(struct loop_program *program) {
    struct node *nodes = program->graph->nodes;
    nodes[last_sweep(program)->broadcasts.ids[0]].type = TYPE_F64;
}

static void drop_the_guard(struct loop_program *program) {
    drop(find(program, STATEMENT_REJECT));
}

static void drop_the_redo(struct loop_program *program) {
    drop(find(program, STATEMENT_REDO));
}

static void drop_a_store(struct loop_program *program) {
    drop(find(program, STATEMENT_STORE));
}

static void store_before_the_last_sweep(struct loop_program *program) {
    struct statement *store = find(program, STATEMENT_STORE);
    const struct statement sweep = store[-1];
    store[-1] = *store;
    *store = sweep;
}

static void use_an_excuse_without_its_probe(struct loop_program *program) {
    *find(program, STATEMENT_REJECT) = find(program, STATEMENT_IF_REJECTED)->body.statements[1];
}

static void break_and_check(struct arena *arena, void *argument) {
    damage *const *harm = argument;
    const struct graph *graph = lower_text(arena, "test", op_text, strlen(op_text), NULL);
    const struct kernel_types types = variant_types(graph, VARIANT_F32);
    struct loop_program program = *cpu_loops(arena, graph, &types);
    (*harm)(&program);
    loops_check(&program);
}

static tilerow_status check_after(damage *harm) {
    struct arena arena = {0};
    const tilerow_status status = arena_run(&arena, break_and_check, &harm);
    arena_free(&arena);
    return status;
}

static void a_sound_program_passes(void) {
    CHECK_OK(check_after(nothing));
}

static void each_fault_is_caught_and_named(void) {
    static const struct {
        damage *harm;
        const char *word;
    } faults[] = {{drop_the_sample, "there"},
                  {drop_every_save, "kept"},
                  {drop_a_broadcast, "there"},
                  {leave_out_a_conversion, "type"},
                  {drop_the_guard, "guard"},
                  {drop_the_redo, "redo"},
                  {drop_a_store, "once"},
                  {store_before_the_last_sweep, "replaced"},
                  {use_an_excuse_without_its_probe, "there"}};
    for (size_t i = 0; i < COUNT(faults); i++) {
        name_case("fault %zu", i);
        CHECK_ERROR(check_after(faults[i].harm), TILEROW_ERROR_UNSUPPORTED, faults[i].word);
    }
}

int main(int argc, char **argv) {
    const test tests[] = {TEST(a_sound_program_passes), TEST(each_fault_is_caught_and_named)};
    return run_tests(tests, COUNT(tests), argc, argv);
}
