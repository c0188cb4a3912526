// Picks each output's format, writes its header, and puts each result's rows in their place.
#include "files/result_files.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "allocate.h"
#include "formats/npy.h"
#include "formats/safetensors.h"

struct result_place {
    staged_file *file;
    uint64_t offset;     // of the first element
    tilerow_dtype dtype; // as stored
};

static file_format format_for_path(const char *path) {
    const char *extension = strrchr(path, '.');
    if (extension && strcasecmp(extension, ".safetensors") == 0)
        return FORMAT_SAFETENSORS;
    if ((extension && strcasecmp(extension, ".npy") == 0) || is_special_file(path))
        return FORMAT_NPY;
    return FORMAT_UNKNOWN;
}

exit_status result_files_check(const tilerow_op_info *info, const char *const *paths,
                               size_t path_count) {
    for (size_t i = 0; i < path_count; i++)
        if (format_for_path(paths[i]) == FORMAT_UNKNOWN)
            return report_wrong_call("the output '%s' must end in .npy or .safetensors", paths[i]);
    if (path_count == 0 || path_count == info->result_count ||
        (path_count == 1 && format_for_path(paths[0]) == FORMAT_SAFETENSORS))
        return EXIT_OK;
    if (info->result_count == 1)
        return report_wrong_call("%s has one result, but -o is given %zu times", info->name,
                                 path_count);
    return report_wrong_call("%s has %zu results: give one -o for each, or one .safetensors file "
                             "for them all",
                             info->name, info->result_count);
}

static exit_status start_npy(staged_file *file, const tilerow_tensor *result, result_place *place) {
    tilerow_tensor stored = *result;
    if (!element_type_of((tilerow_dtype)stored.dtype)->npy_name)
        stored.dtype = TILEROW_F32;
    char header[NPY_WRITTEN_HEADER_BYTES];
    npy_write_header(&stored, header);
    *place = (result_place){file, sizeof header, (tilerow_dtype)stored.dtype};
    return staged_file_write(file, 0, header, sizeof header);
}

static size_t dense_bytes(const tilerow_tensor *tensor) {
    return (size_t)count_elements(tensor->rank, tensor->shape) *
           tilerow_dtype_size((tilerow_dtype)tensor->dtype);
}

static exit_status start_safetensors(staged_file *file, const tilerow_result_info *const *names,
                                     const tilerow_tensor *results, result_place *places,
                                     size_t count) {
    for (size_t i = 0; i < count; i++)
        if (strcmp(names[i]->name, SAFETENSORS_METADATA_KEY) == 0)
            return report_failure("%s: the key %s is reserved, so give that result another name",
                                  file->path, SAFETENSORS_METADATA_KEY);

    size_t length = 0;
    char *header = require_memory(safetensors_write_header(names, results, count, &length));
    for (size_t i = 0; i < count; i++)
        places[i] = (result_place){file, length + safetensors_data_offset(results, count, i),
                                   (tilerow_dtype)results[i].dtype};
    const exit_status status = staged_file_write(file, 0, header, length);
    free(header);
    return status;
}

static exit_status open_distinct(staged_file *files, size_t index, const char *path) {
    const exit_status status = staged_file_open(&files[index], path);
    if (status != EXIT_OK || !files[index].target)
        return status;
    for (size_t i = 0; i < index; i++)
        if (files[i].target && strcmp(files[i].target, files[index].target) == 0)
            return report_wrong_call("the outputs '%s' and '%s' are the same file", files[i].path,
                                     path);
    return EXIT_OK;
}

exit_status result_files_open(result_files *outputs, const tilerow_op_info *info,
                              const tilerow_tensor *results, const char *const *paths,
                              size_t path_count) {
    *outputs = (result_files){.files = allocate(path_count + 1, sizeof(staged_file)),
                              .file_count = path_count,
                              .places = allocate(info->result_count, sizeof(result_place))};
    exit_status status = EXIT_OK;
    for (size_t i = 0; i < path_count && status == EXIT_OK; i++) {
        status = open_distinct(outputs->files, i, paths[i]);
        if (status != EXIT_OK)
            break;
        if (format_for_path(paths[i]) == FORMAT_NPY)
            status = start_npy(&outputs->files[i], &results[i], &outputs->places[i]);
        else
            status = start_safetensors(&outputs->files[i], &info->results[i], &results[i],
                                       &outputs->places[i], info->result_count / path_count);
    }
    return status;
}

exit_status result_files_open_extra(result_files *outputs, const char *path, staged_file **extra) {
    const size_t index = outputs->file_count++;
    *extra = &outputs->files[index];
    return open_distinct(outputs->files, index, path);
}

static exit_status write_as_stored(const result_place *place, int64_t first,
                                   const tilerow_tensor *run) {
    const uint64_t offset = place->offset + (uint64_t)first * tilerow_dtype_size(place->dtype);
    return staged_file_write(place->file, offset, run->data, dense_bytes(run));
}

exit_status result_files_write(result_files *outputs, size_t result, int64_t first,
                               const tilerow_tensor *run) {
    const result_place *place = &outputs->places[result];
    if ((tilerow_dtype)run->dtype == place->dtype)
        return write_as_stored(place, first, run);

    tilerow_tensor widened = tilerow_dense(NULL, place->dtype, run->rank, run->shape);
    widened.data = allocate(dense_bytes(&widened), 1);
    exit_status status = check_library(tilerow_convert(NULL, run, &widened));
    if (status == EXIT_OK)
        status = write_as_stored(place, first, &widened);
    free(widened.data);
    return status;
}

exit_status result_files_commit(result_files *outputs) {
    return staged_files_commit(outputs->files, outputs->file_count);
}

void result_files_close(result_files *outputs) {
    for (size_t i = 0; i < outputs->file_count; i++)
        staged_file_close(&outputs->files[i]);
    free(outputs->files);
    free(outputs->places);
}
