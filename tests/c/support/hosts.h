// A parallel loop such as a host program might lend to the library.
#ifndef TESTS_HOSTS_H
#define TESTS_HOSTS_H

#include <tilerow.h>

// Runs the tasks on the calling thread, last first, and adds their count to the size_t at `host`.
void run_tasks_in_reverse(void *host, size_t count, tilerow_task task, void *argument);

#endif
