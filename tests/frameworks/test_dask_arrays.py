"""An op on a Dask array is lazy, and gives the bits of a local call."""

import dask.array as da
import ml_dtypes
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster

import tilerow as tr

X = np.random.default_rng(0).standard_normal((6, 6, 6)).astype(np.float32)


@tr.op
def every_kind(x, gate, row: tr.PerRow = 1, weight: tr.PerColumn = 1, gain: tr.Scalar = 2):
    y = tr.softmax(x * gain) * gate * weight + row
    return y, tr.mean(y)


def assert_computes_to(lazy, local):
    if isinstance(local, tuple):
        assert isinstance(lazy, tuple)
        for pair in zip(lazy, local, strict=True):
            assert_computes_to(*pair)
        return
    assert isinstance(lazy, da.Array)
    assert (lazy.shape, lazy.dtype) == (local.shape, local.dtype)
    np.testing.assert_array_equal(lazy.compute(), local, strict=True)


def test_nothing_is_computed_until_asked_and_then_once_for_all_results():
    seen = []

    def watch(block):
        seen.append(block.shape)
        return block

    x = da.from_array(X, chunks=(2, 6, 6)).map_blocks(watch, meta=X[:0, :0, :0])
    results = tr.mean_variance(x)
    assert seen == []
    assert results[0].chunks == ((2, 2, 2), (6,), (1,))
    da.compute(*results)
    assert seen == [(2, 6, 6)] * 3


@pytest.mark.parametrize("chunks", [-1, (2, 4, 6), (4, 1, 4)])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("keepdims", [True, False])
def test_any_chunks_work_along_any_axis(chunks, axis, keepdims):
    x, options = da.from_array(X, chunks=chunks), {"axis": axis, "keepdims": keepdims}
    assert_computes_to(tr.max(x, **options), X.max(**options))
    assert_computes_to(every_kind(x, 3, **options), every_kind(X, 3, **options))


@pytest.mark.parametrize("lazy_labels", [True, False])
@pytest.mark.parametrize("axis", [0, 1, -1])
def test_labels_need_no_axis_for_the_row(axis, lazy_labels):
    """Also where a block's labels would fit it in another way than the whole do."""
    x, labels = X.astype(ml_dtypes.bfloat16), X.argmin(axis)
    given = da.from_array(labels, chunks=(4, 1)) if lazy_labels else labels
    lazy = tr.cross_entropy(da.from_array(x, chunks=(3, 1, 3)), given, axis=axis)
    assert_computes_to(lazy, tr.cross_entropy(x, np.expand_dims(labels, axis), axis=axis))


def test_lazy_results_have_their_own_types():
    x = da.from_array(X, chunks=4)
    assert_computes_to(tr.quantize_int8(x), tr.quantize_int8(X))
    assert_computes_to(tr.argmax(x, keepdims=False), X.argmax(-1))
    assert_computes_to(tr.sum(x > 0, dtype=tr.uint8), (X > 0).sum(-1, np.uint8, keepdims=True))
    assert_computes_to(tr.sum(x > 0), (X > 0).sum(-1, np.float64, keepdims=True))


@pytest.mark.parametrize("lazy", [[0], [1], [0, 1], [0, 2], [0, 3], [0, 4], [0, 1, 2, 3, 4]])
@pytest.mark.parametrize("gate", [X[::-1], X[0, 0], X[:, :1]], ids=["whole", "1d", "broadcast"])
@pytest.mark.parametrize("axis", [1, 2])
def test_arguments_of_each_kind_may_be_lazy_or_local(lazy, gate, axis):
    local = [X, gate, X.min(axis, keepdims=True), X[1, 2], np.array(0.5)]
    mixed = [da.from_array(v, chunks=2 + i) if i in lazy else v for i, v in enumerate(local)]
    assert_computes_to(every_kind(*mixed, axis=axis), every_kind(*local, axis=axis))


def test_types_follow_the_local_rules():
    integers = np.arange(12).reshape(3, 4)
    assert_computes_to(tr.mean(da.from_array(integers, 2)), integers.mean(-1, keepdims=True))
    dtype = (np.float16, None)
    lazy = tr.mean_variance(da.from_array(X, 4), dtype=dtype)
    assert_computes_to(lazy, tr.mean_variance(X, dtype=dtype))


