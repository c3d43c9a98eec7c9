"""What every export must do for a scorecard."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import cache

import numpy as np
import pyarrow as pa
import pytest
from sklearn.base import clone

from cutwise import FixedDiscretizer, Scorecard, TableDiscretizer
from cutwise._additive.card import Card, Scale
from cutwise._additive.family import Binomial
from cutwise._additive.grades import Grades
from cutwise._additive.model import AdditiveModel, Term
from cutwise._binning.binning import binning_of
from export.export_suite import ODD_TEXTS, assert_same, transformed
from support.pairs import applicants, card_with_pairs


def card_of_terms(columns, terms, pdo=20):
    """``columns`` is a fitted discretizer, whose bins say what each column refuses."""
    model = AdditiveModel(tuple(terms), np.zeros(1), Binomial((0, 1), 1))
    best = {term.name: float(term.values.max()) for term in terms}
    neutral = dict.fromkeys(best, 0.0)
    return Card(binning_of(columns), model, Scale(600, 50, pdo), neutral, "neutral", best)


def card_with(names, points, pdo=20):
    """Each column is cut at 0, and has a row of points: below, above and missing."""
    table = pa.table({name: [-1.0, 1.0, None] for name in names})
    fitted = TableDiscretizer(FixedDiscretizer([0])).fit(table, [0, 1, 0])
    terms = [
        Term((name,), (bins,), np.array(row, float))
        for (name, bins), row in zip(fitted.partitions_.items(), points, strict=True)
    ]
    return card_of_terms(fitted, terms, pdo)


def pair_over(axes):
    """A term over the two columns of a fitted discretizer. No two cells have the same points."""
    shape = [bins.n_codes for bins in axes.partitions_.values()]
    points = np.random.default_rng(0).normal(600, 50, shape)
    return Term(tuple(axes.partitions_), tuple(axes.partitions_.values()), points)


def check_pair(engine, axes, table, columns=None):
    """The card has just the pair, whose points are looked up by the codes of ``transform``."""
    pair = pair_over(axes)
    table = engine.stored(table)
    first, second = transformed(axes, table).values()
    score = pair.values[first, second]
    expected = {"score": score, "probability": 1 / (1 + 50 * 2 ** ((score - 600) / 20))}
    assert_scores(engine(card_of_terms(columns or axes, [pair]), table), expected)


def every_combination(**columns):
    first, second = map(pa.array, columns.values())
    rows, others = np.divmod(np.arange(len(first) * len(second)), len(second))
    return pa.table([first.take(rows), second.take(others)], names=list(columns))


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


@cache
def fitted_card_with_pairs():
    """Its rows are some of training, and others on the pairs' cuts and outside their bins."""
    table = pa.table(applicants().drop(columns="bad")).replace_schema_metadata()
    table = table.cast(table.schema.set(0, pa.field("job", pa.string())))
    cut = datetime(2021, 3, 1)
    by_job = every_combination(
        job=["clerk", "司机", "nurse", "pilot", None], age=[32.9, 33.0, 60.9, 61.0, None]
    )
    by_noise = every_combination(
        joined=[
            cut - timedelta(microseconds=1),
            cut,
            cut - timedelta(900),
            cut + timedelta(1),
            None,
        ],
        noise=[2.4, 2.5, 5.0, -1.0, None],
    )
    probes = pa.table(by_job.to_pydict() | by_noise.to_pydict())
    probes = probes.select(table.column_names).cast(table.schema)
    return card_with_pairs(), pa.concat_tables([table[:50], probes])


def card_and_rows(route):
    return fitted_card_with_pairs() if route == "pairs" else fitted_card(route)


ROUTES = ["joint", "unrounded", "edited", "pairs"]


class ScoresSuite:
    @pytest.mark.parametrize("route", ROUTES)
    def test_a_fitted_scorecard(self, engine, route):
        card, table = card_and_rows(route)
        table = engine.stored(table)
        expected = {"score": card.points(table), "probability": card.predict_proba(table)[:, 1]}
        by_column = card.points(table, by_column=True)
        expected |= {f"{name}_points": values for name, values in by_column.items()}
        assert len(by_column) >= 4
        assert_scores(engine(card, table, points=True), expected)

    @pytest.mark.parametrize("route", ["joint", "unrounded"])
    def test_a_calibrated_scorecard_with_grades(self, engine, route):
        card, table = card_and_rows(route)
        card, table = card.calibrate(0.02).grades(20), engine.stored(table)
        expected = {"score": card.points(table), "probability": card.predict_proba(table)[:, 1]}
        expected["grade"] = grade = card.grade(table)
        expected["grade_probability"] = card.master_scale()["probability"][grade - 1]
        assert route != "joint" or np.isin(expected["score"], card.card_.grades.cuts).any()
        assert_scores(engine(card, table), expected)

    def test_a_column_may_be_called_grade(self, engine):
        grades = Grades(np.array([15.0]), np.array([0.5, 0.25]), np.ones((2, 2)))
        card = replace(card_with(["grade"], [[10, 20, 15]]), grades=grades)
        found = engine(card, pa.table({"grade": [-1.0, 1.0, None]}))
        assert list(found.get("grade", found.get("grade_card"))) == [2, 1, 1]
        assert list(found["grade_probability"]) == [0.5, 0.25, 0.25]

    @pytest.mark.parametrize("missing", ["bin", "merge"])
    def test_a_pair_of_levels_and_times(self, engine, missing):
        days = np.array(["2024-01-01", "2024-01-02", "2024-01-03", "NaT"], "M8[D]")
        training = every_combination(job=["a", "b", "c", "?", None], day=days)
        given = {"job": [["a", "c"]], "day": days[2:3]}
        special = {"job": ["?"], "day": days[:1]}
        axes = TableDiscretizer(per_column=given, special=special, missing=missing).fit(training)
        jobs = ["a", "b", "c", "?", "new", None, " B" if engine.matches_twins else "b"]
        check_pair(engine, axes, every_combination(job=jobs, day=days))

    def test_a_pair_of_many_cells(self, engine):
        cuts = np.arange(50) / 8
        values = [*cuts[::7], *(cuts[3::7] - 0.01), -1.0, np.inf, np.nan, None]
        table = every_combination(a=values, b=pa.array(values[::2], pa.float32()))
        axes = TableDiscretizer(FixedDiscretizer(cuts), special=[-1]).fit(table)
        check_pair(engine, axes, table)

    def test_a_column_refuses_the_same_in_a_pair(self, engine):
        known = every_combination(job=["a", "b", "c"], age=[1.0, 3.0])
        given = {"job": [["a"]], "age": [2]}
        strict = TableDiscretizer(per_column=given, missing="error", unseen="error")
        columns = clone(strict).fit(known)
        # A level that only the pair lacks has a cell, whatever the pair's own policy.
        axes = TableDiscretizer(per_column=given).fit(known[:4])
        check_pair(engine, axes, known, columns)
        card = card_of_terms(columns, [pair_over(strict.fit(known[:4]))])
        assert len(engine(card, known)["score"]) == len(known)
        for fault, job, age in [("unseen", "new", 1.0), ("missing", "a", np.nan)]:
            with pytest.raises(Exception, match=engine.refusals[fault]):
                engine(card, pa.table({"job": ["a", job], "age": [1.0, age]}))

    @pytest.mark.parametrize("is_integer", [True, False])
    def test_a_card_keeps_names_as_text(self, engine, is_integer):
        names = [name for name in ODD_TEXTS if name != "*" or engine.adds_two_patterns]
        check_random_card(engine, names, is_integer, points=True)

    @pytest.mark.slow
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
