from itertools import pairwise

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from cutwise import FixedDiscretizer, TableDiscretizer, plot
from support.catalogue import FUZZY, column, make
from support.loans import SENTINEL, loans, numbers_and_labels

X, Y = numbers_and_labels()


@pytest.fixture(autouse=True)
def without_a_screen():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture
def fitted():
    return FixedDiscretizer([30, 45], special=[SENTINEL]).fit(X, Y)


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_the_histogram_has_every_row_and_cut(fitted):
    ax = Figure().subplots()
    assert plot.histogram(fitted, "age", X, Y, ax=ax) is ax
    layers = [patch.get_data() for patch in ax.patches]
    drawn = [(layer.values - layer.baseline).sum() for layer in layers]
    assert drawn == fitted.partitions_["age"].counts[:3].sum(axis=0).tolist()
    assert [segment[0, 0] for segment in ax.collections[0].get_segments()] == [30, 45]
    assert texts(ax.get_legend().get_texts()) == ["no", "yes"]
    assert ax.get_xlabel() == "not shown: 20 missing, 15 special"
    assert not plt.get_fignums()


def test_a_histogram_needs_no_labels_and_sets_outliers_aside(fitted):
    ax = plot.histogram(fitted, "age", [*X["age"], 1e9, np.inf], sample_weight=2)
    assert ax.get_xlim()[1] < 100
    assert ax.get_xlabel() == "not shown: 40 missing, 30 special, 4 far out"


def test_the_bars_and_points_are_the_tables(fitted):
    table = fitted.table("age")
    ax = plot.woe(fitted, "age")
    assert [bar.get_height() for bar in ax.patches] == list(table["woe"])
    assert texts(ax.get_xticklabels()) == [
        "[-∞, 30)",
        "[30, 45)",
        "[45, ∞)",
        "missing",
        "special -9",
    ]
    ax = plot.event_rate(fitted, "age")
    assert [bar.get_height() for bar in ax.patches] == list(table["share"])
    assert [*ax.lines[0].get_ydata(), *ax.lines[1].get_ydata()] == list(table["event_rate"])


@pytest.mark.parametrize(("name", "mu"), [*((name, False) for name in FUZZY), ("mufcm", True)])
def test_the_curves_are_transforms(name, mu):
    sets = make(name, encode="mu" if mu else "membership").fit(column(X["amount"]), Y)
    lines = plot.memberships(sets, mu=mu).lines
    curves = np.column_stack([line.get_ydata() for line in lines])
    np.testing.assert_allclose(curves, sets.transform(column(lines[0].get_xdata())))


def test_the_grid_picks_a_plot_for_each_column():
    table = loans()
    binned = TableDiscretizer(per_column={"amount": "mufcm"}).fit(table, "bad")
    assert [ax.get_title() for ax in plot.grid(binned, table)] == ["noise", "age", "amount"]
    assert plot.grid(binned, columns=["amount"])[0].get_ylabel() == "membership"
    assert plot.grid(TableDiscretizer().fit(table))[0].get_ylabel() == "share of weight"
    axes = Figure().subplots(2, 2)
    assert list(plot.grid(binned, kind="woe", axes=axes)) == list(axes.flat[:3])


@pytest.mark.slow
def test_long_names_and_thirty_bins_stay_legible():
    name = "$\\frac$ " + "a very long description of a column " * 6
    table = pd.DataFrame({name: np.random.default_rng(0).lognormal(size=400)})
    binned = make("frequency", n_bins=30).fit(table, Y.map({"no": "_no", "yes": "$\\y$"}))
    binned = binned.name_bins(name, {0: name})
    for ax in (plot.event_rate(binned), plot.woe(binned), plot.grid(binned, kind="shares")[0]):
        ax.figure.draw_without_rendering()
        for text in (ax.title, *ax.get_xticklabels()):
            assert ax.figure.bbox.count_contains(text.get_window_extent().corners()) == 4
        assert ax.get_position().height > 0.35
    assert texts(ax.get_legend().get_texts()) == ["\\$\\y\\$", "_no"]


