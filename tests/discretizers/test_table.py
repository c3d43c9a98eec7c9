import datetime
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from pandas.testing import assert_frame_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

import cutwise
from cutwise import TableDiscretizer, discretize
from support.catalogue import ALL, make
from support.contract import run_check
from support.loans import SENTINEL, loans, numbers_and_labels

LIBRARIES = {"pandas": pd.DataFrame, "polars": pl.from_pandas, "arrow": pa.Table.from_pandas}
BINNED = ["noise", "age", "amount"]


@estimator_checks.parametrize_with_checks([TableDiscretizer(), TableDiscretizer("mufcm")])
def test_scikit_learn_contract(estimator, check):
    run_check(estimator, check, takes_two_classes=False)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_scikit_learn_contract_on_names(check):
    check("TableDiscretizer", TableDiscretizer("frequency"))


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("encode", ["ordinal", "label", "woe"])
def test_type_order_and_other_columns_are_kept(library, encode):
    table = LIBRARIES[library](loans())
    out = discretize(table, "bad", encode=encode)
    assert type(out) is type(table)
    assert pa.table(out).column_names == list(loans())
    for name in ("region", "bad", "owner"):
        assert out[name].equals(table[name])
    X, y = numbers_and_labels()
    expected = cutwise.MDLPDiscretizer(encode=encode).fit_transform(X, y)
    assert [pa.table(out)[name].to_pylist() for name in BINNED] == expected.T.tolist()


@pytest.mark.parametrize("name", ALL)
def test_every_method_gives_what_its_own_class_gives(name):
    X, y = numbers_and_labels()
    alone = make(name, special=[SENTINEL]).fit(X, y)
    fitted = TableDiscretizer(make(name), special=[SENTINEL]).fit(loans(), "bad")
    assert fitted.partitions_ == alone.partitions_
    assert list(fitted.partitions_) == BINNED
    np.testing.assert_equal(fitted.cuts_, alone.cuts_)
    np.testing.assert_equal(fitted.n_bins_, alone.n_bins_)
    out = fitted.transform(loans())
    np.testing.assert_equal(out[alone.get_feature_names_out()].to_numpy(), alone.transform(X))
    assert list(out.drop(columns="bad")) == list(fitted.get_feature_names_out())


def test_the_default_method_follows_the_target():
    assert set(TableDiscretizer().fit(loans(), "bad").overview()["method"]) == {"mdlp"}
    assert set(TableDiscretizer().fit(loans()).overview()["method"]) == {"frequency"}


@pytest.mark.parametrize("encode", ["label", "onehot"])
def test_a_repeated_index_and_pandas_types_are_kept(encode):
    table = pd.DataFrame(
        {
            "n": pd.array([11, None, 35, 22], dtype="Int64"),
            "when": pd.date_range("2020-01-01", periods=4, tz="UTC"),
            "kind": pd.Categorical([3, 1, 2, 1]),
            "thing": pd.Series(["a", "b", None, "c"], dtype=object),
            "span": [datetime.timedelta(days=n) for n in range(4)],
        }
    )
    table.index = pd.MultiIndex.from_tuples([("b", 1), ("a", 1), ("b", 1), ("a", 0)])
    table.columns.name, table.attrs = "field", {"source": "survey"}
    before = table.copy()
    out = discretize(table, method="fixed", cuts=[20, 30], encode=encode)
    assert_frame_equal(out.iloc[:, -4:], table.iloc[:, 1:])
    assert out.attrs == table.attrs
    if encode == "label":
        assert out["n"].cat.ordered
        assert out["n"].tolist() == ["[-inf, 20)", "missing", "[30, inf)", "[20, 30)"]
    else:
        assert out[["n_0", "n_1", "n_2", "n_missing"]].to_numpy().argmax(1).tolist() == [0, 3, 2, 1]
    out.iloc[0, -1] = datetime.timedelta(days=9)
    assert_frame_equal(table, before)


def test_an_arrow_table_keeps_its_metadata_and_a_stored_index():
    frame = pd.DataFrame({"n": pd.array([1, None, 9], dtype="Int64")}, index=[70, 20, 50])
    table = pa.Table.from_pandas(frame)
    note = pa.field("note", pa.string(), nullable=False, metadata={"source": "survey"})
    out = discretize(table.append_column(note, [["a", "b", "c"]]), n_bins=2, encode="label")
    assert out.field("note").equals(note, check_metadata=True)
    assert out.to_pandas()["n"].to_dict() == {70: "[-inf, 5)", 20: "missing", 50: "[5, inf)"}


@pytest.mark.parametrize("dtype", ["float16", "uint8", "Float32", "int64[pyarrow]", "Sparse[int]"])
def test_every_numeric_type_of_pandas_is_binned(dtype):
    table = pd.DataFrame({"n": pd.Series([0, 0, 8, 9]).astype(dtype)})
    assert discretize(table, n_bins=2)["n"].tolist() == [0, 0, 1, 1]


