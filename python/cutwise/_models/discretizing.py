"""The discretizer that a model is given: a method's name, one to fit, or a frozen one."""

from typing import Any

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._data.kinds import KINDS
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._discretizers.base import Discretizer, fit_for_model, holding, is_method, traits_of
from cutwise._discretizers.registry import make_discretizer, methods
from cutwise._discretizers.table import TableDiscretizer
from cutwise._encodings import ENCODINGS
from cutwise._encodings.base import Dropped

_WANTED = "one of cutwise's discretizers, a FrozenEstimator of a fitted one, or a method's name"


def is_weighable(encode: str | None) -> bool:
    """Whether an encoding gives a dense array of amounts, which a network can weigh."""
    is_text = encode in ENCODINGS and ENCODINGS[encode].is_categorical
    return not is_text and encode not in ("ordinal", "onehot", Dropped.name)


def with_column_per_bin(discretizer: Discretizer) -> Discretizer:
    """Makes ``discretizer`` give a dense array of numbers that a network can weigh."""
    if not is_weighable(discretizer.encode):
        discretizer.set_params(
            encode="membership" if traits_of(discretizer).sets else "onehot-dense"
        )
    return discretizer.set_params(target_type="classes").set_output(transform="default")


def frozen_discretizer(given: Any) -> Discretizer | None:
    """A fitted copy of the discretizer in a `FrozenEstimator`, or None for anything else."""
    if not isinstance(given, FrozenEstimator):
        return None
    if not isinstance(given.estimator, Discretizer):
        raise TypeError(check.refusal("discretizer", _WANTED, given))
    return holding(given.estimator, binning_of(given.estimator))


def fitted_discretizer(
    given: Any, X: Any, y: Any, sample_weight: Any = None, **settings: Any
) -> Discretizer:
    """A discretizer of the model's own, with these settings, that suits the table's columns."""
    is_name = given is None or isinstance(given, str)
    if is_name:
        name = "mufcm" if given is None else given
        given = make_discretizer(check.choice("discretizer", name, methods()))
    if not isinstance(given, Discretizer):
        raise TypeError(check.refusal("discretizer", _WANTED, given))
    settings["target_type"] = "classes"
    method, schema = (
        clone(given).set_params(**settings),
        Schema.of_mixed(Input(X), y, sample_weight),
    )
    # A method that the user has set up reads booleans and numbered categories as numbers.
    numbers = {"number", "objects"} if is_name else {"number", "objects", "flag", "coded"}
    if not is_method(method) or (set(schema.kinds) <= numbers and not roles_among(schema)):
        fitted = fit_for_model(clone(method), X, y, sample_weight)
        # A method alone only lists the columns that it should have left out.
        if not is_method(method) or not binning_of(fitted).schema.left_out:
            return fitted
    table = TableDiscretizer(method, kinds="all", **settings)
    contents = zip(schema.names, schema.kinds, strict=True)
    grouped = [name for name, held in contents if held and KINDS[held] == "category"]
    if grouped and not traits_of(method).supervised:
        # Without the classes, a method could only keep the commonest levels and pool the rest.
        # But a column that per_column names is binned even if it is an identifier.
        trial = TableDiscretizer("width", kinds="all", **settings)
        usable = fit_for_model(trial, X, y, sample_weight).partitions_
        table.per_column = {name: "mdlp" for name in grouped if name in usable}
    return fit_for_model(table, X, y, sample_weight)


def roles_among(schema: Schema) -> set[Any]:
    """The columns that hold the target or the weights. Frozen bins may be theirs too."""
    return {schema.target, schema.weight, *schema.withheld} - {None}


def positions_in(given: Input, schema: Schema) -> dict[str, int]:
    """Where each feature is in a table that has them all."""
    return dict(zip(schema.names, schema.features_in(given), strict=False))


def allows_missing(given: Any) -> bool:
    # A frozen estimator hands on the attributes of the one inside.
    return getattr(given, "missing", "bin") != "error"
