import os
import pickle
import uuid

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError

import cutwise
from cutwise import TableDiscretizer, distributed
from support.catalogue import ALL, labels_for, make


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="sync"):
        yield


@pytest.fixture(scope="module")
def table():
    """Sorted by class, so that partitions lack classes."""
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=400), rng.integers(0, 9, 400).astype("f4")
    y = (a + rng.normal(0, 0.3, 400) > 0) * 1 + (b > 6)
    a[::17] = np.nan
    columns = {"a": a, "b": b, "y": y, "w": rng.integers(0, 4, 400)}
    return pd.DataFrame(columns).sort_values("y", ignore_index=True)


def in_parts(table, n_parts=10):
    """With an empty partition at each end."""
    edges = [0, *np.linspace(0, len(table), n_parts + 1).astype(int), len(table)]
    return dd.from_map(lambda i: table.iloc[edges[i] : edges[i + 1]], range(n_parts + 2))


def never_computed(*_):
    raise AssertionError("the collection was computed")


@pytest.mark.parametrize("method", ALL)
def test_a_dataframe_gives_the_fit_in_memory(method, table):
    table = table.assign(y=labels_for(method, table.y))
    found = distributed.fit(make(method), in_parts(table), target="y", weight="w")
    expected = make(method).fit(table[["a", "b"]], table.y, table.w)
    assert found.partitions_ == expected.partitions_
    assert found.feature_names_in_.tolist() == ["a", "b"]


def test_series_and_arrays_are_aligned(table, backend):
    X, frame = table[["a", "b"]].to_numpy(), dd.from_pandas(table, npartitions=3)
    y, other = table.y.to_numpy(), dd.from_pandas(table, npartitions=5)
    expected = list(make("mdlp").fit(X, y, table.w).partitions_.values())
    unsized = frame[["a", "b"]].to_dask_array()
    for arguments in [
        (frame[["a", "b"]].astype(float), frame.y, other.w),
        (da.from_array(X, chunks=(70, 1)), da.from_array(y[:, None], chunks=99), table.w),
        (unsized, frame.y, frame.w.to_dask_array()),
    ]:
        assert list(distributed.fit(make("mdlp"), *arguments).partitions_.values()) == expected


def test_a_mixed_table(table):
    table = table.assign(name=pd.Series(["x"] * len(table), dtype="string[pyarrow]"))
    found = distributed.fit(TableDiscretizer(encode="label"), in_parts(table), "y", "w")
    expected = TableDiscretizer(encode="label").fit(table, "y", "w")
    assert found.partitions_ == expected.partitions_
    pd.testing.assert_frame_equal(
        found.transform(in_parts(table)).compute(), expected.transform(table)
    )


def test_only_a_summary_reaches_the_client():
    received = []

    def scheduler(graph, keys, **_):
        received.append(dask.get(graph, keys))
        return received[-1]

    X = da.random.default_rng(0).integers(0, 50, (200_000, 1), chunks=10_000)
    with dask.config.set(scheduler=scheduler):
        assert distributed.fit(make("width", n_bins=2), X).cuts_[0].tolist() == [24.5]
    assert len(received) == 1
    assert len(pickle.dumps(received)) < 3000


def clusters(rng, n_rows):
    """A tight cluster inside a tight cluster, both far from the rest, and a pile of one value."""
    scales = rng.choice([0, 1e-6, 1e-1], n_rows)
    return np.where(
        rng.random(n_rows) < 0.5, rng.lognormal(0, 9, n_rows), 1e6 + scales * rng.random(n_rows)
    )


@pytest.mark.parametrize("max_cells", [2, 5000])
def test_heavy_cells_are_read_again(max_cells):
    rng = np.random.default_rng(0)
    x = clusters(rng, 30_000)
    y = x > 1e6 + 5e-7
    fits = [
        distributed.fit(
            make("mdlp"), da.from_array(x[rows, None], chunks=size), y[rows], max_cells=max_cells
        )
        for rows, size in [(np.argsort(x), 7000), (rng.permutation(len(x)), 11_000)]
    ]
    assert fits[0].partitions_ == fits[1].partitions_
    partition, codes = fits[0].partitions_["x0"], fits[0].transform(x[:, None]).ravel()
    assert 0 < partition.coarseness <= 0.001
    assert partition.counts.min(axis=1).sum() <= 0.001 * len(x)
    assert partition.counts[:-1].sum(axis=1).tolist() == np.bincount(codes).tolist()


@pytest.mark.parametrize("method", ALL)
def test_counts_are_exact_wherever_the_cuts_lie(method):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(1, 1, (20_000, 1)), rng.integers(0, 3, 20_000)
    y = (X[:, 0] + rng.normal(size=20_000) > 1) * 1
    X[:4, 0], weights[:4] = [np.nan, np.inf, -np.inf, -9], 1
    discretizer = make(method, special=[-9], encode="ordinal")
    distributed.fit(discretizer, da.from_array(X, chunks=7000), y, weights, max_cells=500)
    partition = discretizer.partitions_["x0"]
    expected = np.zeros_like(partition.counts)
    np.add.at(expected, (discretizer.transform(X)[:, 0], y), weights)
    assert partition.coarseness > 0
    assert partition.counts.tolist() == expected.tolist()


def test_series_that_are_also_columns_leave_the_output():
    rows = np.arange(200)
    table = pd.DataFrame({"x": rows / 7, "y": rows % 90 > 50, "w": 1 + rows % 3})
    frame = dd.from_pandas(table, npartitions=3)
    found = distributed.fit(TableDiscretizer(kinds="all"), frame, frame["y"], frame["w"])
    expected = TableDiscretizer(kinds="all").fit(table, table["y"], table["w"])
    assert found.partitions_ == expected.partitions_
    assert list(found.transform(frame).columns) == ["x"]


