import math

import numpy as np
import pandas as pd
import pytest
from sklearn.exceptions import NotFittedError
from sklearn.metrics import mutual_info_score
from sklearn.pipeline import make_pipeline

import cutwise
from cutwise import FixedDiscretizer, MDLPDiscretizer, TableDiscretizer
from support.catalogue import ALL, CRISP, column, make
from support.loans import SENTINEL, loans, numbers_and_labels

LN3 = math.log(3)


def four_codes(**parameters):
    x = column([1] * 4 + [2] * 4 + [np.nan] * 4 + [-9] * 4)
    y = [0, 0, 0, 1, 0, 1, 1, 1, 0, 1, 1, 1, 0, 0, 0, 1]
    return FixedDiscretizer([1.5], special=[-9], **parameters).fit(x, y)


def test_a_table_worked_by_hand():
    found = four_codes().table().to_dict()
    # Wilson's interval for one event in four rows, and for three.
    assert found.pop("low") == pytest.approx([0.0456, 0.3006, 0.3006, 0.0456], abs=1e-4)
    assert found.pop("high") == pytest.approx([0.6994, 0.9544, 0.9544, 0.6994], abs=1e-4)
    assert found == {
        "code": [0, 1, 2, 3],
        "interval": ["[-inf, 1.5)", "[1.5, inf)", "missing", "special -9"],
        "weight": [4, 4, 4, 4],
        "share": [0.25] * 4,
        "class_0": [3, 1, 1, 3],
        "class_1": [1, 3, 3, 1],
        "event_rate": [0.25, 0.75, 0.75, 0.25],
        "woe": pytest.approx([LN3, -LN3, -LN3, LN3]),
        "iv": pytest.approx([LN3 / 4] * 4),
    }


def test_pos_label_turns_rate_and_evidence_round():
    table = four_codes(pos_label=0).table()
    assert (table["event_rate"][0], table["woe"][0]) == pytest.approx((0.75, -LN3))
    assert table.title == "x0 (event: 0)"


def test_how_a_table_prints():
    assert str(four_codes().name_bins(0, ["低い", None]).table()).splitlines() == [
        "x0 (event: 1)",
        "code  interval     name  weight   share  class_0  class_"
        "1  event_rate    low   high      woe      iv",
        "   0  [-inf, 1.5)  低い       4   25.0%        3        1 "
        "      25.0%   4.6%  69.9%   1.0986  0.2747",
        "   1  [1.5, inf)              4   25.0%        1        "
        "3       75.0%  30.1%  95.4%  -1.0986  0.2747",
        "   2  missing                 4   25.0%        1        "
        "3       75.0%  30.1%  95.4%  -1.0986  0.2747",
        "   3  special -9              4   25.0%        3        "
        "1       25.0%   4.6%  69.9%   1.0986  0.2747",
        "                             16  100.0%        8        "
        "8       50.0%                         1.0986",
    ]


@pytest.mark.parametrize("name", ALL)
def test_the_table_counts_what_transform_gives(name):
    X, y = numbers_and_labels()
    weights = np.arange(len(X)) % 3 + 0.5
    fitted = make(name, special=[SENTINEL], encode="ordinal").fit(X, y, weights)
    table, codes = fitted.table("age"), fitted.transform(X)[:, 1]
    for label in ("no", "yes"):
        expected = np.bincount(codes, weights * (y == label), len(table))
        np.testing.assert_allclose(table[f"class_{label}"], expected)
    found = fitted.stability(X, sample_weight=weights)
    assert np.nanmax(found["psi"]) == pytest.approx(0, abs=1e-12)
    assert not np.nansum(found["beyond_range"])
    if name in CRISP:
        assert (table["woe"][codes] == fitted.set_params(encode="woe").transform(X)[:, 1]).all()


def test_pure_and_empty_bins():
    table = FixedDiscretizer([1.5, 9]).fit(column([1, 1, 2, 2]), [0, 0, 0, 1]).table()
    assert table.to_dict()["event_rate"] == [0, 0.5, None, None]
    pure, mixed = (2 / 3 - 0.5) * math.log(2 / 3 / 0.5), (1 / 3 - 1) * math.log(1 / 3)
    assert table["iv"] == pytest.approx([pure, mixed, 0, 0])


def test_the_columns_follow_the_classes():
    x, plain = column([1, 2, 3]), ["code", "interval", "weight", "share"]
    assert FixedDiscretizer([2]).fit(x).table().columns == plain
    three = FixedDiscretizer([2]).fit(x, ["share", "b", "c"]).table()
    assert three.columns == [*plain, "class_b", "class_c", "class_share"]


def test_the_overview_ranks_by_information_value():
    fitted = TableDiscretizer(special={"age": [SENTINEL]}).fit(loans(), "bad")
    overview = fitted.overview()
    assert list(overview["column"]) == ["age", "amount", "noise"]
    assert list(overview["trend"]) == ["descending", "ascending", "flat"]
    assert overview["iv"][0] == pytest.approx(fitted.table("age")["iv"].sum())
    assert (overview["missing"][0], overview["special"][0]) == (20 / 400, 15 / 400)


