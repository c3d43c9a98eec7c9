"""A row's *span*, which is its exposure or its time to an event, as users pass it."""

from typing import Any

import numpy as np

from cutwise._data.schema import Schema, copies_of
from cutwise._messages import called
from cutwise._parameters import is_real
from cutwise._sources.base import Source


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
