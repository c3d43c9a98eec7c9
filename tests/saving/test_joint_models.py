"""Joint models in files and pickles."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise._saving.files import keep_reading, reading_of
from support.joint import CASES, awkward_rows, joint_model, policies, training


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(fitted, path):
    cutwise.save(fitted, path)
    return cutwise.load(path, type(fitted))


def unpickled(fitted, path):
    return pickle.loads(pickle.dumps(fitted))


def assert_same(found, expected):
    first, second = found.predictor_, expected.predictor_
    assert first.model.family == second.model.family
    assert (first.has_spans, first.span) == (second.has_spans, second.span)
    assert first.binning.partitions == second.binning.partitions
    assert first.binning.setups == second.binning.setups
    assert first.binning.schema.left_out == second.binning.schema.left_out
    assert_array_equal(first.baseline, second.baseline)
    assert_array_equal(found.intercept_, expected.intercept_)
    for term, original in zip(found.terms_, expected.terms_, strict=True):
        assert (term.columns, term.bins) == (original.columns, original.bins)
        for field in ("values", "weights", "totals"):
            assert_array_equal(getattr(term, field), getattr(original, field), strict=True)


@pytest.mark.parametrize("stored", [reloaded, unpickled])
@pytest.mark.parametrize("case", CASES)
def test_a_model_comes_back_whole(case, stored, path):
    model, rows = joint_model(case), awkward_rows()
    copy = stored(model, path)
    assert_same(copy, model)
    assert_array_equal(copy.predict(rows), model.predict(rows), strict=True)
    assert copy.explain(rows).equals(model.explain(rows))
    cutwise.save(model, path)
    first = path.read_bytes()
    cutwise.save(copy, path)
    assert path.read_bytes() == first
    assert b"secret team" not in first


@pytest.mark.parametrize("case", ["binomial", "poisson", "cox", "fuzzy normal"])
def test_a_loaded_model_is_edited_and_refitted_alike(case, path):
    model, data = joint_model(case), training(case)
    copy = reloaded(model, path)
    assert_same(clone(copy).fit(**data), model)
    edited = model.set_cuts("age", [30, 55], **data)
    assert_same(copy.set_cuts("age", [30, 55], **data), edited)
    assert reloaded(edited, path).edits_ == edited.edits_


def test_given_bins_and_trends_are_kept(path):
    data = training("binomial")
    jobs = cutwise.TableDiscretizer(kinds="all", columns=["job"]).fit(**data)
    per_column = {"age": [30, 50], "job": FrozenEstimator(jobs)}
    model = cutwise.JointClassifier(per_column=per_column, trend={"age": "descending"}).fit(**data)
    copy = reloaded(model, path)
    assert_same(copy, model)
    rows = awkward_rows()
    assert_array_equal(clone(copy).fit(**data).predict_proba(rows), model.predict_proba(rows))


def test_a_model_of_an_array_with_weights(path):
    table = policies()
    X, y = table[["age", "debt"]].to_numpy(), table["claims"].to_numpy()
    model = cutwise.JointRegressor().fit(X, y, 1 + np.arange(len(X)) % 3, table["years"].to_numpy())
    copy = reloaded(model, path)
    assert_same(copy, model)
    assert_array_equal(copy.predict(X), model.predict(X))


def test_an_edited_column_that_no_term_reads_stays_out_of_a_later_fit(path):
    data = training("normal")
    data["X"] = data["X"].fillna({"job": "clerk"})
    model = cutwise.JointRegressor(pairs=None, per_column={"job": [["cook"], ["clerk"]]}).fit(
        **data
    )
    edited = model.merge_bins("job", list(range(model.partitions_["job"].n_bins)), **data)
    copy, rows = reloaded(edited, path), awkward_rows()
    assert copy.edits_ == edited.edits_
    assert_array_equal(copy.predict(rows), edited.predict(rows))
    assert "job" not in copy.fit(**data).predictor_.model.columns


def test_how_the_command_read_its_files_is_kept(path):
    model, reading = unpickled(joint_model("cox"), path), {"flags": {"sep": ";"}, "columns": {}}
    keep_reading(model, reading)
    assert reading_of(reloaded(model, path)) == reading


def first_term(contents):
    return contents["model"]["terms"][0]


def scaled_weights(contents):
    first_term(contents)["weights"] = (np.array(first_term(contents)["weights"]) * 2).tolist()


def without_terms_of_job(contents):
    terms = contents["model"]["terms"]
    terms[:] = [term for term in terms if "job" not in term["columns"]]


def one_center(contents):
    sets = contents["partitions"][0]["sets"]
    sets["centers"][1] = sets["centers"][0]


@pytest.mark.parametrize(
    ("case", "damage", "message"),
    [
        ("cox", lambda c: c.update(baseline=None), "baseline must be an object"),
        ("cox", lambda c: c["baseline"]["hazards"].reverse(), "hazards must be in order"),
        ("cox", lambda c: c["baseline"]["times"].reverse(), "times must be increasing"),
        ("cox", lambda c: c["model"].update(family={"name": "fraction"}), "a JointSurvival"),
        ("poisson", lambda c: c.update(span="age"), "span must be null, or the column"),
        ("gamma", lambda c: c["model"].update(intercept=[1e39]), "product is a finite number"),
        ("binomial", lambda c: c.update(has_spans=True), "false for classes"),
        ("binomial", lambda c: c["model"]["family"].update(event=1), "partitions count"),
        ("binomial", lambda c: first_term(c).pop("totals"), "totals must be given"),
        ("binomial", lambda c: c["setups"][0].update(encode="woe"), "must give a code"),
        ("binomial", scaled_weights, "rows that the other terms count"),
        ("binomial", without_terms_of_job, "lacks a term of the column 'job'"),
        ("multinomial", lambda c: first_term(c).pop("weights"), "a weight for each cell"),
        ("fuzzy binomial", one_center, "triangles with distinct centers"),
    ],
)
def test_damage_is_named(case, damage, message, path):
    cutwise.save(joint_model(case), path)
    document = json.loads(path.read_bytes())
    damage(document["contents"])
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match=f"is damaged.*{message}"):
        cutwise.load(path)