def test_the_overview_ranks_more_classes_by_mutual_information():
    X = numbers_and_labels()[0]
    y = np.digitize(X["amount"], [2500, 5000])
    fitted = make("frequency").fit(X, y)
    assert fitted.overview()["column"][0] == "amount"
    bits = mutual_info_score(y, fitted.transform(X)[:, 2]) / math.log(2)
    assert fitted.overview()["gain"][0] == pytest.approx(bits)
    assert list(make("frequency").fit(X).overview()["column"]) == list(X)


@pytest.mark.parametrize(
    ("rates", "trend"), [([0, 1, 0], "peak"), ([1, 0, 0, 1], "valley"), ([0, 1, 0, 1], "mixed")]
)
def test_trends(rates, trend):
    fitted = FixedDiscretizer(np.arange(1, 9)).fit(column(range(len(rates))), rates)
    assert fitted.overview()["trend"][0] == trend


def test_stability_worked_by_hand():
    training = pd.DataFrame({"steady": [1, 2] * 4, "drifting": [1, 2] * 4})
    new = pd.DataFrame({"drifting": [1, 1, 1, 2], "other": "a", "steady": [1, 2, 1, 2]})
    fitted = FixedDiscretizer([1.5]).fit(training)
    assert fitted.stability(new).to_dict() == {
        "column": ["drifting", "steady"],
        "psi": pytest.approx([LN3 / 4, 0]),
        "drift": [0, 0],
        "most_changed": ["[1.5, inf)", "[-inf, 1.5)"],
        "training_share": [0.5, 0.5],
        "share": [0.25, 0.5],
        "beyond_range": [0, 0],
    }
    by_bin = fitted.stability([1, 2, None, None], "drifting")
    assert by_bin["share"].tolist() == [0.25, 0.25, 0.5]
    assert by_bin["psi"][2] == pytest.approx((0.5 - 0.5 / 8) * math.log(8))


def test_the_overview_of_a_joint_fit_follows_its_terms():
    rng = np.random.default_rng(0)
    a, blur, c = rng.normal(size=(3, 20_000))
    table = pd.DataFrame({"b": a + 0.5 * blur, "c": c, "a": a})
    y = rng.logistic(size=len(a)) < 3 * a - 0.5 * table["b"] + 0.9 * c
    joint = cutwise.JointDiscretizer(trend={"b": "descending"}, encode="effect").fit(table, y)
    found = joint.overview()
    assert found["column"].tolist() == ["a", "c", "b"]
    assert found["trend"][2] == "descending"
    assert found["iv"][2] > found["iv"][1]
    np.testing.assert_allclose(found["spread"], joint.transform(table).std(axis=0)[::-1])


def test_a_report_converts_to_each_library():
    report = FixedDiscretizer([9]).fit(column([1, 2]), [0, 1]).name_bins(0, {0: "a"}).table()
    assert report.to_arrow().to_pydict() == report.to_dict()
    assert report.to_polars().to_dict(as_series=False) == report.to_dict()
    np.testing.assert_equal(report.to_pandas()["event_rate"].to_numpy(), [0.5, np.nan, np.nan])
    with pytest.raises(KeyError, match="no column 'WoE'"):
        report["WoE"]


def test_printing_before_and_after_the_fit():
    X, y = numbers_and_labels()
    discretizer = MDLPDiscretizer(max_bins=3)
    assert str(discretizer) == "MDLPDiscretizer(max_bins=3)"
    assert "max_bins" in discretizer._repr_mimebundle_()["text/html"]
    discretizer.fit(X, y)
    assert str(discretizer) == str(discretizer.overview())
    assert repr(discretizer) == "MDLPDiscretizer(max_bins=3)"
    assert discretizer._repr_mimebundle_()["text/html"].count("<table>") == 4
    assert "MDLPDiscretizer" in make_pipeline(discretizer)._repr_html_()


def test_names_print_as_text():
    name = "<b>&\x1b[31m\n"
    fitted = FixedDiscretizer([2]).fit(pd.DataFrame({name: [1, 3]}), ["<i>", "<u>"])
    fitted = fitted.name_bins(name, ["<script>", "b"])
    page = fitted._repr_html_()
    assert not any(tag in page for tag in ("<b>&\x1b", "<b>&\\", "<i>", "<u>", "<script>"))
    assert "&lt;script&gt;" in page
    assert r"<b>&\x1b[31m\n" in str(fitted)


def test_a_long_table_prints_its_ends():
    table = make("width", n_bins=5000).fit(column([0, 1])).table()
    assert len(table) == 5001
    assert len(str(table).splitlines()) == 204


def test_refusals():
    fitted = TableDiscretizer().fit(loans())
    for key in ("region", "Age", 99):
        with pytest.raises(ValueError, match=r"one of the binned columns \['noise', 'age'"):
            fitted.table(key)
    with pytest.raises(ValueError, match="X has no column 'age'"):
        fitted.stability(loans().drop(columns="age"))
    with pytest.raises(ValueError, match="no rows with a weight above zero"):
        fitted.stability(loans()[:0])
    with pytest.raises(ValueError, match="X has 2 columns, but the fit had 6"):
        fitted.stability(np.zeros((3, 2)))
    with pytest.raises(NotFittedError):
        TableDiscretizer().overview()
