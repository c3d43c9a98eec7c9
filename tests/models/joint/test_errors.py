"""A joint model refuses what it cannot fit, and names the cause."""

import numpy as np
import polars as pl
import pytest

from cutwise import JointClassifier, JointRegressor, JointSurvival, _progress
from support import planted


def with_value(kind, column, value):
    rows = planted.table(kind, 200).astype({column: float})
    rows.loc[rows[planted.role_columns(kind)[0]].idxmax(), column] = value
    return rows


@pytest.mark.parametrize("is_lazy", [False, True])
@pytest.mark.parametrize(
    ("kind", "column", "value", "message"),
    [
        ("poisson", "claims", -1, "y must be 0 or more for family=.poisson., but a row has -1"),
        ("poisson", "claims", -1e6, r"y must be 0 or more.* a row has -1e\+06"),
        ("poisson", "claims", np.nan, "y is nan"),
        ("poisson", "years", 0, "y must be 0 where exposure is 0"),
        ("poisson", "years", -1, "exposure must be 0 or more, but a row has -1"),
        ("poisson", "years", np.nan, "exposure must be 0 or more, but a row has nan"),
        ("poisson", "years", np.inf, "exposure must be .* but a row has inf"),
        ("poisson", "years", 1e-300, "exposure must be 0, or from 1e-50"),
        ("poisson", "years", 1e-17, "exposure must be at least 1e-12 of its mean wherever y is"),
        ("gamma", "cost", 0, "above 0 for family=.gamma. .family=.tweedie. takes zeros"),
        ("fraction", "share", 1.5, "from 0 to 1 for family=.fraction., but a row has 1.5"),
        ("cox", "days", -1, "the time must be 0 or more, but a row has -1"),
        ("cox", "days", np.nan, "the time must be 0 or more, but a row has nan"),
        ("cox", "died", 2, "the event must be 1 or true.* but a row has 2"),
    ],
)
def test_one_bad_row(kind, column, value, message, is_lazy):
    rows = with_value(kind, column, value)
    with pytest.raises(ValueError, match=message):
        planted.fit(kind, pl.from_pandas(rows).lazy() if is_lazy else rows)


@pytest.mark.parametrize(
    ("kind", "columns", "message"),
    [
        ("poisson", {"claims": 0}, "the target is 0 in every row"),
        ("poisson", {"claims": 0, "years": 0}, "exposure is 0 in every row"),
        ("poisson", {"years": "long"}, "years|exposure"),
        ("cox", {"died": False}, "the target has no event"),
        ("cox", {"died": "dead"}, "the event must be 1 or true.* but is text"),
        ("cox", {"days": np.timedelta64(5, "s")}, "the time must be a number, but is a date or a"),
        ("two", {"bad": np.arange(200) * 3}, "JointRegressor"),
        ("two", {"bad": "no"}, "two classes or more, but has one class: 'no'"),
        ("two", {"bad": np.linspace(0, 1, 200)}, "JointRegressor"),
        ("normal", {"margin": "wide"}, "target"),
    ],
)
def test_a_target_without_anything_to_learn(kind, columns, message):
    with pytest.raises((ValueError, TypeError), match=message):
        planted.fit(kind, planted.table(kind, 200).assign(**columns))


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"pairs": "all"}, "pairs must be"),
        ({"pairs": ("age", "job")}, "pairs must be.*list"),
        ({"pairs": [("age", "age")]}, "pairs"),
        ({"pairs": [("age", "job", "income")]}, "pairs must be"),
        ({"pairs": [("age", "jbo")]}, "pairs.*'jbo'"),
        ({"pairs": [("age", "claims")]}, "pairs.*'claims'"),
        ({"pairs": [("age", "years")]}, "pairs names the column 'years'"),
        ({"pairs": [("age", "job")], "exclude": ["job"]}, "'job', which the model leaves out"),
        ({"max_pairs": -1}, "max_pairs"),
        ({"family": "binomial"}, "family.*'binomial'"),
        ({"power": 1.2}, "power needs family=.tweedie."),
        ({"family": "tweedie", "power": 3}, "power"),
        ({"trend": {"age": "up"}}, "trend.*'up'"),
        ({"trend": {"aeg": "ascending"}}, "trend.*'aeg'"),
        ({"missing": "propagate"}, "missing"),
    ],
)
def test_bad_parameters(parameters, message):
    with pytest.raises((ValueError, TypeError), match=message):
        planted.fit("poisson", planted.table("poisson", 200), **parameters)


def test_roles_that_do_not_fit_the_table():
    rows = planted.table("poisson", 200)
    for exposure, message in (
        ("yaers", "'yaers'"),
        ("claims", "'claims' cannot be the exposure"),
        (rows.years[1:], "exposure has 199 values, but X has 200 rows"),
    ):
        with pytest.raises(ValueError, match=message):
            JointRegressor().fit(rows, "claims", exposure=exposure)
    with pytest.raises(ValueError, match="trend needs two classes"):
        JointClassifier(trend="ascending").fit(rows, "job")


def test_survival_needs_a_time_and_an_event():
    rows = planted.table("cox", 200)
    for y in ("days", rows.days, ("days", None), (None, "died")):
        with pytest.raises(TypeError, match=r"y must be \(time, event\)"):
            JointSurvival().fit(rows, y)
    with pytest.raises(TypeError, match="the time must be the name of a column"):
        JointSurvival().fit(rows, (5, "died"))
    with pytest.raises(ValueError, match=r"the event must be 1 or true"):
        JointSurvival().fit(rows, ("died", "days"))
    with pytest.raises((ValueError, TypeError), match="times"):
        planted.fit("cox", rows).predict_survival(rows, [np.nan])


def test_a_long_fit_shows_its_progress_and_a_short_one_is_silent(capsys, monkeypatch):
    monkeypatch.setattr(_progress, "_PATIENCE", 1e9)
    planted.fit("two")
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr(_progress, "_PATIENCE", 0)
    planted.fit("two")
    out, lines = capsys.readouterr()
    done, total = lines.splitlines()[-1].split()[0].split("/")
    assert (out, done) == ("", total)
