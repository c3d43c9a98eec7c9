"""A Polars LazyFrame as a source. Each pass runs its query once, and takes the rows in batches."""

import re
import sys
from collections.abc import Iterator
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np

from cutwise._data.columns import as_array
from cutwise._data.copies import copies_of
from cutwise._data.table import Input
from cutwise._fitting import engine
from cutwise._fitting.source import Source
from cutwise._fitting.tallies import DEFAULT_MAX_CELLS
from cutwise._parameters import is_real

_F = TypeVar("_F", bound=engine.Fits)
# The words of a query plan for the steps that keep the order of the rows, and for their details.
_IN_ORDER = re.compile(
    "DF|SELECT|WITH_COLUMNS|FILTER|SLICE|RENAME|UNNEST|EXPLODE|UNION|HCONCAT|CACHE|OPAQUE_PYTHON|"
    "FROM|PLAN|END|PROJECT|SELECTION|ESTIMATED|ROW_INDEX"
)
_FIRST_ROWS = 1000


def is_lazy_frame(X: Any) -> bool:
    return isinstance(X, getattr(sys.modules.get("polars"), "LazyFrame", ()))


def fit_lazy_frame(
    estimator: _F, frame: Any, y: Any, sample_weight: Any, max_cells: int = DEFAULT_MAX_CELLS
) -> _F:
    if not hasattr(frame, "collect_batches"):
        raise TypeError(
            "fitting a LazyFrame needs Polars 1.34 or later. Collect it first, or upgrade."
        )
    empty = frame.clear().collect()
    given = {"y": y, "sample_weight": sample_weight}
    roles = [_checked(role, own, empty.columns) for role, own in given.items()]
    lengths = {
        role: len(values) for role, values in zip(given, roles, strict=True) if _is_values(values)
    }
    if lengths and not _keeps_order(frame):
        role = next(iter(lengths))
        raise ValueError(
            f"{role} is in memory, but Polars promises no order for the rows of this LazyFrame, "
            "as after a join, group_by, unique or sort, so they cannot be paired. Make "
            f"{role} a column of the query, and pass its name."
        )
    features = empty.drop({own for own in roles if isinstance(own, str)})
    y_or_none, weights = (_without_rows(role, empty) for role in roles)
    schema = engine.schema_of(estimator, (features, y_or_none, weights), *map(_name, roles))
    if lengths:
        n_rows = frame.select(sys.modules["polars"].len()).collect(engine="streaming").item()
        for role in (role for role, length in lengths.items() if length != n_rows):
            raise ValueError(f"{role} has {lengths[role]} rows, but X has {n_rows}")
    for role, values in (("weight", roles[1]), ("target", roles[0])):
        if schema.mixed and _is_values(values):
            for name in filter(schema.names.__contains__, _copies_in(frame, values)):
                schema = schema.withholding(name, role)

    def tallies(survey: Any) -> Iterator[Any]:
        columns, start = engine.columns_for(survey, *roles), 0
        # By position, since Polars reads some names as patterns.
        needed = frame.select(sys.modules["polars"].nth(list(map(empty.columns.index, columns))))
        size = engine.rows_per_part(len(columns))
        for part in needed.collect_batches(chunk_size=size, engine="streaming"):
            yield engine.tally_named(survey, part, *(_rows(own, start, len(part)) for own in roles))
            start += len(part)

    def read(survey: Any) -> Any:
        return engine.merged_in_turn(survey.merge, tallies(survey))

    return estimator._fit_source(schema, Source(read, max_cells, n_passes=bool(lengths)))


def _keeps_order(frame: Any) -> bool:
    """Whether every run gives the rows in one order. A step that is not known here may not."""
    plan = re.sub(r'"[^"]*"', "", frame.explain(optimized=False))
    if re.search(r"maintain_order: false|\.(unique|shuffle|sample\w*|value_counts)\(", plan):
        return False
    steps = re.findall(r"^ *([A-Z_]{2,})\b(.*)", plan, re.MULTILINE)
    return all(_IN_ORDER.fullmatch(step) or "maintain_order: true" in rest for step, rest in steps)


def _checked(role: str, given: Any, columns: list[str]) -> Any:
    """None, a name, one weight for all rows, or values that can be sliced."""
    if given is None or (role == "sample_weight" and is_real(given)):
        return given
    if is_lazy_frame(given) or isinstance(given, str) or not hasattr(given, "__len__"):
        engine.check_role(role, given, columns, "values in memory or the name of ")
        return given
    found = nw.from_native(given, pass_through=True, allow_series=True)
    return found if isinstance(found, nw.Series | nw.DataFrame) else as_array(given, role)


def _name(role: Any) -> str | None:
    return role if isinstance(role, str) else None


def _is_values(role: Any) -> bool:
    return not (role is None or isinstance(role, str) or is_real(role))


def _rows(role: Any, start: int, n_rows: int) -> Any:
    if not _is_values(role):
        return role
    return nw.to_native(role[start : start + n_rows], pass_through=True)


def _without_rows(role: Any, empty: Any) -> Any:
    if isinstance(role, str):
        return empty[role]
    no_rows = _rows(role, 0, 0)
    # Without rows, a Polars series would equal any column of its name.
    return np.empty(0) if type(no_rows).__module__.startswith("polars") else no_rows


def _copies_in(frame: Any, values: Any) -> Iterator[str]:
    """The columns that equal these values. Only one that starts as they do is read whole."""
    nth, first = sys.modules["polars"].nth, np.ravel(_rows(values, 0, _FIRST_ROWS)).tolist()
    for position, start in enumerate(frame.head(_FIRST_ROWS).collect()):
        if start.to_list() == first:
            column = frame.select(nth(position)).collect(engine="streaming")
            if copies_of(Input(column), _rows(values, 0, len(values)), None):
                yield start.name
