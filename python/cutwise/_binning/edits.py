"""The edits of a binning, from the user's arguments. Each returns the bins that change."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple, get_args

import numpy as np

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._bins import edits, trends
from cutwise._bins.base import MAX_BINS, Bins
from cutwise._bins.groups import Groups, given_groups, given_levels
from cutwise._bins.partition import Partition
from cutwise._bins.sets import RampSets
from cutwise._messages import list_names, warn
from cutwise._pickling import pickled_as
from cutwise._types import ColumnKey, Trend

_MAX_LISTED = 40


@pickled_as("Edit")
class Edit(NamedTuple):
    """One edit of one column, as a discretizer's ``edits_`` lists it.

    Attributes
    ----------
    column
        The column's name.
    name
        The method that made the edit, such as ``"merge_bins"``.
    description
        What changed, in words.

    Examples
    --------
    >>> from cutwise import FixedDiscretizer
    >>> FixedDiscretizer([18]).fit([[5], [40]]).move_cut(0, 18, 21).edits_
    (Edit(column='x0', name='move_cut', description='moved the cut 18 to 21'),)
    """

    column: str
    name: str
    description: str


# The new bins of each column that an edit is about.
Changed = dict[str, Bins]


def edits_of(binning: Binning) -> tuple[Edit, ...]:
    partitions = binning.partitions.items()
    of_bins = [Edit(column, *edit) for column, bins in partitions for edit in bins.edits]
    drops = [Edit(name, "drop_column", "dropped the column") for name in binning.schema.dropped]
    return (*of_bins, *drops)


def forgotten(binning: Binning) -> Binning:
    edited = ((name, bins) for name, bins in binning.partitions.items() if bins.edits)
    binning = binning.with_partitions({name: replace(bins, edits=()) for name, bins in edited})
    return replace(binning, schema=replace(binning.schema, dropped=()))


def in_words(texts: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    if len(texts) > _MAX_LISTED:
        texts = [*texts[: _MAX_LISTED - 1], f"{len(texts) - _MAX_LISTED + 1:,} more"]
    return " and ".join(filter(None, [", ".join(texts[:-1]), *texts[-1:]]))


def add_cut(binning: Binning, column: ColumnKey, cut: Any) -> Changed:
    name, partition = _intervals(binning, column)
    cuts, key = _keys(partition), partition.given_key("cut", cut)
    if key in cuts:
        raise ValueError(f"column {name!r} already has the cut {cut}")
    new = _with_cuts(binning, name, sorted([*cuts, key]))
    text = partition.text_of(partition.values_of([key])[0])
    return _recorded(binning, "add_cut", name, new, f"added the cut {text}")


def move_cut(binning: Binning, column: ColumnKey, cut: Any, to: Any) -> Changed:
    name, partition = _intervals(binning, column)
    cuts, position = _keys(partition), _position_of(cut, name, partition)
    cuts[position] = partition.given_key("to", to)
    if not _is_increasing(cuts):
        raise ValueError(
            f"the cut {cut} of column {name!r} cannot move to {to}, on or past a neighbour: "
            f"the cuts are {partition.listing(_MAX_LISTED)}. Use set_cuts."
        )
    moved = _with_cuts(binning, name, cuts, range(len(cuts)))
    old, new = (bins.text_of(bins.cuts[position]) for bins in (partition, moved))
    return _recorded(binning, "move_cut", name, moved, f"moved the cut {old} to {new}")


def remove_cut(binning: Binning, column: ColumnKey, cut: Any) -> Changed:
    name, partition = _intervals(binning, column)
    position = _position_of(cut, name, partition)
    description = f"removed the cut {partition.text_of(partition.cuts[position])}"
    new = _joined(binning, name, [position, position + 1])
    return _recorded(binning, "remove_cut", name, new, description)


def merge_bins(binning: Binning, column: ColumnKey, bins: Any) -> Changed:
    name, old = binning.column(column)
    if isinstance(bins, str) or not hasattr(bins, "__iter__"):
        raise TypeError(check.refusal("bins", "a list of codes or labels", bins))
    codes = sorted({_code_of(key, name, old) for key in bins})
    inside = [code for code in codes if code < old.n_bins]
    has_gap = isinstance(old, Partition) and inside and inside[-1] - inside[0] >= len(inside)
    if len(codes) < 2 or has_gap:
        wanted = "two or more neighbours, with no gap, or missing and special values"
        raise ValueError(check.refusal("bins", wanted, bins))
    new = _joined(binning, name, inside) if len(inside) > 1 else old
    if others := {code + new.n_bins - old.n_bins for code in codes[len(inside) :]}:
        new = edits.with_merged(new, others, inside[0] if inside else None)
    texts = old.descriptions
    description = f"merged {in_words([texts[code] for code in codes])}"
    return _recorded(binning, "merge_bins", name, new, description)


def _joined(binning: Binning, name: str, codes: Sequence[int]) -> Bins:
    """The column's bins, with these as one."""
    old = binning.partitions[name]
    if isinstance(old, Groups):
        groups = [list(group) for group in old.groups]
        groups[codes[0]] = [level for code in codes for level in groups[code]]
        kept = [code for code in range(len(groups)) if code not in codes[1:]]
        origins = [-1 if code == codes[0] else code for code in kept]
        return edits.with_groups(old, [groups[code] for code in kept], origins)
    cuts = _keys(_intervals(binning, name)[1])
    return _with_cuts(binning, name, cuts[: codes[0]] + cuts[codes[-1] :])


