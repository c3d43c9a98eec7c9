"""`cutwise fit --time --event`, and the commands that read its bins."""

from pathlib import Path

import pytest

import cutwise
from support.trial import trial

TRIAL = trial().drop(columns="ill").assign(w=lambda rows: 1 + rows.index % 3)
FIT = "fit trial.csv --time days --event died"


@pytest.fixture(autouse=True)
def _trial_file(shell):
    TRIAL.to_csv("trial.csv", index=False)


def test_batches_give_the_fit_in_memory(shell, batch_rows):
    batch_rows(70)
    shell.run(f"{FIT} --weight w --kinds all --alpha 0.5 --max-bins 3 -o bins.json")
    expected = cutwise.TableDiscretizer(cutwise.LogRankDiscretizer(0.5, max_bins=3), kinds="all")
    expected.fit(TRIAL, ("days", "died"), "w")
    found = cutwise.load("bins.json")
    assert str(found.table()) == str(expected.table())
    assert found.transform(TRIAL).equals(expected.transform(TRIAL))


def test_other_commands_read_the_bins(shell):
    shell.run(f"{FIT} -c marker --cuts 40 -o bins.json")
    assert "hazard_ratio" in shell.run("show bins.json -c marker").stdout
    header, first, *_ = shell.run("apply bins.json trial.csv").stdout.splitlines()
    assert header.split(",") == list(TRIAL)
    assert float(first.split(",")[3]) == TRIAL["days"][0]
    assert "concordance" not in shell.run("monitor bins.json trial.csv").stdout
    assert "concordance" in shell.run("monitor bins.json trial.csv -t died").stdout
    TRIAL.drop(columns="days").to_csv("new.csv", index=False)
    assert "need the column of times" in shell.refuse("monitor bins.json new.csv -t died")


@pytest.mark.slow
def test_the_report_validates_on_the_named_columns(shell):
    shell.run(f"{FIT} -c marker -o bins.json")
    shell.run("report bins.json trial.csv -o page.html")
    assert "training_concordance" in Path("page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("fit trial.csv --time days", "--time needs --event"),
        ("fit trial.csv --event died", "--event needs --time"),
        ("fit trial.csv -m logrank", "Pass --time and --event"),
        (f"{FIT} -t died", "drop --target"),
        (f"{FIT} -m mdlp", "taken by the method logrank"),
        (f"{FIT} -c days", "column 'days' is named by two"),
        (f"{FIT} --pos-label 0", "--pos-label is for classes"),
        ("fit trial.csv --time days --event w", "the event is 2"),
    ],
)
def test_refusals(shell, line, cause):
    assert cause in shell.refuse(line)
