#include "tensix/program/lane_function.h"

// clang-format off
const struct lane_info lane_operations[LANE_OPERATION_COUNT] = {
    [LANE_LOAD] = {"load($3, $4)", 0, {1, 1}, 1, PRIMITIVE_CONSTANT},
    [LANE_STORE] = {"store($3, $4, $0)", 1, {1, 1}, 0, PRIMITIVE_CONSTANT},
    [LANE_CONSTANT] = {"number($6)", 0, {1, 1}, 1, PRIMITIVE_CONSTANT},
    [LANE_ARGUMENT] = {"number($5)", 0, {2, 2}, 1, PRIMITIVE_CONSTANT},
    [LANE_COLUMN] = {"column($4, $5)", 0, {9, 8}, 4, PRIMITIVE_CONSTANT},
    [LANE_REAL_OR] = {"real_or($0, $6, $4, $5)", 1, {11, 11}, 3, PRIMITIVE_CONSTANT},
    [LANE_NEGATE] = {"-$0", 1, {1, 1}, 1, PRIMITIVE_NEGATE},
    [LANE_ADD] = {"$0 + $1", 2, {2, 1}, 1, PRIMITIVE_ADD},
    [LANE_SUBTRACT] = {"$0 - $1", 2, {2, 1}, 1, PRIMITIVE_SUBTRACT},
    [LANE_MULTIPLY] = {"$0 * $1", 2, {2, 1}, 1, PRIMITIVE_MULTIPLY},
    [LANE_CHAIN] = {"chain($0, $1)", 2, {9, 8}, 3, PRIMITIVE_CHAIN},
    [LANE_DIVIDE] = {"divide($0, $1)", 2, {42, 31}, 5, PRIMITIVE_DIVIDE},
    [LANE_DIVIDE_BY] = {"divide_by($0, $1, $2)", 3, {12, 8}, 4, PRIMITIVE_DIVIDE},
    [LANE_RECIPROCAL] = {"reciprocal($0)", 1, {30, 24}, 4, PRIMITIVE_CONSTANT},
    [LANE_POWER] = {"power($0, $1)", 2, {136, 129}, 6, PRIMITIVE_POWER},
    [LANE_LESS] = {"less($0, $1)", 2, {29, 28}, 4, PRIMITIVE_LESS},
    [LANE_LESS_EQUAL] = {"less_equal($0, $1)", 2, {28, 27}, 4, PRIMITIVE_LESS_EQUAL},
    [LANE_EQUAL] = {"equal($0, $1)", 2, {26, 25}, 4, PRIMITIVE_EQUAL},
    [LANE_NOT_EQUAL] = {"not_equal($0, $1)", 2, {28, 26}, 4, PRIMITIVE_NOT_EQUAL},
    [LANE_MATCHES] = {"matches($0, $1)", 2, {7, 6}, 2, PRIMITIVE_EQUAL},
    [LANE_DIFFERS] = {"differs($0, $1)", 2, {7, 6}, 2, PRIMITIVE_NOT_EQUAL},
    [LANE_WHERE] = {"where($0, $1, $2)", 3, {3, 3}, 1, PRIMITIVE_WHERE},
    [LANE_MINIMUM] = {"minimum($0, $1)", 2, {1, 1}, 2, PRIMITIVE_MINIMUM},
    [LANE_MAXIMUM] = {"maximum($0, $1)", 2, {1, 1}, 2, PRIMITIVE_MAXIMUM},
    [LANE_ABS] = {"absolute($0)", 1, {1, 1}, 1, PRIMITIVE_ABS},
    [LANE_SQRT] = {"lanes::sqrt($0)", 1, {48, 33}, 5, PRIMITIVE_SQRT},
    [LANE_RSQRT] = {"lanes::rsqrt($0)", 1, {39, 28}, 5, PRIMITIVE_RSQRT},
    [LANE_EXP] = {"lanes::exp($0)", 1, {42, 41}, 4, PRIMITIVE_EXP},
    [LANE_ROUGH_EXP] = {"rough_exp($0)", 1, {16, 13}, 4, PRIMITIVE_EXP},
    [LANE_LOG] = {"lanes::log($0)", 1, {60, 58}, 5, PRIMITIVE_LOG},
    [LANE_TANH] = {"lanes::tanh($0)", 1, {101, 91}, 5, PRIMITIVE_TANH},
    [LANE_SIGMOID] = {"sigmoid($0)", 1, {75, 67}, 5, PRIMITIVE_SIGMOID},
    [LANE_ROUGH_SIGMOID] = {"rough_sigmoid($0)", 1, {25, 21}, 4, PRIMITIVE_SIGMOID},
    [LANE_ERF] = {"lanes::erf($0)", 1, {102, 100}, 5, PRIMITIVE_ERF},
    [LANE_LOG1P] = {"lanes::log1p($0)", 1, {84, 80}, 6, PRIMITIVE_LOG1P},
    [LANE_EXPM1] = {"lanes::expm1($0)", 1, {63, 59}, 5, PRIMITIVE_EXPM1},
    [LANE_ROUND] = {"lanes::round($0)", 1, {13, 11}, 3, PRIMITIVE_ROUND},
    [LANE_BFLOAT16] = {"lanes::bfloat16($0)", 1, {16, 16}, 3, PRIMITIVE_BFLOAT16},
    [LANE_FINITE_OR_ZERO] = {"finite_or_zero($0)", 1, {6, 6}, 3, PRIMITIVE_CONSTANT},
    [LANE_TO_BF16] = {"to_bf16($0)", 1, {4, 4}, 2, PRIMITIVE_CONSTANT},
    [LANE_HIGH] = {"high($0)", 1, {2, 2}, 2, PRIMITIVE_CONSTANT},
    [LANE_LOW] = {"low($0)", 1, {4, 4}, 2, PRIMITIVE_CONSTANT},
    [LANE_JOIN] = {"join($0, $1)", 2, {5, 5}, 2, PRIMITIVE_CONSTANT},
    [LANE_ROW_SUM] = {"row_sum($0)", 1, {20, 19}, 2, PRIMITIVE_SUM},
    [LANE_ROW_MAX] = {"row_max($0)", 1, {17, 17}, 2, PRIMITIVE_MAX},
    [LANE_ROW_MIN] = {"row_min($0)", 1, {17, 17}, 2, PRIMITIVE_MIN},
    [LANE_ROW_FIRST] = {"row_first($0)", 1, {26, 24}, 3, PRIMITIVE_FIRST},
};
// clang-format on

