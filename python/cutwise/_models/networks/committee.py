"""A committee of OP-ELMs, one for each column."""

import reprlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, Literal, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._binning.rule_base import degree_encoding, read_outputs
from cutwise._data.schema import Schema
from cutwise._data.table import Input, as_frame, column_names
from cutwise._discretizers import base as discretizers
from cutwise._discretizers.base import Discretizer
from cutwise._fitting.folds import cross_fitted
from cutwise._models import base, discretizing
from cutwise._models.base import ClassCodes, read_classes_to_bin_by, with_blanks
from cutwise._models.discretizing import GivenDiscretizer, ModelOnBins, given_bins, positions_in
from cutwise._models.networks import training
from cutwise._models.networks.data import read_new
from cutwise._models.networks.estimators import NetworkClassifier, accuracy
from cutwise._models.networks.training import Calibration, Network, Settings
from cutwise._pickling import pickled_as
from cutwise._sklearn import check_columns, input_names, with_names_checked
from cutwise._sources.memory import RowsInMemory
from cutwise._types import Floats

# A member's inputs, and its outputs, by the position of its column.
Blocks = dict[int, Floats]
Votes = dict[int, Floats]

_N_FOLDS = 5
# A member that equals the intercept must not beat it by rounding.
_MIN_GAIN = 1e-9


@pickled_as("CommitteeClassifier")
@dataclass(repr=False, eq=False)
class CommitteeClassifier(NetworkClassifier, SelectorMixin, ModelOnBins):
    """One OP-ELM for each discretized column, and a final one that combines them.

    Members that do not help are discarded, so the committee is also a feature selector:
    `transform` keeps the columns of ``support_``. Missing values go to their own bin.

    Parameters
    ----------
    discretizer
        A method's name, or any of cutwise's discretizers; μFCM with 3 sets by default. A fitted
        one keeps its bins. Members get its memberships, μ or weight of evidence, and one-hot bins
        in place of codes or labels. Categories and times get members too. Identifiers, the target
        and the columns that a `TableDiscretizer` passes get none.
    n_neurons, alpha, n_jobs
        As in `OPELMClassifier`, for every network.
    exclude
        Columns that get no member, by name or position. They need not hold numbers.
    select
        Whether to discard the members that do not help.
    random_state
        Seeds the folds and the hidden layers.

    Attributes
    ----------
    classes_ : ndarray
        The sorted class labels.
    member_scores_ : ndarray of shape (n_columns,)
        Each member's accuracy alone, by 5-fold cross-validation. NaN for a column without one.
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

    discretizer: GivenDiscretizer = None
    _: KW_ONLY
    n_neurons: int = 100
    alpha: float | Literal["loo"] = 0.0
    exclude: Sequence[str | int] | str | int | None = None
    select: bool = True
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = -1

    # By the position of their column, in the order of the final network's inputs.
    members_: dict[int, Network] = field(init=False)
    final_: Network = field(init=False)
    # The positions of the excluded columns that the discretizer was given as zeros.
    blanked_: list[int] = field(init=False)

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the raw columns ``X`` and the class labels ``y``, or their column's name."""
        settings = Settings.of(self)
        select = check.flag("select", self.select)
        is_given = given_bins(self.discretizer) is not None
        names = column_names(X)
        excluded = _excluded_columns(self.exclude, names)
        # Given bins read only the columns that have members.
        blanked = [] if is_given else excluded
        y = Input(X).series(y).to_native() if isinstance(y, str) else y
        X = with_blanks(X, blanked)
        given = Input(X)
        base.check_real_table(given)
        schema = Schema.of_mixed(given, y, None)
        classes, target = read_classes_to_bin_by(given, schema, y, discretizer=self.discretizer)
        codes: Any = target.codes
        width = training.n_outputs(len(classes))
        n_votes = (len(names) - len(excluded)) * width
        training.check_size((given.n_rows, n_votes), width, settings)
        labels, targets = classes[codes], training.signed_targets(codes, len(classes))
        discretizer = discretizing.fitted_discretizer(
            self.discretizer, schema, X, y, n_jobs=self.n_jobs
        )
        binned = _binned_columns(discretizer, given)
        columns = [at for at in binned if at not in excluded]
        if is_given:
            unread = discretizer.partitions_.keys() - {binned[at] for at in columns}
            source = RowsInMemory(X).with_roles(y, None)
            usable = discretizing.usable_columns(discretizer, source, "auto", unread)
            columns = [at for at in columns if binned[at] in usable]
        blocks = _member_blocks(discretizer, X, columns)
        if not blocks:
            raise ValueError("exclude names every binned column, but the committee needs one")

        def blocks_of_fold(weights: NDArray[np.intp]) -> tuple[Blocks, Blocks]:
            if discretizing.keeps_bins_in_folds(self.discretizer):
                return blocks, blocks
            # The discretizer is refitted too, since it may read the labels.
            refitted, table = clone(discretizer), X
            if is_given:
                refitted.target_type = "classes"
                table = with_blanks(X, [at for at in range(len(names)) if at not in columns])
            discretizers.fit_for_model(refitted, table, labels, weights)
            plain = _member_blocks(refitted, table, columns)
            return plain | _cross_fitted_blocks(refitted, table, labels, weights), plain

        votes, prior = _held_out_votes(blocks_of_fold, columns, targets, codes, settings)
        scores = np.full(len(names), np.nan)
        scores[columns] = [accuracy(votes[column], codes) for column in columns]
        if select:
            columns = _better_than(prior, votes, targets)
        columns, final, loo_outputs = _train_final(votes, columns, targets, settings, select)
        if not is_given:
            blocks |= _cross_fitted_blocks(discretizer, X, labels)
        members = {column: _train_member(blocks[column], targets, settings) for column in columns}
        calibration = Calibration.fit(loo_outputs, codes)

        check_columns(self, X, reset=True)
        self.members_, self.final_, self.blanked_ = members, final, blanked
        self.calibration_ = calibration
        self.classes_, self.discretizer_, self.member_scores_ = classes, discretizer, scores
        self.support_ = np.isin(np.arange(len(scores)), columns)
        self.loo_accuracy_ = accuracy(loo_outputs, codes)
        return self

    def transform(self, X: Any) -> Any:
        """The columns of ``X`` whose members were kept."""
        return SelectorMixin.transform(with_names_checked(self, X), X)

    def _outputs(self, X: Any) -> Floats:
        X = _with_unread(X, input_names(self, None), self.discretizer_.binning_.schema)
        read_new(self, X, column_names)
        blocks = _member_blocks(self.discretizer_, with_blanks(X, self.blanked_), self.members_)
        votes = [_vote(member, blocks[j], self.n_jobs) for j, member in self.members_.items()]
        return self.final_.outputs(np.hstack(votes), self.n_jobs)

    def _get_support_mask(self) -> NDArray[np.bool_]:
        check_is_fitted(self, "support_")
        return self.support_


