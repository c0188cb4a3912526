// Tensors for tests: made against guard pages, viewed, filled and compared. An `index` counts a
// tensor's elements in row-major order, whatever its strides.
#ifndef TESTS_TENSORS_H
#define TESTS_TENSORS_H

#include "harness.h"
#include "numbers.h"

// Every byte of a new tensor. In each type it is a large finite number that no test expects.
enum { UNTOUCHED_BYTE = 0x7b };

// Which end of a tensor touches a page that cannot be read or written.
typedef enum guarded_end { GUARD_AFTER, GUARD_BEFORE } guarded_end;

// Dense tensors, which last until their scope closes. Unless told otherwise, the guard is after.
tilerow_tensor new_guarded(tilerow_dtype type, int rank, const int64_t *shape, guarded_end end);
tilerow_tensor new_matrix(tilerow_dtype type, int64_t rows, int64_t width);
tilerow_tensor new_vector(tilerow_dtype type, int64_t length);
tilerow_tensor new_like(tilerow_tensor model);
tilerow_tensor new_copy(tilerow_tensor source, guarded_end end);
tilerow_tensor new_number(double value);

// Stands for the two arguments `rank, shape`.
#define SHAPE(...)                                                    \
    (int)COUNT(((const int64_t[]){__VA_ARGS__})), (const int64_t[]) { \
        __VA_ARGS__                                                   \
    }

// A matrix that repeats `values` until it is full.
tilerow_tensor matrix_of(tilerow_dtype type, int64_t rows, int64_t width, const double *values,
                         size_t count);
#define VALUES(...) (const double[]){__VA_ARGS__}, COUNT(((const double[]){__VA_ARGS__}))

// Views: `count` positions along an axis, from `first` and `step` apart; and two axes swapped.
tilerow_tensor slice(tilerow_tensor tensor, int axis, int64_t first, int64_t count, int64_t step);
tilerow_tensor transpose(tilerow_tensor tensor, int axis, int other_axis);

tilerow_dtype type_of(const tilerow_tensor *tensor);
int64_t element_count(const tilerow_tensor *tensor);
int64_t width_of(const tilerow_tensor *tensor);

uint64_t get_bits(const tilerow_tensor *tensor, int64_t index);
void get_many_bits(const tilerow_tensor *dense, int64_t first, size_t count, uint64_t *bits);
void set_bits(const tilerow_tensor *tensor, int64_t index, uint64_t bits);
double get_value(const tilerow_tensor *tensor, int64_t index);
void set_value(const tilerow_tensor *tensor, int64_t index, double value);

// Uniform within `spread` of `center`. Gives the tensor back.
tilerow_tensor fill_random(tilerow_tensor tensor, uint64_t seed, double center, double spread);
void copy_elements(tilerow_tensor source, tilerow_tensor target);

#define CHECK_SAME_BITS(got, want) check_same_bits(__FILE__, __LINE__, (got), (want))
#define CHECK_UNTOUCHED(tensor) check_same_bits(__FILE__, __LINE__, (tensor), new_like(tensor))

// The tensor repeats the given VALUES, each within `tolerance`. NaN matches NaN.
#define CHECK_VALUES(got, tolerance, values) \
    check_values(__FILE__, __LINE__, (got), (tolerance), values)

bool check_same_bits(const char *file, int line, tilerow_tensor got, tilerow_tensor want);
bool check_values(const char *file, int line, tilerow_tensor got, double tolerance,
                  const double *values, size_t count);

#endif
