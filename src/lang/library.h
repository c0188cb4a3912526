// The text of the built-in ops, from ops/, and of the functions that are written in the language.
#ifndef TILEROW_LANG_LIBRARY_H
#define TILEROW_LANG_LIBRARY_H

#include "base/embedded.h"

// In alphabetical order, each under its op's name.
extern const struct embedded_file builtin_ops[];

// From lang/functions/. Op text calls them as it does primitives, and they are no ops of their own.
extern const struct embedded_file language_functions[];

#endif
