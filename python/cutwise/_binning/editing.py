"""The edits of a binning, from the user's arguments. Each returns a new binning."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data, recounted
from cutwise._partition import edits
from cutwise._partition.partition import MAX_BINS, Partition
from cutwise._partition.sets import RampSets
from cutwise._types import ColumnKey

_MAX_LISTED_CUTS = 40

# New cuts, and for each the position of the old cut that it was, or -1.
_Change = tuple[Sequence[float], Sequence[int]]


def add_cut(binning: Binning, column: ColumnKey, cut: Any, data: Data) -> Binning:
    name, partition = binning.column(column)
    cuts, origins = partition.cuts.tolist(), list(range(len(partition.cuts)))
    new = _checked_cut("cut", cut, partition)
    if new in cuts:
        raise ValueError(f"column {name!r} already has the cut {cut}")
    position = int(np.searchsorted(cuts, new))
    cuts.insert(position, new)
    origins.insert(position, -1)
    return _with_cuts(binning, {name: (cuts, origins)}, data)


def move_cut(binning: Binning, column: ColumnKey, cut: Any, to: Any, data: Data) -> Binning:
    name, partition = binning.column(column)
    cuts, position = partition.cuts.tolist(), _position_of(cut, name, partition)
    cuts[position] = _checked_cut("to", to, partition)
    if not _is_increasing(cuts):
        raise ValueError(
            f"the cut {cut} of column {name!r} cannot move to {to}, on or past a neighbour: "
            f"the cuts are {partition._listed(_MAX_LISTED_CUTS)}. Use set_cuts."
        )
    return _with_cuts(binning, {name: (cuts, range(len(cuts)))}, data)


def remove_cut(binning: Binning, column: ColumnKey, cut: Any, data: Data) -> Binning:
    position = _position_of(cut, *binning.column(column))
    return merge_bins(binning, column, [position, position + 1], data)


def merge_bins(binning: Binning, column: ColumnKey, bins: Any, data: Data) -> Binning:
    name, partition = binning.column(column)
    if isinstance(bins, str) or not hasattr(bins, "__iter__"):
        raise TypeError(check.refusal("bins", "a list of codes or labels", bins))
    codes = sorted({_code_of(key, name, partition) for key in bins})
    if len(codes) < 2 or codes[-1] - codes[0] >= len(codes):
        raise ValueError(check.refusal("bins", "two or more neighbours, with no gap", bins))
    kept = [*range(codes[0]), *range(codes[-1], len(partition.cuts))]
    return _with_cuts(binning, {name: (partition.cuts[kept].tolist(), kept)}, data)


def set_cuts(binning: Binning, column: ColumnKey, cuts: Any, data: Data) -> Binning:
    name, partition = binning.column(column)
    given = check.numbers("cuts", cuts, MAX_BINS - 1)
    new = [_checked_cut("each cut", cut, partition) for cut in given]
    if not _is_increasing(new):
        raise ValueError(check.refusal("cuts", "increasing in the column's type", cuts))
    positions = {cut: position for position, cut in enumerate(partition.cuts.tolist())}
    return _with_cuts(binning, {name: (new, [positions.get(cut, -1) for cut in new])}, data)


def round_cuts(
    binning: Binning, column: ColumnKey | None, decimals: Any, significant: Any, data: Data
) -> Binning:
    if decimals is not None and significant is not None:
        raise ValueError("give decimals or significant, not both")
    places = 0 if decimals is None else check.integer("decimals", decimals, -400, 400)
    digits = None if significant is None else check.integer("significant", significant, 1, 17)
    chosen = binning.partitions.items() if column is None else [binning.column(column)]
    changes = {name: edits.rounded_cuts(partition, places, digits) for name, partition in chosen}
    return _with_cuts(binning, changes, data)


def name_bins(binning: Binning, column: ColumnKey, names: Any) -> Binning:
    name, partition = binning.column(column)
    given = [None] * partition.n_bins if names is None else names
    if isinstance(given, Mapping):
        by_code = {_code_of(key, name, partition): text for key, text in given.items()}
    elif isinstance(given, str | set | frozenset) or not hasattr(given, "__iter__"):
        raise TypeError(check.refusal("names", "a list or a dict", names))
    elif len(by_code := dict(enumerate(given))) != partition.n_bins:
        wanted = f"a name for each of the {partition.n_bins} bins of column {name!r}"
        raise ValueError(check.refusal("names", wanted, names))
    for text in by_code.values():
        if text is not None and not isinstance(text, str):
            raise TypeError(check.refusal("a bin's name", "text or None", text))
        if text == "":
            raise ValueError("a bin's name may not be empty. None removes a name.")
    texts = {code: text and str(text) for code, text in by_code.items()}
    return _edited(binning, {name: edits.with_names(partition, texts)}, Data(None))


def _with_cuts(binning: Binning, changes: Mapping[str, _Change], data: Data) -> Binning:
    changed = {}
    for name, (cuts, origins) in changes.items():
        changed[name] = partition = binning.partitions[name]
        if np.array_equal(cuts, partition.cuts):
            continue
        if len(cuts) >= MAX_BINS:
            raise ValueError(f"column {name!r} may have at most {MAX_BINS:,} bins")
        has_centers = not isinstance(partition.sets, RampSets | None)
        if has_centers and None not in binning.setups[name].encoding.sets:
            raise ValueError(
                f"the cuts of column {name!r} follow from its sets' centres, so an edit would "
                'not reach the memberships. Set encode="ordinal" or "label" to edit crisp '
                "bins, or fit FuzzyCutDiscretizer(FixedDiscretizer(cuts)) for sets that "
                "cross at your cuts."
            )
        changed[name] = edits.with_cuts(partition, cuts, origins)
    return _edited(binning, changed, data)


def _edited(binning: Binning, changed: Mapping[str, Partition], data: Data) -> Binning:
    for name, partition in changed.items():
        if partition.names and (repeated := partition._repeated_name) is not None:
            raise ValueError(
                f"two bins of column {name!r} would be called {repeated!r}. A name must differ "
                "from the other names, and from the labels and codes of bins without one."
            )
    if data.X is not None:
        return recounted(binning.with_partitions(changed), list(changed), data)
    if data.y is not None or data.sample_weight is not None:
        raise ValueError("y and sample_weight are of no use without X. Pass X too.")
    return binning.with_partitions(changed)


def _checked_cut(what: str, cut: Any, partition: Partition) -> float:
    limit = np.finfo(float).max.item()
    if check.is_real(cut) and not abs(cut if check.is_integer(cut) else float(cut)) <= limit:
        raise ValueError(check.refusal(what, "finite, as the outer bins are unbounded", cut))
    if not check.is_real(cut):
        raise TypeError(check.refusal(what, "a number", cut))
    return edits.in_column_type(partition, float(cut) + 0.0)


def _is_increasing(cuts: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(cuts))


def _position_of(cut: Any, name: str, partition: Partition) -> int:
    value, cuts = _checked_cut("cut", cut, partition), partition.cuts.tolist()
    if value not in cuts:
        listed = partition._listed(_MAX_LISTED_CUTS) or "none"
        raise ValueError(f"column {name!r} has no cut at {cut}. Its cuts are: {listed}.")
    return cuts.index(value)


def _code_of(key: Any, name: str, partition: Partition) -> int:
    if check.is_integer(key) and 0 <= key < partition.n_bins:
        return int(key)
    for texts in (partition.labels[: partition.n_bins], partition._intervals):
        if isinstance(key, str) and key in texts:
            return texts.index(key)
    wanted = f"a code from 0 to {partition.n_bins - 1} or a label such as {partition.labels[0]!r}"
    raise ValueError(check.refusal(f"a bin of column {name!r}", wanted, key))
