"""Runs every method on every data set, fold by fold."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from copy import copy
from dataclasses import dataclass, field
from textwrap import shorten
from time import perf_counter
from traceback import clear_frames
from typing import Any, Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, clone
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from cutwise import _parameters as check
from cutwise._bins.codes import codes_of
from cutwise._data.table import Input, as_frame
from cutwise._data.target import Reading
from cutwise._discretizers.base import (
    Discretizer,
    encodes_target,
    fit_for_model,
    is_method,
    traits_of,
)
from cutwise._discretizers.table import TableDiscretizer
from cutwise._fitting.counting import Data, new_rows
from cutwise._messages import warn
from cutwise._models.base import ClassCodes, with_blanks
from cutwise._models.discretizing import ModelOnBins, positions_in
from cutwise._models.networks.data import dense
from cutwise._models.networks.training import random_source
from cutwise._progress import Progress
from cutwise._types import Encode
from cutwise.study import _arguments as arguments
from cutwise.study._arguments import SEEDS, Candidate, DataSet, Learner, Scoring, Split
from cutwise.study._results import Comparison, Protocol, Result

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

    As in a pipeline, a classifier trains on cross-fitted weights of evidence, means and effects.
    ``"tree"`` splits by entropy, with at least 2 rows in a leaf. On raw columns, ``"naive-bayes"``
    and ``"logistic"`` get medians for missing values, and the latter standardised columns.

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
    data_sets = arguments.read_data_sets(data)
    candidates = arguments.read_candidates(methods, n_bins)
    learners = arguments.read_learners(classifier, encode)
    measure = arguments.read_scoring(scoring)
    check.choice("protocol", protocol, get_args(Protocol))
    check.choice("on_error", on_error, ["record", "raise"])
    folds = arguments.read_folds(cv, data_sets)
    if protocol == "optimistic-loo":
        folds = [[(np.arange(len(data_set.y)),)] for data_set in data_sets]
        if measure.scorer is not None:
            raise ValueError(check.refusal("scoring", f"'accuracy' with {protocol!r}", scoring))
    progress = None if progress is None else check.flag("progress", progress)
    repeats = check.integer("repeats", repeats, 1, 10**6)
    seeds = random_source(random_state).randint(SEEDS, size=repeats)

    n_folds = sum(map(arguments.count_folds, data_sets, folds))
    cells: list[_Cell] = []
    n_fits = repeats * n_folds * len(candidates) * len(learners)
    with closing(Progress(n_fits, progress)) as counter:
        for data_set, its_folds in zip(data_sets, folds, strict=True):
            groups = [
                [_Cell(data_set, method, learner) for learner in learners] for method in candidates
            ]
            for random in map(np.random.RandomState, seeds):
                for split in arguments.folds_of(data_set, its_folds, random):
                    fold = _Fold.of(data_set, split, random.randint(SEEDS))
                    for group in groups:
                        _add_trials(group, fold, measure, counter, stops=on_error == "raise")
            cells += [cell for by_learner in zip(*groups, strict=True) for cell in by_learner]
    errors = [cell.error for cell in cells if cell.error is not None]
    if len(errors) == len(cells):
        raise errors[0]
    if errors:
        warn(f"{len(errors):,} of {len(cells):,} results failed. The printed table says why.")
    left_out = tuple(
        (data_set.name, column, reason)
        for data_set in data_sets
        for column, reason in data_set.left_out.values()
    )
    return Comparison(tuple(cell.result(protocol, measure, repeats) for cell in cells), left_out)


# One fit of a discretizer, the classifiers that are trained on it, and what is measured.


class _Trial(NamedTuple):
    score: float
    accuracy: float
    n_intervals: float
    inconsistency: float
    discretizer_seconds: float
    classifier_seconds: float


class _Fold(NamedTuple):
    """Without held-out rows, the accuracy is the classifier's own leave-one-out figure."""

    # The training rows, and then the held-out ones if there are any.
    tables: list[Any]
    labels: list[NDArray[Any]]
    training_codes: ClassCodes
    seed: int

    @classmethod
    def of(cls, data: DataSet, split: Split, seed: int) -> "_Fold":
        # A frame stays a frame, because a discretizer's parameters may name its columns.
        frame = as_frame(data.X)
        tables = [data.X[rows] if frame is None else frame[rows].to_native() for rows in split]
        return cls(tables, [data.y[rows] for rows in split], data.codes[split[0]], seed)

    def blanked(self, positions: list[int]) -> "_Fold":
        return self._replace(tables=[with_blanks(table, positions) for table in self.tables])


