"""What the libraries' docs allow a column to be gives the same bins as plain numbers."""

from decimal import Decimal

import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import sklearn
from numpy.testing import assert_array_equal
from sklearn.dummy import DummyClassifier
from sklearn.pipeline import make_pipeline
from typer.testing import CliRunner

import cutwise
from cutwise._cli.app import app

VALUES = [1, None, 2, 8, 9]
HUGE = [value and value * 2**57 + 1 for value in VALUES]
FLAGS = [False, None, False, True, True]
DECIMALS = [value and Decimal(value) for value in VALUES]


def arrow_backed(values, kind):
    return pd.Series(pa.array(values, kind), dtype=pd.ArrowDtype(kind))


COLUMNS = {
    "pandas Float32": lambda: pd.Series(VALUES, dtype="Float32"),
    "pandas UInt64": lambda: pd.Series(HUGE, dtype="UInt64"),
    "pandas boolean": lambda: pd.Series(FLAGS, dtype="boolean"),
    "pandas objects": lambda: pd.Series([1, pd.NA, 2.0, Decimal(8), np.int8(9)]),
    "pandas sparse": lambda: pd.Series(VALUES, dtype=pd.SparseDtype(float)),
    "pandas categories": lambda: pd.Series(VALUES, dtype="category"),
    "pandas swapped": lambda: pd.Series(np.array(VALUES, dtype=float).astype(">f8")),
    "pandas on Arrow int64": lambda: arrow_backed(HUGE, pa.int64()),
    "pandas on Arrow float32": lambda: arrow_backed(VALUES, pa.float32()),
    "pandas on Arrow bool": lambda: arrow_backed(FLAGS, pa.bool_()),
    "pandas on Arrow decimal": lambda: arrow_backed(DECIMALS, pa.decimal128(9, 2)),
    "polars UInt64": lambda: pl.Series(HUGE, dtype=pl.UInt64),
    "polars Decimal": lambda: pl.Series(DECIMALS),
    "polars Boolean": lambda: pl.Series(FLAGS),
    "polars Object": lambda: pl.Series(VALUES, dtype=pl.Object),
    "arrow uint64": lambda: pa.array(HUGE, pa.uint64()),
    "arrow decimal256": lambda: pa.array(DECIMALS, pa.decimal256(50, 2)),
    "arrow half": lambda: pa.array(np.array(VALUES, dtype="f2"), from_pandas=True),
    "arrow dictionary": lambda: pa.array(VALUES).dictionary_encode(),
    "arrow chunks": lambda: pa.chunked_array([[], [0, *VALUES[:2]], VALUES[2:]], pa.int8())[1:],
}


def as_table(column):
    if isinstance(column, pd.Series | pl.Series):
        return column.rename("a").to_frame()
    return pa.table({"a": column})


@pytest.mark.parametrize("kind", COLUMNS)
def test_a_column_of_any_numeric_type(kind):
    codes = cutwise.EqualWidthDiscretizer(2).fit_transform(as_table(COLUMNS[kind]()))
    assert codes.ravel().tolist() == [0, 2, 0, 1, 1]


@pytest.mark.parametrize(
    "kind", [k for k in COLUMNS if k.split()[-1] in ("half", "sparse", "decimal")]
)
def test_a_mixed_table_takes_it_for_numeric(kind):
    fitted = cutwise.TableDiscretizer(n_bins=2).fit(as_table(COLUMNS[kind]()))
    assert fitted.cuts_[0].tolist() == [5]


NUMBERS, WORDS = [2, 2, 10, 10], ["a", "a", "b", "b"]
TARGETS = {
    "arrow dictionary of numbers": (pa.chunked_array([pa.array(NUMBERS).dictionary_encode()]), 10),
    "arrow dictionary array": (pa.array(NUMBERS).dictionary_encode(), 10),
    "arrow string view": (pa.chunked_array([WORDS], pa.string_view()), "b"),
    "arrow large string": (pa.chunked_array([WORDS], pa.large_string()), "b"),
    "pandas unused category": (pd.Series(pd.Categorical(NUMBERS, [10, 7, 2])), 10),
    "pandas on Arrow": (arrow_backed(NUMBERS, pa.int64()), 10),
    "pandas boolean": (pd.Series([False, False, True, True], dtype="boolean"), True),
    "pandas shuffled index": (pd.Series(NUMBERS, index=[3, 2, 1, 0]), 10),
    "polars enum": (pl.Series(WORDS, dtype=pl.Enum(["c", "b", "a"])), "b"),
    "whole decimals": ([Decimal(number) for number in NUMBERS], 10),
    "numpy uint64": (np.array([1, 1, 2**63 + 1, 2**63 + 1], dtype="u8"), 2**63 + 1),
    "numpy StringDType": (np.array(WORDS, dtype=np.dtypes.StringDType()), "b"),
    "numpy swapped text": (np.array(WORDS, dtype=">U1"), "b"),
}


@pytest.mark.parametrize("kind", TARGETS)
def test_a_target_of_any_type_keeps_its_labels_and_their_order(kind):
    y, event = TARGETS[kind]
    fitted = cutwise.FixedDiscretizer([2.5]).fit([[1], [2], [3], [4]], y)
    partition = fitted.partitions_["x0"]
    assert partition.classes[partition.event] == event
    assert partition.counts[:2].tolist() == [[2, 0], [0, 2]]


