"""The NaN that the other tests count on is really there."""

import numpy as np
import pytest

from arguments import make_arguments
from widths import FORMATS, NARROW


def test_nan_lies_where_the_buffers_will_be(run):
    shape = (32, NARROW)
    run.simulator.ask("leave_nan_in_l1")
    assert np.isnan(run.simulator.ask("read_l1")).all()
    run.ours("layer_norm", make_arguments("layer_norm", shape, "bf16"), "bf16", "tile")
    written_bytes = 2 * np.flatnonzero(~np.isnan(run.simulator.ask("read_l1")))
    buffer_bytes = run.plan("layer_norm", shape, "bf16", "tile")["l1_bytes"]
    assert written_bytes[0] == 0
    assert buffer_bytes / 2 < written_bytes[-1] < buffer_bytes


@pytest.mark.parametrize("format", FORMATS)
def test_the_padding_of_each_batch_is_nan(simulator, format):
    padded = simulator.ask("read_with_padding", np.ones((2, 5, 37), np.float32), format)
    expected = np.full((2, 32, 64), np.nan)
    expected[:, :5, :37] = 1
    np.testing.assert_array_equal(padded, expected)
