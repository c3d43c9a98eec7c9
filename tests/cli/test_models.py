from io import StringIO
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest

import cutwise
from cutwise import JointClassifier, JointRegressor, JointSurvival

FEATURES = ["=age", "job", "hour"]


@pytest.fixture
def table(shell):
    """Each target has an effect of age, and a strong pair of job and hour."""
    rng, n_rows = np.random.default_rng(0), 900
    age, hour = rng.integers(18, 80, n_rows), rng.integers(0, 8, n_rows)
    job = rng.choice(["clerk", "cook", "nurse"], n_rows)
    effect = 1.5 * (age < 40) + 3 * ((job == "cook") == (hour < 4)) - 2
    years, wait = rng.uniform(0.1, 2, n_rows).round(2), rng.exponential(100 / np.exp(effect))
    table = pd.DataFrame(
        {
            "id": [f"{row:04}" for row in range(n_rows)],
            "=age": np.where(np.arange(n_rows) % 9 == 0, np.nan, age),
            "job": job,
            "hour": hour,
            "w": rng.uniform(0.5, 2, n_rows).round(2),
            "bad": np.where(rng.logistic(size=n_rows) < effect, "=yes", "no"),
            "grade": np.array(["-low", "mid", "top"])[
                np.digitize(effect + rng.normal(size=n_rows), [-1, 1])
            ],
            "cost": (20 + effect + rng.normal(size=n_rows)).round(2),
            "years": years,
            "claims": rng.poisson(years * np.exp(effect / 2)),
            "days": wait.clip(0, 200).round(1),
            "died": wait < 200,
        }
    )
    table.to_csv("all.csv", index=False)
    return table


def fit(shell, rows, flags, name="rows.csv"):
    if name.endswith(".csv"):
        rows.to_csv(name, index=False)
    else:
        rows.to_parquet(name)
    said = shell.run(f"model {name} {flags} -o model.json")
    model = cutwise.load("model.json")
    assert said.stdout == f"{model}\n"
    return model


def assert_same(found, expected, rows):
    assert type(found) is type(expected)
    assert [term.columns for term in found.terms_] == [term.columns for term in expected.terms_]
    np.testing.assert_allclose(found.intercept_, expected.intercept_, atol=1e-8)
    np.testing.assert_allclose(found.explain(rows), expected.explain(rows), atol=1e-8)


def read(result):
    return pd.read_csv(StringIO(result.stdout), dtype={"id": str})


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize(
    ("roles", "flags", "in_python"),
    [
        (["bad"], "-t bad", lambda rows: JointClassifier().fit(rows, "bad")),
        (["died"], "-t died", lambda rows: JointClassifier().fit(rows, "died")),
        (
            ["died"],
            "-t died --family fraction",
            lambda rows: JointRegressor(family="fraction").fit(rows, "died"),
        ),
        (["grade"], "-t grade", lambda rows: JointClassifier().fit(rows, "grade")),
        (["cost", "w"], "-t cost -w w", lambda rows: JointRegressor().fit(rows, "cost", "w")),
        (
            ["years", "claims"],
            "-t claims --exposure YEARS",
            lambda rows: JointRegressor().fit(rows, "claims", exposure="years"),
        ),
        (
            ["days", "died"],
            "--time days --event died",
            lambda rows: JointSurvival().fit(rows, ("days", "died")),
        ),
    ],
    ids=["two", "booleans", "shares", "three", "amounts", "rates", "survival"],
)
def test_files_in_parts_give_pythons_model(shell, table, batch_rows, name, roles, flags, in_python):
    batch_rows(400)
    rows = table[["id", *FEATURES, *roles]]
    found, expected = fit(shell, rows, flags, name), in_python(rows)
    assert_same(found, expected, rows)
    assert str(found) == str(expected)


