"""The norms' gradients against NumPy, with those of the weights summed over many cores."""

import pytest

from arguments import make_arguments
from calls import Form, Shards
from errors import assert_close
from formulas import exact_results
from targets import MEANS
from widths import NARROW

# The shape, the form, and the fewest cores that it must take.
CASES = {
    "one_core": ((19, NARROW), Form(), 1),
    "every_core": ((150, 3, NARROW), Form(), 56),
    "row_major": ((3, 111, NARROW), Form(layout="row_major"), 11),
    "split_rows": ((70, 2069), Form(), 24),
    "block_shards": ((250, NARROW), Form(memory=Shards("block", (4, 3), (96, 160))), 12),
    "f32": ((11, 5, NARROW), Form("f32"), 11),
}


@pytest.mark.parametrize(("shape", "form", "cores"), CASES.values(), ids=CASES)
@pytest.mark.parametrize("op", ["rms_norm_gradient", "layer_norm_gradient"])
def test_a_norms_gradients_are_right(run, op, shape, form, cores):
    for mean in MEANS:
        arguments = make_arguments(op, shape, form.type, mean)
        ours = run.placed(op, arguments, form)
        assert len(ours.cores) >= cores
        assert_close(ours.results, exact_results(op, arguments), form.type)
