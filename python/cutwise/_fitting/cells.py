"""A column's cells, which the joint model joins into bins, or lays fuzzy sets over."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from cutwise._bins import edits
from cutwise._bins.base import Bins, kinds_of, stats_fields
from cutwise._bins.codes import codes_in_turn
from cutwise._bins.groups import Groups, in_label_order
from cutwise._bins.partition import Partition
from cutwise._bins.sets import TriangularSets
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._fitting.plan import Plan
from cutwise._sources.base import Total
from cutwise._types import Codes, Floats, Kind, Label, Spec

# Cuts fall between these cells, which one byte can number.
CELLS: Spec = {"method": "frequency", "n_bins": 64, "count": "rows"}
LEVELS: Spec = {"method": "levels"}
MAX_CELLS = 10_000
_ROWS_PER_CELL, _MAX_FINE_CELLS = 50, 240

# The bin of each ordinary cell.
Members = NDArray[np.intp]
_T = TypeVar("_T")


def cell_spec(limits: Mapping[str, Any]) -> Spec:
    """Where a small bin is allowed, the two outer cells are halved four times."""
    return CELLS | {"tails": 4} if limits.get("yields") else CELLS


def with_fine_cells(plan: Plan, n_rows: float) -> Plan:
    """With as many more cells as the rows allow."""
    n_cells = int(min(max(n_rows / _ROWS_PER_CELL * (1 + 1e-9), CELLS["n_bins"]), _MAX_FINE_CELLS))
    recipes = []
    for recipe in plan.recipes:
        is_cells = recipe.setup.joint and recipe.spec["method"] == CELLS["method"]
        recipes.append(
            recipe._replace(spec=recipe.spec | {"n_bins": n_cells}) if is_cells else recipe
        )
    return plan._replace(recipes=recipes)


def cells_of(cells: Mapping[str, Bins], table: Table, n_jobs: int | None) -> list[Codes]:
    """Each row's cell in each column."""
    for name, bins in cells.items():
        if bins.n_bins > MAX_CELLS:
            raise ValueError(
                f"column {name!r} has more than the {MAX_CELLS:,} bins of a joint model"
            )
    codes = codes_in_turn(list(cells.items()), table.by_name, n_jobs)
    return list(map(np.ascontiguousarray, codes))


def first_of(partitions: Mapping[str, Bins]) -> Bins:
    """All bins of one model record the same target."""
    return next(iter(partitions.values()))


def total_over(
    cells: Mapping[str, Bins], function: Callable[[Table, Target], _T], span: str | None = None
) -> Total[_T]:
    """A pass over these columns and that of any spans, with the target that the bins counted."""
    extra: dict[str, Kind] = {} if span is None else {span: "number"}
    return Total(kinds_of(cells) | extra, Reading.of(first_of(cells).outcome), function)


def joined_cells(cells: Bins, members: Members) -> Bins:
    if cells.n_bins == 1:
        return cells
    if isinstance(cells, Groups):
        groups: list[list[Any]] = [[] for _ in range(members.max() + 1)]
        for levels, code in zip(cells.groups, members.tolist(), strict=True):
            groups[code] += levels
        sizes = zip(cells.groups, cells.known_counts("a group").sum(axis=1).tolist(), strict=False)
        weights = {level: weight / len(levels) for levels, weight in sizes for level in levels}
        listed = groups if cells.ordered else [in_label_order(group, weights) for group in groups]
        return edits.with_groups(cells, listed, [-1] * len(groups))
    assert isinstance(cells, Partition)
    kept = np.flatnonzero(np.diff(members))
    keys = cells.keys_of(cells.cuts)[kept].tolist()
    if cells.names or cells.merged or cells.sets:
        return edits.with_cuts(cells, keys, kept.tolist())
    # Only the counts need to be carried over, and a model does this for every term.
    homes = kept.searchsorted(np.arange(cells.n_bins)).tolist()
    stats = cells.joined_stats(homes, len(kept) + 1)
    return cells.with_derived(cuts=cells.values_of(keys), terms=None, **stats)


def members_of(cells: Bins, bins: Bins) -> Members:
    """The bins must be unions of the cells, or else count each cell where it begins."""
    if isinstance(cells, Groups) and isinstance(bins, Groups):
        return np.array([max(bins.home_of(levels), 0) for levels in cells.groups], np.intp)
    assert isinstance(cells, Partition)
    return np.append(0, cells.keys_of(bins.cuts).searchsorted(cells.keys_of(cells.cuts), "right"))


