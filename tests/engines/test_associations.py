"""Items in mlxtend and tokens in pgmpy, with the examples that use them."""

import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from mlxtend.frequent_patterns import fpgrowth
from pgmpy.models import DiscreteBayesianNetwork
from pgmpy.readwrite import BIFReader, BIFWriter

import cutwise
from export.kinds_suite import LEVELS
from support.catalogue import make
from support.customers import features

EXAMPLES = Path(__file__).parents[2] / "examples"
# pgmpy imports a module of its own that it has deprecated.
pytestmark = pytest.mark.filterwarnings("ignore:`pgmpy.estimators:FutureWarning")
PAGE = (EXAMPLES.parent / "docs" / "associations.md").read_text(encoding="utf-8")
RULES = runpy.run_path(EXAMPLES / "association_rules.py")


def test_dropping_one_bin_columns_leaves_the_itemsets_that_say_something():
    y = pd.Series(np.arange(100) < 60)
    X = pd.DataFrame({"signal": y * 2.0, **dict.fromkeys("abcde", np.arange(100) % 2)})
    # Any one, two or three of five items that always hold, and one that holds for 60%.
    assert RULES["count_itemsets"](X, y, drop_one_bin=False) == 6 + 15 + 20
    items = cutwise.discretize(X, y, encode="items", drop_one_bin=True)
    found = fpgrowth(items, 0.5, use_colnames=True)
    assert found.to_numpy().tolist() == [[0.6, {"signal=[1, inf)"}]]


def test_the_example_counts_a_rule_as_mlxtend_does():
    items = cutwise.discretize(features(None), kinds="all", n_bins=2, encode="items")
    rules = RULES["mine"](items)
    applies, holds, by_chance = np.array([*RULES["tally"](rules, items)]).T
    assert holds == pytest.approx(rules["support"])
    assert holds / applies == pytest.approx(rules["confidence"])
    assert holds / by_chance == pytest.approx(rules["lift"])


def test_the_example_compares_methods_on_held_out_rows(capsys):
    RULES["main"]([])
    assert f"```text\n{capsys.readouterr().out}```" in PAGE


def test_the_example_queries_a_saved_network(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(EXAMPLES / "bayesian_network.py", run_name="__main__")
    title, *lines = capsys.readouterr().out.splitlines()
    assert title.startswith("hue, given {'flavanoids': '0_below_")
    states, chances = zip(*map(str.split, lines), strict=True)
    assert [state[0] for state in states] == ["0", "1", "2"]
    # Of the wines with the least flavanoids, two in three have the lowest hue.
    assert float(chances[0]) > 0.5


def test_tokens_of_every_kind_come_back_from_a_bif_file_in_order():
    table = features(None)[["age", "seen", "wait"]]
    table = table.assign(level=np.resize(LEVELS, len(table)), huge=(table["age"] - 40) * 1e25)
    many = make("frequency", n_bins=40)
    bins = cutwise.TableDiscretizer(
        kinds="all", n_bins=3, per_column={"level": many, "age": many}, encode="token"
    )
    states = bins.fit(table).merge_bins("wait", [0, "missing"]).transform(table)
    network = DiscreteBayesianNetwork([("wait", name) for name in states.columns.drop("wait")])
    network.fit(states)
    loaded = BIFReader(string=str(BIFWriter(network))).get_model()
    for name, column in states.items():
        written, read = network.get_cpds(name), loaded.get_cpds(name)
        assert read.state_names[name] == [
            label for label in column.cat.categories if label in {*column}
        ]
        assert read.get_values() == pytest.approx(written.get_values())
