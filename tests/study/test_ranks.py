"""Friedman's test, Holm's test and the critical-difference diagram."""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.datasets import load_iris, load_wine

from cutwise.study import compare, friedman
from cutwise.study._ranks import alike_runs

# Demšar, Statistical Comparisons of Classifiers over Multiple Data Sets, JMLR 7 (2006), Table 6:
# AUC in thousandths. Its ranks part the two scores of 975, so one has a further digit here.
DEMSAR = {
    "C4.5": [763, 599, 954, 628, 882, 936, 661, 583, 775, 1000, 940, 619, 972, 957],
    "m": [768, 591, 971, 661, 888, 931, 668, 583, 838, 1000, 962, 666, 981, 978],
    "cf": [771, 590, 968, 654, 886, 916, 609, 563, 866, 1000, 965, 614, 975.1, 946],
    "m+cf": [798, 569, 967, 657, 898, 931, 685, 625, 875, 1000, 962, 669, 975, 970],
}


def test_gives_demsars_example():
    ranking = friedman(DEMSAR, control="C4.5")
    assert list(ranking.ranks) == ["m+cf", "m", "cf", "C4.5"]
    assert list(ranking.ranks.values()) == pytest.approx([1.964, 2.000, 2.893, 3.143], abs=5e-4)
    figures = ranking.statistic_uncorrected, ranking.f_statistic, ranking.critical_difference
    assert figures == pytest.approx((9.28, 3.69, 1.25), abs=6e-3)
    assert friedman(DEMSAR, alpha=0.1).critical_difference == pytest.approx(1.12, abs=5e-3)
    tests = ranking.holm.values()
    assert [test.z for test in tests] == pytest.approx([-2.416, -2.342, -0.512], abs=1.5e-3)
    assert [test.significant for test in tests] == [True, True, False]
    assert str(ranking).splitlines()[2].split() == ["m+cf", "1.96", "-2.42", "0.047", "better"]


@pytest.mark.parametrize(("k", "q"), [(2, 1.960), (3, 2.343), (5, 2.728), (10, 3.164)])
def test_critical_values_are_demsars_table_5(k, q):
    ranking = friedman({str(at): [at] * 6 for at in range(k)})
    assert ranking.critical_difference / np.sqrt(k * (k + 1) / 36) == pytest.approx(q, abs=1e-3)
    assert (ranking.f_statistic, ranking.f_pvalue) == (np.inf, 0)


@pytest.mark.parametrize("seed", range(5))
def test_is_scipys_with_ties_and_holm_steps_down(seed):
    scores = np.random.default_rng(seed).integers(4, size=(12, 5)) + np.arange(5) // 2
    ranking = friedman(pd.DataFrame(scores))
    assert (ranking.statistic, ranking.pvalue) == pytest.approx(stats.friedmanchisquare(*scores.T))
    # Holm's test is the closure of Bonferroni's.
    raw = {name: test.pvalue for name, test in ranking.holm.items()}
    subsets = [subset for size in range(1, 5) for subset in combinations(raw, size)]
    for name, test in ranking.holm.items():
        worst = max(len(subset) * min(map(raw.get, subset)) for subset in subsets if name in subset)
        assert test.pvalue_adjusted == pytest.approx(min(1, worst))


def test_rounding_error_is_a_tie_and_a_failure_is_last():
    tied = friedman({"a": [0.1 + 0.2, 0], "b": [0.3, 0]})
    assert (tied.ranks, tied.pvalue) == ({"a": 1.5, "b": 1.5}, 1)
    failing = friedman({"a": [np.nan, np.nan], "b": [-5, np.nan], "c": [-9, np.nan]})
    assert failing.ranks == {"b": 1.5, "c": 2, "a": 2.5}
    assert str(failing).endswith("Failures rank last, and there were 4.")


def test_a_comparison_ranks_each_bin_count():
    data = {"iris": load_iris(return_X_y=True), "wine": load_wine(return_X_y=True)}
    table = compare(
        data, ["width", "mdlp"], n_bins=[2, 4], classifier="tree", cv=2, scoring="kappa"
    )
    scores = np.reshape([row.score for row in table], (2, 3)).T
    assert table.friedman() == friedman(
        dict(zip(["width (2)", "width (4)", "mdlp"], scores, strict=True))
    )


def test_bars_join_the_longest_runs():
    assert alike_runs([1, 1.5, 2.4, 2.45, 4, 6, 6], 1) == [(0, 1), (1, 3), (5, 6)]


@pytest.mark.parametrize(
    ("alpha", "spans"), [(0.1, [(1.96, 2.89), (2.89, 3.14)]), (0.001, [(1.96, 3.14)])]
)
def test_the_diagram_has_demsars_groups(alpha, spans):
    ax = friedman(DEMSAR, alpha=alpha).plot(Figure().subplots())
    bars = [line.get_xdata() for line in ax.lines if line.get_gid() == "alike"]
    np.testing.assert_allclose(bars, spans, atol=0.03)
    assert {"m+cf  1.96", "3.14  C4.5"} < {text.get_text() for text in ax.texts}


@pytest.mark.parametrize(
    ("scores", "options", "error", "message"),
    [
        ([[1, 2], [3, 4]], {}, TypeError, "scores must be a dict"),
        ({"a": ["x", "y"], "b": [1, 2]}, {}, TypeError, "scores must be a dict"),
        ({"a": [1, 2]}, {}, ValueError, "two methods or more"),
        ({"a": [1], "b": [2]}, {}, ValueError, "two data sets or more"),
        ({"a": [1, 2], "b": [1]}, {}, ValueError, "lists of one length"),
        ({"a": [1, 2], "b": [1, np.inf]}, {}, ValueError, "must be finite"),
        (DEMSAR, {"control": "ID3"}, ValueError, "control must be one of"),
        (DEMSAR, {"alpha": 5}, ValueError, "alpha must be"),
    ],
)
def test_bad_arguments_are_named(scores, options, error, message):
    with pytest.raises(error, match=message):
        friedman(scores, **options)
