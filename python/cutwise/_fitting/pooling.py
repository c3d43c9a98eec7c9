"""The pass that finds a target's labels, where `pos_label` lists some of them."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from cutwise._data.kinds import KINDS
from cutwise._data.labels import sort_classes
from cutwise._data.pooling import listed_events, pooling_of
from cutwise._data.schema import Schema
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._sources.base import Source, Total
from cutwise._types import Kind, Label


def with_pooling(
    schema: Schema, source: Source, pos_label: Any, kinds: Mapping[str, Kind] | None = None
) -> Schema:
    """``kinds`` are those of fitted bins, whose schema may not say what its columns hold."""
    events = listed_events(pos_label)
    if schema.pooling is not None:
        schema = replace(schema, pooling=None)
    if events is None or source.y is None or schema.has_times:
        return schema
    source.schema = schema
    # A source counts the rows of a part by its columns, so the pass reads one.
    one = dict([*(kinds or _kinds(schema)).items()][:1])
    labels = source.run(Total(one, Reading("classes", True, True), _labels))
    source.schema = replace(schema, pooling=pooling_of(events, sort_classes(labels)))
    return source.schema


def _kinds(schema: Schema) -> dict[str, Kind]:
    if not schema.kinds:
        return dict.fromkeys(schema.names, "number")
    return {
        name: KINDS[held] for name, held in zip(schema.names, schema.kinds, strict=True) if held
    }


def _labels(table: Table, target: Target) -> list[Label]:
    return list(target.classes or ())