class _BinnedFold:
    """A discretizer that is fitted on a fold's training rows, once for all classifiers."""

    def __init__(self, fold: _Fold, discretizer: Any) -> None:
        self._fold, self._discretizer = fold, discretizer
        self._inputs: dict[str | None, list[Any]] = {}
        self._n_intervals = self._inconsistency = np.nan
        self._seconds = 0.0
        if discretizer is None:
            return
        discretizer = self._discretizer = _seeded(discretizer, fold.seed)
        start = perf_counter()
        if isinstance(discretizer, Discretizer):
            fit_for_model(discretizer, fold.tables[0], fold.labels[0])
        else:
            # A pipeline takes the step's `fit_transform` if it has one, which may cross-fit.
            pipeline = make_pipeline(discretizer, "passthrough")
            self._training_output = pipeline.fit_transform(fold.tables[0], fold.labels[0])
        self._seconds = perf_counter() - start
        if (patterns := _patterns(discretizer, fold.tables[0])) is not None:
            self._inconsistency = _inconsistency_rate(patterns, fold.training_codes)
        self._n_intervals = np.sum(getattr(discretizer, "n_bins_", np.nan))

    def trial(self, learner: Learner, scoring: Scoring) -> _Trial:
        classifier, inputs = self._classifier_and_inputs(learner)
        labels = self._fold.labels
        start = perf_counter()
        classifier.fit(inputs[0], labels[0])
        seconds = perf_counter() - start
        if len(inputs) > 1:
            score = accuracy = float(np.mean(classifier.predict(inputs[1]) == labels[1]))
        elif hasattr(classifier, "loo_accuracy_"):
            score = accuracy = float(classifier.loo_accuracy_)
        else:
            raise TypeError(
                'protocol="optimistic-loo" needs a classifier with loo_accuracy_, such as '
                f'OPELMClassifier, got {type(classifier).__name__}. Use protocol="held-out".'
            )
        if scoring.scorer is not None:
            score = float(scoring.scorer(classifier, inputs[1], labels[1]))
            if not np.isfinite(score):
                raise ValueError(
                    f"the {scoring.name} of a fold is {score}. If a class is missing from its "
                    "rows, use fewer folds."
                )
        return _Trial(
            score, accuracy, self._n_intervals, self._inconsistency, self._seconds, seconds
        )

    def _classifier_and_inputs(self, learner: Learner) -> tuple[Any, list[Any]]:
        fold = self._fold
        if self._discretizer is None:
            return _seeded(learner.for_raw, fold.seed), fold.tables
        classifier = _seeded(learner.classifier, fold.seed)
        discretizer = self._discretizer
        if encode := _encoding_for(learner, discretizer):
            discretizer = copy(discretizer).set_params(encode=encode)
        if parameters := _discretizer_parameters(classifier):
            # It is given unfitted, since a model would take fitted bins for the user's own.
            methods = {parameter: clone(discretizer) for parameter in parameters}
            return classifier.set_params(**methods), fold.tables
        if encode not in self._inputs:
            self._inputs[encode] = self._outputs(discretizer)
        if isinstance(classifier, CategoricalNB):
            _make_room_for_codes(classifier, self._inputs[encode])
        return classifier, self._inputs[encode]

    def _outputs(self, discretizer: Any) -> list[Any]:
        """For the training rows, and then for the held-out ones if there are any."""
        fold = self._fold
        if not isinstance(discretizer, Discretizer):
            return [self._training_output, *map(discretizer.transform, fold.tables[1:])]
        # A table would pass on the columns that it has left out.
        schema = discretizer.binning_.schema
        positions = positions_in(Input(fold.tables[0]), schema)
        tables = fold.blanked([positions[name] for name, _ in schema.left_out]).tables
        if not encodes_target(discretizer):
            return list(map(discretizer.transform, tables))
        refitted = clone(discretizer)
        training_output = refitted.fit_transform(tables[0], fold.labels[0])
        return [training_output, *map(refitted.transform, tables[1:])]


def _discretizer_parameters(classifier: BaseEstimator) -> list[str]:
    """Where it, or a classifier inside it, takes the discretizer for its raw columns."""
    inner = {f"{name}__": value for name, value in classifier.get_params().items()}
    return [
        f"{prefix}discretizer"
        for prefix, part in {"": classifier, **inner}.items()
        if isinstance(part, ModelOnBins)
    ]


