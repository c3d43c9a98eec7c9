"""One column's bins as JSON. Reading checks everything that the kernels and reports rely on."""

import math
from collections.abc import Callable
from dataclasses import fields as dataclass_fields
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, TypeVar, get_args

import numpy as np

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, TimePartition
from cutwise._bins.sets import SET_KINDS, RampSets, Sets, sets_to_dict
from cutwise._data.labels import MAX_CLASSES
from cutwise._data.survival import MAX_TIME, MAX_TIMES, classes_at, times_of
from cutwise._data.times import Clock, as_times, nanoseconds
from cutwise._saving.fields import Node, spell_number, write_plain, write_time
from cutwise._types import Floats, Kind, Label, Trend

_Ends = TypeVar("_Ends", bound=tuple[Any, ...])

_KEYS = (
    *("column", "kind", "special", "names", "classes", "event", "continuous", "has_missing"),
    *("coarseness", "counts", "row_weights", "terms", "moments"),
)
_OF_CUTS = ("cuts", "closed", "sets", "value_range")
_OF_KIND = {
    "number": (*_OF_CUTS, "float32"),
    "time": (*_OF_CUTS, "clock", "origin"),
    "category": ("groups", "ordered", "matches_twins", "missing_texts"),
}
# Written only where an edit gave them a value.
_OF_EDITS = ("other_names", "merged", "trend", "edits")


