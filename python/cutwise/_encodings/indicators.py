"""One-hot columns, and what all encodings with a column per bin share."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cutwise._bins.base import Bins
from cutwise._bins.codes import compute_codes
from cutwise._data.columns import read_array
from cutwise._encodings.base import Coded, Encoding
from cutwise._encodings.engine import Expr
from cutwise._encodings.formulas import Choice, Formulas
from cutwise._sklearn import csr_type
from cutwise._types import Codes, Column, Effort, Floats

MAX_DENSE_VALUES = 10**10


class Wide(Encoding):
    """A column per bin, and then an indicator for each other code. By default all are 0 or 1."""

    is_wide = True
    dtype: ClassVar[np.dtype[Any]] = np.dtype(np.float64)

    @property
    def _gives_nan(self) -> bool:
        return self.missing == "propagate" and self.dtype.kind == "f"

    def fill_bins(
        self, bins: Bins, column: Column, codes: Codes, out: Floats, effort: Effort
    ) -> None:
        """Fills the bins' columns, which hold zeros. Rows outside the bins may get anything."""
        rows = np.flatnonzero(codes < bins.n_bins)
        out[rows, codes[rows]] = 1.0

    def bin_expressions(self, formulas: Formulas) -> list[Choice]:
        zero, one = formulas.engine.number(0.0), formulas.engine.number(1.0)
        return [formulas.in_bin(code, one, zero) for code in range(formulas.bins.n_bins)]

    def merged_row(self, bins: Bins, code: int) -> Floats:
        """What the bins' columns hold for a missing or special value that joins this bin."""
        return (np.arange(bins.n_bins) == code).astype(float)

    def centers(self, bins: Bins) -> Floats:
        return bins.representatives[: bins.n_bins]

    def encode(self, coded: Coded) -> Any:
        return self.table_columns(coded, None)

    def table_columns(self, coded: Coded, library: str | None) -> Floats:
        widths = [positions.max() + 1 for positions in coded.prepared]
        shape = (len(coded.codes), int(sum(widths)))
        if shape[0] * shape[1] > MAX_DENSE_VALUES:
            raise ValueError(
                f"encode={self.name!r} would give {shape[0]:,} × {shape[1]:,} values, above the "
                f"limit of {MAX_DENSE_VALUES:,}. Transform fewer rows at a time, or use fewer bins."
            )
        out = np.zeros(shape, self.dtype, order="F")
        blocks = np.hsplit(out, np.cumsum(widths)[:-1])
        inputs = zip(coded.partitions, coded.prepared, coded.columns, coded.codes.T, strict=True)
        for (bins, positions, column, codes), block in zip(inputs, blocks, strict=True):
            in_bins = block[:, : self.n_bin_columns(bins)]
            self.fill_bins(bins, column, codes, in_bins, coded.effort)
            if bins.has_merges and isinstance(column, np.ndarray):
                unmerged = compute_codes([bins.unmerged()], [column], np.uint32, coded.effort)
                is_aside = unmerged[:, 0] >= bins.n_bins
                for host in _host_bins(bins):
                    in_bins[is_aside & (codes == host)] = self.merged_row(bins, host)
            if len(rows := np.flatnonzero(codes >= bins.n_bins)):
                targets = positions[codes[rows]]
                block[rows] = 0.0
                block[rows[targets >= 0], targets[targets >= 0]] = 1.0
                if self._gives_nan:
                    block[codes == bins.n_bins] = np.nan
        return out

    def decode(self, name: str, bins: Bins, block: Any) -> NDArray[Any]:
        n_bins = bins.n_bins
        if not sparse.issparse(block):
            block = np.column_stack([read_array(column, f"column {name!r}") for column in block.T])
        if bins.kind != "number":
            # Levels and times cannot be averaged, so the strongest bin stands for the row.
            dense = np.nan_to_num(block.toarray() if sparse.issparse(block) else block)
            codes = np.array(self.shown_codes(bins))[dense.argmax(axis=1)]
            return bins.representatives[np.where(dense.any(axis=1), codes, n_bins)]
        # A row of zeros stands for a missing value, and 0/0 makes it NaN.
        with np.errstate(invalid="ignore", divide="ignore"):
            totals = block[:, :n_bins].sum(axis=1, dtype=float)
            out = (block[:, :n_bins] / totals[:, None]) @ self.centers(bins)
        out[totals == 0] = np.nan
        for position, code in enumerate(self.shown_codes(bins)[n_bins:], n_bins):
            is_shown = block[:, position : position + 1].sum(axis=1) > 0
            out[is_shown] = bins.representatives[code]
        return out

    def expressions(self, formulas: Formulas) -> list[Expr]:
        number, bins = formulas.engine.number, formulas.bins
        zero = number(0.0)
        in_bins = self.bin_expressions(formulas)
        expressions = []
        merged_rows = {host: self.merged_row(bins, host).tolist() for host in _host_bins(bins)}
        for shown in self.shown_codes(bins):
            results = [zero] * bins.n_codes
            results[shown] = number(1.0)
            choice: Choice = [], zero
            if shown < bins.n_bins:
                choice = in_bins[shown]
                for host, row in merged_rows.items():
                    results[host] = number(row[shown])
            if self._gives_nan:
                results[bins.n_bins] = number(np.nan)
            expressions.append(formulas.unless_aside(results, choice))
        return expressions


