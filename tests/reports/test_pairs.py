"""Reports on a card with pair terms, against what the card gives each row."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cutwise._reports.points import points_table
from support.pairs import PAIRS, applicants, card_with_pairs

TRAINING = applicants()
NEW = TRAINING[TRAINING["age"].fillna(99) > 30]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(NEW))
NAMES = [" × ".join(pair) for pair in PAIRS]


@pytest.fixture(scope="module")
def card():
    return card_with_pairs()


def labels_of(card, name, rows):
    """Each row's cell in a pair, from the bins of its two columns."""
    term = card.card_.model.by_name[name]
    labels = []
    for column, bins in zip(term.columns, term.bins, strict=True):
        binning = card.binning_.of_columns([column]).with_partitions({column: bins})
        codes = binning.transform(rows.drop(columns="bad"))[column]
        labels.append(np.array(bins.labels, object)[codes])
    return labels[0] + " × " + labels[1]


def test_the_printed_card_gives_each_row_its_points(card):
    table = card.table().to_pandas()
    assert list(dict.fromkeys(table["column"])) == ["job", "age", "joined", *NAMES]
    for name in NAMES:
        cells = table[table["column"] == name].set_index("bin")
        assert cells["weight"].isna().all()
        np.testing.assert_array_equal(
            cells["points"][labels_of(card, name, NEW)], card.points(NEW, by_column=True)[name]
        )
        assert points_table(card.card_, name)["bin"].tolist() == cells.index.tolist()
        assert all(label in str(card) for label in cells.index)
    lacking = table["bin"][table["note"] == "not in training"]
    assert len(lacking) == 4
    assert lacking.str.endswith(" × unseen").all()


def test_a_column_without_a_term_of_its_own_names_its_pairs(card):
    with pytest.raises(ValueError, match=r"'noise' is only in pairs.*'joined × noise'"):
        card.table("noise")


def test_cells_that_no_row_can_get_are_not_printed(card):
    setups = {
        name: setup.reencoded(None, "error", name) if name == "age" else setup
        for name, setup in card.binning_.setups.items()
    }
    setups["job"] = setups["job"]._replace(unseen="error")
    strict = replace(card.card_, binning=replace(card.binning_, setups=setups))
    labels = points_table(strict, "age × job")["bin"]
    assert len(labels) == 3 * 4
    assert not any(label.startswith("missing") or label.endswith("unseen") for label in labels)


def test_the_overview_has_a_row_per_term(card):
    overview = card.overview().to_pandas().set_index("column")
    assert set(overview.index) == {"job", "age", "joined", *NAMES}
    assert (overview["most_points"] - overview["least_points"]).is_monotonic_decreasing
    assert overview["n_bins"][NAMES].tolist() == [9, 6]
    # The best cell of this pair is one of an unseen job.
    assert overview["most_points"]["age × job"] == 33


def test_the_terms_add_up_to_the_mean_score_and_only_known_shifts_are_shown(card):
    found = card.stability(NEW, sample_weight=WEIGHTS).to_pandas().set_index("column")
    new, old = (card.points(rows, by_column=True) for rows in (NEW, TRAINING))
    for name, points in new.items():
        mean = np.average(points, weights=WEIGHTS)
        assert found["mean_points"][name] == pytest.approx(mean)
        shift = np.nan if name in NAMES else mean - old[name].mean()
        assert found["points_shift"][name] == pytest.approx(shift, nan_ok=True)
    score = found.loc["(score)"]
    assert score["mean_points"] == pytest.approx(np.average(card.points(NEW), weights=WEIGHTS))
    assert np.isnan(score["points_shift"])
    assert found.loc["noise", ["mean_points", "points_shift"]].isna().all()


@pytest.mark.parametrize("name", NAMES)
def test_the_new_rows_are_counted_in_the_cells(card, name):
    events = WEIGHTS * (NEW["bad"] == "yes").to_numpy()
    rows = pd.DataFrame({"weight": WEIGHTS, "events": events})
    sums = rows.groupby(labels_of(card, name, NEW)).sum()
    bins = card.validate(NEW, sample_weight=WEIGHTS).bins.to_pandas()
    cells = bins[bins["column"] == name].set_index("bin")
    assert sorted(cells.index) == sorted(sums.index)
    sums = sums.loc[cells.index]
    np.testing.assert_allclose(cells["weight"], sums["weight"])
    np.testing.assert_allclose(cells["event_rate"], sums["events"] / sums["weight"])
    assert cells["training_share"].isna().all()
    moved = card.stability(NEW[name.split(" × ")], name, WEIGHTS)
    assert moved["interval"].tolist() == cells.index.tolist()
    np.testing.assert_allclose(moved["share"], sums["weight"] / WEIGHTS.sum())


def test_the_validated_scores_include_the_pairs(card):
    found = card.validate(NEW).performance
    auc = roc_auc_score(NEW["bad"] == "no", card.points(NEW))
    assert found["gini"][0] == pytest.approx(2 * auc - 1)
    assert found["expected_events"][0] == pytest.approx(card.predict_proba(NEW)[:, 1].sum())
