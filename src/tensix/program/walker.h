// Steps through one kernel of a tile program, a call at a time, for the verifier and for the model.
#ifndef TILEROW_TENSIX_PROGRAM_WALKER_H
#define TILEROW_TENSIX_PROGRAM_WALKER_H

#include "tensix/program/builder.h"
#include "tensix/program/launch.h"

struct walker {
    struct walker_frame {
        const struct code *code;
        const struct instruction *loop; // whose body `code` is, or NULL
        int next;
    } frames[DEEPEST_CODE];
    int depth;
    int64_t *variables;
    const char *phase;
    const struct instruction *call;        // the one to make next; NULL at the end
    int64_t arguments[MAX_CALL_ARGUMENTS]; // a buffer is its position in the program
};

// Both stop at a call. `variables` has room for the program's, and is the walker's own from now on.
void walker_start(struct walker *walker, const struct launch *launch, enum role role,
                  int64_t *variables);
void walker_advance(struct walker *walker, int64_t result);

#endif
