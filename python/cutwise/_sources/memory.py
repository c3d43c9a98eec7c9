"""Rows in memory: a table or a dense array as one part, and a sparse matrix column by column."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from copy import copy
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from cutwise import _parameters as check
from cutwise._data.kinds import Values, read_values
from cutwise._data.schema import role_labels, role_values
from cutwise._data.survival import Survival
from cutwise._data.table import Input, SparseInput, Table, as_one_column
from cutwise._data.target import Reading, Target, read_target
from cutwise._sources.base import ColumnMeasure, Measured, Part, Pass, Source, kind_of_extra
from cutwise._types import Floats, Kind

# What the zeros hold is the whole less what the entries hold. A smaller share has lost its digits.
_MIN_SHARE = 1e-4
_BLOCK_VALUES = 2**22


class RowsInMemory(Source):
    """Its head has all the rows. A column is converted once, however many passes read it."""

    is_whole = True
    has_rows_in_head = True
    gathers = "always"

    def __init__(self, X: Any, *, only: str | None = None) -> None:
        """``only`` is the name of the one column, if ``X`` has no other."""
        super().__init__(self._input(X))
        self._tables: list[tuple[Mapping[str, Kind], Table]] = []
        if only is not None:
            self._aliases[only], self.is_one_column = 0, True

    @staticmethod
    def _input(X: Any) -> Input:
        return Input(X)

    def set_roles(self, y: Any, weights: Any) -> None:
        role_labels(self.head, y, weights)
        self.y, self.weights, self.n_rows, self._targets = y, weights, None, {}

    def with_roles(self, y: Any, weights: Any) -> Self:
        """The same columns, with another target or other weights."""
        other = copy(self)
        other.set_roles(y, weights)
        return other

    def extra_column(
        self, parameter: str, given: Any, kind: Kind | None = None
    ) -> tuple[str, Kind]:
        if isinstance(given, str):
            self.head.series(given)
            return super().extra_column(parameter, given, kind)
        if (column := as_one_column(given)) is None:
            wanted = "the name of a column, or a value per row"
            raise TypeError(check.refusal(parameter, wanted, given))
        values = Input(column)
        if values.n_rows != self.head.n_rows:
            raise ValueError(
                f"{parameter} has {values.n_rows:,} values, but X has {self.head.n_rows:,} rows"
            )
        name, kind = self.free_name(parameter), kind or kind_of_extra(values, 0)
        self._tables.append(({name: kind}, values.table([0], {name: kind})))
        return name, kind

    def parts(self, kinds: Mapping[str, Kind], reading: Reading) -> Iterator[Part]:
        yield Part(self._table(kinds), *self._role_values())

    def _role_values(self) -> tuple[Any, Any]:
        y, weights = role_values(self.head, self.y, self.weights)
        if self.time is not None and y is not None:
            y = Survival(role_values(self.head, self.time, None)[0], y)
        return y, weights

    def _table(self, kinds: Mapping[str, Kind]) -> Table:
        if not self._tables:
            return self._read(kinds)
        known: dict[tuple[str, Kind], Values] = {}
        for read_as, table in self._tables:
            if read_as == kinds and list(read_as) == list(kinds):
                return table
            known.update(zip(read_as.items(), table.columns, strict=True))
        if unread := {name: kind for name, kind in kinds.items() if (name, kind) not in known}:
            known.update(zip(unread.items(), self._read(unread).columns, strict=True))
        return Table(list(kinds), [known[key] for key in kinds.items()])

    def _read(self, kinds: Mapping[str, Kind]) -> Table:
        table = self.head.table(self.positions(list(kinds)), kinds)
        self._tables.append((kinds, table))
        return table


class SparseRows(RowsInMemory):
    """Only a few rows or one column are ever dense."""

    is_whole = False
    # Its summaries are exact.
    max_cells = 10**8
    head: SparseInput

    def __init__(self, X: Any) -> None:
        super().__init__(X)
        # The columns of numbers that came beside the matrix.
        self._extras: dict[str, Any] = {}

    @staticmethod
    def accepts(X: Any) -> bool:
        return issparse(X)

    @staticmethod
    def _input(X: Any) -> Input:
        return SparseInput(X)

    def measured(self, task: Pass) -> Measured | None:
        measure, n_rows = task.measure, self.head.n_rows
        target = read_target(*self._role_values(), n_rows, task.reading)
        if not target.n_weighted:
            return None
        if isinstance(measure, ColumnMeasure):
            columns = self._by_column(measure, target)
            return Measured(measure.whole(columns, target), target.n_weighted)
        whole = None
        for rows, table in self._blocks(measure.kinds):
            whole = task.merge(whole, task.of_rows(table, target.of_rows(rows, table.n_rows)))
        return whole

    def _blocks(self, kinds: Mapping[str, Kind]) -> Iterator[tuple[slice, Table]]:
        stored = {name: kind for name, kind in kinds.items() if name not in self._extras}
        by_row = self.head.native[:, list(self.positions(list(stored)))].tocsr()
        size = max(_BLOCK_VALUES // len(kinds), 1000)
        for start in range(0, self.head.n_rows, size):
            rows = slice(start, start + size)
            block = Input(by_row[rows].toarray(order="F")).table(range(len(stored)), stored)
            columns = {name: values[rows] for name, values in self._extras.items()} | block.by_name
            yield rows, Table(list(kinds), [columns[name] for name in kinds])

    def extra_column(
        self, parameter: str, given: Any, kind: Kind | None = None
    ) -> tuple[str, Kind]:
        if kind != "number":
            raise TypeError(f"{parameter} needs a dense X. Convert it with X.toarray().")
        name, kind = super().extra_column(parameter, given, kind)
        self._extras[name] = self._table({name: kind}).columns[0]
        return name, kind

    def _by_column(self, measure: ColumnMeasure[Any], target: Target) -> dict[str, Any]:
        """A few weighted rows stand for all the zeros of a column."""
        sums = _TargetSums(target)
        found: dict[str, Any] = {}
        positions = self.positions(list(measure.kinds))
        for (name, kind), position in zip(measure.kinds.items(), positions, strict=True):
            alone, (rows, entries) = measure.only([name]), self.head.stored(position)
            few = sums.with_zeros(rows) if 2 * len(rows) <= self.head.n_rows else None
            if few is not None and few.weights is not None:
                entries = np.append(entries, np.zeros(len(few.weights) - len(rows), entries.dtype))
                # A refusal names the row, which only the dense column knows.
                with suppress(ValueError):
                    values = read_values(entries, kind, f"column {name!r}")
                    found |= alone.of_columns(Table([name], [values]), few)
            if name not in found:
                found |= alone.of_columns(self.head.table([position], {name: kind}), target)
        return found


class _TargetSums:
    """The target's sums over all rows."""

    def __init__(self, target: Target) -> None:
        self.target = target
        if target.outcome.continuous:
            amounts: Any = target.values
            first = amounts[0 if target.weights is None else target.weights.argmax()]
            self.origin = first + np.average(amounts - first, weights=target.weights)
        self.sums = self._sums(target.values, target.weights)

    def _sums(self, values: Any, weights: Floats | None) -> Floats:
        """For each class its weight and its rows, or the amounts' weight and two moments."""
        if values is None:
            values = np.zeros(self.target.n_weighted if weights is None else len(weights), np.uint8)
        weights = np.ones(len(values)) if weights is None else weights
        if self.target.outcome.continuous:
            centred = values - self.origin
            return np.array([weights.sum(), weights @ centred, weights @ centred**2])
        width = self.target.outcome.width
        return np.array(
            [np.bincount(values, counted, width) for counted in (weights, weights > 0)], float
        )

    def with_zeros(self, rows: NDArray[Any]) -> Target | None:
        """The target of these rows, and then of some that equal all the others together."""
        target = self.target
        values = None if target.values is None else target.values[rows]
        weights = np.ones(len(rows)) if target.weights is None else target.weights[rows]
        rest = self.sums - self._sums(values, weights)
        if target.outcome.continuous:
            if rest[0] < _MIN_SHARE * self.sums[0]:
                return None
            mean = rest[1] / rest[0]
            if (squares := rest[2] - rest[1] * mean) < _MIN_SHARE * self.sums[2]:
                return None
            more = self.origin + mean + np.sqrt(squares / rest[0]) * np.array([-1, 1])
            heavy = np.full(2, rest[0] / 2)
        else:
            more = np.flatnonzero(rest[1]).astype(np.uint16)
            heavy = rest[0, more]
            if (heavy < _MIN_SHARE * self.sums[0, more]).any():
                return None
        values = None if values is None else np.append(values, more)
        return target._replace(values=values, weights=np.append(weights, heavy))
