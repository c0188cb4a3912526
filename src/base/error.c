#include "base/error.h"

#include <stdio.h>
#include <string.h>

static _Thread_local char last_message[MESSAGE_CAPACITY];

const char *tilerow_last_error(void) {
    return last_message;
}

tilerow_status fail_with_list(tilerow_status status, const char *format, va_list arguments) {
    char message[MESSAGE_CAPACITY];
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(last_message, message, strlen(message) + 1);
    return status;
}

tilerow_status fail(tilerow_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    fail_with_list(status, format, arguments);
    va_end(arguments);
    return status;
}

tilerow_status fail_out_of_memory(void) {
    return fail(TILEROW_ERROR_MEMORY, "out of memory");
}
