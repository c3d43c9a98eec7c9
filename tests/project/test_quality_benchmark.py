"""The quality benchmark, on generated tables and without the peers."""

import importlib
import itertools
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def bench(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benches")
    return importlib.import_module


@pytest.fixture
def run(bench, monkeypatch, tmp_path):
    def run(*flags):
        argv = ["quality.py", str(tmp_path), "--no-peers", "--out", str(tmp_path / "out"), *flags]
        monkeypatch.setattr(sys, "argv", argv)
        bench("quality").main()
        return (tmp_path / "out" / "quality.md").read_text(encoding="utf-8")

    return run


@pytest.fixture
def make_table(bench):
    def make_table(task, y, span=None):
        X = pd.DataFrame({"row": range(len(y))})
        return bench("quality_tables").Table(Path("t.csv"), task, X, np.array(y), span)

    return make_table


def scores_of(report, table):
    """Those of the default model, the one without pairs and the fuzzy one."""
    line = re.search(rf"^\| {table} \|.*", report, re.M).group()
    return [float(score) for score in re.findall(r"(\S+) \(", line)]


@pytest.mark.slow
def test_scores_every_kind_of_target_and_measures_only_what_changed(run, tmp_path, capsys):
    rng = np.random.default_rng(0)
    a, b, kind = rng.integers(0, 2, 600), rng.integers(0, 2, 600), rng.integers(0, 3, 600)
    job, years = np.where(a, "cook", "nurse"), rng.uniform(0.5, 1, 600)
    tables = {
        "either": {"a": np.where(a, "on", "?"), "b": b, "late": np.where(a == b, "no", "yes")},
        "kinds": {"x": kind, "kind": kind},
        "pay": {"pay": 10 * a, "job": job},
        "claims": {"job": job, "exposure": years, "target": rng.poisson(years * (1 + 50 * a))},
        "lives": {"job": job, "days": years + 10 * a, "died": rng.random(600) < 0.8},
    }
    for name, columns in tables.items():
        pd.DataFrame(columns).to_csv(tmp_path / f"{name}.csv.gz", index=False)
    flags = ["--target", "pay=pay", "--continuous", "pay", "--time", "lives=days"]

    report = run(*flags)
    named = ["AUC", "R²", "deviance explained", "concordance", "accuracy"]
    assert re.findall(r"Each table's (.+?),", report) == named
    default, no_pairs, fuzzy = scores_of(report, "either")
    assert default == fuzzy == 100
    assert no_pairs < 70
    assert scores_of(report, "kinds") == [100] * 3
    assert scores_of(report, "pay") == pytest.approx([100] * 3, abs=0.5)
    assert scores_of(report, "claims") == pytest.approx([95] * 3, abs=3)
    # Half of all pairs of rows differ in their job and are in order. The others are ties.
    assert scores_of(report, "lives") == pytest.approx([75] * 3, abs=3)
    assert (tmp_path / "out" / "quality.png").read_bytes().startswith(b"\x89PNG")

    capsys.readouterr()
    pd.DataFrame({"x": years, "kind": kind}).to_csv(tmp_path / "kinds.csv.gz", index=False)
    assert max(scores_of(run(*flags), "kinds")) < 45
    assert re.findall(r"^(\w+),", capsys.readouterr().err, re.M) == ["kinds"] * 3


@pytest.mark.parametrize(
    ("task", "n_rows", "n_used", "n_folds"),
    [
        ("amounts", 5_000, 5_000, 3),
        ("amounts", 5_001, 5_001, 1),
        ("two classes", 21_000, 20_000, 1),
        ("counts", 21_000, 21_000, 3),
        ("survival", 21_000, 21_000, 3),
    ],
)
def test_large_tables_are_shortened(bench, make_table, task, n_rows, n_used, n_folds):
    table = make_table(task, np.arange(n_rows) % 2, np.arange(n_rows))
    folds = bench("quality_protocol").folds(table)
    assert len(folds) == n_folds
    for train, test in folds:
        assert len({*train.X.row, *test.X.row}) == len(train.y) + len(test.y) == n_used
        assert {*train.X.row, *test.X.row} == {*table.X.sample(n_used, random_state=0).row}
        assert (test.span == test.X.row).all()
        assert (test.y == test.X.row % 2).all()


def test_concordance_counts_every_pair_whose_order_is_known(bench, make_table):
    rng = np.random.default_rng(0)
    event, time, hazard = (rng.integers(0, high, 40) for high in (2, 6, 4))
    agreement = [
        (1 + np.sign(hazard[i] - hazard[j])) / 2
        for i, j in itertools.permutations(range(40), 2)
        if event[i] and (time[i], 0) < (time[j], 1 - event[j])
    ]
    found = bench("quality_protocol").concordance(make_table("survival", event, time), hazard)
    assert found == pytest.approx(np.mean(agreement))


def test_deviance_is_explained_against_one_rate_per_exposure(bench, make_table):
    test = make_table("counts", [1, 8], np.array([0.5, 2.0]))
    score = bench("quality_protocol").score
    assert score(test, np.array([3.6, 3.6])) == pytest.approx(0)
    assert score(test, np.array([2.0, 4.0])) == pytest.approx(1)


@pytest.mark.slow
def test_noise_counts_the_fits_that_have_a_pair(bench, monkeypatch):
    generated = bench("quality_generated")
    monkeypatch.setattr(generated, "N_FITS", 2)
    assert generated.fits_with_a_pair("amounts", generated.TRUE_PAIR, 2000) == 2
    assert generated.fits_with_a_pair("amounts", generated.MAIN_EFFECTS, 2000) == 0


@pytest.mark.parametrize(
    ("text", "flags", "message"),
    [
        ("x,y\n1,0\n2,1", ["--target", "z"], r"few\.csv: it has no column 'z'"),
        ("x,y\n1,0\n2,1", ["--time", "z"], "it has no column 'z'"),
        ("x,y\n1,0\n2,1", ["--classes", "many"], "no table named 'many'"),
        ("x,y\n1,0\n2,1", ["--exposure", "many=x"], "no table named 'many'"),
        ("x,y\n1,0\n2,1", ["--exposure", "x"], "no columns but 'y' and 'x'"),
        ("x,exposure,target\n1,0,0\n2,1,1", [], "exposure 'exposure' has a 0"),
        ("x,exposure,target\n1,1,-1\n2,1,1", [], "'target' has -1"),
        ("x,time,event\n1,soon,0\n2,1,1", [], "'time' has 'soon'"),
        ("x,time,event\n1,1,2\n2,1,1", [], "'event' must be 1, or 0"),
    ],
)
def test_names_what_is_wrong(run, tmp_path, text, flags, message):
    with pytest.raises(SystemExit, match=r"no \.csv"):
        run()
    (tmp_path / "few.csv").write_text(text)
    with pytest.raises(SystemExit, match=message):
        run(*flags)
