"""A committee of OP-ELMs, one for each column."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import Any, Literal, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._data.table import as_frame, as_matrix, column_names, read_table
from cutwise._methods.base import Discretizer, is_method
from cutwise._methods.registry import make_discretizer, methods
from cutwise._networks.checks import read_new
from cutwise._networks.classes import (
    ClassCodes,
    NetworkClassifier,
    accuracy,
    n_outputs,
    read_classes,
    signed_targets,
)
from cutwise._networks.folds import stratified_folds
from cutwise._networks.training import Network, Settings, check_size, train_opelm
from cutwise._sklearn import check_columns, with_names_checked
from cutwise._types import Floats, MethodName

_N_FOLDS = 5
# A member that equals the intercept must not beat it by rounding.
_MIN_GAIN = 1e-9


class CommitteeClassifier(NetworkClassifier, SelectorMixin, BaseEstimator):
    """One OP-ELM for each discretized column, and a final one that combines them.

    Members that do not help are discarded, so the committee is also a feature selector:
    `transform` keeps the columns of ``support_``. Missing values go to their own bin.

    Parameters
    ----------
    discretizer
        One of cutwise's discretizers, or a method's name; μFCM with 3 sets by default. Members
        get its memberships, μ or weight of evidence, and one-hot bins in place of codes or labels.
    n_neurons, alpha
        As in `OPELMClassifier`, for every network.
    exclude
        Columns that get no member, by name or position. They need not hold numbers.
    select
        Whether to discard the members that do not help.
    random_state
        Seeds the folds and the hidden layers.
    n_jobs
        The number of threads; -1 is every core. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The sorted class labels.
    member_scores_ : ndarray of shape (n_columns,)
        Each member's accuracy alone, by 5-fold cross-validation. NaN for an excluded column.
    support_ : ndarray of shape (n_columns,)
        True for the columns whose members were kept.
    discretizer_ : Discretizer
        The fitted discretizer.
    loo_accuracy_ : float
        The final network's own leave-one-out accuracy, which is optimistic.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from cutwise import CommitteeClassifier
    >>> X, y = load_iris(return_X_y=True, as_frame=True)
    >>> committee = CommitteeClassifier(exclude="sepal width (cm)", random_state=0).fit(X, y)
    >>> (committee.member_scores_ > 0.9).tolist()
    [False, False, True, True]
    """

    def __init__(
        self,
        discretizer: Discretizer | MethodName | None = None,
        *,
        n_neurons: int = 100,
        alpha: float | Literal["loo"] = 0.0,
        exclude: Sequence[str | int] | str | int | None = None,
        select: bool = True,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.discretizer = discretizer
        self.n_neurons = n_neurons
        self.alpha = alpha
        self.exclude = exclude
        self.select = select
        self.random_state = random_state
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the raw columns ``X`` and the class labels ``y``."""
        settings, select = Settings.of(self), check.flag("select", self.select)
        discretizer = self._new_discretizer()
        excluded = _excluded(self.exclude, column_names(X))
        X = _blanked(X, excluded)
        table = read_table(X)
        classes, codes = read_classes(y, table.n_rows)
        columns = [column for column in range(len(table.names)) if column not in excluded]
        width = n_outputs(len(classes))
        check_size((table.n_rows, len(columns) * width), width, settings.n_neurons, pruned=True)
        targets = signed_targets(codes, len(classes))
        blocks = _blocks(discretizer.fit(X, classes[codes]), X)

        votes, prior = _held_out_votes(discretizer, X, classes, codes, columns, settings)
        scores = np.full(len(table.names), np.nan)
        scores[columns] = [accuracy(votes[column], codes) for column in columns]
        if select:
            columns = _better_than(prior, votes, targets)
        columns, final, loo_outputs = _train_final(votes, columns, targets, settings, select)
        members = {column: _train_member(blocks[column], targets, settings) for column in columns}

        check_columns(self, X, reset=True)
        self._members, self._final, self._excluded = members, final, excluded
        self.classes_, self.discretizer_, self.member_scores_ = classes, discretizer, scores
        self.support_ = np.isin(np.arange(len(scores)), columns)
        self.loo_accuracy_ = accuracy(loo_outputs, codes)
        return self

    def transform(self, X: Any) -> Any:
        """The columns of ``X`` whose members were kept."""
        return SelectorMixin.transform(with_names_checked(self, X), X)

    def _new_discretizer(self) -> Discretizer:
        given: Any = "mufcm" if self.discretizer is None else self.discretizer
        if not (isinstance(given, str) or is_method(given)):
            wanted = "one of cutwise's discretizers, or a method's name"
            raise TypeError(check.refusal("discretizer", wanted, given))
        if isinstance(given, str):
            given = patient_discretizer(check.choice("discretizer", given, methods()))
        discretizer = clone(given)
        if discretizer.missing == "propagate":
            discretizer.set_params(missing="bin")
        return with_column_per_bin(discretizer).set_params(n_jobs=self.n_jobs)

    def _outputs(self, X: Any) -> Floats:
        read_new(self, X, column_names)
        blocks = _blocks(self.discretizer_, _blanked(X, self._excluded))
        votes = [_vote(member, blocks[j], self.n_jobs) for j, member in self._members.items()]
        return self._final.outputs(np.hstack(votes), self.n_jobs)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = getattr(self.discretizer, "missing", "bin") != "error"
        return tags


