// The least helpful loop that keeps its side of the contract: no task can wait for another.
#include "hosts.h"

void run_tasks_in_reverse(void *host, size_t count, tilerow_task task, void *argument) {
    *(size_t *)host += count;
    while (count > 0)
        task(argument, --count);
}
