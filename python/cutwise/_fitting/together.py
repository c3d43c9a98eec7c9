"""Chi2 and Hartemink's method, which join each column's cells in view of the other columns.

Each takes one more pass over the rows, wherever those are.
"""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.base import Bins, kinds_of
from cutwise._bins.codes import codes_of
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._fitting.cells import joined_cells, total_over
from cutwise._fitting.plan import Plan
from cutwise._kernels import effort, kernels
from cutwise._messages import called
from cutwise._sources.base import Measure, Source
from cutwise._types import Floats, Kind, Spec

# Pair tables of 400 MB.
MAX_PAIRED_CELLS = 7000
# Codes of 4 GB.
MAX_GATHERED_VALUES = 10**9

# The bin of each cell, in each column.
_Members = Sequence[NDArray[np.integer[Any]]]


def joined_together(plan: Plan, found: Mapping[str, Bins], source: Source) -> Mapping[str, Bins]:
    """``found``, with bins in place of the cells of such methods' columns."""
    specs_by_method: dict[str, dict[str, Spec]] = defaultdict(dict)
    for recipe in plan.recipes:
        if (spec := recipe.together) is not None:
            specs_by_method[spec["method"]] |= dict.fromkeys(recipe.names, spec)
    if not specs_by_method:
        return found
    if "chi2" in specs_by_method and source.gathers == "never":
        raise ValueError(
            '"chi2" compares whole rows, and this engine sends none to the driver. Fit it on a '
            'sample in memory, or use "chimerge".'
        )
    partitions = dict(found)
    for method, specs in specs_by_method.items():
        # The result depends on the order of the columns, which must be the table's.
        cells = {name: found[name] for name in plan.schema.names if name in specs}
        join = _by_consistency if method == "chi2" else _by_information
        for name, members in zip(cells, join(cells, specs, source, plan.n_jobs), strict=True):
            partitions[name] = joined_cells(cells[name], members.astype(np.intp))
    return partitions


def _codes(name: str, cells: Bins, values: Any) -> NDArray[np.unsignedinteger[Any]]:
    """An infinite value takes no part in the fit, so here it counts as missing."""
    codes = codes_of(cells, values, name)
    if cells.kind == "number":
        codes[np.isinf(values) & (codes < cells.n_bins)] = cells.n_bins
    return codes


def _by_information(
    cells: Mapping[str, Bins], specs: Mapping[str, Spec], source: Source, n_jobs: int | None
) -> _Members:
    sizes = [bins.n_bins for bins in cells.values()]
    if sum(sizes) > MAX_PAIRED_CELLS:
        raise ValueError(
            f'"hartemink" would start from {sum(sizes):,} bins in {len(sizes):,} columns, above '
            f"the limit of {MAX_PAIRED_CELLS:,}. Lower {called.initial_bins}, or bin fewer columns."
        )
    tables = source.run(total_over(cells, partial(_pair_tables, cells, n_jobs)))
    n_bins = [specs[name]["n_bins"] for name in cells]
    return kernels.join_by_information(tables, sizes, n_bins, effort(1, 0))


def _pair_tables(
    cells: Mapping[str, Bins], n_jobs: int | None, table: Table, target: Target
) -> Floats:
    codes = [
        np.minimum(_codes(name, cells[name], values), cells[name].n_bins).astype(np.uint8)
        for name, values in zip(*table, strict=True)
    ]
    sizes = [bins.n_bins for bins in cells.values()]
    return kernels.pair_tables(codes, sizes, target.weights, effort(n_jobs, table.size))


class _CodedRows(NamedTuple):
    # A row for each column.
    codes: NDArray[np.uint32]
    labels: Any
    weights: Floats | None


@dataclass(frozen=True)
class _RowCodes(Measure[list[_CodedRows]]):
    """The measure that keeps every row, as its class, weight and cell in each column."""

    kinds: Mapping[str, Kind]
    reading: Reading
    cells: Mapping[str, Bins]

    def of_rows(self, table: Table, target: Target) -> list[_CodedRows]:
        _check_gathered(table.size)
        codes = np.empty((len(table.names), table.n_rows), np.uint32)
        for row, name, values in zip(codes, *table, strict=True):
            row[:] = _codes(name, self.cells[name], values)
        row_weights = next(iter(self.cells.values())).row_weights
        return [_CodedRows(codes, target.codes, target.effective(row_weights).weights)]

    def merge(self, parts: Sequence[list[_CodedRows]]) -> list[_CodedRows]:
        gathered = [rows for part in parts for rows in part]
        _check_gathered(sum(part.codes.size for part in gathered))
        return gathered


def _check_gathered(n_values: int) -> None:
    if n_values > MAX_GATHERED_VALUES:
        raise ValueError(
            f'"chi2" holds four bytes for each value, and the table has more than the limit of '
            f'{MAX_GATHERED_VALUES:,} values. Fit it on a sample, or use "chimerge".'
        )


def _by_consistency(
    cells: Mapping[str, Bins], specs: Mapping[str, Spec], source: Source, n_jobs: int | None
) -> _Members:
    shared: list[float] = []
    for key in ("max_inconsistency", "min_expected"):
        if len(given := {spec[key] for spec in specs.values()}) > 1:
            raise ValueError(f'the columns of "chi2" share one {key}, but have {sorted(given)}')
        shared += given
    outcome = next(iter(cells.values())).outcome
    parts = source.run(_RowCodes(kinds_of(cells), Reading.of(outcome), cells))
    codes, labels, weights = (
        pieces[0] if len(pieces) == 1 or pieces[0] is None else np.concatenate(pieces, axis=-1)
        for pieces in zip(*parts, strict=True)
    )
    columns = list(zip(codes, [bins.n_bins for bins in cells.values()], strict=True))
    rows = labels, outcome.width, weights
    work = effort(n_jobs, codes.size)
    return kernels.join_by_consistency(columns, rows, shared[0], shared[1], work)
