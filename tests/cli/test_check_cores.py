"""`tilerow check` catches mistakes in what cores tell each other, in shards and in types."""

import re
from pathlib import Path

import pytest

from command_line import succeed
from edited_package import NO_COMPILER, check, edit, failure_at

WRITER = "kernels/writer.cpp"


def make(formula, parameters="x"):
    Path("scratch").mkdir()
    Path("f.row").write_text(f"def f({parameters}):\n    return {formula}\n")
    succeed("new", "f.row", "-o", "made", "--no-check")


def test_a_dropped_signal_is_a_deadlock_at_the_wait_for_it():
    make("sum(x)")
    edit(WRITER, r"noc_semaphore_inc\(signal, 1\);", "(void)signal;")
    detail = failure_at("results")
    assert re.match(r"bf16 \[37, 1750\].*: deadlock: .*semaphore 0", detail)
    source = Path("made", WRITER).read_text().splitlines()
    lines = re.findall(r"writer.cpp:(\d+): waits here", detail)
    assert any("noc_semaphore_wait(word_at(arrived)" in source[int(n) - 1] for n in lines)


def test_a_multicast_with_a_wrong_count_of_cores_is_caught():
    make("sum(x)")
    edit("descriptors.py", r"others\]", "others + 1]")
    assert re.search(r"multicast.* 3 .* 2\b", failure_at("results"))


def test_a_signal_that_can_overtake_its_data_is_caught():
    make("sum(x)")
    edit(WRITER, r"noc_async_write_barrier\(\);(\s+cb_pop_front\(cb_own_part)", r"\1")
    assert re.search(r"a write, at its barrier, .*'cb_gathered'", failure_at("results"))


def test_logical_coordinates_are_not_those_of_the_noc():
    make("sum(x)")
    edit("descriptors.py", r"return found.x, found.y", "return core")
    assert re.search(r"\(0, 1\)", failure_at("results"))


def test_shards_taken_in_the_wrong_order_are_a_wrong_result():
    make("x * column(x)")
    edit("shares.py", r"\(left \+ team, top \+ part\)", "(left + team, top + 1 - part)")
    assert "sharded by block: wrong result" in failure_at("results")


def test_an_index_that_is_off_by_four_is_wrong_however_large_it_is():
    make("argmax(x)")
    edit(WRITER, r"store_word\(address, word\);", "store_word(address, word + 4 * (word > 1500));")
    found = re.search(r"is the index (\d+), but should be exactly (\d+)", failure_at("results"))
    assert int(found[1]) - 4 == int(found[2]) > 1500


def test_a_column_sum_that_leaves_out_a_child_is_wrong():
    make("column_sum(x)")
    edit("kernels/compute.cpp", r"MATH\(\(lanes::run\(lanes::merge_sums, .*", "")
    assert re.search(r"wrong result: .* this column sum adds up", failure_at("results"))


def test_a_column_sum_that_cancels_is_judged_by_its_terms():
    make("column_sum(standardize(x))")
    assert check(status=0)["status"] == "passed"


def test_a_label_beyond_bf16_must_not_be_rounded():
    make("sum(where(column(x) == label, x, 0))", "x, label: PerRow")
    edit(
        "kernels/reader.cpp",
        r"float\(int32_t\(word\)\)",
        "float(int32_t(word > 256 ? word & ~1 : word))",
    )
    assert "wrong result" in failure_at("results")


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "stage", "message"),
    [
        (
            "forms.py",
            "if sharded and not tiled",
            "if False",
            "refusals",
            "'x' sharded is accepted",
        ),
        ("arguments.py", "if shards != common", "if False", "refusals", "'y' sharded on other"),
        (
            "op.py",
            "dtype=dtype",
            "dtype=dtype if isinstance(dtype, list) else None",
            "shapes",
            "lacks the type bfloat8_b",
        ),
        (
            "launch.py",
            r"\(operand.value is not None and fill is None\)",
            "(operand.value is not None and 'output_tensor' not in operand.label)",
            "shapes",
            "is not the output_tensor",
        ),
        (
            "forms.py",
            r"return _cores_by_rows\(corners\)",
            "return ((0, 0), *_cores_by_rows(corners)[1:])",
            "program",
            "cores that core_grid leaves out",
        ),
        ("descriptors.py", "id=each", "id=0", "program", "two semaphores have id 0"),
    ],
)
def test_a_mistake_in_the_python_needs_no_compiler(name, pattern, replacement, stage, message):
    make("x - mean(y)", "x, y")
    edit(name, pattern, replacement)
    assert re.search(message, failure_at(stage, **NO_COMPILER))


def test_a_buffer_that_other_cores_write_to_needs_one_address_on_all():
    make("x - mean(x)")
    edit("descriptors.py", "if each.is_shared and not each.shares", "if False")
    edit("descriptors.py", r"(in group.buffers)(\s+if not \()each.is_shared or ", r"\1[::-1]\2")
    assert "other cores write to 'cb_gathered'" in failure_at("program", **NO_COMPILER)


def test_a_parameter_keeps_a_name_that_a_keyword_would_have():
    make("x * output_tensor + core_grid", "x, output_tensor, core_grid: Scalar = 1")
    statuses = [stage["status"] for stage in check(**NO_COMPILER)["stages"]]
    assert statuses == ["passed"] * 5 + ["skipped"] * 2
