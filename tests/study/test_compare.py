"""Comparing discretizers."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.datasets import load_iris, load_wine
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold, LeaveOneOut, ShuffleSplit, cross_val_score
from sklearn.naive_bayes import BernoulliNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import Binarizer

import cutwise
from cutwise.study import compare, wilcoxon

IRIS, WINE = load_iris(return_X_y=True), load_wine(return_X_y=True)
QUICK = {"classifier": BernoulliNB(binarize=0.5), "cv": 3, "progress": False}


@pytest.fixture(scope="module")
def table():
    data = {"iris": IRIS, "wine": WINE}
    return compare(data, ["width", "mdlp", None], n_bins=[2, 4], repeats=2, **QUICK)


def test_has_a_row_for_each_set_method_and_bin_count(table):
    methods = [("width", 2), ("width", 4), ("mdlp", None), ("raw", None)]
    expected = [(data, *method) for data in ("iris", "wine") for method in methods]
    assert [(row.data, row.method, row.n_bins) for row in table] == expected
    assert [row.n_intervals for row in table if row.method == "width"] == [8, 16, 26, 52]
    for row in table:
        assert row.scores.shape == (2, 3)
        assert (row.accuracy, row.std) == pytest.approx((row.scores.mean(), row.scores.std(ddof=1)))
        assert row.classifier_seconds > 0


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_converts_to_a_frame(table, library):
    frame = table.to_frame(library)
    assert type(frame).__module__.startswith(library)
    assert_array_equal(frame["accuracy"], [row.accuracy for row in table])


def test_prints_a_line_for_each_row(table):
    caption, header, first, *rest = str(table).splitlines()
    assert caption.startswith("Held-out")
    assert header.split()[:4] == ["data", "method", "bins", "accuracy"]
    assert first.split()[:4] == ["iris", "width", "2", f"{100 * table.results[0].accuracy:.2f}"]
    assert len(rest) == len(table) - 1


@pytest.mark.parametrize("convert", [np.asarray, pd.DataFrame, pl.DataFrame])
def test_equals_cross_validating_a_pipeline(convert):
    folds = KFold(4, shuffle=True, random_state=1)
    steps = cutwise.MDLPDiscretizer(encode="onehot"), cutwise.OPELMClassifier(random_state=3)
    (row,) = compare((convert(WINE[0]), WINE[1]), steps[0], classifier=steps[1], cv=folds)
    assert_allclose(row.scores[0], cross_val_score(make_pipeline(*steps), *WINE, cv=folds))


def test_shuffled_labels_are_at_chance_only_when_held_out():
    random = np.random.default_rng(0)
    data = random.normal(size=(400, 5)), random.permutation(400) % 2
    overfitting = cutwise.ChiMergeDiscretizer(encode="woe")
    for row in compare(data, [overfitting, "mufcm"], cv=5, progress=False):
        assert row.accuracy == pytest.approx(0.5, abs=0.08)
    optimistic = compare(data, "chimerge", protocol="optimistic-loo")
    assert optimistic.results[0].accuracy > 0.7
    assert "optimistic" in str(optimistic)


def test_the_optimistic_figure_is_the_networks_own():
    network = cutwise.OPELMClassifier(random_state=0)
    (row,) = compare(IRIS, "mufcm", classifier=network, protocol="optimistic-loo")
    network.fit(cutwise.MuFCMDiscretizer().fit_transform(IRIS[0]), IRIS[1])
    assert row.accuracy == network.loo_accuracy_
    assert np.isnan(row.std)


def test_a_committee_gets_each_method_as_its_discretizer():
    committee = cutwise.CommitteeClassifier(n_neurons=4, random_state=0)
    (row,) = compare(IRIS, "width", classifier=committee, protocol="optimistic-loo")
    assert row.accuracy == committee.set_params(discretizer="width").fit(*IRIS).loo_accuracy_


def test_inconsistency_counts_the_minority_of_each_pattern():
    # The patterns hold the classes aab, ab, b and c: two rows of seven are outvoted.
    X = pa.table({"p": [0, 1, 2, 0, 1, 9, 9], "q": [0, 1, 0, 8, 9, 0, 9]})
    methods = [cutwise.FixedDiscretizer([5]), Binarizer(threshold=5)]
    rows = compare((X, list("aababbc")), methods, protocol="optimistic-loo")
    assert [row.inconsistency for row in rows] == pytest.approx([2 / 7, 2 / 7])


@pytest.mark.parametrize("cv", [3, ShuffleSplit(3)])
def test_a_seed_repeats_the_run_whatever_else_is_in_it(cv):
    def scores(data, methods, seed):
        forest = make_pipeline(ExtraTreesClassifier(1))
        table = compare(data, methods, classifier=forest, cv=cv, repeats=2, random_state=seed)
        return table.results[-1].scores

    alone = scores(WINE, "width", 5)
    assert_array_equal(scores({"iris": IRIS, "wine": WINE}, ["mdlp", "width"], 5), alone)
    assert not np.array_equal(scores(WINE, "width", 6), alone)
    assert not np.array_equal(*alone)


def test_folds_are_stratified():
    data = np.arange(30.0)[:, None], [0] * 20 + [1] * 10
    (row,) = compare(data, [None], classifier=DummyClassifier())
    assert_allclose(row.scores, np.full((1, 10), 2 / 3))


def test_leave_one_out_has_a_fold_for_each_row():
    data = IRIS[0][::10], IRIS[1][::10]
    for cv in LeaveOneOut(), 100:
        assert compare(data, "width", **QUICK | {"cv": cv}).results[0].scores.shape == (1, 15)


def test_progress_goes_to_standard_error(capsys):
    compare(IRIS, "width", **QUICK)
    assert capsys.readouterr() == ("", "")
    compare({"iris": IRIS}, "width", **QUICK | {"progress": True})
    out, err = capsys.readouterr()
    assert not out
    assert err.splitlines()[-1] == "3/3 fits, about 0 s left: iris, width"


def test_wilcoxon_gives_the_papers_table_4():
    kmeans = [93.64, 92.79, 77.08, 84.98, 92.81, 96.43]
    test = wilcoxon([95.62, 95.51, 82.60, 98.89, 93.01, 98.09], kmeans)
    assert (test.wins, test.losses, test.ties, test.statistic) == (6, 0, 0, 0)
    assert (test.z, test.pvalue_normal) == pytest.approx((-2.201, 0.028), abs=5e-4)
    assert test.pvalue == 2 / 2**6


def test_wilcoxon_is_scipys():
    first, second = np.random.default_rng(0).random((2, 12))
    test = wilcoxon(first, second)
    assert (test.statistic, test.pvalue) == tuple(stats.wilcoxon(first, second))


def test_wilcoxon_takes_rounding_error_for_a_tie():
    test = wilcoxon([0.1 + 0.2, 0.5], [0.3, 0.5])
    assert (test.ties, test.pvalue) == (2, 1)


@pytest.mark.parametrize("second", [[1], [1, np.nan], [[1, 2]]])
def test_wilcoxon_needs_finite_pairs(second):
    with pytest.raises(ValueError, match="first and second must be"):
        wilcoxon([1, 2], second)


def test_pairs_are_data_sets_or_else_folds(table):
    width, mdlp = table.results[1::4], table.results[2::4]
    expected = wilcoxon([row.accuracy for row in width], [row.accuracy for row in mdlp])
    assert table.wilcoxon("width", "mdlp", n_bins=4) == expected
    single = compare(WINE, ["width", "mdlp"], **QUICK)
    assert single.wilcoxon("width", "mdlp") == wilcoxon(*(row.scores[0] for row in single))
    with pytest.raises(ValueError, match=r"n_bins must be one of \[2, 4\] for 'width'"):
        table.wilcoxon("width", "mdlp")
    with pytest.raises(ValueError, match="second must be one of 'width', 'mdlp', 'raw'"):
        table.wilcoxon("mdlp", "caim")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"data": IRIS[0]}, TypeError, "data must be a pair"),
        ({"data": {}}, TypeError, "data must be a pair"),
        ({"data": {"short": (IRIS[0], [0, 1])}}, ValueError, "data set 'short'"),
        ({"data": ([["a"], ["b"]], [0, 1])}, ValueError, "method 'mufcm' on the data set"),
        ({"methods": []}, ValueError, "methods is empty"),
        ({"methods": "best"}, ValueError, "must be one of"),
        ({"methods": cutwise.MDLPDiscretizer}, TypeError, "each of methods must be"),
        ({"methods": ["mdlp", cutwise.MDLPDiscretizer()]}, ValueError, "Pass a dict"),
        ({"n_bins": []}, ValueError, "n_bins must be"),
        ({"n_bins": [2.5]}, TypeError, "n_bins must be"),
        ({"classifier": LinearRegression()}, TypeError, "classifier must be"),
        ({"protocol": "loo"}, ValueError, "'held-out', 'optimistic-loo'"),
        ({"protocol": "optimistic-loo"}, TypeError, "got BernoulliNB"),
        ({"cv": 1}, ValueError, "cv, unless it is a splitter, must be"),
        ({"repeats": 0}, ValueError, "repeats must be"),
        ({"progress": "bar"}, TypeError, "progress must be"),
    ],
)
def test_bad_arguments_are_named(arguments, error, message):
    with pytest.raises(error, match=message):
        compare(**{"data": IRIS} | QUICK | arguments)


@pytest.mark.parametrize(("scoring", "remedy"), [("roc_auc", "roc_auc_ovr"), ("f1", "f1_macro")])
def test_a_score_for_two_classes_names_its_form_for_more(scoring, remedy):
    with pytest.raises(ValueError, match=f'two classes, but the target has 3. Use .*"{remedy}"'):
        compare(IRIS, "mdlp", scoring=scoring, **QUICK)
    (result,) = compare(IRIS, "mdlp", scoring=remedy, **QUICK)
    assert result.score > 0.85


def test_a_method_for_amounts_is_refused_by_name():
    with pytest.raises(ValueError, match="'variance' needs a continuous target, but a comparison"):
        compare(IRIS, "variance", **QUICK)