# Which columns get a member, and what each member is given.


def _excluded_columns(exclude: Any, names: list[str]) -> list[int]:
    """The positions of the columns that get no member."""
    if exclude is None:
        return []
    excluded = set()
    for column in check.one_or_many(exclude):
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


def _with_unread(X: Any, names: list[str], schema: Schema) -> Any:
    """Rows to predict for may lack the training columns that are no features, like the target."""
    if not schema.named or (frame := as_frame(X)) is None:
        return X
    features = set(schema.names).difference(schema.withheld)
    absent = set(names).difference(features, frame.columns)
    if not absent or [name for name in names if name not in absent] != frame.columns:
        return X
    return frame.with_columns(nw.lit(0.0).alias(name) for name in absent).select(names).to_native()


def _binned_columns(discretizer: Discretizer, given: Input) -> dict[int, str]:
    """The name of each binned column, by its position in the table."""
    binning = discretizer.binning_
    positions = positions_in(given, binning.schema)
    return {positions[name]: name for name in binning.partitions if name in positions}


def member_inputs(discretizer: Discretizer) -> Binning:
    """The discretizer's binning, in encodings that a network can weigh."""
    binning = discretizer.binning_
    setups = {}
    for name, setup in binning.setups.items():
        bins = binning.partitions[name]
        encoding = degree_encoding(bins, setup.encoding.missing)
        # An edit without the rows can leave no counts or terms to encode the target by.
        needed = bins.terms if setup.encoding.needs == "terms" else bins.counts
        can_encode = setup.encoding.needs is None or needed is not None
        if base.is_weighable(setup.encoding.name) and can_encode:
            encoding = replace(setup.encoding, missing=encoding.missing)
        setups[name] = setup.encoded_by(encoding)
    return replace(binning, setups=setups)


