"""The inputs that a model file declares, and names for its outputs that differ from theirs."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from cutwise import _parameters as check
from cutwise._binning.frames import refuse_repeats
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, TimePartition
from cutwise._data.times import NANOSECONDS
from cutwise._messages import list_names
from cutwise.export._outputs import Export, refuse_empty

# One type for all columns of numbers, or a type for each of some columns.
Types = DTypeLike | Mapping[str, DTypeLike] | None
_NOUNS = {
    "fiub": 'numbers, such as "float64", "float32" or "int64"',
    "U": 'text, which is "str"',
    "M": 'times, such as "datetime64[us]", in D, s, ms, us or ns',
    "m": 'durations, such as "timedelta64[us]", in D, s, ms, us or ns',
    "fiubUMm": 'numbers, text or times, such as "float64", "str" or "datetime64[us]"',
}


def input_types(export: Export, types: Types) -> dict[str, np.dtype[Any]]:
    bins = {name: export.binning.partitions.get(name) for name in export.sources}
    numbers = [name for name, own in bins.items() if own and own.kind == "number"]
    for_numbers = {} if types is None else dict.fromkeys(numbers, types)
    given: Any = types if isinstance(types, Mapping) else for_numbers
    if unknown := [name for name in given if name not in bins]:
        raise ValueError(
            f"types names the column {unknown[0]!r}, but the export reads only {list_names(bins)}"
        )
    return {
        name: checked_type(name, own, given[name]) if name in given else fitted_type(own)
        for name, own in bins.items()
    }


def fitted_type(bins: Bins | None) -> np.dtype[Any]:
    """Floats unless that would lose something, as only they can be missing."""
    if isinstance(bins, TimePartition):
        return np.dtype("m8[us]" if bins.clock == "duration" else "M8[us]")
    if isinstance(bins, Groups):
        levels: list[Any] = list(bins.code_of_level)
        if all(isinstance(level, str) for level in levels):
            return np.dtype(str)
        if all(isinstance(level, int) for level in levels) and max(map(abs, levels)) >= 2**53:
            return np.dtype(np.int64 if max(levels) < 2**63 else np.uint64)
    return np.dtype(np.float32 if isinstance(bins, Partition) and bins.float32 else np.float64)


def checked_type(name: str, bins: Bins | None, given: Any) -> np.dtype[Any]:
    is_free = bins is None or (isinstance(bins, Groups) and not bins.code_of_level)
    kinds: str = "fiubUMm" if is_free else fitted_type(bins).kind
    kinds = kinds if kinds in _NOUNS else "fiub"
    refusal = check.refusal(f"the type of column {name!r}", f"one of {_NOUNS[kinds]}", given)
    try:
        dtype = np.dtype(given)
    except TypeError:
        raise TypeError(refusal) from None
    dtype = np.dtype(str) if dtype.kind in "OUT" else dtype
    is_odd_float = dtype.kind == "f" and dtype.itemsize not in (4, 8)
    units = [(unit, 1) for unit in NANOSECONDS]
    is_odd_time = dtype.kind in "Mm" and np.datetime_data(dtype) not in units
    if dtype.kind not in kinds or is_odd_float or is_odd_time:
        raise ValueError(refusal)
    return dtype


def output_names(export: Export, outputs: Collection[tuple[str, str | None]]) -> list[str]:
    """For pairs of a name and its source. One that an input has too ends in its encoding."""
    refuse_empty(outputs)
    sources, names = set(export.sources), []
    for name, source in outputs:
        ending = "card" if source is None else export.binning.setups[source].encoding.name
        names.append(f"{name}_{ending}" if name in sources else name)
    refuse_repeats([*sources, *names])
    return names
