// The loops that short reads, short writes and interrupted calls make necessary.
#include "files/descriptor.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "allocate.h"

ssize_t read_fully(int descriptor, void *bytes, size_t length) {
    size_t done = 0;
    while (done < length) {
        const ssize_t step = read(descriptor, (char *)bytes + done, length - done);
        if (step == 0)
            break;
        if (step > 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return -1;
    }
    return (ssize_t)done;
}

bool write_fully(int descriptor, const void *bytes, size_t length) {
    size_t done = 0;
    while (done < length) {
        const ssize_t step = write(descriptor, (const char *)bytes + done, length - done);
        if (step >= 0)
            done += (size_t)step;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool copy_rest(int source, int destination) {
    char block[1 << 16];
    for (;;) {
        const ssize_t length = read_fully(source, block, sizeof block);
        if (length < 0 || !write_fully(destination, block, (size_t)length))
            return false;
        if ((size_t)length < sizeof block)
            return true;
    }
}

const char *spool_folder(void) {
    const char *folder = getenv("TMPDIR");
    return folder && *folder ? folder : "/tmp";
}

int open_spool(void) {
    char *path = allocate_text("%s/tilerow-XXXXXX", spool_folder());
    const int descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    free(path);
    return descriptor;
}

bool is_same_file(const struct stat *left, const struct stat *right) {
    return left->st_dev == right->st_dev && left->st_ino == right->st_ino;
}
