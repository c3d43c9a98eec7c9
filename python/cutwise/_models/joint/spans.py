"""A row's *span*, which is its exposure or its time to an event, as users pass it."""

from typing import Any

import numpy as np

from cutwise._data.schema import Schema, copies_of
from cutwise._data.table import Input
from cutwise._messages import called
from cutwise._parameters import is_real, refusal
from cutwise._sources.base import Source


def time_and_event(y: Any) -> tuple[Any, Any]:
    """Each is the name of a column, or has a value per row."""
    if isinstance(y, tuple | list) and len(y) == 2:
        return y[0], y[1]
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    flags = [field for field in fields if y.dtype[field].kind == "b"]
    if len(fields) == 2 and len(flags) == 1:
        return y[fields[1 - fields.index(flags[0])]], y[flags[0]]
    if not isinstance(y, str) and getattr(y, "shape", ())[1:] == (2,):
        columns = Input(y)
        return columns.unchanged(0), columns.unchanged(1)
    wanted = (
        '(time, event), such as ("days", "died"), with names of columns or a value per row; a '
        "table of those two columns; or scikit-survival's structured array"
    )
    raise TypeError(refusal("y", wanted, y))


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
    if is_real(spans):
        spans = np.full(source.head.n_rows, spans)
    return source.extra_column(parameter, spans, "number")[0]
