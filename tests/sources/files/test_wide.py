"""A table of many short columns is read and fitted many columns at a time."""

import numpy as np
import pandas as pd
import pytest

from cutwise import TableDiscretizer, load
from cutwise._sources.files import source
from support.catalogue import make


@pytest.fixture
def genes(shell, monkeypatch):
    monkeypatch.setattr(source, "_MIN_WIDE_COLUMNS", 5)
    rng = np.random.default_rng(0)
    sick = rng.random(80) < 0.5
    table = pd.DataFrame((rng.normal(size=(80, 6)) + 2 * sick[:, None]).round(3)).add_prefix("g")
    table.loc[::9, "g1"] = np.nan
    table.insert(2, "code", [f"{row:03}" for row in range(80)])
    table = table.assign(w=np.arange(80) % 3, y=np.where(sick, "sick", "well"))
    table.to_csv("genes.csv", index=False, na_rep="NA")
    return table


@pytest.mark.parametrize("method", ["mdlp", "frequency", "joint", "hartemink", "chi2", "mufcm"])
def test_it_gives_the_fit_in_memory(shell, genes, batch_rows, method):
    batch_rows(30)
    said = shell.run(f"fit genes.csv -t y -w w -m {method} --pos-label sick -o bins.json").stderr
    assert "Fitted 6 columns on 53 rows" in said
    assert "Left alone: 'code'" in said
    expected = TableDiscretizer(make(method, pos_label="sick")).fit(genes, "y", "w")
    assert load("bins.json").partitions_ == expected.partitions_
    pd.testing.assert_frame_equal(load("bins.json").transform(genes), expected.transform(genes))


def test_it_saves_what_the_fit_in_batches_saves(shell, genes, monkeypatch):
    line = "fit genes.csv -t y -w w --special 0.5 --encode woe -o -"
    at_once = shell.run(line).stdout
    monkeypatch.setattr(source, "_MIN_WIDE_COLUMNS", 100)
    assert shell.run(line).stdout == at_once


def test_its_faults_are_named(shell, genes):
    assert "'g1' has missing values" in shell.refuse("fit genes.csv -t y --missing error")
    genes.astype({"g3": str}).replace({"g3": {str(genes["g3"][50]): "oops"}}).to_csv(
        "genes.csv", index=False
    )
    message = shell.refuse("fit genes.csv -t y")
    assert "'g3'" in message
    assert "'oops'" in message
