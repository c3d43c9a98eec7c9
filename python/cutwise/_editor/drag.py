"""A cut on the move, whose bins are counted many times a second and never fitted."""

import warnings

from cutwise._binning import edits
from cutwise._bins.partition import Partition
from cutwise._editor import scores, subject, views
from cutwise._editor.calls import moved
from cutwise._editor.columns import ColumnRows, strengths
from cutwise._editor.requests import Request
from cutwise._editor.scores import Json
from cutwise._editor.subject import Fitted
from cutwise._editor.views import Focus


class Drag:
    """It holds all that stays the same from one move of the pointer to the next."""

    def __init__(self, fitted: Fitted, name: str, focus: Focus, known: ColumnRows) -> None:
        self.focus, self._name, self._known = focus, name, known
        self._binning = subject.editable_bins(fitted)
        _, bins = self._binning.column(name)
        if not isinstance(bins, Partition):
            raise ValueError(f"column {name!r} has groups of levels, and no cut to move")
        self._bins, self._axis = bins, known.axis(name, bins, focus.scale)
        self._wording = subject.wording_of(fitted)
        first = known.first.partitions[name]
        self._earlier = [strengths(known.counted(name, one)) for one in (bins, first)]

    def counts(self, gesture: Request) -> Json:
        gesture.choice("action", ["move"])
        name, bins = self._name, self._bins
        if (call := moved(gesture, name, bins, self._axis)) is not None:
            with warnings.catch_warnings(action="ignore"):
                new = edits.move_cut(self._binning, *call.arguments)[name]
            assert isinstance(new, Partition)
            bins = new
        counted = self._known.counted_quickly(name, bins)
        return {
            "bins": views.bin_rows(counted[0], self._wording, self.focus, self._axis),
            "measures": scores.tiles(strengths(counted), *self._earlier),
        }
