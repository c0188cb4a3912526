#include "tensix/verify/verifier.h"

#include <inttypes.h>
#include <stdio.h>

void verifier_fail(const struct verifier *verifier, int64_t buffer, const char *format, ...) {
    const struct program *program = verifier->program;
    char problem[MESSAGE_CAPACITY / 2];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(problem, sizeof problem, format, arguments);
    va_end(arguments);
    arena_fail(
        program->arena, TILEROW_ERROR_UNSUPPORTED,
        "%s: the tile program is unsound: %s%s, in \"%s\"%s%s: %s", program->graph->info->name,
        verifier->core_count > 1 ? arena_print(program->arena, "core %d, ", verifier->number) : "",
        role_name(verifier->role), verifier->walkers[verifier->role].phase,
        buffer == NO_BUFFER ? "" : ", on ",
        buffer == NO_BUFFER ? "" : program->buffers[buffer].name, problem);
}

unsigned char verifier_read(const struct verifier *verifier, int64_t buffer, int64_t tile) {
    const struct ring *ring = &verifier->rings[buffer];
    if (tile < 0 || tile >= ring->waited)
        verifier_fail(verifier, buffer,
                      "reads tile %" PRId64 ", but holds %" PRId64
                      " that it has waited for and not popped",
                      tile, ring->waited);
    return ring->validity[ring->front + tile];
}

void verifier_pack(const struct verifier *verifier, int64_t buffer, unsigned char validity) {
    struct ring *ring = &verifier->rings[buffer];
    if (ring->packed >= ring->reserved)
        verifier_fail(verifier, buffer,
                      "packs more tiles than the %" PRId64 " that it has reserved", ring->reserved);
    ring->validity[back_of(ring) + ring->packed++] = validity;
}
