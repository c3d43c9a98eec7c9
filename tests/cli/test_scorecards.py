import sqlite3
from contextlib import closing
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import cutwise
from cutwise._cli.app import app


@pytest.fixture
def table(shell):
    rng = np.random.default_rng(0)
    age, home = rng.integers(18, 80, 900), rng.choice(["own", "rent", "=1+1"], 900)
    risk = (45 - age) / 10 + (home == "rent")
    table = pd.DataFrame(
        {
            "id": [f"{row:04}" for row in range(900)],
            "=age": np.where(np.arange(900) % 9 == 0, np.nan, age),
            "home": home,
            "applied": pd.Timestamp("2026-01-01") + pd.to_timedelta(np.arange(900) // 10, "D"),
            "bad": (rng.logistic(size=900) < risk).astype(int),
        }
    )
    table.to_csv("loans.csv", index=False)
    return table


@pytest.fixture
def card(shell, table):
    shell.run("scorecard loans.csv -t bad -x id,applied -o card.json")
    return cutwise.load("card.json")


def read(result):
    return pd.read_csv(StringIO(result.stdout), dtype={"id": str})


@pytest.mark.slow
def test_from_a_file_to_a_card_a_report_and_sql(shell, table, card):
    expected = cutwise.Scorecard().fit(table.drop(columns=["id", "applied"]), "bad")
    assert card.table() == expected.table()
    shell.run("report card.json loans.csv --by applied --every month")
    card.report("python.html", table, by="applied", every="month")
    assert Path("report.html").read_bytes() == Path("python.html").read_bytes()
    query = shell.run("export card.json --table loans --dialect sqlite --keep id").stdout
    with closing(sqlite3.connect(":memory:")) as database:
        table.to_sql("loans", database, index=False)
        assert (pd.read_sql(query, database)["score"] == expected.points(table)).all()
    assert "points" in shell.run("show card.json").stdout
    assert read(shell.run("apply card.json loans.csv"))["home"].max() < 3


def test_flags_reach_the_card(shell, table, batch_rows):
    batch_rows(200)
    flags = "--base-points 500 --base-odds 20 --pdo 40 --no-integer-points --unseen-points worst"
    said = shell.run(
        f"scorecard loans.csv -t bad -x id -m monotonic {flags} --min-iv 0.1 -o c.json"
    )
    assert "Not on the card: 'applied', as its information value" in said.stderr
    scale = {"base_points": 500, "base_odds": 20, "pdo": 40, "integer_points": False}
    expected = cutwise.Scorecard("monotonic", **scale, unseen="worst", min_iv=0.1)
    expected.fit(table.drop(columns="id"), "bad")
    np.testing.assert_allclose(cutwise.load("c.json").table()["points"], expected.table()["points"])


def test_the_help_has_a_cards_defaults(shell):
    words = " ".join(shell.run("scorecard --help").stdout.replace("│", " ").split())
    assert "By default joint" in words
    assert "[default: (all)]" in words
    assert "By default mdlp" not in words


def test_months_keep_their_spelling_as_periods(shell, table, card):
    table.assign(month=table["applied"].dt.strftime("%Y-%m")).to_csv("new.csv", index=False)
    found = read(shell.run("monitor card.json new.csv --by month -o -"))
    assert set(found["period"]) == {"2026-01", "2026-02", "2026-03"}


@pytest.mark.parametrize("by", ["month", "home"])
def test_texts_in_parquet_give_the_periods_that_they_do_in_csv(shell, table, card, by):
    new = table.assign(month=table["applied"].dt.strftime("%Y-%m"))
    new.to_csv("new.csv", index=False)
    new.astype({by: object}).to_parquet("new.parquet")
    expected = shell.run(f"monitor card.json new.csv --by {by}").stdout
    assert shell.run(f"monitor card.json new.parquet --by {by}").stdout == expected


def test_edited_bins_are_kept(shell, table, card):
    cutwise.save(bins := card.discretizer_.set_cuts("=age", [30, 60]), "edited.json")
    shell.run("scorecard loans.csv -t bad --from-bins edited.json -o again.json")
    assert cutwise.load("again.json").table() == cutwise.Scorecard(bins).fit(table, "bad").table()
    assert "no flag may" in shell.refuse(
        "scorecard loans.csv -t bad --from-bins edited.json -m mdlp"
    )


def test_the_event_must_be_named(shell, table, card):
    line = "scorecard words.csv -t bad -x id,applied -o words.json"
    table.assign(bad=np.where(table["bad"], "Bad", "Good")).to_csv("words.csv", index=False)
    assert "'Bad' and 'Good'. Say which is the event" in shell.refuse(line)
    shell.run(f"{line} --pos-label Bad")
    assert (cutwise.load("words.json").points(table) == card.points(table)).all()
    table.astype({"bad": bool}).to_csv("words.csv", index=False)
    shell.run(line)
    assert (cutwise.load("words.json").points(table) == card.points(table)).all()


def test_scores_follow_the_rows_and_reasons_stay_text(shell, table, card, batch_rows):
    batch_rows(200)
    found = read(shell.run("score card.json loans.csv --reasons 3 --points"))
    pd.testing.assert_frame_equal(found.iloc[:, :5], pd.read_csv("loans.csv", dtype={"id": str}))
    assert (found["score"] == card.points(table)).all()
    assert (found["'=age_points"] + found["home_points"] == found["score"]).all()
    np.testing.assert_allclose(found["probability"], card.predict_proba(table)[:, 1], rtol=1e-12)
    assert set(found["reason_1"].dropna()) == {"'=age", "home"}
    shell.run("score card.json loans.csv --keep id --reasons 2 -o scores.parquet")
    found = pd.read_parquet("scores.parquet")
    assert list(found) == ["id", "score", "probability", "reason_1", "reason_2"]
    assert [list(row.dropna()) for _, row in found.iloc[:, 3:].iterrows()] == card.reasons(table)


def test_monitoring_in_batches_equals_python(shell, table, card, batch_rows):
    batch_rows(200)
    expected = card.stability(table, by="applied", every="month")
    line = "monitor card.json loans.csv --by applied --every month"
    assert shell.run(line).stdout == f"{expected}\n"
    checked = card.validate(table, by="applied", every="month")
    assert shell.run(f"{line} -t bad").stdout == f"{expected}\n\n{checked}\n"
    found = read(shell.run("monitor card.json loans.csv --by home -o -"))
    assert {*found["period"], *found["column"]} == {
        "'=1+1",
        "own",
        "rent",
        "(score)",
        "'=age",
        "home",
    }
    np.testing.assert_allclose(found["psi"], card.stability(table, by="home")["psi"])


def test_drift_sets_the_exit_status(shell, table, card):
    shell.run("monitor card.json loans.csv --max-psi 0.25")
    table.assign(home="boat").drop(columns="bad").to_csv("new.csv", index=False)
    found = CliRunner().invoke(app, ["monitor", "card.json", "new.csv", "--max-psi", "0.25"])
    assert found.exit_code == 3
    assert "PSI is above 0.25 for" in found.stderr
    assert "unseen" in found.stdout


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("scorecard loans.csv", "--target"),
        ("scorecard loans.csv -t home", "has 3 classes"),
        ("scorecard loans.csv -t bad --encode woe", "no --encode"),
        ("scorecard loans.csv -t bad -x id --pdo 0", "--pdo must be"),
        ("scorecard loans.csv -t bad -x id --unseen-points best", "--unseen-points must be"),
        ("score bins.json loans.csv", "holds bins, and no points"),
        ("score card.json scored.csv", "a column 'score' already"),
        ("score card.json loans.csv -o loans.csv", "also an input"),
        ("monitor card.json loans.csv --by month", "'month'"),
        ("monitor card.json loans.csv --by home --every month", "needs dates"),
        ("monitor card.json loans.csv -t id", "is not among the classes"),
        ("report card.json --by applied", "Name their files"),
        ("export card.json", "--table"),
    ],
)
def test_refusals(shell, table, card, line, message):
    cutwise.save(card.discretizer_, "bins.json")
    table.assign(score=1).to_csv("scored.csv", index=False)
    assert message in shell.refuse(line)


