import sqlite3
from contextlib import closing
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sqlglot
from polars.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

import cutwise
from cutwise import FixedDiscretizer, TableDiscretizer
from cutwise._additive.model import joint_model_of
from cutwise._binning.binning import binning_of
from cutwise.export import to_polars, to_sql
from cutwise.export._models import model_formulas
from cutwise.export._polars import _PolarsEngine
from export import export_suite as suite
from export.joint_suite import JointSuite
from export.kinds_suite import ZONE, KindsSuite, a_group_each, grouped, without_twins
from export.scores_suite import ScoresSuite, card_of_terms, card_with, every_combination, pair_over
from support.catalogue import make

DIALECTS = ["duckdb", "postgres", "sqlite", "spark"]


class DuckDB(suite.Engine):
    def __init__(self):
        self.connection = duckdb.connect(config={"threads": 1})
        self.connection.execute(f"SET TimeZone = '{ZONE}'")

    def stored(self, table):
        return suite.in_microseconds(table, unless=lambda kind: kind == pa.timestamp("ns"))

    def __call__(self, fitted, table, **options):
        self.connection.register("given", table)
        result = self.connection.execute(to_sql(fitted, "given", "duckdb", **options))
        return suite.as_columns([field[0] for field in result.description], result.fetchall())


class SQLite(suite.Engine):
    durations = False
    accepts = "naive"

    def stored(self, table):
        kinds = [pa.float64() if kind == pa.float32() else kind for kind in table.schema.types]
        return table.cast(pa.schema(zip(table.column_names, kinds, strict=True)))

    def values(self, column):
        if not pa.types.is_temporal(column.type):
            return [float(v) if isinstance(v, Decimal) else v for v in column.to_pylist()]
        times, is_zoned = column.to_numpy(), getattr(column.type, "tz", None)
        if is_zoned:
            times = times - np.timedelta64(210, "m")
        texts = np.datetime_as_string(times)
        offset = "-03:30" if is_zoned else ""
        return [None if text == "NaT" else text + offset for text in texts]

    def __call__(self, fitted, table, **options):
        columns = map(self.values, table.columns)
        with closing(sqlite3.connect(":memory:")) as connection:
            names, marks = map(suite.quoted, table.column_names), "?" * table.num_columns
            connection.execute(f"CREATE TABLE given ({', '.join(names)})")
            insert = f"INSERT INTO given VALUES ({', '.join(marks)})"
            connection.executemany(insert, zip(*columns, strict=True))
            result = connection.execute(to_sql(fitted, "given", "sqlite", **options))
            return suite.as_columns([field[0] for field in result.description], result.fetchall())


class Polars(suite.Engine):
    widest_card = 300
    adds_two_patterns = tuple(map(int, pl.__version__.split(".")[:2])) >= (1, 32)

    def __call__(self, fitted, table, **options):
        result = pl.from_arrow(table).lazy().select(to_polars(fitted, **options)).collect()
        return result.to_dict(as_series=False)


class TestEngines(suite.ExportSuite, KindsSuite, ScoresSuite, JointSuite):
    @pytest.fixture(scope="class", params=[DuckDB, SQLite, Polars])
    @staticmethod
    def engine(request):
        return request.param()


def fixed(*names, cuts=(2,), **parameters):
    return FixedDiscretizer(cuts, **parameters).fit(pa.table({name: [1.0] for name in names}))


@pytest.mark.parametrize("missing", ["bin", "propagate"])
@pytest.mark.parametrize("encode", ["ordinal", "label", "woe", "onehot"])
def test_polars_gives_the_types_of_transform(encode, missing):
    x, y = suite.training()
    frame = pl.DataFrame({"few": x, "note": y.astype(str), "many": x})
    per_column = {"many": make("width", n_bins=260 if encode == "ordinal" else 3)}
    fitted = TableDiscretizer(per_column=per_column, encode=encode, missing=missing).fit(frame, y)
    assert_frame_equal(frame.select(to_polars(fitted)), fitted.transform(frame), check_exact=True)
    assert frame.clear().select(to_polars(fitted)).schema == fitted.transform(frame).schema


def test_polars_codes_of_an_array_share_one_type():
    frame = pl.DataFrame({"a": [1.0], "b": [1.0]})
    fitted = FixedDiscretizer([[1], list(range(300))]).fit(frame)
    assert frame.with_columns(to_polars(fitted)).dtypes == [pl.UInt16, pl.UInt16]


