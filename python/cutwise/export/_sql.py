"""One SELECT statement."""

from collections.abc import Sequence
from typing import Any

from cutwise import _parameters as check
from cutwise._types import Encode
from cutwise.export._dialects import DIALECTS, MAX_POSTGRES_NAME_BYTES
from cutwise.export._outputs import Output, export_of, refuse_empty
from cutwise.export._text import select


def to_sql(
    fitted: Any,
    table: str | Sequence[str],
    dialect: str = "duckdb",
    *,
    encode: Encode | None = None,
    keep: Sequence[str] | None = None,
    points: bool = False,
) -> str:
    """A SELECT statement that gives the columns of ``transform``. It needs the ``sql`` extra.

    Parameters
    ----------
    fitted
        A fitted discretizer, or a fitted `Scorecard`, which gives ``score`` and ``probability``.
    table
        The table or view to read: ``"loans"``, ``"sales.loans"``, or a tuple of the parts
        if one has a dot. Every part is quoted.
    dialect
        ``"duckdb"``, ``"postgres"``, ``"sqlite"`` or ``"spark"``.
    encode
        The encoding, if not the discretizer's own.
    keep
        Columns to select unchanged, before the others. By default those that a
        `TableDiscretizer` passes through, in their places, and none for a scorecard.
    points
        For a scorecard, whether to add each column's points, as ``age_points``.

    Examples
    --------
    >>> import cutwise
    >>> print(to_sql(cutwise.FixedDiscretizer([18]).fit([[1]]), "people", "postgres"))
    SELECT
      CASE
        WHEN t."x0" IS NULL OR CAST(t."x0" AS DOUBLE PRECISION) = 'NaN' THEN 2
        WHEN CAST(t."x0" AS DOUBLE PRECISION) < 18::FLOAT8 THEN 0
        ELSE 1
      END AS "x0"
    FROM "people" AS t
    """
    export = export_of(fitted, encode, keep, points)
    engine = DIALECTS[check.choice("dialect", dialect, DIALECTS)](export.sources)
    parts = table.split(".") if isinstance(table, str) else table
    wanted = 'a name such as "loans" or "sales.loans", or a tuple of its parts'
    if not isinstance(parts, list | tuple) or not all(isinstance(part, str) for part in parts):
        raise TypeError(check.refusal("table", wanted, table))
    if not parts or not all(parts):
        raise ValueError(check.refusal("table", wanted, table))
    found = export.outputs(engine)
    refuse_empty(found)
    refuse_names_alike(export.sources, found, dialect)
    if len(found) > engine.max_columns:
        narrower = "without points=True" if points else 'with encode="ordinal"'
        raise ValueError(
            f"{dialect} can select at most {engine.max_columns:,} columns, but this export has "
            f"{len(found):,}. Bin or keep fewer columns, or export {narrower}."
        )
    items = [f"{output.expression} AS {engine.identifier(output.name)}" for output in found]
    return f"{select(items)}\nFROM {engine.source('.'.join(map(engine.identifier, parts)))}"


def refuse_names_alike(sources: Sequence[str], found: Sequence[Output], dialect: str) -> None:
    """An engine that takes two names for one would read or return the wrong column."""
    for names in (sources, [output.name for output in found]):
        seen: dict[str | bytes, str] = {}
        for name in names:
            key: str | bytes
            if dialect == "postgres":
                key = name.encode()[:MAX_POSTGRES_NAME_BYTES].decode(errors="ignore")
                reason = f"keeps only the first {MAX_POSTGRES_NAME_BYTES} bytes of a name"
            else:
                # Only Spark also folds letters beyond ASCII.
                key = name.lower() if dialect == "spark" else name.encode().lower()
                reason = "ignores case in names"
            if seen.setdefault(key, name) != name:
                raise ValueError(
                    f"{dialect} {reason}, so it cannot tell the columns {seen[key]!r} and "
                    f"{name!r} apart. Rename a column or a bin."
                )
