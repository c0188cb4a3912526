// Finds a built-in op, or reads and compiles a user's, and derives its gradient.
#include "load_op.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "files/selector.h"

// The library has a limit of its own; this one only stops the reading of a huge or endless file.
enum { MAX_OP_FILE_BYTES = 16 << 20 };

static exit_status compile_file(const selector *chosen, tilerow_op **handle) {
    FILE *file = fopen(chosen->path, "rbe");
    if (!file)
        return report_system_failure("open", chosen->path);

    char *text = allocate(MAX_OP_FILE_BYTES + 1, 1);
    const size_t length = fread(text, 1, MAX_OP_FILE_BYTES + 1, file);
    exit_status status;
    if (ferror(file))
        status = report_system_failure("read", chosen->path);
    else if (length > MAX_OP_FILE_BYTES)
        status = report_failure("%s: too large for an op file, at over %d MiB", chosen->path,
                                MAX_OP_FILE_BYTES >> 20);
    else
        status = check_library(tilerow_op_compile(text, length, chosen->path, chosen->key, handle));
    free(text);
    fclose(file);
    return status;
}

static exit_status find_builtin(const char *name, tilerow_op **handle) {
    const tilerow_status status = tilerow_op_builtin(name, handle);
    if (status == TILEROW_OK || status == TILEROW_ERROR_MEMORY)
        return check_library(status);
    return report_wrong_call("%s", tilerow_last_error());
}

// On failure the op is freed.
static exit_status describe(loaded_op *op) {
    const exit_status status = check_library(tilerow_op_describe(op->handle, &op->info));
    if (status != EXIT_OK) {
        tilerow_op_free(op->handle);
        op->handle = NULL;
    }
    return status;
}

exit_status load_op(const char *word, loaded_op *op) {
    *op = (loaded_op){0};
    exit_status status;
    if (strpbrk(word, "./")) {
        const selector chosen = selector_parse(word);
        status = compile_file(&chosen, &op->handle);
        free(chosen.path);
    } else {
        status = find_builtin(word, &op->handle);
    }
    if (status == EXIT_OK)
        status = describe(op);
    if (status == EXIT_OK && *op->info->warning)
        fprintf(stderr, "%s\n", op->info->warning);
    return status;
}

static exit_status derive(const tilerow_op *op, const char *wrt, tilerow_op **gradient) {
    char *list = require_memory(strdup(wrt ? wrt : ""));
    const char **names = allocate(strlen(list), sizeof *names);
    size_t count = 0;
    char *rest = NULL;
    for (char *name = strtok_r(list, ",", &rest); name; name = strtok_r(NULL, ",", &rest))
        names[count++] = name;

    const tilerow_status status = tilerow_op_gradient(op, names, count, gradient);
    free(names);
    free(list);
    if (wrt && status == TILEROW_ERROR_VALUE)
        return report_wrong_call("%s", tilerow_last_error());
    return check_library(status);
}

exit_status load_op_or_gradient(const char *word, const options *given, loaded_op *op) {
    exit_status status = load_op(word, op);
    if (status != EXIT_OK || !given->gradient)
        return status;

    tilerow_op *forward = op->handle;
    *op = (loaded_op){0};
    status = derive(forward, given->wrt, &op->handle);
    tilerow_op_free(forward);
    return status == EXIT_OK ? describe(op) : status;
}