def test_settings_per_column():
    table = pd.DataFrame(dict.fromkeys("abcdefg", np.array([-9.0, *range(12)])))
    fitted = TableDiscretizer(
        "width",
        n_bins=2,
        special=[-9],
        encode="label",
        exclude=["g"],
        per_column={
            "b": {"n_bins": 4, "encode": "ordinal"},
            "c": "frequency",
            "d": cutwise.KMeansDiscretizer(n_bins=3),
            "e": [1, 2],
            5: {"method": "width", "special": []},
        },
    ).fit(table)
    cuts = [[5.5], [2.75, 5.5, 8.25], [5.5], [3.5, 7.5], [1, 2], [1]]
    assert [own.tolist() for own in fitted.cuts_] == cuts
    first = ["special -9", 5, "special -9", "special -9", "special -9", "[-inf, 1)", -9]
    assert fitted.transform(table).iloc[0].tolist() == first


def test_special_values_per_column_add_to_the_methods_own():
    method = cutwise.EqualWidthDiscretizer(special={"amount": [1]})
    fitted = TableDiscretizer(method, special={"age": [SENTINEL]}, per_column={"age": "kmeans"})
    partitions = fitted.fit(loans()).partitions_.values()
    assert [partition.special for partition in partitions] == [(), (SENTINEL,), (1,)]
    assert method.special == {"amount": [1]}
    assert not hasattr(method, "partitions_")


def test_columns_can_be_chosen():
    assert list(TableDiscretizer(columns=["amount", "owner"]).fit(loans()).partitions_) == [
        "owner",
        "amount",
    ]
    assert list(TableDiscretizer(exclude="age").fit(loans()).partitions_) == ["noise", "amount"]


@pytest.mark.parametrize("library", LIBRARIES)
def test_named_target_and_weight_are_not_binned_or_needed(library):
    table = loans().assign(bad=lambda t: t["bad"].eq("yes").astype(int), w=np.arange(400) % 3)
    fitted = TableDiscretizer(weight_type="frequency").fit(LIBRARIES[library](table), "bad", "w")
    repeated = table.loc[table.index.repeat(table["w"])].drop(columns="w")
    assert fitted.partitions_ == TableDiscretizer().fit(repeated, "bad").partitions_
    for given in (table, table.drop(columns=["bad", "w"])):
        assert pa.table(fitted.transform(LIBRARIES[library](given))).column_names == list(given)


def test_numbered_columns():
    table = loans().set_axis(range(6), axis=1)
    fitted = TableDiscretizer(exclude=[1], special={5: [0]}).fit(table, 3)
    assert list(fitted.partitions_) == ["x2", "x5"]
    assert list(fitted.transform(table)) == list(range(6))
    assert fitted.table(5) == fitted.table("x5")
    assert fitted.recount(table).partitions_ == fitted.partitions_


def test_an_array_gives_an_array():
    X = np.array([[0.5, 1.0], [0.25, 9.0]])
    assert discretize(X, columns=[1], n_bins=2).tolist() == [[0.5, 0], [0.25, 1]]


@pytest.mark.parametrize("library", LIBRARIES)
def test_one_row_and_no_rows_have_the_schema_of_many(library):
    table = LIBRARIES[library](loans())
    fitted = TableDiscretizer(encode="label", per_column={"age": {"encode": "onehot"}})
    schema = pa.table(fitted.fit_transform(table, "bad")).schema
    for n_rows in (0, 1):
        assert pa.table(fitted.transform(table[:n_rows])).schema.names == schema.names
    assert pa.table(fitted.transform(table[:1])).schema.types == schema.types


def test_encode_can_be_set_after_the_fit():
    fitted = TableDiscretizer().fit(loans(), "bad").set_params(encode="woe")
    assert_frame_equal(fitted.transform(loans()), discretize(loans(), "bad", encode="woe", cv=None))


def test_set_output_gives_features_only_and_leaves_discretize_alone():
    out = (
        TableDiscretizer(encode="label")
        .set_output(transform="polars")
        .fit_transform(loans(), "bad")
    )
    assert out.columns == [name for name in loans() if name != "bad"]
    assert out["age"].dtype == pl.Enum
    with sklearn.config_context(transform_output="polars"):
        assert list(discretize(loans(), "bad").columns) == list(loans())


def test_in_a_search_and_a_pickle():
    X, y = numbers_and_labels()
    pipeline = make_pipeline(TableDiscretizer("monotonic", encode="woe"), LogisticRegression())
    search = GridSearchCV(pipeline, {"tablediscretizer__max_bins": [1, 4]}, cv=2).fit(X, y)
    assert search.best_params_ == {"tablediscretizer__max_bins": 4}
    assert (pickle.loads(pickle.dumps(search)).predict(X) == search.predict(X)).all()


