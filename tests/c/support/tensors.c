// Maps tensors between guard pages, and reaches their elements through any strides.
#include "tensors.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct mapping {
    char *start;
    size_t size;
} mapping;

// Released mappings wait here to be used again: mapping and faulting cost more than most ops.
enum { MOST_SPARES = 24, LARGEST_SPARE = 40 << 20 };
static mapping spares[MOST_SPARES];
static size_t next_spare;

static void release_mapping(void *resource) {
    mapping unwanted = *(mapping *)resource;
    if (unwanted.size <= LARGEST_SPARE) {
        mapping *slot = &spares[next_spare++ % MOST_SPARES];
        mapping oldest = *slot;
        *slot = unwanted;
        unwanted = oldest;
    }
    REQUIRE(unwanted.size == 0 || munmap(unwanted.start, unwanted.size) == 0);
}

// `usable` bytes, a whole number of pages, with a guard page on either side.
static mapping take_mapping(size_t usable, size_t page) {
    mapping pages = {NULL, usable + 2 * page};
    for (size_t i = 0; i < MOST_SPARES; i++) {
        if (spares[i].size == pages.size) {
            spares[i].size = 0;
            pages.start = spares[i].start;
            return pages;
        }
    }
    pages.start = mmap(NULL, pages.size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(pages.start != MAP_FAILED);
    // qemu refuses a length of 0.
    REQUIRE(usable == 0 || mprotect(pages.start + page, usable, PROT_READ | PROT_WRITE) == 0);
#ifdef MADV_HUGEPAGE
    if (usable >= (size_t)2 << 20)
        (void)madvise(pages.start + page, usable, MADV_HUGEPAGE); // only a hint
#endif
    return pages;
}

static void *map_guarded(size_t size, guarded_end end) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t usable = (size + page - 1) / page * page;
    mapping *pages = allocate(1, sizeof *pages);
    *pages = take_mapping(usable, page);
    defer(release_mapping, pages);
    char *first = pages->start + page;
    memset(first, UNTOUCHED_BYTE, usable);
    return end == GUARD_BEFORE ? first : first + usable - size;
}

tilerow_dtype type_of(const tilerow_tensor *tensor) {
    return (tilerow_dtype)tensor->dtype;
}

static size_t element_size(const tilerow_tensor *tensor) {
    return format_of(type_of(tensor))->size;
}

int64_t element_count(const tilerow_tensor *tensor) {
    int64_t count = 1;
    for (int axis = 0; axis < tensor->rank; axis++)
        count *= tensor->shape[axis];
    return count;
}

int64_t width_of(const tilerow_tensor *tensor) {
    return tensor->shape[tensor->rank - 1];
}

static size_t dense_size(const tilerow_tensor *tensor) {
    return (size_t)element_count(tensor) * element_size(tensor);
}

static bool is_dense(const tilerow_tensor *tensor) {
    int64_t stride = 1;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        if (tensor->strides[axis] != stride)
            return false;
        stride *= tensor->shape[axis];
    }
    return true;
}

tilerow_tensor new_guarded(tilerow_dtype type, int rank, const int64_t *shape, guarded_end end) {
    tilerow_tensor tensor = {.dtype = (int32_t)type, .rank = rank};
    int64_t stride = 1;
    for (int axis = rank - 1; axis >= 0; axis--) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = stride;
        stride *= shape[axis];
    }
    tensor.data = map_guarded(dense_size(&tensor), end);
    return tensor;
}

tilerow_tensor new_matrix(tilerow_dtype type, int64_t rows, int64_t width) {
    return new_guarded(type, SHAPE(rows, width), GUARD_AFTER);
}

tilerow_tensor new_vector(tilerow_dtype type, int64_t length) {
    return new_guarded(type, 1, &length, GUARD_AFTER);
}

tilerow_tensor new_like(tilerow_tensor model) {
    return new_guarded(type_of(&model), model.rank, model.shape, GUARD_AFTER);
}

tilerow_tensor new_copy(tilerow_tensor source, guarded_end end) {
    tilerow_tensor copy = new_guarded(type_of(&source), source.rank, source.shape, end);
    copy_elements(source, copy);
    return copy;
}

tilerow_tensor new_number(double value) {
    double *stored = allocate(1, sizeof *stored);
    *stored = value;
    return tilerow_number(stored);
}

tilerow_tensor matrix_of(tilerow_dtype type, int64_t rows, int64_t width, const double *values,
                         size_t count) {
    tilerow_tensor matrix = new_matrix(type, rows, width);
    for (int64_t i = 0; i < rows * width; i++)
        set_value(&matrix, i, values[(size_t)i % count]);
    return matrix;
}

static char *at_offset(const tilerow_tensor *tensor, int64_t elements) {
    return (char *)tensor->data + elements * (int64_t)element_size(tensor);
}

