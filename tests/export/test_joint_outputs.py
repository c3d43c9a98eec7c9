"""A joint model's outputs for one row, and what its exports refuse."""

import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import cutwise
from cutwise.export import to_fll, to_onnx, to_polars, to_sql
from support.joint import (
    CASES,
    TIMES,
    awkward_rows,
    expected_outputs,
    joint_model,
    merged_into_the_last_set,
    policies,
    with_bins,
)
from support.pairs import card_with_pairs


def check_rows(model, rows):
    options = {"times": TIMES} if isinstance(model, cutwise.JointSurvival) else {}
    found = [model.transform_one(row, explain=True, **options) for row in rows.to_dict("records")]
    expected = pd.DataFrame(expected_outputs(model, rows))
    pd.testing.assert_frame_equal(pd.DataFrame(found), expected, rtol=1e-14, atol=0)


@pytest.mark.parametrize("case", CASES)
def test_one_row_equals_the_table(case):
    check_rows(joint_model(case), awkward_rows()[100:])


def test_one_row_with_a_value_that_was_merged_into_a_set():
    check_rows(with_bins(joint_model("fuzzy normal"), merged_into_the_last_set), awkward_rows())


def test_a_whole_raw_row_gives_plain_values():
    model, row = joint_model("fuzzy binomial"), policies().iloc[1]
    found = model.transform_one(row)
    assert list(found) == ["prediction", "probability"]
    assert json.loads(json.dumps(found)) == found
    needed = {"job": row["job"], "joined": row["joined"].isoformat(), "age": int(row["age"])}
    assert model.transform_one(needed | {"debt": Decimal(str(row["debt"]))}) == found
    with pytest.raises(ValueError, match="row has no key 'debt'"):
        model.transform_one(needed)


def test_the_columns_of_an_array_go_by_place():
    X, y = policies()[["age", "debt"]].to_numpy(), policies()["change"]
    model = cutwise.JointRegressor(fuzzy=True).fit(X, y)
    assert model.transform_one({0: 33, "x1": 4.5}) == {"prediction": model.predict([[33, 4.5]])[0]}


def test_an_output_does_not_take_the_name_of_an_input():
    rows = pd.DataFrame({"prediction": [0.0, 1.0] * 20})
    model = cutwise.JointClassifier().fit(rows, ["no", "yes"] * 20)
    names = [output.name for output in to_onnx(model).graph.output]
    assert names == ["prediction_model", "probability"]


@pytest.mark.parametrize(
    ("fitted", "options", "message"),
    [
        ("binomial", {"points": True}, "no points=True. For the part of each term, pass explain"),
        ("binomial", {"encode": "woe"}, "takes no encode='woe'"),
        ("poisson", {"times": [1]}, "times needs a JointSurvival, got a JointRegressor"),
        ("cox", {"times": [np.nan]}, "times"),
        ("cox", {"keep": ["log_relative_hazard"]}, "two columns"),
        (None, {"explain": True}, "needs a joint model, got a Scorecard"),
        (None, {"times": 1}, "times needs a JointSurvival, got a Scorecard"),
    ],
)
def test_options_that_do_not_apply_are_refused(fitted, options, message):
    with pytest.raises(ValueError, match=message):
        to_polars(joint_model(fitted) if fitted else card_with_pairs(), **options)


def test_an_export_names_no_column_that_the_model_does_not_read():
    assert "team" not in to_sql(joint_model("binomial"), "t", explain=True)


def with_classes(n_classes):
    random = np.random.default_rng(0)
    y = np.repeat(np.arange(n_classes), 30)
    X = np.column_stack([y >> bit & 1 for bit in range(7)]) + random.normal(0, 0.1, (len(y), 7))
    return cutwise.JointClassifier(pairs=None).fit(X, y.astype(str))


@pytest.mark.slow
def test_too_many_classes_are_refused():
    with pytest.raises(ValueError, match="100 classes and 7 terms is too large for this engine"):
        to_polars(with_classes(100))
    with pytest.raises(ValueError, match="at most 100 classes can be exported, but this one has"):
        to_sql(with_classes(101), "t")


def test_fll_names_the_column_that_it_cannot_hold():
    with pytest.raises(ValueError, match="column 'job' holds categories"):
        to_fll(joint_model("fuzzy binomial"))
