"""Refits a binning's methods on bootstrap samples and on permuted targets.

docs/uncertainty.md and `Discretizer.significance` have the definitions.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.codes import codes_of
from cutwise._bins.partition import Partition, in_type_of
from cutwise._data.kinds import Values
from cutwise._data.levels import Levels
from cutwise._data.survival import log_rank_scores
from cutwise._data.target import Reading, Target
from cutwise._fitting.change_points import likely_ranges
from cutwise._fitting.counting import Data, fitted_outcome, training_rows
from cutwise._fitting.fit import first_pass, fit, fit_alone
from cutwise._fitting.folds import Rows, in_memory, plan_for_refits
from cutwise._fitting.plan import Plan, Recipe
from cutwise._fitting.settling import settle
from cutwise._kernels import effort, kernels
from cutwise._messages import advice, setting
from cutwise._progress import Progress
from cutwise._sources.memory import RowsInMemory
from cutwise._types import Floats, Resampling, Spec

# Frequency weights are resampled as the rows that they stand for.
MAX_REPEATED_ROWS = 50_000_000
_N_RESAMPLES = 1000
# For a whole table, and for the monotonic search, whose time is quadratic in the values.
_N_COSTLY_REFITS = 200
_TENTHS: Spec = {"method": "frequency", "n_bins": 10, "count": "rows"}
_NO_CUTS: Spec = {"method": "fixed", "cuts": [], "closed": "left"}


class Refits(NamedTuple):
    """One column's cuts in each bootstrap sample, on the scale of `Partition.measured`."""

    # One sample after another, and how many each has.
    cuts: Floats
    sizes: NDArray[Any]
    # The sorted finite values of the rows that took part.
    values: Floats
    # The keys that an interval may end at: one between any two places where a cut can fall.
    stops: Floats


