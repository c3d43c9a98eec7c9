"""What every export must do for a scorecard."""

from dataclasses import replace
from functools import cache

import numpy as np
import pyarrow as pa
import pytest

from cutwise import FixedDiscretizer, Scorecard, TableDiscretizer
from cutwise._additive.card import Card, Scale
from export.export_suite import ODD_TEXTS, assert_same


def card_with(names, points, pdo=20):
    """Each column is cut at 0, and has a row of points: below, above and missing."""
    table = pa.table({name: [-1.0, 1.0, None] for name in names})
    binning = TableDiscretizer(FixedDiscretizer([0])).fit(table, [0, 1, 0])._binning()
    partitions = {
        name: replace(bins, terms=np.reshape(row, (3, 1)))
        for (name, bins), row in zip(binning.partitions.items(), points, strict=True)
    }
    binning = binning.with_partitions(partitions).encoded_as("effect")
    best = {name: float(max(row)) for name, row in zip(names, points, strict=True)}
    return Card(binning, Scale(600, 50, pdo), dict.fromkeys(names, 0.0), "neutral", best)


def assert_scores(found, expected):
    """Engines may differ in the last digits of an exponential, but not in a sum."""
    probability, wanted = found.pop("probability"), expected.pop("probability")
    np.testing.assert_allclose(probability, wanted, rtol=1e-12, atol=1e-300)
    assert_same(found, expected)


def check_random_card(engine, names, is_integer, **options):
    rng = np.random.default_rng(0)
    points = rng.normal(500, 100, (len(names), 3)) / len(names)
    points = (points * 10).round() if is_integer else points
    codes = rng.integers(0, 3, (len(names), 8))
    table = pa.table(dict(zip(names, np.array([-1.0, 0.0, np.nan])[codes], strict=True)))
    by_column = np.take_along_axis(points, codes, axis=1)
    score = by_column.cumsum(axis=0)[-1]
    expected = {"score": score, "probability": 1 / (1 + 50 * 2 ** ((score - 600) / 20))}
    if options.get("points"):
        expected |= {
            f"{name}_points": values for name, values in zip(names, by_column, strict=True)
        }
    assert_scores(engine(card_with(names, points), table, **options), expected)


@cache
def fitted_card(route):
    """A scorecard of every kind of column, and rows on every cut and outside the bins."""
    rng = np.random.default_rng(0)
    bad = rng.random(1500) < 0.3
    debt = np.where(rng.random(1500) < 0.1, -1, rng.gamma(2 + bad))
    job = np.array(["clerk", "self", "it's", "?", None])[rng.binomial(4, 0.35 + 0.25 * bad)]
    table = pa.table(
        {
            "age": pa.array(rng.normal(45 - 8 * bad, 9), mask=rng.random(1500) < 0.1 + 0.1 * bad),
            "debt": debt.astype(np.float32),
            "job": job,
            "since": rng.normal(19_000 + 300 * bad, 400).astype(np.int64).view("M8[D]"),
        }
    )
    special = {"debt": [-1], "job": ["?"]}
    bins = TableDiscretizer("monotonic", kinds="all", max_bins=4, special=special)
    if route == "edited":
        bins = bins.fit(table, bad).merge_bins("age", [1, "missing"])
        bins = bins.merge_bins("job", ["missing", "special ?"]).merge_bins(
            "debt", [0, "special -1"]
        )
    options = {"edited": {"unseen": "worst"}, "unrounded": {"integer_points": False}}
    card = Scorecard(None if route == "joint" else bins, **options.get(route, {})).fit(table, bad)
    columns = {"job": ["clerk", "self", "it's", "?", None, "new"]}
    for name in ("age", "debt", "since"):
        cuts = card.discretizer_.partitions_[name].cuts
        cuts = cuts.astype({"age": float, "debt": np.float32, "since": "M8[D]"}[name])
        before = cuts - 1 if name == "since" else np.nextafter(cuts, -np.inf)
        columns[name] = [*cuts.tolist(), *before.tolist(), None]
        if name != "since":
            columns[name].append(-1.0)
    probes = pa.table({name: (values * 40)[:40] for name, values in columns.items()})
    probes = probes.select(table.column_names).cast(table.schema)
    return card, pa.concat_tables([table[:30], probes])


ROUTES = ["joint", "unrounded", "edited"]


class ScoresSuite:
    @pytest.mark.parametrize("route", ROUTES)
    def test_a_fitted_scorecard(self, engine, route):
        card, table = fitted_card(route)
        table = engine.stored(table)
        expected = {"score": card.points(table), "probability": card.predict_proba(table)[:, 1]}
        by_column = card.points(table, by_column=True)
        expected |= {f"{name}_points": values for name, values in by_column.items()}
        assert len(by_column) == 4
        assert_scores(engine(card, table, points=True), expected)

    @pytest.mark.parametrize("is_integer", [True, False])
    def test_a_card_keeps_names_as_text(self, engine, is_integer):
        names = [name for name in ODD_TEXTS if name != "*" or engine.adds_two_patterns]
        check_random_card(engine, names, is_integer, points=True)

    def test_a_wide_card_adds_from_left_to_right(self, engine):
        check_random_card(engine, [f"x{at}" for at in range(engine.widest_card)], False)

    def test_a_card_with_long_names(self, engine):
        check_random_card(engine, ["é" * 30 + end for end in "ab"], True)

    def test_extreme_scores_have_a_probability(self, engine):
        card = card_with(["x"], [[-1e10, 1e10, 600]])
        expected = {"score": [-1e10, 1e10, 600], "probability": [1, 0, 1 / 51]}
        assert_scores(engine(card, pa.table({"x": [-1.0, 1.0, None]})), expected)

    def test_a_table_that_was_scored_before(self, engine):
        card = card_with(["x"], [[580, 620, 600]])
        old = dict.fromkeys(["score", "probability", "x_points"], (0.5,))
        kept, options = ({"id": [7]}, {"keep": ["id"]}) if engine.keeps else ({}, {})
        found = engine(card, pa.table({**old, "x": [1.0], "id": [7]}), points=True, **options)
        expected = {**kept, "score": [620], "probability": [1 / 101], "x_points": [620]}
        assert list(found) == list(expected)
        assert_scores(found, expected)
