"""Scorecards with pairs: a fitted one, and one made by hand for tests that need known cells."""

from dataclasses import replace

import numpy as np
import pandas as pd

import cutwise
from cutwise._additive.model import Term
from cutwise._models.scorecard.scaling import scoring_bins
from support.customers import features

# The column `noise` has no term of its own, and -1 is its special value.
PAIRS = [("age", "job"), ("joined", "noise")]


def applicants():
    table = features("bad")[["job", "age", "joined", "bad"]]
    noise = np.random.default_rng(5).integers(-1, 9, len(table)).astype(float)
    return table.assign(noise=np.where(noise == 8, np.nan, noise))


def card_with_pairs(**settings):
    table, special = applicants(), {"noise": [-1]}
    scorecard = cutwise.Scorecard("mdlp", pos_label="yes", special=special, min_iv=0.03, **settings)
    card = scorecard.fit(table, "bad").card_
    assert "noise" not in card.points
    given = {
        "age": [33.0, 61.0],
        "job": [["clerk", "cook"], ["it's 100%", "司机"]],
        "joined": ["2021-03-01"],
        "noise": [2.5, 5.0],
    }
    axes = cutwise.TableDiscretizer(per_column=given, special=special, pos_label="yes")
    bins = axes.fit(table, "bad").partitions_
    terms = []
    for first, second in PAIRS:
        shape = bins[first].n_codes, bins[second].n_codes
        points = np.random.default_rng(len(terms)).integers(-40, 40, shape).astype(float)
        terms.append(Term((first, second), (bins[first], bins[second]), points))
    with_pairs = replace(
        card,
        binning=scoring_bins(scorecard.discretizer_.binning_, table.columns.drop("bad")),
        model=replace(card.model, terms=(*card.model.terms, *terms)),
        neutral={**card.neutral, **{term.name: 0.0 for term in terms}},
        best={**card.best, **{term.name: float(term.values.max()) for term in terms}},
    )
    scorecard.card_ = with_pairs
    return scorecard


def card_with_fitted_pairs(**settings):
    """Both of the `PAIRS` are planted in the target of the `applicants`."""
    X = applicants().drop(columns="bad")
    by_job = (X["age"] > 45) == X["job"].isin(["clerk", "cook"])
    by_noise = (X["joined"] > X["joined"].median()) == (X["noise"] > 3)
    risk = 4.0 * by_job + 4.0 * by_noise - 4
    y = np.random.default_rng(0).logistic(size=len(X)) < risk
    card = cutwise.Scorecard("joint", pairs=PAIRS, special={"noise": [-1]}, **settings).fit(X, y)
    assert all(" × ".join(pair) in card.card_.points for pair in PAIRS)
    return card


def planted(n_rows=4000):
    """The risk rises with `debt`, and where `x` and `home` agree, which alone tell nothing."""
    rng = np.random.default_rng(0)
    x, debt = np.tile([1.0, 2.0], n_rows // 2), rng.integers(0, 6, n_rows).astype(float)
    home = np.repeat(["own", "rent"], n_rows // 2)
    risk = np.where((x == 1) == (home == "own"), 1.5, -1.5) + 0.5 * (debt - 2.5)
    table = pd.DataFrame({"x": x, "debt": debt, "home": home, "noise": rng.normal(size=n_rows)})
    return table.assign(bad=(rng.logistic(size=n_rows) < risk).astype(int))
