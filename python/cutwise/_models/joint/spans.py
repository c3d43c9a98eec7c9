"""A row's *span*, which is its exposure or its time to an event, as users pass it."""

from typing import Any

import numpy as np

from cutwise._data.kinds import Holding
from cutwise._data.schema import Schema, copies_of
from cutwise._data.table import Input, as_one_column
from cutwise._messages import called
from cutwise._parameters import is_real, refusal
from cutwise._sources.base import Source


def time_and_event(y: Any) -> tuple[Any, Any]:
    """Each is the name of a column, or has a value per row."""
    if isinstance(y, tuple | list) and len(y) == 2 and y[0] is not None and y[1] is not None:
        return y[0], y[1]
    fields = list(getattr(getattr(y, "dtype", None), "names", None) or ())
    if len(fields) == 2:
        return _time_first(y[fields[0]], y[fields[1]])
    if not isinstance(y, str) and getattr(y, "shape", ())[1:] == (2,):
        columns = Input(y)
        if columns.library is None:
            return _time_first(*columns.native.T)
        return _time_first(*(columns.series(label).to_native() for label in columns.labels))
    wanted = (
        '(time, event), such as ("days", "died"), with names of columns or a value per row; a '
        "table of those two columns; or scikit-survival's structured array"
    )
    raise TypeError(refusal("y", wanted, y))


def _time_first(first: Any, second: Any) -> tuple[Any, Any]:
    """Other libraries differ on the order of the two columns, so their values decide."""
    return (second, first) if _like_events(first) > _like_events(second) else (first, second)


def _like_events(column: Any) -> int:
    """2 for booleans, 1 for only zeros and ones, and otherwise 0."""
    values = np.asarray(column)
    if values.dtype.kind == "b":
        return 2
    if values.dtype.kind == "O":
        return int(all(value in (0, 1) for value in values.tolist() if is_real(value)))
    return int(values.dtype.kind in "iuf" and np.isin(values[values == values], (0, 1)).all())


def check_survival(source: Source, times: Any) -> None:
    """The readers of numbers would refuse these too, but could not say what would work."""
    if is_real(times):
        raise TypeError(refusal("the time", "the name of a column, or a value per row", times))
    if _contents(source, times) in ("time", "duration"):
        raise TypeError(
            "the time must be a number, but is a date or a duration. Pass the time since each "
            "row's start in a unit of your choice, as with (end - start).dt.days."
        )
    if _contents(source, source.y) == "category":
        raise TypeError(
            "the event must be 1 or true, and 0 or false where the time is censored, but is text. "
            'Pass a comparison, such as status == "dead".'
        )


def _contents(source: Source, given: Any) -> Holding | None:
    head = source.head
    if isinstance(given, str):
        return head.contents(head.labels.index(given)) if given in head.labels else None
    column = as_one_column(given) if source.has_rows_in_head else None
    return None if column is None else Input(column).contents(0)


def without_spans(schema: Schema, source: Source, role: str, spans: Any) -> Schema:
    """The column of the spans is no feature, and nor is a copy of it."""
    head = source.head
    if isinstance(spans, str):
        head.series(spans)
        if spans in (schema.target, schema.weight):
            raise ValueError(f"column {spans!r} cannot be the {role}, and the target or weight too")
        return schema.withholding(spans, role)
    name_at = dict(zip(schema.features_in(head), schema.names, strict=True))
    for at in copies_of(head, spans, head.position_of(spans), are_weights=True):
        if at in name_at:
            schema = schema.withholding(name_at[at], role)
    return schema


def span_column(source: Source, role: str, spans: Any) -> str | None:
    """The name by which the passes over the source get the spans."""
    if spans is None:
        return None
    parameter = called.exposure if role == "exposure" else role
    if is_real(spans) and source.has_rows_in_head:
        spans = np.full(source.head.n_rows, spans)
    return source.extra_column(parameter, spans, "number")[0]
