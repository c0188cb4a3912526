// Parses NAME=VALUE, and says which names are unknown, repeated or missing.
#include "bindings.h"

#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "choices.h"
#include "files/selector.h"

// The index of the parameter that a word starts with as NAME=, or the count if there is none.
static size_t find_parameter(const tilerow_op_info *info, const char *word) {
    for (size_t i = 0; i < info->parameter_count; i++) {
        const size_t length = strlen(info->parameters[i]->name);
        if (strncmp(word, info->parameters[i]->name, length) == 0 && word[length] == '=')
            return i;
    }
    return info->parameter_count;
}

static exit_status refuse_word(const tilerow_op_info *info, const char *word) {
    const char *equals = strchr(word, '=');
    if (!equals)
        return report_wrong_call("expected NAME=VALUE, not '%s'; the op is %s", word,
                                 info->signature);

    if (strncmp(word, "ddof=", strlen("ddof=")) == 0)
        return report_wrong_call("%s has no parameter 'ddof'; tilerow's name for that is "
                                 "'correction', and the op is %s",
                                 info->name, info->signature);

    char *name = require_memory(strndup(word, (size_t)(equals - word)));
    choices known = {.given = name};
    for (size_t i = 0; i < info->parameter_count; i++)
        choices_add(&known, info->parameters[i]->name);
    const exit_status status = report_wrong_call("%s has no parameter '%s'; %s", info->name, name,
                                                 choices_advise(&known, "parameters"));
    free(name);
    return status;
}

static exit_status bind_word(const tilerow_op_info *info, const char *word, binding *bindings) {
    const size_t index = find_parameter(info, word);
    if (index == info->parameter_count)
        return refuse_word(info, word);

    const char *name = info->parameters[index]->name;
    const char *value = word + strlen(name) + 1;
    if (bindings[index].value)
        return report_wrong_call("%s is given twice", name);
    if (!*value)
        return report_wrong_call("%s= needs a value", name);

    char *end = NULL;
    const double number = strtod(value, &end);
    bindings[index] = (binding){.value = value, .is_number = !*end, .number = number};
    return EXIT_OK;
}

static exit_status bind_words(const tilerow_op_info *info, const char *const *words,
                              size_t word_count, binding *bindings) {
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < word_count && status == EXIT_OK; i++)
        status = bind_word(info, words[i], bindings);
    return status;
}

exit_status bind_call(const tilerow_op_info *info, const char *const *words, size_t word_count,
                      binding *bindings) {
    // A path may hold '=', so INPUT is mistaken only if there is no such file.
    if (find_parameter(info, words[0]) < info->parameter_count && !selector_exists(words[0]))
        return report_wrong_call("expected the INPUT file, with no NAME=, before '%s'", words[0]);
    bindings[0] = (binding){.value = words[0]};

    const exit_status status = bind_words(info, words + 1, word_count - 1, bindings);
    if (status != EXIT_OK)
        return status;
    for (size_t i = 0; i < info->parameter_count; i++) {
        const char *name = info->parameters[i]->name;
        if (!bindings[i].value && !info->parameters[i]->has_default)
            return report_wrong_call("%s needs %s=FILE or %s=NUMBER", info->name, name, name);
    }
    return EXIT_OK;
}

exit_status bind_fixed(const tilerow_op_info *info, const char *const *words, size_t word_count,
                       binding *bindings, const double **fixed) {
    const exit_status status = bind_words(info, words, word_count, bindings);
    if (status != EXIT_OK)
        return status;
    for (size_t i = 0; i < info->parameter_count; i++) {
        if (bindings[i].is_number)
            fixed[i] = &bindings[i].number;
        else if (bindings[i].value)
            return report_wrong_call("%s can be fixed only to a number, not to '%s'",
                                     info->parameters[i]->name, bindings[i].value);
    }
    return EXIT_OK;
}