def test_long_names_that_differ_in_the_middle_stay_apart():
    names = [f"customers of the {side} branch who opened an account" for side in ("east", "west")]
    names += [
        "x" * 40 + middle + "x" * 40 for middle in ("a" + "y" * 40 + "1", "a" + "y" * 40 + "2", "b")
    ]
    binned = FixedDiscretizer([20, 30, 40, 50]).fit(X[["age"]], Y).name_bins("age", names)
    shown = texts(plot.woe(binned).get_xticklabels())
    assert len(set(shown)) == len(shown)
    assert "east" in shown[0]
    assert "west" in shown[1]


@pytest.mark.parametrize(("start", "span"), [(-999_999, 9e5), (-0.00099, 9e-4), (-9000.5, 0.9)])
def test_long_numbers_on_the_axes_stand_apart(start, span):
    values = np.linspace(start, start + span, 200)
    binned = make("width", n_bins=12).fit(column(values))
    ax = Figure(figsize=(3, 3), layout="constrained").subplots()
    plot.histogram(binned, 0, values, ax=ax).figure.draw_without_rendering()
    for axes in (ax, *ax.child_axes):
        boxes = [text.get_window_extent() for text in axes.get_xticklabels()]
        assert len(boxes) > 1
        assert all(left.x1 < right.x0 for left, right in pairwise(boxes))


@pytest.mark.parametrize("values", [[7.0] * 2, [np.nan] * 2, [-1.5e308, 1.5e308], [1, 1 + 2e-16]])
def test_degenerate_columns(values):
    sets, axes = make("fcm").fit(column(values), [0, 1]), Figure().subplots(3)
    plot.histogram(sets, 0, values, ax=axes[0])
    plot.memberships(sets, ax=axes[1])
    plot.event_rate(sets, ax=axes[2])
    axes[0].figure.draw_without_rendering()
    assert all(np.isfinite(ax.get_xlim()).all() for ax in axes)


def with_every_kind(n_rows=400):
    steps = np.arange(n_rows)
    table = pd.DataFrame(
        {
            "town": np.array(["$a$", "b", "c", None])[steps % 4],
            "day": np.datetime64("2024-01-01") + steps.astype("m8[D]"),
            "seen": pd.date_range("2024-03-01", periods=n_rows, freq="7min", tz="Asia/Tokyo"),
            "wait": steps.astype("m8[s]") * 60,
            "tick": np.datetime64("2024-03-01", "ns") + steps,
        }
    )
    table.loc[:9, "day"] = pd.NaT
    table.loc[10, "day"] = np.datetime64("9999-12-31")
    return table, steps // 200 * 10 + steps % 4 + 0.5


def test_the_means_and_their_intervals_are_those_of_the_rows():
    table, amounts = with_every_kind()
    binned = TableDiscretizer(kinds="all", missing="merge").fit(table, amounts)
    rows = pd.Series(amounts).groupby(binned.transform(table)["day"])
    ax = plot.mean(binned, "day")
    points, (spans,) = ax.lines[0], ax.collections
    np.testing.assert_allclose(points.get_ydata().astype(float), rows.mean())
    np.testing.assert_allclose(
        [np.ptp(span[:, 1]) / 2 for span in spans.get_segments()],
        rows.sem() * stats.t.ppf(0.975, rows.size() - 1),
    )
    assert texts(ax.get_xticklabels())[0].endswith(") + missing")
    assert plot.grid(binned, columns="town")[0].get_ylabel() == "target"
    for name in ("town", "wait"):
        (lines,) = plot.histogram(binned, name, table, amounts).figure.axes[-1].collections
        means = pd.Series(amounts).groupby(binned.transform(table)[name]).mean()
        np.testing.assert_allclose([line[0, 1] for line in lines.get_segments()], means)


def test_a_histogram_of_levels_has_a_bar_per_group():
    binned = TableDiscretizer("frequency", n_bins=2, kinds="all").fit(with_every_kind()[0])
    ax = plot.histogram(binned, "town", ["$a$", "b", "c", "c", None, "new"])
    assert [bar.get_height() for bar in ax.patches] == [1, 3, 1, 1]
    assert texts(ax.get_xticklabels()) == ["{\\$a\\$}", "{b, c}", "missing", "unseen"]