@pytest.mark.parametrize("engine", [DuckDB, SQLite, Polars])
def test_many_cuts_and_special_values(engine):
    fitted = fixed("x", cuts=np.arange(1500) / 7, special=-np.arange(1, 101))
    suite.check(engine(), fitted, pa.table({"x": np.arange(-110, 220, 0.5)}))


def test_sqlite_reads_numbers_stored_as_text_and_other_text_as_missing():
    table = pa.table({"x": ["1.5", "2", "1e1", "", "NA", None]})
    assert SQLite()(fixed("x"), table) == {"x": [0, 1, 1, 2, 2, 2]}


def in_sqlite(fitted, declared, values):
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute(f"CREATE TABLE given (x {declared})")
        connection.executemany("INSERT INTO given VALUES (?)", [(value,) for value in values])
        query = to_sql(fitted, "given", "sqlite", keep=["rowid"])
        return [code for _, code in connection.execute(query)]


def in_duckdb(fitted, declared, values):
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE given (x {declared})")
        connection.executemany("INSERT INTO given VALUES (?)", [(value,) for value in values])
        return [row[-1] for row in connection.execute(to_sql(fitted, "given")).fetchall()]


@pytest.mark.parametrize(
    ("run", "declared"),
    [
        (in_sqlite, "TEXT COLLATE NOCASE"),
        (in_sqlite, "TEXT COLLATE RTRIM"),
        (in_duckdb, "TEXT COLLATE NOCASE"),
        (in_duckdb, "ENUM ('b', 'B', 'A', 'a', 'a ')"),
    ],
)
def test_a_collation_changes_no_match(run, declared):
    fitted = grouped({"x": list("abcdefgh")}, method=make("frequency", n_bins=2))
    given = ["a", "b", "A", "B", "a "]
    assert run(fitted, declared, given) == [0, 1, 0, 1, 0]
    assert run(without_twins(fitted), declared, given) == [0, 1, 3, 3, 3]


def test_sqlite_reads_a_csv_file_that_was_imported_as_text():
    assert in_sqlite(a_group_each(["a", "b"]), "TEXT", ["b", "", None, "c"]) == [1, 2, 2, 3]
    assert in_sqlite(a_group_each(["a", ""]), "TEXT", ["", None]) == [1, 2]
    flags = ["True", "false", "1", "", "7"]
    assert in_sqlite(
        grouped({"x": [False, True]}, method=make("frequency", n_bins=2)), "TEXT", flags
    ) == [1, 0, 1, 2, 3]
    with pytest.raises(sqlite3.Error, match="has a missing value"):
        in_sqlite(a_group_each(["a", "b"], missing="error"), "TEXT", [""])
    for text in ("8.9%", "1,200"):
        with pytest.raises(sqlite3.Error, match="must hold numbers"):
            in_sqlite(fixed("x"), "TEXT", [text])


@pytest.mark.parametrize("engine", [DuckDB, SQLite, Polars])
@pytest.mark.parametrize("kind", [pa.null(), pa.int32(), pa.string()], ids=str)
def test_a_column_without_values_may_have_another_type(engine, kind):
    table = pa.table({"x": pa.nulls(2, kind)})
    assert engine()(fixed("x"), table) == engine()(a_group_each(["a", "b"]), table) == {"x": [2, 2]}


def test_frozen_bins_and_cards_export_as_they_are():
    frame = pl.DataFrame({"x": [-1.0, 5.0]})
    for fitted in (fixed("x"), card_with("x", [[1, 2, 3]])):
        frozen = FrozenEstimator(fitted)
        assert to_sql(frozen, "t") == to_sql(fitted, "t")
        assert cutwise.export.to_pmml(frozen) == cutwise.export.to_pmml(fitted)
        assert cutwise.export.to_onnx(frozen) == cutwise.export.to_onnx(fitted)
        assert_frame_equal(frame.select(to_polars(frozen)), frame.select(to_polars(fitted)))


@pytest.mark.parametrize(
    "written",
    [
        *(lambda card, dialect=dialect: to_sql(card, "t", dialect) for dialect in DIALECTS),
        lambda card: cutwise.export.to_pmml(card, points=True),
        lambda card: str(cutwise.export.to_onnx(card)),
        lambda card: to_polars(card)[0].meta.serialize(format="json"),
    ],
    ids=[*DIALECTS, "pmml", "onnx", "polars"],
)
def test_a_pair_has_the_tests_of_each_column_once(written):
    def mentions(n_cuts):
        table = every_combination(age=[1.0], job=["clerk", "cook"])
        given = {"age": np.arange(n_cuts) + 1000.25, "job": [["clerk"]]}
        axes = TableDiscretizer(per_column=given).fit(table)
        text = written(card_of_terms(axes, [pair_over(axes)]))
        return text.count("clerk"), text.count("1000.25")

    assert mentions(1) == mentions(20)
    assert mentions(1)[0] > 0


