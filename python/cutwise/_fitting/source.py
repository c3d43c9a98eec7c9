"""The fit on rows that are read in parts. A source of rows supplies only ``read``."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._fitting.basis import Basis
from cutwise._fitting.joint import Budget, Gathers, fit_joint
from cutwise._fitting.kept import restored
from cutwise._fitting.passes import (
    read_again,
    with_exact_counts,
    with_exact_quantiles,
    with_fine_cells,
)
from cutwise._fitting.plan import Fitted, Plan
from cutwise._fitting.screening import screened
from cutwise._fitting.summaries import counted_in, fit_tally
from cutwise._fitting.sweeps import Measure, SourceSweep
from cutwise._fitting.tallies import Survey, Tally
from cutwise._fitting.together import joined_together

# A fit that needs pass after pass stops at this many in all.
MAX_PASSES = 20

_T = TypeVar("_T")


@dataclass
class Source:
    """Rows that can be read again and again. An estimator's ``_fit_source`` takes one."""

    # Makes one pass: it tallies each part once by the survey that it is given, and merges.
    reader: Callable[[Any], Any]
    max_cells: int
    # The tally of the first pass. `fit` makes it, unless the caller has.
    first: Tally | None = None
    # Whether the engine runs parts side by side, so that each should have one thread.
    is_parallel: bool = False
    gathers: Gathers = "if smaller"
    n_passes: int = 0
    # How many of `MAX_PASSES` the caller will need after `fit`.
    n_reserved: int = 0
    # The texts that the reader takes for missing values. The bins must do so too, in every export.
    missing_texts: tuple[str, ...] = ()

    @property
    def passes_left(self) -> int:
        return MAX_PASSES - self.n_passes

    def read(self, survey: Any) -> Any:
        self.n_passes += 1
        return self.reader(survey)

    def sweep(self, measure: Measure[_T], /) -> _T:
        """One more pass, after `fit` has shown what the target is."""
        assert self.first is not None
        return SourceSweep(self.read, self.first.outcome, self.first.n_weighted)(measure)

    def _survey(self, plan: Plan) -> Survey:
        return Survey.of(plan._replace(n_jobs=1) if self.is_parallel else plan, self.max_cells)

    def first_tally(self, plan: Plan) -> Tally:
        self.first = self.first or self.read(self._survey(plan))
        if self.first is None:
            raise ValueError(
                "there are no rows with a weight above zero, so there is nothing to fit"
            )
        return self.first

    def fit(self, plan: Plan) -> Fitted:
        first = self.first_tally(plan)
        basis = first.basis(plan)
        plan, left_out = screened(plan, first.columns, first.outcome, first.n_weighted)
        survey = self._survey(plan)
        first = first._replace(columns={name: first.columns[name] for name in survey.tasks})
        tally, clipped = self._refined(plan, basis, first, survey), None
        if basis.limits is not None:
            clipping = survey.clipping(basis.limits)
            clipped = self._refined(plan, basis, read_again(self.read, clipping, first), clipping)
        fitted = fit_tally(plan, basis, tally, clipped)._replace(left_out=left_out)
        counted = with_exact_counts(fitted.partitions, self.read, survey, tally)
        found = restored(self._with_missing_texts(counted), plan.kept)
        plan = plan.given(tally.outcome)
        found = joined_together(plan, found, self.sweep, may_gather=self.gathers != "never")
        if not plan.is_joint:
            return fitted._replace(partitions=found)
        clipped_cells = None
        if clipped is not None:
            cells = {
                name: counted_in(bins, clipped.columns[name]) for name, bins in counted.items()
            }
            clipped_cells = restored(
                with_exact_counts(cells, self.read, clipping, clipped), plan.kept
            )
        budget = Budget(self.passes_left - self.n_reserved, self.gathers, survey.n_jobs)
        extremes = basis.limits, clipped_cells
        found, intercept = fit_joint(plan, found, tally, self.sweep, budget, *extremes)
        return fitted._replace(partitions=found, intercept=intercept)

    def _with_missing_texts(self, found: dict[str, Bins]) -> dict[str, Bins]:
        if not self.missing_texts:
            return found
        return {
            name: replace(bins, missing_texts=self.missing_texts)
            if isinstance(bins, Groups)
            else bins
            for name, bins in found.items()
        }

    def _refined(self, plan: Plan, basis: Basis, tally: Tally, survey: Survey) -> Tally:
        tally = with_fine_cells(tally, self.read, survey)
        return with_exact_quantiles(plan, basis, tally, self.read, survey)