def unmerge(binning: Binning, column: ColumnKey, values: Any) -> Changed:
    name, old = binning.column(column)
    codes = sorted({_code_of(key, name, old) for key in check.one_or_many(values)})
    merged = {code for host, guests in old.merged_into.items() for code in (host, *guests)}
    texts, merged = old.plain_texts, merged.difference(range(old.n_bins))
    if not codes or not merged.issuperset(codes):
        listed = in_words([repr(texts[code]) for code in sorted(merged)]) or "it has none"
        wanted = f"missing or special values that were merged in column {name!r} ({listed})"
        raise ValueError(check.refusal("values", wanted, values))
    description = f"set apart {in_words([texts[code] for code in codes])}"
    return _recorded(binning, "unmerge", name, edits.with_unmerged(old, codes), description)


def set_cuts(binning: Binning, column: ColumnKey, cuts: Any) -> Changed:
    name, partition = _intervals(binning, column)
    if partition.kind == "number":
        given: list[Any] = check.numbers("cuts", cuts, MAX_BINS - 1)
    else:
        given = check.one_or_many(cuts)
    keys = [partition.given_key("each cut", cut) for cut in given]
    if not _is_increasing(keys):
        raise ValueError(check.refusal("cuts", "increasing in the column's type", cuts))
    new = _with_cuts(binning, name, keys)
    return _recorded(binning, "set_cuts", name, new, f"changed the cuts {_from_to(partition, new)}")


def round_cuts(
    binning: Binning, column: ColumnKey | None, decimals: Any, significant: Any
) -> Changed:
    if decimals is not None and significant is not None:
        raise ValueError("give decimals or significant, not both")
    places = 0 if decimals is None else check.integer("decimals", decimals, -400, 400)
    digits = None if significant is None else check.integer("significant", significant, 1, 17)
    names = [name for name, kind in binning.kinds.items() if kind == "number"]
    keys = names if column is None else [column]
    chosen = dict(_intervals(binning, key) for key in keys)
    if times := chosen.keys() - names:
        raise ValueError(f"the cuts of column {times.pop()!r} are times. Change them by set_cuts.")
    changed: Changed = {}
    for name, old in chosen.items():
        new = _with_cuts(binning, name, *edits.rounded_cuts(old, places, digits))
        description = f"rounded the cuts {_from_to(old, new)}"
        changed |= _recorded(binning, "round_cuts", name, new, description)
    return changed


