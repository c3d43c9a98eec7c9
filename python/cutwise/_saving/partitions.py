"""One column's bins as JSON. Reading checks everything that the kernels and reports rely on."""

import math
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, get_args

import numpy as np

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, TimePartition
from cutwise._bins.sets import SET_KINDS, RampSets, Sets, sets_to_dict
from cutwise._data.labels import MAX_CLASSES
from cutwise._data.times import Clock, as_times, nanoseconds
from cutwise._saving.fields import Node, spell_number
from cutwise._saving.values import read_plain, read_time, write_plain, write_time
from cutwise._types import Floats, Kind, Label

_SHARED = ("column", "special", "names", "classes", "event", "has_missing", "coarseness", "counts")
_OF_CUTS = ("cuts", "closed", "sets", "value_range")
_OWN = {
    "number": (*_OF_CUTS, "float32"),
    "time": (*_OF_CUTS, "clock", "origin"),
    "category": ("groups", "ordered"),
}
_SINCE_VERSION_2 = ("kind", "continuous", "moments", "terms")
_OF_SPELLINGS = ("matches_twins", "missing_texts")
# Since version 2, and only where an edit gave them a value.
_OF_EDITS = ("other_names", "merged", "edits")


def write_partition(column: str, bins: Bins) -> dict[str, Any]:
    fields = {
        "column": column,
        "kind": bins.kind,
        **(_write_cuts(bins) if isinstance(bins, Partition) else _write_groups(bins)),
        "classes": bins.classes,
        "event": bins.event,
        "continuous": bins.continuous,
        "has_missing": bins.has_missing,
        "coarseness": float(bins.coarseness),
        "counts": None if bins.counts is None else bins.counts.tolist(),
        "row_weights": bins.row_weights,
        "terms": None if bins.terms is None else bins.terms.tolist(),
        "moments": None if bins.moments is None else bins.moments.tolist(),
    }
    edits = [{"name": name, "description": description} for name, description in bins.edits]
    of_edits = {"other_names": bins.other_names, "merged": bins.merged, "edits": edits}
    return fields | {key: value for key, value in of_edits.items() if value}


def _write_groups(bins: Any) -> dict[str, Any]:
    groups = [[*map(write_plain, group)] for group in bins.groups]
    return {
        "groups": groups,
        "ordered": bins.ordered,
        "matches_twins": bins.matches_twins,
        "missing_texts": bins.missing_texts,
        "special": [*map(write_plain, bins.special)],
        "names": bins.names,
    }


def _write_cuts(partition: Partition) -> dict[str, Any]:
    sets = None if partition.sets is None else sets_to_dict(partition.sets)
    if sets is not None:
        # The ramps cross at the cuts, and a file should say nothing twice.
        sets.pop("thresholds", None)
    write: Any = write_time if isinstance(partition, TimePartition) else spell_number
    own: dict[str, Any] = {"float32": bool(partition.float32)}
    if isinstance(partition, TimePartition):
        own = {"clock": partition.clock, "origin": write(partition.origin)}
    return {
        "cuts": [*map(write, partition.cuts)],
        "closed": partition.closed,
        **own,
        "special": [*map(write, partition.special)],
        "names": partition.names,
        "sets": sets,
        "value_range": partition.value_range and [*map(write, partition.value_range)],
    }


def read_partition(node: Node, version: int) -> tuple[str, Bins]:
    kind = "number" if version == 1 else node.member("kind").choice(get_args(Kind))
    keys = [*_SHARED, *_OWN[kind]]
    if version > 2:
        keys += ["row_weights", *_OF_SPELLINGS] if kind == "category" else ["row_weights"]
    fields = (
        node.members([*keys, *_SINCE_VERSION_2], _OF_EDITS) if version > 1 else node.members(keys)
    )
    present = {key for key, field in fields.items() if field.value is not None}
    classes = _classes(fields["classes"], version) if "classes" in present else None
    is_binary = len(classes or ()) == 2
    fields["event"].require(is_binary or "event" not in present, "null without two classes")
    coarseness = fields["coarseness"].number()
    fields["coarseness"].require(0 <= coarseness <= 1 + 1e-9, "a share from 0 to 1")
    bins: Bins = _READERS[kind](node, fields)
    n_codes, width = bins.n_codes, len(classes or [0])
    later: dict[str, Any] = {"continuous": version > 1 and fields["continuous"].flag()}
    if "counts" in present:
        later["counts"] = _counts(fields["counts"], n_codes, width, version)
    if "row_weights" in present:
        later["row_weights"] = fields["row_weights"].numbers(width)
    if "moments" in present:
        later["moments"] = moments = _matrix(fields["moments"], n_codes, 2)
        is_usable: Any = (np.abs(moments) < 1e101).all() and (moments[:, 1] >= 0).all()
        fields["moments"].require(is_usable, "means and deviations within 1e101")
    if "terms" in present:
        later["terms"] = _matrix(fields["terms"], n_codes, width if width > 2 else 1)
        fields["terms"].require((np.abs(later["terms"]) < 1e102).all(), "within 1e102")
    if "sets" in present and isinstance(bins, Partition):
        later["sets"] = _sets(fields["sets"], bins)
    for key, length in (("names", bins.n_bins), ("other_names", n_codes - bins.n_bins)):
        if key in present:
            items = fields[key].items(length)
            later[key] = tuple(None if item.value is None else item.text() for item in items)
    if "merged" in present:
        items = fields["merged"].items(n_codes - bins.n_bins)
        later["merged"] = tuple(item.integer(0, n_codes - 1) for item in items)
    if "edits" in present:
        edits = (item.members(["name", "description"]) for item in fields["edits"].items())
        later["edits"] = tuple((own["name"].text(), own["description"].text()) for own in edits)
    bins = node.build(
        partial(replace, bins),
        classes=classes,
        event=fields["event"].integer(0, 1) if is_binary else None,
        has_missing=fields["has_missing"].flag(),
        coarseness=coarseness,
        **later,
    )
    for key in sorted(present & {"names", "other_names"}):
        is_usable = "" not in getattr(bins, key) and bins.repeated_name is None
        fields[key].require(is_usable, "distinct, and not empty")
    return fields["column"].text(), bins


