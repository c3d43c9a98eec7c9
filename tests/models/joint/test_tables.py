"""What the joint models take as a table, and the columns that they must not learn from."""

import dask
import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from cutwise import JointRegressor, JointSurvival
from cutwise._fitting import joint_rows
from support import planted
from support.planted import FEATURES, assert_same_model, crisp_and_fuzzy, every_kind, main_kinds


@pytest.fixture(autouse=True)
def _one_thread():
    with dask.config.set(scheduler="synchronous"):
        yield


@every_kind
def test_every_column_with_an_effect_is_used(kind):
    model, new = planted.fit(kind), planted.table(kind, seed=1)
    assert set(model.partitions_) >= set(FEATURES) - {"noise"}
    scores = planted.scores(model, new)
    scores = scores[:, 2] - scores[:, 0] if kind == "three" else scores
    assert np.corrcoef(scores, planted.effects(new))[0, 1] > 0.9


LIBRARIES = {
    "polars": pl.from_pandas,
    "arrow": pa.Table.from_pandas,
    "lazy": lambda rows: pl.from_pandas(rows).lazy(),
    "dask": lambda rows: dd.from_pandas(rows, npartitions=3),
}


@main_kinds
@crisp_and_fuzzy
@pytest.mark.parametrize("library", LIBRARIES)
def test_every_library_gives_the_same_model(library, kind, fuzzy):
    # Not every library keeps the order of categories.
    rows = planted.table(kind, 800).drop(columns="grade").assign(w=np.arange(800) % 4 / 2)
    given, expected = LIBRARIES[library](rows), planted.fit(kind, rows, "w", fuzzy=fuzzy)
    found = planted.fit(kind, given, "w", fuzzy=fuzzy)
    assert_same_model(found, expected, rows)
    assert_array_equal(expected.predict(given), expected.predict(rows))
    assert_same_model(found.add_cut("age", 33.5, given), expected.add_cut("age", 33.5, rows), rows)
    if kind == "cox":
        assert_allclose(
            *(m.predict_survival(rows, [50, 400]) for m in (found, expected)), atol=1e-6
        )


@main_kinds
@pytest.mark.parametrize("form", [sparse.csr_array, sparse.csc_matrix, np.ndarray.tolist])
def test_sparse_matrices_and_lists_equal_arrays(kind, form):
    rows = planted.table(kind)
    X = np.column_stack([rows.age, rows.job.isin(["cook", "nurse"]), rows.grade.cat.codes]) * 1.0
    roles = planted.role_values(kind, rows)
    found, expected = (planted.make(kind).fit(given, **roles) for given in (form(X), X))
    assert_same_model(found, expected, X)
    assert_array_equal(expected.predict(form(X)), expected.predict(X))
    assert_same_model(found.recount(form(X), **roles), expected.recount(X, **roles), X)


@main_kinds
def test_new_rows_may_be_whole_or_have_only_the_columns_in_use(kind):
    rows = planted.table(kind).assign(customer_id=np.arange(1500), empty=None)
    rows["name"] = "person " + rows.customer_id.astype(str)
    model = planted.fit(kind, rows)
    assert_same_model(model, planted.fit(kind), rows)
    expected = model.predict(rows)
    for given in (rows[list(model.partitions_)], rows.iloc[:, ::-1].assign(other=1)):
        assert_array_equal(model.predict(given), expected)
    assert_array_equal(model.predict(rows[7:8]), expected[7:8])
    with pytest.raises(ValueError, match="'age'"):
        model.predict(rows.drop(columns="age"))


@main_kinds
@crisp_and_fuzzy
def test_no_rows_give_no_predictions(kind, fuzzy):
    rows, model = planted.table(kind), planted.fit(kind, fuzzy=fuzzy)
    for empty in (rows[:0], pl.from_pandas(rows)[:0], pl.from_pandas(rows).lazy().head(0)):
        assert model.predict(empty).shape == (0,)
        assert len(model.explain(empty)) == 0
    if kind == "cox":
        assert model.predict_survival(rows[:0], [1, 2]).shape == (0, 2)
    if kind in ("two", "three"):
        assert model.predict_proba(rows[:0]).shape == (0, len(model.classes_))


@main_kinds
@pytest.mark.parametrize("passed", ["names", "series", "arrays"])
def test_neither_a_target_nor_its_copy_is_a_feature(kind, passed):
    rows = planted.table(kind)
    whole = rows.assign(**{f"{name} again": rows[name] for name in planted.role_columns(kind)})
    roles = planted.roles(kind) if passed == "names" else planted.role_values(kind, rows)
    if passed == "series":
        roles = {
            role: whole[name] if isinstance(name, str) else tuple(whole[n] for n in name)
            for role, name in planted.roles(kind).items()
        }
    model = planted.make(kind).fit(whole, **roles)
    assert_same_model(model, planted.fit(kind), rows[FEATURES])