def test_rows_are_paired_only_if_they_were_shuffled_together():
    keys = np.random.default_rng(0).permutation(400)
    left = dd.from_dict({"key": keys, "x": keys / 1, "y": keys >= 100}, npartitions=3)
    merged = left.merge(dd.from_dict({"key": range(400)}, npartitions=3), broadcast=False)
    X, y = merged[["x"]], merged["y"]
    assert distributed.fit(make("mdlp"), X, y).cuts_[0].tolist() == [99.5]
    for frame, target in [
        (X, left["y"]),
        (X.to_dask_array(), y.to_dask_array()),
        (X.to_dask_array(lengths=True), keys >= 100),
    ]:
        with pytest.raises(ValueError, match="has target as a column, and pass its name"):
            distributed.fit(make("mdlp"), frame, target)


def test_rows_that_change_between_passes_are_refused():
    rng = np.random.default_rng(0)
    frame = dd.from_map(lambda _: pd.DataFrame({"x": clusters(rng, 5000)}), range(2))
    with pytest.raises(ValueError, match="changed between two passes"):
        distributed.fit(make("width"), frame, max_cells=100)


def test_bad_arguments_are_refused_before_any_row_is_read(table):
    frame = dd.from_map(never_computed, range(2), meta=table[:0])
    array = da.map_blocks(never_computed, chunks=((2, 2), (1,)), meta=np.empty((0, 0)))
    for arguments, error, message in [
        ((make("mdlp"), frame), ValueError, "requires y"),
        (
            (make("mdlp"), frame, "Y"),
            ValueError,
            "one of the columns .'a', 'b', 'y', 'w'., got 'Y'",
        ),
        ((make("width"), frame, None, table.w), ValueError, "weight must be a Dask series"),
        ((make("width", n_bins=0), frame), ValueError, "n_bins"),
        ((make("width"), table), TypeError, "Call fit on a table in memory"),
        (("mdlp", frame), TypeError, "such as MDLPDiscretizer"),
        ((make("width"), array[:, 0]), ValueError, "For one column"),
        ((make("mdlp"), array, "y"), TypeError, "a value per row"),
        ((make("mdlp"), array, [0, 1]), ValueError, "target has 2 rows, but the frame has 4"),
        ((make("mdlp"), array, frame.y.repartition(npartitions=1)), ValueError, "unknown sizes"),
    ]:
        with pytest.raises(error, match=message):
            distributed.fit(*arguments)


def test_no_rows_are_refused(table):
    with pytest.raises(ValueError, match="nothing to fit"):
        distributed.fit(make("width"), in_parts(table[:0]))


@pytest.mark.parametrize(
    ("method", "encode"),
    [*(("width", kind) for kind in ["ordinal", "label", "onehot-dense"]), ("fcm", "membership")],
)
@pytest.mark.parametrize("output", ["default", "pandas", "polars"])
def test_a_dataframe_is_transformed_lazily(method, encode, output, table):
    X = table[["a", "b"]]
    fitted = make(method, encode=encode).fit(X)
    expected = fitted.set_output(transform="pandas").transform(X)
    fitted.set_output(transform=output)
    assert isinstance(fitted.transform(dd.from_map(never_computed, [0], meta=X[:0])), dd.DataFrame)
    lazy = fitted.transform(in_parts(X))
    fitted.fit(X * 2)
    pd.testing.assert_frame_equal(lazy.compute(), expected)


@pytest.mark.parametrize("encode", ["ordinal", "label", "onehot", "woe"])
def test_an_array_is_transformed_lazily(encode, table):
    X = table[["a", "b"]].to_numpy()
    fitted = make("mdlp", encode=encode).fit(X, table.y > 0)
    lazy, expected = fitted.transform(da.from_array(X, chunks=(150, 1))), fitted.transform(X)
    assert (lazy.shape, lazy.dtype) == (expected.shape, expected.dtype)
    assert (lazy.compute() != expected).sum() == 0


def test_a_lazy_transform_is_refused_at_once(table):
    frame = dd.from_map(never_computed, [0], meta=table[:0])
    with pytest.raises(NotFittedError):
        make("width").transform(frame)
    with pytest.raises(ValueError, match="feature names should match"):
        make("width").fit(table[["a"]]).transform(frame)


# Dask's own sockets and deprecations are not under test.
@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_cluster_of_processes_survives_a_lost_worker(table, tmp_path):
    from distributed import Client

    client_pid, marker = os.getpid(), tmp_path / "lost"

    def load(part):
        assert os.getpid() != client_pid
        (tmp_path / f"{part}-{uuid.uuid4()}.read").touch()
        if part == 13 and not marker.exists():
            marker.touch()
            os._exit(1)
        return table.iloc[part * 20 : part * 20 + 20]

    frame = dd.from_map(load, range(20), meta=table[:0])
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with (
        Client(n_workers=2, threads_per_worker=1, processes=True, **options),
        dask.config.set(scheduler="distributed"),
    ):
        found = distributed.fit(cutwise.MDLPDiscretizer(), frame, "y", "w")
        codes = found.transform(frame[["a", "b"]]).compute()
    expected = cutwise.MDLPDiscretizer().fit(table[["a", "b"]], table.y, table.w)
    assert marker.exists()
    assert len(list(tmp_path.glob("13-*.read"))) >= 3
    assert found.partitions_ == expected.partitions_
    assert codes.to_numpy().tolist() == expected.transform(table[["a", "b"]]).tolist()