@pytest.mark.parametrize(
    ("flags", "parameters"),
    [
        ("--pairs none --fuzzy", {"pairs": None, "fuzzy": True}),
        (
            "--pairs =AGE,job --pairs job,hour --max-bins 2 --min-bin-size 50 --missing merge",
            {"pairs": [("=age", "job"), ("job", "hour")]}
            | {"max_bins": 2, "min_bin_size": 50, "missing": "merge"},
        ),
        (
            "--max-pairs 0 --family tweedie --power 1.2 --penalty 2 --unseen error",
            {"max_pairs": 0, "family": "tweedie", "power": 1.2, "penalty": 2, "unseen": "error"},
        ),
        ("--trend ascending", {"trend": "ascending"}),
        ("--trend =age=peak", {"trend": {"=age": "peak"}}),
        (
            "--trend ascending --trend =age=descending",
            {"trend": {"=age": "descending", "job": "ascending", "hour": "ascending"}},
        ),
        (
            "--cuts =age=30,60 --cuts job=clerk,cook --special hour=0",
            {
                "per_column": {"=age": [30, 60], "job": [["clerk", "cook"]]},
                "special": {"hour": [0]},
            },
        ),
        ("--cuts 4,40", {"per_column": {"=age": [4, 40], "hour": [4, 40]}}),
        ("--categorical hour -x job", {"categorical": ["hour"], "exclude": ["job"]}),
        ("--kinds number", {"exclude": ["job"]}),
        ("-c job,hour", {"columns": ["job", "hour"]}),
    ],
)
def test_flags_reach_the_model(shell, table, flags, parameters):
    rows = table[[*FEATURES, "cost"]]
    expected = JointRegressor(**parameters).fit(rows, "cost")
    found = fit(shell, rows, f"-t cost {flags}")
    assert_same(found, expected, rows)
    assert (found.unseen, found.family_) == (expected.unseen, expected.family_)


def test_a_name_in_a_pair_may_hold_a_comma(shell, table):
    rows = table[[*FEATURES, "cost"]].rename(columns={"job": "job, main"})
    model = fit(shell, rows, "-t cost --pairs 'job, main,hour'")
    assert model.terms_[0].columns == ("job, main", "hour")


@pytest.mark.parametrize("name", ["rows.csv", "rows.parquet"])
@pytest.mark.parametrize(
    ("values", "flags", "kind"),
    [
        (np.arange(20), "", JointClassifier),
        (np.arange(21) + 2, "", JointRegressor),
        (np.arange(21.0) + 2, "", JointRegressor),
        ([0.5, 1], "", JointRegressor),
        ([True, False], "", JointClassifier),
        (np.arange(21), "--target-type continuous", JointRegressor),
        (np.arange(21), "--target-type classes", JointClassifier),
        (np.arange(21) * 2, "--target-type classes", JointClassifier),
        ([0, 1, 2], "--family poisson", JointRegressor),
        (np.arange(21) + 1, "", None),
    ],
)
def test_the_target_chooses_the_model(shell, batch_rows, name, values, flags, kind):
    # No part has all the values.
    batch_rows(30)
    rows = pd.DataFrame({"x": np.repeat(np.arange(len(values)), 4), "y": np.repeat(values, 4)})
    if kind is None:
        rows.to_csv(name, index=False) if name.endswith(".csv") else rows.to_parquet(name)
        assert "Pass --target-type classes or" in shell.refuse(f"model {name} -t y")
    else:
        assert type(fit(shell, rows, f"-t y {flags}", name)) is kind