def test_the_formulas_of_a_joint_model_add_its_intercept():
    x, y = suite.training()
    frame = pl.DataFrame({"x": x})
    fitted = TableDiscretizer("joint", encode="effect").fit(frame, np.nan_to_num(x).clip(-3) + y)
    binning = binning_of(fitted)
    formulas = model_formulas(_PolarsEngine(), joint_model_of(binning), binning, "effect")
    expected = fitted.transform(frame)["x"] + binning.intercept.item()
    assert binning.intercept.item() > 1
    assert frame.select(formulas.sums[0]).to_series().to_list() == expected.to_list()


def by_date(*cuts):
    table = pa.table({"x": np.array(["2024-01-01"], "M8[D]")})
    return TableDiscretizer(per_column={"x": np.array(cuts, "M8[D]")}).fit(table)


def test_sqlite_reads_iso_times_and_refuses_others():
    texts = ["2024-01-03 23:59:59.9999", "2024-01-04", "2024-01-03T23:59", "2024-01-04 00:00", ""]
    assert in_sqlite(by_date("2024-01-04"), "DATETIME", texts) == [0, 1, 0, 1, 2]
    for other in (1704326400, 2460000.5, "04/01/2024", "now"):
        with pytest.raises(sqlite3.Error, match="in ISO 8601 text"):
            in_sqlite(by_date("2024-01-04"), "DATETIME", [other])


@pytest.mark.parametrize("declared", ["DATE", "TIMESTAMP", "TIMESTAMP_NS"])
def test_infinite_times_are_in_the_outer_bins(declared):
    assert in_duckdb(by_date("2024-01-04"), declared, ["-infinity", "infinity"]) == [0, 1]


def test_the_ends_of_pandas_times_can_be_special():
    ends = np.array([-(2**63) + 1, 0, 2**63 - 1], "M8[ns]")
    table = pa.table({"x": ends})
    fitted = TableDiscretizer(per_column={"x": make("width", special=ends[::2])}).fit(table)
    assert Polars()(fitted, table) == SQLite()(fitted, table) == {"x": [2, 0, 3]}


@pytest.mark.parametrize("engine", [DuckDB, SQLite, Polars])
def test_many_groups(engine):
    levels = [f"level {at}" for at in range(1100)]
    fitted = grouped({"x": levels}, 1100, method=make("frequency", n_bins=1070))
    suite.check(engine(), fitted, pa.table({"x": [*levels, "new", None]}))


@pytest.mark.parametrize("dialect", DIALECTS)
def test_the_statement_is_one_select(dialect):
    fitted = fixed(*suite.ODD_TEXTS)
    (statement,) = sqlglot.parse(to_sql(fitted, table="x; y", dialect=dialect), dialect)
    assert statement.named_selects == suite.ODD_TEXTS
    assert [table.name for table in statement.find_all(sqlglot.exp.Table)] == ["x; y"]


def test_what_duckdb_derives_hides_no_column():
    fitted, keep = fixed("x"), ["rowid", "X as double"]
    with duckdb.connect() as connection:
        connection.execute(
            'CREATE TABLE given (x INT, "X as double" INT, "x as double_" INT, z INT)'
        )
        connection.execute("INSERT INTO given VALUES (5, 0, 0, 0), (5, 1, 1, 7)")
        query = to_sql(fitted, "given", keep=keep) + " WHERE t.z = 7"
        assert connection.execute(query).fetchall() == [(1, 1, 1)]


@pytest.mark.slow
def test_sqlite_takes_as_many_columns_as_are_allowed():
    fitted = fixed("", cuts=range(1999), encode="onehot")
    suite.check(SQLite(), fitted, pa.table({"": [5.0]}))


@pytest.mark.parametrize("table", ["sales.loans", ("sales", "a.b"), 'sales.the "x" table'])
def test_tables_in_a_schema(table):
    name = table.split(".")[1] if isinstance(table, str) else table[1]
    with duckdb.connect() as connection:
        connection.execute("CREATE SCHEMA sales")
        connection.execute(f"CREATE TABLE sales.{suite.quoted(name)} AS SELECT 5 AS x")
        assert connection.execute(to_sql(fixed("x"), table)).fetchall() == [(1,)]


