"""One-hot columns, and what all encodings with a column per bin share."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cutwise._data.columns import read_array
from cutwise._encodings.base import Coded, Encoding
from cutwise._encodings.engine import Expr
from cutwise._encodings.formulas import Choice, Formulas
from cutwise._partition.bins import Bins
from cutwise._sklearn import csr_type
from cutwise._types import Codes, Column, Effort, Floats

MAX_DENSE_VALUES = 10**10


class Wide(Encoding):
    """A column per bin, and then an indicator for each other code. By default all are 0 or 1."""

    is_wide = True

    def fill_bins(
        self, partition: Bins, column: Column, codes: Codes, out: Floats, effort: Effort
    ) -> None:
        """Fills the bins' columns, which hold zeros. Rows outside the bins may get anything."""
        rows = np.flatnonzero(codes < partition.n_bins)
        out[rows, codes[rows]] = 1.0

    def bin_expressions(self, formulas: Formulas) -> list[Choice]:
        zero, one = formulas.engine.number(0.0), formulas.engine.number(1.0)
        return [formulas.in_bin(code, one, zero) for code in range(formulas.partition.n_bins)]

    def merged_row(self, partition: Bins) -> Floats:
        """What the bins' columns hold for a missing value that joins a bin."""
        return (np.arange(partition.n_bins) == partition._missing_code).astype(float)

    def centers(self, partition: Bins) -> Floats:
        return partition._representatives[: partition.n_bins]

    def prepare(self, name: str, partition: Bins) -> Any:
        return self.position_of_code(partition)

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
        out = np.zeros(shape, order="F")
        blocks = np.hsplit(out, np.cumsum(widths)[:-1])
        for partition, positions, column, codes, block in zip(
            *coded[:3], coded.codes.T, blocks, strict=True
        ):
            in_bins = block[:, : self.n_bin_columns(partition)]
            self.fill_bins(partition, column, codes, in_bins, coded.effort)
            if partition.merges_missing and isinstance(column, np.ndarray):
                in_bins[np.isnan(column)] = self.merged_row(partition)
            if len(rows := np.flatnonzero(codes >= partition.n_bins)):
                targets = positions[codes[rows]]
                block[rows] = 0.0
                block[rows[targets >= 0], targets[targets >= 0]] = 1.0
                if self.missing == "propagate":
                    block[codes == partition.n_bins] = np.nan
        return out

    def decode(self, name: str, partition: Bins, block: Any) -> NDArray[Any]:
        n_bins = partition.n_bins
        if not sparse.issparse(block):
            block = np.column_stack([read_array(column, f"column {name!r}") for column in block.T])
        if partition._kind != "number":
            # Levels and times cannot be averaged, so the strongest bin stands for the row.
            dense = np.nan_to_num(block.toarray() if sparse.issparse(block) else block)
            codes = np.array(self.shown_codes(partition))[dense.argmax(axis=1)]
            return partition._representatives[np.where(dense.any(axis=1), codes, n_bins)]
        # A row of zeros stands for a missing value, and 0/0 makes it NaN.
        with np.errstate(invalid="ignore", divide="ignore"):
            totals = block[:, :n_bins].sum(axis=1, dtype=float)
            out = (block[:, :n_bins] / totals[:, None]) @ self.centers(partition)
        out[totals == 0] = np.nan
        for position, code in enumerate(self.shown_codes(partition)[n_bins:], n_bins):
            is_shown = block[:, position : position + 1].sum(axis=1) > 0
            out[is_shown] = partition._representatives[code]
        return out

    def expressions(self, formulas: Formulas) -> list[Expr]:
        number, partition = formulas.engine.number, formulas.partition
        zero, in_bins, expressions = number(0.0), self.bin_expressions(formulas), []
        for shown in self.shown_codes(partition):
            results = [zero] * partition._n_codes
            results[shown] = number(1.0)
            if partition.merges_missing and shown < partition.n_bins:
                results[partition._missing_code] = number(self.merged_row(partition)[shown].item())
            if self.missing == "propagate":
                results[partition.n_bins] = number(np.nan)
            choice = in_bins[shown] if shown < partition.n_bins else ([], zero)
            expressions.append(formulas.unless_aside(results, choice))
        return expressions


class DenseIndicators(Wide):
    name = "onehot-dense"
    sets = (None,)

    def integer_type(self, code_type: np.dtype[Any]) -> np.dtype[Any]:
        return np.dtype(np.uint8)


class Indicators(DenseIndicators):
    """Sparse as an array, and dense in a table."""

    name = "onehot"

    def encode(self, coded: Coded) -> Any:
        widths = np.array([positions.max() + 1 for positions in coded.prepared])
        starts, shape = np.cumsum(widths) - widths, (len(coded.codes), int(widths.sum()))
        targets = np.empty(coded.codes.shape, dtype=np.int32 if shape[1] < 2**31 else np.int64)
        for at, own in enumerate(coded.prepared):
            targets[:, at] = np.where(own < 0, -1, own + starts[at])[coded.codes[:, at]]
        shown = targets >= 0
        row_starts = np.concatenate([[0], np.cumsum(shown.sum(axis=1))])
        out = sparse.csr_matrix((np.ones(row_starts[-1]), targets[shown], row_starts), shape=shape)
        if self.missing == "propagate" and not shown.all():
            places = np.repeat(np.arange(len(widths)), widths), np.arange(shape[1])
            spread = sparse.csr_matrix((np.full(shape[1], np.nan), places))
            is_missing = coded.codes == [partition.n_bins for partition in coded.partitions]
            out = out + sparse.csr_matrix(is_missing, dtype=float) @ spread
        return csr_type()(out)
