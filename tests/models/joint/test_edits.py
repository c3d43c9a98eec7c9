"""An edit of a joint model changes its bins, and fits all terms again."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from cutwise import JointRegressor
from support import planted
from support.planted import crisp_and_fuzzy, every_kind, layout, main_kinds, pairs_of

NEW_YEAR = pd.Timestamp("2021-01-01")


def cuts(model, column):
    return model.partitions_[column].cuts.tolist()


def groups(model, column):
    return set(map(frozenset, model.partitions_[column].groups))


def assert_still_good(edited, model, rows):
    before, after = (planted.scores(fitted, rows).ravel() for fitted in (model, edited))
    assert np.corrcoef(before, after)[0, 1] > 0.9


@every_kind
@crisp_and_fuzzy
def test_a_recount_of_the_training_rows_changes_little(kind, fuzzy):
    rows, model = planted.table(kind), planted.fit(kind, fuzzy=fuzzy)
    again = model.recount(rows)
    assert layout(again) == layout(model)
    assert again.edits_ == ()
    before, after = planted.scores(model, rows), planted.scores(again, rows)
    assert np.std(after - before) < 0.06 * np.std(before)


def test_a_recount_takes_the_level_of_the_new_rows():
    model, new = planted.fit("poisson"), planted.table("poisson", seed=1)
    new["claims"] *= 3
    new.loc[:20, "job"] = "spy"
    again = model.recount(new)
    assert again.predict(new) @ new.years == pytest.approx(new.claims.sum(), 1e-3)


@main_kinds
@crisp_and_fuzzy
def test_edits_of_cuts(kind, fuzzy):
    rows, model = planted.table(kind), planted.fit(kind, fuzzy=fuzzy)
    before = model.predict(rows)
    edited = model.set_cuts("age", [25.2, 40, 50, 60], rows).add_cut("age", 70, rows)
    edited = edited.move_cut("age", 50, 52, rows).remove_cut("age", 60, rows)
    edited = edited.round_cuts("age", 0, rows).merge_bins("age", [3, 4], rows)
    edited = edited.set_cuts("since", [pd.Timestamp("2020-06-01"), NEW_YEAR], rows)
    assert cuts(edited, "age") == [25, 40, 52]
    assert [edit.column for edit in edited.edits_] == ["age"] * 6 + ["since"]
    assert frozenset(["age", "job"]) in pairs_of(edited)
    alike = rows.assign(age=np.array([0, 25, 40, 99])[np.digitize(rows.age, [25, 40, 52])])
    assert_allclose(planted.scores(edited, alike), planted.scores(edited, rows))
    assert_still_good(edited, model, rows)
    assert_array_equal(model.predict(rows), before)


@main_kinds
def test_each_edit_works_on_a_fuzzy_column_and_leaves_it_crisp(kind):
    rows, model = planted.table(kind), planted.fit(kind, fuzzy=True)
    first, *others = cuts(model, "income")
    for edited, expected in (
        (model.add_cut("income", 500, rows), [first, *others, 500]),
        (model.move_cut("income", first, first - 1, rows), [first - 1, *others]),
        (model.remove_cut("income", first, rows), others),
        (model.merge_bins("income", [0, "missing"], rows), [first, *others]),
    ):
        assert cuts(edited, "income") == expected
        assert edited.partitions_["income"].sets is None
        assert any(term.is_fuzzy for term in edited.terms_)
    rounded = model.round_cuts(None, None, rows, significant=1)
    assert all(float(f"{cut:.1g}") == cut for cut in cuts(rounded, "income"))


@main_kinds
@crisp_and_fuzzy
def test_edits_of_groups(kind, fuzzy):
    rows, model = planted.table(kind), planted.fit(kind, fuzzy=fuzzy)
    edited = model.set_groups("job", [["clerk"], ["pilot", "cook"], ["nurse"]], rows)
    edited = edited.move_level("job", "cook", "nurse", rows).merge_bins("grade", [0, 1], rows)
    assert groups(edited, "job") == set(map(frozenset, [["clerk"], ["pilot"], ["cook", "nurse"]]))
    alike = rows.assign(job=rows.job.replace("cook", "nurse"))
    assert_allclose(planted.scores(edited, alike), planted.scores(edited, rows))
    assert_still_good(edited, model, rows)


@main_kinds
def test_merged_missing_values_follow_their_bin_in_the_pairs_too(kind):
    rows = planted.table(kind)
    rows.loc[::10, "age"] = np.nan
    apart = planted.fit(kind, rows).set_cuts("age", [40, 60], rows)
    merged = apart.merge_bins("age", [0, "missing"], rows)
    assert_allclose(*(planted.scores(merged, rows.assign(age=age)) for age in (np.nan, 20)))
    planted.assert_same_model(merged.unmerge("age", "missing", rows), apart, rows, 0.05)


@main_kinds
@crisp_and_fuzzy
def test_names_change_no_term(kind, fuzzy):
    rows, model = planted.table(kind), planted.fit(kind, fuzzy=fuzzy)
    named = model.name_in_words().name_bins("income", {0: "poor", "missing": "unknown"})
    assert_array_equal(planted.scores(named, rows), planted.scores(model, rows))
    for fitted in (named, named.recount(rows)):
        assert "poor" in layout(fitted)["income",][0]
        assert fitted.partitions_["income"].sets == model.partitions_["income"].sets


@main_kinds
@crisp_and_fuzzy
def test_edits_outlast_a_clone_and_a_fit_until_they_are_forgotten(kind, fuzzy):
    rows, new, roles = planted.table(kind), planted.table(kind, seed=1), planted.roles(kind)
    edited = planted.fit(kind, fuzzy=fuzzy).set_cuts("age", [33, 40], rows)
    edited = edited.set_groups("job", [["clerk", "pilot"], ["cook"], ["nurse"]], rows)
    afresh = edited.forget_edits()
    assert_array_equal(afresh.predict(new), edited.predict(new))
    for model in (clone(clone(edited)).fit(new, **roles), edited.fit(new, **roles)):
        assert (cuts(model, "age"), len(groups(model, "job"))) == ([33, 40], 3)
        assert [edit.name for edit in model.edits_] == ["set_cuts", "set_groups"]
    for model in (afresh, clone(edited).forget_edits()):
        planted.assert_same_model(model.fit(new, **roles), planted.fit(kind, new, fuzzy=fuzzy), new)


@main_kinds
def test_a_column_may_lose_all_its_cuts_and_get_new_ones(kind):
    rows = planted.table(kind)
    without = planted.fit(kind).set_cuts("age", [], rows)
    assert_allclose(*(planted.scores(without, rows.assign(age=age)) for age in (20, 70)))
    assert cuts(without.add_cut("age", 40, rows), "age") == [40]


def test_a_column_that_added_nothing_is_refused_with_the_way_to_bin_it():
    rows = planted.table("normal").assign(flat=np.arange(1500) % 2)
    rows = pd.concat([rows, rows.assign(flat=1 - rows.flat)])
    with pytest.raises(ValueError, match=r"'flat'.*adds nothing.*per_column"):
        planted.fit("normal", rows).add_cut("flat", 0.5, rows)


@main_kinds
def test_an_edit_takes_values_as_the_fit_did(kind):
    rows = planted.table(kind)
    X, roles = rows[planted.FEATURES], planted.role_values(kind, rows)
    model = planted.make(kind).fit(X, **roles)
    expected = planted.fit(kind).add_cut("age", 33.5, rows)
    planted.assert_same_model(model.add_cut("age", 33.5, X, **roles), expected, rows)
    with pytest.raises((ValueError, TypeError), match=r"\by\b|exposure"):
        model.add_cut("age", 33.5, X)
    with pytest.raises(ValueError, match="needs the training rows"):
        model.add_cut("age", 33.5)


def test_an_edit_needs_the_exposure_and_the_weights_of_the_fit():
    rows = planted.table("poisson")
    X, y, years = rows[planted.FEATURES], rows.claims, rows.years
    with pytest.raises(ValueError, match="the fit had an exposure"):
        JointRegressor().fit(X, y, exposure=years).recount(X, y)
    with pytest.raises(ValueError, match="the fit had no exposure"):
        JointRegressor().fit(X, y).recount(X, y, exposure=years)
    with pytest.raises(ValueError, match="fitted with weights"):
        JointRegressor().fit(X, y, years).recount(X, y)
