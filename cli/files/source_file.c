// Opens a file for mapping. A pipe, which cannot be mapped, is first copied to a nameless file.
#include "files/source_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "allocate.h"
#include "files/cleanup.h"
#include "files/descriptor.h"
#include "formats/format.h"

// A stream in no known format is not read past its signature, because it may never end.
static bool copy_stream(int stream, int spool) {
    unsigned char signature[FORMAT_SIGNATURE_BYTES];
    const ssize_t length = read_fully(stream, signature, sizeof signature);
    if (length < 0 || !write_fully(spool, signature, (size_t)length))
        return false;
    format_error ignored;
    return format_identify(signature, (size_t)length, &ignored) == FORMAT_UNKNOWN ||
           copy_rest(stream, spool);
}

static exit_status replace_with_spool(source_file *file) {
    const int stream = file->descriptor;
    exit_status status = EXIT_OK;
    file->descriptor = open_spool();
    if (file->descriptor < 0 || !copy_stream(stream, file->descriptor))
        status = report_failure("cannot copy '%s' to a file in '%s': %s", file->path,
                                spool_folder(), strerror(errno));
    close(stream);
    return status;
}

static exit_status open_descriptor(source_file *file) {
    if (S_ISDIR(file->facts.st_mode))
        return report_failure("'%s' is a folder, not a .npy or .safetensors file", file->path);
    file->descriptor = open(file->path, O_RDONLY | O_CLOEXEC);
    if (file->descriptor < 0)
        return report_system_failure("open", file->path);
    if (!S_ISREG(file->facts.st_mode) && replace_with_spool(file) != EXIT_OK)
        return EXIT_FAILED;

    struct stat content;
    if (fstat(file->descriptor, &content) != 0)
        return report_system_failure("read", file->path);
    file->length = (uint64_t)content.st_size;
    return EXIT_OK;
}

exit_status source_file_open(source_file **opened, const char *path, const source_file **file) {
    struct stat facts;
    if (stat(path, &facts) != 0)
        return report_system_failure("open", path);
    for (*file = *opened; *file; *file = (*file)->next)
        if (is_same_file(&(*file)->facts, &facts))
            return EXIT_OK;

    cleanup_install(); // which turns the SIGBUS from a file that shrinks into a message
    source_file *added = allocate(1, sizeof *added);
    *added = (source_file){
        .next = *opened, .path = require_memory(strdup(path)), .facts = facts, .descriptor = -1};
    *file = *opened = added;
    return open_descriptor(added);
}

void source_files_close(source_file *opened) {
    while (opened) {
        source_file *next = opened->next;
        if (opened->descriptor >= 0)
            close(opened->descriptor);
        free(opened->path);
        free(opened);
        opened = next;
    }
}

exit_status window_move(file_window *window, const source_file *file, uint64_t offset,
                        size_t length) {
    window_close(window);
    if (length == 0)
        return EXIT_OK;
    const size_t lead = (size_t)(offset % (uint64_t)sysconf(_SC_PAGESIZE));
    unsigned char *mapping =
        mmap(NULL, lead + length, PROT_READ, MAP_PRIVATE, file->descriptor, (off_t)(offset - lead));
    if (mapping == MAP_FAILED)
        return report_system_failure("map", file->path);
    *window = (file_window){mapping + lead, mapping, lead + length};
    return EXIT_OK;
}

void window_close(file_window *window) {
    if (window->mapping)
        munmap(window->mapping, window->mapping_length);
    *window = (file_window){0};
}
