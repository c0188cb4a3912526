// A context's settings, as one call sees them.
#ifndef TILEROW_API_CONTEXT_H
#define TILEROW_API_CONTEXT_H

#include "gpu/run/queue.h"
#include "host/settings.h"

tilerow_status context_settings(const tilerow_context *context, struct settings *settings);
struct cuda_queue context_queue(const tilerow_context *context);

#endif
