// Brings the many spellings of a mean, a variance and a softmax to the shapes in graph/patterns.h.
// The result is still a formula of the language. What is none of these stays as it was written.
#ifndef TILEROW_GRAPH_CANONICAL_CANONICAL_H
#define TILEROW_GRAPH_CANONICAL_CANONICAL_H

#include "graph/rewrite_log.h"

struct graph *graph_canonical(struct arena *arena, const struct graph *source,
                              struct rewrite_log *log);

#endif