@pytest.mark.parametrize("library", ["polars", "lazy", "dask"])
@pytest.mark.parametrize("kind", ["normal", "poisson", "cox"])
def test_a_copy_of_a_named_target_is_left_out_of_any_source(kind, library):
    rows = planted.table(kind).drop(columns="grade")
    whole = rows.assign(**{f"{name} again": rows[name] for name in planted.role_columns(kind)})
    assert_same_model(planted.fit(kind, LIBRARIES[library](whole)), planted.fit(kind, rows), rows)


@pytest.mark.parametrize("is_named", [False, True])
def test_a_count_and_its_rate_are_no_features_of_each_other(is_named):
    rows = planted.table("poisson")
    whole = rows.assign(rate=rows.claims / rows.years)
    claims, rate, years = (
        name if is_named else whole[name] for name in ("claims", "rate", "years")
    )
    assert "rate" not in JointRegressor().fit(whole, claims, exposure=years).partitions_
    assert "claims" not in JointRegressor().fit(whole, rate, years).partitions_


def outcomes(rows):
    return {
        "records": rows[["died", "days"]].to_records(index=False),
        "records of numbers": rows[["died", "days"]].astype(int).to_records(index=False),
        "table": rows[["days", "died"]],
        "turned table": rows[["died", "days"]],
        "turned Polars table": pl.from_pandas(rows[["died", "days"]].astype(int)),
        "array": rows[["days", "died"]].to_numpy(float),
        "turned array": rows[["died", "days"]].to_numpy(float),
        "list of names": ["days", "died"],
    }


@pytest.mark.parametrize("form", outcomes(planted.table("cox", 10)))
def test_every_form_of_times_and_events(form):
    rows, expected = planted.table("cox"), planted.fit("cox")
    model = JointSurvival().fit(rows, outcomes(rows)[form])
    assert_same_model(model, expected, rows[FEATURES])
    assert model.score(rows, outcomes(rows)[form]) == expected.score(rows, ("days", "died"))


def test_the_event_and_the_time_in_other_words_are_no_features():
    rows = planted.table("cox")
    whole = rows.assign(
        status=np.where(rows.died, "dead", "alive"),
        censored=1 - rows.died,
        years=rows.days / 365.25,
    )
    assert_same_model(planted.fit("cox", whole), planted.fit("cox"), rows)


def test_a_time_cannot_be_asked_for_as_a_feature_but_an_exposure_can():
    with pytest.raises(ValueError, match="'days' cannot be a feature, as it is the time"):
        planted.fit("cox", columns=["age", "days"])
    rows = planted.table("poisson")
    rows["claims"] *= 1 + 3 * (rows.years > 1)
    model = planted.fit("poisson", rows, columns=["age", "years"])
    short, long = model.predict(pd.DataFrame({"age": 50, "years": [0.5, 1.5]}))
    assert 3 < long / short < 5


def test_an_array_may_hold_its_exposure_and_new_rows_need_not():
    rows = planted.table("poisson")
    X = rows[["age", "years", "income"]].to_numpy()
    model = JointRegressor().fit(X, rows.claims.to_numpy(), exposure=X[:, 1])
    assert list(model.partitions_) == ["x0", "x2"]
    assert_array_equal(model.predict(X[:, ::2]), model.predict(X))


def test_a_feature_may_be_called_like_a_role():
    for kind, role in ("poisson", "exposure"), ("cox", "time"):
        rows = planted.table(kind)
        renamed = rows.rename(columns={"age": role})
        model = planted.make(kind).fit(
            renamed[[role, *FEATURES[1:]]], **planted.role_values(kind, rows)
        )
        assert_allclose(model.predict(renamed), planted.fit(kind).predict(rows), atol=1e-6)


@pytest.mark.parametrize("kind", ["two", "three", "normal"])
def test_a_table_too_large_to_gather_is_refused_or_fitted_from_sums(kind, monkeypatch):
    monkeypatch.setattr(joint_rows, "SMALL_BYTES", 0)
    monkeypatch.setattr(joint_rows, "MAX_GATHERED_VALUES", 1000)
    rows = planted.table(kind, 3000).drop(columns=["income", "grade", "since", "noise"])
    lazy = pl.from_pandas(rows).lazy()
    with pytest.raises(ValueError, match=r"at most 1,000 work.* without pairs"):
        planted.fit(kind, lazy)
    found, expected = (planted.fit(kind, given, pairs=None) for given in (lazy, rows))
    assert np.std(planted.scores(found, rows) - planted.scores(expected, rows)) < 0.03
