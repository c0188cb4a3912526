// Describes a plan or a simulation, for people or as JSON.
#ifndef TILEROW_TENSIX_PRINT_REPORT_H
#define TILEROW_TENSIX_PRINT_REPORT_H

#include "tensix/simulate/simulate.h"

// A phase of the compute kernel, with the calls that do its work, each named once.
struct phase {
    const char *name;
    const char *formula; // may be NULL
    const char **calls;
    int call_count;
};

struct phases {
    struct phase *items;
    int count;
};

struct phases list_phases(const struct program *program);
const char *tile_format_name(enum tile_format format);
const char *launch_mode_name(const struct launch *launch);

// A tensor that the kernels read or write.
struct used_tensor {
    const char *name;
    enum element_type type;
    bool is_sharded;
};

struct used_tensors {
    struct used_tensor items[MAX_TENSORS]; // the parameters, and then the results
    int count;
};

struct used_tensors list_tensors(const struct launch *launch);

// "kept" or "reread"; NULL if the op has no per-column input.
const char *launch_weights_name(const struct launch *launch);

// `shape` is the first argument's, such as "[32, 64]".
const char *plan_as_text(const struct launch *launch, const char *shape);
const char *plan_as_json(const struct launch *launch, const char *shape);
const char *simulation_as_text(const struct simulation *simulation, const char *shape);
const char *simulation_as_json(const struct simulation *simulation, const char *shape);

#endif
