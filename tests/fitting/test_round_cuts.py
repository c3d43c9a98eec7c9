"""The cells of a model have round edges."""

import json

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import cutwise
from cutwise import JointDiscretizer, Scorecard, _core
from cutwise._bins.partition import format_number
from cutwise._kernels import effort
from cutwise._models.scorecard import estimator
from cutwise._sources.base import Source
from cutwise.reference import _kernels as twins
from support.sources import events

SEEDS = st.integers(0, 2**32 - 1)
SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "skewed": lambda rng, n: np.exp(4 * rng.normal(size=n)),
    "whole": lambda rng, n: rng.integers(300, 850, n).astype(float),
    "piled": lambda rng, n: np.maximum(rng.normal(size=n), 0).round(3),
    "apart": lambda rng, n: rng.random(n) + 1234.5 * rng.integers(0, 3, n),
}
columns = st.sampled_from(list(SHAPES))
both = pytest.mark.parametrize("kernels", [_core, twins])


def fitted(x, n_bins=64, weights=None, kernels=_core, **options):
    spec = {"method": "frequency", "n_bins": n_bins, "count": "rows", "tails": 4, "round": True}
    x = x if isinstance(x, np.ndarray) else np.array(x, dtype=float)
    target = np.zeros(len(x), "u2"), 1, weights
    return kernels.fit_columns([("x", x, [])], [json.dumps(spec | options)], target, effort(1, 0))


def cuts_of(*arguments, **options):
    return fitted(*arguments, **options)["cuts"]


@both
@pytest.mark.parametrize(
    ("x", "printed"),
    [
        ([0, 1], "1"),
        ([-1, 1], "0"),
        ([753, 754], "754"),
        ([0.2, 0.3], "0.3"),
        # As float32, the rows at 0.7 would fall below a cut there.
        ([0.6, 0.7], "0.65"),
        ([0.6, 0.71], "0.7"),
        ([-1.52, -1.497], "-1.5"),
        # Two of eight values may be passed over, but not three.
        (range(740, 756), "750"),
        (range(739, 755), "745"),
        (range(994, 1010), "1000"),
        (range(995, 1011), "1005"),
        # A pile keeps its bin to itself.
        ([97] * 20 + [*range(98, 114)], "98"),
        ([1.1e308, 1.79e308], "1.5e+308"),
        ([1.1e-300, 2.7e-300], "2e-300"),
        ([0, 5e-324], "5e-324"),
        ([1, 1 + 2**-52], "1.0000000000000002"),
        (np.float32([0.6, 0.7]), "0.7"),
        (np.float32([2.9e38, 3.4e38]), "3e+38"),
        (np.float32([1, 1 + 2**-23]), "1.0000001"),
    ],
)
def test_a_cut_is_the_roundest_number_in_its_window(kernels, x, printed):
    (cut,) = cuts_of(x, 2, kernels=kernels)
    assert format_number(cut, getattr(x, "dtype", None) == np.float32) == printed


@given(st.data(), st.sampled_from([32, 64]), st.integers(1, 5))
def test_the_twins_agree_on_any_floats(data, width, n_bins):
    values = st.floats(allow_nan=False, allow_infinity=False, width=width)
    x = np.array(data.draw(st.lists(values, min_size=1, max_size=30)), f"f{width // 8}")
    x = np.append(x, np.nextafter(x[:3], x.dtype.type(0)))
    cuts = cuts_of(x, n_bins)
    assert_array_equal(cuts, cuts_of(x, n_bins, kernels=twins))
    assert_array_equal(cuts, cuts.astype(x.dtype))
    assert len(np.unique(cuts.searchsorted(x, "right"))) == len(cuts) + 1


@given(SEEDS, columns, st.sampled_from([300, 9000]), st.sampled_from([3, 16]), st.booleans())
def test_the_twins_agree_and_count_the_rows_by_the_round_cuts(seed, shape, n, n_bins, is_narrow):
    rng = np.random.default_rng(seed)
    x = SHAPES[shape](rng, n).astype("f4" if is_narrow else "f8")
    # Over many rows, the sums of an inexact weight no longer tie at a quantile.
    weights = [None, rng.random(n), np.full(n, 0.37 if n < 1000 else 0.375)][seed % 3]
    found = fitted(x, n_bins, weights)
    assert_array_equal(found["cuts"], cuts_of(x, n_bins, weights, twins))
    assert_allclose(found["counts"], np.bincount(found["cuts"].searchsorted(x, "right"), weights))


