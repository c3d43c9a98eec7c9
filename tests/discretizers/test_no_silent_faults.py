"""Cases that once gave a wrong result without a word, or a needless refusal."""

from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import clone, config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import KBinsDiscretizer, SplineTransformer

import cutwise
from cutwise import FixedDiscretizer, FuzzyCutDiscretizer, TableDiscretizer, compat, discretize
from support.catalogue import EVERY, column, make
from support.loans import loans, numbers_and_labels

X, Y = numbers_and_labels()


def test_an_empty_bin_has_no_evidence():
    y = [1] * 5 + [0] * 495 + [1] * 15 + [0] * 485
    fitted = make("width", n_bins=3, encode="woe").fit(column([1] * 500 + [9] * 500), y)
    assert fitted.transform([[5]]) == 0


@pytest.mark.parametrize("pos_label", [0, 1])
def test_a_small_pure_bin_never_has_the_wrong_sign(pos_label):
    fitted = make("width", pos_label=pos_label).fit(
        column([0] * 1000 + [None]), [1] * 20 + [0] * 981
    )
    assert fitted.table()["woe"][1] == fitted.table()["iv"][1] == 0
    assert fitted.overview()["iv"][0] < 1e-5


def test_a_large_pure_bin_keeps_its_evidence():
    fitted = make("fixed", cuts=[1]).fit(column([0] * 50 + [1] * 50), [0] * 75 + [1] * 25)
    assert fitted.partitions_["x0"].woe[0] == pytest.approx(np.log((50 / 75) / (0.5 / 25)))


