"""The training rows and the held-out rows of a session, which are read once."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cutwise._additive.predictor import predictor_of
from cutwise._bins.base import Bins, stats_fields
from cutwise._bins.codes import codes_of
from cutwise._data.kinds import Values
from cutwise._data.survival import time_and_event
from cutwise._data.target import Outcome
from cutwise._editor.subject import Fitted, editable_bins
from cutwise._fitting.cells import first_of
from cutwise._fitting.counting import Data, new_rows, training_rows
from cutwise._messages import called
from cutwise._models.joint.spans import span_column
from cutwise._parameters import refusal
from cutwise._sources.kept import KeptRows
from cutwise._types import Floats


class Given(NamedTuple):
    """As the user passed them."""

    X: Any
    y: Any = None
    sample_weight: Any = None
    exposure: Any = None


def names_columns(role: Any) -> bool:
    """Whether it is the name of a column, or the two names of a time and an event."""
    is_pair = isinstance(role, tuple | list) and len(role) == 2
    return isinstance(role, str) or (is_pair and all(isinstance(name, str) for name in role))


def held_out_rows(held_out: Any, training: Given) -> Given | None:
    if held_out is None:
        return None
    roles = {name: role for name, role in training._asdict().items() if role is not None}
    named = {name: role for name, role in roles.items() if names_columns(role)}
    if not isinstance(held_out, tuple):
        return Given(held_out, **named)
    if not 1 <= len(held_out) <= len(listed := list(dict.fromkeys(["X", "y", *roles]))):
        raise ValueError(refusal("held_out", f"a table, or ({', '.join(listed)})", held_out))
    return Given(**named | dict(zip(listed, held_out, strict=False)))


class Rows:
    def __init__(self, fitted: Fitted, given: Given, *, are_training: bool) -> None:
        binning, predictor = editable_bins(fitted), predictor_of(fitted)
        y, spans = given.y, given.exposure
        if spans is not None and not (predictor and predictor.has_exposure):
            raise ValueError(f"{called.exposure} is for a model that was fitted with one")
        has_times = bool(predictor and predictor.model.family.has_times)
        if has_times and y is not None:
            spans, y = time_and_event(y)

        data, names = Data(given.X, y, given.sample_weight), list(binning.partitions)
        outcome = first_of(binning.partitions).outcome
        if are_training:
            source, _ = training_rows(binning, data, names)
        else:
            source = new_rows(binning, data, names, has_target=outcome != Outcome())
        subject = "the training rows" if are_training else "the held-out rows"
        if source.y is None and outcome != Outcome():
            raise ValueError(f"{subject} need their target. Pass {called.y} with them.")

        role = "time" if has_times else "exposure"
        if predictor and predictor.has_spans and spans is None:
            if predictor.span not in source.head.labels:
                raise ValueError(f"the fit had each row's {role}, so {subject} need theirs too")
            spans = predictor.span
        self.source = KeptRows(source, binning.kinds, outcome, span_column(source, role, spans))
        self.columns: Mapping[str, Values] = self.source.by_name
        # What an edit takes beside the source.
        self.arguments: dict[str, Any] = {}
        self.spans: Floats | None = None
        if self.source.span is not None:
            self.spans = np.asarray(self.columns[self.source.span], float)
            self.arguments = {"y": (spans, source.y)} if has_times else {"exposure": spans}

        # With exposures, these are rates that are weighted by them.
        self.target = self.source.target
        if predictor and self.spans is not None:
            self.target = predictor.model.family.checked(self.target, self.spans)

    def stats(self, name: str, bins: Bins) -> Floats:
        """A row for each code, with merged values apart."""
        return self.target.tally(codes_of(bins.unmerged(), self.columns[name], name), bins.n_codes)

    def counted(self, bins: Bins, stats: Floats) -> Bins:
        """The bins, as if these were their training rows."""
        row_weights = bins.row_weights
        if self.target is not self.source.target and bins.continuous:
            # A row of mean exposure counts as one, so that the unit changes no interval.
            mean = self.target.total_weight / self.source.target.total_weight
            row_weights = (float(mean * (row_weights or (1.0,))[0]),)
        fields = stats_fields(stats, bins.continuous)
        # Other rows have other survival times.
        return replace(bins, classes=self.target.classes, row_weights=row_weights, **fields)

    def were_counted_by(self, fitted: Fitted) -> bool:
        target = self.source.target
        for name, bins in editable_bins(fitted).partitions.items():
            if bins.outcome != target.outcome:
                return False
            codes = codes_of(bins.unmerged(), self.columns[name], name)
            found = stats_fields(target.tally(codes, bins.n_codes), bins.continuous)
            for field, now in found.items():
                then = getattr(bins, field)
                if now is not None and not (then is not None and _are_alike(now, then)):
                    return False
        return True


def _are_alike(now: Floats, then: Floats) -> bool:
    return bool(np.allclose(now, then, rtol=1e-6, atol=1e-9 * np.abs(then).max()))