def test_a_named_target_is_not_selected():
    table = pa.table({"y": [0, 1], "x": [1.0, 2.0], "id": ["a", "b"]})
    fitted = TableDiscretizer().fit(table, "y")
    assert list(DuckDB()(fitted, table.drop_columns("y"))) == ["x", "id"]


@pytest.mark.parametrize(
    ("export", "error", "message"),
    [
        (lambda: to_sql(fixed("x"), "t", "oracle"), ValueError, "dialect must be one of 'duckdb'"),
        (lambda: to_sql(fixed("x"), None), TypeError, "table must be a name"),
        (lambda: to_sql(fixed("x"), "a..b"), ValueError, "table must be a name"),
        (lambda: to_sql(fixed("x"), "t", keep=[1]), TypeError, "keep must be a list"),
        (lambda: to_sql(fixed("x"), "t", keep=["x"]), ValueError, "two columns called 'x'"),
        (lambda: to_sql(fixed("x"), "t", encode="mu"), ValueError, "encode for column 'x'"),
        (lambda: to_sql(fixed("x"), "t", encode="woe"), ValueError, "needs two classes"),
        (lambda: to_sql(by_date("10000-01-01"), "t"), ValueError, "'x' has a cut or special value"),
        (
            lambda: to_sql(
                TableDiscretizer(kinds="time").fit(pa.table({"wait": np.ones(1, "m8[s]")})),
                "t",
                "sqlite",
            ),
            ValueError,
            "'wait' holds durations",
        ),
        (lambda: to_sql(fixed(""), "t"), ValueError, "duckdb cannot read a column whose name is"),
        (lambda: to_sql(fixed(""), "t", "postgres"), ValueError, "name is empty"),
        (
            lambda: to_sql(fixed("x", cuts=range(1664)), "t", "postgres", encode="onehot"),
            ValueError,
            "postgres can select at most 1,664 columns, but this export has 1,665",
        ),
        (
            lambda: to_sql(fixed("x", cuts=range(2000)), "t", "sqlite", encode="onehot"),
            ValueError,
            "at most 2,000",
        ),
        (lambda: to_sql(fixed("a\0b"), "t"), ValueError, "NUL"),
        (lambda: to_sql(fixed("${x}"), "t", "spark"), ValueError, "as a variable"),
        (lambda: to_sql(fixed("Age", "age"), "t"), ValueError, "ignores case"),
        (lambda: to_sql(fixed("é" * 32, encode="onehot"), "t", "postgres"), ValueError, "63 bytes"),
        (lambda: to_sql(fixed("x"), "t", points=True), ValueError, "needs a Scorecard"),
        (lambda: to_polars(card_with("x", [[1, 2, 3]]), encode="woe"), ValueError, "no encode"),
        (lambda: to_polars(card_with("x", [[1, 2, 3]]), keep="score"), ValueError, "two columns"),
        (lambda: to_polars(make("mdlp")), NotFittedError, "not fitted"),
        (lambda: to_polars(make_pipeline(fixed("x"))), TypeError, "pass the step"),
        (lambda: to_polars(make("fcm").fit([[0], [1e300]])), ValueError, "too wide or too narrow"),
        (
            lambda: to_polars(make("fcm", n_bins=101).fit(np.arange(101).reshape(-1, 1))),
            ValueError,
            "at most 100",
        ),
    ],
)
def test_refusals(export, error, message):
    with pytest.raises(error, match=message):
        export()


@pytest.mark.parametrize("words", [("f", "t"), ("No", "Yes")])
def test_words_that_duckdb_reads_as_booleans_keep_their_groups(words, tmp_path):
    table = pd.DataFrame({"flag": [*words, None] * 10, "id": range(30)})
    table.to_csv(tmp_path / "flags.csv", index=False)
    fitted = cutwise.TableDiscretizer(columns=["flag"]).fit(table)
    with duckdb.connect() as database:
        flags = database.read_csv(str(tmp_path / "flags.csv"))
        assert str(flags.types[0]) == "BOOLEAN"
        codes = flags.query("flags", cutwise.export.to_sql(fitted, "flags")).fetchall()
    assert [code for code, _ in codes] == [0, 1, 2] * 10


@pytest.mark.parametrize("write", [cutwise.export.to_onnx, cutwise.export.to_pmml])
def test_the_byte_order_of_a_type_changes_nothing(write):
    fitted = fixed("x", special=[0.1])
    assert write(fitted, types=">f4") == write(fitted, types="<f4")
