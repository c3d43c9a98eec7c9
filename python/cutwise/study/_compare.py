"""Runs every method on every data set."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from textwrap import shorten
from traceback import clear_frames
from typing import Any, Literal, get_args

import numpy as np

from cutwise import _parameters as check
from cutwise._messages import warn
from cutwise._models.networks.training import random_source
from cutwise._progress import Progress
from cutwise._types import Encode
from cutwise.study._arguments import Candidate, DataSet, read_candidates, read_data_sets
from cutwise.study._folds import SEEDS, count_folds, folds_of, read_folds
from cutwise.study._learners import Learner, Scoring, read_learners, read_scoring
from cutwise.study._results import Comparison, Protocol, Result
from cutwise.study._trial import BinnedFold, Fold, Trial

_MAX_ERROR_LENGTH = 400


def compare(
    data: tuple[Any, Any] | Mapping[str, tuple[Any, Any]],
    methods: Any = ("mufcm", "kmeans"),
    *,
    n_bins: int | Iterable[int] | None = None,
    classifier: Any = None,
    encode: Encode | Mapping[str, Encode] | None = None,
    scoring: Any = "accuracy",
    protocol: Protocol = "held-out",
    cv: Any = 10,
    repeats: int = 1,
    random_state: int | np.random.RandomState | None = 0,
    progress: bool | None = None,
    on_error: Literal["record", "raise"] = "record",
) -> Comparison:
    """Measure how well a classifier does on the output of each discretizer.

    Parameters
    ----------
    data
        A pair ``(X, y)``, or a dict from names to such pairs. ``y`` holds classes. Identifiers
        and the target are left out of ``X``.
    methods
        A list, or a dict that names its entries. An entry is a method's name, which bins every
        kind of column; a transformer; or None for the raw columns.
    n_bins
        One or several bin counts, for the methods that have an ``n_bins``. By default each
        keeps its own.
    classifier
        A scikit-learn classifier, or ``"opelm"`` (the default), ``"naive-bayes"``, ``"tree"``
        or ``"logistic"``; or a list or dict of these. One that has a discretizer of its own, as
        `FuzzyRuleClassifier`, `Scorecard` and `CommitteeClassifier` do, gets each method as that.
    encode
        The output of cutwise's discretizers, or a dict with one for each classifier's name.
        ``"onehot"`` gives memberships for fuzzy sets. By default ``"naive-bayes"`` and ``"tree"``
        get ``"ordinal"``, and ``"logistic"`` gets ``"onehot"``. Any other classifier gets
        ``"onehot"`` from a method's name, and a transformer's own output.
    scoring
        ``"kappa"``, one of scikit-learn's names, or a scorer. Greater is better.
    protocol
        ``"held-out"`` refits the discretizer and the classifier inside each fold.
        ``"optimistic-loo"`` fits both on all rows, and takes the network's ``loo_accuracy_``.
    cv
        The number of stratified, shuffled folds; a scikit-learn splitter; a list of pairs of
        training and test rows; or a dict with one of these for each data set.
    repeats
        How often to repeat the whole, with new folds and new seeds.
    random_state
        Seeds the folds, and every estimator whose own ``random_state`` is None. All methods
        get the same folds and seeds.
    progress
        Whether to count the fits on standard error. By default, once a run has taken 2 seconds.
    on_error
        With ``"record"``, a result that fails has NaN figures and an ``error``, and the others
        go on; an error is raised only if all fail. With ``"raise"``, the first one is.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> table = compare(load_iris(return_X_y=True), ["mufcm", "mdlp"], n_bins=[3, 4], cv=5)
    >>> [(row.method, row.n_bins, row.accuracy > 0.9) for row in table]
    [('mufcm', 3, True), ('mufcm', 4, True), ('mdlp', None, True)]
    """
    data_sets, candidates = read_data_sets(data), read_candidates(methods, n_bins)
    learners, measure = read_learners(classifier, encode), read_scoring(scoring)
    check.choice("protocol", protocol, get_args(Protocol))
    check.choice("on_error", on_error, ["record", "raise"])
    folds = read_folds(cv, data_sets)
    if protocol == "optimistic-loo":
        folds = [None] * len(data_sets)
        if measure.scorer is not None:
            raise ValueError(check.refusal("scoring", f"'accuracy' with {protocol!r}", scoring))
    if progress is not None:
        progress = check.flag("progress", progress)
    repeats = check.integer("repeats", repeats, 1, 10**6)
    seeds = random_source(random_state).randint(SEEDS, size=repeats)

    n_folds = sum(map(count_folds, data_sets, folds))
    cells: list[_Cell] = []
    with closing(
        Progress(repeats * n_folds * len(candidates) * len(learners), progress)
    ) as counter:
        run = _Run(measure, counter, stops=on_error == "raise")
        for one, own_folds in zip(data_sets, folds, strict=True):
            groups = [[_Cell(one, method, own) for own in learners] for method in candidates]
            for random in map(np.random.RandomState, seeds):
                for train, test in folds_of(one, own_folds, random):
                    fold = Fold.of(one, train, test, random.randint(SEEDS))
                    for group in groups:
                        run.fill(group, fold)
            cells += [cell for by_learner in zip(*groups, strict=True) for cell in by_learner]
    errors = [cell.error for cell in cells if cell.error is not None]
    if len(errors) == len(cells):
        raise errors[0]
    if errors:
        warn(f"{len(errors):,} of {len(cells):,} results failed. The printed table says why.")
    left_out = tuple((one.name, *entry) for one in data_sets for entry in one.left_out.values())
    return Comparison(tuple(cell.result(protocol, measure, repeats) for cell in cells), left_out)


@dataclass
class _Cell:
    """One result, while its folds are run."""

    data: DataSet
    candidate: Candidate
    learner: Learner
    trials: list[Trial] = field(default_factory=list)
    error: Exception | None = None

    def result(self, protocol: Protocol, scoring: Scoring, repeats: int) -> Result:
        trials = np.array(self.trials).reshape(repeats, -1, len(Trial._fields))
        scores, figures = trials[:, :, 0], Trial(*trials.mean(axis=(0, 1)).tolist())._asdict()
        del figures["score"]
        error = None
        if self.error is not None:
            error = shorten(f"{type(self.error).__name__}: {self.error}", _MAX_ERROR_LENGTH)
        return Result(
            data=self.data.name,
            method=self.candidate.name,
            n_bins=self.candidate.n_bins,
            protocol=protocol,
            std=float(scores.std(ddof=1)) if scores.size > 1 else np.nan,
            scores=scores,
            classifier=self.learner.name,
            scoring=scoring.name,
            error=error,
            **figures,
        )


@dataclass
class _Run:
    scoring: Scoring
    counter: Progress
    stops: bool

    def fill(self, cells: list[_Cell], fold: Fold) -> None:
        """Adds a trial to the cells of one method. One that has failed is not run again."""
        data, candidate = cells[0].data, cells[0].candidate
        if alive := [cell for cell in cells if cell.error is None]:
            with self._blaming(alive):
                binned = BinnedFold(fold.blanked(candidate.blanks(data)), candidate.for_data(data))
        for cell in cells:
            trial = Trial(*[np.nan] * len(Trial._fields))
            if cell.error is None:
                with self._blaming([cell]):
                    trial = binned.trial(cell.learner, self.scoring)
            cell.trials.append(trial)
            self.counter.advance(f"{data.name}, {candidate.name}")

    @contextmanager
    def _blaming(self, cells: list[_Cell]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            data, candidate = cells[0].data, cells[0].candidate
            error.add_note(f"With the method {candidate.name!r} on the data set {data.name!r}.")
            if self.stops:
                raise
            # The frames of a traceback would keep the fold's tables alive.
            clear_frames(error.__traceback__)
            for cell in cells:
                cell.error = error
