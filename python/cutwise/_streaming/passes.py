"""Reads rows that can be read again until no cell of several values is heavy."""

import math
from collections.abc import Callable

import numpy as np

from cutwise._streaming.tally import Survey, Tally, Zone

MAX_COARSENESS = 0.001
# With this many, a pass resolves at least 6 of a value's 64 bits, which bounds the passes.
_MIN_ZONE_CELLS = 64


def fine_tally(read: Callable[[Survey], Tally | None], survey: Survey) -> Tally:
    """``read`` makes one pass over all rows."""
    tally = read(survey)
    if tally is None:
        raise ValueError("there are no rows with a weight above zero, so there is nothing to fit")
    while heavy := _heavy_cells(tally, survey.max_cells):
        zones = {name: tuple(cells.values()) for name, cells in heavy.items()}
        tally = _split_cells(tally, heavy, read(survey._replace(zones=zones)))
    return tally


def _heavy_cells(tally: Tally, max_cells: int) -> dict[str, dict[int, Zone]]:
    """A column's heavy cells share a second allowance of cells, by their weight."""
    heavy: dict[str, dict[int, Zone]] = {}
    for name, column in tally.columns.items():
        (summary,) = column.summaries
        shares = summary.coarse_shares
        for cell in np.flatnonzero(shares > MAX_COARSENESS).tolist():
            # A power of two keeps rounding in the sums of weights from changing the number.
            room = max(_MIN_ZONE_CELLS, 2 ** round(math.log2(shares[cell] * max_cells)))
            heavy.setdefault(name, {})[cell] = Zone(summary.lows[cell], summary.highs[cell], room)
    return heavy


def _split_cells(tally: Tally, heavy: dict[str, dict[int, Zone]], finer: Tally | None) -> Tally:
    if finer is None or (finer.n_weighted, finer.classes) != (tally.n_weighted, tally.classes):
        raise _changed()
    columns = dict(tally.columns)
    for name, zones in heavy.items():
        (summary,), cells = columns[name].summaries, list(zones)
        pieces = finer.columns[name].summaries
        weights = [piece.weights.sum() for piece in pieces]
        if not np.allclose(weights, summary.cell_weights[cells], rtol=1e-6, atol=0):
            raise _changed()
        columns[name] = columns[name]._replace(summaries=(summary.with_cells_split(cells, pieces),))
    return tally._replace(columns=columns)


def _changed() -> ValueError:
    return ValueError(
        "the rows changed between two passes over them. Fit on data that stays the same: "
        "finish writing the files, or persist the collection."
    )