tilerow_tensor slice(tilerow_tensor tensor, int axis, int64_t first, int64_t count, int64_t step) {
    tensor.data = at_offset(&tensor, first * tensor.strides[axis]);
    tensor.shape[axis] = count;
    tensor.strides[axis] *= step;
    return tensor;
}

tilerow_tensor transpose(tilerow_tensor tensor, int axis, int other_axis) {
    tilerow_tensor swapped = tensor;
    swapped.shape[axis] = tensor.shape[other_axis];
    swapped.strides[axis] = tensor.strides[other_axis];
    swapped.shape[other_axis] = tensor.shape[axis];
    swapped.strides[other_axis] = tensor.strides[axis];
    return swapped;
}

static char *address_of(const tilerow_tensor *tensor, int64_t index) {
    if (is_dense(tensor))
        return at_offset(tensor, index);
    int64_t offset = 0;
    for (int axis = tensor->rank - 1; axis >= 0; axis--) {
        offset += index % tensor->shape[axis] * tensor->strides[axis];
        index /= tensor->shape[axis];
    }
    return at_offset(tensor, offset);
}

typedef union element {
    uint16_t two;
    uint32_t four;
    uint64_t eight;
} element;

static uint64_t load(const char *address, size_t size) {
    element bytes;
    switch (size) {
    case 1:
        return (uint8_t)*address;
    case 2:
        memcpy(&bytes, address, 2);
        return bytes.two;
    case 4:
        memcpy(&bytes, address, 4);
        return bytes.four;
    default:
        memcpy(&bytes, address, 8);
        return bytes.eight;
    }
}

uint64_t get_bits(const tilerow_tensor *tensor, int64_t index) {
    return load(address_of(tensor, index), element_size(tensor));
}

void get_many_bits(const tilerow_tensor *dense, int64_t first, size_t count, uint64_t *bits) {
    REQUIRE(is_dense(dense));
    const char *start = at_offset(dense, first);
    size_t size = element_size(dense);
    for (size_t i = 0; i < count; i++)
        bits[i] = load(start + i * size, size);
}

void set_bits(const tilerow_tensor *tensor, int64_t index, uint64_t bits) {
    char *address = address_of(tensor, index);
    switch (element_size(tensor)) {
    case 1:
        *(uint8_t *)address = (uint8_t)bits;
        break;
    case 2:
        memcpy(address, &(element){.two = (uint16_t)bits}, 2);
        break;
    case 4:
        memcpy(address, &(element){.four = (uint32_t)bits}, 4);
        break;
    default:
        memcpy(address, &bits, 8);
    }
}

double get_value(const tilerow_tensor *tensor, int64_t index) {
    return from_bits(type_of(tensor), get_bits(tensor, index));
}

void set_value(const tilerow_tensor *tensor, int64_t index, double value) {
    set_bits(tensor, index, to_bits(type_of(tensor), value));
}

tilerow_tensor fill_random(tilerow_tensor tensor, uint64_t seed, double center, double spread) {
    random_stream stream = {seed};
    for (int64_t i = 0, count = element_count(&tensor); i < count; i++)
        set_value(&tensor, i, center + spread * random_signed(&stream));
    return tensor;
}

static bool are_alike(const tilerow_tensor *one, const tilerow_tensor *other) {
    return one->dtype == other->dtype && element_count(one) == element_count(other);
}

void copy_elements(tilerow_tensor source, tilerow_tensor target) {
    REQUIRE(are_alike(&source, &target));
    if (is_dense(&source) && is_dense(&target)) {
        memcpy(target.data, source.data, dense_size(&source));
        return;
    }
    for (int64_t i = 0, count = element_count(&source); i < count; i++)
        set_bits(&target, i, get_bits(&source, i));
}

bool check_same_bits(const char *file, int line, tilerow_tensor got, tilerow_tensor want) {
    REQUIRE(are_alike(&got, &want));
    if (is_dense(&got) && is_dense(&want) && memcmp(got.data, want.data, dense_size(&got)) == 0)
        return check_passed();
    for (int64_t i = 0, count = element_count(&got); i < count; i++)
        if (get_bits(&got, i) != get_bits(&want, i))
            return check_failed(file, line, "element %lld of %lld is %a, not %a", (long long)i,
                                (long long)count, get_value(&got, i), get_value(&want, i));
    return check_passed();
}

bool check_values(const char *file, int line, tilerow_tensor got, double tolerance,
                  const double *values, size_t count) {
    REQUIRE(element_count(&got) > 0);
    for (int64_t i = 0; i < element_count(&got); i++) {
        double value = get_value(&got, i);
        double want = values[(size_t)i % count];
        if (!(value == want || fabs(value - want) <= tolerance || (isnan(value) && isnan(want))))
            return check_failed(file, line, "element %lld is %.17g, not %.17g", (long long)i, value,
                                want);
    }
    return check_passed();
}
