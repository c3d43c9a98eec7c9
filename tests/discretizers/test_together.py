"""Chi2 and Hartemink's method, which read several columns."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.datasets import load_wine
from sklearn.metrics import mutual_info_score

import cutwise
from cutwise import TableDiscretizer
from cutwise._fitting import together
from support.catalogue import make
from support.strategies import ANY_WEIGHTS, WHOLE_WEIGHTS, samples

pytestmark = pytest.mark.filterwarnings("ignore:The weights of")

BOTH = pytest.mark.parametrize("method", ["chi2", "hartemink"])
WINE = load_wine(as_frame=True).frame
FEATURES = WINE.drop(columns="target")
DISCRETIZERS = {
    "chi2": st.builds(
        cutwise.Chi2Discretizer,
        st.sampled_from([0, 0.05, 0.3]),
        st.sampled_from([0, 0.5]),
        max_bins=st.sampled_from([None, None, 3]),
        min_bin_size=st.sampled_from([None, None, 4, 0.2]),
    ),
    "hartemink": st.builds(cutwise.HarteminkDiscretizer, st.integers(1, 4), st.integers(1, 9)),
}


@st.composite
def tables(draw, weights=ANY_WEIGHTS):
    """A hard column, and up to three with gaps that follow the class to a degree."""
    X, y, w = draw(samples("chi2", weights=weights, float32=False))
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape = len(y), draw(st.integers(0, 3))
    others = np.round(y[:, None] + rng.normal(size=shape) * rng.choice([0.3, 1, 4], shape[1]))
    others[rng.random(shape) < draw(st.sampled_from([0, 0.1]))] = np.nan
    return np.hstack([X, others]), y, w


def cuts(discretizer, *data):
    counting = clone(discretizer).set_params(weight_type="frequency")
    return [own.tolist() for own in counting.fit(*data).cuts_]


def inconsistency(codes, y):
    table = pd.crosstab([*np.asarray(codes).T], y)
    return 1 - table.max(axis=1).sum() / len(y)


@pytest.mark.slow
@BOTH
@given(data=st.data())
def test_the_twin_finds_the_same_cuts(method, data):
    discretizer, table = data.draw(DISCRETIZERS[method]), data.draw(tables())
    with cutwise.config_context(backend="numpy"):
        expected = cuts(discretizer, *table)
    assert cuts(discretizer, *table) == expected


@pytest.mark.slow
@BOTH
@given(data=st.data())
def test_only_the_rows_matter_and_not_their_order_or_names(method, data):
    discretizer, (X, y, weights) = data.draw(DISCRETIZERS[method]), data.draw(tables(WHOLE_WEIGHTS))
    rows = np.arange(len(y)).repeat(1 if weights is None else weights.astype(int))
    rows = np.random.default_rng(0).permutation(rows)
    aside = np.tile([[np.nan], [np.inf], [-77777.5]], X.shape[1])
    more = np.vstack([X[rows], aside]), np.append(-y[rows], [-y[rows[0]]] * 3)
    discretizer.set_params(special=[-77777.5])
    assert cuts(discretizer, *more) == cuts(discretizer, X, y, weights)


@BOTH
@given(data=st.data())
def test_counts_match_the_codes(method, data):
    X, y, weights = data.draw(tables())
    fitted = data.draw(DISCRETIZERS[method]).fit(X, y, weights)
    for own, codes in zip(fitted.partitions_.values(), fitted.transform(X).T, strict=True):
        assert own.counts.sum(axis=1) == pytest.approx(np.bincount(codes, weights, own.n_bins + 1))


@BOTH
def test_units_and_threads_change_no_bin(method):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 3, 8000)
    X = rng.normal(size=(8000, 3)) + 3 * y[:, None]
    expected = make(method, n_jobs=1).fit_transform(X, y)
    assert_array_equal(make(method, n_jobs=3).fit_transform(X * 1e-200, y), expected)


@pytest.mark.parametrize("limit", [0, 0.02, 0.05, 0.2])
def test_chi2_keeps_within_its_limit(limit):
    codes = make("chi2", max_inconsistency=limit).fit_transform(FEATURES, WINE.target)
    assert inconsistency(codes, WINE.target) <= limit
    assert (codes.max(axis=0) == 0).any()


def test_chi2_keeps_columns_that_matter_only_together_and_drops_the_rest():
    X = np.random.default_rng(0).integers(0, 2, (400, 4))
    assert cuts(make("chi2"), X, X[:, 1] ^ X[:, 3]) == [[], [0.5], [], [0.5]]


def test_chi2_keeps_its_limits_on_bins():
    fitted = make("chi2", max_inconsistency=0, max_bins=3, min_bin_size=30)
    for own in fitted.fit(FEATURES, WINE.target).partitions_.values():
        assert own.n_bins <= 3
        assert own.counts[: own.n_bins].sum(axis=1).min() >= 30


def test_chi2_keeps_no_more_bins_than_a_column_can_have():
    X, y = np.arange(100_100)[:, None], np.arange(100_100) % 2
    assert make("chi2", max_inconsistency=0).fit(X, y).n_bins_.tolist() == [100_000]


def test_hartemink_keeps_more_information_than_equal_frequency():
    def information(method):
        codes = make(method, n_bins=3).fit_transform(FEATURES).T
        return sum(mutual_info_score(a, b) for at, a in enumerate(codes) for b in codes[:at])

    assert information("hartemink") > information("frequency")


def test_hartemink_on_a_lone_column_gives_bins_of_like_weight():
    assert cuts(make("hartemink", n_bins=5), np.arange(100)[:, None]) == [[19.5, 39.5, 59.5, 79.5]]


def test_hartemink_takes_a_number_of_bins_for_each_column():
    table = TableDiscretizer("hartemink", per_column={"ash": {"n_bins": 25}, "hue": {"n_bins": 2}})
    found = table.fit(FEATURES).partitions_
    assert [found[name].n_bins for name in ("ash", "hue", "proline")] == [25, 2, 3]


@BOTH
def test_a_table_takes_the_columns_of_one_method_together(method):
    expected = make(method).fit(FEATURES.drop(columns="ash"), WINE.target).partitions_
    table = TableDiscretizer(method, per_column={"ash": "mdlp", "alcohol": method})
    found = table.fit(WINE, "target").partitions_
    assert {name: found[name] for name in expected} == expected


@BOTH
def test_categories_and_times_take_part(method):
    day = np.arange(200)
    late = np.where(day >= 160, "late", "early")
    frame = pd.DataFrame(
        {"kind": late, "when": pd.Timestamp("2024-01-01") + day * pd.Timedelta("1D")}
    )
    fitted = TableDiscretizer(method, columns=list(frame), n_bins=2).fit(frame, late)
    assert list(fitted.partitions_["when"].cuts) == [np.datetime64("2024-06-09")]
    assert fitted.partitions_["kind"].n_bins == {"chi2": 1, "hartemink": 2}[method]


@BOTH
def test_a_fit_on_parts_equals_the_fit_in_memory(method):
    frame = WINE.assign(weight=np.arange(len(WINE)) % 3, ash=WINE.ash.mask(WINE.hue > 1.2))
    expected = make(method).fit(frame[FEATURES.columns], frame.target, frame.weight)
    parts = dd.from_pandas(frame, npartitions=5)
    fitted = cutwise.distributed.fit(make(method), parts, "target", "weight")
    assert fitted.partitions_ == expected.partitions_


@pytest.mark.parametrize("max_cells", [2, 3000])
def test_hartemink_on_parts_is_exact_with_more_values_than_cells(max_cells):
    noise = np.random.default_rng(0).normal(size=(4, 20_000))
    a, b, c, d = noise + noise[0]
    columns = {"a": a, "b": np.exp(9 * b).astype(np.float32), "c": np.where(c > 3, c, 0)}
    frame = pd.DataFrame(columns | {"d": pd.to_timedelta(d, "D")})
    table, parts = TableDiscretizer("hartemink", kinds="all"), dd.from_pandas(frame, npartitions=2)
    fitted = cutwise.distributed.fit(clone(table), parts, max_cells=max_cells)
    assert [own.tolist() for own in fitted.cuts_] == cuts(table, frame)


@BOTH
def test_a_saved_fit_keeps_its_bins(method, tmp_path):
    fitted = make(method).fit(FEATURES, WINE.target)
    cutwise.save(fitted, tmp_path / "bins.json")
    loaded = cutwise.load(tmp_path / "bins.json")
    assert (loaded.get_params(), loaded.partitions_) == (fitted.get_params(), fitted.partitions_)


@BOTH
def test_folds_see_the_columns_that_are_not_cross_fitted(method):
    X, y = FEATURES[["hue", "proline"]], WINE.target
    mixed = TableDiscretizer(method, per_column={"hue": {"encode": "mean"}}, cv=3)
    alike = TableDiscretizer(method, encode="mean", cv=3)
    assert_array_equal(mixed.fit_transform(X, y).hue, alike.fit_transform(X, y).hue)


@BOTH
def test_what_needs_one_column_or_one_pass_is_refused(method):
    assert not hasattr(make(method), "partial_fit")
    with pytest.raises(ValueError, match=f'cannot fit "{method}", which reads the rows twice'):
        TableDiscretizer(method).partial_fit(WINE, "target")
    with pytest.raises(TypeError, match="discretizers of one column"):
        make("fuzzy-cut", discretizer=method).fit(FEATURES, WINE.target)


def test_sizes_and_disagreements_are_refused(monkeypatch):
    with pytest.raises(ValueError, match="7,020 bins in 351 columns"):
        make("hartemink").fit(np.tile(np.arange(20)[:, None], 351))
    with pytest.raises(ValueError, match="share one max_inconsistency"):
        TableDiscretizer("chi2", per_column={"ash": {"max_inconsistency": 0}}).fit(WINE, "target")
    monkeypatch.setattr(together, "MAX_GATHERED_VALUES", 1000)
    with pytest.raises(ValueError, match="limit of 1,000 values"):
        cutwise.distributed.fit(make("chi2"), dd.from_pandas(WINE, npartitions=5), "target")