def warn_of_emptied(before: Binning, rounded: Binning, names: Iterable[str]) -> None:
    for name in names:
        old, new = _intervals(before, name)[1], _intervals(rounded, name)[1]
        if len(emptied := _empty_bins(new)) > len(_empty_bins(old)):
            warn(
                f"Rounding leaves no training row in the bin {new.bin_texts[emptied[0]]} of "
                f"column {name!r}. Keep more digits, or merge it with a neighbour."
            )


def _empty_bins(partition: Partition) -> list[int]:
    """Without counts, only the bins beyond the training range are known to be empty."""
    if partition.counts is not None:
        return np.flatnonzero(~partition.counts[: partition.n_bins].any(axis=1)).tolist()
    first, last = partition.thresholds.searchsorted(partition.value_range or (0, 0), "right")
    return [*range(first), *range(last + 1, partition.n_bins)]


def _with_cuts(
    binning: Binning, name: str, cuts: Sequence[float], origins: Sequence[int] | None = None
) -> Partition:
    """``origins`` is needed only if cuts have moved. See `edits.with_cuts`."""
    partition = _intervals(binning, name)[1]
    if list(cuts) == _keys(partition):
        return partition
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
    if origins is None:
        positions = {cut: position for position, cut in enumerate(_keys(partition))}
        origins = [positions.get(cut, -1) for cut in cuts]
    return edits.with_cuts(partition, cuts, origins)


def _recorded(binning: Binning, edit: str, name: str, new: Bins, description: str) -> Changed:
    """Every edit ends here, to be checked and recorded."""
    old = binning.partitions[name]
    if any(new.code_names) and (repeated := new.repeated_name) is not None:
        raise ValueError(
            f"two bins of column {name!r} would be called {repeated!r}. A name must differ "
            "from the other names, and from the labels and codes of bins without one."
        )
    if edit != "unmerge" and (released := in_words(_released(old, new))):
        description += f", which set apart {released}"
        warn(
            f"In column {name!r}, the bin that held {released} was split, so these values "
            "stand apart again. Use merge_bins to say which bin takes them."
        )
    # An edit that changes nothing is left out, so rounding all columns marks only some.
    return {name: old if new == old else replace(new, edits=(*old.edits, (edit, description)))}


def _released(old: Bins, new: Bins) -> list[str]:
    """The values that were in a bin, and are now neither in one nor in a pool."""
    if old.merged is None:
        return []
    hosts, pools, texts = new.merged_codes, new.merged_into, new.plain_texts
    return [
        texts[code]
        for code, host in enumerate(old.merged, new.n_bins)
        if host < old.n_bins and hosts[code] == code and code not in pools
    ]


def _from_to(old: Partition, new: Partition) -> str:
    return "from [{}] to [{}]".format(*(bins.listing(_MAX_LISTED) for bins in (old, new)))


def _intervals(binning: Binning, column: ColumnKey | None) -> tuple[str, Partition]:
    name, bins = binning.column(column)
    if not isinstance(bins, Partition):
        raise ValueError(
            f"column {name!r} has groups of levels, not cuts. Use move_level, merge_bins or "
            "set_groups."
        )
    return name, bins


def _keys(partition: Partition) -> list[float]:
    return partition.keys_of(partition.cuts).tolist()


def _is_increasing(cuts: Sequence[float]) -> bool:
    return all(low < high for low, high in pairwise(cuts))


def _position_of(cut: Any, name: str, partition: Partition) -> int:
    value, cuts = partition.given_key("cut", cut), _keys(partition)
    if value not in cuts:
        listed = partition.listing(_MAX_LISTED) or "none"
        raise ValueError(f"column {name!r} has no cut at {cut}. Its cuts are: {listed}.")
    return cuts.index(value)


