"""Sampling weights say how much a row matters, and not how much is known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.special import expit, softmax
from sklearn.ensemble import AdaBoostClassifier, BaggingClassifier

import cutwise
from cutwise import JointDiscretizer, TableDiscretizer, _core
from cutwise.reference import _kernels
from support.catalogue import EVERY, make
from support.sources import events, every_source


def loans(seed, n=1500):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"x": rng.normal(size=n).round(2), "job": rng.choice(list("abcde"), n)})
    table["day"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(rng.integers(0, 300, n), "D")
    log_odds = 1.5 * table["x"] + 1.5 * (table["job"] == "a") - 1
    return table.assign(y=events(rng, log_odds), w=rng.uniform(0.5, 3, n))


def labels_of(fitted):
    return {name: bins.labels for name, bins in fitted.partitions_.items()}


WEIGHTS = {
    "survey": lambda rng, y: rng.uniform(500, 3000, len(y)),
    "small whole": lambda rng, y: rng.integers(1, 5, len(y)),
    "by class": lambda rng, y: np.where(y == 1, 1, 7.5),
    "shares": lambda rng, y: rng.dirichlet(np.full(len(y), 3)),
}


@pytest.mark.parametrize("kind", WEIGHTS)
@pytest.mark.parametrize("method", ["mdlp", "modl", "joint", "variance"])
@given(seed=st.integers(0, 10**6))
@settings(max_examples=3)
def test_noise_gets_no_signal_under_any_weights(method, kind, seed):
    rng = np.random.default_rng(seed)
    noise, y = rng.normal(size=(2000, 20)), rng.integers(0, 2, 2000)
    weights = WEIGHTS[kind](rng, y)
    y = rng.normal(size=2000) if method == "variance" else y
    assert (make(method).fit(noise, y, weights).n_bins_ > 1).sum() <= 2


@pytest.mark.parametrize("method", [name for name in EVERY if name not in ("fixed", "logrank")])
@given(seed=st.integers(0, 100), scale=st.sampled_from([2.0**-30, 1 / 1500, 0.37, 365.25]))
@settings(max_examples=3)
def test_the_scale_of_weights_changes_no_bin(method, seed, scale):
    table = loans(seed, 300)
    bins = TableDiscretizer(method, kinds="all")
    first = bins.fit(table, "y", "w").partitions_
    bins.fit(table.assign(w=table["w"] * scale), "y", "w")
    np.testing.assert_allclose(bins.cuts_[0], first["x"].cuts, atol=1e-6)
    for name, scaled in bins.partitions_.items():
        np.testing.assert_allclose(scaled.counts, first[name].counts * scale, rtol=1e-9)


def test_evidence_of_a_pure_bin_does_not_depend_on_the_scale():
    X, y = [[0]] * 5 + [[1]] * 5, [0] * 7 + [1] * 3
    bins = cutwise.FixedDiscretizer([0.5], encode="woe")
    plain = bins.fit(X, y).transform(X)
    for weights in (1e-3, 500, [7] * 7 + [0.1] * 3):
        np.testing.assert_allclose(bins.fit(X, y, weights).transform(X), plain)


@every_source
@pytest.mark.parametrize("method", ["mdlp", "monotonic", "joint"])
def test_weights_by_class_give_the_bins_of_no_weights_and_their_own_counts(fit, method):
    table = loans(0)
    table["w"] = np.where(table["y"] == 1, 1, 1 / 0.03)
    bins = TableDiscretizer(method, kinds="all")
    weighted, plain = fit(bins, table, "y", "w"), bins.fit(table.drop(columns="w"), "y")
    assert labels_of(weighted) == labels_of(plain)
    for name, counted in plain.partitions_.items():
        np.testing.assert_allclose(
            weighted.partitions_[name].counts, counted.counts * [1 / 0.03, 1]
        )


@every_source
@pytest.mark.parametrize("method", ["mdlp", "chimerge", "variance", "joint"])
def test_every_source_scales_the_weights_alike(fit, method):
    table, bins = loans(1), TableDiscretizer(method, kinds="all", max_bins=5)
    found, expected = fit(bins, table, "y", "w"), bins.fit(table, "y", "w")
    assert labels_of(found) == labels_of(expected)
    for name, counted in expected.partitions_.items():
        np.testing.assert_allclose(found.partitions_[name].counts, counted.counts)
        np.testing.assert_allclose(found.partitions_[name].row_weights, counted.row_weights)


def test_a_sparse_matrix_and_parts_without_weights_are_scaled_alike():
    table = loans(2)
    X, y, weights = table[["x"]].clip(0).to_numpy(), table["y"], table["w"].to_numpy().copy()
    weights[:500] = 1
    expected = cutwise.MDLPDiscretizer().fit(X, y, weights)
    stream = cutwise.MDLPDiscretizer().partial_fit(X[:500], y[:500])
    stream.partial_fit(X[500:], y[500:], weights[500:])
    for found in (stream, cutwise.MDLPDiscretizer().fit(sparse.csr_array(X), y, weights)):
        assert labels_of(found) == labels_of(expected)
        np.testing.assert_allclose(
            found.partitions_["x0"].row_weights, expected.partitions_["x0"].row_weights
        )


@pytest.mark.parametrize("pos_label", [0, 1])
def test_the_joint_model_has_the_level_of_the_weights(pos_label):
    rng = np.random.default_rng(0)
    x = rng.normal(size=100_000)
    y = events(rng, x - 4)
    kept = (y == 1) | (rng.random(len(y)) < 0.03)
    joint = JointDiscretizer(encode="effect", pos_label=pos_label)
    joint.fit(x[kept, None], y[kept], np.where(y[kept] == 1, 1, 1 / 0.03))
    share = expit(joint.intercept_ + joint.transform(x[:, None])[:, 0]).mean()
    assert (share if pos_label else 1 - share) == pytest.approx(y.mean(), rel=0.05)
    bins = joint.partitions_["x0"]
    assert bins.counts.sum(axis=1) @ bins.terms[:, 0] == pytest.approx(0, abs=1e-6)


def test_so_has_a_model_of_more_classes():
    rng = np.random.default_rng(0)
    x = rng.normal(size=6000)
    y, weights = np.digitize(x + rng.normal(size=6000), [-1, 1]), np.array([1, 9, 3])
    joint = JointDiscretizer(encode="effect").fit(x[:, None], y, weights[y])
    shares = softmax(joint.intercept_ + joint.transform(x[:, None]), axis=1)
    expected = np.bincount(y, weights[y]) / weights[y].sum()
    np.testing.assert_allclose(np.average(shares, 0, weights[y]), expected, atol=0.01)


@pytest.mark.parametrize("unit", [1, 12, 365.25])
def test_rates_of_noise_weighted_by_exposure_get_one_bin(unit):
    rng = np.random.default_rng(0)
    years = rng.uniform(0.1, 1, 20_000)
    rates = rng.poisson(0.2 * years) / years
    assert JointDiscretizer().fit(rng.normal(size=(20_000, 1)), rates, years * unit).n_bins_ == [1]


@every_source
def test_large_whole_weights_must_be_declared_where_that_matters(fit):
    table = loans(0).assign(w=np.random.default_rng(0).integers(500, 3000, 1500))
    with pytest.raises(ValueError, match=r'weight_type="frequency".*weight_type="sampling"'):
        fit(TableDiscretizer(), table, "y", "w")
    assert fit(TableDiscretizer("frequency"), table, "y", "w").n_bins_ == [5]
    assert fit(TableDiscretizer(weight_type="sampling"), table, "y", "w").n_bins_ < 8
    assert fit(TableDiscretizer(weight_type="frequency"), table, "y", "w").n_bins_ > 50


def test_a_method_without_a_target_finds_the_quantiles_of_the_population():
    table = loans(0)
    weights = np.where(table["y"] == 1, 1, 30)
    with_target = cutwise.EqualFrequencyDiscretizer().fit(table[["x"]], table["y"], weights)
    repeated = table.loc[table.index.repeat(weights), ["x"]]
    assert labels_of(with_target) == labels_of(cutwise.EqualFrequencyDiscretizer().fit(repeated))


@every_source
@pytest.mark.parametrize("lost", [np.nan, 0.5, 77])
def test_a_row_of_weight_zero_needs_no_target(fit, lost):
    table = loans(0).astype({"y": float})
    table.loc[::7, ["y", "w"]] = lost, 0
    found = fit(TableDiscretizer(), table, "y", "w")
    assert labels_of(found) == labels_of(TableDiscretizer().fit(table[table["w"] > 0], "y", "w"))
    assert found.partitions_["x"].classes == (0, 1)


def test_an_edit_or_a_plot_after_a_weighted_fit_needs_the_weights(tmp_path):
    table = loans(0)
    X, y, weights = table[["x"]], table["y"], table["w"].round() + 1
    cutwise.save(cutwise.MDLPDiscretizer().fit(X, y, weights), tmp_path / "bins.json")
    bins = cutwise.load(tmp_path / "bins.json")
    for call in (
        lambda: bins.add_cut("x", 2.005, X, y),
        lambda: bins.recount(X, y),
        lambda: bins.overview(X, y),
        lambda: cutwise.plot.grid(bins, X, y),
    ):
        with pytest.raises(ValueError, match="fitted with weights"):
            call()
    assert bins.recount(X, y, weights).partitions_ == bins.partitions_
    assert bins.recount(X, y, 1).partitions_["x"].counts.sum() == len(X)
    assert len(bins.stability(X)["psi"]) == 1


@pytest.mark.parametrize("ensemble", [BaggingClassifier, AdaBoostClassifier])
def test_bagging_and_boosting_work_with_the_default(ensemble):
    table = loans(0)
    model = ensemble(cutwise.Scorecard(), n_estimators=3, random_state=0)
    assert model.fit(table[["x"]], table["y"]).score(table[["x"]], table["y"]) > 0.72


@given(st.lists(st.tuples(st.integers(0, 2), st.sampled_from([0, 1, 3, 0.1, 1e-100, 1e100]))))
def test_the_sums_of_weights_equal_their_twin(rows):
    labels = np.array([label for label, _ in rows], np.uint16)
    weights = np.array([weight for _, weight in rows], float)
    for classes in ((labels, 3), (None, 1)):
        (sums, are_whole), (twin, twin_whole) = (
            kernels.weight_sums((*classes, weights), (1, False)) for kernels in (_core, _kernels)
        )
        np.testing.assert_allclose(sums, twin, rtol=1e-12)
        assert are_whole == twin_whole


def test_nor_does_it_move_a_trimmed_range():
    table = loans(0, 200)
    first, second = (
        cutwise.EqualWidthDiscretizer(trim=0.05).fit(table[["x"]], None, table["w"] * scale)
        for scale in (1e-3, 50)
    )
    np.testing.assert_allclose(first.cuts_, second.cuts_)
