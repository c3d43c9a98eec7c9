"""Whole numbers are classes or amounts by one rule, and extreme amounts hide no step."""

import numpy as np
import pandas as pd
import pytest

import cutwise
from cutwise import JointDiscretizer, TableDiscretizer
from support.sources import every_source, from_dask, from_lazy_frame, in_memory


def table_of(target):
    rng = np.random.default_rng(0)
    x = rng.normal(size=3000).round(2)
    return pd.DataFrame({"x": x, "y": target(x + 0.4 * rng.normal(size=3000))})


def prices(z):
    return (2e5 + 5e4 * z).round(-2).astype(int)


def numbered(z, first=0):
    return first + z.argsort().argsort() % 3000 * 26 // 3000


@every_source
@pytest.mark.parametrize("method", [None, "monotonic", "joint"])
@pytest.mark.parametrize("target", [prices, lambda z: (1e7 * z).round(), lambda z: 3 * numbered(z)])
def test_many_whole_numbers_are_amounts(fit, method, target):
    table = table_of(target)
    bins = fit(TableDiscretizer(method), table, "y").partitions_["x"]
    declared = TableDiscretizer(method, target_type="continuous").fit(table, "y").partitions_["x"]
    assert bins.continuous
    assert bins.n_bins > 4
    assert bins.cuts.tolist() == declared.cuts.tolist()


@every_source
def test_parts_that_each_have_few_values_add_up_to_amounts(fit):
    table = table_of(lambda z: 3 * numbered(z)).sort_values("y", ignore_index=True)
    assert fit(TableDiscretizer(), table, "y").partitions_["x"].continuous


@every_source
def test_twenty_whole_numbers_are_classes(fit):
    table = table_of(lambda z: 7 * np.minimum(numbered(z), 19))
    assert len(fit(TableDiscretizer(), table, "y").partitions_["x"].classes) == 20


@every_source
def test_a_method_that_needs_classes_refuses_amounts(fit):
    table = table_of(prices)
    with pytest.raises(ValueError, match=r'which are amounts.*target_type="classes"'):
        fit(TableDiscretizer("mdlp"), table, "y")
    assert fit(TableDiscretizer("mdlp", target_type="classes"), table, "y").partitions_["x"].classes


@every_source
@pytest.mark.parametrize("first", [0, 1])
def test_numbered_classes_are_ambiguous_where_either_would_do(fit, first):
    table = table_of(lambda z: numbered(z, first))
    assert len(fit(TableDiscretizer("mdlp"), table, "y").partitions_["x"].classes) == 26
    assert fit(TableDiscretizer("variance"), table, "y").partitions_["x"].continuous
    for method in (None, "joint"):
        with pytest.raises(
            ValueError, match=f"from {first} to {25 + first}, which could be classes"
        ):
            fit(TableDiscretizer(method), table, "y")


def test_a_categorical_target_and_text_hold_classes():
    table = table_of(lambda z: 3 * numbered(z))
    for kind in ("category", str):
        fitted = TableDiscretizer().fit(table.astype({"y": kind}), "y")
        assert len(fitted.partitions_["x"].classes) == 26


@every_source
def test_a_method_without_a_target_does_not_count_amounts_as_classes(fit):
    table = table_of(lambda z: 3 * numbered(z))
    assert fit(TableDiscretizer("width"), table, "y").partitions_["x"].classes is None
    assert fit(TableDiscretizer("width", encode="mean"), table, "y").partitions_["x"].continuous


def step_with(extremes):
    x = np.arange(4000.0)
    table = pd.DataFrame({"x": x, "half": np.where(x < 2000, "early", "late")})
    table["y"] = np.where(x < 2000, 100.5, 200.5)
    table.loc[list(extremes), "y"] = list(extremes.values())
    return table


