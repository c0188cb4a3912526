#include "host/environment.h"

#include "base/error.h"

#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

const char *environment_value(const char *name) {
    bool privileged = getuid() != geteuid() || getgid() != getegid();
    const char *value = privileged ? NULL : getenv(name);
    return value && *value ? value : NULL;
}

// The file holds a quota ("max" for none) and its period.
static long cgroup_cpus(void) {
    char line[64] = "";
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    bool found = file && fgets(line, sizeof line, file);
    if (file)
        fclose(file);
    char *rest = NULL;
    long quota = found ? strtol(line, &rest, 10) : 0;
    long period = quota > 0 ? strtol(rest, NULL, 10) : 0;
    return period > 0 ? (quota - 1) / period + 1 : MAX_THREADS;
}

static int usable_cpus(void) {
    long count = sysconf(_SC_NPROCESSORS_ONLN);
#if defined(__linux__)
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        count = CPU_COUNT(&allowed);
#endif
    long quota = cgroup_cpus();
    count = count < quota ? count : quota;
    if (count < 1)
        return 1;
    return count < MAX_THREADS ? (int)count : MAX_THREADS;
}

tilerow_status environment_threads(int *threads) {
    const char *value = environment_value("TILEROW_NUM_THREADS");
    char *end = NULL;
    long count = value ? strtol(value, &end, 10) : 0;
    if (value && (*end || count < 0 || count > MAX_THREADS))
        return fail(TILEROW_ERROR_VALUE,
                    "TILEROW_NUM_THREADS is '%.50s', but must be a whole number from 1 to %d, or 0 "
                    "for one thread on each CPU",
                    value, MAX_THREADS);
    *threads = count ? (int)count : usable_cpus();
    return TILEROW_OK;
}
