// Advice for a word that is not among the choices: the nearest one, or else a list of them.
#ifndef TILEROW_CLI_CHOICES_H
#define TILEROW_CLI_CHOICES_H

#include <stddef.h>

enum { CHOICES_LIST_CAPACITY = 4096, CHOICES_WORD_CAPACITY = 256 };

// Start one as {.given = word}, with a NULL word if there is nothing to be near to.
typedef struct choices {
    const char *given;
    size_t count;
    size_t listed;
    size_t nearest_distance;
    char nearest[CHOICES_WORD_CAPACITY];
    char list[CHOICES_LIST_CAPACITY];
    char advice[CHOICES_LIST_CAPACITY + 2 * CHOICES_WORD_CAPACITY];
} choices;

void choices_add(choices *known, const char *choice);

// "did you mean 'run'?" if a choice is near, else "the PLURAL are: list, run".
const char *choices_advise(choices *known, const char *plural);

// The list, and then the near choice if there is one.
const char *choices_list(choices *known, const char *plural);

#endif
