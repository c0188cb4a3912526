#include "host/environment.h"

#include "cpu/run/isa.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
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

static const char *list_available_isas(char *list, size_t capacity) {
    size_t length = 0;
    for (tilerow_isa isa = TILEROW_ISA_EVALUATOR; tilerow_isa_name(isa); isa++)
        if (isa_is_available(isa) && length < capacity)
            length += (size_t)snprintf(list + length, capacity - length, "%s%s", length ? ", " : "",
                                       tilerow_isa_name(isa));
    return list;
}

tilerow_status check_isa(const char *origin, tilerow_isa isa) {
    char list[128];
    if (isa_is_available(isa))
        return TILEROW_OK;
    return fail(TILEROW_ERROR_UNSUPPORTED, "%s asks for %s, but this CPU and build have only: %s",
                origin, tilerow_isa_name(isa), list_available_isas(list, sizeof list));
}

tilerow_status environment_isa(tilerow_isa *isa) {
    char list[128];
    const char *value = environment_value("TILEROW_ISA");
    tilerow_isa named = TILEROW_ISA_AUTO;
    while (value && tilerow_isa_name(named) && strcasecmp(tilerow_isa_name(named), value) != 0)
        named++;
    if (!tilerow_isa_name(named))
        return fail(TILEROW_ERROR_VALUE, "TILEROW_ISA is '%.50s', but must be one of: auto, %s",
                    value, list_available_isas(list, sizeof list));
    named = named == TILEROW_ISA_AUTO ? isa_best() : named;
    tilerow_status status = check_isa("TILEROW_ISA", named);
    if (status == TILEROW_OK)
        *isa = named;
    return status;
}
