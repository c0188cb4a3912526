// Other programs pass over an instruction set that the CPU lacks. This one then skips as a whole,
// so that the gap shows in ctest's summary.
#include "support/calls.h"

static bool is_of_this_architecture(tilerow_isa isa) {
#ifdef __aarch64__
    return isa <= TILEROW_ISA_PORTABLE || isa == TILEROW_ISA_NEON;
#else
    return isa != TILEROW_ISA_NEON;
#endif
}

static void this_cpu_runs_every_instruction_set(void) {
    size_t missing = 0;
    for (tilerow_isa isa = TILEROW_ISA_EVALUATOR; tilerow_isa_name(isa); isa++)
        missing += is_of_this_architecture(isa) && context_or_skip(isa) == NULL;
    if (missing == 0)
        check_passed();
}

int main(int argc, char **argv) {
    const test tests[] = {TEST(this_cpu_runs_every_instruction_set)};
    return run_tests(tests, COUNT(tests), argc, argv);
}
