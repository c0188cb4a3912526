#include "cpu/run/cover.h"

#include <string.h>

// A result that gets no gradient needs no kernel of its own, since the caller passes 0 for it.
static struct cover try_cover(const struct built_gradient *built, int parameter_count,
                              const struct gradient_request *request) {
    struct cover cover = {.built = built, .is_exact = true};
    int count = 0;
    for (int i = 0; i < parameter_count; i++) {
        if (!request->is_wanted[i])
            continue;
        const int source = built->result_of[i];
        if (source == NO_RESULT || built->kinds[source] != request->kinds[i])
            return (struct cover){0};
        cover.is_exact &= source == count;
        cover.sources[count++] = source;
    }
    cover.is_exact &= count == built->result_count;
    return cover;
}

struct cover cover_find(int builtin, int parameter_count, const struct gradient_request *request) {
    struct cover cover = {0};
    for (int i = 0; i < MAX_RESULTS; i++)
        if (request->incoming[i] == INCOMING_LEFT_OUT)
            return cover;
    for (int i = 0; !cover.built && built_gradients[i].result_count > 0; i++)
        if (built_gradients[i].builtin == builtin)
            cover = try_cover(&built_gradients[i], parameter_count, request);
    return cover;
}

static struct view view_of_result(const struct cover *cover, const struct layout *call,
                                  int result) {
    int count = 0;
    int output = 0;
    for (int i = call->input_count; i < call->count; i++) {
        if (cover->sources[i - call->input_count] == result) {
            output = i;
            count++;
        }
    }
    return count == 1 ? call->views[output] : (struct view){.kind = cover->built->kinds[result]};
}

void cover_layout(const struct cover *cover, const struct layout *call, struct layout *layout) {
    memcpy(layout, call,
           offsetof(struct layout, views) + (size_t)call->input_count * sizeof(struct view));
    layout->count = call->input_count + cover->built->result_count;
    for (int i = 0; i < cover->built->result_count; i++)
        layout->views[call->input_count + i] = view_of_result(cover, call, i);
}
