"""The tests that every export passes on its real engine.

An engine is a function ``run(fitted, table, **options)`` that loads an Arrow table, applies the
export with these options, and returns a dict from output column to its values in row order.
"""

import copy
from decimal import Decimal
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pytest

import cutwise
from cutwise import FixedDiscretizer, TableDiscretizer
from cutwise._additive.card import card_of
from cutwise._additive.predictor import predictor_of
from cutwise._binning.binning import binning_of
from support.catalogue import ALL, CRISP, FUZZY, make

SPECIAL = [-999.9, 0.25, np.inf]
ODD_TEXTS = [
    *("it's", 'say "hi"', "`tick`", "a.b", "^a.*$", "*", "(x|y)+[0]?", "back\\slash\\", "$1 $$"),
    *("100% %s ? :p {0}", "a; -- b /* c", "two\nlines", " padded ", "select", "t", "NULL"),
    *("年齢", "возраст", "عمر", "🙂"),
]


def training(n_rows=300):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 2, n_rows)
    x = rng.normal(size=n_rows) + 2 * y
    x[:30] = np.repeat([np.nan, *SPECIAL[:2]], 10)
    return x, y


def probes(partition, dtype):
    """The values on which an export could differ from transform."""
    limits = np.finfo(dtype)
    marks = [0.0, *partition.cuts, *partition.special, *getattr(partition.sets, "centers", ())]
    if hasattr(partition.sets, "half_widths"):
        half_widths = np.array(partition.sets.half_widths)
        marks += [*(partition.cuts - half_widths), *(partition.cuts + half_widths)]
    low, high = partition.value_range or (0, 1)
    with np.errstate(over="ignore", under="ignore"):
        marks = np.array(marks).astype(dtype)
        narrowed = marks.astype(np.float32).astype(dtype)
        near = [np.nextafter(marks, dtype(side)) for side in (-np.inf, np.inf)]
        between = (low * np.linspace(0, 1, 9) + high * np.linspace(1, 0, 9)).astype(dtype)
    far = np.array([np.nan, -0.0, -np.inf, np.inf, limits.min, limits.max, 1e9, -1e30], dtype)
    return [None, *np.concatenate([far, marks, narrowed, *near, between]).tolist()]


def probe_table(fitted, dtype=np.float64):
    columns = {name: probes(partition, dtype) for name, partition in fitted.partitions_.items()}
    n_rows, kind = max(map(len, columns.values())), pa.from_numpy_dtype(dtype)
    return pa.table({n: pa.array((v * n_rows)[:n_rows], kind) for n, v in columns.items()})


def transformed(fitted, table):
    out = fitted.transform(table)
    if isinstance(out, pa.Table):
        return out.to_pydict()
    dense = out.toarray() if hasattr(out, "toarray") else out
    return dict(zip(fitted.get_feature_names_out(), dense.T.tolist(), strict=True))


def assert_same(found, expected, *, exact=True):
    """Null in SQL stands for NaN."""
    np.testing.assert_equal(list(found), list(expected))
    for name, values in expected.items():
        if any(isinstance(value, str) for value in values):
            np.testing.assert_equal(found[name], values, name)
            continue
        got, wanted = np.array(found[name], dtype=float), np.array(values, dtype=float)
        peak = 0 if exact else np.nan_to_num(np.abs(wanted)).max()
        np.testing.assert_allclose(got, wanted, rtol=0, atol=1e-12 * peak, err_msg=name)


def check(engine, fitted, table=None, *, exact=True):
    table = probe_table(fitted) if table is None else table
    assert_same(engine(fitted, table), transformed(fitted, table), exact=exact)


def a_column_per_method(names, dtype=np.float64, **parameters):
    x, y = training()
    table = pa.table(dict.fromkeys(names, x.astype(dtype)))
    per_column = {name: make(name) for name in names}
    return TableDiscretizer(per_column=per_column, special=SPECIAL, **parameters).fit(table, y)