def test_the_ending_chooses_the_format_of_an_export(shell, card):
    shell.run("export card.json -o card.pmml")
    assert Path("card.pmml").read_text(encoding="utf-8") == cutwise.export.to_pmml(card)
    pytest.importorskip("onnx")
    shell.run("export card.json -o card.onnx --points")
    expected = cutwise.export.to_onnx(card, points=True).SerializeToString()
    assert Path("card.onnx").read_bytes() == expected
    assert "--table is for SQL" in shell.refuse("export card.json --table t -o card.onnx")


@pytest.mark.parametrize("flags", ["--pairs auto --max-pairs 1", "--pairs =age,HOME"])
def test_a_card_with_pairs(shell, table, flags):
    rows = table[["=age", "home"]].assign(bad=(table["=age"] < 40) == (table["home"] == "own"))
    rows.astype({"bad": int}).to_csv("paired.csv", index=False)
    shell.run(f"scorecard paired.csv -t bad {flags} -o card.json")
    found = read(shell.run("score card.json paired.csv --points --reasons 1"))
    expected = cutwise.Scorecard(pairs=[("=age", "home")]).fit(rows, "bad")
    assert (found["score"] == expected.points(rows)).all()
    assert "'=age × home" in set(found["reason_1"])
    assert (found.filter(like="_points").sum(axis=1) == found["score"]).all()
    assert "=age × home" in shell.run("show card.json").stdout
    assert "--pairs needs" in shell.refuse(f"scorecard paired.csv -t bad {flags} -m mdlp")


@pytest.mark.parametrize(("typed", "grading"), [("3", 3), ("0.01,0.1", [0.01, 0.1])])
def test_a_calibrated_card_with_grades(typed, grading, shell, loans):
    line = "scorecard loans.csv -t class --pos-label bad -c age,income"
    shell.run(f"{line} -o plain.json")
    printed = shell.run(f"{line} --event-rate 0.05 --grades {typed} -o card.json").stdout
    expected = cutwise.load("plain.json").calibrate(0.05).grades(grading)
    assert repr(expected.master_scale()) in printed
    assert repr(expected.master_scale()) in shell.run("show card.json").stdout
    shell.run("score card.json loans.csv --keep id -o scores.csv")
    scored = pd.read_csv("scores.csv")
    assert list(scored) == ["id", "score", "probability", "grade", "grade_probability"]
    assert scored["grade"].tolist() == expected.grade(loans).tolist()
    assert "Events by grade" in shell.run("monitor card.json loans.csv -t class").stdout
    assert "--grades must be" in shell.refuse(f"{line} --grades many")
    assert "--event-rate must be" in shell.refuse(f"{line} --event-rate 5")