def _member_blocks(discretizer: Discretizer, X: Any, columns: Collection[int]) -> Blocks:
    """The discretizer's output for each of these input columns."""
    given = Input(X)
    names = {at: name for at, name in _binned_columns(discretizer, given).items() if at in columns}
    outputs = read_outputs(member_inputs(discretizer), given, {*names.values()})
    return {at: np.array(outputs[name], dtype=float).T for at, name in names.items()}


def _cross_fitted_blocks(discretizer: Discretizer, X: Any, y: Any, weights: Any = None) -> Blocks:
    """What replaces the blocks that encode the target, for the rows that it was just fitted on."""
    if not discretizers.encodes_target(discretizer):
        return {}
    binning = member_inputs(discretizer)
    plan = discretizers.plan_of(discretizer, binning.schema)
    source = RowsInMemory(X).with_roles(y, weights)
    outputs = cross_fitted(plan, binning, discretizers.inherited(discretizer, "cv"), source)
    positions = positions_in(Input(X), binning.schema)
    return {positions[name]: block for name, block in outputs.items()}


# Training the members and the final network.


def _train_member(inputs: Floats, targets: Floats, settings: Settings) -> Network:
    training.check_size(inputs.shape, targets.shape[1], settings)
    return training.train_network(inputs, targets, settings)[0]


def _vote(member: Network, inputs: Floats, n_jobs: int | None) -> Floats:
    # An output beyond the targets says no more than ±1, and one wild value would swamp the rest.
    return member.outputs(inputs, n_jobs).clip(-1, 1)


def _held_out_votes(
    blocks_of_fold: Callable[[NDArray[np.intp]], tuple[Blocks, Blocks]],
    columns: list[int],
    targets: Floats,
    codes: ClassCodes,
    settings: Settings,
) -> tuple[Votes, Floats]:
    """Each member's outputs on rows that it did not see, and those of the intercept alone.

    Leave-one-out outputs would not do: a useless member's is the class mean without the row,
    which gives the label away. ``blocks_of_fold`` gives the inputs to train on and to vote on.
    """
    votes = {column: np.empty_like(targets) for column in columns}
    prior = np.empty_like(targets)
    for train, test in base.stratified_folds(codes, _N_FOLDS, settings.random):
        prior[test] = targets[train].mean(axis=0)
        to_train_on, to_vote_on = blocks_of_fold(np.bincount(train, minlength=len(codes)))
        for column in columns:
            if column in to_vote_on:
                member = _train_member(to_train_on[column][train], targets[train], settings)
                votes[column][test] = _vote(member, to_vote_on[column][test], settings.n_jobs)
            else:
                # Among this fold's rows the column passed for an identifier, or for the target.
                votes[column][test] = prior[test]
    return votes, prior


def _error(outputs: Floats, targets: Floats) -> float:
    return float(np.mean((outputs - targets) ** 2))


def _better_than(prior: Floats, votes: Votes, targets: Floats) -> list[int]:
    """The members that beat the intercept, or else the best one, from the best down."""
    errors = {column: _error(outputs, targets) for column, outputs in votes.items()}
    ranked = sorted(errors, key=lambda column: round(errors[column], 9))
    bar = _error(prior, targets) * (1 - _MIN_GAIN)
    return [column for column in ranked if errors[column] < bar] or ranked[:1]


def _train_final(
    votes: Votes, columns: list[int], targets: Floats, settings: Settings, select: bool
) -> tuple[list[int], Network, Floats]:
    """The members kept, the final network and its leave-one-out outputs.

    To select, each member but the first is tried for removal, from the last up. It goes if
    the final network's leave-one-out error does not rise without it.
    """

    def train(kept: list[int]) -> tuple[Network, Floats]:
        inputs = np.hstack([votes[column] for column in kept])
        return training.train_network(inputs, targets, settings)

    network, outputs = train(columns)
    if not select:
        return columns, network, outputs
    kept = columns
    for candidate in reversed(columns[1:]):
        others = [column for column in kept if column != candidate]
        smaller, its_outputs = train(others)
        if _error(its_outputs, targets) <= _error(outputs, targets) * (1 + _MIN_GAIN):
            kept, network, outputs = others, smaller, its_outputs
    return kept, network, outputs