@given(SEEDS, columns)
def test_weights_equal_repeats_in_any_order_and_no_cut_passes_over_a_quarter(seed, shape):
    rng = np.random.default_rng(seed)
    x, repeats = SHAPES[shape](rng, 5000), rng.integers(0, 5, 5000)
    rows = rng.permutation(np.repeat(x, repeats))
    found, plain = fitted(rows), fitted(rows, round=False)["counts"]
    assert_array_equal(found["cuts"], cuts_of(x, weights=repeats.astype(float)))
    moved = np.cumsum(found["counts"] - plain)[:-1]
    assert (-plain[:-1] / 4 <= moved).all()
    assert (moved <= plain[1:] / 4).all()


@given(SEEDS, st.sampled_from([300, 20_000]), st.integers(1, 4))
def test_short_decimals_keep_their_bins_as_float32(seed, n, decimals):
    x = np.random.default_rng(seed).normal(size=n).round(decimals)
    cuts = cuts_of(x)
    assert_array_equal(cuts.searchsorted(x.astype("f4"), "right"), cuts.searchsorted(x, "right"))


def loans(n_rows=6000):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: shape(rng, n_rows) for name, shape in SHAPES.items()})
    table["narrow"] = rng.normal(size=n_rows).astype("f4")
    table["flag"] = rng.integers(0, 2, n_rows)
    table["wait"] = pd.to_timedelta(rng.integers(0, 10**8, n_rows), "s")
    table["opened"] = (
        pd.Timestamp("2000-01-01") + 10 * table["wait"].sample(frac=1, random_state=0).to_numpy()
    )
    risk = (table.rank(pct=True) - 0.5).sum(axis=1)
    return table.assign(bad=events(rng, 3 * risk.to_numpy()))


def test_a_card_has_round_cuts_and_plain_joint_bins_have_midpoints():
    table = loans()
    bins = Scorecard().fit(table, "bad").discretizer_.partitions_
    assert bins["flag"].cuts.tolist() == [1]
    for name, decimals in {"normal": 2, "narrow": 2, "whole": 0}.items():
        printed = [float(bins[name].text_of(cut)) for cut in bins[name].cuts]
        assert len(printed) > 2
        assert printed == [round(cut, decimals) for cut in printed]
    assert set(pd.DatetimeIndex(bins["opened"].cuts).day) == {1}
    assert not any(bins["wait"].cuts % np.timedelta64(1, "D"))
    plain = JointDiscretizer().fit(table, "bad").partitions_
    assert plain["flag"].cuts.tolist() == [0.5]
    assert set(plain["whole"].cuts % 1) == {0.5}


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_refit_of_the_terms_has_the_round_cells_too(is_saved, tmp_path):
    table = loans(2000)
    bins = Scorecard().fit(table, "bad").discretizer_
    if is_saved:
        cutwise.save(bins, tmp_path / "bins.json")
        bins = cutwise.load(tmp_path / "bins.json")
    # Unrounded cells would move the terms by 0.02.
    for name, again in bins.recount(table, "bad").partitions_.items():
        assert_allclose(again.terms, bins.partitions_[name].terms, atol=0.005)


@pytest.mark.slow
@pytest.mark.parametrize(("max_cells", "is_weighted"), [(16, False), (300, True), (2000, False)])
def test_a_fit_in_parts_has_the_cells_of_one_in_memory(monkeypatch, max_cells, is_weighted):
    table, cells, fit_joint = loans(), [], estimator.fit_joint
    weight = "weight" if is_weighted else None
    if is_weighted:
        table["weight"] = np.random.default_rng(1).random(len(table))

    def recording(found, *others):
        cells.append(found.partitions)
        return fit_joint(found, *others)

    monkeypatch.setattr(estimator, "fit_joint", recording)
    monkeypatch.setattr(Source, "max_cells", max_cells)
    with dask.config.set(scheduler="synchronous"):
        for source in table, dd.from_pandas(table, npartitions=2):
            Scorecard().fit(source, "bad", weight)
    in_memory, in_parts = cells
    assert in_parts["normal"].coarseness
    for name, bins in in_memory.items():
        assert_array_equal(in_parts[name].cuts, bins.cuts)
        assert_allclose(in_parts[name].counts, bins.counts)
