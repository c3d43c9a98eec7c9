"""A scorecard with pair terms that were made by hand, as no fit finds them yet."""

from dataclasses import replace

import numpy as np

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
