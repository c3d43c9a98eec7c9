"""The two forms in which the joint kernels get the rows.

Rows that are at hand, or few, go as codes. Any others are read as sums over pairs of cells, in
several passes, if the model can do with those.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np

from cutwise._additive.family import Family, require
from cutwise._bins.base import Bins, kinds_of, pool
from cutwise._data.amounts import Limits
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._data.weights import RowWeights
from cutwise._fitting.cells import cells_of, first_of, ranges_of, total_over
from cutwise._fitting.tallies import stat_divisors
from cutwise._kernels import effort, kernels
from cutwise._messages import called
from cutwise._progress import Progress
from cutwise._sources.base import Source
from cutwise._types import Codes, Floats, JointFit, Spec

# This is 512 MB, of which a merge holds a few.
MAX_SUMS = 2**26
MAX_GATHERED_VALUES = 4 * 10**9
# Spark's driver takes 1 GB by default.
MAX_BYTES_FROM_CLUSTER = 2**29
# Rows that need no more memory than this are gathered, even if the sums would need less.
SMALL_BYTES = 2**28
# The same for rows that other processes would have to send, and could sum side by side.
SMALL_BYTES_FROM_CLUSTER = 2**26
# With fewer passes than this, the model of classes is far from that in memory.
_MIN_PASSES = 6
# A smaller exposure is a zero with a rounding error, and its rate would drown all the others.
_MIN_EXPOSURE_SHARE = 1e-12

# For each column, the cell that each code counts in, or None if that is its own.
Homes = Sequence[Any]


class HeldRows(NamedTuple):
    """Rows in memory, as a code for each value."""

    codes: list[Codes]
    target: Target
    # Each row's exposure or time.
    spans: Floats | None
    # The `ranges_of` the columns that may get fuzzy sets.
    ranges: dict[str, Floats]
    row_weights: RowWeights = None
    n_jobs: int | None = 1

    def clipped(self, limits: Limits | None) -> "HeldRows":
        """The limits are for a row of usual exposure. One with more or less may lie beyond them."""
        if limits is None or self.spans is None:
            return self._replace(target=self.target.clipped(limits))
        weights = np.ones(len(self.spans)) if self.target.weights is None else self.target.weights
        spans, (low, high) = _weighted(self.target, self.spans), limits
        usual = np.exp(np.average(np.log(spans[spans > 0]), weights=weights[spans > 0]))
        sizes = spans / usual
        wider = np.minimum(low, low * sizes), np.maximum(high, high * sizes)
        return self._replace(target=self.target._replace(values=self.target.amounts.clip(*wider)))

    def fit(self, homes: Homes, rules: list[Spec], options: Spec, family: Family) -> JointFit:
        codes = _at_homes(self.codes, homes)
        target, spans = self.modelled(family)
        with closing(Progress(0, None, "steps")) as progress:
            return kernels.fit_joint(
                codes,
                json.dumps(rules),
                (family.response(target), family.for_kernel, target.weights),
                json.dumps(options),
                lambda done, total: progress.reach(done, total, "joint bins"),
                effort(self.n_jobs, len(codes) * len(codes[0])),
                spans,
            )

    def modelled(self, family: Family) -> tuple[Target, Floats | None]:
        """Exposures get a mean of 1, so that the weights still count rows."""
        rows, spans = self.target.effective(self.row_weights), self.spans
        target = family.checked(rows, spans)
        if not target.n_weighted:
            raise ValueError(f"{called.exposure} is 0 in every row, so there is nothing to fit")
        if family.has_factors and not _weighted(target, target.amounts).any():
            what = "has no event" if family.has_times else "is 0 in every row"
            raise ValueError(f"the target {what}, so there is nothing to learn its factors from")
        if spans is None or family.has_times:
            return target, None if spans is None else _weighted(target, spans)
        assert target.weights is not None
        counted = _weighted(target, 1.0 if rows.weights is None else rows.weights)
        unit = target.total_weight / counted.sum()
        wanted = f"at least {_MIN_EXPOSURE_SHARE:g} of its mean wherever {called.y} is not 0"
        is_usable = (spans >= _MIN_EXPOSURE_SHARE * unit) | (target.amounts == 0)
        require(spans, is_usable, target, called.exposure, wanted)
        return target.weighted(target.weights / unit), _weighted(target, spans) / unit


def _at_homes(codes: Sequence[Codes], homes: Homes) -> list[Codes]:
    both = zip(codes, homes, strict=True)
    return [rows if to is None else to.astype(rows.dtype).take(rows) for rows, to in both]


def _weighted(target: Target, values: Any) -> Floats:
    """0 for the rows without weight, whose values may be anything."""
    return values if target.weights is None else np.where(target.weights > 0, values, 0.0)


def gathers(cells: Mapping[str, Bins], source: Source, needs_rows: bool) -> bool:
    if source.is_whole or source.gathers == "always":
        return True
    sizes, may_gather = [bins.n_codes for bins in cells.values()], source.gathers != "never"
    n_classes, n_rows = max(len(first_of(cells).classes or ()), 2), source.n_rows or 0
    # Beside its codes, a row has a target, a weight and a prediction for each class.
    n_bytes = n_rows * (len(sizes) + 8 * (n_classes + 1))
    if needs_rows:
        most = MAX_GATHERED_VALUES if may_gather else MAX_BYTES_FROM_CLUSTER
        if n_bytes > most:
            raise ValueError(
                f"pairs, fuzzy sets, exposures and most families need a code for each value in "
                f"this process. That is {n_bytes:,} bytes, but at most {most:,} work from this "
                f"source. Fit on a sample, or fit classes or least squares without {called.pairs}."
            )
        return True
    n_pairs = (sum(sizes) ** 2 - sum(size**2 for size in sizes)) // 2 + sum(sizes)
    n_sums = n_pairs * n_classes * (n_classes - 1) // 2
    if n_sums <= MAX_SUMS:
        small = SMALL_BYTES_FROM_CLUSTER if source.is_parallel else SMALL_BYTES
        return may_gather and n_bytes <= max(8 * n_sums, small)
    if may_gather and n_rows * len(sizes) <= MAX_GATHERED_VALUES:
        return True
    raise ValueError(
        f"the joint model of {len(sizes):,} columns needs {n_sums:,} sums, one for each pair of "
        f"cells and of classes, but at most {MAX_SUMS:,} work on a table this large or on Spark. "
        "Use fewer columns, levels or classes, or fit on a sample in memory."
    )


def spans_in(table: Table, span: str | None) -> Floats | None:
    return None if span is None else np.ascontiguousarray(table.columns[-1], float)


def gathered(
    cells: Mapping[str, Bins],
    source: Source,
    span: str | None,
    fuzzy: Collection[str],
    n_jobs: int | None,
) -> HeldRows:
    function = partial(_held_part, cells, span, fuzzy, source.threads(n_jobs))
    parts = source.run(total_over(cells, function, span))
    if len(parts) == 1:
        return parts[0]
    codes = [np.concatenate(pieces) for pieces in zip(*(part.codes for part in parts), strict=True)]
    targets = [part.target for part in parts]
    values = np.concatenate([target.values for target in targets])
    whole = Target(targets[0].outcome, values, None, len(values), len(values))
    if targets[0].weights is not None:
        whole = whole.weighted(np.concatenate([target.weights for target in targets]))
    spans = None if span is None else np.concatenate([part.spans for part in parts])
    ranges = {name: reduce(np.minimum, (part.ranges[name] for part in parts)) for name in fuzzy}
    return HeldRows(codes, whole, spans, ranges)


def _held_part(
    cells: Mapping[str, Bins],
    span: str | None,
    fuzzy: Collection[str],
    n_jobs: int | None,
    table: Table,
    target: Target,
) -> list[HeldRows]:
    columns = table.by_name
    codes = dict(zip(cells, cells_of(cells, table, n_jobs), strict=True))
    ranges = {n: ranges_of(cells[n], columns[n], codes[n], target.weights) for n in fuzzy}
    return [HeldRows(list(codes.values()), target, spans_in(table, span), ranges)]


class _Coded(NamedTuple):
    codes: list[Codes]
    weights: Floats | None


def summed_codes(
    cells: Mapping[str, Bins], source: Source, n_jobs: int | None
) -> Callable[[Callable[[_Coded], Floats]], Floats]:
    reading = Reading.of(first_of(cells).outcome)
    return source.repeatedly(kinds_of(cells), reading, partial(_coded, cells, n_jobs))


def _coded(cells: Mapping[str, Bins], n_jobs: int | None, table: Table, target: Target) -> _Coded:
    codes = cells_of(cells, table, n_jobs)
    return _Coded(codes, target.effective(first_of(cells).row_weights).weights)


@dataclass
class SummedRows:
    """The rows stay in the source."""

    cells: Mapping[str, Bins]
    n_jobs: int | None
    passes_left: int
    fits_left: int
    clipped_cells: Mapping[str, Bins] | None
    # One pass over their `summed_codes`.
    sweep: Callable[[Callable[[_Coded], Floats]], Floats]

    def clipped(self, limits: Limits | None) -> Self:
        return self if self.clipped_cells is None else replace(self, cells=self.clipped_cells)

    def fit(self, homes: Homes, rules: list[Spec], options: Spec, family: Family) -> JointFit:
        stats = []
        for bins, to, rule in zip(self.cells.values(), homes, rules, strict=True):
            codes = np.arange(bins.n_codes) if to is None else to
            n_codes = rule["n_cells"] + rule["n_aside"]
            stats.append(family.oriented(pool(_effective(bins), codes, n_codes, bins.continuous)))

        def expand(terms: list[Floats]) -> Any:
            self.passes_left -= 1
            return self.sweep(partial(_expanded, homes, terms, family, self.n_jobs))

        passes = expand, max(self.passes_left // max(self.fits_left, 1), _MIN_PASSES)
        self.fits_left -= 1
        return kernels.fit_joint_parts(
            stats, json.dumps(rules), family.for_kernel, json.dumps(options), passes, effort(1, 0)
        )


def _effective(bins: Bins) -> Floats:
    assert bins.applied_stats is not None
    if bins.row_weights is None:
        return bins.applied_stats
    return bins.applied_stats / stat_divisors(bins.row_weights, continuous=bins.continuous)


def _expanded(
    homes: Homes, terms: list[Floats], family: Family, n_jobs: int | None, part: _Coded
) -> Floats:
    codes = _at_homes(part.codes, homes)
    work = effort(n_jobs, len(codes) * len(codes[0]))
    return kernels.expand_joint(codes, terms, family.for_kernel, part.weights, work)
