// Writes to a temporary file beside the target, and renames it at the end. Where the file system
// allows, the temporary has no name until then, so that not even SIGKILL leaves it behind. It is
// written and not mapped, because a full disk would turn a store to a mapping into SIGBUS.
#include "files/staged_file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "allocate.h"
#include "files/cleanup.h"
#include "files/descriptor.h"
#include "files/real_path.h"

// The only way to give a nameless file a name, short of privileges.
#define OWN_DESCRIPTORS "/proc/self/fd"

static bool is_standard_output(const struct stat *facts) {
    struct stat output;
    return fstat(STDOUT_FILENO, &output) == 0 && is_same_file(facts, &output);
}

bool is_special_file(const char *path) {
    struct stat facts;
    return stat(path, &facts) == 0 && (!S_ISREG(facts.st_mode) || is_standard_output(&facts));
}

// Links a nameless file to `name`, or creates the file there if there is none yet.
static bool take_name(staged_file *file, const char *name, mode_t mode) {
    if (file->descriptor < 0) {
        file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        return file->descriptor >= 0;
    }
    char nameless[sizeof OWN_DESCRIPTORS + 16];
    snprintf(nameless, sizeof nameless, OWN_DESCRIPTORS "/%d", file->descriptor);
    return linkat(AT_FDCWD, nameless, AT_FDCWD, name, AT_SYMLINK_FOLLOW) == 0;
}

static bool name_temporary(staged_file *file, mode_t mode) {
    char *folder = folder_of(file->target);
    cleanup_hold_signals();
    for (unsigned attempt = 0; !file->temporary; attempt++) {
        char *name = allocate_text("%s/.tilerow-%ld-%u.tmp", folder, (long)getpid(), attempt);
        if (take_name(file, name, mode)) {
            file->temporary = name;
            cleanup_add(name);
            break;
        }
        free(name);
        if (errno != EEXIST)
            break;
    }
    cleanup_release_signals();
    free(folder);
    return file->temporary != NULL;
}

static void forget_temporary(staged_file *file) {
    cleanup_forget(file->temporary);
    free(file->temporary);
    file->temporary = NULL;
}

static bool open_temporary(staged_file *file, mode_t mode) {
#ifdef O_TMPFILE
    if (access(OWN_DESCRIPTORS, X_OK) == 0) {
        char *folder = folder_of(file->target);
        file->descriptor = open(folder, O_TMPFILE | O_WRONLY | O_CLOEXEC, mode);
        free(folder);
    }
#endif
    return file->descriptor >= 0 || name_temporary(file, mode);
}

// Only root may give a file away, and some file systems have no modes, so none of this is an error.
static void inherit_access(int descriptor, const struct stat *old) {
    mode_t mode = old->st_mode & (S_IRWXU | S_IRWXG | S_IRWXO);
    if (fchown(descriptor, old->st_uid, old->st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, old->st_gid) != 0)
        mode &= (mode_t)~S_IRWXG; // those rights were another group's
    fchmod(descriptor, mode);
}

static bool open_regular(staged_file *file) {
    file->target = real_path_for_writing(file->path);
    if (!file->target)
        return false;
    struct stat old;
    file->replaces = stat(file->target, &old) == 0;
    if (!file->replaces)
        return errno == ENOENT && open_temporary(file, 0666);

    // A rename needs no right to the old file, but one that is read-only was meant to be kept.
    if (access(file->target, W_OK) != 0 || !open_temporary(file, 0600))
        return false;
    inherit_access(file->descriptor, &old);
    return true;
}

static exit_status open_special(staged_file *file) {
    struct stat facts;
    const bool is_output = stat(file->path, &facts) == 0 && is_standard_output(&facts);
    file->descriptor = is_output ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                 : open(file->path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
    if (file->descriptor < 0)
        return report_system_failure("write", file->path);
    // Standard output may be a file that already holds something, so it is never sought in.
    if (!(is_output && S_ISREG(facts.st_mode)) && lseek(file->descriptor, 0, SEEK_CUR) >= 0)
        return EXIT_OK;

    file->stream = file->descriptor;
    file->descriptor = open_spool();
    return file->descriptor < 0 ? report_system_failure("make a file in", spool_folder()) : EXIT_OK;
}

exit_status staged_file_open(staged_file *file, const char *path) {
    *file = (staged_file){.path = path, .descriptor = -1, .stream = -1};
    if (is_special_file(path))
        return open_special(file);
    return open_regular(file) ? EXIT_OK : report_system_failure("write", path);
}

exit_status staged_file_write(staged_file *file, uint64_t offset, const void *bytes,
                              size_t length) {
    if (lseek(file->descriptor, (off_t)offset, SEEK_SET) >= 0 &&
        write_fully(file->descriptor, bytes, length))
        return EXIT_OK;
    if (file->stream >= 0)
        return report_system_failure("write a file in", spool_folder());
    return report_system_failure("write", file->path);
}

// Does all that can fail for want of space, which leaves only the rename.
static bool finish_regular(staged_file *file) {
    // A crash must not take the old content away before the new is on the disk.
    if (file->replaces && fsync(file->descriptor) != 0)
        return false;
    if (!file->temporary && !name_temporary(file, 0))
        return false;
    const int descriptor = file->descriptor;
    file->descriptor = -1;
    return close(descriptor) == 0;
}

static bool send_to_stream(const staged_file *file) {
    return lseek(file->descriptor, 0, SEEK_SET) == 0 && copy_rest(file->descriptor, file->stream);
}

exit_status staged_files_commit(staged_file *files, size_t count) {
    for (staged_file *file = files; file < files + count; file++)
        if (file->target && !finish_regular(file))
            return report_system_failure("write", file->path);
    for (staged_file *file = files; file < files + count; file++)
        if (file->stream >= 0 && !send_to_stream(file))
            return report_system_failure("write", file->path);

    exit_status status = EXIT_OK;
    cleanup_hold_signals();
    for (staged_file *file = files; file < files + count && status == EXIT_OK; file++) {
        if (!file->target)
            continue;
        if (rename(file->temporary, file->target) == 0)
            forget_temporary(file);
        else
            status = report_system_failure("replace", file->path);
    }
    cleanup_release_signals();
    return status;
}

void staged_file_close(staged_file *file) {
    if (!file->path)
        return;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->stream >= 0)
        close(file->stream);
    if (file->temporary) {
        cleanup_hold_signals();
        unlink(file->temporary);
        forget_temporary(file);
        cleanup_release_signals();
    }
    free(file->target);
    *file = (staged_file){0};
}
