// The one place where the command gives up for lack of memory.
#include "allocate.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "report.h"

void *require_memory(void *memory) {
    if (!memory)
        exit((int)report_failure("out of memory"));
    return memory;
}

void *allocate(size_t count, size_t size) {
    return require_memory(calloc(count > 0 ? count : 1, size));
}

char *allocate_text(const char *format, ...) {
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    const int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return require_memory(length < 0 ? NULL : text);
}

double installed_memory(void) {
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
}
