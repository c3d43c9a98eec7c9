"""From a gesture to a call of one of the library's edits, which can be run or written as code."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, get_args

import numpy as np

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition
from cutwise._editor.axis import ChartAxis
from cutwise._editor.requests import Request
from cutwise._editor.rows import Given, Rows, names_columns
from cutwise._editor.subject import Fitted
from cutwise._fitting.plan import given_cuts
from cutwise._types import Trend

_NEEDING_NO_ROWS = ("name_bins", "name_in_words")


class EditCall(NamedTuple):
    """One call of a library edit, which is both run and written as code."""

    method: str
    arguments: tuple[Any, ...] = ()
    options: tuple[tuple[str, Any], ...] = ()

    def applied_to(self, fitted: Fitted, rows: Rows) -> Fitted:
        method = getattr(fitted, self.method)
        if self.method in _NEEDING_NO_ROWS:
            return method(*self.arguments)
        return method(*self.arguments, rows.source, **rows.arguments, **dict(self.options))

    def as_code(self, given: Given) -> str:
        listed = list(map(_literal, self.arguments))
        if self.method not in _NEEDING_NO_ROWS:
            listed.append("X")
            for name, role in given._asdict().items():
                if name != "X" and role is not None:
                    text = _literal(role) if names_columns(role) else name
                    listed.append(text if name == "y" else f"{name}={text}")
        listed += [f"{name}={_literal(value)}" for name, value in self.options]
        return f"edited = edited.{self.method}({', '.join(listed)})"


def code_of(calls: Iterable[EditCall], given: Given) -> str:
    calls = list(calls)
    lines = ["edited = fitted", *(call.as_code(given) for call in calls)]
    if any(isinstance(value, np.timedelta64) for call in calls for value in call.arguments):
        lines = ["import numpy as np", "", *lines]
    return "".join(f"{line}\n" for line in lines)


def _literal(value: Any) -> str:
    """`repr` escapes whatever a user's text could do to the code around it."""
    if isinstance(value, np.timedelta64):
        return f"np.timedelta64({value.astype(int)}, {np.datetime_data(value.dtype)[0]!r})"
    if isinstance(value, np.datetime64):
        return repr(str(value))
    if isinstance(value, float) and not np.isfinite(value):
        return f"float({str(value)!r})"
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e15:
        return str(int(value))
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(value)


def call_for(
    request: Request, name: str, bins: Bins, axis_of: Callable[[], ChartAxis]
) -> EditCall | None:
    """None if the gesture leaves the bins as they are."""
    of_all = ["merge", "place", "rename", "words", "trend", "drop"]
    of_kind = ["level"] if isinstance(bins, Groups) else ["move", "add", "remove", "round"]
    match request.choice("action", of_all + of_kind), bins:
        case "move", Partition() as partition:
            return moved(request, name, partition, axis_of())
        case "add", Partition():
            axis = axis_of()
            if request.has("text"):
                return EditCall("add_cut", (name, axis.ruler.typed(request.text("text"))))
            if (cut := axis.cut_at(request.place("at"))) is None:
                raise ValueError(f"column {name!r} has no two values that a cut could part")
            return EditCall("add_cut", (name, cut))
        case "remove", Partition() as partition:
            cuts = given_cuts(partition)
            return EditCall("remove_cut", (name, cuts[request.integer("cut", 0, len(cuts) - 1)]))
        case "round", _:
            digits = request.integer("digits", 1, 17)
            return EditCall("round_cuts", (name, None), (("significant", digits),))
        case "level", Groups() as groups:
            levels = [level for group in groups.groups for level in group]
            level = levels[request.integer("level", 0, len(levels) - 1)]
            to = request.integer("to", 0, bins.n_bins - 1) if request.has("to") else None
            home = groups.code_of_level[level]
            if to == home or (to is None and len(groups.groups[home]) == 1):
                return None
            return EditCall("move_level", (name, level, to))
        case "merge", _:
            codes = request.indices("codes", bins.n_codes)
            return EditCall("merge_bins", (name, [_key_of(bins, code) for code in sorted(codes)]))
        case "place", _:
            value = _key_of(bins, request.integer("code", bins.n_bins, bins.n_codes - 1))
            if not request.has("to"):
                return EditCall("unmerge", (name, value))
            host = _key_of(bins, request.integer("to", 0, bins.n_codes - 1))
            return EditCall("merge_bins", (name, [host, value]))
        case "rename", _:
            key = _key_of(bins, request.integer("code", 0, bins.n_codes - 1))
            return EditCall("name_bins", (name, {key: request.text("text") or None}))
        case "words", _:
            return EditCall("name_in_words", ([name],))
        case "trend", _:
            return EditCall("set_trend", (name, request.choice("trend", [None, *get_args(Trend)])))
    return EditCall("drop_column", (name,))


def moved(request: Request, name: str, bins: Partition, axis: ChartAxis) -> EditCall | None:
    cuts = given_cuts(bins)
    index = request.integer("cut", 0, len(cuts) - 1)
    if request.has("text"):
        to = axis.ruler.typed(request.text("text"))
    else:
        if not request.has("steps"):
            place = request.place("at")
        elif n_steps := request.integer("steps", -10_000, 10_000):
            place = axis.stepped(bins, index, n_steps)
        else:
            return None
        marks = [-np.inf, *axis.ruler.marks(bins.keys_of(bins.cuts)), np.inf]
        to = axis.cut_at(place, marks[index], marks[index + 2])
    if to is None or bins.given_key("a cut", to) == bins.given_key("a cut", cuts[index]):
        return None
    return EditCall("move_cut", (name, cuts[index], to))


def _key_of(bins: Bins, code: int) -> int | str:
    """The edits take missing and special values by their labels."""
    return code if code < bins.n_bins else bins.plain_texts[code]
