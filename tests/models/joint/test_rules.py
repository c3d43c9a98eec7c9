"""What may not change a joint model, and the values that it must cope with."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cutwise import JointClassifier, JointRegressor, JointSurvival
from support import planted
from support.planted import assert_same_model, crisp_and_fuzzy, every_kind, layout, main_kinds


@every_kind
@crisp_and_fuzzy
def test_the_order_of_rows_and_columns_changes_nothing(kind, fuzzy):
    rows = planted.table(kind)
    expected = planted.fit(kind, rows, fuzzy=fuzzy)
    shuffled = rows.sample(frac=1, random_state=0)
    assert_same_model(planted.fit(kind, shuffled, fuzzy=fuzzy), expected, rows)
    turned = planted.fit(kind, rows.iloc[:, ::-1], fuzzy=fuzzy)
    assert_allclose(planted.scores(turned, rows), planted.scores(expected, rows), atol=1e-6)


@pytest.mark.slow
@main_kinds
def test_threads_change_nothing(kind):
    rows = planted.table(kind, 40_000)
    assert_same_model(planted.fit(kind, rows, n_jobs=1), planted.fit(kind, rows, n_jobs=3), rows, 0)


@pytest.mark.parametrize(("kind", "target"), [("two", "bad"), ("three", "plan")])
def test_the_names_of_classes_change_nothing(kind, target):
    rows = planted.table(kind)
    names = {"no": "z", "yes": "y", "a": "z", "b": "y", "c": "x"}
    renamed = planted.fit(kind, rows.assign(**{target: rows[target].map(names)}))
    expected = planted.fit(kind)
    assert layout(renamed) == layout(expected)
    assert_allclose(renamed.predict_proba(rows)[:, ::-1], expected.predict_proba(rows), atol=1e-3)


@pytest.mark.parametrize("factor", [1e-9, 365.25, 1e12])
@pytest.mark.parametrize(
    ("kind", "column", "power"),
    [
        *(("poisson", "years", -1), ("tweedie", "years", -1), ("cox", "days", 0)),
        *(("normal", "margin", 1), ("auto", "cost", 1), ("gamma", "cost", 1)),
        *(("tweedie", "loss", 1), ("poisson", "claims", 1)),
    ],
)
def test_a_unit_changes_no_bin(kind, column, power, factor):
    rows, expected = planted.table(kind), planted.fit(kind)
    found = planted.fit(kind, rows.assign(**{column: rows[column] * factor}))
    assert layout(found) == layout(expected)
    assert_allclose(found.predict(rows) / factor**power, expected.predict(rows), 1e-6, 1e-6)


@every_kind
@crisp_and_fuzzy
@pytest.mark.parametrize("junk", [np.nan, -np.inf, -5.0])
def test_a_weight_of_zero_drops_its_row_whatever_it_holds(kind, fuzzy, junk):
    rows = planted.table(kind)
    dropped = planted.table(kind, 200, seed=1).assign(age=1000.0, job="spy")
    for name in planted.role_columns(kind):
        dropped[name] = "other" if name in ("bad", "plan") else junk
    if kind == "cox":
        rows["died"] = rows.died.astype(float)
    both = pd.concat([dropped.assign(w=0), rows.assign(w=1)], ignore_index=True)
    found, expected = planted.fit(kind, both, "w", fuzzy=fuzzy), planted.fit(kind, fuzzy=fuzzy)
    assert_same_model(found, expected, both)
    assert found.n_cells_ == expected.n_cells_
    roles = planted.roles(kind)
    assert found.score(both, sample_weight="w", **roles) == pytest.approx(
        expected.score(rows, **roles)
    )
    if kind == "cox":
        assert_allclose(*(model.predict_survival(rows, 100) for model in (found, expected)), 1e-6)


def test_rows_without_exposure_or_claims_change_no_rate():
    rows = planted.table("poisson")
    idle = planted.table("poisson", 300, seed=1).assign(years=0.0, claims=0)
    found = planted.fit("poisson", pd.concat([rows, idle]))
    assert np.corrcoef(found.predict(rows), planted.fit("poisson").predict(rows))[0, 1] > 0.98
    assert found.predict(rows) @ rows.years == pytest.approx(rows.claims.sum(), 1e-3)


@every_kind
@crisp_and_fuzzy
def test_frequency_weights_equal_repeats(kind, fuzzy):
    rows, counts = planted.table(kind, 800), np.arange(800) % 4
    found = planted.fit(kind, rows, counts, weight_type="frequency", fuzzy=fuzzy)
    expected = planted.fit(kind, rows.loc[rows.index.repeat(counts)], fuzzy=fuzzy)
    assert_same_model(found, expected, rows)
    if kind == "cox":
        assert_allclose(*(model.predict_survival(rows, 100) for model in (found, expected)), 1e-6)


@every_kind
def test_the_scale_of_sampling_weights_changes_nothing(kind):
    rows, weights = planted.table(kind), np.random.default_rng(0).uniform(0.2, 3, 1500)
    expected = planted.fit(kind, rows, weights)
    for factor in (1e-7, 1e9):
        assert_same_model(planted.fit(kind, rows, weights * factor), expected, rows)


@crisp_and_fuzzy
def test_the_weight_of_a_class_moves_only_the_level(fuzzy):
    rows = planted.table("two")
    found = planted.fit("two", rows, np.where(rows.bad == "no", 7.5, 1), fuzzy=fuzzy)
    expected = planted.fit("two", fuzzy=fuzzy).decision_function(rows) - np.log(7.5)
    assert_allclose(found.decision_function(rows), expected, atol=1e-6)


@main_kinds
@crisp_and_fuzzy
def test_values_that_training_lacked_are_neutral(kind, fuzzy):
    rows, model = planted.table(kind)[:50], planted.fit(kind, fuzzy=fuzzy, special={"age": [-1]})
    for column, value in (
        ("age", np.nan),
        ("age", -1),
        ("job", "spy"),
        ("job", None),
        ("since", pd.NaT),
    ):
        parts = model.explain(rows.assign(**{column: value})).filter(like=column)
        assert parts.shape[1] > 0
        assert (parts == 0).all(axis=None)


@main_kinds
@crisp_and_fuzzy
def test_infinite_values_count_as_the_outermost(kind, fuzzy):
    rows = planted.table(kind)
    rows.loc[:9, "age"] = [np.inf, -np.inf] * 5
    model = planted.fit(kind, rows, fuzzy=fuzzy)
    found = planted.scores(model, rows)
    assert np.isfinite(found).all()
    assert_array_equal(found, planted.scores(model, rows.assign(age=rows.age.clip(-1e300, 1e300))))


@crisp_and_fuzzy
def test_a_special_value_has_a_term_of_its_own(fuzzy):
    random = np.random.default_rng(0)
    x = np.where(random.random(2000) < 0.1, 5, random.uniform(0, 10, 2000))
    y = np.where(x == 5, -20, x) + random.normal(0, 0.1, 2000)
    model = JointRegressor(fuzzy=fuzzy, special=[5]).fit(x[:, None], y)
    assert_allclose(model.predict([[4.999], [5], [5.001]]), [5, -20, 5], atol=0.7)


def test_the_policies_that_refuse_values():
    rows = planted.table("two")
    with pytest.raises(ValueError, match=r"'income'.*missing"):
        planted.fit("two", missing="error")
    model = planted.fit("two", rows.dropna(), missing="error", unseen="error")
    with pytest.raises(ValueError, match=r"'income'.*missing"):
        model.predict(rows)
    with pytest.raises(ValueError, match=r"'job'.*'spy'"):
        model.predict(rows.dropna().assign(job="spy"))


@main_kinds
@crisp_and_fuzzy
def test_constant_columns_change_nothing_and_alone_give_the_average(kind, fuzzy):
    rows = planted.table(kind).assign(one=1.0, same="a", void=np.nan)
    assert_same_model(planted.fit(kind, rows, fuzzy=fuzzy), planted.fit(kind, fuzzy=fuzzy), rows)
    flat = planted.fit(kind, rows.drop(columns=planted.FEATURES), fuzzy=fuzzy)
    assert flat.n_cells_ == 0
    if kind in ("two", "three"):
        shares = rows[planted.roles(kind)["y"]].value_counts(normalize=True).sort_index()
        assert_allclose(flat.predict_proba(rows)[0], shares, atol=1e-3)
    elif kind == "poisson":
        assert_allclose(flat.predict(rows), rows.claims.sum() / rows.years.sum())
    else:
        assert_allclose(flat.predict(rows), rows.margin.mean() if kind == "normal" else 0)


@pytest.mark.parametrize(
    ("family", "amount"),
    [
        ("auto", 0),
        ("auto", 3),
        ("normal", -2),
        ("poisson", 3),
        ("gamma", 0.1),
        ("fraction", 0.3),
        ("fraction", 0),
        ("fraction", 1),
    ],
)
def test_a_constant_target_is_predicted(family, amount):
    rows = planted.table("normal", 200)[planted.FEATURES]
    model = JointRegressor(family=family).fit(rows, np.full(200, amount))
    assert model.n_cells_ == 0
    assert_allclose(model.predict(rows), amount, atol=1e-6)


def test_equal_times_say_nothing_if_all_are_events():
    rows = planted.table("cox", 200).assign(days=5, died=True)
    assert_array_equal(planted.fit("cox", rows).predict(rows), 0)


@crisp_and_fuzzy
@pytest.mark.parametrize("n_rows", [2, 3, 5, 12])
def test_tiny_tables(n_rows, fuzzy):
    X = np.random.default_rng(0).normal(size=(n_rows, 3))
    y, spans = np.arange(n_rows) % 2, np.arange(1.0, n_rows + 1)
    pairs = [(0, 1)]
    assert np.isfinite(JointClassifier(pairs, fuzzy=fuzzy).fit(X, y).decision_function(X)).all()
    assert np.isfinite(JointSurvival(pairs, fuzzy=fuzzy).fit(X, (spans, y)).predict(X)).all()
    rates = JointRegressor(pairs, fuzzy=fuzzy).fit(X, y, exposure=spans).predict(X)
    assert rates @ spans == pytest.approx(y.sum(), 0.01)