def _code_of(key: Any, name: str, bins: Bins, *, only_bins: bool = False) -> int:
    """Missing, special and unseen values go by their labels, so that no miscount means them."""
    if check.is_integer(key) and 0 <= key < bins.n_bins:
        return int(key)
    end = bins.n_bins if only_bins else bins.n_codes
    for texts in (bins.labels, bins.descriptions, bins.plain_texts):
        if isinstance(key, str) and key in texts[:end]:
            return texts.index(key)
    wanted = f"a code from 0 to {bins.n_bins - 1} or a label such as {bins.labels[0]!r}"
    if not only_bins:
        wanted += f", or one of {list_names(bins.plain_texts[bins.n_bins :])}"
    raise ValueError(check.refusal(f"a bin of column {name!r}", wanted, key))


def set_trend(binning: Binning, column: ColumnKey, trend: Any, *, has_terms: bool) -> Changed:
    """Terms keep to a trend whatever the bins are. Rates do so only if bins are merged."""
    name, old = binning.column(column)
    if trend is not None:
        check.choice("trend", trend, get_args(Trend))
    if isinstance(old, Groups) and not old.ordered:
        raise ValueError(f"the groups of column {name!r} have no order, and so no trend")
    if old.event is None and not old.continuous:
        raise ValueError(
            f"a trend needs two classes or a continuous target, which the fit of {name!r} lacked"
        )
    if has_terms:
        is_set = binning.setups[name].trend_of(old) == trend
        new = old if is_set else replace(old, trend=trend or "none", terms=None)
        description = f"set the trend {trend}" if trend else "lifted the trend"
        return _recorded(binning, "set_trend", name, new, description)
    merging, merged = binning, []
    for run in reversed(_runs_against(name, old, trend)):
        merging = merging.with_partitions({name: _joined(merging, name, run)})
        merged.append(in_words([old.bin_texts[code] for code in run]))
    description = f"merged {'; '.join(reversed(merged))}, for the trend {trend}"
    return _recorded(binning, "set_trend", name, merging.partitions[name], description)


def _runs_against(name: str, bins: Bins, trend: Trend | None) -> list[range]:
    if trend is None:
        return []
    if trend in ("peak", "valley", "unimodal") and bins.n_bins > trends.MAX_BINS_WITH_TURN:
        raise ValueError(
            f"the trend {trend} takes at most {trends.MAX_BINS_WITH_TURN:,} bins, but column "
            f"{name!r} has {bins.n_bins:,}"
        )
    counts = bins.known_counts("a trend")[: bins.n_bins]
    weights = counts.sum(axis=1)
    if bins.continuous:
        return trends.runs_for(trend, bins.means[: bins.n_bins], weights)
    return trends.runs_for(trend, counts[:, bins.event] / np.where(weights, weights, 1), weights)


def column_to_drop(binning: Binning, column: ColumnKey) -> str:
    name, _ = binning.column(column)
    if len(binning.partitions) == 1:
        raise ValueError(f"column {name!r} is the only one that is left, and cannot be dropped")
    return name


def move_level(binning: Binning, column: ColumnKey, level: Any, to: Any) -> Changed:
    name, old = _groups(binning, column)
    moved = given_levels("level", level)
    if special := [value for value in moved if value in old.special]:
        raise ValueError(
            f"{special[0]!r} is a special value of column {name!r}, and in no group. "
            "To put it in one, use merge_bins."
        )
    groups = [[value for value in group if value not in moved] for group in old.groups] + [[]]
    home = -1 if to is None else _group_of(to, name, old)
    groups[home] += moved
    kept = [code for code, group in enumerate(groups) if group]
    origins = [code if code < old.n_bins else -1 for code in kept]
    new = edits.with_groups(old, [groups[at] for at in kept], origins)
    place = "a new group" if to is None else old.bin_texts[home]
    description = f"moved {in_words([*map(old.text_of, moved)])} to {place}"
    return _recorded(binning, "move_level", name, new, description)


