"""A scorecard's two classes, and which of them is the event."""

import reprlib

from sklearn.exceptions import DataConversionWarning

from cutwise._data.labels import event_position
from cutwise._data.target import Outcome
from cutwise._messages import called, warn
from cutwise._sources.base import Source
from cutwise._types import Label


def check_training_rows(source: Source) -> None:
    # scikit-learn's checks look for the words of these messages.
    head = source.head
    if head.library is None and head.native.dtype.kind == "c":
        raise ValueError("Complex data not supported: X must hold real numbers")
    if source.y is None:
        raise ValueError("fit requires y to be passed, but the target y is None")
    if len(getattr(source.y, "shape", ())) == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warn(message, DataConversionWarning)


def event_of(outcome: Outcome, pos_label: Label | None) -> int:
    classes = outcome.classes
    if classes is None:
        raise ValueError("a scorecard needs two classes, but the target is continuous")
    if len(classes) == 1:
        raise ValueError(
            f"a scorecard needs two classes, but {called.y} has one class: {classes[0]!r}"
        )
    if len(classes) > 2:
        raise ValueError(
            f"Only binary classification is supported. The target has {len(classes)} classes: "
            f"{reprlib.repr(list(classes))}. Merge them into the event and the rest."
        )
    if pos_label is None:
        return _conventional_event(classes)
    if classes == (0, 1) and isinstance(pos_label, str):
        raise ValueError(
            f"{called.pos_label} must be one of the classes {list(classes)}, got {pos_label!r}. "
            "Leave it out inside scikit-learn's tools that recode the labels, such as "
            "cross_val_predict."
        )
    return event_position(classes, pos_label) or 0


def _conventional_event(classes: tuple[Label, ...]) -> int:
    """1 or true, where scikit-learn's metrics take it for the positive class, and also as text."""
    if classes in ((0, 1), (-1, 1)):
        return 1
    words = [str(label).lower() for label in classes]
    for other, event in ("0", "1"), ("-1", "1"), ("false", "true"):
        if {*words} == {other, event}:
            return words.index(event)
    raise ValueError(
        f"the target has the labels {classes[0]!r} and {classes[1]!r}. Say which is the event, "
        f"the bad outcome, with {called.pos_label}."
    )
