"""What goes to the kernels for each column, and how their answer becomes a partition."""

import json
import reprlib
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from cutwise import _parameters as check
from cutwise._data.labels import label_text
from cutwise._partition.numbers import nearest_float32
from cutwise._partition.partition import Partition
from cutwise._partition.sets import sets_from_dict
from cutwise._types import Column, Label, Spec

if TYPE_CHECKING:
    from cutwise._core import Fit

MAX_SPECIAL = 1000
_MAX_COUNTS = 50_000_000


class ColumnPlan(NamedTuple):
    name: str
    float32: bool
    spec: Spec
    special: tuple[float, ...]
    classes: tuple[Label, ...] | None
    event: int | None

    def kernel_input(self, column: Column) -> tuple[str, Column, Sequence[float]]:
        special = [*map(nearest_float32, self.special)] if self.float32 else self.special
        return self.name, column, special

    def partition(self, fit: "Fit") -> Partition:
        n_classes = len(self.classes) if self.classes else 1
        bins, aside = (fit[key].reshape(-1, n_classes) for key in ("counts", "aside"))
        counts = np.concatenate([bins, aside[2:]])
        counts[0] += aside[0]
        counts[len(bins) - 1] += aside[1]
        return Partition(
            cuts=fit["cuts"],
            closed=fit["closed"],
            sets=None if fit["sets"] is None else sets_from_dict(json.loads(fit["sets"])),
            special=self.special,
            float32=self.float32,
            value_range=fit["value_range"],
            classes=self.classes,
            event=self.event,
            counts=counts,
            has_missing=bool(aside[2].any()),
        )


def plan_columns(
    names: Sequence[str],
    float32: Sequence[bool],
    specs: Sequence[Spec],
    special: Any,
    classes: tuple[Label, ...] | None,
    event: int | None,
) -> list[ColumnPlan]:
    columns = zip(names, float32, specs, special_values(special, names), strict=True)
    plans = [ColumnPlan(*column, classes, event) for column in columns]
    _check_counts(plans, len(classes or [None]))
    return plans


def _check_counts(plans: Sequence[ColumnPlan], n_classes: int) -> None:
    """The kernels allocate the counts, and cannot recover if the system refuses them."""
    n_codes = sum(_bins_asked(plan.spec) + 1 + len(plan.special) for plan in plans)
    if n_codes * n_classes > _MAX_COUNTS:
        raise ValueError(
            f"{n_codes:,} bins in all, by {n_classes:,} classes, are above the limit of "
            f"{_MAX_COUNTS:,} counts. Use fewer bins, special values, columns or classes."
        )


def _bins_asked(spec: Spec) -> int:
    crisp = spec.get("crisp", spec)
    return crisp.get("n_bins", len(crisp.get("cuts", ())) + 1)


def special_values(special: Any, names: Sequence[str]) -> list[tuple[float, ...]]:
    checked = []
    for entry in check.per_column("special", special, names):
        values = () if entry is None else tuple(check.numbers("special", entry, MAX_SPECIAL))
        if len(set(values)) < len(values):
            raise ValueError(check.refusal("special", "free of repeated values", entry))
        checked.append(values)
    return checked


def event_position(classes: tuple[Label, ...] | None, pos_label: Any) -> int | None:
    """The event's position among two classes, or None if there are not two."""
    if classes is None:
        return None
    if isinstance(pos_label, bytes):
        pos_label = label_text(pos_label)
    is_label = isinstance(pos_label, str | int | float | np.generic)
    if pos_label is not None and not (is_label and pos_label in classes):
        wanted = f"one of the classes {reprlib.repr(list(classes))}"
        raise ValueError(check.refusal("pos_label", wanted, pos_label))
    if len(classes) != 2:
        return None
    return 1 if pos_label is None else classes.index(pos_label)
