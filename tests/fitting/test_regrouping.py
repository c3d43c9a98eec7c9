"""Every supervised method pays for the freedom to regroup levels."""

import numpy as np
import pandas as pd
import pytest

import cutwise

FOR_CLASSES = "1r ameva cacc caim chi2 chimerge chisplit gini joint khiops mdlp modl monotonic"
CASES = [(method, 2) for method in FOR_CLASSES.split()]
CASES += [("chimerge", 5), ("caim", 5), ("joint", 0), ("monotonic", 0), ("variance", 0)]
every_method = pytest.mark.parametrize(("method", "n_classes"), CASES)


def groups_of_levels(method, n_classes, effects, n_rows, seed=0):
    rng = np.random.default_rng(seed)
    levels = rng.integers(0, len(effects), n_rows)
    y = effects[levels] + rng.logistic(size=n_rows)
    if n_classes:
        y = np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1])
    fitted = cutwise.TableDiscretizer(method, kinds="all")
    fitted.fit(pd.DataFrame({"level": pd.Categorical(levels)}), y)
    each = pd.DataFrame({"level": pd.Categorical(range(len(effects)))})
    return np.asarray(fitted.transform(each))[:, 0]


@every_method
@pytest.mark.parametrize("n_levels", [6, 40, 250])
def test_levels_of_noise_stay_in_one_group(method, n_classes, n_levels):
    found = [
        groups_of_levels(method, n_classes, np.zeros(n_levels), 5000, seed) for seed in range(5)
    ]
    assert sum(groups.any() for groups in found) <= (n_levels < 250)


@every_method
def test_real_groups_among_many_levels_are_found(method, n_classes):
    truth = np.arange(100) % 2
    groups = groups_of_levels(method, n_classes, 2.0 * truth - 1, 8000)
    assert pd.crosstab(groups, truth).max(axis=1).sum() >= 97
    assert method == "joint" or len(set(groups)) == 2


@pytest.mark.parametrize("method", ["monotonic", "variance"])
def test_an_outlier_earns_its_level_no_group(method):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"level": pd.Categorical(rng.integers(0, 250, 5000))})
    for y in rng.lognormal(0, 2, (5, len(X))):
        assert cutwise.TableDiscretizer(method, kinds="all").fit(X, y).n_bins_.tolist() == [1]


def test_many_levels_of_noise_are_not_believed_in_useful_company():
    n_kept = 0
    for seed in range(20):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.normal(size=(5000, 5)), columns=list("abcde"))
        y = rng.logistic(size=len(X)) < X.sum(axis=1) / 2 - 2
        X["level"] = pd.Categorical(rng.integers(0, 500, len(X)))
        n_kept += cutwise.JointDiscretizer(min_bin_size="auto").fit(X, y).n_bins_[-1] > 1
    assert n_kept <= 1
