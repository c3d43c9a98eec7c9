"""What every export must do for levels, times, merged missing values and continuous targets."""

from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from cutwise import FixedDiscretizer, TableDiscretizer
from cutwise._discretizers.base import holding
from export.export_suite import ODD_TEXTS, assert_same, check, transformed
from support.catalogue import FUZZY, make

LEVELS = [*ODD_TEXTS, "", "nan", "a", "A", "a ", "é", "e\u0301", "${x}", "\\u0041", "a\r\nb", "_"]
NANOSECONDS = {"D": 86_400 * 10**9, "s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
ZONE = "America/New_York"
# In nanoseconds. The fourth is in the hour that New York's clocks skip.
MARKS = [-(10**18) - 1500, 0, 1704326400 * 10**9, 1710037800 * 10**9, 1710054000 * 10**9 + 1001]
TIME_TYPES = {
    "date": pa.date32(),
    **{unit: pa.timestamp(unit) for unit in ("s", "us", "ns")},
    **{f"zoned {unit}": pa.timestamp(unit, ZONE) for unit in ("ms", "ns")},
    **{f"duration {unit}": pa.duration(unit) for unit in ("ms", "ns")},
}


def grouped(columns, n_rows=400, target=None, **parameters):
    """Each column's levels come in turn, and the rate of events rises with their position."""
    rows = np.arange(n_rows)
    table = pa.table(
        {name: pa.array(values).take(rows % len(values)) for name, values in columns.items()}
    )
    y = rows % 7 < rows % 4 if target is None else target
    method = parameters.pop("method", make("frequency", n_bins=4))
    parameters = {"categorical": list(columns), "min_level_size": 1, **parameters}
    return TableDiscretizer(method, kinds="all", **parameters).fit(table, y)


def a_group_each(levels, **parameters):
    return TableDiscretizer(per_column={"x": [[level] for level in levels]}, **parameters).fit(
        pa.table({"x": levels})
    )


def without_twins(fitted):
    """As the bins of a file from before 0.2.0 are."""
    exact = {name: replace(bins, matches_twins=False) for name, bins in fitted.partitions_.items()}
    return holding(fitted, fitted.binning_.with_partitions(exact))


def times(counts, kind):
    """Nanoseconds, rounded down to the type's unit."""
    size = NANOSECONDS[getattr(kind, "unit", "D")]
    ticks = [None if count is None else count // size for count in counts]
    return pa.array(ticks, pa.int32() if kind == pa.date32() else pa.int64()).cast(kind)


def time_types(engine):
    return {n: kind for n, kind in TIME_TYPES.items() if engine.durations or "duration" not in n}


def given_time(count, kind):
    return (np.timedelta64 if pa.types.is_duration(kind) else np.datetime64)(count, "ns")


class KindsSuite:
    @pytest.mark.parametrize("encode", ["label", "ordinal"])
    def test_levels_stay_text(self, engine, encode):
        columns = {"own": LEVELS, "pooled": LEVELS}
        fitted = grouped(columns, encode=encode, per_column={"own": make("frequency", n_bins=40)})
        given = pa.array([*LEVELS, None, "new", "a  ", "É", "NaN", "100", "A "])
        table = pa.table({"own": given, "pooled": given.dictionary_encode()})
        check(engine, without_twins(fitted), table)
        if engine.matches_twins:
            check(engine, fitted, table)

    @pytest.mark.parametrize("encode", ["ordinal", "onehot"])
    def test_a_new_spelling_goes_with_its_one_twin(self, engine, encode):
        fitted = a_group_each(
            ["own", "Rent ", "AA", "Aa", "Zürich", "ΟΔΟΣ", "İzmir"], encode=encode
        )
        given = ["OWN", " own\t", "\r\nrent", "AA", "Aa", "aa", "AA ", "ZÜRICH", "zürich ", "ΟΔΟΣ"]
        table = pa.table({"x": [*given, "İzmir", "izmir", "o wn", None]})
        expected = fitted if engine.matches_twins else without_twins(fitted)
        assert_same(engine(fitted, table), transformed(expected, table))
        check(engine, without_twins(fitted), table)

    def test_twins_of_special_values_and_under_unseen_error(self, engine):
        fitted = a_group_each(["own", "rent"], special={"x": ["n/a"]}, unseen="error")
        given = ["OWN", " rent", "N/A"] if engine.matches_twins else ["own", "rent", "n/a"]
        assert engine(fitted, pa.table({"x": given})) == {"x": [0, 1, 3]}

    def test_no_spelling_gets_a_bin_that_python_does_not_give(self, engine):
        fitted = a_group_each(["i", "ı", "k", "ss", "σ", "1", "é"])
        given = [
            "İ",
            "I",
            "ı",
            "\u212a",
            "ß",
            "ẞ",
            "ς",
            "Σ",
            "1.0",
            "e\u0301",
            "\x01k",
            "k\xa0",
            "e",
        ]
        table = pa.table({"x": given})
        found, expected = engine(fitted, table)["x"], transformed(fitted, table)["x"]
        unseen = 8
        assert all(code in (wanted, unseen) for code, wanted in zip(found, expected, strict=True))

    @pytest.mark.parametrize("given", [[1, 10], [1.0, 10.0], [True, False]], ids=str)
    def test_text_levels_refuse_numbers(self, engine, given):
        fitted = a_group_each(["01", "10"])
        with pytest.raises(Exception, match=r"must hold text|must be one of text"):
            engine(fitted, pa.table({"x": given}))

    @pytest.mark.parametrize("kind", ["date", "us"])
    def test_bins_of_numbers_refuse_times(self, engine, kind):
        table = pa.table({"x": times(MARKS[1:3], TIME_TYPES[kind])})
        numbers = pa.table({"x": [1.0]})
        for fitted in (FixedDiscretizer([2]).fit(numbers), grouped({"x": [1, 2]})):
            with pytest.raises(Exception, match=r"(?i)must hold numbers|one of numbers|cast"):
                engine(fitted, table)

    def test_levels_that_are_numbers_or_booleans(self, engine):
        long = [2**53, 2**53 + 1, -(2**63), 2**63 - 1, 7]
        columns = {
            "flag": [True, False],
            "bit": [0, 1],
            "id": long,
            "size": [0, 0.1, np.inf, 1e300],
        }
        given = {
            "flag": [True, False, None, True, True, True, True, True],
            "bit": [0.0, 1.0, None, np.nan, 0.4, -0.0, 2.0, 1.0],
            "id": [*long, 2**53 + 2, 2**63 - 2, None],
            "size": [-0.0, 0.1, np.inf, 1e300, -np.inf, np.nan, None, 2.0**53],
        }
        if not engine.long_integers:
            del columns["id"], given["id"]
        elif not engine.null_integers:
            given["id"][-1] = 8
        for n_bins in (2, 5):
            fitted = grouped(columns, method=make("frequency", n_bins=n_bins))
            check(engine, fitted, pa.table(given))
        check(engine, fitted, pa.table(given | {"flag": given["bit"], "bit": given["flag"]}))

    @pytest.mark.parametrize("unseen", ["bin", "missing"])
    @pytest.mark.parametrize("missing", ["bin", "propagate", "merge"])
    def test_policies_of_every_kind(self, engine, missing, unseen):
        rows = np.arange(200)
        given = {
            "level": ["a", "b", None, "?", "c", "new"],
            "empty": [None] * 5 + ["new"],
            "number": [1.0, 2.0, None, 4.0, 5.0, 9.0],
            "time": times([0, 10**15, None, 10**16, 10**17, 10**18], pa.date32()),
        }
        training = pa.table(given).take(rows % 5)
        per_column = {"level": make("frequency", n_bins=2, special=["?"])}
        fitted = TableDiscretizer(
            "frequency", n_bins=2, columns=list(given), per_column=per_column, missing=missing
        ).set_params(kinds="all", unseen=unseen)
        for encode in ("label", "woe", "onehot", "ramp"):
            fitted.set_params(encode=encode).fit(training, rows % 7 < rows % 5)
            check(engine, fitted, pa.table(given), exact=encode != "ramp")

    @pytest.mark.parametrize("missing", ["bin", "propagate"])
    def test_tokens_items_and_dropped_columns(self, engine, missing):
        table = pa.table({"level": ["a", "b", None], "flat": [1.0] * 3, "number": [1.0, None, 3]})
        fitted = TableDiscretizer("frequency", kinds="all", min_level_size=1, missing=missing)
        for encode in ("token", "items"):
            check(engine, fitted.set_params(encode=encode, drop_one_bin=True).fit(table), table)

    @pytest.mark.parametrize("encode", ["label", "onehot"])
    def test_merged_and_pooled_values(self, engine, encode):
        given = {"level": ["a", "b", None, "?", "!", "new"], "number": [1, 9, None, -1, -2, 9.0]}
        cuts = {"level": [["a"], ["b"]], "number": [5]}
        special = {"level": ["?", "!"], "number": [-1, -2]}
        fitted = TableDiscretizer(per_column=cuts, special=special, encode=encode)
        fitted.fit(pa.table(given)[:5])
        for column, codes in [
            ("level", [0, "special ?"]),
            ("level", ["missing", "special !", "unseen"]),
            ("number", [1, "missing"]),
            ("number", ["special -1", "special -2"]),
        ]:
            fitted = fitted.merge_bins(column, codes)
        check(engine, fitted, pa.table(given))

    @pytest.mark.parametrize(
        "policy", [{"unseen": "error"}, {"unseen": "missing", "missing": "error"}]
    )
    def test_a_new_level_can_stop_the_query(self, engine, policy):
        fitted = grouped({"town": ["a", "b"]}, **policy)
        check(engine, fitted, pa.table({"town": ["b", "a", "a" if "missing" in policy else None]}))
        with pytest.raises(Exception, match=engine.refusals["unseen"]):
            engine(fitted, pa.table({"town": ["a", "c"]}))

    @pytest.mark.parametrize(("method", "encode"), [("variance", "mean"), ("joint", "effect")])
    def test_a_continuous_target(self, engine, method, encode):
        rows = np.arange(300)
        table = pa.table({"level": np.array(["a", "b", "c"])[rows % 3], "number": rows / 7})
        fitted = TableDiscretizer(method, kinds="all", encode=encode).fit(
            table, rows % 3 + rows / 97
        )
        check(
            engine, fitted, pa.table({"level": ["a", "c", "d", None], "number": [0, 9, 99, None]})
        )

    @pytest.mark.parametrize("closed", ["left", "right"])
    def test_times_in_every_unit(self, engine, closed):
        kinds, special = time_types(engine), [86_400 * 10**9, 5 * 10**17 + 1]
        steps = [0, *(side * size for size in NANOSECONDS.values() for side in (-1, 1))]
        counts = [None, *(mark + step for mark in [*MARKS, *special] for step in steps)]
        table = pa.table({name: times(counts, kind) for name, kind in kinds.items()})
        per_column = {
            name: FixedDiscretizer(
                [given_time(mark, kind) for mark in MARKS],
                closed,
                special=[given_time(count, kind) for count in special],
            )
            for name, kind in kinds.items()
        }
        fitted = TableDiscretizer(per_column=per_column).fit(table)
        check(engine, fitted, engine.stored(table))

    @pytest.mark.parametrize("closed", ["left", "right"])
    def test_far_times(self, engine, closed):
        far = np.array(
            ["1600-01-01", "2024-01-01", "9999-12-31", "9999-12-31T23:59:59.999999"], "M8[us]"
        )
        method = FixedDiscretizer(far[[0, 1, 3]], closed, special=far[2:3])
        given = np.concatenate([far, far - 1, far[:3] + 1])
        table = pa.table({"stamp": given, "date": given.astype("M8[D]")})
        fitted = TableDiscretizer(method, kinds="time").fit(table)
        check(engine, fitted, table)
        near = times([MARKS[0], MARKS[-1]], pa.timestamp("ns"))
        check(engine, fitted, engine.stored(pa.table({"stamp": near, "date": near})))

    @pytest.mark.parametrize(
        ("start", "unit"), [(MARKS[3] - 10**13, 10**12), (-(10**9) - 9000, 700)]
    )
    def test_fuzzy_sets_of_times(self, engine, start, unit):
        counts = [None, *(start + unit * step**2 for step in range(12))]
        kinds = [kind for name, kind in time_types(engine).items() if "ns" in name]
        methods = dict(zip(FUZZY, kinds, strict=False))
        table = engine.stored(
            pa.table({name: times(counts, kind) for name, kind in methods.items()})
        )
        per_column = {
            name: make(name, n_bins=2) if name != "fuzzy-cut" else name for name in methods
        }
        fitted = TableDiscretizer(per_column=per_column, missing="merge")
        check(engine, fitted.fit(table, np.arange(13) > 6), table, exact=False)

    def test_a_time_without_a_zone_is_refused_by_a_zoned_fit(self, engine):
        zoned, naive = (
            pa.table({"at": times(MARKS[1:4], TIME_TYPES[n])}) for n in ("zoned ms", "us")
        )
        for fitted_on, given in [(zoned, naive), (naive, zoned)]:
            fitted = TableDiscretizer("frequency", kinds="time").fit(fitted_on)
            if engine.accepts not in ("both", "naive" if given is naive else "zoned"):
                with pytest.raises(Exception, match="must hold times with"):
                    engine(fitted, given)
