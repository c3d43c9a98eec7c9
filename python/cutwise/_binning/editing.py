"""The edits of a binning, from the user's arguments. Each returns a new binning."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._binning.samples import Data, recounted
from cutwise._messages import warn
from cutwise._partition import edits
from cutwise._partition.bins import MAX_BINS, Bins
from cutwise._partition.groups import Groups
from cutwise._partition.partition import Partition
from cutwise._partition.sets import RampSets
from cutwise._types import ColumnKey

_MAX_LISTED_CUTS = 40

# New cuts, and for each the position of the old cut that it was, or -1.
_Change = tuple[Sequence[float], Sequence[int]]


def add_cut(binning: Binning, column: ColumnKey, cut: Any, data: Data) -> Binning:
    name, partition = _intervals(binning, column)
    cuts, origins = _keys(partition), list(range(len(partition.cuts)))
    new = partition._given_key("cut", cut)
    if new in cuts:
        raise ValueError(f"column {name!r} already has the cut {cut}")
    position = int(np.searchsorted(cuts, new))
    cuts.insert(position, new)
    origins.insert(position, -1)
    return _with_cuts(binning, {name: (cuts, origins)}, data)


def move_cut(binning: Binning, column: ColumnKey, cut: Any, to: Any, data: Data) -> Binning:
    name, partition = _intervals(binning, column)
    cuts, position = _keys(partition), _position_of(cut, name, partition)
    cuts[position] = partition._given_key("to", to)
    if not _is_increasing(cuts):
        raise ValueError(
            f"the cut {cut} of column {name!r} cannot move to {to}, on or past a neighbour: "
            f"the cuts are {partition._listed(_MAX_LISTED_CUTS)}. Use set_cuts."
        )
    return _with_cuts(binning, {name: (cuts, range(len(cuts)))}, data)


def remove_cut(binning: Binning, column: ColumnKey, cut: Any, data: Data) -> Binning:
    position = _position_of(cut, *_intervals(binning, column))
    return merge_bins(binning, column, [position, position + 1], data)


def merge_bins(binning: Binning, column: ColumnKey, bins: Any, data: Data) -> Binning:
    name, partition = binning.column(column)
    if isinstance(bins, str) or not hasattr(bins, "__iter__"):
        raise TypeError(check.refusal("bins", "a list of codes or labels", bins))
    codes = sorted({code_of(key, name, partition) for key in bins})
    if isinstance(partition, Groups) and len(codes) > 1:
        groups = [list(group) for group in partition.groups]
        groups[codes[0]] = [level for code in codes for level in groups[code]]
        kept = [code for code in range(len(groups)) if code not in codes[1:]]
        origins = [-1 if code == codes[0] else code for code in kept]
        merged = edits.with_groups(partition, [groups[code] for code in kept], origins)
        return edited(binning, {name: merged}, data)
    if not isinstance(partition, Partition) or len(codes) < 2 or codes[-1] - codes[0] >= len(codes):
        raise ValueError(check.refusal("bins", "two or more neighbours, with no gap", bins))
    cuts = _keys(partition)
    kept = [*range(codes[0]), *range(codes[-1], len(cuts))]
    return _with_cuts(binning, {name: ([cuts[at] for at in kept], kept)}, data)


def set_cuts(binning: Binning, column: ColumnKey, cuts: Any, data: Data) -> Binning:
    name, partition = _intervals(binning, column)
    if partition._kind == "number":
        given: list[Any] = check.numbers("cuts", cuts, MAX_BINS - 1)
    else:
        given = [cuts] if isinstance(cuts, str) or not np.iterable(cuts) else list(cuts)
    new = [partition._given_key("each cut", cut) for cut in given]
    if not _is_increasing(new):
        raise ValueError(check.refusal("cuts", "increasing in the column's type", cuts))
    positions = {cut: position for position, cut in enumerate(_keys(partition))}
    return _with_cuts(binning, {name: (new, [positions.get(cut, -1) for cut in new])}, data)


def round_cuts(
    binning: Binning, column: ColumnKey | None, decimals: Any, significant: Any, data: Data
) -> Binning:
    if decimals is not None and significant is not None:
        raise ValueError("give decimals or significant, not both")
    places = 0 if decimals is None else check.integer("decimals", decimals, -400, 400)
    digits = None if significant is None else check.integer("significant", significant, 1, 17)
    names = [name for name, kind in binning.kinds.items() if kind == "number"]
    chosen = dict(_intervals(binning, key) for key in (names if column is None else [column]))
    if times := chosen.keys() - names:
        raise ValueError(f"the cuts of column {times.pop()!r} are times. Change them by set_cuts.")
    changes = {name: edits.rounded_cuts(own, places, digits) for name, own in chosen.items()}
    rounded = _with_cuts(binning, changes, data)
    for name, old in chosen.items():
        new = _intervals(rounded, name)[1]
        if len(emptied := _empty_bins(new)) > len(_empty_bins(old)):
            warn(
                f"Rounding leaves no training row in the bin {new._intervals[emptied[0]]} of "
                f"column {name!r}. Keep more digits, or merge it with a neighbour."
            )
    return rounded


def _empty_bins(partition: Partition) -> list[int]:
    """Without counts, only the bins beyond the training range are known to be empty."""
    if partition.counts is not None:
        return np.flatnonzero(~partition.counts[: partition.n_bins].any(axis=1)).tolist()
    first, last = partition._thresholds.searchsorted(partition.value_range or (0, 0), "right")
    return [*range(first), *range(last + 1, partition.n_bins)]


def name_bins(binning: Binning, column: ColumnKey, names: Any) -> Binning:
    name, partition = binning.column(column)
    given = [None] * partition.n_bins if names is None else names
    if isinstance(given, Mapping):
        by_code = {code_of(key, name, partition): text for key, text in given.items()}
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
    return edited(binning, {name: edits.with_names(partition, texts)}, Data(None))


def _with_cuts(binning: Binning, changes: Mapping[str, _Change], data: Data) -> Binning:
    changed = {}
    for name, (cuts, origins) in changes.items():
        changed[name] = partition = _intervals(binning, name)[1]
        if list(cuts) == _keys(partition):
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
    return edited(binning, changed, data)


def edited(binning: Binning, changed: Mapping[str, Bins], data: Data) -> Binning:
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


def _intervals(binning: Binning, column: ColumnKey | None) -> tuple[str, Partition]:
    name, bins = binning.column(column)
    if not isinstance(bins, Partition):
        raise ValueError(
            f"column {name!r} has groups of levels, not cuts. Use move_level, merge_bins or "
            "set_groups."
        )
    return name, bins


def _keys(partition: Partition) -> list[float]:
    return partition._keys(partition.cuts).tolist()


def _is_increasing(cuts: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(cuts))


def _position_of(cut: Any, name: str, partition: Partition) -> int:
    value, cuts = partition._given_key("cut", cut), _keys(partition)
    if value not in cuts:
        listed = partition._listed(_MAX_LISTED_CUTS) or "none"
        raise ValueError(f"column {name!r} has no cut at {cut}. Its cuts are: {listed}.")
    return cuts.index(value)


def code_of(key: Any, name: str, partition: Bins) -> int:
    if check.is_integer(key) and 0 <= key < partition.n_bins:
        return int(key)
    for texts in (partition.labels[: partition.n_bins], partition._intervals):
        if isinstance(key, str) and key in texts:
            return texts.index(key)
    wanted = f"a code from 0 to {partition.n_bins - 1} or a label such as {partition.labels[0]!r}"
    raise ValueError(check.refusal(f"a bin of column {name!r}", wanted, key))
