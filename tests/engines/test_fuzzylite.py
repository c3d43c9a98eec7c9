"""The FLL export, run by pyfuzzylite and by the `fuzzylite` program of the C++ library.

pyfuzzylite needs numpy 1, so it lives in a folder of its own, which `make test-engines` fills.
CUTWISE_FUZZYLITE can name another.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise import FuzzyRuleClassifier
from cutwise.export import to_fll
from support.joint import CASES, awkward_rows, expected_outputs, training

HERE = Path(__file__).parent
LIBRARY = Path(os.environ.get("CUTWISE_FUZZYLITE", HERE.parents[1] / ".venv" / "fuzzylite"))
X, y = load_iris(return_X_y=True, as_frame=True)
GAPS = X.mask(np.outer((y > 0) & (y.index % 3 < y), [0, 0, 1, 1]).astype(bool))


@pytest.fixture(scope="module")
def run():
    assert (LIBRARY / "fuzzylite").is_dir(), f"pyfuzzylite is not in {LIBRARY}"
    # -S keeps this environment's own numpy out of the way.
    command = [sys.executable, "-S", HERE / "fuzzylite_runner.py"]
    environment = {**os.environ, "PYTHONPATH": str(LIBRARY)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:

        def run(fitted, table):
            job = {"fll": to_fll(fitted), "columns": table.to_dict("list")}
            print(json.dumps(job), file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        yield run


def probes(fitted, table):
    """The rows, and values on and beside every cut and centre, and far outside."""
    columns = {}
    for name, partition in fitted.partitions_.items():
        marks = np.r_[partition.cuts, getattr(partition.sets, "centers", ())]
        beside = [np.nextafter(marks, side) for side in (-np.inf, np.inf)]
        far = table[name].abs().max() * np.array([-1e3, -2, 2, 1e3])
        columns[name] = np.resize(np.concatenate([marks, *beside, far, table[name]]), 250)
    return pd.DataFrame(columns)


def assert_same_outputs(run, model, table):
    scores, probabilities = np.split(np.array(run(model, table)["outputs"]).T, 2, axis=1)
    points = np.array([rule.points for rule in model.rules_])
    assert_allclose(scores, model.firing(table) @ points + model.intercept_, atol=1e-9)
    assert_allclose(probabilities, model.predict_proba(table), atol=1e-9)


@pytest.mark.parametrize("unit", [1, -1e-30, 1e30])
@pytest.mark.parametrize(
    "discretizer",
    [
        cutwise.MuFCMDiscretizer(),
        cutwise.MuFCMDiscretizer(5, shoulders=False),
        cutwise.MuFCMDiscretizer(1),
        cutwise.FCMDiscretizer(m=1.3),
        cutwise.FCMDiscretizer(4, shoulders=False),
        cutwise.MixtureDiscretizer(),
        cutwise.MixtureDiscretizer("auto", shoulders=False),
        *(
            cutwise.FuzzyCutDiscretizer(overlap=overlap)
            for overlap in ("width", "deviation", "coverage", "entropy", "triangle")
        ),
        cutwise.MDLPDiscretizer(encode="onehot-dense"),
    ],
    ids=repr,
)
def test_terms_give_the_same_memberships(run, discretizer, unit):
    table = (X - 3) * unit
    fitted = discretizer.fit(table, y)
    rows = probes(fitted, table)
    found = np.vstack(list(run(fitted, rows)["terms"].values())).T
    assert_allclose(found, fitted.transform(rows), atol=1e-9)


@pytest.mark.parametrize("unit", [1, 1e-9, 1e12])
@pytest.mark.parametrize(
    "discretizer",
    [
        cutwise.MDLPDiscretizer(),
        cutwise.FuzzyCutDiscretizer(),
        cutwise.FuzzyCutDiscretizer(overlap="triangle"),
        cutwise.MuFCMDiscretizer(),
    ],
    ids=repr,
)
def test_the_tolerance_of_the_cpp_library_moves_no_value(discretizer, unit, tmp_path):
    table = (GAPS - 3) * unit
    model = FuzzyRuleClassifier(discretizer).fit(table, y)
    rows, text = probes(model.discretizer_, table), to_fll(model)
    read = [json.loads(name) for name in re.findall(r"InputVariable.*\n  description: (.*)", text)]
    (tmp_path / "rules.fll").write_text(text)
    np.savetxt(tmp_path / "rows.fld", rows[read], "%.17g")
    command = "fuzzylite -i rules.fll -of fld -d rows.fld -decimals 9 -dheader false -dinputs false"
    result = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
    found = np.loadtxt(result.stdout.splitlines())
    assert_allclose(found[:, 3:], model.predict_proba(rows), atol=1e-4)


def test_bins_that_are_closed_on_the_right(run):
    fitted = cutwise.FixedDiscretizer([1, 3], closed="right", encode="onehot-dense").fit(X)
    rows = probes(fitted, X)
    assert_allclose(np.vstack(list(run(fitted, rows)["terms"].values())).T, fitted.transform(rows))


@pytest.mark.parametrize("labels", [y, y == 1], ids=["three", "two"])
@pytest.mark.parametrize("discretizer", [None, "fuzzy-cut", "mdlp"])
@pytest.mark.parametrize("table", [X, GAPS], ids=["whole", "gaps"])
def test_rules_give_the_same_probabilities(run, table, discretizer, labels):
    model = FuzzyRuleClassifier(discretizer).fit(table, labels)
    infinite = pd.DataFrame([[np.inf] * 4, [-np.inf] * 4], columns=X.columns)
    assert_same_outputs(run, model, pd.concat([X, GAPS, infinite], ignore_index=True))


def test_a_rule_about_missing_values(run):
    model = FuzzyRuleClassifier().fit(GAPS, GAPS.isna().any(axis=1))
    assert "is missing" in to_fll(model)
    assert_same_outputs(run, model, GAPS)


def test_a_classifier_without_rules_gives_the_shares(run):
    model = FuzzyRuleClassifier().fit(X * 0, y == 0)
    assert_allclose(run(model, X)["outputs"][2:], [[2 / 3], [1 / 3]])


@pytest.mark.parametrize(
    "names",
    [
        ["x", "if", "sqrt", "nan"],
        ["a b", "a_b", "a-b", "a#b"],
        ["1e5", "score_very", "長さ", "größe"],
        ["a\nRuleBlock: b", "", "x) + (1", 'a: "b"\r\u2028'],
    ],
)
def test_no_name_changes_what_the_text_means(run, names):
    table = X.set_axis(names, axis=1)
    sets = cutwise.MuFCMDiscretizer(shoulders=True).fit(table)
    for position in range(4):
        sets = sets.name_bins(position, ["very", "not low # or\nhigh", "1"])
    labels = np.array(["very", "-1", "1"])[y]
    assert list(run(sets, table)["terms"]) == names
    assert_same_outputs(run, FuzzyRuleClassifier(FrozenEstimator(sets)).fit(table, labels), table)


def joint_model_of_numbers(case):
    estimator, _, _, parameters = CASES[case]
    model = estimator([("age", "debt")], columns=["age", "debt"], **{"fuzzy": True, **parameters})
    return model.fit(**training(case))


@pytest.mark.parametrize(
    "case", ["binomial", "multinomial", "normal", "never negative", "poisson", "fraction", "cox"]
)
@pytest.mark.parametrize("edited", [False, True])
def test_a_joint_model_gives_the_same_predictions(run, case, edited, tmp_path):
    model, rows = joint_model_of_numbers(case), awkward_rows()[["age", "debt"]]
    if edited:
        model = model.set_cuts("debt", [0, 4, 6], **training(case))
    assert any(term.is_fuzzy and not term.is_main for term in model.terms_)
    outputs = expected_outputs(model, rows, explain=False)
    names = re.findall(r"OutputVariable: (\w+)", text := to_fll(model))
    shown = [name for name in names if not name.startswith("score")]
    expected = np.array([outputs[name.replace("_c_s", "_c's")] for name in shown])
    assert_allclose(run(model, rows)["outputs"][-len(shown) :], expected, 1e-9, 1e-9)
    (tmp_path / "joint.fll").write_text(text)
    np.savetxt(tmp_path / "rows.fld", rows, "%.17g")
    command = "fuzzylite -i joint.fll -of fld -d rows.fld -decimals 9 -dheader false -dinputs false"
    result = subprocess.run(command.split(), cwd=tmp_path, capture_output=True, text=True)
    assert_allclose(np.loadtxt(result.stdout.splitlines()).T[-len(shown) :], expected, 1e-4, 1e-4)
