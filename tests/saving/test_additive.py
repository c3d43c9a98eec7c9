"""Additive models in files: cards, their pair terms, and each family."""

import json
import pickle
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import cutwise
from cutwise._additive.family import FAMILIES, Fraction
from cutwise._additive.model import Term, joint_model_of
from cutwise._saving.additive import read_model, write_model
from cutwise._saving.fields import Node
from support.pairs import applicants, card_with_fitted_pairs, card_with_pairs

TESTS = Path(__file__).parents[1]
AB = pd.DataFrame({"x": list("aaaabbbb") * 50, "bad": [0, 0, 0, 1, 0, 1, 1, 1] * 50})


@pytest.fixture
def path(tmp_path):
    return tmp_path / "card.json"


def reloaded(fitted, path):
    cutwise.save(fitted, path)
    return cutwise.load(path)


def unpickled(fitted, path):
    return pickle.loads(pickle.dumps(fitted))


def assert_same_model(found, expected):
    assert found.family == expected.family
    assert_array_equal(found.intercept, expected.intercept, strict=True)
    for term, original in zip(found.terms, expected.terms, strict=True):
        assert (term.columns, term.bins) == (original.columns, original.bins)
        assert_array_equal(term.values, original.values, strict=True)


@pytest.mark.parametrize("stored", [reloaded, unpickled])
@pytest.mark.parametrize("integer_points", [True, False])
def test_a_card_keeps_its_pairs(stored, integer_points, path):
    card, table = card_with_fitted_pairs(integer_points=integer_points), applicants()
    table.loc[0, "job"] = "astronaut"
    copy, rows = stored(card, path), table.to_dict("records")
    assert_same_model(copy.card_.model, card.card_.model)
    assert_array_equal(copy.points(table), card.points(table), strict=True)
    assert copy.reasons(table) == card.reasons(table)
    assert any("joined × noise" in reasons for reasons in copy.reasons(table))
    assert list(map(copy.transform_one, rows)) == list(map(card.transform_one, rows))
    assert cutwise.export.to_sql(copy, "t") == cutwise.export.to_sql(card, "t")
    cutwise.save(card, path)
    first = path.read_bytes()
    cutwise.save(copy, path)
    assert path.read_bytes() == first


@pytest.mark.parametrize("n_classes", [None, 2, 3])
def test_every_family_comes_back_with_the_policies_of_a_pair(n_classes):
    table = applicants()[["age", "job"]]
    noise = np.random.default_rng(0).normal(size=len(table))
    y = noise if n_classes is None else np.arange(len(table)) % n_classes
    binning = cutwise.JointDiscretizer().fit(table, y).binning_
    model = joint_model_of(binning)
    axes = cutwise.TableDiscretizer("frequency", kinds="all", missing="merge", unseen="error")
    bins = tuple(axes.fit(table, y).partitions_.values())
    shape = (bins[0].n_codes, bins[1].n_codes, *model.terms[0].values.shape[1:])
    pair = Term(("age", "job"), bins, np.resize(noise, shape))
    model = replace(model, terms=(*model.terms, pair))
    written = json.loads(json.dumps(write_model(model)))
    assert_same_model(read_model(Node(written), binning.partitions), model)


def test_a_new_family_is_stored_by_its_name_and_fields(monkeypatch):
    @dataclass(frozen=True)
    class Tweedie(Fraction):
        power: float
        name = "tweedie"

    monkeypatch.setitem(FAMILIES, "tweedie", Tweedie)
    binning = cutwise.JointDiscretizer().fit(AB[["x"]], AB["bad"] + 0.5).binning_
    model = replace(joint_model_of(binning), family=Tweedie(1.5))
    written = json.loads(json.dumps(write_model(model)))
    assert written["family"] == {"name": "tweedie", "power": 1.5}
    assert_same_model(read_model(Node(written), binning.partitions), model)


@cache
def cards():
    return {"plain": cutwise.Scorecard("mdlp").fit(AB, "bad"), "pairs": card_with_pairs()}


TERM, PAIR = ("points", "terms", 0), ("points", "terms", -1)


