import runpy
import sqlite3
import sys
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "scorecard.py"


@pytest.fixture(scope="module")
def example():
    return SimpleNamespace(**runpy.run_path(str(EXAMPLE)))


def test_the_card_the_model_and_sql_give_one_score(example):
    loans = example.made_up_loans().rename(columns={"age": 'the "age"'})
    bins, model = example.fit_scorecard(loans, "default", [example.NO_HISTORY])
    expected = example.scores(bins, model, loans)
    with closing(sqlite3.connect(":memory:")) as database:
        loans.to_sql("loans", database, index=False)
        rows = database.execute(example.scoring_sql(bins, model, "loans", "sqlite")).fetchall()
    np.testing.assert_allclose(np.ravel(rows), expected, rtol=1e-12)

    card = example.card(bins, model).set_index(["column", "interval"])["points"]
    labels = bins.set_params(encode="label").transform(loans)
    looked_up = sum(card[name][labels[name]].to_numpy() for name in model.feature_names_in_)
    np.testing.assert_allclose(example.points(model)[0] + looked_up, expected, rtol=1e-12)


@pytest.mark.parametrize("own_file", [False, True])
def test_it_runs_as_a_script(example, own_file, tmp_path, monkeypatch, capsys):
    path = tmp_path / "loans.csv"
    example.made_up_loans().rename(columns={"default": "bad"}).to_csv(path, index=False)
    monkeypatch.setattr(sys, "argv", ["", str(path), "--target", "bad"] if own_file else [""])
    example.main()
    auc, difference = (line.split(": ")[1] for line in capsys.readouterr().out.splitlines()[-2:])
    assert float(auc) > 0.65
    assert float(difference.split()[0]) < 1e-9