def _host_bins(bins: Bins) -> set[int]:
    """The bins that missing, special or unseen values join."""
    return {code for code in bins.applied_codes[bins.n_bins :].tolist() if code < bins.n_bins}


class DenseIndicators(Wide):
    name = "onehot-dense"
    sets: ClassVar[tuple[str | None, ...]] = (None,)

    def integer_type(self, code_type: np.dtype[Any]) -> np.dtype[Any]:
        return np.dtype(np.uint8)


class Indicators(DenseIndicators):
    """Sparse as an array, and dense in a table."""

    name = "onehot"

    def encode(self, coded: Coded) -> Any:
        widths = np.array([positions.max() + 1 for positions in coded.prepared])
        starts = np.cumsum(widths) - widths
        shape = (len(coded.codes), int(widths.sum()))
        targets = np.empty(coded.codes.shape, dtype=np.int32 if shape[1] < 2**31 else np.int64)
        for at, positions in enumerate(coded.prepared):
            targets[:, at] = np.where(positions < 0, -1, positions + starts[at])[coded.codes[:, at]]
        shown = targets >= 0
        row_starts = np.concatenate([[0], np.cumsum(shown.sum(axis=1))])
        out = sparse.csr_matrix((np.ones(row_starts[-1]), targets[shown], row_starts), shape=shape)
        if self.missing == "propagate" and not shown.all():
            places = np.repeat(np.arange(len(widths)), widths), np.arange(shape[1])
            spread = sparse.csr_matrix((np.full(shape[1], np.nan), places))
            is_missing = coded.codes == [bins.n_bins for bins in coded.partitions]
            out = out + sparse.csr_matrix(is_missing, dtype=float) @ spread
        return csr_type()(out)


class Items(DenseIndicators):
    """Fuzzy sets count by their crisp cuts. A value that stays missing has no item."""

    name = "items"
    sets = Encoding.sets
    dtype = np.dtype(np.bool_)

    def column_names(self, name: str, bins: Bins) -> list[str]:
        labels = bins.labels
        return [f"{name}={labels[code]}" for code in self.shown_codes(bins)]

    def integer_type(self, code_type: np.dtype[Any]) -> np.dtype[Any]:
        return self.dtype

    def expressions(self, formulas: Formulas) -> list[Expr]:
        one = formulas.engine.number(1.0)
        return [indicator == one for indicator in super().expressions(formulas)]