int *lane_count_uses(struct arena *arena, const struct lane_function *function) {
    int *uses = ARENA_NEW(arena, int, function->step_count);
    for (int i = 0; i < function->step_count; i++)
        for (int j = 0; j < lane_operations[function->steps[i].operation].arity; j++)
            uses[function->steps[i].operands[j]]++;
    return uses;
}

// What the loop takes from before it is needed until the loop's end.
static const int *find_last_uses(struct arena *arena, const struct lane_function *function) {
    int *last = ARENA_NEW(arena, int, function->step_count);
    for (int i = 0; i < function->step_count; i++) {
        last[i] = i;
        for (int j = 0; j < lane_operations[function->steps[i].operation].arity; j++) {
            const int operand = function->steps[i].operands[j];
            const bool enters = operand < function->loop_start && lane_step_is_in_loop(function, i);
            last[operand] = enters ? function->loop_end - 1 : i;
        }
    }
    return last;
}

int lane_count_registers(struct arena *arena, const struct lane_function *function) {
    const int *last = find_last_uses(arena, function);
    int *ending = ARENA_NEW(arena, int, function->step_count);
    int live = 0;
    int most = 0;
    for (int i = 0; i < function->step_count; i++) {
        const int needed = live + lane_operations[function->steps[i].operation].scratch;
        most = needed > most ? needed : most;
        ending[last[i]]++;
        live += 1 - ending[i];
    }
    return most;
}
