"""Folds for cross-validation."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from cutwise._networks.classes import ClassCodes

Rows = NDArray[np.intp]


def stratified_folds(
    codes: ClassCodes, n_folds: int, random: np.random.RandomState
) -> Iterator[tuple[Rows, Rows]]:
    """The training and test rows of each fold.

    The rows are dealt out class by class. Unlike scikit-learn's splitter, this takes classes
    with fewer rows than folds, and makes fewer folds if the whole table has.
    """
    shuffled = random.permutation(len(codes))
    folds = np.empty(len(codes), dtype=np.intp)
    folds[shuffled[np.argsort(codes[shuffled], kind="stable")]] = np.arange(len(codes)) % n_folds
    for fold in range(min(n_folds, len(codes))):
        yield np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
