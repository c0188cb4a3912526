// Stands between the library and the allocator, by the linker's --wrap, to make requests fail. A
// new thread or process is a request too.
#ifndef TESTS_SCARCE_MEMORY_H
#define TESTS_SCARCE_MEMORY_H

#include <stdbool.h>

// Lets this many requests through and refuses the next; with `for_good`, all later ones too.
void refuse_request(long granted, bool for_good);

// Gives whether a request was refused.
bool stop_refusing(void);

// The blocks that have been allocated and not freed, but for the pool's, which last.
long live_blocks(void);

#endif
