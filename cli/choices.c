// Finds the choice that a mistyped word was most likely meant to be.
#include "choices.h"

#include <stdio.h>
#include <string.h>

enum { FURTHEST_DISTANCE = 2 };

static size_t smaller(size_t left, size_t right) {
    return left < right ? left : right;
}

// The insertions, deletions, replacements and swaps that turn one word into the other, or
// `budget` + 1 if that takes more. The budget is tiny, so the search is linear in the length.
static size_t count_edits(const char *left, const char *right, size_t budget) {
    while (*left && *left == *right) {
        left++;
        right++;
    }
    if (!*left || !*right)
        return smaller(strlen(left) + strlen(right), budget + 1);
    if (budget == 0)
        return 1;
    size_t rest = count_edits(left + 1, right + 1, budget - 1);
    rest = smaller(rest, count_edits(left + 1, right, budget - 1));
    rest = smaller(rest, count_edits(left, right + 1, budget - 1));
    if (left[0] == right[1] && left[1] == right[0])
        rest = smaller(rest, count_edits(left + 2, right + 2, budget - 1));
    return rest + 1;
}

static void keep_if_nearest(choices *known, const char *choice) {
    const size_t budget = smaller(strlen(known->given) / 3, FURTHEST_DISTANCE);
    const size_t distance = count_edits(known->given, choice, budget);
    if (distance > budget || (*known->nearest && distance >= known->nearest_distance))
        return;
    known->nearest_distance = distance;
    snprintf(known->nearest, sizeof known->nearest, "%s", choice);
}

void choices_add(choices *known, const char *choice) {
    if (known->given && strlen(choice) < sizeof known->nearest)
        keep_if_nearest(known, choice);
    if (known->listed == known->count++) {
        const size_t used = strlen(known->list);
        if (used + strlen(", ") + strlen(choice) < sizeof known->list)
            snprintf(known->list + used, sizeof known->list - used, "%s%s",
                     known->listed++ > 0 ? ", " : "", choice);
    }
}

const char *choices_advise(choices *known, const char *plural) {
    if (!*known->nearest)
        return choices_list(known, plural);
    snprintf(known->advice, sizeof known->advice, "did you mean '%s'?", known->nearest);
    return known->advice;
}

const char *choices_list(choices *known, const char *plural) {
    char rest[48] = "";
    if (known->listed < known->count)
        snprintf(rest, sizeof rest, " and %zu more", known->count - known->listed);
    if (*known->nearest)
        snprintf(known->advice, sizeof known->advice, "did you mean '%s'? The %s are: %s%s",
                 known->nearest, plural, known->list, rest);
    else
        snprintf(known->advice, sizeof known->advice, "the %s are: %s%s", plural, known->list,
                 rest);
    return known->advice;
}
