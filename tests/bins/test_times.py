import datetime as dt

import dateutil.tz
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwise import TableDiscretizer
from cutwise._data import times
from cutwise._fitting.partitions import roundest
from support.catalogue import EVERY, make, target_for

DAYS = np.array(["2024-01-01", "2024-01-03", "2024-01-05", "2024-01-07", "NaT"], "M8[D]")
AS_OBJECTS = DAYS.tolist()


def fit(column, method="frequency", y=None, **parameters):
    table = column if hasattr(column, "columns") else pd.DataFrame({"t": column})
    return TableDiscretizer(method, kinds="all", **parameters).fit(table, y)


def coded(fitted, column):
    return fitted.transform(pd.DataFrame({"t": column}))["t"].tolist()


@pytest.mark.parametrize(
    "table",
    [
        *(pd.DataFrame({"t": DAYS.astype(f"M8[{unit}]")}) for unit in ("s", "ms", "us", "ns")),
        pd.DataFrame({"t": AS_OBJECTS}),
        pd.DataFrame({"t": pd.Series(AS_OBJECTS, dtype="date32[pyarrow]")}),
        *(
            pl.DataFrame({"t": pl.Series(AS_OBJECTS).cast(dtype)})
            for dtype in (pl.Date, pl.Datetime("ms"), pl.Datetime("ns"))
        ),
        *(pa.table({"t": pa.array(AS_OBJECTS, dtype)}) for dtype in (pa.date32(), pa.date64())),
        pa.table({"t": DAYS.astype("M8[ns]")}),
    ],
)
def test_the_unit_and_the_library_change_nothing(table, backend):
    fitted = fit(table, n_bins=2)
    assert repr(fitted.cuts_) == "[array(['2024-01-04'], dtype='datetime64[D]')]"
    assert fitted.partitions_ == fit(DAYS, n_bins=2).partitions_
    assert fitted.partitions_["t"].labels[:2] == ["[-inf, 2024-01-04)", "[2024-01-04, inf)"]
    assert pa.table(fitted.transform(table))["t"].to_pylist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        ("2019-03-05", "2023-02-01", "2021-01-01"),
        ("2023-12-31T23:59", "2024-11-30", "2024-01-01"),
        ("2024-01-01", "2024-04-20", "2024-03-01"),
        ("1969-02-03", "1969-02-06", "1969-02-05"),
        ("2024-01-03", "2024-01-04", "2024-01-04"),
        ("2024-01-03T01:10", "2024-01-03T06:05", "2024-01-03 04:00"),
        ("2024-01-03T01:10:00.1", "2024-01-03T01:10:00.2", "2024-01-03 01:10:00.150"),
        ("2024-01-03", "9999-12-31", "6012-01-01"),
    ],
)
def test_a_cut_is_the_roundest_instant(low, high, cut):
    labels = fit(np.array([low, high], "M8[us]"), n_bins=2).partitions_["t"].labels
    assert labels[1] == f"[{cut}, inf)"


@given(low=st.integers(-(10**20), 10**20), gap=st.integers(0, 60).map(lambda bits: 2**bits))
def test_the_roundest_instant_lies_in_its_gap(low, gap):
    assert low < roundest(low, low + gap, "local") <= low + gap


@given(st.lists(st.integers(-(3 * 10**17), 3 * 10**17), min_size=1))
def test_keys_keep_the_order_and_the_time(microseconds):
    keys = times.keys_of(np.array(sorted(microseconds), "M8[us]"))
    assert times.counts_of(keys) == [1000 * count for count in sorted(microseconds)]
    assert (np.diff(keys) >= 0).all()


@pytest.mark.parametrize("unit", ["10s", "25ms", "2h", "3D"])
def test_a_multiple_of_a_unit_holds_far_times(unit):
    far = np.array(["1500-01-01", "2500-01-01"], f"M8[{unit}]")
    assert times.keys_of(far).tolist() == times.keys_of(far.astype("M8[ms]")).tolist()


@pytest.mark.parametrize("method", ["mdlp", "frequency", "chimerge"])
def test_nanoseconds_are_not_lost(method):
    column = np.datetime64("2024-06-01T12:00:00.000000001") + np.arange(40)
    column[[0, -1]] = ["1700-01-01", "2200-01-01"]
    y = np.arange(40) >= 20
    fitted = fit(column, method, y, **({"n_bins": 2} if method == "frequency" else {}))
    assert fitted.cuts_[0].tolist() == column[20:21].tolist()
    assert coded(fitted, column) == y.tolist()


@pytest.mark.parametrize("method", [name for name in EVERY if name != "fixed"])
def test_every_method_bins_times_as_it_bins_their_numbers(method):
    rng = np.random.default_rng(0)
    days = rng.integers(0, 5000, 200)
    y = target_for(method, days + rng.normal(0, 500, 200) > 2500)
    as_numbers = make(method, encode="ordinal").fit_transform(days[:, None], y)
    assert coded(fit(days.astype("M8[D]"), method, y, encode="ordinal"), days.astype("M8[D]")) == [
        *as_numbers.flat
    ]


@pytest.mark.parametrize("method", ["mufcm", "fcm"])
def test_memberships_of_times(method):
    days = np.random.default_rng(0).integers(0, 5000, 200)
    table = pd.DataFrame({"t": days.astype("M8[D]")})
    expected = make(method).fit_transform(days[:, None])
    np.testing.assert_allclose(fit(table, method).transform(table), expected, atol=1e-5)