@pytest.mark.parametrize(
    ("name", "way", "value", "message"),
    [
        ("plain", ("points", "terms"), [], "at least one term"),
        ("plain", (*TERM, "values"), [1], "a list of length 4"),
        ("plain", (*TERM, "columns"), ["y"], "one of 'x'"),
        ("plain", (*TERM, "values", 0), 500, "among the term's points"),
        ("plain", (*TERM, "values", 1), 450, "do not follow from the model"),
        ("plain", (*TERM, "values", 3), 450, "do not follow from the model"),
        ("plain", ("points", "intercept"), [1], "as the terms share it"),
        ("plain", ("points", "family"), {"name": "fraction"}, "must be binomial"),
        ("plain", ("points", "family", "event"), 0, "the event of the bins"),
        ("plain", ("points", "family", "event"), 2, "family.event must be an integer from 0 to 1"),
        ("plain", ("points", "family", "classes"), [0], "classes must be a list of length 2"),
        ("plain", ("neutral",), [], "a list of length 1"),
        ("plain", ("scale", "pdo"), 0, "above 0"),
        ("plain", ("scale", "base_points"), 700, "do not add up"),
        ("plain", ("bands", "counts"), [], "a list of length"),
        ("plain", ("bands", "counts", 0, 0), 7, "rows that the bins count"),
        ("plain", ("bands", "gini"), 3, "within ±1"),
        ("plain", ("bins", "partitions"), [], "contents.bins.partitions"),
        ("plain", ("parameters", "odds"), 1, "odds"),
        ("plain", ("coefficients", 0, "standard_error"), 0, "above 0"),
        ("plain", ("coefficients", 1, "p_value"), 2, "from 0 to 1"),
        ("plain", ("coefficients", 1, "coefficient"), 2, "do not follow from the model"),
        ("plain", ("coefficients",), [], "no joint model"),
        ("plain", ("dropped",), [{"column": "x", "reason": "", "iv": 0}], "which was dropped"),
        ("plain", ("columns",), ["y"], "the columns of the bins"),
        ("pairs", (*PAIR, "columns"), ["noise", "noise"], "one column, or two"),
        ("pairs", (*PAIR, "columns"), ["noise", "joined"], "column must be one of 'noise'"),
        ("pairs", (*PAIR, "values", 0), [1], "a list of length 5"),
        ("pairs", (*PAIR, "values", 0, 0), 1e20, "within ±2"),
        ("pairs", (*PAIR, "axes"), [], "a list of length 2"),
        ("pairs", (*PAIR, "axes", 0, "partition", "clock"), "utc", "the kind of values"),
        ("pairs", (*PAIR, "axes", 1, "partition", "counts"), None, "counts of the same two"),
    ],
)
def test_a_damaged_card_is_refused(name, way, value, message, path):
    cutwise.save(cards()[name], path)
    document = json.loads(path.read_bytes())
    parent = document["contents"]
    for key in way[:-1]:
        parent = parent[key]
    parent[way[-1]] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"is damaged: .*{message}"):
        cutwise.load(path)


@pytest.mark.parametrize("name", ["joint-card", "evidence-card", "edited-card"])
@pytest.mark.parametrize("is_saved_again", [False, True])
@pytest.mark.parametrize("with_its_bins", [False, True])
def test_a_card_that_has_lost_a_column_is_refused(name, is_saved_again, with_its_bins, path):
    stored = TESTS / "releases" / "0b5ad7c" / f"{name}.json"
    if is_saved_again:
        cutwise.save(cutwise.load(stored), path)
    document = json.loads((path if is_saved_again else stored).read_bytes())
    contents = document["contents"]
    if is_saved_again:
        (lost,) = contents["points"]["terms"].pop()["columns"]
        del contents["neutral"][-1], contents["baselines"][-1]
    else:
        lost = contents["points"].pop()["column"]
    if with_its_bins:
        kept = [bins for bins in contents["bins"]["partitions"] if bins["column"] != lost]
        contents["bins"]["partitions"] = kept
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="is damaged"):
        cutwise.load(path)


@pytest.mark.parametrize("method", [None, "frequency"])
def test_the_points_of_columns_that_rounded_away_pass_whatever_the_reason_says(method, path):
    """Each of them may have moved the neutral points by up to a half."""
    chance = np.random.default_rng(0)
    X = chance.integers(0, 2, (4000, 4))
    y = chance.random(4000) < 1 / (1 + np.exp(2 - X @ [3, 0.5, 0.5, 0.5]))
    card = cutwise.Scorecard(method, pdo=1).fit(X, y)
    assert sum("round" in reason for reason in card.selection()["reason"]) == 3
    cutwise.save(card, path)
    document = json.loads(path.read_bytes())
    for column in document["contents"]["dropped"]:
        column["reason"] = "too weak"
    document["contents"]["scale"]["base_points"] += 1.2
    path.write_text(json.dumps(document))
    assert_array_equal(cutwise.load(path).points(X), card.points(X))
    document["contents"]["scale"]["base_points"] += 2
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="do not add up"):
        cutwise.load(path)
