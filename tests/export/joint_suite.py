"""What every export must do for a joint model."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone

import cutwise
from cutwise._bins.sets import TriangularSets
from support.joint import (
    CASES,
    TIMES,
    awkward_rows,
    expected_outputs,
    joint_model,
    merged_into_the_last_set,
    training,
    with_bins,
)


def as_arrow(rows):
    table = pa.Table.from_pandas(rows, preserve_index=False).replace_schema_metadata()
    kinds = [pa.string() if kind == pa.large_string() else kind for kind in table.schema.types]
    return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))


def check_joint(engine, model, rows, explain=True):
    """Crisp parts are exact. Engines may differ in the last digits of the rest."""
    table = engine.stored(as_arrow(rows))
    options = {"times": TIMES} if isinstance(model, cutwise.JointSurvival) else {}
    found = engine(model, table, explain=explain, **options)
    with np.errstate(over="ignore"):
        expected = expected_outputs(model, table, explain)
    assert list(found) == list(expected)
    is_crisp = not any(term.is_fuzzy for term in model.terms_)
    for name, values in expected.items():
        is_label = name == "prediction" and hasattr(model, "classes_")
        if is_label or (is_crisp and "_part" in name):
            assert found[name] == values.tolist(), name
        else:
            slack = 1e-250 if is_crisp else 1e-12 * abs(values).max()
            assert_allclose(found[name], values, rtol=1e-11, atol=slack, err_msg=name)


def with_terms(model, change):
    terms = tuple(map(change, model.terms_))
    changed, predictor = clone(model), model.predictor_
    changed.predictor_ = replace(predictor, model=replace(predictor.model, terms=terms))
    return changed


def on_the_edges(model):
    """Rows on every cut and peak, and on the floats beside them."""
    rows = awkward_rows()
    for name in ("age", "debt"):
        axes = [t.bins[t.columns.index(name)] for t in model.terms_ if name in t.columns]
        marks = np.unique([x for b in axes for x in (b.sets.centers if b.sets else b.cuts)])
        marks = np.concatenate([np.nextafter(marks, -np.inf), marks, np.nextafter(marks, np.inf)])
        rows.loc[: len(marks[:120]) - 1, name] = marks[:120]
    return rows


class JointSuite:
    @pytest.mark.parametrize("case", CASES)
    def test_a_joint_model(self, engine, case):
        model = joint_model(case)
        assert sum(not term.is_main for term in model.terms_) >= 2
        assert any(term.is_fuzzy for term in model.terms_) == case.startswith("fuzzy")
        check_joint(engine, model, on_the_edges(model))

    @pytest.mark.parametrize("case", ["binomial", "multinomial", "cox", "fraction"])
    def test_a_joint_model_of_extreme_sums(self, engine, case):
        model = with_terms(joint_model(case), lambda term: replace(term, values=term.values * 200))
        check_joint(engine, model, awkward_rows()[::3], explain=False)

    def test_a_joint_model_with_a_peak_at_zero(self, engine):
        def from_zero(bins):
            if bins.sets is None:
                return bins
            return replace(bins, sets=TriangularSets((0.0, *bins.sets.centers[1:])))

        model = with_bins(joint_model("fuzzy binomial"), from_zero)
        tiny = [5e-324, 1e-300, 1e-160, -5e-324]
        check_joint(engine, model, awkward_rows()[:4].assign(age=tiny, debt=tiny))

    def test_a_joint_model_with_values_merged_into_a_set(self, engine):
        model = with_bins(joint_model("fuzzy normal"), merged_into_the_last_set)
        check_joint(engine, model, awkward_rows())

    def test_a_joint_model_after_edits(self, engine):
        data = training("fuzzy poisson")
        model = joint_model("fuzzy poisson").merge_bins("debt", [0, "special -1"], **data)
        check_joint(engine, model, awkward_rows())

    @pytest.mark.parametrize(
        "labels", [[False, True], [-3, 7], [0.0, 1.0, 2.0], ["it's", 'a "b"; --', "x <&>"]]
    )
    def test_a_joint_model_gives_its_labels(self, engine, labels):
        rows = pd.DataFrame({"x": np.arange(90.0)})
        model = cutwise.JointClassifier().fit(rows, np.repeat(labels, 90 // len(labels)))
        table = as_arrow(rows[::29])
        assert engine(model, table)["prediction"] == model.predict(table).tolist()
        assert set(model.predict(table)) == set(labels)

    def test_a_joint_model_that_knows_nothing(self, engine):
        rows = pd.DataFrame({"x": [1.0, 2.0] * 10})
        model = cutwise.JointRegressor(family="normal").fit(rows, [3.0] * 20)
        found = engine(model, as_arrow(rows[:2]))["prediction"]
        assert found == [3.0, 3.0]
        assert isinstance(found[0], float)

    @pytest.mark.parametrize("fuzzy", [False, True])
    def test_a_joint_model_refuses_what_python_does(self, engine, fuzzy):
        rows = pd.DataFrame({"job": ["a", "b"] * 50, "age": np.arange(100.0) % 25})
        y = rows["age"] * np.where(rows["job"] == "a", 1.5, -1)
        strict = {"missing": "error", "unseen": "error"}
        model = cutwise.JointRegressor([("job", "age")], fuzzy=fuzzy, **strict).fit(rows, y)
        check_joint(engine, model, rows[::7])
        for fault, job, age in [("unseen", "new", 1.0), ("missing", "a", np.nan)]:
            with pytest.raises(Exception, match=engine.refusals[fault]):
                engine(model, pa.table({"job": ["a", job], "age": [1.0, age]}))
