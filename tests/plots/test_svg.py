"""The report's own drawing of charts."""

import base64
import io
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

import cutwise
from cutwise._plots import canvas, svg, ticks
from cutwise._plots.chart import Axis, Bars, Chart, HeatMap, Line, Note
from cutwise._plots.panels import Panels

UNIT = Axis((0, 1))


def drawn(chart):
    return ElementTree.fromstring(svg.drawing(chart, 5.6, 3.2))


def of_bins(fitted, kind, column=None):
    return drawn(Panels.of(fitted).chart(kind, column, svg.room_in(5.6, 3.2)))


def nodes(root, tag):
    return root.findall(f".//{{*}}{tag}")


def numbers(node):
    return np.array(re.findall(r"-?[\d.]+", node.get("d")), float)


def frame(root):
    """Left, top, right and bottom."""
    return numbers(nodes(root, "clipPath")[0][0])[:4]


def test_bars_and_points_stand_where_the_axis_says():
    x = np.repeat([0, 1, 2], [50, 30, 20])
    fitted = cutwise.FixedDiscretizer([1, 2]).fit(x[:, None], np.arange(100) % 7 < x + 1)
    root, table = of_bins(fitted, "event_rate"), fitted.table("x0")
    places = {node.text: float(node.get("y")) for node in nodes(root, "text")}
    per_unit, floor = (places["0%"] - places["40%"]) / 0.4, frame(root)[3]
    (bars,) = (node for node in nodes(root, "g")[0] if node.get("fill") == "#c7c7c7")
    tops = numbers(bars).reshape(3, -1)[:, 3]
    np.testing.assert_allclose((floor - tops) / per_unit, table["share"][:3], atol=2e-3)
    points = np.array([float(node.get("cy")) for node in nodes(root, "circle")[1:]])
    np.testing.assert_allclose((floor - points) / per_unit, table["event_rate"][:3], atol=2e-3)


@pytest.mark.parametrize(("scale", "middle"), [("linear", 50.5), ("log", 10), ("root", 30.25)])
def test_scales(scale, middle):
    axis = Axis((1, 100), scale=scale, ticks=[1, 100])
    root = drawn(Chart("", axis, axis, [Line([middle], [middle], "C0", marker="o")]))
    (point,), centre = nodes(root, "circle"), frame(root).reshape(2, 2).mean(axis=0)
    np.testing.assert_allclose([float(point.get(key)) for key in ("cx", "cy")], centre, atol=0.11)


def test_a_line_breaks_at_a_gap_and_does_not_grow_with_the_rows():
    gapped = Line([0, 0.2, 0.5, 0.7, 1], [0, 1, np.nan, 1, 0], "C0")
    assert nodes(drawn(Chart("", UNIT, UNIT, [gapped])), "g")[0][0].get("d").count("M") == 2
    times = np.linspace(0, 1, 300_000)
    steps = Line(times, 1 - times, "C0", steps="post")
    assert len(svg.drawing(Chart("", UNIT, UNIT, [steps]), 5.6, 3.2)) < 100_000


def test_a_fine_heat_map_is_a_picture_the_right_way_up():
    edges, values = np.array([0, 0.5, 1]), np.array([[0, 1], [np.nan, 0.5]])
    heat = HeatMap(edges, edges, values, UNIT, ["#0000ff", "#ff0000"], is_fine=True)
    (image,) = nodes(drawn(Chart("", UNIT, UNIT, [heat])), "image")
    pixels = imread(io.BytesIO(base64.b64decode(image.get("href").partition(",")[2])))
    assert pixels[-1, [0, -1]].tolist() == [[0, 0, 1, 1], [1, 0, 0, 1]]
    assert pixels[0, [0, -1], 3].tolist() == [0, 1]


@pytest.mark.parametrize(
    "text", ["</text><script>", "a & b", "$x$", "]]>", "司机", "\x00\uffff\ud800"]
)
def test_every_text_stays_text(text):
    axis = Axis((0, 1), text, ticks=[0.5], labels=[text])
    bars = Bars([0.5], [1], "C0")
    legend = canvas.legend([bars], [text])
    root = drawn(Chart(text, axis, axis, [bars, Note(0, 0, text)], legend, top=axis))
    assert [node.text for node in nodes(root, "text")] == [repr(text)[1:-1]] * 8


@pytest.mark.parametrize(
    "values",
    [
        [7.0] * 2,
        [np.nan] * 2,
        [-1.5e308, 1.5e308],
        [1, 1 + 2e-16],
        [0, 5e-324],
        [1e15, 1e15 + 40],
        np.array(["0001-01-01", "9999-12-31"], "M8[s]"),
        np.array(["2024-01-01T00:00:01", "2024-01-01T00:00:09"], "M8[s]"),
        np.array(["1066-10-14", "2024-01-01"], "M8[s]"),
    ],
)
def test_degenerate_columns_have_finite_drawings(values):
    fitted = cutwise.TableDiscretizer("fcm", kinds="all").fit(pd.DataFrame({"x": values}), [0, 1])
    for kind in ("memberships", "event_rate", "woe", "shares"):
        root = of_bins(fitted, kind)
        places = [node.get(key, "") for node in root.iter() for key in ("d", "x", "y", "cx", "cy")]
        assert not re.search("nan|inf", " ".join(places))


def test_ticks_are_round_and_read_apart():
    assert ticks.round_ticks(-0.3, 10.2, 6) == [0, 2, 4, 6, 8, 10]
    assert len(set(ticks.tick_texts(ticks.round_ticks(1e12, 1e12 + 1, 5)))) == 6
    assert ticks.calendar_ticks(19_700, 20_100, 5) == (
        [19_723, 19_814, 19_905, 19_997, 20_089],
        ["2024-01", "2024-04", "2024-07", "2024-10", "2025-01"],
    )
    assert ticks.calendar_ticks(0.4, 1.1, 3)[1] == [
        "12:00\n1970-01-01",
        "18:00",
        "00:00\n1970-01-02",
    ]


@pytest.mark.slow
def test_a_report_does_not_import_matplotlib(tmp_path):
    program = (
        "import sys, cutwise\n"
        "card = cutwise.Scorecard().fit([[at] for at in range(80)], [0] * 40 + [1] * 40)\n"
        "card.report('page.html')\n"
        "sys.exit('matplotlib' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert "<img" in (tmp_path / "page.html").read_text(encoding="utf-8")