def _encoding_for(learner: Learner, discretizer: Any) -> str | None:
    if not isinstance(discretizer, Discretizer):
        return None
    if learner.encode not in ("onehot", "onehot-dense"):
        return learner.encode
    if any(setup.sets for setup in discretizer.binning_.setups.values()):
        return "membership"
    return learner.encode if get_tags(learner.classifier).input_tags.sparse else "onehot-dense"


def _make_room_for_codes(classifier: BaseEstimator, inputs: list[Any]) -> None:
    """It fails on a held-out code above all those of training, such as a first missing value."""
    greatest = np.max([dense(part).max(axis=0) for part in inputs], axis=0)
    if classifier.min_categories is None and np.isfinite(greatest).all():
        classifier.set_params(min_categories=np.maximum(greatest.astype(np.int64) + 1, 1))


def _seeded(estimator: BaseEstimator, seed: int) -> Any:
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
        binning = discretizer.binning_
        source = new_rows(binning, Data(X), [*binning.partitions], has_target=False)
        columns = source.rows(binning.kinds, Reading())[0].columns
        return np.column_stack([*map(codes_of, binning.partitions.values(), columns)])
    output = dense(discretizer.transform(X))
    if output.dtype.kind == "f" and (np.nan_to_num(output) % 1).any():
        # Bins stay put when a value moves a little. Degrees do not, and would give nearly every
        # row a pattern of its own, and so a rate of 0.
        moved = ~np.isclose(output, dense(discretizer.transform(_nudged(X))), 0, 0, True)
        if moved.any(axis=1).mean() > 0.5:
            return None
    return output


def _nudged(X: Any) -> Any:
    factor = 1 + 1e-6
    frame = as_frame(X)
    if frame is None:
        return X * factor if X.dtype.kind in "iuf" else X
    numeric = (column for column in frame.iter_columns() if column.dtype.is_numeric())
    return frame.with_columns(column * factor for column in numeric).to_native()


def _inconsistency_rate(patterns: NDArray[Any], codes: ClassCodes) -> float:
    """The share of rows that the best rule from patterns to classes gets wrong."""
    groups = np.zeros(len(codes), dtype=np.int64)
    for column in patterns.T:
        values = np.unique(column, return_inverse=True)[1]
        groups = np.unique(groups * len(codes) + values, return_inverse=True)[1]
    # A sparse table, since nearly every row may have a pattern of its own.
    counts = sparse.csr_array((np.ones(len(codes)), (groups, codes)))
    return float(1 - counts.max(axis=1).sum() / len(codes))


# Gathering the trials into results.


@dataclass
class _Cell:
    """One result, while its folds are run."""

    data: DataSet
    candidate: Candidate
    learner: Learner
    trials: list[_Trial] = field(default_factory=list)
    error: Exception | None = None

    def result(self, protocol: Protocol, scoring: Scoring, repeats: int) -> Result:
        trials = np.array(self.trials).reshape(repeats, -1, len(_Trial._fields))
        scores = trials[:, :, 0]
        figures = _Trial(*trials.mean(axis=(0, 1)).tolist())._asdict()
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


def _add_trials(
    cells: list[_Cell], fold: _Fold, scoring: Scoring, counter: Progress, *, stops: bool
) -> None:
    """One for each cell of a method. A cell that has failed is not run again."""
    data, candidate = cells[0].data, cells[0].candidate
    # The user's own table may name the unusable columns on purpose.
    blanks = [] if isinstance(candidate.discretizer, TableDiscretizer) else list(data.left_out)
    if alive := [cell for cell in cells if cell.error is None]:
        with _blaming(alive, stops):
            scoring.check_classes(len(np.unique(fold.training_codes)))
            method = candidate.discretizer
            if is_method(method) and traits_of(method).takes == "continuous":
                raise ValueError(
                    f"the method {candidate.name!r} needs a continuous target, but a comparison "
                    "scores classifiers"
                )
            binned = _BinnedFold(fold.blanked(blanks), candidate.for_data(data))
    for cell in cells:
        trial = _Trial(*[np.nan] * len(_Trial._fields))
        if cell.error is None:
            with _blaming([cell], stops):
                trial = binned.trial(cell.learner, scoring)
        cell.trials.append(trial)
        counter.advance(f"{data.name}, {candidate.name}")


@contextmanager
def _blaming(cells: list[_Cell], stops: bool) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        data, candidate = cells[0].data, cells[0].candidate
        error.add_note(f"With the method {candidate.name!r} on the data set {data.name!r}.")
        if stops:
            raise
        # The frames of a traceback would keep the fold's tables alive.
        clear_frames(error.__traceback__)
        for cell in cells:
            cell.error = error
