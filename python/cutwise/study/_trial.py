"""One fit of a discretizer and a classifier, and what is measured on it."""

from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone

from cutwise._binning.binning import binning_of
from cutwise._binning.samples import Data, read_sample
from cutwise._data.table import as_frame
from cutwise._methods.base import Discretizer
from cutwise._networks.classes import ClassCodes
from cutwise._networks.committee import CommitteeClassifier
from cutwise._networks.folds import Rows
from cutwise._partition.codes import codes_of
from cutwise.study._arguments import DataSet


class Trial(NamedTuple):
    accuracy: float
    n_intervals: float
    inconsistency: float
    discretizer_seconds: float
    classifier_seconds: float


def run_trial(
    data: DataSet, discretizer: Any, classifier: Any, train: Rows, test: Rows | None, seed: int
) -> Trial:
    """Without ``test`` rows, the accuracy is the classifier's own leave-one-out figure."""
    X, y = _take_rows(data.X, train), data.y[train]
    classifier = _seeded(classifier, seed)
    # A committee takes raw columns, and discretizes them itself.
    is_committee = isinstance(classifier, CommitteeClassifier)
    n_intervals, inconsistency, discretizer_seconds = np.nan, np.nan, 0.0
    if discretizer is not None:
        discretizer = _seeded(discretizer, seed)
        start = perf_counter()
        discretizer.fit(X, y)
        discretizer_seconds = perf_counter() - start
        n_intervals = np.sum(getattr(discretizer, "n_bins_", np.nan))
        if (patterns := _patterns(discretizer, X)) is not None:
            inconsistency = inconsistency_rate(patterns, data.codes[train])
        if is_committee:
            classifier.set_params(discretizer=discretizer)

    def inputs(X: Any) -> Any:
        return X if discretizer is None or is_committee else discretizer.transform(X)

    training_inputs = inputs(X)
    start = perf_counter()
    classifier.fit(training_inputs, y)
    classifier_seconds = perf_counter() - start
    if test is not None:
        accuracy = np.mean(classifier.predict(inputs(_take_rows(data.X, test))) == data.y[test])
    elif hasattr(classifier, "loo_accuracy_"):
        accuracy = classifier.loo_accuracy_
    else:
        raise TypeError(
            'protocol="optimistic-loo" needs a classifier with loo_accuracy_, such as '
            f'OPELMClassifier, got {type(classifier).__name__}. Use protocol="held-out".'
        )
    return Trial(accuracy, n_intervals, inconsistency, discretizer_seconds, classifier_seconds)


def _take_rows(X: Any, rows: Rows) -> Any:
    """A frame stays a frame, because a discretizer's parameters may name its columns."""
    frame = as_frame(X)
    return X[rows] if frame is None else frame[rows].to_native()


def _seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy in which every ``random_state`` that was left open is ``seed``."""
    unseeded = [
        name
        for name, value in estimator.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return clone(estimator).set_params(**dict.fromkeys(unseeded, seed))


def _patterns(discretizer: Any, X: Any) -> NDArray[Any] | None:
    """Each row's bins: fuzzy sets by their crisp cuts, other transformers by their codes."""
    if isinstance(discretizer, Discretizer):
        binning = binning_of(discretizer)
        columns, _ = read_sample(binning, Data(X), [*binning.partitions], with_target=False)
        return np.column_stack([*map(codes_of, binning.partitions.values(), columns)])
    output = _dense(discretizer.transform(X))
    if output.dtype.kind == "f" and (np.nan_to_num(output) % 1).any():
        # Bins stay put when a value moves a little. Degrees do not, and would give nearly every
        # row a pattern of its own, and so a rate of 0.
        moved = ~np.isclose(output, _dense(discretizer.transform(_nudged(X))), 0, 0, True)
        if moved.any(axis=1).mean() > 0.5:
            return None
    return output


def _dense(output: Any) -> NDArray[Any]:
    return np.asarray(output.toarray() if sparse.issparse(output) else output)


def _nudged(X: Any) -> Any:
    factor, frame = 1 + 1e-6, as_frame(X)
    if frame is None:
        return X * factor if X.dtype.kind in "iuf" else X
    numeric = (column for column in frame.iter_columns() if column.dtype.is_numeric())
    return frame.with_columns(column * factor for column in numeric).to_native()


def inconsistency_rate(patterns: NDArray[Any], codes: ClassCodes) -> float:
    """The share of rows that the best rule from patterns to classes gets wrong."""
    groups = np.zeros(len(codes), dtype=np.int64)
    for column in patterns.T:
        values = np.unique(column, return_inverse=True)[1]
        groups = np.unique(groups * len(codes) + values, return_inverse=True)[1]
    # A sparse table, since nearly every row may have a pattern of its own.
    counts = sparse.csr_array((np.ones(len(codes)), (groups, codes)))
    return float(1 - counts.max(axis=1).sum() / len(codes))
