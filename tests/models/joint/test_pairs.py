"""Pairs of columns, and the constraints that must hold for all terms together."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit

from cutwise import JointClassifier, JointRegressor
from cutwise._fitting import terms
from support import planted
from support.planted import crisp_and_fuzzy, every_kind, main_kinds, pairs_of

AGE_AND_JOB = frozenset(["age", "job"])


def uniform(n_rows, n_columns, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        random.uniform(-1, 1, (n_rows, n_columns)), columns=list("abcdefgh")[:n_columns]
    )


def noisy(amounts):
    return amounts + np.random.default_rng(9).normal(0, 0.3, len(amounts))


@every_kind
@crisp_and_fuzzy
def test_the_planted_pair_is_found(kind, fuzzy):
    assert AGE_AND_JOB in pairs_of(planted.fit(kind, fuzzy=fuzzy))


@crisp_and_fuzzy
def test_a_pair_without_main_effects_is_found(fuzzy):
    X, new = uniform(3000, 8), uniform(1000, 8, seed=1)
    model = JointClassifier(fuzzy=fuzzy).fit(X, noisy(X.c * X.f * 5) > 0)
    assert model.terms_[0].columns == ("c", "f")
    assert model.score(new, new.c * new.f > 0) > 0.9


@main_kinds
def test_named_pairs_are_the_only_ones(kind):
    assert pairs_of(planted.fit(kind, pairs=[("job", "age"), ("age", "job")])) == {AGE_AND_JOB}
    assert pairs_of(planted.fit(kind, pairs=[(0, 2)])) == {AGE_AND_JOB}
    assert AGE_AND_JOB not in pairs_of(planted.fit(kind, pairs=[("age", "income")]))
    for none in ({"pairs": None}, {"pairs": []}, {"max_pairs": 0}):
        assert not pairs_of(planted.fit(kind, **none))


@pytest.mark.parametrize("max_pairs", [1, 2, 4])
def test_max_pairs_keeps_the_strongest(max_pairs):
    X = uniform(3000, 8)
    y = noisy(8 * X.a * X.b + 4 * X.c * X.d + 2 * X.e * X.f + X.g * X.h)
    expected = set(map(frozenset, ["ab", "cd", "ef", "gh"][:max_pairs]))
    assert pairs_of(JointRegressor(max_pairs=max_pairs).fit(X, y)) == expected


def follows(trend, curves):
    """Whether every row of ``curves`` does, all in the same direction."""
    steps = np.diff(curves)
    rises, falls = steps > 1e-9, steps < -1e-9
    holds = {
        "ascending": not falls.any(),
        "descending": not rises.any(),
        "peak": not (np.maximum.accumulate(falls, axis=1) & rises).any(),
        "valley": not (np.maximum.accumulate(rises, axis=1) & falls).any(),
    }
    holds["auto"] = holds["ascending"] or holds["descending"]
    holds["unimodal"] = holds["peak"] or holds["valley"]
    return holds[trend]


def curves_along(model, column, rows):
    grid = np.linspace(-1.2, 1.2, 97)
    crossed = rows.loc[rows.index.repeat(len(grid))].assign(**{column: np.tile(grid, len(rows))})
    return planted.scores(model, crossed).reshape(len(rows), -1)


@crisp_and_fuzzy
@pytest.mark.parametrize("setting", ["found", "named", "given cuts", "classes", "edited"])
@pytest.mark.parametrize("trend", ["ascending", "descending", "auto", "peak", "valley", "unimodal"])
def test_a_trend_holds_for_the_whole_model(trend, setting, fuzzy):
    X, new = uniform(3000, 4), uniform(150, 4, seed=1)
    X.loc[::9, "b"] = X.loc[::11, "a"] = new.loc[::5, "b"] = new.loc[::7, "c"] = np.nan
    X["d"], new["d"] = pd.cut(X.d, 3, labels=False).astype(str), np.resize(list("0123"), 150)
    a, b = X.a.fillna(0), X.b.fillna(0.5)
    shape = {"descending": -a, "peak": -2 * a**2, "valley": 2 * a**2}.get(trend, a)
    y = noisy(shape * (2 + 3 * b + 2 * (X.d == "1")) + 2 * np.sin(4 * a) * X.c + b)
    estimator = JointClassifier if setting == "classes" else JointRegressor
    y = y > y.median() if setting == "classes" else y
    model = estimator(trend={"a": trend, "b": "ascending"}, fuzzy=fuzzy)
    if setting == "named":
        model.set_params(pairs=[("a", "b"), ("c", "a"), ("a", "d")])
    if setting == "given cuts":
        model.set_params(per_column={"a": [-0.7, -0.3, 0, 0.3, 0.7]})
    model.fit(X, y)
    if setting == "edited":
        model = model.set_cuts("a", [-0.7, -0.3, 0, 0.3, 0.7], X, y)
    curves = curves_along(model, "a", new)
    assert any("a" in pair for pair in pairs_of(model))
    assert np.ptp(curves, axis=1).max() > 1
    assert follows(trend, curves)
    assert follows("ascending", curves_along(model, "b", new))


def test_a_trend_holds_for_times_and_ordered_categories():
    rows = planted.table("poisson")
    model = planted.fit("poisson", trend={"grade": "descending", "since": "descending"})
    by_grade = [model.predict(rows.assign(grade=grade)) for grade in "DCBA"]
    by_time = [model.predict(rows.assign(since=day)) for day in pd.date_range("2020", "2022", 9)]
    assert follows("descending", np.transpose(by_grade))
    assert follows("descending", np.transpose(by_time))


@main_kinds
@crisp_and_fuzzy
def test_sizes_hold_in_every_term(kind, fuzzy):
    few, large = (
        planted.fit(kind, fuzzy=fuzzy, **s) for s in ({"max_bins": 2}, {"min_bin_size": 0.2})
    )
    assert AGE_AND_JOB in pairs_of(few) & pairs_of(large)
    assert max(bins.n_bins for term in few.terms_ for bins in term.bins) == 2
    for term in large.terms_:
        for axis, bins in enumerate(term.bins):
            sizes = np.moveaxis(term.weights, axis, 0).reshape(len(bins.counts), -1).sum(axis=1)
            assert sizes[: bins.n_bins].min() >= 0.2 * sizes[: bins.n_bins].sum() - 1e-9, (
                term.columns
            )


@main_kinds
@crisp_and_fuzzy
def test_given_bins_bind_the_pairs(kind, fuzzy):
    given = {"age": [30, 41.5, 60], "job": [["clerk"], ["pilot"], ["cook", "nurse"]]}
    model, rows = planted.fit(kind, per_column=given, fuzzy=fuzzy), planted.table(kind)
    assert AGE_AND_JOB in pairs_of(model)
    assert model.partitions_["age"].cuts.tolist() == given["age"]
    alike = rows.assign(
        age=np.array([0, 30, 41.5, 99])[np.digitize(rows.age, given["age"])],
        job=rows.job.replace("cook", "nurse"),
    )
    assert_allclose(planted.scores(model, alike), planted.scores(model, rows))


@main_kinds
@crisp_and_fuzzy
def test_merged_missing_values_count_as_some_ordinary_value(kind, fuzzy):
    rows = planted.table(kind)
    rows.loc[(rows.age < 30) & (rows.index % 2 == 0), "age"] = np.nan
    model = planted.fit(kind, rows, missing="merge", fuzzy=fuzzy)
    assert AGE_AND_JOB in pairs_of(model)
    for fitted in (model, model.recount(rows)):
        missing = planted.scores(fitted, rows[:40].assign(age=np.nan))
        ordinary = (planted.scores(fitted, rows[:40].assign(age=age)) for age in range(18, 80))
        assert any(np.allclose(missing, scores) for scores in ordinary)


@every_kind
@crisp_and_fuzzy
def test_the_parts_sum_to_the_prediction(kind, fuzzy):
    rows, model = planted.table(kind), planted.fit(kind, fuzzy=fuzzy)
    parts = model.explain(rows).to_numpy().reshape(len(rows), len(model.terms_), -1)
    sums = np.squeeze(parts.sum(axis=1) + model.intercept_)
    if kind in ("two", "three"):
        assert_allclose(sums, model.decision_function(rows), atol=1e-12)
    else:
        link = {"normal": np.positive, "cox": np.positive, "fraction": expit}.get(kind, np.exp)
        assert_allclose(link(sums), model.predict(rows), atol=1e-12)
    exposure = rows.years if "years" in rows else None
    assert_allclose(np.average(parts, axis=0, weights=exposure), 0, atol=1e-9)


def test_a_fuzzy_model_has_no_jumps():
    X = uniform(3000, 3)
    model = JointRegressor(fuzzy=True).fit(X, noisy(np.sin(3 * X.a) + 2 * X.a * X.b + (X.c > 0)))
    assert frozenset("ab") in pairs_of(model)
    line = np.linspace(-1.5, 1.5, 30_001)
    path = model.predict(pd.DataFrame({"a": line, "b": -line / 2, "c": line}))
    assert np.abs(np.diff(path)).max() < 0.01 < 1 < np.ptp(path)


def test_the_size_counts_the_cells_that_hold_rows():
    X = pd.DataFrame(list(combinations(range(3), 2)) * 200, columns=["a", "b"])
    given = {"a": [1, 50], "b": [2]}
    model = JointRegressor(None, per_column=given).fit(X, noisy(X.a + 2.0 * X.b))
    assert model.n_cells_ == 4
    rows, model = planted.table("two"), planted.fit("two")
    assert model.n_cells_ == model.explain(rows).nunique().sum()


@main_kinds
@crisp_and_fuzzy
@pytest.mark.parametrize("missing", ["bin", "merge"])
def test_moving_a_grids_means_changes_no_prediction(kind, fuzzy, missing, monkeypatch):
    rows = planted.table(kind)
    rows.loc[::13, "age"], rows.loc[::17, "job"] = np.nan, None
    moved = planted.fit(kind, rows, fuzzy=fuzzy, missing=missing)
    monkeypatch.setattr(terms, "_with_means_moved", lambda pair, axis, main: (pair, main))
    unmoved = planted.fit(kind, rows, fuzzy=fuzzy, missing=missing)
    new = rows.assign(age=rows.age.to_numpy()[::-1] * 1.3 - 10)
    assert AGE_AND_JOB in pairs_of(moved)
    assert_allclose(planted.scores(moved, new), planted.scores(unmoved, new), atol=1e-8)
