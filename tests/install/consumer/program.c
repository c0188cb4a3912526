// Runs a built-in op, on a row whose squares overflow f32, and an op of its own.
#include <stdio.h>
#include <string.h>
#include <tilerow.h>

int main(void) {
    const char *text = "def spread(x): return max(x) - min(x)";
    float huge[] = {-3e38F, 3e38F};
    float small[] = {3, 1, 8};
    float spread = 0;
    tilerow_tensor row = tilerow_vector(huge, TILEROW_F32, 2);
    tilerow_tensor x = tilerow_vector(small, TILEROW_F32, 3);
    tilerow_tensor out = tilerow_vector(&spread, TILEROW_F32, 1);
    const tilerow_tensor *arguments[] = {&x};
    const tilerow_tensor *outputs[] = {&out};

    tilerow_op *op = NULL;
    if (tilerow_layer_norm(NULL, &row, NULL, NULL, 1e-5, &row) != TILEROW_OK ||
        tilerow_op_compile(text, strlen(text), NULL, NULL, &op) != TILEROW_OK ||
        tilerow_op_run(NULL, op, arguments, 1, outputs, 1) != TILEROW_OK) {
        fprintf(stderr, "%s\n", tilerow_last_error());
        return 1;
    }
    printf("%s %g %g %g%s\n", tilerow_version(), huge[0], huge[1], spread, tilerow_last_warning());
    tilerow_op_free(op);
    return 0;
}