class ExportSuite:
    @pytest.mark.parametrize("missing", ["bin", "propagate"])
    @pytest.mark.parametrize(
        ("encode", "names"),
        [
            ("ordinal", ALL),
            ("label", ALL),
            ("woe", CRISP),
            ("onehot", ["mdlp", "fixed"]),
            ("membership", FUZZY),
            ("mu", ["mufcm"]),
            ("ramp", ["width", "fixed", "mufcm"]),
        ],
    )
    def test_every_method_and_encoding(self, engine, encode, names, missing):
        fitted = a_column_per_method(names, encode=encode, missing=missing)
        check(engine, fitted, exact=encode not in ("membership", "mu", "ramp"))

    @pytest.mark.parametrize("encode", ["label", None])
    @pytest.mark.parametrize(
        ("fitted_as", "given_as"),
        [(np.float32, np.float32), (np.float32, np.float64), (np.float64, np.float32)],
    )
    def test_float32(self, engine, fitted_as, given_as, encode):
        fitted = a_column_per_method(["width", "fixed", *FUZZY], fitted_as, encode=encode)
        table = engine.stored(probe_table(fitted, given_as))
        check(engine, fitted, table, exact=encode == "label")

    @pytest.mark.parametrize("closed", ["left", "right"])
    def test_cuts_of_any_size_and_length_are_exact(self, engine, closed):
        rng = np.random.default_rng(closed == "left")
        long = rng.normal(size=150) * 10.0 ** rng.integers(-320, 300, 150)
        short = [float(f"{v:.{n}g}") for n in range(1, 18) for v in rng.lognormal(0, 9, 12)]
        ends = [5e-324, -1.7976931348623157e308, 1e308, 2.0**53, 2.0**63, 0.0, 0.1, 1e22, 1e23]
        cuts = np.unique([*long, *short, *ends])
        check(engine, FixedDiscretizer(cuts, closed).fit(pa.table({"x": [1.0]})))

    def test_names_and_labels_stay_text(self, engine):
        table = pa.table({text: [1.0, 2.0] for text in [*ODD_TEXTS, "ab"]})
        fitted = TableDiscretizer(FixedDiscretizer([1.5]), encode="label").fit(table)
        for text in ODD_TEXTS:
            fitted = fitted.name_bins(text, [text, text + "${env:HOME}"])
        check(engine, fitted)

    def test_names_stay_text_in_fuzzy_and_unbinned_columns(self, engine):
        table = pa.table({text: [1.0, 2.0, 4.0] for text in ODD_TEXTS[:10]})
        fitted = TableDiscretizer("mufcm", n_bins=2, columns=ODD_TEXTS[:5], special=[0.1])
        fitted = fitted.fit(table).name_bins("a.b", ["it's", '"\\'])
        check(engine, fitted, table, exact=False)

    def test_integers_decimals_and_other_columns(self, engine):
        table = pa.table(
            {
                "text": ["a", None, "c", "d"],
                "small": pa.array([-100, None, 3, 100], pa.int16()),
                "large": [2**62, -(2**62), None, 2**24],
                "price": pa.array([Decimal("2.99"), Decimal("3.00"), None, Decimal("0.10")]),
            }
        )
        fitted = TableDiscretizer(FixedDiscretizer([2.99, 3]), special=[0.1, 2**24 + 1])
        check(engine, fitted.fit(table), table)

    @pytest.mark.parametrize("closed", ["left", "right"])
    def test_decimals_on_a_cut(self, engine, closed):
        cents = [658260, 136, *np.random.default_rng(0).integers(-(10**9), 10**9, 30).tolist()]
        prices = [Decimal(cent) / 100 for cent in cents]
        kinds = {"wide": pa.decimal128(38, 18), "narrow": pa.decimal128(18, 10)}
        floats = np.array(prices, dtype=float)
        method = FixedDiscretizer(np.sort(floats[:-2]), closed, special=floats[-2:])
        fitted = method.fit(pa.table(dict.fromkeys(kinds, floats)))
        check(engine, fitted, pa.table({n: pa.array(prices, kind) for n, kind in kinds.items()}))

    @pytest.mark.parametrize("encode", ["ordinal", "onehot"])
    def test_many_special_values(self, engine, encode):
        special = [0, 0.1, float(np.float32(0.1)), np.inf, *(-np.arange(1, 35) / 7)]
        fitted = FixedDiscretizer([-1], special=special, encode=encode).fit(pa.table({"x": [1.0]}))
        for dtype in (np.float64, np.float32):
            check(engine, fitted, engine.stored(probe_table(fitted, dtype)))

    @pytest.mark.parametrize("scale", [1e-200, 1e200])
    @pytest.mark.parametrize("encode", ["membership", "mu"])
    def test_fuzzy_sets_in_any_unit(self, engine, scale, encode):
        x, y = training()
        names = FUZZY if encode == "membership" else ["mufcm"]
        table = pa.table(dict.fromkeys(names, x[30:] * scale))
        fitted = TableDiscretizer(per_column={name: name for name in names}, encode=encode)
        check(engine, fitted.fit(table, y[30:]), exact=False)

    def test_fuzzy_sets_of_every_shape(self, engine):
        x = np.array([-8.0, -7.0, -6.0, 0.0, 0.0, 0.0, 6.0, 7.0, 8.0])
        shapes = {
            "tails": make("mufcm", shoulders=False),
            "open_ends": make("fcm", shoulders=False),
            "nearly_crisp": make("fcm", m=1.01),
            "very_fuzzy": make("fcm", m=9, shoulders=True, n_bins=2),
            "on_values": make("mufcm", n_bins=9),
            "one": make("mufcm", n_bins=1),
            "single": make("fcm", n_bins=1),
            "at_zero": make("fuzzy-cut", discretizer=FixedDiscretizer([0])),
            "step": make("fuzzy-cut", discretizer=FixedDiscretizer([0, 9], "right")),
            "uncut": make("fuzzy-cut", discretizer=FixedDiscretizer([])),
        }
        fitted = TableDiscretizer(per_column=shapes).fit(pa.table(dict.fromkeys(shapes, x)))
        check(engine, fitted, exact=False)

    @pytest.mark.parametrize("encode", ["ordinal", "label", None])
    def test_constant_and_empty_columns(self, engine, encode):
        values = {"constant": [7.0] * 4, "empty": [np.nan] * 4}
        per_column = {f"{kind} {name}": name for kind in values for name in ["mdlp", *FUZZY]}
        table = pa.table({column: values[column.split()[0]] for column in per_column})
        fitted = TableDiscretizer(per_column=per_column, encode=encode).fit(table, [0, 1, 0, 1])
        check(engine, fitted, exact=encode is not None)

    def test_edited_and_reloaded(self, engine, tmp_path):
        x, y = training()
        table = pa.table({"x": x})
        fitted = cutwise.MonotonicDiscretizer(encode="woe", special=SPECIAL).fit(table, y)
        edited = fitted.round_cuts("x", 1).add_cut("x", 50, table, y)
        cutwise.save(edited, tmp_path / "bins.json")
        given = probe_table(edited)
        assert_same(engine(cutwise.load(tmp_path / "bins.json"), given), transformed(edited, given))

    def test_keep_and_encode(self, engine):
        table = pa.table({"x": [1.0, 2.0, None], "id": [7, 8, 9]})
        fitted = FixedDiscretizer([2]).fit(table.select(["x"]))
        labels = transformed(copy.copy(fitted).set_params(encode="label"), table.select(["x"]))
        kept, options = ({"id": [7, 8, 9]}, {"keep": ["id"]}) if engine.keeps else ({}, {})
        assert_same(engine(fitted, table, encode="label", **options), kept | labels)

    @pytest.mark.parametrize("encode", ["ordinal", "membership"])
    def test_missing_error_stops_the_query(self, engine, encode):
        table = pa.table({"age": [1.0, 2.0, 6.0]})
        fitted = make("mufcm", n_bins=2, missing="error", encode=encode).fit(table)
        check(engine, fitted, table, exact=False)
        for gap in (None, np.nan):
            with pytest.raises(Exception, match=engine.refusals["missing"]):
                engine(fitted, pa.table({"age": [1.0, gap]}))

    def test_a_copy_of_the_target_or_the_weights_is_no_output(self, engine):
        x, y = training()
        table = pa.table({"y": y, "x": x, "w": 1.0 + np.arange(len(y)) % 3})
        fitted = TableDiscretizer().fit(table, y, table["w"].to_numpy())
        rows = table[25:35].select(["x"])
        assert_same(engine(fitted, rows), transformed(fitted, table[25:35]))

    def test_an_absent_column_is_an_error(self, engine):
        fitted = FixedDiscretizer([2]).fit(pa.table({"age": [1.0]}))
        with pytest.raises(Exception, match="age"):
            engine(fitted, pa.table({"other": [1.0]}))


