"""Compares methods on the rows of files, in memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cutwise import study
from cutwise._cli.training import Training
from cutwise._data.levels import Levels
from cutwise._data.times import Times, seconds_since
from cutwise._methods.table import TableDiscretizer
from cutwise.study._arguments import read_candidates
from cutwise.study._results import Result

# The rows are held in memory, and many networks are trained on them.
_MAX_VALUES = 10**8


def compare_files(
    training: Training, methods: list[str], n_bins: list[int] | None, **settings: Any
) -> study.Comparison:
    names, title = list(training.forms), training.files.paths[0].name
    if training.n_rows * len(names) > _MAX_VALUES:
        raise ValueError(
            f"compare works in memory, on at most {_MAX_VALUES:,} values, but there are "
            f"{training.n_rows:,} rows of {len(names):,} columns. Give it a sample."
        )
    batches = list(training.batches(names))
    columns = [_joined(parts) for parts in zip(*(b.table.columns for b in batches), strict=True)]
    y = pa.chunked_array([own for batch in batches for own in batch.y.chunks], batches[0].y.type)
    if all(isinstance(column, np.ndarray) for column in columns):
        data = {title: (np.column_stack(columns), y)}
        return study.compare(data, methods, n_bins=n_bins, **settings)
    # One by one, since a table would give its n_bins to methods that have none. The seed makes
    # the folds the same.
    data = {title: (pa.table(columns, names), y)}
    results: list[Result] = []
    for name, count, method in read_candidates(methods, n_bins):
        table = TableDiscretizer(method, kinds="all", n_bins=count)
        results += study.compare(data, {name: table}, **settings)
    return study.Comparison(tuple(results))


def _joined(parts: Sequence[Any]) -> Any:
    """Times become seconds, which every method bins as it does the times."""
    if isinstance(parts[0], Times):
        return seconds_since(0.0, np.concatenate([part.keys for part in parts]))
    if not isinstance(parts[0], Levels):
        return np.concatenate(parts)
    longest_first = sorted(parts, key=lambda part: -len(part.values))
    levels = [*{own: 0 for part in longest_first for own in part.values if own is not None}]
    place = {level: at for at, level in enumerate(levels)}
    codes = np.concatenate(
        [np.array([place.get(own, -1) for own in part.values])[part.codes] for part in parts]
    )
    # As text, since Arrow has no one type for all numbers.
    dictionary = pa.array(map(str, levels), pa.string())
    return pa.DictionaryArray.from_arrays(codes, dictionary, codes < 0, ordered=parts[0].ordered)
