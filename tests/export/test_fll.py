"""The text of the FLL export, and what it refuses. tests/engines runs it in pyfuzzylite."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise import FuzzyRuleClassifier, TableDiscretizer
from cutwise._bins.sets import RampSets
from cutwise.export import to_fll

TABLE = pd.DataFrame(
    {
        "size (cm)": np.tile([1.0, 2, 8, 9], 10),
        "color": ["red"] * 20 + ["blue"] * 20,
        "day": pd.date_range("2024-01-01", periods=40),
    }
)


def test_rules_name_only_the_columns_that_they_read():
    labels = np.where(TABLE["size (cm)"] < 5, "cheap", "dear")
    lines = to_fll(FuzzyRuleClassifier("mdlp", max_rules=1).fit(TABLE, labels)).splitlines()
    assert [line for line in lines if "Variable" in line] == [
        "InputVariable: size_cm",
        "OutputVariable: score_cheap",
        "OutputVariable: score_dear",
        "OutputVariable: probability_cheap",
        "OutputVariable: probability_dear",
    ]
    assert '  term: bin_1 Function ge(floor(x - 5), 0) * 1  # "[5, inf)"' in lines
    assert (
        "  rule: if size_cm is bin_0 then score_cheap is rule_1 and score_dear is rule_1" in lines
    )


def test_a_name_that_is_an_identifier_keeps_it():
    table = pd.DataFrame(np.eye(5), columns=["a b", "a_b", "is", "größe", "é\n#"])
    text = to_fll(cutwise.EqualWidthDiscretizer(2).fit(table))
    names = [line.split()[1] for line in text.splitlines() if line.startswith("InputVariable")]
    assert names == ["a_b_2", "a_b", "_is", "gro_e", "e"]
    assert text.isascii()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kinds": "category"}, "column 'color' holds categories"),
        ({"kinds": "time"}, "column 'day' holds times"),
        ({"special": [1]}, r"column 'size \(cm\)' has special values"),
        ({"missing": "merge"}, r"column 'size \(cm\)' has missing=\"merge\""),
    ],
)
def test_what_fll_cannot_express_is_refused_by_name(parameters, message):
    with pytest.raises(ValueError, match=message):
        to_fll(TableDiscretizer("width", **parameters).fit(TABLE))


def test_ramps_that_overlap_are_refused():
    fitted = cutwise.FuzzyCutDiscretizer(cutwise.FixedDiscretizer([1, 2])).fit([[0], [3]])
    wide = RampSets((1.0, 2.0), (1.0, 1.0))
    binning = fitted.binning_.with_partitions({"x0": replace(fitted.partitions_["x0"], sets=wide)})
    with pytest.raises(ValueError, match="column 'x0' has a set that falls before"):
        to_fll(binning)


def test_frozen_sets_and_rules_export_as_they_are():
    sizes = TABLE[["size (cm)"]]
    for model in (cutwise.MDLPDiscretizer(), FuzzyRuleClassifier("mdlp")):
        model.fit(sizes, sizes["size (cm)"] < 5)
        assert to_fll(FrozenEstimator(model)) == to_fll(model)


def test_only_fitted_sets_and_rules_are_taken():
    with pytest.raises(NotFittedError):
        to_fll(FuzzyRuleClassifier())
    with pytest.raises(TypeError, match="got a CommitteeClassifier"):
        to_fll(cutwise.CommitteeClassifier())
