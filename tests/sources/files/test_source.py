"""Files are a source like any other, and know their target's labels before a fit."""

import numpy as np
import pandas as pd
import pytest

from cutwise import MDLPDiscretizer, TableDiscretizer, load, save
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import ColumnOptions, ReadOptions
from cutwise._sources.files.source import FileRows


def test_a_method_fits_on_the_numeric_columns(loans):
    source = FileRows(Files(["loans.csv"], ReadOptions()), ColumnOptions(target="class"))
    expected = MDLPDiscretizer().fit(loans[["age", "income", "visits"]], loans["class"])
    assert MDLPDiscretizer().fit(source).partitions_ == expected.partitions_


@pytest.mark.parametrize("kind", ["csv", "parquet"])
@pytest.mark.parametrize(
    ("labels", "typed"),
    [(["None", "Some"], "none"), ([2, 4], "2"), ([2.0, 4.0], "2"), ([False, True], "FALSE")],
)
def test_pos_label_costs_no_pass(kind, labels, typed, shell, monkeypatch):
    table = pd.DataFrame({"x": range(40), "y": np.repeat(labels, 20)})
    getattr(table, f"to_{kind}")(f"data.{kind}", index=False)
    passes, read = [], Files.read
    monkeypatch.setattr(Files, "read", lambda *a, **k: passes.append(1) or read(*a, **k))
    shell.run(f"fit data.{kind} -t y")
    n_passes = len(passes)
    shell.run(f"fit data.{kind} -t y --pos-label {typed} -o bins.json")
    assert len(passes) == 2 * n_passes
    assert load("bins.json").partitions_["x"].event == 0
    assert "the classes" in shell.refuse(f"fit data.{kind} -t y --pos-label 7")


def test_a_label_without_weight_need_not_be_known(shell):
    table = pd.DataFrame({"x": range(40), "y": np.arange(40) > 20, "w": 1})
    save(TableDiscretizer().fit(table, "y", "w"), "bins.json")
    table.to_csv("same.csv", index=False)
    pd.concat([table, pd.DataFrame({"x": [1], "y": "open", "w": 0})]).to_csv("new.csv", index=False)
    expected = shell.run("monitor bins.json same.csv -t y").stdout
    assert shell.run("monitor bins.json new.csv -t y").stdout == expected


@pytest.mark.parametrize("command", ["fit", "scorecard"])
def test_new_rows_may_have_another_weight_type(command, shell, loans):
    flags = "-t class --pos-label bad -c age -w visits -m mdlp --weight-type frequency"
    shell.run(f"{command} loans.csv {flags} -o saved.json")
    # The type decides how many rows there are, and so how much of a drift is put down to chance.
    loans.assign(age=loans["age"] - 15).to_csv("younger.csv", index=False)
    as_fitted, frequency, sampling = (
        shell.run(f"monitor saved.json younger.csv {flag}").stdout
        for flag in ("", "--weight-type frequency", "--weight-type sampling")
    )
    assert as_fitted == frequency != sampling
    shell.run("report saved.json loans.csv --weight-type sampling")


def test_the_target_cannot_give_the_periods(shell, loans):
    shell.run("fit loans.csv -t class -o bins.json")
    assert shell.refuse("monitor bins.json loans.csv -t class --by class").endswith("and --by")