def patient_discretizer(name: str) -> Discretizer:
    """Among many folds, one will see fuzzy sets crawl for some thousands of iterations."""
    discretizer = make_discretizer(name)
    if hasattr(discretizer, "max_iter"):
        discretizer.set_params(max_iter=10_000)
    return discretizer


def with_column_per_bin(discretizer: Discretizer) -> Discretizer:
    """Makes ``discretizer`` give a dense array of numbers that a network can weigh."""
    if discretizer.encode in ("ordinal", "label", "onehot"):
        discretizer.set_params(encode="membership" if discretizer._sets else "onehot-dense")
    return discretizer.set_params(target_type="classes").set_output(transform="default")


def _excluded(exclude: Any, names: list[str]) -> list[int]:
    """The positions of the columns that get no member."""
    if exclude is None:
        exclude = []
    elif isinstance(exclude, str) or not np.iterable(exclude):
        exclude = [exclude]
    excluded = set()
    for column in exclude:
        if isinstance(column, str) and column in names:
            column = names.index(column)
        if not (check.is_integer(column) and 0 <= column < len(names)):
            raise ValueError(
                f"exclude names the column {reprlib.repr(column)}, but the columns are "
                f"{reprlib.repr(names)}, or their positions from 0 to {len(names) - 1}"
            )
        excluded.add(int(column))
    if names and len(excluded) == len(names):
        raise ValueError("exclude names every column, but the committee needs at least one")
    return sorted(excluded)


def _blanked(X: Any, excluded: list[int]) -> Any:
    """Zeros stand in for these columns, which may hold text, so the others keep their place."""
    if not excluded:
        return X
    if (frame := as_frame(X)) is None:
        array = as_matrix(X).copy()
        array[:, excluded] = 0
        return array
    return frame.with_columns(nw.lit(0.0).alias(frame.columns[at]) for at in excluded).to_native()


def _blocks(discretizer: Discretizer, X: Any) -> list[Floats]:
    """The discretizer's output for each input column."""
    binning = binning_of(discretizer)
    widths = [len(binning.output_names(name)) for name in binning.partitions]
    return np.hsplit(discretizer.transform(X), np.cumsum(widths)[:-1])


def _train_member(inputs: Floats, targets: Floats, settings: Settings) -> Network:
    check_size(inputs.shape, targets.shape[1], settings.n_neurons, pruned=True)
    return train_opelm(inputs, targets, settings)[0]


def _vote(member: Network, inputs: Floats, n_jobs: int | None) -> Floats:
    # An output beyond the targets says no more than ±1, and one wild value would swamp the rest.
    return member.outputs(inputs, n_jobs).clip(-1, 1)


def _held_out_votes(
    discretizer: Discretizer,
    X: Any,
    classes: NDArray[Any],
    codes: ClassCodes,
    columns: list[int],
    settings: Settings,
) -> tuple[dict[int, Floats], Floats]:
    """Each member's outputs on rows that it did not see, and those of the intercept alone.

    Leave-one-out outputs would not do: a useless member's is the class mean without the row,
    which gives the label away. The discretizer is refitted too, since it may read the labels.
    """
    targets = signed_targets(codes, len(classes))
    votes = {column: np.empty_like(targets) for column in columns}
    prior = np.empty_like(targets)
    for train, test in stratified_folds(codes, _N_FOLDS, settings.random):
        weights = np.bincount(train, minlength=len(codes))
        blocks = _blocks(clone(discretizer).fit(X, classes[codes], sample_weight=weights), X)
        prior[test] = targets[train].mean(axis=0)
        for column in columns:
            member = _train_member(blocks[column][train], targets[train], settings)
            votes[column][test] = _vote(member, blocks[column][test], settings.n_jobs)
    return votes, prior


def _error(outputs: Floats, targets: Floats) -> float:
    return float(np.mean((outputs - targets) ** 2))


def _better_than(prior: Floats, votes: Mapping[int, Floats], targets: Floats) -> list[int]:
    """The members that beat the intercept, or else the best one, from the best down."""
    errors = {column: _error(outputs, targets) for column, outputs in votes.items()}
    ranked = sorted(errors, key=lambda column: round(errors[column], 9))
    bar = _error(prior, targets) * (1 - _MIN_GAIN)
    return [column for column in ranked if errors[column] < bar] or ranked[:1]


def _train_final(
    votes: Mapping[int, Floats],
    columns: list[int],
    targets: Floats,
    settings: Settings,
    select: bool,
) -> tuple[list[int], Network, Floats]:
    """The members kept, the final network and its leave-one-out outputs.

    To select, each member but the first is tried for removal, from the last up. It goes if
    the final network's leave-one-out error does not rise without it.
    """

    def train(kept: list[int]) -> tuple[list[int], Network, Floats]:
        return kept, *train_opelm(np.hstack([votes[column] for column in kept]), targets, settings)

    best = train(columns)
    for candidate in reversed(columns[1:] if select else []):
        trial = train([column for column in best[0] if column != candidate])
        if _error(trial[2], targets) <= _error(best[2], targets) * (1 + _MIN_GAIN):
            best = trial
    return best