def test_different_calls_do_not_share_tasks():
    x = da.from_array(X, 3)
    ops = [tr.compile(f"def f(x, k: Scalar): return x {sign} k") for sign in "+-"]
    results = da.compute(ops[0](x, 1), ops[0](x, 2), ops[1](x, 1))
    np.testing.assert_array_equal(results, [X + 1, X + 2, X - 1])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x: tr.layer_norm(x, np.ones(5)), "weight has 5 elements"),
        (lambda x: tr.add_rms_norm(x, x[:4]), "residual"),
        (lambda x: tr.softmax(x, axis=3), "axis"),
        (lambda x: tr.softmax(x, out=X.copy()), "out"),
        (lambda x: tr.softmax(x.astype(complex)), "complex"),
        (lambda x: tr.softmax(da.ma.masked_less(x, 0)), "masked"),
        (lambda x: tr.softmax(x[x > 0]), "unknown"),
    ],
)
def test_a_wrong_call_fails_before_anything_is_computed(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call(da.from_array(X, 4))


SUMS = tr.compile("def sums(x): return x * 2, column_sum(x * x), column_sum(x)")
TOTALS = tr.compile("def totals(x): return sqrt(column_sum(x * x)), sum(column_sum(x))")
WHOLE_NUMBERS = np.round(X * 8)  # whose sums are exact in any order


@pytest.mark.parametrize("chunks", [-1, (2, 4, 6), (4, 1, 4), ((2, 0, 4), 6, 6)])
@pytest.mark.parametrize("axis", [0, 1, -1])
@pytest.mark.parametrize("keepdims", [True, False])
def test_column_sums_add_up_over_any_chunks(chunks, axis, keepdims):
    x, others = WHOLE_NUMBERS, tuple(np.delete(np.arange(3), axis))
    lazy = SUMS(da.from_array(x, chunks=chunks), axis=axis, keepdims=keepdims)
    assert_computes_to(lazy, (x * 2, (x * x).sum(others), x.sum(others)))


@pytest.mark.parametrize("shape", [(6,), (0, 6), (5, 1)])
def test_column_sums_of_one_row_of_none_and_of_one_column(shape):
    x = np.ones(shape, np.float32)
    assert_computes_to(SUMS(da.from_array(x, 2))[2], x.reshape(-1, shape[-1]).sum(0))


@pytest.mark.parametrize(
    ("column", "dtype", "total"),
    [
        ([3e38, 3e38, -3e38], np.float32, 3e38),
        ([2**30, 1, -(2**30)], np.float32, 1),
        ([1, 2**-8, 2**-40], ml_dtypes.bfloat16, 1 + 2**-7),
    ],
)
def test_the_chunks_sums_are_rounded_once(column, dtype, total):
    op = tr.compile("def f(x): return column_sum(x)")
    x = da.from_array(np.array(column, dtype)[:, None], 1)
    assert_computes_to(op(x), np.array([total], dtype))


@pytest.mark.parametrize("axis", [0, -1])
def test_arithmetic_on_a_column_sum_needs_one_chunk(axis):
    x, others = WHOLE_NUMBERS, tuple(np.delete(np.arange(3), axis))
    with pytest.raises(ValueError, match=r"totals: .* make x one chunk with rechunk\(-1\)"):
        TOTALS(da.from_array(x, 3), axis=axis)
    lazy = TOTALS(da.from_array(x, 3).rechunk(-1), axis=axis)
    assert_computes_to(lazy, (np.sqrt((x * x).sum(others)), x.sum()))


@pytest.mark.parametrize("axis", [1, -1])
def test_a_gradient_is_lazy_too(axis):
    gradient, weight, incoming = tr.gradient(tr.layer_norm), X[0, 0], X[::-1]
    lazy = gradient(da.from_array(X, 4), weight, d_result0=da.from_array(incoming, 3), axis=axis)
    local = gradient(X, weight, d_result0=incoming, axis=axis)
    assert_computes_to(lazy[0], local[0])
    for found, expected in zip(da.compute(*lazy[1:]), local[1:], strict=True):
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5, strict=True)


def test_two_worker_processes_give_the_bits_of_a_local_call(tmp_path):
    x = da.from_array(X, chunks=(1, 3, 4))
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
            local_directory=str(tmp_path),
        ) as cluster,
        Client(cluster) as client,
    ):
        assert_computes_to(tr.layer_norm(x, X[0, 0]), tr.layer_norm(X, X[0, 0]))
        assert_computes_to(every_kind(x, x), every_kind(X, X))
        assert_computes_to(SUMS(da.round(x * 8)), SUMS(WHOLE_NUMBERS))
        gradient = tr.gradient(tr.softmax)
        assert_computes_to(gradient(x, d_result0=x), gradient(X, d_result0=X))
        # Left to itself, the scheduler may give a slow worker nothing.
        for worker in client.nthreads():
            result = client.compute(tr.softmax(x), workers=[worker]).result()
            np.testing.assert_array_equal(result, tr.softmax(X))
        tasks_run = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert len(tasks_run) == 2
    assert all(tasks_run.values())
