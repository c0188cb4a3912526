// The built-in ops' text, from ops/.
#ifndef TILEROW_LANG_LIBRARY_H
#define TILEROW_LANG_LIBRARY_H

#include "base/embedded.h"

// In alphabetical order, each under its op's name.
extern const struct embedded_file builtin_ops[];

#endif