def test_a_row_without_weight_does_not_choose_the_model(shell):
    rows = pd.DataFrame({"x": np.arange(84) // 8, "y": np.arange(84) // 4 + 2})
    model = fit(shell, rows.assign(w=(rows["y"] < 22).astype(int)), "-t y -w w")
    assert model.classes_.tolist() == list(range(2, 22))


def test_an_arff_header_says_that_a_target_is_amounts(shell):
    lines = "".join(f"{row % 9},{row % 9 // 3}\n" for row in range(90))
    Path("d.arff").write_text(f"@relation d\n@attribute x real\n@attribute y real\n@data\n{lines}")
    shell.run("model d.arff -t y -o model.json")
    assert isinstance(cutwise.load("model.json"), JointRegressor)


def test_counts_taken_for_classes_are_pointed_out(shell, table):
    assert "pass --target-type continuous" in shell.run("model all.csv -t hour -c job").stderr


def test_spans_are_read_as_other_numbers_are(shell, table):
    rows = table[[*FEATURES, "years", "claims"]]
    rows.to_csv("german.csv", index=False, sep=";", decimal=",")
    shell.run("model german.csv -t claims --exposure years -o german.json")
    assert_same(cutwise.load("german.json"), fit(shell, rows, "-t claims --exposure years"), rows)


def test_a_row_without_a_time_is_unlabelled(shell, table):
    rows = table[[*FEATURES, "days", "died"]].copy()
    rows.loc[4, "days"] = None
    found = fit(shell, rows, "--time days --event died --skip-unlabelled")
    assert_same(found, JointSurvival().fit(rows.drop(index=4), ("days", "died")), rows)
    message = shell.refuse("model rows.csv --time days --event died")
    assert "row 5: the time 'days' is missing" in message


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "Name it with --target, or --time and --event"),
        ("--time days", "--time needs --event"),
        ("--event died", "--event needs --time"),
        ("--time days --event died -t cost", "drop --target"),
        ("--time days --event dead", "--event 'dead' is not among the columns"),
        ("--time days --event bad", "row 1: column 'bad' holds"),
        ("--time days --event claims", "the event must be 1 or true"),
        ("--time days --event died --family gamma", "--time is for survival, but --family"),
        ("--time days --event days", "named by two of --event, --weight, --time and"),
        ("-t claims --exposure years --pos-label 1", "--pos-label is for classes"),
        ("-t claims --exposure years --target-type classes", "--exposure is for amounts"),
        ("-t claims --exposure grade", "column 'grade' has 0 numbers"),
        ("-t claims --exposure weeks", "--exposure 'weeks' is not among the columns"),
        ("-t claims --exposure hour", "the target must be 0 where --exposure is 0"),
        ("-t claims --exposure =age", "row 1: the exposure '=age' is missing"),
        ("-t claims --family gamma", "above 0 for --family gamma"),
        ("-t cost --family cox", "--family must be"),
        ("-t cost --power 1.5", "--power needs --family tweedie"),
        ("-t cost --pos-label 1", "--pos-label is for classes"),
        ("-t cost --target-type amounts", "--target-type must be"),
        ("-t cost --pairs job", "--pairs takes auto, none, or two"),
        ("-t cost --pairs job,job", "two different columns"),
        ("-t cost --pairs job,cost", "--pairs column 'cost' is not among"),
        ("-t cost --max-pairs -1", "--max-pairs must be"),
        ("-t cost --trend up", "--trend must be"),
        ("-t cost --missing propagate", "--missing must be"),
        ("-t cost -o all.csv", "also an input"),
        ("-t cost --report all.csv", "also an input"),
        ("-t cost --report m.json -o ./m.json", "must differ"),
    ],
)
def test_refusals_name_flags(shell, table, flags, message):
    assert message in shell.refuse(f"model all.csv -c job {flags}")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        ("-t bad --pos-label =yes", {}),
        ("-t grade --pairs job,hour", {}),
        ("-t cost --fuzzy", {}),
        ("-t claims --exposure years", {}),
        ("--time days --event died", {"times": [30, 90.5]}),
    ],
)
def test_predictions_in_parts_are_those_of_the_exports(shell, table, batch_rows, flags, options):
    shell.run(f"model all.csv -c {','.join(FEATURES)} {flags} -o model.json")
    rows = table[["id", *FEATURES]]
    rows.to_csv("new.csv", index=False)
    batch_rows(400)
    asked = "--keep id --explain" + (" --times 30,90.5" if options else "")
    shell.run(f"predict model.json new.csv {asked} -o found.parquet")
    query = shell.run(f"export model.json --table new {asked}").stdout
    with duckdb.connect() as connection:
        connection.register("new", rows)
        expected = connection.sql(query).df().sort_values("id", ignore_index=True)
    found = pd.read_parquet("found.parquet")
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-12, atol=1e-12)
    model = cutwise.load("model.json")
    assert found.iloc[:, 1].tolist() == model.predict(rows).tolist()
    if options:
        np.testing.assert_allclose(found.iloc[:, 2:4], model.predict_survival(rows, **options))


def test_rows_are_kept_and_what_is_added_stays_text(shell, table):
    model = fit(shell, table[[*FEATURES, "bad"]], "-t bad --pos-label =yes")
    found = read(shell.run("predict model.json all.csv --explain"))
    given = pd.read_csv("all.csv", dtype={"id": str})
    pd.testing.assert_frame_equal(found[given.columns], given)
    assert found["prediction"].tolist() == [c.replace("=", "'=") for c in model.predict(table)]
    np.testing.assert_allclose(found["probability"], model.predict_proba(table)[:, 0])
    np.testing.assert_allclose(found["'=age_part"], model.explain(table)["=age"])


@pytest.mark.parametrize("flags", ["-t grade", "--time days --event died"])
def test_a_file_without_rows_gets_its_header(shell, table, flags):
    shell.run(f"model all.csv -c job,hour {flags} -o model.json")
    table[:0].to_parquet("none.parquet")
    whole = shell.run("predict model.json all.csv --explain").stdout
    assert shell.run("predict model.json none.parquet --explain").stdout.splitlines() == [
        whole.splitlines()[0]
    ]


def test_times_beyond_the_fits_are_pointed_out(shell, table):
    fit(shell, table[["job", "days", "died"]], "--time days --event died")
    last = table["days"][table["died"]].max()
    assert not shell.run(f"predict model.json all.csv --times {last}").stderr
    assert f"at time {last:g}," in shell.run("predict model.json all.csv --times 5,900").stderr