@pytest.mark.parametrize(
    ("name", "cut", "place", "title"),
    [
        ("day", "2024-06-01", 19875, "not shown: 10 missing, 1 far out"),
        ("seen", "2024-03-01 12:00", 19783.5, "UTC"),
        ("wait", np.timedelta64(90, "m"), 1.5, "hours"),
        (
            "tick",
            "2024-03-01 00:00:00.000000104",
            100,
            "nanoseconds after 2024-03-01 00:00:00.000000004",
        ),
    ],
)
def test_times_lie_on_an_axis_of_time(name, cut, place, title):
    table = with_every_kind()[0][[name]]
    binned = TableDiscretizer(FixedDiscretizer([cut]), kinds="time", missing="merge").fit(table)
    ax = plot.histogram(binned, name, table)
    ax.figure.draw_without_rendering()
    assert ax.collections[0].get_segments()[0][0, 0] == pytest.approx(place, rel=1e-12)
    assert ax.patches[0].get_data().values.sum() == (389 if name == "day" else 400)
    assert ax.get_xlabel() == title
    sets = TableDiscretizer("fcm", n_bins=2, kinds="time").fit(table[11:])
    ax = plot.memberships(sets)
    crossing = np.interp(0.5, *(ax.lines[1].get_data()[at][150:-150] for at in (1, 0)))
    margin = np.ptp(ax.get_xlim()) / 1000
    assert ax.collections[0].get_segments()[0][0, 0] == pytest.approx(crossing, abs=margin)


@pytest.mark.slow
def test_the_labels_of_every_kind_fit_in_a_grid():
    table, amounts = with_every_kind()
    binned = TableDiscretizer("frequency", n_bins=4, kinds="all").fit(table, amounts > 11)
    axes = plot.grid(binned)
    axes[0].figure.draw_without_rendering()
    for ax in axes:
        assert len(set(texts(ax.get_xticklabels()))) >= 4
        for text in ax.get_xticklabels():
            assert ax.figure.bbox.count_contains(text.get_window_extent().corners()) == 4


@pytest.mark.parametrize(
    "days", [["9999-12-31"] * 2, ["0001-01-01", "9999-12-31"], ["NaT"] * 2, ["1970-01-01"] * 2]
)
def test_degenerate_times(days):
    table = pd.DataFrame({"day": np.array(days, "M8[s]")})
    sets, axes = TableDiscretizer("fcm", kinds="time").fit(table), Figure().subplots(2)
    plot.histogram(sets, 0, table, ax=axes[0])
    plot.memberships(sets, ax=axes[1]).figure.draw_without_rendering()
    assert all(np.isfinite(ax.get_xlim()).all() for ax in axes)


def test_refusals_leave_no_figure_open(fitted):
    unlabelled = make("fcm").fit(X)
    for draw, message in [
        (lambda: plot.woe(unlabelled, "age"), "needs two classes, but column 'age'"),
        (lambda: plot.event_rate(fitted.add_cut("age", 1), "age"), "has no counts"),
        (lambda: plot.mean(fitted, "age"), "needs a continuous target, but column 'age'"),
        (lambda: plot.memberships(fitted, "age"), "has crisp bins"),
        (lambda: plot.memberships(unlabelled, "age", mu=True), "only μFCM"),
        (lambda: plot.grid(fitted, kind="pie"), "kind must be one of"),
        (lambda: plot.grid(fitted, kind="histogram"), "Pass X"),
        (lambda: plot.grid(fitted, kind="memberships"), "has crisp bins"),
        (lambda: plot.grid(fitted, axes=Figure().subplots(2)), "has 2 axes"),
    ]:
        with pytest.raises(ValueError, match=message):
            draw()
    assert not plt.get_fignums()


@pytest.mark.parametrize("y", [Y, np.digitize(X["amount"], [2500, 5000])])
def test_the_bars_of_a_joint_fit_are_its_terms(y):
    fitted = TableDiscretizer("joint").fit(X, y)
    (ax,), amounts = plot.grid(fitted, columns=["amount"]), fitted.partitions_["amount"]
    assert [bar.get_height() for bar in ax.patches] == amounts.terms[
        : amounts.n_bins
    ].T.ravel().tolist()
    with pytest.raises(ValueError, match="column 'age' has no terms"):
        plot.effect(TableDiscretizer().fit(X, y), "age")
