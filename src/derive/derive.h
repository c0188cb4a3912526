// Derives an op's gradient, by reverse mode from graph to graph. docs/architecture.md has the
// method.
#ifndef TILEROW_DERIVE_DERIVE_H
#define TILEROW_DERIVE_DERIVE_H

#include "graph/graph.h"

// What is known of a result's gradient, d_RESULT.
enum incoming {
    INCOMING_GIVEN,
    INCOMING_ZERO,    // it is still a parameter, and callers pass 0
    INCOMING_LEFT_OUT // it is 0, and no parameter
};

struct gradient_request {
    bool is_wanted[MAX_PARAMETERS];
    // The kind of each wanted gradient: the parameter's own, or a narrower one for an argument that
    // is broadcast. The gradient is then summed over what that kind does not vary with.
    tilerow_kind kinds[MAX_PARAMETERS];
    enum incoming incoming[MAX_RESULTS];
};

// The gradient is written as op text and read again, so it is just what its text says. It holds
// nothing of `graph`'s arena.
struct graph *derive_gradient(struct arena *arena, const struct graph *graph,
                              const struct gradient_request *request);

#endif