class Resampler(NamedTuple):
    """The training rows with their plan, to refit on resamples."""

    binning: Binning
    plan: Plan
    source: RowsInMemory
    columns: dict[str, Values]
    recipes: dict[str, Recipe]
    # As the methods see it, and as it is.
    target: Target
    true: Target
    # The rows to draw from. Under frequency weights, each comes as often as it counts.
    rows: Rows
    seed: int

    @classmethod
    def of(cls, plan: Plan, binning: Binning, data: Data, seed: int, purpose: str) -> Self:
        """``plan`` is that of the binning's fit."""
        given, _ = training_rows(binning, data, list(binning.partitions))
        source = in_memory(given, purpose)
        reading = Reading.of(outcome := fitted_outcome(binning, source))
        plan = plan.given(outcome)
        plan = plan.without(plan.kinds.keys() - binning.partitions.keys())
        first = first_pass(plan, source, reading)
        basis = first.basis(plan)
        table, true = source.rows(plan.kinds, reading)
        settled = settle(plan, true.outcome, basis)
        recipes = {name: recipe for recipe in settled for name in recipe.names}
        target = true.effective(basis.by_class).clipped(basis.limits)
        rows = np.arange(table.n_rows) if true.weights is None else np.flatnonzero(true.weights)
        if true.weights is not None and plan.weight_type == "frequency":
            rows = np.repeat(rows, _repeats(true.weights[rows], purpose))
            target = target._replace(weights=None)
        return cls(binning, plan, source, table.by_name, recipes, target, true, rows, seed)

    def has_searched(self, name: str) -> bool:
        """Whether the column's bins are those that a method chose by the target."""
        recipe = self.recipes[name]
        is_given = recipe.crisp_spec["method"] == "fixed" or name in self.plan.kept
        return (recipe.supervised or recipe.calls_function) and not is_given

    def _runs_alone(self, name: str) -> bool:
        """Whether one kernel finds its cuts, from nothing but the column and the target."""
        recipe = self.recipes[name]
        return not (recipe.setup.joint or recipe.together or recipe.calls_function)

    # The bootstrap.

    def bootstrap(self, names: Sequence[str], n_resamples: int | None) -> dict[str, Refits]:
        linked = [name for name in names if not self._runs_alone(name)]
        found = self._refit_table(linked, n_resamples or _N_COSTLY_REFITS) if linked else {}
        alone = [name for name in names if name not in found]
        progress = column_progress(len(alone))
        for name in alone:
            spec = self.recipes[name].crisp_spec
            usual = _N_COSTLY_REFITS if spec["method"] == "monotonic" else _N_RESAMPLES
            resampling, _ = self._for_kernel(name, spec, n_resamples or usual)
            cuts, sizes = kernels.bootstrap_cuts(resampling, self._effort(resampling))
            found[name] = self._refits(name, cuts, sizes.astype(np.intp))
            progress.advance("bootstrap")
        progress.close()
        return {name: found[name] for name in names}

    def _refits(self, name: str, cuts: Floats, sizes: Any, cells: Any = None) -> Refits:
        bins = self._partition(name)
        keys = np.asarray(bins.checked_column(name, self.columns[name]), np.float64)
        is_ordinary = (codes_of(bins.unmerged(), self.columns[name], name) < bins.n_bins)[self.rows]
        keys = np.sort(keys[self.rows][is_ordinary & np.isfinite(keys[self.rows])])
        stops = keys
        if cells is not None and len(keys):
            edges = np.unique([0, *keys.searchsorted(cells.thresholds), len(keys)])
            stops = keys[(edges[:-1] + edges[1:]) // 2]
        return Refits(cuts, sizes, np.asarray(bins.measured(keys)), np.unique(stops))

    def _refit_table(self, names: Sequence[str], n_resamples: int) -> dict[str, Refits]:
        plan = plan_for_refits(self.plan, self.binning, names, self.true)
        cells = fit_alone(plan, self.source)[1].partitions if plan.is_joint else {}
        # A row that is drawn twice must count as two, and the weights are effective ones by now.
        counting = [
            r._replace(setup=r.setup._replace(weight_type="frequency")) for r in plan.recipes
        ]
        plan = plan._replace(recipes=counting)
        rows = self._sorted([self._numbers(name) for name in sorted(plan.kinds)])
        random, progress = np.random.default_rng(self.seed), Progress(n_resamples, None)
        cuts: dict[str, list[Floats]] = {name: [] for name in names}
        for _ in range(n_resamples):
            drawn = rows[random.integers(len(rows), size=len(rows))]
            weights = np.bincount(drawn, minlength=self.source.head.n_rows).astype(float)
            if self.target.weights is not None:
                weights *= self.target.weights
            refitted: Mapping[str, Bins] = {}
            if np.ptp(self.target.amounts[drawn]):
                source = self.source.with_roles(self.source.y, weights)
                refitted = fit(plan, source).binning.partitions
            for name in names:
                bins = self._partition(name)
                keys = bins.keys_of(refitted[name].cuts if name in refitted else [])
                cuts[name].append(np.asarray(bins.measured(keys)))
            progress.advance("bootstrap")
        progress.close()
        sizes = {name: np.array([*map(len, each)]) for name, each in cuts.items()}
        return {
            name: self._refits(name, np.concatenate(cuts[name]), sizes[name], cells.get(name))
            for name in names
        }

    def likely_ranges(self, name: str, confidence: float) -> Floats:
        """A joint cut is for what the other columns leave, so its own column cannot place it."""
        bins = self._partition(name)
        cuts = np.asarray(bins.measured(bins.keys_of(bins.cuts)), np.float64)
        if self.recipes[name].setup.joint:
            return np.column_stack([cuts, cuts])
        return likely_ranges(*self._for_kernel(name, _NO_CUTS, 0), cuts, confidence)

    def out_of_bag(self, name: str, n_resamples: int) -> tuple[Floats, Floats]:
        """For each sample, the class weights below and above its one cut: of the rows that it
        drew, and of those that it left out."""
        given, n_ordered = self._for_kernel(name, self.recipes[name].crisp_spec, n_resamples)
        values, classes = given.values[:n_ordered], given.target[:n_ordered]
        weights = np.ones(n_ordered) if given.weights is None else given.weights[:n_ordered]
        column: Any = [(name, values.astype(np.float32) if given.float32 else values, [])]
        random, work = np.random.default_rng(self.seed), effort(1, 0)
        found = np.empty((2, n_resamples, 2, given.n_classes))
        for sample in range(n_resamples):
            draws = np.bincount(random.integers(n_ordered, size=n_ordered), minlength=n_ordered)
            drawn, left_out = ((classes, given.n_classes, weights * n) for n in (draws, draws == 0))
            cuts = kernels.fit_columns(column, [given.method], drawn, work)["cuts"]
            sides = cuts.searchsorted(values, "right").astype(np.uint32)
            for counts, rows in zip(found, (drawn, left_out), strict=True):
                counts[sample] = kernels.tally_codes(sides, 2, rows, work).reshape(2, -1)
        return found[0], found[1]

    # Permutations.

    def permuted_evidence(self, name: str, n_resamples: int | None) -> tuple[str, Floats]:
        """What was searched, and two statistics for the true target and for each permutation."""
        search, spec = "tenths", _TENTHS
        if self.recipes[name].kind == "category":
            search, spec = "levels", _NO_CUTS
        elif self.has_searched(name) and self._runs_alone(name):
            spec = self.recipes[name].crisp_spec
            search = spec["method"]
        resampling, n_ordered = self._for_kernel(name, spec, n_resamples or _N_RESAMPLES)
        evidence = kernels.permuted_evidence(resampling, n_ordered, self._effort(resampling))
        return search, evidence.reshape(-1, 2)

    # A column for the kernels.

    def _partition(self, name: str) -> Partition:
        bins = self.binning.partitions[name]
        assert isinstance(bins, Partition)
        return bins

    def _numbers(self, name: str) -> Floats:
        """Numbers as they are, times in seconds, and levels by their rank."""
        values = self.columns[name]
        if isinstance(values, Levels):
            levels = sorted({level for level in values.values if level is not None})
            rank = {level: float(at) for at, level in enumerate(levels)}
            ranks = [np.nan if level is None else rank[level] for level in values.values]
            return np.array(ranks)[values.codes]
        bins = self._partition(name)
        return np.asarray(bins.measured(bins.checked_column(name, values)), np.float64) + 0.0

    def _sorted(self, columns: Sequence[NDArray[Any]]) -> Rows:
        """Draws go by position, so the rows get an order that depends only on what they hold."""
        keys = [self.target.weights, self.target.values, *reversed(columns)]
        return self.rows[np.lexsort([key[self.rows] for key in keys if key is not None])]

    def _for_kernel(self, name: str, spec: Spec, n_resamples: int) -> tuple[Resampling, int]:
        """Also gives the number of ordinary values, which come before the others."""
        bins, values, target = self.binning.partitions[name], self._numbers(name), self.target
        special, float32 = _special_numbers(bins, self.columns[name])
        is_aside = np.isnan(values) | np.isin(values, special) | (bins.kind == "category")
        rows = self._sorted([is_aside, values])
        resampling = Resampling(
            method=json.dumps(spec),
            values=values[rows],
            special=special,
            float32=float32,
            target=target.amounts[rows],
            n_classes=len(target.classes or ()),
            class_scores=self._class_scores(),
            weights=None if target.weights is None else target.weights[rows],
            n_resamples=n_resamples,
            seed=self.seed,
        )
        return resampling, int(np.count_nonzero(~is_aside[rows]))

    def _class_scores(self) -> list[float]:
        """Survival times are compared by their log-rank scores."""
        target = self.true
        if not target.outcome.has_times:
            return []
        counts = np.bincount(target.amounts, target.weights, target.outcome.width)
        return log_rank_scores(counts.astype(float)).tolist()

    def _effort(self, resampling: Resampling) -> Any:
        return effort(self.binning.n_jobs, len(resampling.values) * resampling.n_resamples)


def column_progress(n_columns: int) -> Progress:
    """One column has no steps to count."""
    return Progress(n_columns, None if n_columns > 1 else False, "columns")


def _special_numbers(bins: Bins, values: Any) -> tuple[list[float], bool]:
    """The special values on the kernels' scale, and whether the column is float32."""
    if not isinstance(bins, Partition):
        return [], False
    special = np.asarray(bins.measured(bins.keys_of(bins.special))).tolist()
    if bins.kind == "time":
        return special, False
    return list(in_type_of(values, special)), values.itemsize == 4


def _repeats(weights: Floats, purpose: str) -> NDArray[np.intp]:
    meaning = f"{purpose} draws the rows that {setting('weight_type', 'frequency')} stands for"
    if (fractions := weights[weights % 1 > 0]).size:
        raise ValueError(
            f"{meaning}, but a weight is {fractions[0]:g}. Pass whole weights, or "
            f"{advice('weight_type', 'sampling')}."
        )
    if weights.sum() > MAX_REPEATED_ROWS:
        raise ValueError(
            f"{meaning}, and these are {weights.sum():,.0f}, above the limit of "
            f"{MAX_REPEATED_ROWS:,}. Pass a sample of them."
        )
    return weights.astype(np.intp)