def test_cuts_that_share_a_gap_stay_apart():
    (cuts,) = fit(np.array(["2024-01-01", "2024-12-31"], "M8[D]"), "width", n_bins=4).cuts_
    assert cuts.astype(str).tolist() == ["2024-03-01", "2024-07-01", "2024-11-01"]


def test_zones_are_compared_in_utc():
    tokyo = pd.Series(DAYS).dt.tz_localize("Asia/Tokyo")
    fitted = fit(tokyo, n_bins=2)
    assert fitted.partitions_["t"].labels[0] == "[-inf, 2024-01-04 UTC)"
    lima = pd.DataFrame({"t": tokyo.dt.tz_convert("America/Lima")})
    for table in (lima, lima.astype(object), pl.from_pandas(lima), pa.table(lima)):
        assert fit(table, n_bins=2).partitions_ == fitted.partitions_
    with pytest.raises(TypeError, match="holds times without a zone, but was fitted on times with"):
        coded(fitted, DAYS)
    with pytest.raises(TypeError, match="holds times with a zone, but"):
        coded(fit(DAYS), tokyo)
    assert coded(fitted, [None]) == coded(fitted, DAYS[-1:]) == [2]


@pytest.mark.parametrize(
    "zone",
    ["Etc/GMT-2", "America/Port-au-Prince", "dateutil/UTC", dateutil.tz.tzoffset(None, 7200)],
)
def test_a_zone_of_any_name_is_binned(zone):
    utc = pd.Series(DAYS).dt.tz_localize("UTC")
    local = utc.dt.tz_convert(zone)
    columns = [local]
    if isinstance(zone, str) and not zone.startswith("dateutil"):
        columns.append(local.astype(pd.ArrowDtype(pa.timestamp("s", zone))))
    for column in columns:
        assert fit(column, n_bins=2).partitions_ == fit(utc, n_bins=2).partitions_
        assert coded(fit(utc, n_bins=2), column) == [0, 0, 1, 1, 2]
        with pytest.raises(TypeError, match=r"column 't' holds values of type Datetime"):
            make("width").fit(pd.DataFrame({"t": column}))


def test_durations():
    waits = pd.to_timedelta(["-5h", "-70min", "20s", "26h", "30h", None])
    fitted = fit(waits, n_bins=5)
    assert fitted.cuts_[0].dtype.kind == "m"
    assert fitted.overview()["cuts"][0] == "-3h, 0s, 1d, 1d 4h"
    assert coded(fitted, waits.to_pytimedelta()) == [0, 1, 2, 3, 4, 5]


def test_given_cuts_special_dates_and_edits():
    column = np.array(["2024-01-01", "2024-02-01", "2024-03-01", "9999-12-31"], "M8[s]")
    table = pd.DataFrame({"t": column, "n": -1})
    fitted = fit(table, per_column={"t": ["2024-02-01"]}, special=[-1, dt.date.max])
    assert fitted.partitions_["t"].labels[3] == "special 9999-12-31"
    assert fitted.transform(table).to_dict("list") == {"t": [0, 1, 1, 3], "n": [2] * 4}
    edited = fitted.add_cut("t", pd.Timestamp("2024-02-15 12:30"), table)
    assert edited.table("t")["weight"].tolist() == [1, 1, 1, 0, 1]
    moved = edited.move_cut("t", "2024-02-01", dt.date(2024, 2, 2), table)
    assert moved.remove_cut("t", "2024-02-15T12:30").table("t")["weight"].tolist() == [2, 1, 0, 1]
    assert fitted.set_cuts("t", column[1:2], table).partitions_ == fitted.partitions_


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fit(DAYS, per_column={"t": [1]}), "cuts of column 't' must be times without"),
        (lambda: fit(DAYS, per_column={"t": ["01/02/2024"]}), 'such as "2024-01-31"'),
        (lambda: fit(DAYS, per_column={"t": ["2024-01-01T00:00Z"]}), "without a zone"),
        (lambda: fit(DAYS, per_column={"t": ["2025-01-01", "2024-01-01"]}), "increasing"),
        (lambda: coded(fit(DAYS), ["2024-01-01"]), "holds '2024-01-01', but must hold times"),
        (lambda: coded(fit(DAYS), [1.5]), "holds 1.5, but must hold times"),
        (lambda: fit([dt.date.min, dt.timedelta(1)]), "mixes durations and times"),
        (lambda: fit(DAYS).round_cuts("t"), "are times. Change them by set_cuts"),
    ],
)
def test_refusals(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


def test_a_coarse_stream_of_times_counts_its_bins():
    column = np.datetime64("2024-01-01", "ns") + np.random.default_rng(0).integers(0, 10**16, 9000)
    stream = TableDiscretizer(kinds="all", n_bins=4)
    for part in np.split(column, 3):
        stream.partial_fit(pd.DataFrame({"t": part}), max_cells=8000)
    assert 0 < stream.partitions_["t"].coarseness < 0.001
    counts = np.bincount(coded(stream, column))
    assert counts.tolist() == stream.table()["weight"][:4].tolist()
    assert np.ptp(counts) < 20
