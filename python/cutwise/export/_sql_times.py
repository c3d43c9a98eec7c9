"""How each SQL engine reads a column of times."""

import datetime as dt
from collections.abc import Callable

from cutwise._data.times import Clock, format_time
from cutwise._encodings.engine import SECOND, TimeColumn
from cutwise.export._text import COMPARISON, OR, PRODUCT, Sql

_EPOCH = dt.datetime(1970, 1, 1)
_UNITS = {"days": 86_400 * 10**6, "hours": 3600 * 10**6, "minutes": 60 * 10**6, "seconds": 10**6}
# The type to compare in, and a pattern for those that a column may have. Spark reads times
# without a zone into TIMESTAMP by default, so that is taken by the session's clock.
SPARK_TYPES = {
    "local": ("TIMESTAMP_NTZ", "^(date|timestamp)"),
    "utc": ("TIMESTAMP_LTZ", "^timestamp(?!_ntz)"),
    "duration": ("INTERVAL DAY TO SECOND", "^interval"),
}


def iso_text(name: str, count: int) -> str:
    """Whole microseconds, given in nanoseconds since 1970."""
    try:
        return (_EPOCH + dt.timedelta(microseconds=count // 1000)).isoformat(" ")
    except OverflowError:
        raise ValueError(
            f"column {name!r} has a cut or special value at {format_time(count, 'local')}, but "
            "SQL and Spark take only those in the years 1 to 9999. Move or remove it."
        ) from None


def spark_literal(name: str, count: int, clock: Clock) -> str:
    if clock == "duration":
        size = dt.timedelta(microseconds=abs(count) // 1000)
        time = (_EPOCH + dt.timedelta(0, size.seconds, size.microseconds)).time()
        return f"INTERVAL '{'-' * (count < 0)}{size.days} {time}' DAY TO SECOND"
    text = iso_text(name, count)
    return f"TIMESTAMP_LTZ '{text}Z'" if clock == "utc" else f"TIMESTAMP_NTZ '{text}'"


class SqlTimes(TimeColumn):
    def __init__(
        self, name: str, clock: Clock, column: Sql, derived: Callable[[str, str], Sql]
    ) -> None:
        super().__init__(name, clock)
        self.column, self.derived = column, derived

    def is_missing(self) -> Sql:
        return Sql(f"{self.column} IS NULL", COMPARISON)

    def literal(self, count: int) -> Sql:
        if self.clock != "duration":
            return Sql(f"TIMESTAMP '{iso_text(self.name, count)}'")
        rest, parts = abs(count) // 1000, []
        for unit, size in (_UNITS | {"microseconds": 1}).items():
            whole, rest = divmod(rest, size)
            parts += [f"{'-' * (count < 0)}{whole} {unit}"] if whole else []
        return Sql(f"INTERVAL '{' '.join(parts) or '0 seconds'}'")


class DuckDBTimes(SqlTimes):
    """A zoned time becomes a timestamp in UTC, so that the session's zone has no say."""

    def instant(self) -> Sql:
        column = self.column
        if self.clock == "duration":
            return self.derived(f"{self.name} as interval", f"TO_MICROSECONDS(EPOCH_US({column}))")
        # A cast would round nanoseconds, or cut them off toward 1970.
        floor = f"EPOCH_NS({column}) // 1000 - (EPOCH_NS({column}) % 1000 < 0)::INTEGER"
        finite = f"MAKE_TIMESTAMP(IF({self._has_nanoseconds}, {floor}, EPOCH_US({column})))"
        text = f"IF(ISFINITE({column}), {finite}, {column}::TEXT::TIMESTAMP)"
        return self.derived(f"{self.name} as timestamp", text)

    @property
    def _has_nanoseconds(self) -> str:
        return f"TYPEOF({self.column}) LIKE '%NS'"

    def nanoseconds(self) -> Sql | None:
        if self.clock == "duration":
            return None
        rest = f"(EPOCH_NS({self.column}) % 1000 + 1000) % 1000"
        text = f"IF({self._has_nanoseconds} AND ISFINITE({self.column}), {rest}, 0)"
        return self.derived(f"{self.name} nanoseconds", text)

    def is_foreign(self) -> Sql:
        if self.clock == "duration":
            return Sql(f"TYPEOF({self.column}) <> 'INTERVAL'", COMPARISON)
        is_zoned = Sql(f"REGEXP_MATCHES(TYPEOF({self.column}), 'ZONE|TZ')")
        return ~is_zoned if self.clock == "utc" else is_zoned

    def since_epoch(self) -> tuple[Sql, Sql]:
        instant = self.instant()
        count = f"EPOCH_US({instant})"
        rest = f"({count} % 1000000 + 1000000) % 1000000"
        seconds = f"({count} - {rest}) / 1e6"
        if self.clock == "duration":
            return Sql(seconds, PRODUCT), Sql(f"{rest} * 1e3", PRODUCT)
        infinity = f"IF({instant} < {self.literal(0)}, '-Infinity', 'Infinity')::DOUBLE"
        return (
            Sql(f"IF(ISFINITE({instant}), {seconds}, {infinity})"),
            Sql(f"IF(ISFINITE({instant}), {rest} * 1e3 + {self.nanoseconds()}, 0e0)"),
        )


class PostgresTimes(SqlTimes):
    def instant(self) -> Sql:
        return self.column

    def literal(self, count: int) -> Sql:
        if self.clock == "utc":
            return Sql(f"TIMESTAMPTZ '{iso_text(self.name, count)}+00'")
        return super().literal(count)

    def is_foreign(self) -> Sql | None:
        if self.clock == "duration":
            return None
        # PostgreSQL would compare these, in the session's zone.
        types = ["timestamptz"] if self.clock == "local" else ["timestamp", "date"]
        listed = ", ".join(f"'{name}'::REGTYPE" for name in types)
        return Sql(f"PG_TYPEOF({self.column}) IN ({listed})", COMPARISON)

    def since_epoch(self) -> tuple[Sql, Sql]:
        exact = f"EXTRACT(EPOCH FROM {self.column})"
        rest = f"CASE WHEN ISFINITE({self.column}) THEN {exact} - FLOOR({exact}) ELSE 0 END"
        return Sql(f"FLOOR({exact})::FLOAT8"), Sql(f"({rest} * 1e9)::FLOAT8")


class SQLiteTimes(SqlTimes):
    """SQLite's own functions round to milliseconds, so the fraction of a second is read apart."""

    tick = SECOND
    form = " in ISO 8601 text"

    def is_missing(self) -> Sql:
        return Sql(f"{self.column} IS NULL OR {self.column} = ''", OR)

    def instant(self) -> Sql:
        if self.clock == "duration":
            raise ValueError(
                f"column {self.name!r} holds durations, for which sqlite has no type. Convert it "
                "to a number, such as seconds, and fit on that."
            )
        column = self.column
        whole = f"SUBSTR({column}, 1, 19) || LTRIM(SUBSTR({column}, 20), '.0123456789')"
        # DATETIME would also take a number, a time of day, or 'now'.
        text = f"CASE WHEN {column} LIKE '____-__-__%' THEN DATETIME({whole}) END"
        return self.derived(f"{self.name} as datetime", text)

    def literal(self, count: int) -> Sql:
        return Sql(f"'{iso_text(self.name, count)}'")

    def nanoseconds(self) -> Sql:
        fraction = f"CAST('0' || SUBSTR({self.column}, 20) AS REAL)"
        return self.derived(f"{self.name} nanoseconds", f"ROUND({fraction} * 1000000000)")

    def is_foreign(self) -> Sql:
        is_unread = Sql(f"{self.instant()} IS NULL", COMPARISON)
        has_zone = Sql(f"SUBSTR({self.column}, 11) GLOB '*[-+Zz]*'", COMPARISON)
        return is_unread | has_zone if self.clock == "local" else is_unread

    def since_epoch(self) -> tuple[Sql, Sql]:
        return Sql(f"CAST(STRFTIME('%s', {self.instant()}) AS REAL)"), self.nanoseconds()


class SparkTimes(SqlTimes):
    def instant(self) -> Sql:
        return Sql(f"CAST({self.column} AS {SPARK_TYPES[self.clock][0]})")

    def literal(self, count: int) -> Sql:
        return Sql(spark_literal(self.name, count, self.clock))

    def is_foreign(self) -> Sql:
        return Sql(f"TYPEOF({self.column}) NOT RLIKE '{SPARK_TYPES[self.clock][1]}'", COMPARISON)

    def since_epoch(self) -> tuple[Sql, Sql]:
        if self.clock == "utc":
            # Spark subtracts zoned times by the clock of the session's zone.
            exact = f"UNIX_MICROS({self.instant()}) * 0.000001BD"
        else:
            length = self.instant() - self.literal(0) if self.clock == "local" else self.instant()
            exact = f"CAST({length} AS DECIMAL(20, 6))"
        rest = f"({exact} - FLOOR({exact})) * 1000000000"
        return Sql(f"CAST(FLOOR({exact}) AS DOUBLE)"), Sql(f"CAST({rest} AS DOUBLE)")