def _read_numbers(node: Node, fields: dict[str, Node]) -> Partition:
    ends = fields["value_range"]
    return node.build(
        Partition,
        cuts=fields["cuts"].numbers(),
        closed=fields["closed"].value,
        special=tuple(item.number(infinite=True) for item in fields["special"].items()),
        float32=fields["float32"].flag(),
        value_range=None if ends.value is None else _range(ends, ends.numbers(2)),
    )


def _read_times(node: Node, fields: dict[str, Node]) -> TimePartition:
    clock, ends, origin = (
        fields["clock"].choice(get_args(Clock)),
        fields["value_range"],
        fields["origin"],
    )

    def each(items: list[Node]) -> tuple[Any, ...]:
        return tuple(read_time(item, clock) for item in items)

    return node.build(
        TimePartition,
        cuts=fields["cuts"].build(
            as_times, counts=map(nanoseconds, each(fields["cuts"].items())), clock=clock
        ),
        closed=fields["closed"].value,
        special=each(fields["special"].items()),
        clock=clock,
        origin=read_time(origin, clock),
        value_range=None if ends.value is None else _range(ends, each(ends.items(2)), nanoseconds),
    )


def _read_groups(node: Node, fields: dict[str, Node]) -> Groups:
    groups = [[*map(read_plain, group.items())] for group in fields["groups"].items()]
    markers = fields["missing_texts"].items() if "missing_texts" in fields else []
    return node.build(
        Groups,
        missing_texts=tuple(item.text() for item in markers),
        groups=groups,
        ordered=fields["ordered"].flag(),
        matches_twins="matches_twins" in fields and fields["matches_twins"].flag(),
        special=(*map(read_plain, fields["special"].items()),),
    )


_READERS = {"number": _read_numbers, "time": _read_times, "category": _read_groups}


def _range(node: Node, ends: tuple[Any, ...], key: Any = float) -> tuple[Any, ...]:
    node.require(key(ends[0]) <= key(ends[1]), "the least value and the greatest")
    return ends


def _classes(node: Node, version: int) -> tuple[Label, ...]:
    labels = [item.value for item in node.items()]
    node.require(0 < len(labels) <= MAX_CLASSES, f"from 1 to {MAX_CLASSES:,} labels")
    is_text = all(isinstance(label, str) for label in labels)
    is_numeric = all(
        isinstance(v, int)
        or (isinstance(v, float) and (v.is_integer() or (version > 1 and math.isfinite(v))))
        for v in labels
    )
    node.require(is_text or is_numeric, "all text, or all whole numbers or booleans")
    node.require(all(low < high for low, high in pairwise(labels)), "increasing")
    return tuple(labels)


def _matrix(node: Node, n_rows: int, width: int) -> Floats:
    return np.array([row.numbers(width) for row in node.items(n_rows)])


def _counts(node: Node, n_codes: int, n_classes: int, version: int) -> Floats:
    counts = _matrix(node, n_codes, n_classes)
    is_usable = (counts == 0) | ((counts > 1e-150) & (counts < 1e150))
    node.require(is_usable.all(), "weights of 0, or between 1e-150 and 1e150")
    node.require(version > 1 or counts.any(axis=0).all(), "weights with some in every class")
    node.require(counts.any(), "weights that are not all 0")
    return counts


def _sets(node: Node, partition: Partition) -> Sets:
    kind = SET_KINDS[node.member("kind").choice(SET_KINDS)]
    if kind is RampSets:
        field = node.members(["kind", "half_widths"])["half_widths"]
        half_widths = field.numbers(len(partition.cuts))
        field.require(all(width >= 0 for width in half_widths), "0 or more")
        return RampSets(tuple(partition.measured(partition.thresholds).tolist()), half_widths)
    keys = [own.name for own in dataclass_fields(kind)]
    fields = node.members(["kind", *keys])
    return kind(*(_of_sets(key, fields[key], partition.n_bins) for key in keys))


def _of_sets(key: str, node: Node, n_sets: int) -> Any:
    if key == "shoulders":
        return "auto" if node.value == "auto" else node.flag()
    if key == "m":
        node.require(node.number() > 1, "above 1")
        return node.number()
    numbers = node.numbers(n_sets)
    if key == "centers":
        node.require(list(numbers) == sorted(numbers), "in order")
    else:
        node.require(min(numbers) > 0, "above 0")
    return numbers
