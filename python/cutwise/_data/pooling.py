"""Several labels that together are the event, as a list in ``pos_label`` names them."""

import reprlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from cutwise._data.levels import plain_level
from cutwise._messages import called
from cutwise._parameters import refusal
from cutwise._pickling import pickled_as
from cutwise._types import Label


@pickled_as("pooling")
class Pooling(NamedTuple):
    """The labels of the training rows. The events are read as true, and the others as false."""

    events: tuple[Label, ...]
    others: tuple[Label, ...]

    @property
    def labels(self) -> tuple[Label, ...]:
        return self.events + self.others

    def flags(self, classes: Sequence[Label]) -> list[bool]:
        """Whether each is an event. Booleans say so themselves, though Python has True == 1."""
        if are_booleans(classes) and not are_booleans(self.labels):
            return list(map(bool, classes))
        known, events = set(self.labels), set(self.events)
        if unknown := [label for label in classes if label not in known]:
            raise ValueError(
                f"{called.y} has the label {unknown[0]!r}, which the fit lacked. Its events were "
                f"{reprlib.repr(list(self.events))}, and its other labels "
                f"{reprlib.repr(list(self.others))}. Relabel such rows, or drop them."
            )
        return [label in events for label in classes]


def are_booleans(labels: Sequence[Label]) -> bool:
    return all(isinstance(label, bool) for label in labels)


def listed_events(pos_label: Any) -> list[Label] | None:
    """The distinct labels of a list, or None for anything that is no list."""
    if isinstance(pos_label, str | bytes) or not np.iterable(pos_label):
        return None
    labels = list(pos_label)
    if not labels or not all(isinstance(one, Label | bytes | np.generic) for one in labels):
        raise ValueError(refusal("pos_label", "a label, or a list of one or more", pos_label))
    labels = [one.item() if isinstance(one, np.generic) else one for one in labels]
    labels = [plain_level(one) if isinstance(one, bytes) else one for one in labels]
    return list(dict.fromkeys(labels))


def pooling_of(events: Sequence[Label], classes: Sequence[Label]) -> Pooling | None:
    """None if the target has just the event and one other class, which then keep their labels."""
    is_other_type = are_booleans(events) and not are_booleans(classes)
    if absent := [label for label in events if is_other_type or label not in classes]:
        raise ValueError(
            f"{called.pos_label} lists {absent[0]!r}, which is not among the classes "
            f"{reprlib.repr(list(classes))}"
        )
    if len(events) == len(classes):
        raise ValueError(
            f"{called.pos_label} lists every class, {reprlib.repr(list(classes))}, so every row "
            "would be an event. List only the labels of the event."
        )
    if len(classes) == 2 and are_booleans(classes) == are_booleans(events):
        return None
    return Pooling(
        tuple(label for label in classes if label in events),
        tuple(label for label in classes if label not in events),
    )


def event_text(label: Label | None, pooling: Pooling | None) -> str:
    """What a title calls the event."""
    return str(label) if pooling is None else " or ".join(map(str, pooling.events))
