"""The columns of any source that repeat a model's amounts, or its exposures or times."""

from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cutwise._data.schema import FIRST_THEN_ALL, MIN_ROWS_OF_COPY, ROUNDING
from cutwise._data.table import Table
from cutwise._data.target import Reading, Target
from cutwise._sources.base import Source, Total
from cutwise._types import Floats, Kind

# The least and the greatest of some numbers.
Range = tuple[float, float]


class _Factors(NamedTuple):
    """How the columns relate to the values of one role."""

    values: Range
    # Of the ratios to those values, for each column that may be a multiple of them.
    ratios: dict[str, Range]

    def merged(self, other: "_Factors") -> "_Factors":
        shared = (name for name in self.ratios if name in other.ratios)
        ratios = {name: _joined(self.ratios[name], other.ratios[name]) for name in shared}
        return _Factors(_joined(self.values, other.values), ratios)

    def multiples(self) -> dict[str, float]:
        """Each one's factor. A constant is a copy of nothing."""
        if not self.values[0] < self.values[1]:
            return {}
        return {name: ratios[0] for name, ratios in self.ratios.items() if _is_one_factor(ratios)}


class _Found(NamedTuple):
    # Of the amounts, of those times the weights, and of those over the spans.
    of_targets: list[_Factors]
    of_spans: _Factors

    def merged(self, other: "_Found") -> "_Found":
        of_targets = list(map(_Factors.merged, self.of_targets, other.of_targets))
        return _Found(of_targets, self.of_spans.merged(other.of_spans))


def copies_among(
    names: Sequence[str], source: Source, span: str | None
) -> tuple[list[str], list[str]]:
    """Of these columns of numbers, those that hold the target, and the multiples of the spans.

    A table often has both a count and its rate, and either gives the other away. It takes one pass.
    """
    kinds: dict[str, Kind] = dict.fromkeys([*names, span] if span else names, "number")
    function = partial(_of_part, names, span)
    found = source.run(Total(kinds, Reading("continuous", True, True), function))
    if (source.n_rows or 0) < MIN_ROWS_OF_COPY:
        return [], []
    factors = [item for form in found.of_targets for item in form.multiples().items()]
    equal = [name for name, factor in factors if abs(factor - 1) <= ROUNDING]
    return equal, list(found.of_spans.multiples())


def _of_part(names: Sequence[str], span: str | None, table: Table, target: Target) -> _Found:
    columns: dict[str, Any] = table.by_name
    counts = np.ones(table.n_rows, bool) if target.weights is None else target.weights > 0
    features = {name: columns[name] for name in names}
    forms, of_spans = [target.amounts], _Factors((0, 0), {})
    if target.weights is not None:
        forms.append(target.amounts * target.weights)
    if span is not None:
        of_spans = _factors(features, columns[span], counts)
        with np.errstate(all="ignore"):
            forms.append(target.amounts / columns[span])
    # A row without exposure has no rate.
    return _Found([_factors(features, form, counts & ~np.isnan(form)) for form in forms], of_spans)


def _factors(columns: dict[str, Any], values: Floats, counts: Any) -> _Factors:
    rows, zeros = np.flatnonzero(counts & (values != 0)), np.flatnonzero(counts & (values == 0))
    ratios = {}
    for name, column in columns.items():
        for some in FIRST_THEN_ALL:
            with np.errstate(all="ignore"):
                found = _range(column[rows[some]] / values[rows[some]])
            if column[zeros[some]].any() or (len(rows) and not _is_one_factor(found)):
                break
        else:
            ratios[name] = found
    return _Factors(_range(values[counts]), ratios)


def _range(values: Floats) -> Range:
    return float(values.min(initial=np.inf)), float(values.max(initial=-np.inf))


def _joined(first: Range, second: Range) -> Range:
    return min(first[0], second[0]), max(first[1], second[1])


def _is_one_factor(ratios: Range) -> bool:
    return 0 < ratios[0] <= ratios[1] <= ratios[0] * (1 + ROUNDING) < np.inf
