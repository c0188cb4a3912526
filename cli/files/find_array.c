// Hands a file's header to its format's parser, and picks the tensor that a key asks for.
#include "files/find_array.h"

#include <stdlib.h>
#include <string.h>

#include "choices.h"
#include "files/selector.h"
#include "formats/npy.h"
#include "formats/safetensors.h"

typedef struct key_search {
    choices keys; // `given` is the key wanted; NULL matches any
    size_t matches;
    safetensors_entry match;
} key_search;

static void consider_entry(void *visitor, const safetensors_entry *entry) {
    key_search *search = visitor;
    const char *wanted = search->keys.given;
    choices_add(&search->keys, entry->key);
    if (wanted && (strlen(wanted) != entry->key_length || strcmp(wanted, entry->key) != 0))
        return;
    if (search->matches++ == 0)
        search->match = *entry;
}

static exit_status find_in_safetensors(const file_head *head, const selector *chosen,
                                       stored_array *array) {
    const char *path = chosen->path;
    key_search search = {.keys.given = chosen->key};
    format_error error;
    if (!safetensors_parse(head, consider_entry, &search, &error))
        return report_failure("%s: %s", path, error.message);

    if (search.keys.count == 0)
        return report_failure("%s: the file holds no tensors", path);
    if (search.matches == 0)
        return report_failure("%s: no tensor has the key '%s'; %s", path, chosen->key,
                              choices_list(&search.keys, "keys"));
    if (search.matches > 1 && chosen->key)
        return report_failure("%s: %zu tensors have the key '%s'", path, search.matches,
                              chosen->key);
    if (search.matches > 1)
        return report_failure("%s: the file holds %zu tensors, so pick one with %s:KEY; %s", path,
                              search.matches, path, choices_list(&search.keys, "keys"));
    if (!search.match.readable)
        return report_failure("%s:%s: %s", path, search.match.key, search.match.refusal.message);
    *array = search.match.array;
    return EXIT_OK;
}

static exit_status find_in_head(const file_head *head, const selector *chosen,
                                stored_array *array) {
    format_error error;
    const file_format format = format_identify(head->bytes, head->length, &error);
    if (format == FORMAT_SAFETENSORS)
        return find_in_safetensors(head, chosen, array);
    if (format == FORMAT_UNKNOWN || !npy_parse(head, array, &error))
        return report_failure("%s: %s", chosen->path, error.message);
    if (chosen->key)
        return report_failure("%s: a .npy file holds one array and has no keys, so drop ':%s'",
                              chosen->path, chosen->key);
    return EXIT_OK;
}

static exit_status find_in_file(const source_file *file, const selector *chosen,
                                stored_array *array) {
    const size_t length =
        file->length < FORMAT_HEAD_BYTES ? (size_t)file->length : FORMAT_HEAD_BYTES;
    file_window window = {0};
    exit_status status = window_move(&window, file, 0, length);
    if (status == EXIT_OK)
        status = find_in_head(&(file_head){window.bytes, length, file->length}, chosen, array);
    window_close(&window);
    return status;
}

exit_status find_array(source_file **opened, const char *word, const source_file **file,
                       stored_array *array) {
    const selector chosen = selector_parse(word);
    exit_status status = source_file_open(opened, chosen.path, file);
    if (status == EXIT_OK)
        status = find_in_file(*file, &chosen, array);
    free(chosen.path);
    return status;
}
