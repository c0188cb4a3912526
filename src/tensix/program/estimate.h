// What a tile program would cost on the chip, from tables of each call's cost.
#ifndef TILEROW_TENSIX_PROGRAM_ESTIMATE_H
#define TILEROW_TENSIX_PROGRAM_ESTIMATE_H

#include "tensix/program/launch.h"

// Executed Tensix instructions, of the unpack, math and pack threads together. A count is no time.
struct instruction_counts {
    int64_t total;
    int64_t busiest_core;
};

struct instruction_counts estimate_instructions(const struct launch *launch);

// A kernel's machine code. With no `variables`, it is the most that any shape needs.
int64_t estimate_code_bytes(const struct program *program, enum role role,
                            const int64_t *variables);

// That of all three.
int64_t estimate_all_code_bytes(const struct program *program, const int64_t *variables);

// Fails the program's arena if the kernels would not fit where the chip keeps them.
void require_code_to_fit(const struct launch *launch);

#endif
