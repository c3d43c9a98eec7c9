"""The joint method as an estimator. tests/reference/test_joint_kernel.py has its mathematics."""

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

import cutwise
from cutwise import JointDiscretizer, TableDiscretizer
from support.customers import customers

TABLE = customers()
X = TABLE.drop(columns=["bad", "spend"])
TARGETS = {
    "two": TABLE["bad"],
    "three": pd.qcut(TABLE["spend"], 3, labels=list("abc")),
    "amount": TABLE["spend"],
}
every_target = pytest.mark.parametrize("y", TARGETS.values(), ids=TARGETS)


def predicted(fitted, table=X):
    width = np.size(fitted.intercept_)
    terms = np.asarray(fitted.transform(table), dtype=float).reshape(len(table), -1, width)
    return np.squeeze(fitted.intercept_ + terms.sum(axis=1))


def joint(**parameters):
    return JointDiscretizer(encode="effect", **parameters)


def test_the_terms_sum_to_a_calibrated_prediction():
    bad = TARGETS["two"] == "yes"
    log_odds = predicted(joint().fit(X, TARGETS["two"]))
    assert roc_auc_score(bad, log_odds) > 0.9
    assert expit(log_odds).mean() == pytest.approx(bad.mean(), abs=0.01)
    np.testing.assert_allclose(
        predicted(joint(pos_label="no").fit(X, TARGETS["two"])), -log_odds, atol=1e-6
    )
    amounts = predicted(joint().fit(X, TARGETS["amount"]))
    assert amounts.mean() == pytest.approx(TARGETS["amount"].mean(), abs=0.01)
    assert np.corrcoef(amounts, TARGETS["amount"])[0, 1] > 0.85
    three = joint().fit(X, TARGETS["three"])
    assert list(three.get_feature_names_out()[:4]) == ["job_a", "job_b", "job_c", "grade_a"]
    assert three.table("age").columns[-3:] == ["effect_a", "effect_b", "effect_c"]
    chances = softmax(predicted(three), axis=1)
    assert (chances.argmax(axis=1) == TARGETS["three"].cat.codes).mean() > 0.7


@every_target
def test_row_order_threads_and_weights(y):
    weights = np.arange(len(X)) % 3
    rows = np.random.default_rng(0).permutation(np.repeat(np.arange(len(X)), weights))
    weighted, repeated = (
        joint(n_jobs=1, weight_type="frequency").fit(X, y, weights),
        joint(n_jobs=2).fit(X.iloc[rows], y[rows]),
    )
    assert weighted.groups_ == repeated.groups_
    np.testing.assert_equal(weighted.cuts_, repeated.cuts_)
    np.testing.assert_allclose(predicted(weighted), predicted(repeated), atol=1e-9)


@every_target
def test_a_table_dask_and_a_file_give_the_same_model(y, tmp_path):
    expected = joint().fit(X, y)
    table = TableDiscretizer("joint", kinds="all", encode="effect").fit(X, y)
    assert table.partitions_ == expected.partitions_
    frame = dd.from_pandas(X.assign(y=y).sort_values("y", ignore_index=True), npartitions=3)
    cutwise.save(expected, tmp_path / "bins.json")
    for own in (
        table,
        cutwise.distributed.fit(joint(), frame, "y"),
        cutwise.load(tmp_path / "bins.json"),
    ):
        np.testing.assert_allclose(predicted(own), predicted(expected), atol=1e-9)


@every_target
def test_the_counts_are_those_of_the_bins(y):
    fitted = JointDiscretizer(max_bins=3, min_bin_size=0.1, special=["cook", 40]).fit(X, y)
    codes = fitted.transform(X)
    for bins, own in zip(fitted.partitions_.values(), codes.T, strict=True):
        weights = bins.counts.sum(axis=1)
        assert np.bincount(own, minlength=len(weights)).tolist() == weights.tolist()
        assert bins.n_bins <= 3
        assert weights[: bins.n_bins].min() >= 0.1 * weights[: bins.n_bins].sum()


