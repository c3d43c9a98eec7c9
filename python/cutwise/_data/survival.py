"""Survival times as a target: how users pass them, and the classes that stand for them.

A row's class is the pair of its time and its event. Every distinct time has both pairs, in order,
so class ``2 * i`` is censored at the i-th time and class ``2 * i + 1`` has its event then. Counts
by these classes add up as any others do, and hold all that the log-rank test and the Kaplan–Meier
curve need.
"""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._data.kinds import Holding, read_values
from cutwise._data.labels import MAX_CLASSES, NotClassesError, as_vector
from cutwise._data.table import Input, as_one_column
from cutwise._messages import called, in_python
from cutwise._parameters import is_real, refusal
from cutwise._types import Floats

MAX_TIMES = MAX_CLASSES // 2
MAX_TIME = 1e100
_EVENTS = "1 or true, and 0 or false where the time is censored"
_FORMS = (
    '(time, event), such as ("days", "died"), with names of columns or a value per row; a '
    "table of those two columns; or scikit-survival's structured array"
)


class Survival(NamedTuple):
    """Each is the name of a column, or has a value per row."""

    time: Any
    event: Any


def time_and_event(y: Any) -> Survival:
    if isinstance(y, tuple | list) and len(y) == 2 and y[0] is not None and y[1] is not None:
        return Survival(*y)
    if (columns := _two_fields(y) or _two_columns(y)) is None:
        raise TypeError(refusal("y", _FORMS, y))
    # Other libraries differ on the order of the two columns, so their values decide.
    first, second = columns
    is_swapped = _like_events(first) > _like_events(second)
    return Survival(second, first) if is_swapped else Survival(first, second)


def as_survival(y: Any, head: Input) -> Survival | None:
    """For an estimator that also takes other targets. None unless ``y`` can only be this."""
    if isinstance(y, tuple | list):
        is_pair = len(y) == 2 and all(_is_column(part, head) for part in y)
        return Survival(*y) if is_pair else None
    if _two_fields(y) is not None:
        return time_and_event(y)
    # Two columns may as well be two labels per row, or two amounts.
    if (columns := _two_columns(y)) is None or len({*map(_like_events, columns)}) == 1:
        return None
    return time_and_event(y)


def _is_column(part: Any, head: Input) -> bool:
    """A table of two rows has two labels, which may each be in a list."""
    if isinstance(part, str):
        return head.n_rows != 2 or part in head.labels
    return (
        hasattr(part, "__len__")
        and not isinstance(part, bytes)
        and (head.n_rows != 2 or np.size(part) > 1)
    )


def _two_fields(y: Any) -> list[Any] | None:
    fields = getattr(getattr(y, "dtype", None), "names", None) or ()
    return [y[field] for field in fields] if len(fields) == 2 else None


def _two_columns(y: Any) -> list[Any] | None:
    is_lazy = hasattr(y, "dask") or hasattr(y, "tocsr")
    if is_lazy or getattr(y, "shape", ())[1:] != (2,):
        return None
    columns = Input(y)
    if columns.library is None:
        return list(columns.native.T)
    return [columns.series(label).to_native() for label in columns.labels]


def _like_events(column: Any) -> int:
    """2 for booleans, 1 for only zeros and ones, and otherwise 0."""
    values = np.asarray(column)
    if values.dtype.kind == "b":
        return 2
    if values.dtype.kind == "O":
        return int(all(value in (0, 1) for value in values.tolist() if is_real(value)))
    return int(values.dtype.kind in "iuf" and np.isin(values[values == values], (0, 1)).all())


def check_types(given: Survival, head: Input) -> None:
    """The readers of numbers would refuse these too, but could not say what would work."""
    if is_real(given.time):
        wanted = "the name of a column, or a value per row"
        raise TypeError(refusal("the time", wanted, given.time))
    if _contents(given.time, head) in ("time", "duration"):
        raise TypeError(
            "the time must be a number, but is a date or a duration. Pass the time since each "
            "row's start in a unit of your choice, as with (end - start).dt.days."
        )
    if _contents(given.event, head) == "category":
        raise TypeError(
            f"the event must be {_EVENTS}, but is text. Pass a comparison, such as "
            'status == "dead".'
        )


def _contents(given: Any, head: Input) -> Holding | None:
    if isinstance(given, str):
        return head.contents(head.labels.index(given)) if given in head.labels else None
    column = as_one_column(given) if head.n_rows else None
    return None if column is None else Input(column).contents(0)


