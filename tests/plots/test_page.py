import base64
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import cutwise
from support.pairs import applicants, card_with_pairs

SCRIPT, QUOTE = "<script>alert(1)</script>", '" onerror="alert(1)'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes

    def handle_data(self, text):
        self.texts.append(text)

    def images(self):
        sources = [value for name, value in self.attributes if name == "src"]
        return [base64.b64decode(uri.removeprefix("data:image/svg+xml;base64,")) for uri in sources]


def hostile():
    rng = np.random.default_rng(0)
    level, x = rng.integers(0, 3, 600), rng.normal(size=600)
    bad = np.where(rng.logistic(size=600) < 2 * (level - 1) + x, "<b>", "ok")
    names = np.array([SCRIPT, "=1+1", "司机 $a$"])[level]
    return pd.DataFrame({SCRIPT: names, QUOTE: x, "when": names, "bad": bad})


@pytest.mark.slow
def test_a_card_s_page_has_everything_and_names_stay_text(tmp_path):
    table = hostile()
    bins = cutwise.TableDiscretizer(columns=[SCRIPT, QUOTE]).fit(table, "bad")
    bins = bins.set_cuts(QUOTE, [0]).name_bins(QUOTE, ["=1+1", "</td>"])
    card = cutwise.Scorecard(bins, pos_label="<b>").fit(table, "bad")
    card.report(tmp_path / "page.html", table, by="when")
    page = Page(tmp_path / "page.html")
    assert not page.tags & {"script", "link", "iframe", "svg"}
    assert {name for name, _ in page.attributes}.isdisjoint({"onerror", "onload"})
    assert all(value.startswith("#") for name, value in page.attributes if name == "href")
    sections = {"Overview", "Model", "Validation", "Stability", "Edits", "Points"}
    assert {SCRIPT, QUOTE, "=1+1", "</td>", "Scorecard (event: <b>)", *sections} <= {*page.texts}
    assert {"set_cuts", "name_bins", "gini", "vif"} <= {*page.texts}
    assert {str(points) for points in card.table()["points"]} <= {*page.texts}
    assert len(page.images()) == 3 + 2 * 2
    for image in page.images():
        assert not any(node.tag.endswith("script") for node in ElementTree.fromstring(image).iter())


@pytest.mark.slow
def test_a_pair_has_its_cells_and_a_heat_map(tmp_path):
    card = card_with_pairs()
    card.report(tmp_path / "page.html", applicants())
    page = Page(tmp_path / "page.html")
    assert {*card.table()["bin"], "mean_points"} <= {*page.texts}
    # Once with its points, and once with the new rows.
    assert page.texts.count("[33, 61) × {clerk, cook}") == 2
    assert ("alt", "The effect of joined × noise") in page.attributes
    assert len(page.images()) == 3 + 3 * 2 + 2


@pytest.mark.parametrize(
    ("method", "y"),
    [("mufcm", None), ("variance", np.arange(30) / 7), ("mdlp", np.arange(30) // 10)],
)
def test_any_discretizer_has_a_page(method, y, tmp_path):
    X = np.arange(30.0)[:, None]
    bins = cutwise.TableDiscretizer(method).fit(X, y)
    bins.report(tmp_path / "page.html", X, y)
    page = Page(tmp_path / "page.html")
    assert len(page.images()) == 1
    assert ("Validation" in page.texts) == (y is not None)
    assert {"Stability", "No bins were edited.", *bins.partitions_["x0"].labels} <= {*page.texts}


@pytest.mark.slow
@pytest.mark.parametrize("mark", ["\x1b", "\u202e", "\u2066", "\u200b", "\u2028", "\x9b"])
def test_control_characters_are_shown_and_not_obeyed(mark, tmp_path):
    table = hostile().replace({SCRIPT: f"a{mark}b", "<b>": f"bad{mark}"}).drop(columns="when")
    table = table.rename(columns={SCRIPT: f"level{mark}"}).assign(**{f"flat{mark}": 1})
    card = cutwise.Scorecard("mdlp", pos_label=f"bad{mark}").fit(table, "bad")
    bins, checked = card.discretizer_, card.validate(table, by=f"level{mark}")
    reports = [card.table(), card.overview(), card.selection(), card.coefficients()]
    reports += [bins.table(), bins.table(0), bins.overview(), checked, checked.bins]
    reports.append(card.stability(table))
    card.report(tmp_path / "page.html", table)
    page = Page(tmp_path / "page.html")
    texts = [str(card), str(bins), bins._repr_html_(), "".join(page.texts)]
    texts += [text for report in reports for text in (repr(report), report._repr_html_())]
    for text in texts:
        assert mark not in text
        assert repr(mark)[1:-1] in text
    assert not any(mark in image.decode() for image in page.images())


@pytest.mark.slow
def test_a_long_table_is_whole_and_the_bytes_repeat(tmp_path):
    bins = cutwise.FixedDiscretizer(np.arange(250)).fit([[1]])
    for name in "ab":
        bins.report(tmp_path / name)
    assert "[124, 125)" in Page(tmp_path / "a").texts
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    with pytest.raises(ValueError, match="pass X too"):
        bins.report(tmp_path / "c", by="month")


@pytest.mark.slow
def test_a_joint_model_s_page_has_everything_and_names_stay_text(tmp_path):
    table = hostile()
    model = cutwise.JointClassifier([(SCRIPT, QUOTE)], fuzzy=True, exclude=["when"])
    model.fit(table, "bad").report(tmp_path / "page.html", table, by="when")
    page = Page(tmp_path / "page.html")
    assert not page.tags & {"script", "link", "iframe", "svg"}
    assert {name for name, _ in page.attributes}.isdisjoint({"onerror", "onload"})
    assert {SCRIPT, QUOTE, "Overview", "Terms", "Rules", "Columns", "Stability"} <= {*page.texts}
    assert len(page.images()) == 3 + 1 + len(model.terms_)
    for image in page.images():
        assert not any(node.tag.endswith("script") for node in ElementTree.fromstring(image).iter())
