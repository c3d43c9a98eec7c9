"""One user's edits of one object: requests come in as plain data, and replies go out as such."""

import time
import warnings
from itertools import pairwise
from typing import Any, NamedTuple

from cutwise._data.target import Outcome
from cutwise._editor import scores, subject, views
from cutwise._editor.calls import EditCall, call_for, code_of
from cutwise._editor.columns import ColumnRows, strengths
from cutwise._editor.drag import Drag
from cutwise._editor.requests import Request
from cutwise._editor.rows import Given, Rows
from cutwise._editor.scores import Json, Score
from cutwise._editor.subject import Fitted, editable_bins
from cutwise._editor.views import Focus
from cutwise._fitting.cells import first_of
from cutwise._messages import counted

_RECOUNTED = (
    "These are not the rows that the bins had counted, so the first step fits everything to them."
)


class Step(NamedTuple):
    """The object after a call. The first step has none."""

    fitted: Fitted
    # On the training rows, and then on any held-out rows. Plain bins have no score.
    scores: list[Score]
    call: EditCall | None = None
    column: str | None = None
    description: str = ""
    warnings: tuple[str, ...] = ()


class Session:
    """It is not safe for threads. A transport hands it one request at a time.

    A request has a ``type`` and the ``focus``. The types that are about a ``gesture`` also have the
    ``revision`` on which it was made.

    | type | the reply |
    |---|---|
    | ``view`` | The whole state |
    | ``count`` | The bins as they would be after a move of a cut, without a refit |
    | ``try`` | The whole state as it would be after the gesture |
    | ``edit``, ``undo``, ``redo`` | The whole state, which has changed |
    """

    def __init__(self, fitted: Any, training: Given, held_out: Given | None = None) -> None:
        fitted, self._given = subject.checked(fitted), training
        is_uncounted = first_of(fitted.binning_.partitions).outcome == Outcome()
        self._opening: list[EditCall] = []
        if is_uncounted and training.y is not None:
            # The bins must know the target before it can be read as theirs.
            fitted, self._opening = fitted.recount(*training[:3]), [EditCall("recount")]
        samples = [Rows(fitted, training, are_training=True)]
        if not samples[0].were_counted_by(fitted):
            # An edit would otherwise be credited with what the other rows have changed.
            self._opening = [EditCall("recount")]
            fitted = self._opening[0].applied_to(fitted, samples[0])
        if held_out is not None:
            samples.append(Rows(fitted, held_out, are_training=False))
        self._known = ColumnRows(editable_bins(fitted), samples)
        self._steps = [Step(fitted, self._scores(fitted))]
        if self._opening and not is_uncounted:
            self._steps[0] = self._steps[0]._replace(warnings=(_RECOUNTED,))
        self._position = 0
        # The last call that was tried, with its result, which a drop of the cut then takes.
        self._tried: tuple[str, Step] | None = None
        self._drag: Drag | None = None
        self._refit_seconds: float | None = None
        # It grows with every change, so that a gesture on an older view is known as such.
        self.revision = 0

    @property
    def result(self) -> Fitted:
        return self._steps[self._position].fitted

    @property
    def code(self) -> str:
        done = [step.call for step in self._steps[: self._position + 1] if step.call]
        return code_of([*self._opening, *done], self._given)

    def handle(self, message: Any) -> Json:
        """A request that is refused changes nothing, and its reply has only the ``error``."""
        try:
            return self._reply(Request(message))
        except (ValueError, TypeError) as refusal:
            return {"error": str(refusal)}

    def _reply(self, request: Request) -> Json:
        kind = request.choice("type", ["view", "count", "try", "edit", "undo", "redo"])
        focus = self._focus(request.part("focus"), self.result)
        if kind == "view":
            return {"state": self._state(focus)}
        if kind in ("undo", "redo"):
            return {"state": self._travelled(focus, -1 if kind == "undo" else 1)}
        if request.integer("revision", 0, 2**53) != self.revision:
            error = "The bins were changed in another view. This one shows them now, so try again."
            return {"error": error, "state": self._state(focus)}
        columns = request.part("focus").choice("columns", [list(focus.columns)])
        name = " × ".join(columns)
        if kind == "count":
            return {"counts": self._drag_of(name, focus).counts(request.part("gesture"))}
        _, bins = editable_bins(self.result).column(name)
        call = call_for(
            request.part("gesture"), name, bins, lambda: self._known.axis(name, bins, focus.scale)
        )
        step = None if call is None else self._step(call, name)
        if step is None:
            return {"state": self._state(focus)}
        steps = [*self._steps[: self._position + 1], step]
        # The view comes first, so that an edit that cannot be shown is not made.
        state = self._state(focus, steps)
        if kind == "edit":
            self._steps = steps
            self._move_to(len(steps) - 1)
            state |= {"revision": self.revision, "code": self.code}
        return {"state": state}

    def _focus(self, request: Request, fitted: Fitted) -> Focus:
        """The most important column stands in for one that is gone."""
        columns = request.texts("columns") if request.has("columns") else []
        if len(columns) != 1 or columns[0] not in fitted.binning_.partitions:
            entries = [entry["columns"] for entry in views.listing(fitted)]
            if columns not in entries:
                columns = next(entry for entry in entries if len(entry) == 1)
        n_classes = len(first_of(fitted.binning_.partitions).classes or ())
        has_output = n_classes > 2 and request.has("output")
        output = request.integer("output", 0, n_classes - 1) if has_output else 0
        scale = request.choice("scale", [None, "linear", "rank"])
        return Focus(tuple(columns), scale, request.text("search"), output)

    # Changes.

    def _step(self, call: EditCall, name: str) -> Step | None:
        """None if the call changes nothing."""
        key, before = call.as_code(self._given), self.result
        if self._tried is not None and self._tried[0] == key:
            return self._tried[1]
        start = time.perf_counter()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            fitted = call.applied_to(before, self._known.training)
        old, new = ([e for e in one.edits_ if e.column == name] for one in (before, fitted))
        if old == new:
            return None
        told = tuple(dict.fromkeys(str(warning.message) for warning in caught))
        step = Step(fitted, self._scores(fitted), call, name, new[-1].description, told)
        if call.method == "move_cut":
            self._refit_seconds = time.perf_counter() - start
        self._tried = key, step
        return step

    def _drag_of(self, name: str, focus: Focus) -> Drag:
        if self._drag is None or self._drag.focus != focus:
            self._drag = Drag(self.result, name, focus, self._known)
        return self._drag

    def _scores(self, fitted: Fitted) -> list[Score]:
        found = (scores.score_of(fitted, rows) for rows in self._known.samples)
        return [figure for figure in found if figure is not None]

    def _move_to(self, position: int) -> None:
        self._position, self._tried, self._drag = position, None, None
        self.revision += 1

    def _travelled(self, focus: Focus, direction: int) -> Json:
        """It shows the column whose edit is undone or redone."""
        position = self._position + direction
        if 0 <= position < len(self._steps):
            column = self._steps[max(position, self._position)].column
            self._move_to(position)
            if column is not None and (column,) != focus.columns:
                focus = Focus((column,), None, "", focus.output)
        return self._state(focus)

    # Replies.

    def _state(self, focus: Focus, steps: list[Step] | None = None) -> Json:
        """That of now or, with ``steps``, after the last of those."""
        position = self._position if steps is None else len(steps) - 1
        steps = steps or self._steps
        first, before, now = steps[0], steps[max(position - 1, 0)], steps[position]
        view = views.view_of(now.fitted, focus, self._known)
        if "bins" in view:
            figures = [self._strengths(step.fitted, view["name"]) for step in (now, before, first)]
            # A change is shown beside the column that the last edit was about.
            last = figures[1] if now.column == view["name"] else []
            view["measures"] = scores.tiles(figures[0], last, figures[2])
        earlier = (before.scores, first.scores) if position else ([], [])
        return {
            "revision": self.revision,
            "title": type(now.fitted).__name__,
            "rows": self._sizes(),
            "scores": scores.tiles(now.scores, *earlier),
            "entries": views.listing(now.fitted),
            "view": view,
            "history": [
                {
                    "column": step.column,
                    "text": step.description,
                    "scores": scores.tiles(step.scores, previous.scores, []),
                    "is_done": at <= position,
                }
                for at, (previous, step) in enumerate(pairwise(steps), 1)
            ],
            "warnings": list(now.warnings),
            "code": self.code,
            "refit_seconds": self._refit_seconds,
        }

    def _sizes(self) -> str:
        n_rows = [rows.source.n_rows or 0 for rows in self._known.samples]
        return ", ".join([counted(n_rows[0], "row"), *(f"{n:,} held out" for n in n_rows[1:])])

    def _strengths(self, fitted: Fitted, name: str) -> list[Score]:
        bins = editable_bins(fitted).partitions.get(name)
        return [] if bins is None else strengths(self._known.counted(name, bins))
