"""One fit of a discretizer, the classifiers that are trained on it, and what is measured."""

from copy import copy
from time import perf_counter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import clone
from sklearn.naive_bayes import CategoricalNB
from sklearn.pipeline import make_pipeline
from sklearn.utils import get_tags

from cutwise._binning.binning import binning_of
from cutwise._bins.codes import codes_of
from cutwise._data.table import Input, as_frame
from cutwise._data.target import Reading
from cutwise._discretizers.base import Discretizer, encodes_target, fit_for_model
from cutwise._fitting.counting import Data, new_rows
from cutwise._models.base import ClassCodes, Rows, with_blanks
from cutwise._models.discretizing import positions_in
from cutwise._models.networks.committee import CommitteeClassifier
from cutwise._models.rules.classifier import FuzzyRuleClassifier
from cutwise._models.scorecard.estimator import Scorecard
from cutwise.study._arguments import DataSet
from cutwise.study._learners import Learner, Scoring


class Trial(NamedTuple):
    score: float
    accuracy: float
    n_intervals: float
    inconsistency: float
    discretizer_seconds: float
    classifier_seconds: float


class Fold(NamedTuple):
    """Without held-out rows, the accuracy is the classifier's own leave-one-out figure."""

    # The training rows, and then the held-out ones if there are any.
    tables: list[Any]
    labels: list[NDArray[Any]]
    training_codes: ClassCodes
    seed: int

    @classmethod
    def of(cls, data: DataSet, train: Rows, test: Rows | None, seed: int) -> "Fold":
        parts = [train] if test is None else [train, test]
        tables = [_take_rows(data.X, rows) for rows in parts]
        return cls(tables, [data.y[rows] for rows in parts], data.codes[train], seed)

    def blanked(self, positions: list[int]) -> "Fold":
        return self._replace(tables=[with_blanks(table, positions) for table in self.tables])


class BinnedFold:
    """A discretizer that is fitted on a fold's training rows, once for all classifiers."""

    def __init__(self, fold: Fold, discretizer: Any) -> None:
        self._fold, self._discretizer = fold, discretizer
        self._inputs: dict[str | None, list[Any]] = {}
        self._figures = np.nan, np.nan, 0.0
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
        seconds, inconsistency = perf_counter() - start, np.nan
        if (patterns := _patterns(discretizer, fold.tables[0])) is not None:
            inconsistency = inconsistency_rate(patterns, fold.training_codes)
        self._figures = np.sum(getattr(discretizer, "n_bins_", np.nan)), inconsistency, seconds

    def trial(self, learner: Learner, scoring: Scoring) -> Trial:
        classifier, inputs = self._classifier_and_inputs(learner)
        labels = self._fold.labels
        start = perf_counter()
        classifier.fit(inputs[0], labels[0])
        seconds = perf_counter() - start
        if len(inputs) == 1:
            score = accuracy = _own_accuracy(classifier)
        else:
            score = accuracy = float(np.mean(classifier.predict(inputs[1]) == labels[1]))
        if scoring.scorer is not None:
            score = float(scoring.scorer(classifier, inputs[1], labels[1]))
            if not np.isfinite(score):
                raise ValueError(
                    f"the {scoring.name} of a fold is {score}. If a class is missing from its "
                    "rows, use fewer folds."
                )
        return Trial(score, accuracy, *self._figures, seconds)

    def _classifier_and_inputs(self, learner: Learner) -> tuple[Any, list[Any]]:
        fold = self._fold
        if self._discretizer is None:
            return _seeded(learner.for_raw, fold.seed), fold.tables
        classifier, discretizer = _seeded(learner.classifier, fold.seed), self._discretizer
        if encode := _encoding_for(learner, discretizer):
            discretizer = copy(discretizer).set_params(encode=encode)
        if parameters := _discretizer_parameters(classifier):
            # It is given unfitted, since a scorecard would take fitted bins for the user's own.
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
        schema = binning_of(discretizer).schema
        positions = positions_in(Input(fold.tables[0]), schema)
        tables = fold.blanked([positions[name] for name, _ in schema.left_out]).tables
        if not encodes_target(discretizer):
            return list(map(discretizer.transform, tables))
        refitted = clone(discretizer)
        training_output = refitted.fit_transform(tables[0], fold.labels[0])
        return [training_output, *map(refitted.transform, tables[1:])]


def _discretizer_parameters(classifier: Any) -> list[str]:
    """Where it, or a classifier inside it, takes the discretizer for its raw columns."""
    inner = {f"{name}__": value for name, value in classifier.get_params().items()}
    return [
        f"{prefix}discretizer"
        for prefix, part in {"": classifier, **inner}.items()
        if isinstance(part, CommitteeClassifier | FuzzyRuleClassifier | Scorecard)
    ]


def _encoding_for(learner: Learner, discretizer: Any) -> str | None:
    if not isinstance(discretizer, Discretizer):
        return None
    if learner.encode not in ("onehot", "onehot-dense"):
        return learner.encode
    if any(setup.sets for setup in binning_of(discretizer).setups.values()):
        return "membership"
    return learner.encode if get_tags(learner.classifier).input_tags.sparse else "onehot-dense"


def _make_room_for_codes(classifier: Any, inputs: list[Any]) -> None:
    """It fails on a held-out code above all those of training, such as a first missing value."""
    greatest = np.max([_dense(part).max(axis=0) for part in inputs], axis=0)
    if classifier.min_categories is None and np.isfinite(greatest).all():
        classifier.set_params(min_categories=np.maximum(greatest.astype(np.int64) + 1, 1))


def _own_accuracy(classifier: Any) -> float:
    if not hasattr(classifier, "loo_accuracy_"):
        raise TypeError(
            'protocol="optimistic-loo" needs a classifier with loo_accuracy_, such as '
            f'OPELMClassifier, got {type(classifier).__name__}. Use protocol="held-out".'
        )
    return float(classifier.loo_accuracy_)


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
        source = new_rows(binning, Data(X), [*binning.partitions], has_target=False)
        columns = source.rows(binning.kinds, Reading())[0].columns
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
