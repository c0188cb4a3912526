// One op with a guarded row, two column sums and a scalar result.
#include "tally.h"

static const char text[] = "def tally(x, y):\n"
                           "    normalized = rms_norm(x, eps=0)\n"
                           "    y_sums = column_sum(y)\n"
                           "    return normalized, column_sum(normalized), y_sums, sum(y_sums)\n";

op_call tally_call(tilerow_dtype type, int64_t rows, int64_t width) {
    const tilerow_op *op = compile(text);
    op_call sample = sample_call(op, type, rows, width);
    op_call call = new_call_of_any_kinds(op, sample.arguments[0]);
    call.arguments[1] = sample.arguments[1];
    return call;
}
