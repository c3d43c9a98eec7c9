"""Every kind of column and of target, through everything that numbers go through."""

import pickle

import dask.dataframe as dd
import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression

import cutwise
from cutwise import TableDiscretizer
from support.customers import LIBRARIES, as_lists, features

SETTINGS = [
    ("bad", {"encode": "woe"}),
    ("bad", {"encode": "label", "missing": "propagate"}),
    ("bad", {"method": "monotonic", "encode": "onehot", "special": ["cook"]}),
    ("spend", {"encode": "mean", "missing": "merge"}),
    ("spend", {"method": "monotonic", "max_bins": 3}),
    ("spend", {"method": cutwise.FuzzyCutDiscretizer("variance")}),
    ("bad", {"method": "frequency", "encode": "ramp", "missing": "merge"}),
    (None, {"method": "fcm", "encode": "label"}),
]
every_setting = pytest.mark.parametrize(("target", "settings"), SETTINGS)


def new(settings):
    return TableDiscretizer(kinds="all", **settings)


def assert_same_bins(found, expected):
    assert found.groups_ == expected.groups_
    for own, other in zip(found.partitions_.values(), expected.partitions_.values(), strict=True):
        assert (own.counts == other.counts).all()
        assert own.sets is not None or own.labels == other.labels
        assert own.moments is None or np.allclose(own.moments, other.moments)


@every_setting
def test_every_library_gives_the_same(target, settings):
    table = features(target)
    expected = new(settings).fit(table, target)
    assert list(expected.partitions_) == [name for name in table if name != target]
    assert (expected.n_bins_[[0, 1, 4, 5, 6]] > 1).all()
    for library in LIBRARIES:
        own = LIBRARIES[library](table)
        if library == "polars":
            own = own.cast({"grade": pl.Enum(table["grade"].cat.categories.tolist())})
        fitted = new(settings).fit(own, target)
        assert fitted.partitions_ == expected.partitions_
        assert as_lists(fitted.transform(own)) == as_lists(expected.transform(table))
        assert len(fitted.transform(own[:0])) == 0


@every_setting
def test_parts_and_dask_give_the_fit_in_memory(target, settings):
    table = features(target)
    expected, stream = new(settings).fit(table, target), new(settings)
    for rows in (slice(400, None), slice(0, 0), slice(0, 3), slice(3, 400)):
        stream = pickle.loads(pickle.dumps(stream.partial_fit(table[rows], target)))
    assert_same_bins(stream, expected)
    frame = dd.from_pandas(table, npartitions=3)
    distributed = cutwise.distributed.fit(new(settings), frame, target)
    assert_same_bins(distributed, expected)
    assert as_lists(expected.transform(frame).compute()) == as_lists(expected.transform(table))


def test_further_passes_count_amounts_and_times():
    table = features("spend")
    settings = {"method": "width", "encode": "mean"}
    frame = dd.from_pandas(table, npartitions=2)
    coarse = cutwise.distributed.fit(new(settings), frame, "spend", max_cells=8)
    assert_same_bins(coarse, coarse.recount(table))


@every_setting
def test_saving_reports_and_recounting(target, settings, tmp_path):
    table, path = features(target), tmp_path / "bins.json"
    fitted = new(settings).fit(table, target).name_bins("job", {0: "first"})
    cutwise.save(fitted, path)
    loaded = cutwise.load(path)
    assert loaded.partitions_ == fitted.partitions_
    assert loaded.transform(table).equals(fitted.transform(table))
    assert loaded._repr_html_() == fitted._repr_html_()
    assert_same_bins(loaded.recount(table), fitted)
    # A column with one bin has no index.
    assert np.nanmax(loaded.stability(table)["psi"]) == pytest.approx(0)
    assert loaded.stability(table.assign(job="new"))["most_changed"][0] == "unseen"


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("encode", ["ordinal", "label", "onehot"])
def test_the_inverse_lies_in_its_bin(library, encode):
    table = LIBRARIES[library](features("bad"))
    fitted = new({"encode": encode, "exclude": ["owner"]}).fit(table, "bad")
    encoded = fitted.transform(table)
    back = fitted.inverse_transform(encoded)
    assert type(back) is type(table)
    assert pa.table(back).column_names == pa.table(table).column_names
    assert as_lists(fitted.transform(back)) == as_lists(encoded)


def test_the_inverse_of_an_array_keeps_what_passed_through():
    fitted = TableDiscretizer(columns=[1], n_bins=2).fit([[0.5, 0], [0.25, 8]])
    assert fitted.inverse_transform([[0.5, 1]]).tolist() == [[0.5, 6]]


@pytest.mark.slow
def test_compare_takes_a_mixed_table():
    table = features("bad")
    data = {"customers": (table.drop(columns="bad"), table["bad"])}
    found = cutwise.study.compare(
        data, {"all": new({"encode": "woe"})}, classifier=LogisticRegression(), cv=3, progress=False
    )
    assert found.results[0].accuracy > 0.8
