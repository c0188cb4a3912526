// Runs a built-in op's gradient on a kernel that was built ahead of time, and may give more results
// than the call has. The choice never depends on a C compiler, and so neither do the bits.
#ifndef TILEROW_CPU_RUN_COVER_H
#define TILEROW_CPU_RUN_COVER_H

#include "call/layout.h"
#include "cpu/gradients.h"
#include "derive/derive.h"

struct cover {
    const struct built_gradient *built; // NULL if none covers the gradient
    int sources[MAX_RESULTS];           // for each of the gradient's results, the kernel's
    bool is_exact;                      // the two have the same results, in the same order
};

// The smallest kernel that gives all that is wanted of the built-in op at this position.
struct cover cover_find(int builtin, int parameter_count, const struct gradient_request *request);

// The call as the kernel sees it. A result that goes to no output, or to several, stays in scratch.
void cover_layout(const struct cover *cover, const struct layout *call, struct layout *layout);

// Such a view has a kind and nothing else.
static inline bool stays_in_scratch(const struct view *view) {
    return view->format == 0;
}

#endif