def test_a_refused_fit_leaves_the_last_one_whole():
    fitted = TableDiscretizer(per_column={"age": {"missing": "error"}}).fit(loans().dropna())
    before = clone(fitted).fit(loans().dropna())
    with pytest.raises(ValueError, match="column 'age' has a missing value"):
        fitted.fit(loans()[["amount", "age"]])
    assert_frame_equal(fitted.transform(loans()[50:]), before.transform(loans()[50:]))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"target": "Bad"}, ValueError, "no column 'Bad'. It has .'region'"),
        ({"target": "noise", "method": "mdlp"}, ValueError, "continuous"),
        ({"method": "mdl"}, ValueError, "method must be one of"),
        ({"method": "mdlp"}, ValueError, "requires y"),
        ({"method": {"age": "width"}}, TypeError, "with per_column"),
        ({"bins": 3}, TypeError, "no parameter 'bins'"),
        ({"columns": ["Age"]}, ValueError, "columns names the column 'Age'"),
        ({"columns": []}, ValueError, "no numeric column"),
        ({"special": {"region": [1]}}, ValueError, "'region', which is not binned"),
        ({"special": ["NA"]}, TypeError, "special must be a list"),
        ({"per_column": ["age"]}, TypeError, "per_column must be a dict"),
        ({"per_column": {"age": {"k": 2}}}, TypeError, r"per_column\['age'\].* no parameter 'k'"),
        ({"per_column": {"age": {"n_bins": 0}}}, ValueError, r"per_column\['age'\]: n_bins"),
        ({"per_column": {"age": "fcm"}, "encode": "onehot"}, ValueError, r"\['age'\]: encode"),
        ({"per_column": {"age": "fcm"}, "exclude": ["age"]}, ValueError, "in both"),
    ],
)
def test_refusals(arguments, error, message):
    with pytest.raises(error, match=message):
        discretize(loans(), **arguments)


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "a_0": ["x", "y"]}), ValueError, "two columns called 'a_0'"),
        (pd.DataFrame({"a": [1, 2], 0: [1, 2]}), TypeError, "all text or all integers"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), ValueError, "unique column names"),
        (pd.DataFrame({"a": ["1,5"]}), ValueError, "read as text"),
        (pl.DataFrame({"a": [1]}).clear(), ValueError, "0 row"),
    ],
)
def test_refused_tables(table, error, message):
    with pytest.raises(error, match=message):
        discretize(table, encode="onehot")


def test_a_discretizer_in_per_column_keeps_a_size_that_equals_its_default():
    own = {"age": cutwise.KMeansDiscretizer(n_bins=5), "amount": "kmeans"}
    assert TableDiscretizer(n_bins=3, per_column=own).fit(loans()).n_bins_.tolist() == [3, 5, 3]


def test_per_column_entries_follow_the_settings_of_the_method():
    method = cutwise.MDLPDiscretizer(encode="woe", missing="propagate", pos_label="no")
    own = {"age": [30, 50], "amount": "gini"}
    settings = {"encode": "woe", "missing": "propagate", "pos_label": "no"}
    expected = discretize(loans(), "bad", per_column=own, **settings)
    assert_frame_equal(discretize(loans(), "bad", method, per_column=own), expected)
    fuzzy = discretize(loans(), "bad", method, per_column={"age": "mufcm"})
    assert "age_0" in fuzzy.columns


@pytest.mark.parametrize("fuzzy", [False, True])
def test_cuts_by_column_refer_to_the_whole_table(fuzzy):
    table = pd.DataFrame({"id": list("abc"), "a": [1, 2, 3], "b": [4, 5, 6], "c": [7, 8, 9]})
    method = cutwise.FixedDiscretizer({1: [2], "b": [5], 3: [8]})
    method = cutwise.FuzzyCutDiscretizer(method) if fuzzy else method
    fitted = TableDiscretizer(method, per_column={"b": [4.5], "c": method}).fit(table)
    assert [cuts.tolist() for cuts in fitted.cuts_] == [[2], [4.5], [8]]


def test_numbered_columns_in_another_order_are_refused():
    table = pd.DataFrame({0: [1, 2], 1: [10, 20]})
    fitted = TableDiscretizer().partial_fit(table)
    for use in (fitted.transform, fitted.recount, fitted.partial_fit):
        with pytest.raises(ValueError, match=r"order of the fit: \[0, 1\]"):
            use(table[[1, 0]])


def test_a_stored_index_need_not_be_in_both_tables():
    plain, shuffled = map(pa.Table.from_pandas, (loans(), loans().sample(frac=1, random_state=0)))
    assert shuffled.num_columns == plain.num_columns + 1
    for training, new in [(plain, shuffled), (shuffled, plain)]:
        out = TableDiscretizer().fit(training, "bad").transform(new)
        assert_frame_equal(out.to_pandas().sort_index(), discretize(plain, "bad").to_pandas())


def test_exclude_may_name_the_target():
    fitted = TableDiscretizer(exclude=["bad", "age"]).fit(loans(), "bad")
    assert list(fitted.partitions_) == ["noise", "amount"]
