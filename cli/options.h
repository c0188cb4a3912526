// The flags of every command, and the parsing of a command's words.
#ifndef TILEROW_CLI_OPTIONS_H
#define TILEROW_CLI_OPTIONS_H

#include <stdbool.h>

#include "report.h"
#include "row_axes.h"

// A command names the flags that it takes by a union of these.
typedef enum flag_id {
    FLAG_OUTPUT = 1 << 0,
    FLAG_OUT_DTYPE = 1 << 1,
    FLAG_TARGET = 1 << 2,
    FLAG_SHAPE = 1 << 3,
    FLAG_DTYPE = 1 << 4,
    FLAG_THREADS = 1 << 5,
    FLAG_DEVICE = 1 << 6,
    FLAG_CHIP_DTYPE = 1 << 7, // --dtype, with the help that suits a Tenstorrent chip
    FLAG_CHIP = 1 << 8,
    FLAG_SEED = 1 << 9,
    FLAG_TRACE = 1 << 10,
    FLAG_JSON = 1 << 11,
    FLAG_FOLDER = 1 << 12, // --output, with the help that suits a folder
    FLAG_FORCE = 1 << 13,
    FLAG_NO_CHECK = 1 << 14,
    FLAG_STAGE = 1 << 15,
    FLAG_GRADIENT = 1 << 16,
    FLAG_WRT = 1 << 17,
    FLAG_LAYOUT = 1 << 18,
    FLAG_SHARDING = 1 << 19,
    FLAG_CORES = 1 << 20,
    FLAG_SHARD_SHAPE = 1 << 21,
    FLAG_AXIS = 1 << 22,
    FLAG_FORM = 1 << 23,
    FLAG_HELP = 1 << 24
} flag_id;

// Those that say how tensors lie on a Tenstorrent chip.
#define PLACEMENT_FLAGS \
    (FLAG_CHIP_DTYPE | FLAG_CHIP | FLAG_LAYOUT | FLAG_SHARDING | FLAG_CORES | FLAG_SHARD_SHAPE)

// A member is zero where its flag was not given.
typedef struct options {
    const char **words; // all that is neither a flag nor a flag's value
    size_t word_count;
    const char **outputs;
    size_t output_count;
    tilerow_dtype out_dtype;
    tilerow_target target;
    tilerow_stage stage;
    int rank;
    int64_t shape[TILEROW_MAX_RANK];
    tilerow_dtype dtype;
    row_axes axes;
    int threads;
    tilerow_device_kind device;
    tilerow_placement placement;       // but this has its defaults
    tilerow_named_dtype *named_dtypes; // the placement's, whose names are owned too
    tilerow_form form;
    uint64_t seed;
    const char *trace;
    const char *wrt; // names, none of them empty, with commas between
    bool gradient;
    bool json;
    bool force;
    bool no_check;
    bool help;
} options;

// Parses a NULL-terminated list of words. Call options_free whatever the status.
exit_status options_parse(char **words, unsigned allowed_flags, options *parsed);
void options_free(options *parsed);

void options_print_help(unsigned allowed_flags);

#endif
