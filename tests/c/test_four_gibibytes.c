// The one case from the field that needs 4 GiB of memory, and so is kept apart from the rest.
#include "support/calls.h"

#include <string.h>

// Liger-Kernel#1483
static void an_index_past_two_to_the_31_does_not_wrap(void) {
    const int64_t rows = (INT64_C(1) << 23) + 16;
    const int64_t width = 256;
    tilerow_tensor x = new_matrix(TILEROW_BF16, rows, width);
    memset(x.data, 0, (size_t)(rows * width) * sizeof(uint16_t));

    // Ones normalize to themselves, so the row of threes is what shows that the end was reached.
    tilerow_tensor last_rows = slice(x, 0, rows - 2, 2, 1);
    copy_elements(matrix_of(TILEROW_BF16, 1, width, VALUES(3)), slice(last_rows, 0, 0, 1, 1));
    copy_elements(matrix_of(TILEROW_BF16, 1, width, VALUES(1)), slice(last_rows, 0, 1, 1, 1));

    CHECK_OK(tilerow_rms_norm(NULL, &x, NULL, 1e-6, &x));
    CHECK_VALUES(last_rows, 0, VALUES(1));
    CHECK_VALUES(slice(x, 0, 0, 32, 1), 0, VALUES(0));
}

int main(int argc, char **argv) {
    const test tests[] = {TEST(an_index_past_two_to_the_31_does_not_wrap)};
    return run_tests(tests, COUNT(tests), argc, argv);
}