def test_monotonic_evidence_follows_the_trend():
    rng = np.random.default_rng(0)
    samples = [(column([1] * 50 + [2] * 950), [0] * 995 + [1] * 5)]
    samples += [(rng.random((1000, 1)), rng.random(1000) < 0.01) for _ in range(40)]
    for x, y in samples:
        partition = make("monotonic", trend="ascending").fit(x, y).partitions_["x0"]
        assert (np.diff(partition.woe[: partition.n_bins]) <= 1e-12).all()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(
    "estimator",
    [
        *(make(name) for name in EVERY if name != "logrank"),
        TableDiscretizer(),
        cutwise.MuFCM(2),
        cutwise.ELMClassifier(3),
        cutwise.OPELMClassifier(3),
        cutwise.OPELMRegressor(3),
        cutwise.CommitteeClassifier("width", n_neurons=3),
        compat.KBinsDiscretizer(2, strategy="uniform"),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_swapped_columns_are_refused(library, estimator):
    columns = {"a": [1.0, 2, 4, 9] * 5, "b": [7.0, 3, 5, 1] * 5}
    fitted = clone(estimator).fit(library(columns), [0, 0, 1, 1] * 5)
    assert fitted.feature_names_in_.tolist() == ["a", "b"]
    for method in ("predict", "transform"):
        if apply := getattr(fitted, method, None):
            apply(library(columns))
            with pytest.raises(ValueError, match="same order"):
                apply(library(dict(reversed(columns.items()))))


@pytest.mark.parametrize("weights", [None, [1, 1, 1, 1]])
@pytest.mark.parametrize(
    ("encode", "names"), [("ordinal", ["a"]), ("onehot-dense", ["a_0", "a_1"])]
)
def test_kbins_keeps_the_names_of_a_polars_table(encode, names, weights):
    table = pl.DataFrame({"a": [1.0, 2, 4, 9]})
    binner = compat.KBinsDiscretizer(2, encode=encode, strategy="kmeans")
    with config_context(transform_output="polars"):
        binned = binner.fit_transform(table, sample_weight=weights)
    assert [name.removesuffix(".0") for name in binned.columns] == names
    assert binned[:, -1].to_list() == [0, 0, 0, 1]


@pytest.mark.parametrize("number", [Decimal, Fraction])
def test_objects_that_are_numbers_are_binned(number):
    table = pd.DataFrame({"n": pd.Series([None, *map(number, [1, 2, 8, 9])], dtype=object)})
    assert discretize(table, n_bins=2)["n"].tolist() == [2, 0, 0, 1, 1]


def test_plain_numbers_among_objects_are_binned_only_if_asked():
    table = pd.DataFrame({"id": [10**20, 2, 3], "x": [1.0, 2, 3]})
    assert list(TableDiscretizer().fit(table).partitions_) == ["x"]
    assert list(TableDiscretizer(kinds="all").fit(table).partitions_) == ["id", "x"]
    assert discretize(np.array([[1.0, True], [2.0, False]], dtype=object)).dtype == np.uint8


def test_decimals_are_taken_wherever_a_number_is(tmp_path):
    fitted = FixedDiscretizer([Decimal("0.1")], special=[Decimal(-1)]).fit([[0.1]])
    cutwise.save(fitted.add_cut(0, Decimal("2.5")), tmp_path / "bins.json")
    assert cutwise.load(tmp_path / "bins.json").transform([[0.1], [3], [-1]]).tolist() == [
        [1],
        [2],
        [4],
    ]
    assert (
        make("chimerge", alpha=Decimal("0.05")).fit(X, Y).partitions_
        == make("chimerge").fit(X, Y).partitions_
    )


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_that_is_the_target_is_left_out(library):
    table = library({"x": np.arange(40.0), "bad": np.arange(40) // 20 + 3, "w": np.arange(40) % 3})
    for fit in ("fit", "partial_fit"):
        fitted = getattr(TableDiscretizer(), fit)(table, table["bad"], table["w"])
        assert list(fitted.partitions_) == ["x"]
    assert pa.table(discretize(table, target=table["bad"])).column_names == ["x", "w"]


def test_only_the_target_itself_passes_through():
    table = pd.DataFrame({"x": np.arange(40.0), "bad": np.arange(40) // 20})
    assert list(TableDiscretizer().fit(table, table["bad"].to_numpy()).partitions_) == ["x"]
    assert list(TableDiscretizer().fit(table, table["x"] > 9).partitions_) == ["x", "bad"]
    polars, text = pl.from_pandas(table), table.astype({"bad": "string"})
    for own, y in [(polars, polars["bad"].to_numpy()), (text, text["bad"].array)]:
        assert list(TableDiscretizer(kinds="all").fit(own, y).partitions_) == ["x"]
    array = table.to_numpy()
    assert list(TableDiscretizer().fit(array, array[:, 1]).partitions_) == ["x0"]


def test_rounding_that_empties_a_bin_warns():
    x = column([0.3, 1.2, 1.45, 1.7, 3])
    with pytest.warns(UserWarning, match=r"no training row in the bin \[2, 3\) of column 'x0'"):
        FixedDiscretizer([1.6, 2.6]).fit(x).round_cuts(X=x)
    with pytest.warns(UserWarning, match=r"no training row in the bin \[-inf, 0\)"):
        FixedDiscretizer([0.4]).fit(x).round_cuts()


@pytest.mark.parametrize("cut", [0.1, 0.7])
@pytest.mark.parametrize("closed", ["left", "right"])
def test_a_float32_label_holds_for_float64_values(cut, closed):
    narrow = column([cut], "f4")
    fitted, on_cut = FixedDiscretizer([cut], closed).fit(narrow), int(closed == "left")
    values = [np.nextafter(cut, 0), cut, np.nextafter(cut, 1), narrow.item()]
    assert fitted.transform(column(values)).ravel().tolist() == [0, on_cut, 1, on_cut]
    assert fitted.transform(narrow) == on_cut


def test_compare_gives_no_inconsistency_for_soft_outputs():
    methods = {"soft": SplineTransformer(), "crisp": KBinsDiscretizer(2, strategy="uniform")}
    data = {"loans": (X[["noise", "amount"]], Y)}
    found = cutwise.study.compare(
        data, methods, classifier=LogisticRegression(), cv=2, progress=False
    )
    soft, crisp = (result.inconsistency for result in found.results)
    assert np.isnan(soft)
    assert crisp > 0.1


@pytest.mark.parametrize("size", ["n_bins", "max_bins"])
def test_a_search_can_vary_the_method_under_either_size(size):
    methods = ["mdlp", "frequency", "chimerge", "fuzzy-cut"]
    pipeline = make_pipeline(TableDiscretizer(**{size: 2}), LogisticRegression())
    GridSearchCV(pipeline, {"tablediscretizer__method": methods}, cv=2, error_score="raise").fit(
        X, Y
    )
    for method in methods:
        assert TableDiscretizer(method, **{size: 2}).fit(X, Y).n_bins_.max() == 2


def test_given_cuts_stand_above_the_sizes():
    fitted = TableDiscretizer(
        columns=["age"], per_column={"age": [1, 2]}, max_bins=2, min_bin_size=5
    )
    assert fitted.fit(loans(), "bad").n_bins_.tolist() == [3]
    with pytest.raises(ValueError, match="'frequency' cannot keep to min_bin_size"):
        TableDiscretizer(min_bin_size=5).fit(X)


def test_fuzzy_cut_takes_a_name():
    by_name, given = (FuzzyCutDiscretizer(own).fit(X, Y) for own in ("gini", make("gini")))
    assert by_name.partitions_ == given.partitions_


def test_rows_without_events_can_be_counted(tmp_path):
    counted = make("mdlp", encode="woe").fit(X, Y).recount(X[Y == "no"], Y[Y == "no"])
    assert counted.table("age")["class_yes"].sum() == 0
    assert counted.overview()["iv"].tolist() == [0, 0, 0]
    cutwise.save(counted, tmp_path / "bins.json")
    assert not cutwise.load(tmp_path / "bins.json").transform(X).any()


def test_a_target_of_wide_integers():
    y = pl.Series([0, 2**100], dtype=pl.Int128)
    assert make("width").fit([[1], [2]], y).partitions_["x0"].classes == (0, 2**100)
