"""Columns that rise across the bins in turn, so that a linear model on them is a broken line."""

from itertools import accumulate, pairwise
from operator import add
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._data.columns import read_array
from cutwise._encodings.formulas import Choice, Formulas
from cutwise._encodings.indicators import Wide
from cutwise._encodings.memberships import Memberships
from cutwise._types import Codes, Column, Effort, Floats


class Ramps(Wide):
    """A crisp bin's column is 0 below it, 1 above it, and linear within.

    A fuzzy set's column is the sum of the memberships of the sets above it, so the last set has
    none. Groups of levels give indicators.
    """

    name = "ramp"

    def n_bin_columns(self, bins: Bins) -> int:
        return bins.n_bins if bins.sets is None else max(bins.n_bins - 1, 1)

    def fill_bins(
        self, bins: Bins, column: Column, codes: Codes, out: Floats, effort: Effort
    ) -> None:
        if not isinstance(bins, Partition):
            super().fill_bins(bins, column, codes, out, effort)
        elif bins.sets is not None:
            degrees = np.zeros((len(out), bins.n_bins), order="F")
            Memberships(self.missing).fill_bins(bins, column, codes, degrees, effort)
            np.cumsum(degrees[:, :0:-1], axis=1, out=out[:, : bins.n_bins - 1][:, ::-1])
        else:
            x = bins.measured(column).astype(np.float64, copy=False)
            for code, ((low, high), ramp) in enumerate(zip(_spans(bins), out.T, strict=True)):
                if low == high:
                    ramp[:] = x >= low if code else x > low
                    continue
                # Halves keep the width of a bin between extreme floats finite.
                scale = 1.0 if np.isfinite(high - low) else 0.5
                np.clip(x, low, high, out=ramp)
                ramp *= scale
                ramp -= low * scale
                ramp /= high * scale - low * scale

    def merged_row(self, bins: Bins, code: int) -> Floats:
        if not isinstance(bins, Partition):
            return super().merged_row(bins, code)
        places = np.arange(self.n_bin_columns(bins))
        middle = 0.5 if bins.sets is None else 0.0
        return np.clip(code - places + middle, 0.0, 1.0)

    def bin_expressions(self, formulas: Formulas) -> list[Choice]:
        bins, number = formulas.bins, formulas.engine.number
        if not isinstance(bins, Partition):
            return super().bin_expressions(formulas)
        zero, one = number(0.0), number(1.0)
        if bins.sets is not None:
            memberships = Memberships(self.missing).bin_expressions(formulas)
            from_the_top = [degree for _, degree in memberships[:0:-1]]
            sums = [*accumulate(from_the_top, add)][::-1]
            return [([], total) for total in sums or [zero]]
        x = formulas.x
        choices: list[Choice] = []
        for code, (low, high) in enumerate(_spans(bins)):
            if not high - low < 1e300:
                raise ValueError(f"a bin of column {formulas.name!r} is too wide for an engine")
            width = number(high - low)
            # Adding the width first keeps PostgreSQL from an underflow, which it calls an error.
            rise = (x - number(low) + width - width) / width if low < high else zero
            ends = [(x <= number(low), zero), (number(high) <= x, one)]
            choices.append((ends[::-1] if code else ends, rise))
        return choices

    def decode(self, name: str, bins: Bins, block: Any) -> NDArray[Any]:
        if not isinstance(bins, Partition):
            return super().decode(name, bins, block)
        block = np.column_stack([read_array(column, f"column {name!r}") for column in block.T])
        ramps, others = np.hsplit(block, [self.n_bin_columns(bins)])
        if bins.sets is not None:
            steps = np.column_stack([np.ones(len(block)), ramps[:, : bins.n_bins - 1]])
            weights = -np.diff(steps, append=0.0)
        else:
            highest = np.maximum((ramps > 0).sum(axis=1) - 1, 0)
            weights = np.eye(bins.n_bins)[highest]
            weights[~np.isfinite(ramps[:, 0])] = np.nan
        weights[others.any(axis=1)] = 0.0
        values = Memberships(self.missing).decode(name, bins, np.hstack([weights, others]))
        if bins.sets is None and bins.kind == "number" and bins.value_range:
            # Within the training range, crisp ramps lose nothing.
            lows, highs = np.array(_spans(bins))[highest].T
            share = ramps[np.arange(len(block)), highest]
            values = np.where(weights.any(axis=1), lows * (1 - share) + highs * share, values)
        return values


def _spans(bins: Partition) -> list[tuple[float, float]]:
    """Each bin's ends. The training range closes the outer bins."""
    cuts = bins.measured(bins.keys_of(bins.cuts)).tolist()
    ends = bins.measured(bins.keys_of(bins.value_range or ())).tolist()
    known = [*cuts, *ends] or [0.0]
    return list(pairwise([min(known), *cuts, max(known)]))