@every_source
@pytest.mark.parametrize("method", [None, "monotonic", "joint"])
@pytest.mark.parametrize("extremes", [{3000: 1e5}, {500: 1e9, 3000: -1e9, 3900: 1e9}])
def test_a_few_extreme_amounts_do_not_hide_a_step(fit, method, extremes):
    table = step_with(extremes)
    means = table.groupby("half")["y"].mean()
    bins = fit(TableDiscretizer(method, max_bins=2 if method == "monotonic" else None), table, "y")
    assert bins.cuts_[0].tolist() == [1999.5]
    np.testing.assert_allclose(bins.partitions_["x"].means[:2], means)
    groups = fit(TableDiscretizer(method, columns=["half"]), table, "y").partitions_["half"]
    np.testing.assert_allclose(sorted(groups.means[:2]), sorted(means))


def test_the_joint_terms_fit_the_true_amounts():
    rng = np.random.default_rng(0)
    is_luxury = np.arange(5000) < 20
    x = rng.integers(0, 2, 5000)
    y = 100 + 10 * x + rng.normal(size=5000) + 1e5 * is_luxury
    X = pd.DataFrame({"x": x, "is_luxury": is_luxury})
    joint = JointDiscretizer(encode="effect").fit(X, y)
    predicted = joint.intercept_ + joint.transform(X).sum(axis=1)
    np.testing.assert_allclose(predicted, y, rtol=0.06)


def test_an_ordinary_skewed_target_is_taken_as_it_is():
    rng = np.random.default_rng(0)
    x = rng.integers(0, 30, 3000)
    y = rng.lognormal(x / 30, 0.5)
    cut = cutwise.VarianceDiscretizer(max_bins=2).fit(x[:, None], y).cuts_[0]
    errors = [
        y[x <= at].var() * (x <= at).sum() + y[x > at].var() * (x > at).sum() for at in range(29)
    ]
    assert cut == np.argmin(errors) + 0.5


@pytest.mark.parametrize("n_rows", [32, 64, 400])
@pytest.mark.parametrize("method", [None, "joint"])
def test_so_in_a_small_table(method, n_rows):
    x = np.arange(float(n_rows))
    y = np.where(x < n_rows / 2, 100.5, 200.5)
    y[3 * n_rows // 4] = 1e5
    assert n_rows / 2 - 0.5 in TableDiscretizer(method).fit(x[:, None], y).cuts_[0]


def test_more_than_a_few_rows_are_a_part_of_the_target():
    x = np.arange(4000.0)
    y = np.where(x > 3940, 5000.5, np.random.default_rng(0).normal(size=4000))
    assert JointDiscretizer().fit(x[:, None], y).n_bins_ <= 3


def named_rows(n_rows, n_names):
    names = [f"name {at * n_names // n_rows}" for at in range(n_rows)]
    return pd.DataFrame({"x": np.arange(n_rows) / 7, "y": names})


@pytest.mark.parametrize("fit", [in_memory, from_dask, from_lazy_frame])
@pytest.mark.parametrize("n_names", [300, 270])
def test_an_identifier_is_no_target(fit, n_names):
    with pytest.raises(ValueError, match=f"{n_names} distinct texts in 300 rows.*an identifier"):
        fit(TableDiscretizer(), named_rows(300, n_names), "y")


@pytest.mark.parametrize("model", [cutwise.JointClassifier, cutwise.FuzzyRuleClassifier])
def test_nor_is_it_a_model_s(model):
    with pytest.raises(ValueError, match="looks like an identifier"):
        model().fit(named_rows(300, 300), "y")


@pytest.mark.parametrize(
    ("n_rows", "n_names", "parameters", "weight"),
    [
        (40, 40, {}, None),
        (600, 300, {}, None),
        (300, 300, {"target_type": "classes"}, None),
        (300, 300, {"weight_type": "frequency"}, 20),
    ],
)
def test_small_tables_and_many_real_classes_are_fitted(n_rows, n_names, parameters, weight):
    fitted = TableDiscretizer(**parameters).fit(named_rows(n_rows, n_names), "y", weight)
    assert len(fitted.partitions_["x"].classes) == n_names
