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
        self, partition: Bins, column: Column, codes: Codes, out: Floats, effort: Effort
    ) -> None:
        """Fills the bins' columns, which hold zeros. Rows outside the bins may get anything."""
        rows = np.flatnonzero(codes < partition.n_bins)
        out[rows, codes[rows]] = 1.0

    def bin_expressions(self, formulas: Formulas) -> list[Choice]:
        zero, one = formulas.engine.number(0.0), formulas.engine.number(1.0)
        return [formulas.in_bin(code, one, zero) for code in range(formulas.partition.n_bins)]

    def merged_row(self, partition: Bins, code: int) -> Floats:
        """What the bins' columns hold for a missing or special value that joins this bin."""
        return (np.arange(partition.n_bins) == code).astype(float)

    def centers(self, partition: Bins) -> Floats:
        return partition.representatives[: partition.n_bins]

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
        out = np.zeros(shape, self.dtype, order="F")
        blocks = np.hsplit(out, np.cumsum(widths)[:-1])
        for partition, positions, column, codes, block in zip(
            *coded[:3], coded.codes.T, blocks, strict=True
        ):
            in_bins = block[:, : self.n_bin_columns(partition)]
            self.fill_bins(partition, column, codes, in_bins, coded.effort)
            if partition.has_merges and isinstance(column, np.ndarray):
                own = compute_codes([partition.unmerged()], [column], np.uint32, coded.effort)
                is_aside = own[:, 0] >= partition.n_bins
                for host in _host_bins(partition):
                    in_bins[is_aside & (codes == host)] = self.merged_row(partition, host)
            if len(rows := np.flatnonzero(codes >= partition.n_bins)):
                targets = positions[codes[rows]]
                block[rows] = 0.0
                block[rows[targets >= 0], targets[targets >= 0]] = 1.0
                if self._gives_nan:
                    block[codes == partition.n_bins] = np.nan
        return out

    def decode(self, name: str, partition: Bins, block: Any) -> NDArray[Any]:
        n_bins = partition.n_bins
        if not sparse.issparse(block):
            block = np.column_stack([read_array(column, f"column {name!r}") for column in block.T])
        if partition.kind != "number":
            # Levels and times cannot be averaged, so the strongest bin stands for the row.
            dense = np.nan_to_num(block.toarray() if sparse.issparse(block) else block)
            codes = np.array(self.shown_codes(partition))[dense.argmax(axis=1)]
            return partition.representatives[np.where(dense.any(axis=1), codes, n_bins)]
        # A row of zeros stands for a missing value, and 0/0 makes it NaN.
        with np.errstate(invalid="ignore", divide="ignore"):
            totals = block[:, :n_bins].sum(axis=1, dtype=float)
            out = (block[:, :n_bins] / totals[:, None]) @ self.centers(partition)
        out[totals == 0] = np.nan
        for position, code in enumerate(self.shown_codes(partition)[n_bins:], n_bins):
            is_shown = block[:, position : position + 1].sum(axis=1) > 0
            out[is_shown] = partition.representatives[code]
        return out

    def expressions(self, formulas: Formulas) -> list[Expr]:
        number, partition = formulas.engine.number, formulas.partition
        zero, in_bins, expressions = number(0.0), self.bin_expressions(formulas), []
        merged_rows = {
            host: self.merged_row(partition, host).tolist() for host in _host_bins(partition)
        }
        for shown in self.shown_codes(partition):
            results = [zero] * partition.n_codes
            results[shown] = number(1.0)
            for host, row in merged_rows.items() if shown < partition.n_bins else ():
                results[host] = number(row[shown])
            if self._gives_nan:
                results[partition.n_bins] = number(np.nan)
            choice = in_bins[shown] if shown < partition.n_bins else ([], zero)
            expressions.append(formulas.unless_aside(results, choice))
        return expressions


def _host_bins(partition: Bins) -> set[int]:
    """The bins that missing, special or unseen values join."""
    n_bins = partition.n_bins
    return {code for code in partition.applied_codes[n_bins:].tolist() if code < n_bins}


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


class Items(DenseIndicators):
    """Fuzzy sets count by their crisp cuts. A value that stays missing has no item."""

    name = "items"
    sets = Encoding.sets
    dtype = np.dtype(np.bool_)

    def column_names(self, name: str, partition: Bins) -> list[str]:
        labels = partition.labels
        return [f"{name}={labels[code]}" for code in self.shown_codes(partition)]

    def integer_type(self, code_type: np.dtype[Any]) -> np.dtype[Any]:
        return self.dtype

    def expressions(self, formulas: Formulas) -> list[Expr]:
        one = formulas.engine.number(1.0)
        return [indicator == one for indicator in super().expressions(formulas)]
