import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import cutwise
from cutwise._reports.shortening import short_cuts

IRIS, SPECIES = load_iris(return_X_y=True, as_frame=True)
PETALS = IRIS[["petal length (cm)"]]


def cuts_shown(cuts, values=(0.0, 1.0)):
    return cutwise.FixedDiscretizer(cuts).fit(np.array(values)[:, None]).overview()["cuts"][0]


@pytest.mark.parametrize(
    ("cuts", "shown"),
    [
        ([0.667601704425344], "~0.6676"),
        ([0.25, 0.50125], "0.25, 0.50125"),
        ([0.123456789123, 0.123476789123], "~0.123457, ~0.123477"),
        ([-1.23456789e-30, 0.5], "~-1.235e-30, 0.5"),
        ([1, 1 + 2**-52], "1, 1.0000000000000002"),
    ],
)
def test_only_long_cuts_are_shortened_and_those_are_marked(cuts, shown):
    assert cuts_shown(cuts) == shown


def test_a_lone_cut_keeps_its_whole_part_and_its_place_in_the_range():
    assert cuts_shown([53274.7492699132], [0, 1e6]) == "~53275"
    assert cuts_shown([1000.123456789], [1000.1, 1000.2]) == "~1000.12"


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, unique=True))
def test_shortened_cuts_still_increase(cuts):
    texts = short_cuts(cutwise.Partition(cuts=np.sort(cuts)))
    values = [float(text.removeprefix("~")) for text in texts]
    assert values == sorted(set(values))
    assert np.isfinite(values).all()
    for text, value, cut in zip(texts, values, sorted(cuts), strict=True):
        assert text.startswith("~") == (value != cut)


def test_long_times_are_shortened():
    table = pd.DataFrame({"at": pd.to_datetime(["2024-01-01", "2024-12-31"])})
    cuts = ["2024-03-01T10:20:30.123456", "2024-03-01T18:00", "2024-09-01T13:00:01"]
    fitted = cutwise.TableDiscretizer(per_column={"at": cuts}).fit(table)
    assert fitted.overview()["cuts"][0] == "~2024-03-01 10:21, 2024-03-01 18:00, ~2024-09-02"


def test_a_fuzzy_fit_shows_its_sets_and_its_labels_keep_the_very_cuts():
    fitted = cutwise.MuFCMDiscretizer().fit(PETALS)
    overview = fitted.overview()
    assert overview["sets"][0] == "centres ~1.461 ± 0.17, ~4.258 ± 0.45, ~5.684 ± 0.51"
    assert overview["cuts"][0] == "~2.427, ~4.949"
    assert overview.notes == ("± gives a set's scale. ~ marks a rounded value.",)
    assert overview["sets"][0] in str(fitted)
    assert overview["sets"][0] in fitted._repr_html_()
    cut = fitted.partitions_["petal length (cm)"].cuts[0]
    assert fitted.table()["interval"][0] == f"[-inf, {float(cut)!r})"


def test_ramps_show_their_ends():
    fitted = cutwise.FuzzyCutDiscretizer(cutwise.FixedDiscretizer([40])).fit([[0], [80]])
    assert fitted.overview()["sets"][0] == "ramps 30 to 50"
    assert fitted.table("x0").to_dict()["half_width"] == [None, 10, None]
    assert fitted.overview().notes == ()


def test_the_sets_of_times_are_times():
    days = np.datetime64("2024-01-01") + np.repeat([0, 1, 2, 100, 101, 102], 10)
    fitted = cutwise.TableDiscretizer("fcm", n_bins=2, kinds="all").fit(pd.DataFrame({"day": days}))
    assert fitted.overview()["sets"][0] == "centres ~2024-01-02, ~2024-04-11"
    assert fitted.table("day").notes == ("The sets are measured in seconds since 2024-01-01.",)


def test_a_crisp_fit_has_no_sets_and_a_level_is_no_mark():
    table = pd.DataFrame({"size": ["~1", "±2"] * 20, "bad": [0, 1] * 20})
    overview = cutwise.TableDiscretizer(kinds="all").fit(table, "bad").overview()
    assert "sets" not in overview.columns
    assert overview.notes == ()


def test_models_on_fuzzy_sets_show_them():
    rules = cutwise.FuzzyRuleClassifier().fit(PETALS, SPECIES)
    assert "petal length (cm) is low / medium / high: centres ~1.461 ± 0.17" in str(rules)
    model = cutwise.JointRegressor(fuzzy=True).fit(PETALS, IRIS["petal width (cm)"])
    first_peak = model.terms_[0].bins[0].sets.centers[0]
    assert model.overview()["sets"][0].startswith(f"peaks {first_peak:g}, ")