def test_a_copy_adds_nothing():
    x = np.random.default_rng(0).normal(size=(3000, 1))
    y = np.random.default_rng(1).random(3000) < expit(2 * x[:, 0])
    alone, twice = (predicted(joint().fit(own, y), own) for own in (x, np.hstack([x, x])))
    assert np.std(twice - alone) < 0.15 * np.std(alone)


def test_trends_by_column():
    x = np.random.default_rng(0).uniform(-2, 2, (3000, 2))
    fitted = joint(trend={1: "ascending"}).fit(x, (x**2).sum(axis=1))
    free, held = (np.diff(bins.terms[: bins.n_bins, 0]) for bins in fitted.partitions_.values())
    assert free.min() < 0 < held.min()
    table = TableDiscretizer(joint(trend={"x1": "ascending"})).fit(x, (x**2).sum(axis=1))
    assert table.partitions_ == fitted.partitions_


def test_an_edit_with_data_refits_the_terms():
    y = TARGETS["two"]
    fitted = joint().fit(X, y)
    assert np.std(predicted(fitted.recount(X, y)) - predicted(fitted)) < 0.15 * np.std(
        predicted(fitted)
    )
    edited = fitted.set_cuts("joined", [], X, y)
    assert edited.table("joined")["weight"][0] == X["joined"].count()
    # The other times say nearly the same, and take over.
    assert np.ptp(edited.partitions_["wait"].terms) > np.ptp(fitted.partitions_["wait"].terms)
    for stale in (fitted.merge_bins("job", [0, 1]), fitted.set_cuts("age", [50], X["age"], y)):
        with pytest.raises(ValueError, match="has no terms"):
            stale.transform(X)
        assert np.isfinite(stale.recount(X, y).transform(X)).all()
    np.testing.assert_equal(predicted(fitted.name_bins("job", {0: "first"})), predicted(fitted))


def test_given_cuts_and_merged_missing_values_are_part_of_the_model():
    settings = {
        "kinds": "all",
        "encode": "effect",
        "missing": "merge",
        "per_column": {"age": [40, 60]},
    }
    fitted = TableDiscretizer("joint", **settings).fit(X, TARGETS["amount"])
    assert fitted.partitions_["age"].cuts.tolist() == [40, 60]
    assert (np.diff(fitted.partitions_["age"].terms[:3, 0]) > 0).all()
    assert predicted(fitted).mean() == pytest.approx(TARGETS["amount"].mean(), abs=0.01)


def test_empty_and_constant_columns_have_no_effect():
    table = X.assign(none=np.nan, same=1, blank=pd.Series([None] * len(X), dtype="string"))
    assert not joint().fit_transform(table, TARGETS["two"])[:, -3:].any()


def test_effects_can_be_cross_fitted():
    y = TARGETS["amount"]
    errors = [np.std(y - joint(cv=cv).fit_transform(X, y).sum(axis=1)) for cv in (None, 3)]
    assert errors[0] < errors[1] < 1.2 * errors[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: joint(trend="auto").fit(X, TARGETS["three"]), "trend needs two classes"),
        (
            lambda: joint(trend={"Age": "auto"}).fit(X, TARGETS["two"]),
            "trend names the column 'Age'",
        ),
        (lambda: TableDiscretizer(encode="effect").fit(X, TARGETS["two"]), 'only "joint" fits'),
        (lambda: TableDiscretizer("joint").partial_fit(X, TARGETS["two"]), "reads the rows twice"),
        (lambda: joint().partial_fit, "reads the rows twice"),
        (lambda: TableDiscretizer().fit(X).intercept_, 'only the method "joint"'),
        (lambda: cutwise.FuzzyCutDiscretizer("joint").fit([[1]], [1]), "of one column"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((AttributeError, TypeError, ValueError), match=message):
        call()
