"""The GPU page's C and commands. To the driver's double, the host's memory is the device's."""

import pytest
from manual import examples_of, run_c, run_shell

pytestmark = pytest.mark.usefixtures("driver")

CALLER = """
#include <stdio.h>
int main(void) {
    _Alignas(16) float data[2][4] = {{0}};
    tilerow_status status = softmax_in_place(data[0], 2, 4, NULL);
    printf("%d %g", status, data[1][3]);
}
"""


def test_the_c_example_launches_a_softmax(tmp_path):
    (example,) = examples_of("docs/gpu.md", "c")
    assert run_c(example + CALLER, tmp_path) == "0 0.25"


def test_the_commands_write_their_outputs(tmp_path):
    assert [path.exists() for path in run_shell("docs/gpu.md", tmp_path)] == [True, True]