def homes_of(bins: Bins, members: Members) -> NDArray[np.intp]:
    """The cell that each code of the cells counts in.

    Missing and special values that join a bin go to its middle cell, and a pool to one cell.
    """
    n_cells, hosts = len(members), bins.applied_codes[bins.n_bins :]
    homes = np.concatenate([np.arange(n_cells), hosts + (n_cells - bins.n_bins)])
    for host in np.unique(hosts[hosts < bins.n_bins]):
        inside = np.flatnonzero(members == host)
        homes[n_cells:][hosts == host] = inside[len(inside) // 2] if len(inside) else 0
    return homes


def split_by(bins: Bins, others: Iterable[Bins]) -> Bins:
    """Cells without counts, of which these bins and all the others are unions."""
    plain: dict[str, Any] = stats_fields(None, bins.continuous) | {"terms": None, "sets": None}
    plain |= {"names": None, "merged": None, "merges_missing": False}
    if isinstance(bins, Groups):
        homes = [other.code_of_level for other in (bins, *others) if isinstance(other, Groups)]
        cells: dict[tuple[int | None, ...], list[Label]] = {}
        for level in (level for group in bins.groups for level in group):
            cells.setdefault(tuple(home.get(level) for home in homes), []).append(level)
        groups = tuple(map(tuple, cells.values())) or ((),)
        return replace(bins, groups=groups, unseen="bin", **plain)
    assert isinstance(bins, Partition)
    crisp = [bins.keys_of(other.cuts) for other in (bins, *others) if other.sets is None]
    return replace(bins, cuts=bins.values_of(np.unique(np.concatenate(crisp)).tolist()), **plain)


# Fuzzy sets.


def ranges_of(cells: Bins, column: Any, codes: Codes, weights: Floats | None) -> Floats:
    """The least finite value in each ordinary cell, and the greatest, negated."""
    counts = (codes < cells.n_bins) & np.isfinite(column)
    if weights is not None:
        counts &= weights > 0
    ranges, values = np.full((2, cells.n_bins), np.inf), column[counts].astype(float)
    np.minimum.at(ranges[0], codes[counts], values)
    np.minimum.at(ranges[1], codes[counts], -values)
    return ranges


def positions_of(cells: Bins, ranges: Floats) -> list[float] | None:
    """A round number near the middle of each cell's rows, or None if they do not increase."""
    assert isinstance(cells, Partition)
    lows, highs, cuts = ranges[0].tolist(), (-ranges[1]).tolist(), cells.cuts.tolist()
    if len(cuts) > 1:
        # An outer cell may hold outliers. In a usual tail, half its rows are as near as this.
        lows[0] = max(lows[0], highs[0] - 2 * (cuts[1] - cuts[0]))
        highs[-1] = min(highs[-1], lows[-1] + 2 * (cuts[-1] - cuts[-2]))
    edges = [math.nextafter(cuts[0], -math.inf), *cuts, cuts[-1]]
    positions = []
    for low, high, (start, end) in zip(lows, highs, pairwise(edges), strict=True):
        positions.append(_round_middle(low, high) if low <= high else min(start / 2 + end / 2, end))
    if cells.float32:
        positions = [float(cells.text_of(position)) for position in positions]
    return positions if all(low < high for low, high in pairwise(positions)) else None


def _round_middle(low: float, high: float) -> float:
    """The shortest number in the middle half of a range, or a whole one between whole ends."""
    middle, reach = low / 2 + high / 2, high / 4 - low / 4
    if low.is_integer() and high.is_integer():
        reach = max(reach, 0.5)
    if low == high or abs(middle) <= reach:
        return low if low == high else 0.0
    shortened = (float(f"{middle:.{digits}e}") for digits in range(17))
    return next((number for number in shortened if abs(number - middle) <= reach), middle)


def with_sets(cells: Bins, peaks: Floats) -> Bins:
    """Triangles with these peaks, or one bin for one peak. Their counts are only rough."""
    if len(peaks) == 1:
        return joined_cells(cells, np.zeros(cells.n_bins, np.intp))
    crossings = []
    for low, high in pairwise(peaks.tolist()):
        middle = float(f"{low / 2 + high / 2:.15g}")
        crossings.append(middle if low < middle <= high else high)
    homes = np.searchsorted(crossings, np.append(-np.inf, cells.cuts), "right")
    stats = cells.joined_stats(homes.tolist(), len(peaks))
    sets = TriangularSets(tuple(peaks.tolist()))
    return replace(cells, cuts=np.array(crossings), sets=sets, names=None, merged=None, **stats)
