"""A sparse matrix as a source. A few weighted rows stand for all the zeros of a column."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._data.kinds import read_values
from cutwise._data.schema import Schema
from cutwise._data.table import Input, SparseInput, Table
from cutwise._data.target import Target, read_target
from cutwise._fitting import engine
from cutwise._fitting.plan import Fitted, Plan
from cutwise._fitting.rows import fit_rows
from cutwise._fitting.source import Source
from cutwise._fitting.tallies import Survey, Tally
from cutwise._types import Floats

# What the zeros hold is the whole less what the entries hold. A smaller share has lost its digits.
_MIN_SHARE = 1e-4
# The most that a survey takes.
_MAX_CELLS = 10**8
_BLOCK_VALUES = 2**22


def fit_any(plan: Plan, given: Input, y: Any, sample_weight: Any) -> Fitted:
    """The fit on rows in memory, dense or sparse. A user's own code gets dense columns."""
    if not isinstance(given, SparseInput) or any(recipe.own_fit for _, recipe in plan.groups):
        return fit_rows(plan, given, y, sample_weight)

    def read(survey: Any) -> Any:
        return tally_sparse(survey, plan.schema, given, y, sample_weight)

    return Source(read, _MAX_CELLS, gathers="always").fit(plan)


def tally_sparse(
    survey: Any, schema: Schema, given: SparseInput, y: Any, sample_weight: Any
) -> Any:
    target = read_target(*schema.roles(given, y, sample_weight), given.n_rows, survey.reading)
    if not target.n_weighted:
        return None
    if isinstance(survey, Survey):
        return _tally(survey, schema, given, target)
    return engine.merged_in_turn(survey.merge, _by_block(survey, schema, given, target))


def _by_block(survey: Any, schema: Schema, given: SparseInput, target: Target) -> Any:
    """A method that reads several columns at once gets a few dense rows at a time."""
    by_row, size = given.native.tocsr(), max(_BLOCK_VALUES // len(schema.names), 1000)
    labels = np.array(target.classes, dtype=object)
    for start in range(0, given.n_rows, size):
        rows = slice(start, start + size)
        y, weights = (None if own is None else own[rows] for own in (target.values, target.weights))
        y = y if target.codes is None else labels[target.codes[rows]]
        yield survey.tally_part(schema, Input(by_row[rows].toarray(order="F")), y, weights)


def _tally(survey: Survey, schema: Schema, given: SparseInput, target: Target) -> Tally:
    whole = _Whole(target)
    columns: dict[str, Any] = {}
    for name, task in survey.tasks.items():
        position, what = schema.positions[name], f"column {name!r}"
        rows, entries = given.stored(position)
        # A refusal names the row, which only the dense column knows.
        is_refused = task.refuses_missing and np.isnan(entries).any()
        own = None if is_refused or 2 * len(rows) > given.n_rows else whole.with_zeros(rows)
        if own is None:
            own, entries = target, given.unchanged(position)
        else:
            assert own.weights is not None
            entries = np.append(entries, np.zeros(len(own.weights) - len(rows), entries.dtype))
        table = Table([name], [read_values(entries, task.kind, what)])
        columns |= survey._replace(tasks={name: task}).tally_columns(table, own)
    return survey.whole(columns, target)


class _Whole:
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
        return np.array([np.bincount(values, own, width) for own in (weights, weights > 0)], float)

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