class Engine:
    durations = True
    # The times that it takes under a fit on the other clock: "naive", "zoned", "both" or none.
    accepts = None
    # Enough columns for a sum in steps. By default, more than DuckDB and SQLite add in one.
    widest_card = 1100
    matches_twins = True
    long_integers = null_integers = keeps = adds_two_patterns = True
    # What its errors say.
    refusals: ClassVar = {
        "missing": "has a missing value",
        "unseen": "a level that training lacked",
    }

    def stored(self, table):
        """The table with the types that the engine gives it."""
        return table


class DeclaredEngine(Engine):
    """A format whose file declares its inputs, which are then given as numpy's types."""

    accepts = "both"

    def arrays(self, fitted, table, keep):
        names = [*keep, *binning_of(fitted).partitions]
        arrays = {}
        for name in names:
            column = table[name].combine_chunks()
            if pa.types.is_dictionary(column.type):
                column = column.dictionary_decode()
            if pa.types.is_decimal(column.type):
                column = pa.array([None if v is None else float(v) for v in column.to_pylist()])
            if pa.types.is_boolean(column.type) and column.null_count:
                column = column.cast(pa.float64())
            arrays[name] = column.to_numpy(zero_copy_only=False)
        return arrays

    def as_transform_names(self, fitted, table, found, options):
        """Undoes the endings of outputs, and adds the columns that pass through in Python."""
        if card_of(fitted) or predictor_of(fitted):
            return found
        endings = [
            f"_{encode}" for encode in ("ordinal", "label", "woe", "mean", "effect", "token")
        ]
        plain = {name + ending: name for name in fitted.partitions_ for ending in endings}
        found = {plain.get(name, name): values for name, values in found.items()}
        if options:
            return found
        given = table.to_pydict()
        passed = {name: values for name, values in given.items() if name not in fitted.partitions_}
        names = fitted.get_feature_names_out()
        assert set(found) <= set(names)
        return {name: (passed | found)[name] for name in names}


def in_microseconds(table, unless=lambda kind: False):
    for at, field in enumerate(table.schema):
        if getattr(field.type, "unit", None) == "ns" and not unless(field.type):
            is_length = pa.types.is_duration(field.type)
            kind = pa.duration("us") if is_length else pa.timestamp("us", field.type.tz)
            table = table.set_column(at, field.name, table[at].cast(kind, safe=False))
    return table


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def as_columns(names, rows):
    return {name: [row[at] for row in rows] for at, name in enumerate(names)}
