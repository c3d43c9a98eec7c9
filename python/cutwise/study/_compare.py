"""Runs every method on every data set."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from copy import copy
from typing import Any, get_args

import numpy as np
from sklearn.base import BaseEstimator, is_classifier

from cutwise import _parameters as check
from cutwise._networks.estimators import OPELMClassifier
from cutwise._networks.folds import Rows, stratified_folds
from cutwise._networks.training import random_source
from cutwise._progress import Progress
from cutwise.study._arguments import Candidate, DataSet, read_candidates, read_data_sets
from cutwise.study._results import Comparison, Protocol, Result
from cutwise.study._trial import Trial, run_trial

_SEEDS = 2**31 - 1


def compare(
    data: tuple[Any, Any] | Mapping[str, tuple[Any, Any]],
    methods: Any = ("mufcm", "kmeans"),
    *,
    n_bins: int | Iterable[int] | None = None,
    classifier: Any = None,
    protocol: Protocol = "held-out",
    cv: Any = 10,
    repeats: int = 1,
    random_state: int | np.random.RandomState | None = 0,
    progress: bool | None = None,
) -> Comparison:
    """Measure how well a classifier does on the output of each discretizer.

    Parameters
    ----------
    data
        A pair ``(X, y)``, or a dict from names to such pairs.
    methods
        A list, or a dict that names its entries. An entry is a method's name, which gives one-hot
        bins or memberships; a transformer, which is used as it is; or None for the raw columns.
    n_bins
        One or several bin counts, for the methods that have an ``n_bins``. By default each
        keeps its own.
    classifier
        Any scikit-learn classifier; `OPELMClassifier` by default. A `CommitteeClassifier` gets
        each method as its discretizer.
    protocol
        ``"held-out"`` refits the discretizer and the classifier inside each fold.
        ``"optimistic-loo"`` fits both on all rows, and takes the network's ``loo_accuracy_``.
    cv
        The number of stratified, shuffled folds, or a scikit-learn splitter.
    repeats
        How often to repeat the whole, with new folds and new seeds.
    random_state
        Seeds the folds, and every estimator whose own ``random_state`` is None. All methods
        get the same folds and seeds.
    progress
        Whether to count the fits on standard error. By default, once a run has taken 2 seconds.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> table = compare(load_iris(return_X_y=True), ["mufcm", "mdlp"], n_bins=[3, 4], cv=5)
    >>> [(row.method, row.n_bins, row.accuracy > 0.9) for row in table]
    [('mufcm', 3, True), ('mufcm', 4, True), ('mdlp', None, True)]
    """
    data_sets, candidates = read_data_sets(data), read_candidates(methods, n_bins)
    classifier = OPELMClassifier() if classifier is None else classifier
    if not (isinstance(classifier, BaseEstimator) and is_classifier(classifier)):
        raise TypeError(check.refusal("classifier", "a scikit-learn classifier", classifier))
    check.choice("protocol", protocol, get_args(Protocol))
    if not hasattr(cv, "get_n_splits"):
        cv = check.integer("cv, unless it is a splitter,", cv, 2, 2**31)
    if progress is not None:
        progress = check.flag("progress", progress)
    repeats = check.integer("repeats", repeats, 1, 10**6)
    seeds = random_source(random_state).randint(_SEEDS, size=repeats)
    folds = None if protocol == "optimistic-loo" else cv

    total = repeats * len(candidates) * sum(_count_splits(one, folds) for one in data_sets)
    results = []
    with closing(Progress(total, progress)) as counter:
        for one in data_sets:
            trials = np.array(
                [_run_repeat(one, candidates, classifier, folds, seed, counter) for seed in seeds]
            )
            for index, candidate in enumerate(candidates):
                results.append(_summarize(one, candidate, protocol, trials[:, :, index]))
    return Comparison(tuple(results))


def _count_splits(data: DataSet, cv: Any) -> int:
    if cv is None:
        return 1
    return min(cv, len(data.y)) if isinstance(cv, int) else cv.get_n_splits(data.X, data.y)


def _splits(
    data: DataSet, cv: Any, random: np.random.RandomState
) -> Iterator[tuple[Rows, Rows | None]]:
    if cv is None:
        yield np.arange(len(data.y)), None
    elif isinstance(cv, int):
        yield from stratified_folds(data.codes, cv, random)
    else:
        if getattr(cv, "random_state", False) is None:
            cv = copy(cv)
            cv.random_state = random.randint(_SEEDS)
        yield from cv.split(data.X, data.y)


def _run_repeat(
    data: DataSet,
    candidates: list[Candidate],
    classifier: Any,
    cv: Any,
    seed: int,
    counter: Progress,
) -> list[list[Trial]]:
    """The trials by fold and candidate."""
    random = np.random.RandomState(seed)
    trials: list[list[Trial]] = []
    for train, test in _splits(data, cv, random):
        fold_seed = random.randint(_SEEDS)
        trials.append([])
        for name, _, discretizer in candidates:
            try:
                trials[-1].append(run_trial(data, discretizer, classifier, train, test, fold_seed))
            except Exception as error:
                error.add_note(f"With the method {name!r} on the data set {data.name!r}.")
                raise
            counter.advance(f"{data.name}, {name}")
    return trials


def _summarize(data: DataSet, candidate: Candidate, protocol: Protocol, trials: Any) -> Result:
    """``trials`` is an array of repeats by folds by the fields of `Trial`."""
    scores = trials[:, :, 0]
    return Result(
        data=data.name,
        method=candidate.name,
        n_bins=candidate.n_bins,
        protocol=protocol,
        std=float(scores.std(ddof=1)) if scores.size > 1 else np.nan,
        scores=scores,
        **Trial(*trials.mean(axis=(0, 1)).tolist())._asdict(),
    )
