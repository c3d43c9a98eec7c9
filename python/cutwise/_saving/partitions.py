"""A partition as JSON. Reading checks everything that the kernels and reports rely on."""

from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from cutwise._data.labels import MAX_CLASSES
from cutwise._partition.partition import Partition
from cutwise._partition.sets import CauchySets, InverseDistanceSets, RampSets, Sets, sets_to_dict
from cutwise._saving.fields import Node, spell_number
from cutwise._types import Floats, Label

_KEYS = (
    *("column", "cuts", "closed", "float32", "special", "names", "sets", "value_range"),
    *("classes", "event", "has_missing", "coarseness", "counts"),
)


def write_partition(column: str, partition: Partition) -> dict[str, Any]:
    sets = None if partition.sets is None else sets_to_dict(partition.sets)
    if sets is not None:
        # The ramps cross at the cuts, and a file should say nothing twice.
        sets.pop("thresholds", None)
    return {
        "column": column,
        "cuts": partition.cuts.tolist(),
        "closed": partition.closed,
        "float32": bool(partition.float32),
        "special": [spell_number(value) for value in partition.special],
        "names": partition.names,
        "sets": sets,
        "value_range": partition.value_range,
        "classes": partition.classes,
        "event": partition.event,
        "has_missing": partition.has_missing,
        "coarseness": float(partition.coarseness),
        "counts": None if partition.counts is None else partition.counts.tolist(),
    }


def read_partition(node: Node) -> tuple[str, Partition]:
    fields = node.members(_KEYS)
    present = {key for key, field in fields.items() if field.value is not None}
    cuts = fields["cuts"].numbers()
    special = tuple(item.number(infinite=True) for item in fields["special"].items())
    classes = _classes(fields["classes"]) if "classes" in present else None
    is_binary = len(classes or ()) == 2
    fields["event"].require(is_binary or "event" not in present, "null without two classes")
    coarseness = fields["coarseness"].number()
    fields["coarseness"].require(0 <= coarseness <= 1 + 1e-9, "a share from 0 to 1")
    n_codes = len(cuts) + 2 + len(special)
    partition = node.build(
        Partition,
        cuts=np.array(cuts),
        closed=fields["closed"].choice(["left", "right"]),
        special=special,
        float32=fields["float32"].flag(),
        value_range=_range(fields["value_range"]) if "value_range" in present else None,
        classes=classes,
        event=fields["event"].integer(0, 1) if is_binary else None,
        counts=_counts(fields["counts"], n_codes, classes) if "counts" in present else None,
        has_missing=fields["has_missing"].flag(),
        coarseness=coarseness,
    )
    if "sets" in present:
        partition = replace(partition, sets=_sets(fields["sets"], partition))
    if "names" in present:
        items = fields["names"].items(partition.n_bins)
        names = tuple(None if item.value is None else item.text() for item in items)
        partition = replace(partition, names=names)
        is_usable = "" not in names and partition._repeated_name is None
        fields["names"].require(is_usable, "distinct, and not empty")
    return fields["column"].text(), partition


def _range(node: Node) -> tuple[float, float]:
    low, high = node.numbers(2)
    node.require(low <= high, "the least value and the greatest")
    return low, high


def _classes(node: Node) -> tuple[Label, ...]:
    labels = [item.value for item in node.items()]
    node.require(0 < len(labels) <= MAX_CLASSES, f"from 1 to {MAX_CLASSES:,} labels")
    is_text = all(isinstance(label, str) for label in labels)
    is_whole = all(isinstance(v, int) or (isinstance(v, float) and v.is_integer()) for v in labels)
    node.require(is_text or is_whole, "all text, or all whole numbers or booleans")
    node.require(all(low < high for low, high in pairwise(labels)), "increasing")
    return tuple(labels)


def _counts(node: Node, n_codes: int, classes: tuple[Label, ...] | None) -> Floats:
    counts = np.array([row.numbers(len(classes or [0])) for row in node.items(n_codes)])
    is_usable = (counts == 0) | ((counts > 1e-150) & (counts < 1e150))
    node.require(is_usable.all(), "weights of 0, or between 1e-150 and 1e150")
    node.require(counts.any(axis=0).all(), "weights with some in every class")
    return counts


def _sets(node: Node, partition: Partition) -> Sets:
    kind = node.members().get("kind", Node(None, f"{node.place}.kind"))
    if kind.choice([RampSets.kind, CauchySets.kind, InverseDistanceSets.kind]) == RampSets.kind:
        field = node.members(["kind", "half_widths"])["half_widths"]
        half_widths = field.numbers(len(partition.cuts))
        field.require(all(width >= 0 for width in half_widths), "0 or more")
        return RampSets(tuple(partition._thresholds.tolist()), half_widths)
    shape = "scales" if kind.value == CauchySets.kind else "m"
    fields = node.members(["kind", "centers", shape, "shoulders"])
    centers, shoulders = fields["centers"].numbers(partition.n_bins), fields["shoulders"].flag()
    fields["centers"].require(list(centers) == sorted(centers), "in order")
    if shape == "m":
        fields["m"].require(fields["m"].number() > 1, "above 1")
        return InverseDistanceSets(centers, fields["m"].number(), shoulders)
    scales = fields["scales"].numbers(partition.n_bins)
    fields["scales"].require(min(scales) > 0, "above 0")
    return CauchySets(centers, scales, shoulders)
