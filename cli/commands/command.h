// What main knows of a command. To add one: a file here, a line below, and a row in main's table.
#ifndef TILEROW_CLI_COMMANDS_COMMAND_H
#define TILEROW_CLI_COMMANDS_COMMAND_H

#include "options.h"

typedef struct command {
    const char *name;
    const char *summary;
    const char *usage; // what follows the name
    const char *details;
    const char *examples;
    unsigned flags;      // a union of flag_id; --help is implied
    size_t fewest_words; // that are not flags
    size_t most_words;
    exit_status (*perform)(const options *given);
} command;

extern const command list_command;
extern const command run_command;
extern const command bench_command;
extern const command emit_command;
extern const command plan_command;
extern const command simulate_command;
extern const command new_command;
extern const command check_command;

#endif
