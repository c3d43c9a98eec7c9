"""What each term adds to one row, for serving. Plain lists are several times as fast as arrays."""

from bisect import bisect_right
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import reduce
from itertools import product
from operator import add
from typing import Any

from cutwise._additive.model import AdditiveModel, Term
from cutwise._binning.binning import Binning
from cutwise._binning.one_row import number_in
from cutwise._bins.base import Bins
from cutwise._bins.sets import TriangularSets
from cutwise._data.schema import Schema

Row = Mapping[Any, Any]
# From a row and the codes of its main terms to a number, or to an array with one for each output.
_Lookup = Callable[[Row, Mapping[str, int]], Any]


class RowReader:
    def __init__(self, binning: Binning, model: AdditiveModel) -> None:
        read = {name: bins for name, bins in binning.partitions.items() if name in model.columns}
        self._main_coder = _coder(binning, read)
        self._lookups = [_lookup(binning, term) for term in model.terms]

    def parts(self, row: Row) -> list[Any]:
        """For each term, as `Term.of_rows` gives it. What the bins refuse is refused."""
        codes = self._main_coder.transform_one(row)
        return [lookup(row, codes) for lookup in self._lookups]


def from_the_left(parts: list[Any]) -> Any:
    # The built-in sum is more exact from Python 3.12 on, and so would differ from exports.
    return reduce(add, parts)


def _coder(binning: Binning, partitions: Mapping[str, Bins]) -> Binning:
    """It gives the codes of just these columns."""
    schema = Schema(tuple(partitions), binning.schema.named, mixed=True)
    return replace(binning.of_columns(partitions), schema=schema, partitions=partitions)


def _lookup(binning: Binning, term: Term) -> _Lookup:
    values = term.by_cell.tolist() if term.by_cell.ndim == 1 else list(term.by_cell)
    name, width = term.name, term.shape[-1]
    if term.is_fuzzy:
        return _fuzzy_lookup(binning, term, values)
    if term.is_main:
        return lambda row, codes: values[codes[name]]
    coder = _coder(binning, dict(zip(term.columns, term.bins, strict=True)))

    def of_pair(row: Row, codes: Mapping[str, int]) -> Any:
        down, across = coder.transform_one(row).values()
        return values[down * width + across]

    return of_pair


def _fuzzy_lookup(binning: Binning, term: Term, values: list[Any]) -> _Lookup:
    # A value that was merged into a set is wholly in it, and so must be told from the others.
    apart = {name: bins.unmerged() for name, bins in zip(term.columns, term.bins, strict=True)}
    coder = _coder(binning.of_columns(apart).encoded_as(None, "bin"), apart)
    axes = list(map(_axis, term.columns, term.bins))
    width = term.shape[-1]

    def of_sets(row: Row, codes: Mapping[str, int]) -> Any:
        found = zip(axes, coder.transform_one(row).values(), strict=True)
        places = [axis(row, code) for axis, code in found]
        if len(places) == 1:
            return from_the_left([values[cell] * degree for cell, degree in places[0]])
        corners = product(*places)
        return from_the_left(
            [values[down * width + across] * (a * b) for (down, a), (across, b) in corners]
        )

    return of_sets


def _axis(name: str, bins: Bins) -> Callable[[Row, int], list[tuple[int, float]]]:
    """From a row and its code before any merge to the codes that it is in, with its degrees."""
    applied, sets = bins.applied_codes.tolist(), bins.sets
    halves = [center / 2 for center in sets.centers] if isinstance(sets, TriangularSets) else []

    def places(row: Row, code: int) -> list[tuple[int, float]]:
        if code >= len(halves):
            return [(applied[code], 1.0)]
        half = min(max(number_in(row, name, bins) / 2, halves[0]), halves[-1])
        below = min(bisect_right(halves, half), len(halves) - 1) - 1
        rise = (half - halves[below]) / (halves[below + 1] - halves[below])
        return [(below, 1 - rise), (below + 1, rise)]

    return places
