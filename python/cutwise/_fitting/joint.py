"""The joint model on a source, from sums over pairs of cells or, if smaller, the rows' cells."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from cutwise._additive.family import family_of
from cutwise._binning.joint import cells_of, choose_bins
from cutwise._bins.base import Bins, kinds_of, pool
from cutwise._data.amounts import Limits
from cutwise._data.table import Table
from cutwise._data.target import Outcome, Target
from cutwise._fitting.plan import Plan
from cutwise._fitting.sweeps import Sweep, Total
from cutwise._fitting.tallies import Tally
from cutwise._kernels import effort, kernels
from cutwise._types import Codes, Floats, Label, Spec

# This is 512 MB, of which a merge holds a few.
MAX_SUMS = 2**26
MAX_GATHERED_VALUES = 4 * 10**9
# Rows that need no more memory than this are gathered, even if the sums would need less.
SMALL_BYTES = 2**26
# With fewer passes than this, the model of classes is far from that in memory.
_MIN_PASSES = 6

# When a code for each value is brought into this process, in place of sums.
Gathers = Literal["never", "if smaller", "always"]


class Budget(NamedTuple):
    n_passes: int
    gathers: Gathers
    # The threads for one part.
    n_jobs: int | None


def fit_joint(
    plan: Plan,
    cells: Mapping[str, Bins],
    tally: Tally,
    sweep: Sweep,
    budget: Budget,
    limits: Limits | None,
    clipped_cells: Mapping[str, Bins] | None,
) -> tuple[dict[str, Bins], Floats]:
    """The bins with their terms, and the intercept. ``clipped_cells`` count within ``limits``."""
    if budget.gathers == "always" or _gathers(cells, tally, budget.gathers != "never"):
        codes, target = _whole(sweep(Total(kinds_of(cells), partial(_gathered, cells))))
        return choose_bins(cells, plan.setups, codes, target, plan.n_jobs, limits, plan.kept)
    # Merged missing values take a second fit, for the terms.
    merges = (
        plan.setups[n].encoding.missing == "merge" and b.has_missing for n, b in cells.items()
    )
    n_fits = 2 if limits or any(merges) else 1
    parts = _Parts(
        cells, tally.outcome, sweep, budget.n_jobs, budget.n_passes, n_fits, clipped_cells
    )
    codes = [np.arange(bins.n_codes, dtype=np.uint16) for bins in cells.values()]
    return choose_bins(cells, plan.setups, codes, parts, plan.n_jobs, limits, plan.kept)


def _gathers(cells: Mapping[str, Bins], tally: Tally, may_gather: bool) -> bool:
    sizes, n_classes = [bins.n_codes for bins in cells.values()], max(len(tally.classes or ()), 2)
    n_pairs = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2 + sum(sizes)
    n_sums, n_rows = n_pairs * n_classes * (n_classes - 1) // 2, tally.n_weighted
    if n_sums <= MAX_SUMS:
        # Beside its codes, a row has a target, a weight and a prediction for each class.
        n_bytes = n_rows * (len(sizes) + 8 * (n_classes + 1))
        return may_gather and n_bytes <= max(8 * n_sums, SMALL_BYTES)
    if may_gather and n_rows * len(sizes) <= MAX_GATHERED_VALUES:
        return True
    raise ValueError(
        f"the joint model of {len(sizes):,} columns needs {n_sums:,} sums, one for each pair of "
        f"cells and of classes, but at most {MAX_SUMS:,} work on a table this large or on Spark. "
        "Use fewer columns, levels or classes, or fit on a sample in memory."
    )


def _codes(cells: Mapping[str, Bins], table: Table) -> list[Codes]:
    return list(map(cells_of, table.names, cells.values(), table.columns))


def _gathered(
    cells: Mapping[str, Bins], table: Table, target: Target
) -> list[tuple[list[Codes], Target]]:
    return [(_codes(cells, table), target)]


def _whole(parts: list[tuple[list[Codes], Target]]) -> tuple[list[Codes], Target]:
    by_part, targets = zip(*parts, strict=True)
    codes = [np.concatenate(own) for own in zip(*by_part, strict=True)]
    values = np.concatenate([own.values for own in targets])
    target = Target(targets[0].outcome, values, None, len(values), len(values))
    if targets[0].weights is not None:
        target = target.weighted(np.concatenate([own.weights for own in targets]))
    return codes, target


@dataclass
class _Parts:
    cells: Mapping[str, Bins]
    outcome: Outcome
    sweep: Sweep
    n_jobs: int | None
    passes_left: int
    fits_left: int
    clipped_cells: Mapping[str, Bins] | None

    @property
    def classes(self) -> tuple[Label, ...] | None:
        return self.outcome.classes

    def clipped(self, limits: Limits | None) -> "_Parts":
        if self.clipped_cells is None:
            return self
        return replace(self, cells=self.clipped_cells)

    def fit(self, codes: Sequence[Codes], rules: list[Spec], options: Spec, flip: bool) -> Any:
        n_classes, stats = len(self.classes or ()), []
        for bins, own, rule in zip(self.cells.values(), codes, rules, strict=True):
            pooled = pool(
                _effective_stats(bins), own, rule["n_cells"] + rule["n_aside"], not n_classes
            )
            stats.append(np.ascontiguousarray(pooled[:, ::-1] if flip else pooled))

        def expand(terms: list[Floats]) -> Any:
            self.passes_left -= 1
            function = partial(_expanded, self.cells, codes, terms, self.n_jobs)
            return self.sweep(Total(kinds_of(self.cells), function))

        passes = expand, max(self.passes_left // max(self.fits_left, 1), _MIN_PASSES)
        self.fits_left -= 1
        return kernels.fit_joint_parts(
            stats, json.dumps(rules), _family(self.cells), json.dumps(options), passes, effort(1, 0)
        )


def _family(cells: Mapping[str, Bins]) -> Any:
    first = next(iter(cells.values()))
    return family_of(first.outcome, first.event).for_kernel


def _effective_stats(bins: Bins) -> Floats:
    assert bins.applied_stats is not None
    if bins.row_weights is None:
        return bins.applied_stats
    first = bins.row_weights[0]
    return bins.applied_stats / ((first, 1, first) if bins.continuous else bins.row_weights)


def _expanded(
    cells: Mapping[str, Bins],
    new_codes: Sequence[Codes],
    terms: list[Floats],
    n_jobs: int | None,
    table: Table,
    target: Target,
) -> Floats:
    codes = list(map(np.take, new_codes, _codes(cells, table)))
    weights = target.effective(next(iter(cells.values())).row_weights).weights
    return kernels.expand_joint(codes, terms, _family(cells), weights, effort(n_jobs, table.size))