def set_groups(binning: Binning, column: ColumnKey, groups: Any) -> Changed:
    name, old = _groups(binning, column)
    new = given_groups("groups", groups, [level for group in old.groups for level in group])
    codes = {frozenset(group): code for code, group in enumerate(old.groups)}
    origins = [codes.get(frozenset(group), -1) for group in new]
    changed = edits.with_groups(old, new, origins)
    before, after = (in_words(bins.bin_texts) for bins in (old, changed))
    description = f"changed the groups from {before} to {after}"
    return _recorded(binning, "set_groups", name, changed, description)


def _groups(binning: Binning, column: ColumnKey) -> tuple[str, Groups]:
    name, bins = binning.column(column)
    if not isinstance(bins, Groups):
        raise ValueError(f"column {name!r} has cuts, not groups of levels. Edit its cuts.")
    return name, bins


def _group_of(key: Any, name: str, groups: Groups) -> int:
    """By its code or label or, for text, by one of its levels."""
    is_level = isinstance(key, str) and key not in groups.labels
    if is_level and (code := groups.code_of_level.get(key, groups.n_bins)) < groups.n_bins:
        return code
    return _code_of(key, name, groups, only_bins=True)


def name_bins(binning: Binning, column: ColumnKey, names: Any) -> Changed:
    name, bins = binning.column(column)
    if names is None:
        by_code = dict.fromkeys(range(bins.n_codes))
    elif isinstance(names, Mapping):
        by_code = {_code_of(key, name, bins): text for key, text in names.items()}
    elif isinstance(names, str | set | frozenset) or not hasattr(names, "__iter__"):
        raise TypeError(check.refusal("names", "a list or a dict", names))
    elif len(by_code := dict(enumerate(names))) != bins.n_bins:
        wanted = f"a name for each of the {bins.n_bins} bins of column {name!r}"
        raise ValueError(check.refusal("names", wanted, names))
    hosts = bins.merged_codes
    for code, text in by_code.items():
        if text is not None and not isinstance(text, str):
            raise TypeError(check.refusal("a bin's name", "text or None", text))
        if text == "":
            raise ValueError("a bin's name may not be empty. None removes a name.")
        if text is not None and hosts[code] != code:
            raise ValueError(
                f"{bins.plain_texts[code]!r} of column {name!r} is merged into "
                f"{bins.labels[hosts[code]]!r}, so its name would never show. Name that instead."
            )
    texts = {code: text and str(text) for code, text in by_code.items()}
    return _renamed(binning, "name_bins", name, texts)


def name_in_words(binning: Binning, columns: Any) -> Changed:
    if columns is None:
        partitions = binning.partitions.items()
        chosen = {n: bins for n, bins in partitions if not (isinstance(bins, Groups) or bins.names)}
    else:
        chosen = dict(map(binning.column, check.one_or_many(columns)))
    changed: Changed = {}
    for name, bins in chosen.items():
        if isinstance(bins, Groups) and not bins.ordered:
            raise ValueError(
                f"the groups of column {name!r} have no order, so none is low or high. "
                "Use name_bins."
            )
        words = dict(enumerate(edits.words_for(bins.n_bins)))
        changed |= _renamed(binning, "name_in_words", name, words)
    return changed


def _renamed(binning: Binning, edit: str, column: str, names: Mapping[int, str | None]) -> Changed:
    bins = binning.partitions[column]
    old, texts = bins.code_names, bins.descriptions
    changed = [(code, name) for code, name in sorted(names.items()) if name != old[code]]
    given = in_words([f'{texts[code]} "{name}"' for code, name in changed if name])
    removed = in_words([f'"{old[code]}"' for code, name in changed if not name])
    verbs = {"named": given, "took away": removed}
    description = "; ".join(f"{verb} {words}" for verb, words in verbs.items() if words)
    return _recorded(binning, edit, column, edits.with_names(bins, names), description)
