"""The compiler simplifies a norm's gradient to the passes that an expert would write."""

import re

import pytest

from command_line import succeed


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
@pytest.mark.parametrize("name", ["layer_norm", "rms_norm", "add_layer_norm", "add_rms_norm"])
def test_a_norms_gradient_takes_two_passes_over_a_row(name, dtype):
    schedule = succeed("emit", name, "--gradient", "--dtype", dtype, "--stage", "schedule")
    passes = re.findall(r"^pass \d+, (.*):$", schedule, re.MULTILINE)
    whole = [kind for kind in passes if not re.search("start of the row|suspect row", kind)]
    assert whole == ["over the row", "which stores the results"], schedule