def test_weights_arrive_through_metadata_routing():
    X, weights = np.arange(4.0).reshape(-1, 1), [1, 1, 1, 3]
    with sklearn.config_context(enable_metadata_routing=True):
        for binner in (
            cutwise.EqualFrequencyDiscretizer(2),
            cutwise.TableDiscretizer("frequency", n_bins=2),
        ):
            last = DummyClassifier().set_fit_request(sample_weight=False)
            pipeline = make_pipeline(binner.set_fit_request(sample_weight=True), last)
            assert pipeline.fit(X, [0, 0, 1, 1], sample_weight=weights)[0].cuts_[0] == [2.5]


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="a newer setting")
def test_sparse_output_follows_scikit_learns_setting():
    with sklearn.config_context(sparse_interface="sparray"):
        output = cutwise.EqualWidthDiscretizer(encode="onehot").fit_transform([[0], [1]])
    assert type(output).__name__ == "csr_array"


def test_dask_tells_the_lazy_results_of_two_fits_apart():
    X = np.arange(12.0).reshape(-1, 1)
    fits = [cutwise.FixedDiscretizer([cut]).fit(X) for cut in (3, 8)]
    first, second = (fitted.transform(da.from_array(X, chunks=4)) for fitted in fits)
    assert (first - second).sum().compute() == 5


def test_dask_partitions_that_repeat_an_index_keep_their_targets():
    parts = [pd.DataFrame({"x": range(start, start + 20)}) for start in (0, 20)]
    frame = dd.from_map(lambda at: parts[at], [0, 1])
    target = dd.from_map(lambda at: (parts[at]["x"] >= 25).rename("y"), [0, 1])
    fitted = cutwise.distributed.fit(cutwise.MDLPDiscretizer(), frame, target)
    assert_array_equal(fitted.partitions_["x"].counts[:2], [[25, 0], [0, 15]])


def test_dask_partitions_may_have_their_own_categories():
    rows = pd.DataFrame({"x": range(40), "y": ["no"] * 25 + ["yes"] * 15})
    frame = dd.from_pandas(rows, npartitions=4).astype({"y": "category"})
    assert cutwise.distributed.fit(cutwise.MDLPDiscretizer(), frame, "y").cuts_[0] == [24.5]


@pytest.mark.parametrize("n_parts", [1, 2])
def test_dask_rows_that_cannot_be_paired_are_refused(n_parts):
    frame = dd.from_dict({"x": range(40)}, npartitions=2).clear_divisions()
    target = dd.from_pandas(pd.Series(0, range(40, 0, -1)), npartitions=n_parts, sort=False)
    with pytest.raises(ValueError, match="rows cannot be paired"):
        cutwise.distributed.fit(cutwise.MDLPDiscretizer(), frame, target)


def test_the_command_keeps_apart_columns_that_differ_only_in_case(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pq.write_table(pa.table({"a": range(9), "A": range(8, -1, -1)}), "in.parquet")
    fit = ["fit", "in.parquet", "--cuts", "a=1", "--cuts", "A_1=2,8", "-o", "bins.json"]
    assert CliRunner().invoke(app, fit).exit_code == 0
    applied = CliRunner().invoke(app, ["apply", "bins.json", "in.parquet"])
    assert applied.stdout.splitlines()[:3] == ["a,A", "0,2", "1,1"]


CENTS = [Decimal(n).scaleb(-2) for n in range(1, 1000)]
CENT_COLUMNS = {
    "arrow": lambda: pa.array(CENTS, pa.decimal128(9, 2)),
    "arrow wide": lambda: pa.array(CENTS, pa.decimal256(60, 30)),
    "pandas": lambda: arrow_backed(CENTS, pa.decimal128(38, 18)),
    "pandas wide": lambda: arrow_backed(CENTS, pa.decimal256(60, 2)),
    "polars": lambda: pl.Series(CENTS, dtype=pl.Decimal(38, 30)),
}


@pytest.mark.parametrize("kind", CENT_COLUMNS)
def test_a_decimal_on_a_cut_goes_to_the_upper_bin(kind):
    cuts = [float(cent) for cent in CENTS]
    out = cutwise.discretize(as_table(CENT_COLUMNS[kind]()), method="fixed", cuts=cuts)
    assert np.asarray(out["a"]).tolist() == list(range(1, 1000))


def test_an_arrow_batch_is_read_as_a_table():
    batch = pa.record_batch({"name": list("abcd"), "a": [1, None, 8, 9]})
    assert cutwise.discretize(batch, method="width", n_bins=2)["a"].to_pylist() == [0, 2, 1, 1]
    fitted = cutwise.EqualWidthDiscretizer(2).partial_fit(batch.select(["a"]))
    assert list(fitted.partitions_) == list(fitted.feature_names_in_) == ["a"]


def test_bytes_as_labels():
    X, y = np.arange(40.0).reshape(-1, 1), np.repeat([b"no", b"yes"], 20)
    assert cutwise.MDLPDiscretizer(pos_label=b"no").fit(X, y).partitions_["x0"].event == 0
    assert_array_equal(cutwise.OPELMClassifier(random_state=0).fit(X, y).predict(X[::39]), y[::39])


def test_inverse_transform_finds_columns_by_name():
    table = pd.DataFrame({"a": [0, 4], "b": [40, 0]})
    fitted = cutwise.EqualWidthDiscretizer(2).set_output(transform="pandas").fit(table)
    codes = fitted.transform(table)
    assert fitted.inverse_transform(codes[["b", "a"]]).tolist() == [[1, 30], [3, 10]]
