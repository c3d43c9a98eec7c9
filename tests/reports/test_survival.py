"""Survival times in tables, plots, edits and files."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cutwise
from cutwise import FixedDiscretizer, TableDiscretizer
from cutwise._reports.survival import kaplan_meier, survival_band
from support.trial import trial

TRIAL = trial().drop(columns="ill")
Y = ("days", "died")
MONTHS = np.ceil(TRIAL["days"] / 30)
# R's survival 3.5-3 was given these bins, with ties="breslow" and conf.type="log-log".
THIRDS = FixedDiscretizer([40, 70]).fit(TRIAL[["marker"]], (MONTHS, TRIAL["died"]))


def test_the_table_has_the_numbers_of_coxph_and_survfit():
    table = THIRDS.table()
    assert table["events"].tolist() == [91, 68, 81, 0]
    assert table["time_at_risk"][0] == MONTHS[TRIAL["marker"] < 40].sum()
    assert_allclose(table["median"], [14, 11, 8, np.nan])
    assert_allclose(table["hazard_ratio"], [1, 1.448915844, 1.730497550, np.nan], rtol=1e-7)
    assert_allclose(table["hazard_low"], [np.nan, 1.053955768, 1.277152128, np.nan], rtol=1e-7)
    assert_allclose(table["hazard_high"], [np.nan, 1.991883518, 2.344765125, np.nan], rtol=1e-7)
    assert_allclose(THIRDS.overview()["concordance"], 0.5664565826)


def test_the_curves_are_those_of_survfit():
    bins = THIRDS.partitions_["marker"]
    year = bins.classes.index((12, 0)) // 2
    found = [curve[:3, year] for curve in (kaplan_meier(bins.counts), *survival_band(bins.counts))]
    expected = [
        [0.5457334164, 0.4981933977, 0.3885093642],
        [0.4498647715, 0.3806593997, 0.2859504939],
        [0.6318137937, 0.6049257846, 0.4896931640],
    ]
    assert_allclose(found, expected)


@pytest.mark.parametrize(
    ("times", "events", "expected"),
    [
        ([1, 2, 3, 4], [0, 0, 0, 0], [None, None]),
        ([1, 3, 2, 4], [0, 0, 1, 1], [None, 1]),
        # The ratio would be infinite.
        ([3, 4, 1, 2], [1, 1, 1, 1], [1, None]),
        ([5, 5, 5, 5], [1, 0, 1, 0], [1, 1]),
    ],
)
def test_a_ratio_without_an_estimate_is_left_empty(times, events, expected):
    fitted = FixedDiscretizer([1]).fit([[0], [0], [2], [2]], (times, events))
    assert fitted.table().to_dict()["hazard_ratio"][:2] == expected
    assert "concordance" in str(fitted)


def test_edits_count_the_times_again():
    fitted = TableDiscretizer(kinds="all").fit(TRIAL, Y)
    expected = FixedDiscretizer([40]).fit(TRIAL[["marker", *Y]], Y).table()
    assert fitted.move_cut("marker", 41.5, 40, TRIAL).table("marker") == expected
    assert fitted.set_cuts("marker", [40]).recount(TRIAL, Y).table("marker") == expected
    finer = fitted.set_cuts("marker", [40, 70], TRIAL)
    assert finer.remove_cut("marker", 70).table("marker") == expected
    assert finer.fit(TRIAL, Y).cuts_[0].tolist() == [40, 70]
    assert fitted.recount(TRIAL[:50]).table("stage")["events"].sum() == TRIAL["died"][:50].sum()
    with pytest.raises(ValueError, match="need survival times"):
        fitted.recount(TRIAL, "died")
    with pytest.raises(ValueError, match="fitted with survival times, so pass y"):
        fitted.recount(TRIAL.drop(columns="days"))


def test_new_rows_are_validated_at_their_own_times():
    fitted, later = TableDiscretizer().fit(TRIAL, Y), trial(900)[300:].drop(columns="ill")
    found, expected = fitted.validate(later), fitted.recount(later).overview()
    assert_allclose(found["concordance"], expected["concordance"])
    assert found["reversals"].tolist() == [0, 0]
    assert fitted.validate(later.assign(marker=99 - later["marker"]))["reversals"][0] == 1
    assert np.nanmax(fitted.stability(later)["psi"]) < 0.05


@pytest.mark.parametrize("weights", [None, 0.5 + TRIAL.index % 3])
def test_files_and_pickles_keep_the_times(tmp_path, weights):
    fitted = TableDiscretizer(kinds="all").fit(TRIAL, Y, weights)
    cutwise.save(fitted, tmp_path / "bins.json")
    for copy in (cutwise.load(tmp_path / "bins.json"), pickle.loads(pickle.dumps(fitted))):
        assert copy.partitions_ == fitted.partitions_
        assert (
            copy.recount(TRIAL, None, weights).table() == fitted.recount(TRIAL, Y, weights).table()
        )
        assert copy.transform(TRIAL).equals(fitted.transform(TRIAL))
    document = json.loads((tmp_path / "bins.json").read_text())
    document["partitions"][0]["times"].reverse()
    (tmp_path / "bins.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=r"times must be increasing"):
        cutwise.load(tmp_path / "bins.json")


@pytest.mark.slow
def test_plots_and_the_page_show_a_curve_for_each_bin(tmp_path):
    axes = pytest.importorskip("matplotlib.figure").Figure().subplots(3)
    first, *others = cutwise.plot.grid(THIRDS, axes=axes)[0].get_lines()
    assert len(others) == 2
    assert first.get_ydata()[first.get_xdata() == 12] == pytest.approx([0.5457334164])
    assert first.get_xdata()[-1] == MONTHS[TRIAL["marker"] < 40].max()
    fitted = TableDiscretizer(kinds="all").fit(TRIAL, Y)
    legend = cutwise.plot.histogram(fitted, "marker", TRIAL, ax=axes[1]).get_legend()
    assert [text.get_text() for text in legend.get_texts()] == ["censored", "event"]
    with pytest.raises(ValueError, match="fitted with survival times"):
        cutwise.plot.event_rate(fitted, "marker", ax=axes[2])
    fitted.report(tmp_path / "page.html", TRIAL)
    assert (tmp_path / "page.html").read_text().count('alt="The kaplan meier of') == 3


def test_resampling_takes_survival_times():
    fitted = TableDiscretizer(kinds="all", max_bins=2).fit(TRIAL, Y)
    marker, noise, stage = fitted.significance(TRIAL)["p_value"]
    # R's maxstat approximates the first two as 0.010 and 0.95.
    assert 0.001 < marker < 0.02
    assert noise > 0.8
    assert stage < 0.01
    (cut,) = fitted.cut_intervals(TRIAL, n_resamples=200).as_rows()
    assert cut["low"] < 40 < cut["high"]