def test_new_files_are_read_as_the_fits_were(shell, table):
    rows = table[[*FEATURES, "cost"]]
    rows.to_csv("marked.csv", index=False, na_rep="?")
    shell.run("model marked.csv -t cost --na ? -o model.json")
    found = read(shell.run("predict model.json marked.csv"))
    np.testing.assert_allclose(found["prediction"], cutwise.load("model.json").predict(rows))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict model.json all.csv -o all.csv", "also an input"),
        ("predict model.json all.csv -o model.json", "also an input"),
        ("predict model.json predicted.csv", "a column 'prediction' already"),
        ("predict model.json jobless.csv", "'job' is not among the columns"),
        ("predict model.json new.csv", "row 1: column 'job' has the level 'pilot'"),
        ("predict model.json new.csv", "fit again with --unseen bin"),
        ("predict model.json all.csv --times 30", "--times needs"),
        ("predict model.json all.csv --times soon", "--times takes numbers"),
        ("predict bins.json all.csv", "Use 'cutwise apply'"),
        ("predict card.json all.csv", "Use 'cutwise score'"),
        ("score model.json all.csv", "Use 'cutwise predict'"),
        ("apply model.json all.csv", "Use 'cutwise predict'"),
        ("scorecard all.csv -t died --from-bins model.json", "holds a model"),
        ("export model.json --table t --points", "pass --explain"),
        ("export card.json --table t --explain", "pass --points"),
        ("monitor model.json all.csv --event died", "for a fit on survival times"),
        ("monitor model.json all.csv --exposure years", "fitted with one"),
    ],
)
def test_saved_files_are_refused_where_they_do_not_belong(shell, table, line, message):
    rows = table[["job", "hour", "died"]]
    cutwise.save(JointClassifier(unseen="error").fit(rows, "died"), "model.json")
    cutwise.save(card := cutwise.Scorecard().fit(rows, "died"), "card.json")
    cutwise.save(card.discretizer_, "bins.json")
    rows.assign(prediction=1).to_csv("predicted.csv", index=False)
    rows.drop(columns="job").to_csv("jobless.csv", index=False)
    rows.assign(job="pilot").to_csv("new.csv", index=False)
    assert message in shell.refuse(line)


@pytest.fixture
def tariff(shell, table):
    return fit(shell, table[[*FEATURES, "years", "claims"]], "-t claims --exposure years")


def test_show_gives_the_terms_of_a_column(shell, tariff):
    assert shell.run("show model.json").stdout == f"{tariff}\n"
    tables = [tariff.table(term.name) for term in tariff.terms_ if "job" in term.columns]
    assert "job × hour" in str(tables[0])
    assert shell.run("show model.json -c JOB").stdout == "\n\n".join(map(str, tables)) + "\n"


def test_monitoring_takes_the_exposure_where_there_is_one(shell, table, tariff, batch_rows):
    batch_rows(400)
    expected = tariff.stability(table, by="grade")
    assert shell.run("monitor model.json all.csv --by grade").stdout == f"{expected}\n"
    renamed = table.rename(columns={"years": "length"})
    renamed.to_csv("new.csv", index=False)
    line = "monitor model.json new.csv --by grade"
    assert shell.run(f"{line} --exposure length").stdout == f"{expected}\n"
    assert "each term's shift, pass --exposure." in shell.run(line).stdout


@pytest.mark.slow
def test_reports_and_plots(shell, table, tariff):
    shell.run("model rows.csv -t claims --exposure years --report fitted.html")
    tariff.report("python.html")
    assert Path("fitted.html").read_bytes() == Path("python.html").read_bytes()
    shell.run("report model.json all.csv --by grade")
    tariff.report("python.html", table, by="grade")
    assert Path("report.html").read_bytes() == Path("python.html").read_bytes()
    shell.run("show model.json -c job --plot terms.png")
    assert Path("terms.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("roles", "fitting", "judging"),
    [
        (["bad"], "-t bad", "-t bad"),
        (["claims", "years"], "-t claims --exposure years", "-t claims"),
        (["days", "died"], "--time days --event died", "--event died"),
    ],
)
def test_monitor_and_report_judge_a_model(shell, table, batch_rows, roles, fitting, judging):
    batch_rows(400)
    model = fit(shell, table[["job", "hour", *roles]], fitting)
    drift = model.stability(table, by="grade")
    said = shell.run(f"monitor model.json all.csv --by grade {judging}").stdout
    assert said == f"{drift}\n\n{model.validate(table, by='grade')}\n"
    assert shell.run("monitor model.json all.csv --by grade").stdout == f"{drift}\n"
    shell.run("report model.json all.csv")
    assert "Measured on the 900 rows" in Path("report.html").read_text(encoding="utf-8")
    table.drop(columns=roles[-1]).to_csv("fewer.csv", index=False)
    shell.run("report model.json fewer.csv")
    assert "Not measured" in Path("report.html").read_text(encoding="utf-8")
