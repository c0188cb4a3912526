// The language's front door: op text to a checked, simplified graph.
#ifndef TILEROW_LANG_LOWER_H
#define TILEROW_LANG_LOWER_H

#include "graph/graph.h"

// `op_name` picks one of the text's ops; NULL picks the last.
struct graph *lower_text(struct arena *arena, const char *file_name, const char *text,
                         size_t length, const char *op_name);

// The op at this position in the library.
struct graph *lower_builtin(struct arena *arena, int index);

// The last op of a gradient's text, which has to be in the arena. It gets its op's `warning`.
struct graph *lower_derived_text(struct arena *arena, const char *text, const char *warning);

#endif
