"""The training and test rows of a comparison, from the several forms that ``cv`` may take."""

from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from typing import Any

import numpy as np

from cutwise import _parameters as check
from cutwise._models.base import Rows, stratified_folds
from cutwise.study._arguments import DataSet

SEEDS = 2**31 - 1


def read_folds(cv: Any, data_sets: list[DataSet]) -> list[Any]:
    """For each data set a number of folds, a splitter, or a list of checked pairs."""
    if isinstance(cv, Mapping):
        by_name, names = {str(key): own for key, own in cv.items()}, [d.name for d in data_sets]
        if set(by_name) != set(names):
            raise ValueError(f"cv must have a key for each data set, {names}, but has {[*by_name]}")
        return [_checked(by_name[data.name], data) for data in data_sets]
    cv = list(cv) if isinstance(cv, Iterator) else cv
    return [_checked(cv, data) for data in data_sets]


def _checked(cv: Any, data: DataSet) -> Any:
    if hasattr(cv, "get_n_splits"):
        return cv
    if isinstance(cv, str) or not isinstance(cv, Iterable):
        return check.integer("cv, unless it is a splitter,", cv, 2, 2**31)
    pairs = list(cv)
    if not pairs or not all(isinstance(pair, tuple | list) and len(pair) == 2 for pair in pairs):
        wanted = "pairs of training and test rows; for a fold per row, use PredefinedSplit"
        raise TypeError(check.refusal("the folds in cv", wanted, pairs))
    folds = []
    for number, pair in enumerate(pairs):
        where = f"fold {number} of cv for the data set {data.name!r}"
        train, test = (_positions(rows, len(data.y), where) for rows in pair)
        if len(shared := np.intersect1d(train, test)):
            raise ValueError(f"{where} has row {shared[0]} among both its training and test rows")
        folds.append((train, test))
    return folds


def _positions(given: Any, n_rows: int, where: str) -> Rows:
    rows = np.asarray(given)
    if rows.dtype == bool and rows.shape == (n_rows,):
        rows = np.flatnonzero(rows)
    is_list = rows.ndim == 1 and len(rows) and rows.dtype.kind in "iu"
    if not (is_list and rows.min() >= 0 and rows.max() < n_rows):
        wanted = f"one or more positions from 0 to {n_rows - 1:,}, or a mask of all rows"
        raise ValueError(check.refusal(f"the rows in {where}", wanted, given))
    return rows.astype(np.intp)


def count_folds(data: DataSet, cv: Any) -> int:
    if cv is None:
        return 1
    if isinstance(cv, list):
        return len(cv)
    return min(cv, len(data.y)) if isinstance(cv, int) else cv.get_n_splits(data.X, data.y)


def folds_of(
    data: DataSet, cv: Any, random: np.random.RandomState
) -> Iterator[tuple[Rows, Rows | None]]:
    """Without ``cv``, all rows train and none is held out."""
    if cv is None:
        yield np.arange(len(data.y)), None
    elif isinstance(cv, list):
        yield from cv
    elif isinstance(cv, int):
        yield from stratified_folds(data.codes, cv, random)
    else:
        if getattr(cv, "random_state", False) is None:
            cv = copy(cv)
            cv.random_state = random.randint(SEEDS)
        yield from cv.split(data.X, data.y)