def write_bins(column: str, bins: Bins) -> dict[str, Any]:
    fields = {
        "column": column,
        "kind": bins.kind,
        **(_write_cuts(bins) if isinstance(bins, Partition) else _write_groups(bins)),
        **_write_classes(bins),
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
    of_edits: dict[str, Any] = {
        "other_names": bins.other_names,
        "merged": bins.merged,
        "edits": edits,
    }
    of_edits["trend"] = bins.trend
    return fields | {key: value for key, value in of_edits.items() if value}


def _write_classes(bins: Bins) -> dict[str, Any]:
    if bins.outcome.has_times:
        return {"classes": None, "times": times_of(bins.classes).tolist()}
    return {"classes": bins.classes}


def _write_groups(bins: Bins) -> dict[str, Any]:
    assert isinstance(bins, Groups)
    return {
        "groups": [[*map(write_plain, group)] for group in bins.groups],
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
    write: Callable[[Any], float | str] = spell_number
    of_kind: dict[str, Any] = {"float32": bool(partition.float32)}
    if isinstance(partition, TimePartition):
        write = write_time
        of_kind = {"clock": partition.clock, "origin": write(partition.origin)}
    ends = partition.value_range
    return {
        "cuts": [*map(write, partition.cuts)],
        "closed": partition.closed,
        **of_kind,
        "special": [*map(write, partition.special)],
        "names": partition.names,
        "sets": sets,
        "value_range": None if ends is None else [*map(write, ends)],
    }


def read_bins(node: Node) -> tuple[str, Bins]:
    """A column's name, and its bins."""
    kind = node.member("kind").choice(get_args(Kind))
    fields = node.members([*_KEYS, *_OF_KIND[kind]], [*_OF_EDITS, "times"])
    present = {key: field for key, field in fields.items() if field.value is not None}
    classes = read_classes(fields["classes"]) if "classes" in present else None
    is_binary = len(classes or ()) == 2
    fields["event"].require(is_binary or "event" not in present, "null without two classes")
    if "times" in present:
        fields["classes"].require(classes is None, "null beside times")
        classes = _read_survival_classes(present["times"])
    coarseness = fields["coarseness"].number()
    fields["coarseness"].require(0 <= coarseness <= 1 + 1e-9, "a share from 0 to 1")
    bare: Bins = _READERS[kind](node, fields)
    bins = node.build(
        partial(replace, bare),
        classes=classes,
        event=fields["event"].integer(0, 1) if is_binary else None,
        continuous=fields["continuous"].flag(),
        has_missing=fields["has_missing"].flag(),
        coarseness=coarseness,
        **_read_fitted(present, bare, len(classes) if classes else 1),
        **_read_edited(present, bare),
    )
    for key in sorted(present.keys() & {"names", "other_names"}):
        is_usable = "" not in getattr(bins, key) and bins.repeated_name is None
        fields[key].require(is_usable, "distinct, and not empty")
    return fields["column"].text(), bins


def _read_fitted(present: dict[str, Node], bins: Bins, n_classes: int) -> dict[str, Any]:
    """The fields that a fit may have given these bins."""
    found: dict[str, Any] = {}
    if "counts" in present:
        found["counts"] = counts = _matrix(present["counts"], bins.n_codes, n_classes)
        is_usable = ((counts == 0) | ((counts > 1e-150) & (counts < 1e150))).all()
        present["counts"].require(is_usable, "weights of 0, or between 1e-150 and 1e150")
        present["counts"].require(counts.any(), "weights that are not all 0")
    if "row_weights" in present:
        found["row_weights"] = present["row_weights"].numbers(
            1 if "times" in present else n_classes
        )
    if "moments" in present:
        found["moments"] = moments = _matrix(present["moments"], bins.n_codes, 2)
        is_usable = (np.abs(moments) < 1e101).all() and (moments[:, 1] >= 0).all()
        present["moments"].require(is_usable, "means and deviations within 1e101")
    if "terms" in present:
        found["terms"] = _matrix(present["terms"], bins.n_codes, n_classes if n_classes > 2 else 1)
        present["terms"].require((np.abs(found["terms"]) < 1e102).all(), "within 1e102")
    if "sets" in present and isinstance(bins, Partition):
        found["sets"] = _sets(present["sets"], bins)
    return found


def _read_edited(present: dict[str, Node], bins: Bins) -> dict[str, Any]:
    """The fields that edits may have given these bins."""
    found: dict[str, Any] = {}
    n_others = bins.n_codes - bins.n_bins
    for key, length in (("names", bins.n_bins), ("other_names", n_others)):
        if key in present:
            names = present[key].items(length)
            found[key] = tuple(None if name.value is None else name.text() for name in names)
    if "merged" in present:
        hosts = present["merged"].items(n_others)
        found["merged"] = tuple(host.integer(0, bins.n_codes - 1) for host in hosts)
    if "trend" in present:
        found["trend"] = present["trend"].choice(["none", *get_args(Trend)])
    if "edits" in present:
        edits = (edit.members(["name", "description"]) for edit in present["edits"].items())
        found["edits"] = tuple((edit["name"].text(), edit["description"].text()) for edit in edits)
    return found


def _read_numbers(node: Node, fields: dict[str, Node]) -> Partition:
    ends = fields["value_range"]
    return node.build(
        Partition,
        cuts=fields["cuts"].numbers(),
        closed=fields["closed"].value,
        special=tuple(value.number(infinite=True) for value in fields["special"].items()),
        float32=fields["float32"].flag(),
        value_range=None if ends.value is None else _range(ends, ends.numbers(2)),
    )


def _read_times(node: Node, fields: dict[str, Node]) -> TimePartition:
    clock = fields["clock"].choice(get_args(Clock))

    def times_in(listed: Node, length: int | None = None) -> tuple[Any, ...]:
        return tuple(time.time(clock) for time in listed.items(length))

    counts, ends = map(nanoseconds, times_in(fields["cuts"])), fields["value_range"]
    return node.build(
        TimePartition,
        cuts=fields["cuts"].build(as_times, counts=counts, clock=clock),
        closed=fields["closed"].value,
        special=times_in(fields["special"]),
        clock=clock,
        origin=fields["origin"].time(clock),
        value_range=None if ends.value is None else _range(ends, times_in(ends, 2), nanoseconds),
    )


def _read_groups(node: Node, fields: dict[str, Node]) -> Groups:
    return node.build(
        Groups,
        groups=[[*map(Node.plain, group.items())] for group in fields["groups"].items()],
        ordered=fields["ordered"].flag(),
        matches_twins=fields["matches_twins"].flag(),
        missing_texts=fields["missing_texts"].texts(),
        special=tuple(map(Node.plain, fields["special"].items())),
    )


_READERS = {"number": _read_numbers, "time": _read_times, "category": _read_groups}


def _range(node: Node, ends: _Ends, key: Callable[[Any], float] = float) -> _Ends:
    node.require(key(ends[0]) <= key(ends[1]), "the least value and the greatest")
    return ends


def read_classes(node: Node) -> tuple[Label, ...]:
    labels = [label.value for label in node.items()]
    node.require(0 < len(labels) <= MAX_CLASSES, f"from 1 to {MAX_CLASSES:,} labels")
    is_text = all(isinstance(label, str) for label in labels)
    is_numeric = all(isinstance(label, int | float) and abs(label) < math.inf for label in labels)
    node.require(is_text or is_numeric, "all text, or all numbers or booleans")
    node.require(all(low < high for low, high in pairwise(labels)), "increasing")
    return tuple(labels)


def _read_survival_classes(node: Node) -> tuple[Label, ...]:
    times = node.numbers()
    node.require(0 < len(times) <= MAX_TIMES, f"from 1 to {MAX_TIMES:,} times")
    is_increasing = all(low < high for low, high in pairwise(times))
    node.require(
        is_increasing and times[0] >= 0 and times[-1] <= MAX_TIME, "increasing, from 0 to 1e100"
    )
    return classes_at(times)


def _matrix(node: Node, n_rows: int, width: int) -> Floats:
    return np.array([row.numbers(width) for row in node.items(n_rows)])


def _sets(node: Node, partition: Partition) -> Sets:
    kind = SET_KINDS[node.member("kind").choice(SET_KINDS)]
    if kind is RampSets:
        field = node.members(["kind", "half_widths"])["half_widths"]
        half_widths = field.numbers(len(partition.cuts))
        field.require(all(width >= 0 for width in half_widths), "0 or more")
        return RampSets(tuple(partition.measured(partition.thresholds).tolist()), half_widths)
    keys = [field.name for field in dataclass_fields(kind)]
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