def how_to_pass_times() -> str:
    return in_python(f"Pass y as {_FORMS}. The event is {_EVENTS}.") or "Pass --time and --event."


def who_takes_times() -> str:
    """The sentence that ends a refusal of survival times."""
    model = in_python("JointSurvival") or "'cutwise model'"
    return f"Survival times are taken by the method logrank, and by {model}."


# The classes.


def are_times(classes: Sequence[Any] | None) -> bool:
    return classes is not None and len(classes) > 0 and isinstance(classes[0], tuple)


def classes_at(times: Iterable[float]) -> tuple[Any, ...]:
    return tuple((time, event) for time in times for event in (0, 1))


def times_of(classes: Sequence[Any] | None) -> Floats:
    assert classes is not None
    return np.array([time for time, _ in classes[::2]], dtype=np.float64)


def check_joined(classes: Sequence[Any]) -> None:
    if len(classes) > 2 * MAX_TIMES:
        raise ValueError(
            f"{called.y} has more than {MAX_TIMES:,} distinct times, which is the limit for rows "
            f"that are read in parts. Round the times{in_python(', or pass a table in memory')}."
        )


def read_times(
    given: Survival, n_rows: int, weights: Floats | None
) -> tuple[tuple[Any, ...], NDArray[np.uint16]]:
    """The classes, and each row's code. A row of weight 0 is not looked at."""
    time, event = (
        np.asarray(read_values(as_vector(values, n_rows), "number", f"the {role}"), np.float64)
        for role, values in given._asdict().items()
    )
    counts = np.ones(n_rows, bool) if weights is None else weights > 0
    _require("time", time, ((time >= 0) & (time <= MAX_TIME)) | ~counts, "finite and 0 or more")
    _require("event", event, (event == 0) | (event == 1) | ~counts, _EVENTS)
    times, places = np.unique(time[counts] + 0.0, return_inverse=True)
    if len(times) > MAX_TIMES:
        runs = np.arange(len(times)) * MAX_TIMES // len(times)
        times, places = _run_means(times, runs), runs[places]
    codes = np.zeros(n_rows, np.uint16)
    codes[counts] = 2 * places + (event[counts] == 1)
    return classes_at(times.tolist() or [0.0]), codes


def _run_means(times: Floats, runs: NDArray[np.intp]) -> Floats:
    """Each stays within its run despite rounding, so that they are distinct."""
    firsts, lasts = (runs.searchsorted(np.arange(MAX_TIMES), side) for side in ("left", "right"))
    return np.clip(np.bincount(runs, times) / (lasts - firsts), times[firsts], times[lasts - 1])


def _require(role: str, values: Floats, holds: NDArray[np.bool_], wanted: str) -> None:
    if not holds.all():
        row = int(holds.argmin())
        found = "missing" if np.isnan(values[row]) else f"{values[row]:g}"
        raise NotClassesError(f"the {role} is {found} in row {row}, but must be {wanted}")


# What follows from counts that have these classes along their last axis.


def events_in(counts: Floats) -> Floats:
    return counts[..., 1::2]


def at_risk_in(counts: Floats) -> Floats:
    """The weight of the rows that are still followed at each time."""
    leaving = counts[..., ::2] + counts[..., 1::2]
    return np.cumsum(leaving[..., ::-1], axis=-1)[..., ::-1]


def hazards_in(counts: Floats) -> Floats:
    """At each time, the share of the rows at risk that have their event."""
    at_risk = at_risk_in(counts)
    return events_in(counts) / np.where(at_risk > 0, at_risk, 1)


def relative_rates(counts: Floats) -> Floats:
    """Each row's events over those that equal hazards would give it. NaN if it would get none."""
    expected = at_risk_in(counts) @ hazards_in(counts.sum(axis=0))
    return events_in(counts).sum(axis=1) / np.where(expected > 0, expected, np.nan)


def log_rank_scores(counts: Floats) -> Floats:
    """For each class, its event less the cumulative hazard."""
    hazard = np.cumsum(hazards_in(counts))
    return np.column_stack([-hazard, 1 - hazard]).ravel()


def score_moments(counts: Floats) -> Floats:
    """For each row of counts, the weight, mean and sum of squares of its log-rank scores."""
    scores = log_rank_scores(counts.sum(axis=0))
    weights = counts.sum(axis=1)
    means = counts @ scores / np.where(weights > 0, weights, 1)
    squares = np.maximum(counts @ scores**2 - weights * means**2, 0)
    return np.column_stack([weights, means, squares])
