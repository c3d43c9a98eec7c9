"""No row's own target reaches the table that a model trains on."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.pipeline import make_pipeline

import cutwise
from cutwise import TableDiscretizer
from support.catalogue import make

RNG = np.random.default_rng(0)
NOISE, COIN = RNG.normal(size=(1500, 20)), RNG.integers(0, 2, 1500)
TABLE = pd.DataFrame({"a": NOISE[:, 0], "y": COIN, "b": NOISE[:, 1], "w": RNG.uniform(1, 2, 1500)})


@pytest.mark.parametrize(
    ("method", "encode"),
    [("chimerge", "woe"), ("monotonic", "woe"), ("frequency", "mean"), ("1r", "mean")],
)
def test_encodings_of_the_target_are_cross_fitted_by_default(method, encode):
    def auc(**parameters):
        total = (
            make(method, encode=encode, **parameters)
            .fit_transform(NOISE.round(1), COIN)
            .sum(axis=1)
        )
        return roc_auc_score(COIN, -total if encode == "woe" else total)

    assert auc() == pytest.approx(0.5, abs=0.05)
    assert auc(cv=None) > 0.57


def test_a_sparse_matrix_is_cross_fitted_too():
    X, bins = NOISE.clip(0), cutwise.ChiMergeDiscretizer(encode="woe")
    output = bins.fit_transform(sparse.csr_matrix(X), COIN)
    assert isinstance(output, sparse.csr_matrix)
    np.testing.assert_allclose(output.toarray(), bins.fit_transform(X, COIN))


@pytest.mark.parametrize("y", [NOISE[:200, 1], COIN[:200], (NOISE[:200, 1] > 1.5) * 1])
def test_the_base_rate_of_a_fold_does_not_show(y):
    means = TableDiscretizer(encode="mean", cv=100).fit_transform(NOISE[:200, :1], y)
    assert np.ptp(means) == 0
    assert means[0, 0] == pytest.approx(y.mean())


@pytest.mark.parametrize("y", [[0, 1], [0, 0, 1], [0] * 30 + [1], [0] * 30 + [1] * 2])
@pytest.mark.parametrize("encode", ["woe", "mean", "effect"])
def test_the_default_folds_suit_any_table(y, encode):
    output = cutwise.JointDiscretizer(encode=encode).fit_transform(NOISE[: len(y), :2], y)
    assert np.isfinite(output).all()


def test_rows_of_weight_zero_take_no_part_in_the_folds():
    weights, bins = (np.arange(1500) % 3 > 0) * 1, cutwise.GiniDiscretizer(encode="woe")
    output = bins.fit_transform(NOISE, np.where(weights, COIN, np.nan), weights)
    np.testing.assert_allclose(
        output[weights > 0], bins.fit_transform(NOISE[weights > 0], COIN[weights > 0])
    )


def test_a_table_of_counts_is_encoded_as_its_repeated_rows_are():
    X, y, counts = [[0], [0], [1], [1], [2], [2]], [0, 1] * 3, [900, 100, 500, 500, 100, 900]
    means = cutwise.FixedDiscretizer([0.5, 1.5], encode="mean", weight_type="frequency")
    output = means.fit_transform(X, y, counts)[:, 0]
    np.testing.assert_allclose(output, [0.1, 0.1, 0.5, 0.5, 0.9, 0.9], atol=0.005)


@pytest.mark.parametrize("cv", ["auto", 3, GroupKFold(3)])
def test_a_group_stays_within_one_fold(cv, tmp_path):
    patients = np.arange(300).repeat(5)
    X, y = NOISE[patients], COIN[patients]
    bins = cutwise.ChiMergeDiscretizer(encode="woe", cv=cv)
    output = bins.fit_transform(X, y, groups=patients)
    assert roc_auc_score(y, -output.sum(axis=1)) == pytest.approx(0.5, abs=0.1)
    assert abs(np.mean(bins.overview(X, y, cv=cv, groups=patients)["cv_iv"])) < 0.3
    cutwise.save(bins, tmp_path / "bins.json")
    assert repr(cutwise.load(tmp_path / "bins.json").cv) == repr(cv)


def test_groups_pass_through_a_pipeline_or_name_a_column():
    table = TABLE[["a", "b"]].assign(patient=np.arange(1500) // 5)
    bins = TableDiscretizer("gini", encode="woe", cv=GroupKFold(), exclude=["patient"])
    expected = bins.fit_transform(table, COIN, groups="patient")
    piped = make_pipeline(bins).fit_transform(
        table, COIN, tablediscretizer__groups=table["patient"]
    )
    assert piped.equals(expected)
    with sklearn.config_context(enable_metadata_routing=True):
        routed = make_pipeline(bins.set_fit_request(groups=True))
        assert routed.fit_transform(table, COIN, groups=table["patient"]).equals(expected)


@pytest.mark.parametrize(
    "as_given", [lambda y: y, lambda y: y.to_numpy().copy(), list, lambda y: y.rename("z") == 1]
)
@pytest.mark.parametrize("library", [lambda table: table, pl.from_pandas, pa.table])
def test_a_target_or_weight_given_as_values_is_left_out(as_given, library, tmp_path):
    bins = TableDiscretizer().fit(library(TABLE), as_given(TABLE["y"]), TABLE["w"].to_numpy())
    cutwise.save(bins, tmp_path / "bins.json")
    for fitted in (bins, cutwise.load(tmp_path / "bins.json")):
        assert fitted.get_feature_names_out().tolist() == ["a", "b"]
        for columns in (["a", "y", "b", "w"], ["a", "b"], ["a", "b", "w"]):
            assert pa.table(fitted.transform(library(TABLE[columns]))).column_names == ["a", "b"]
        assert list(fitted.transform_one(TABLE.iloc[0].to_dict())) == ["a", "b"]


def test_a_pipeline_does_not_see_its_own_target():
    model = make_pipeline(TableDiscretizer(), LogisticRegression()).fit(TABLE, TABLE["y"])
    assert model.score(TABLE, TABLE["y"]) < 0.56
    array = TABLE.to_numpy()
    model.fit(array, array[:, 1])
    assert model.score(array, COIN) == model.score(array[:, [0, 2, 3]], COIN) < 0.56


def test_a_target_given_by_name_passes_through_and_a_named_copy_is_binned():
    assert list(TableDiscretizer().fit_transform(TABLE, "y", "w")) == ["a", "y", "b", "w"]
    named = TableDiscretizer(columns=["a", "w"]).fit(TABLE, TABLE["y"], TABLE["w"])
    assert list(named.transform(TABLE)) == ["a", "b", "w"]


@pytest.mark.parametrize("method", ["mdlp", "frequency", "joint", "fcm"])
def test_a_method_for_every_column_leaves_the_target_out_too(method):
    model = make_pipeline(make(method), LogisticRegression()).fit(TABLE, TABLE["y"])
    assert model.score(TABLE, COIN) == model.score(TABLE.drop(columns="y"), COIN) < 0.56
    assert not any(name.startswith("y") for name in model[0].get_feature_names_out(list(TABLE)))


def test_so_does_a_stream_and_a_cross_fit():
    stream = cutwise.MDLPDiscretizer(encode="woe")
    for part in (TABLE[:700], TABLE[700:]):
        stream.partial_fit(part, part["y"])
    assert list(stream.partitions_) == ["a", "b", "w"]
    assert stream.fit_transform(TABLE, TABLE["y"]).shape == (1500, 3)


@pytest.mark.parametrize("weights", [TABLE["w"] / TABLE["w"].mean(), TABLE["w"].to_numpy("f4")])
def test_a_recoded_target_and_rescaled_weights_are_left_out(weights):
    bins = TableDiscretizer().fit(TABLE, TABLE["y"].map({0: "no", 1: "yes"}), weights)
    assert bins.get_feature_names_out().tolist() == ["a", "b"]
    assert "a" in TableDiscretizer().fit(TABLE, TABLE["a"] > 0).partitions_


def test_a_stream_does_not_lose_a_column_that_only_began_as_the_target():
    stream = TableDiscretizer().partial_fit(TABLE[:700], COIN[:700].copy())
    with pytest.raises(ValueError, match="'y' was the target in the first part"):
        stream.partial_fit(TABLE[700:], 1 - COIN[700:])


def test_every_row_needs_a_group():
    with pytest.raises(ValueError, match="groups is missing in row 2"):
        make("mdlp", encode="woe").fit_transform(NOISE, COIN, groups=["a", "b", None] * 500)
