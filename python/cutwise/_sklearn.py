"""scikit-learn's contract on names and output types, and the uses of its private names."""

from collections.abc import Sequence
from copy import copy
from typing import TYPE_CHECKING, Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from scipy.sparse import csr_array, csr_matrix
from sklearn import base, get_config
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted, validate_data

from cutwise._data.schema import check_labels
from cutwise._data.table import Input, are_names

if TYPE_CHECKING:
    # scikit-learn has no annotations, and with an unknown base no field would be checked.
    class BaseEstimator:
        def set_params(self, **parameters: Any) -> Self: ...
        def set_output(self, *, transform: str | None = None) -> Self: ...
        def __getattr__(self, name: str) -> Any: ...

        __getstate__: Any
        __setstate__: Any
        __sklearn_clone__: Any
        __sklearn_tags__: Any

    class TransformerMixin: ...

    class ClassifierMixin: ...

    class RegressorMixin: ...
else:
    BaseEstimator = base.BaseEstimator
    TransformerMixin, ClassifierMixin = base.TransformerMixin, base.ClassifierMixin
    RegressorMixin = base.RegressorMixin


def unfrozen(fitted: Any) -> Any:
    while isinstance(fitted, FrozenEstimator):
        fitted = fitted.estimator
    return fitted


def record_columns(estimator: Any, labels: Sequence[Any], named: bool) -> None:
    estimator.n_features_in_ = len(labels)
    if named:
        estimator.feature_names_in_ = np.array(labels, dtype=object)
    else:
        vars(estimator).pop("feature_names_in_", None)


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and names of the columns, or compare them with those recorded."""
    labels = range(X.shape[1]) if hasattr(X, "tocsr") else Input(X).labels
    if reset:
        record_columns(estimator, labels, are_names(labels))
    else:
        fitted = getattr(estimator, "feature_names_in_", estimator.n_features_in_)
        check_labels(labels, fitted, type(estimator).__name__)


def hides_names(X: Any) -> bool:
    """Whether this is a table that is newer than scikit-learn, which then misses its names."""
    if not (nw.dependencies.is_polars_dataframe(X) or nw.dependencies.is_pyarrow_table(X)):
        return False
    validate_data(probe := base.BaseEstimator(), X, skip_check_array=True)
    return not hasattr(probe, "feature_names_in_")


def with_names_checked(estimator: Any, X: Any) -> Any:
    """What to hand to scikit-learn's own code, after any check of names that it would miss."""
    if not hides_names(X):
        return estimator
    check_is_fitted(estimator)
    check_columns(estimator, X, reset=False)
    # Given an estimator with names, scikit-learn would warn that X has none.
    nameless = copy(estimator)
    vars(nameless).pop("feature_names_in_", None)
    return nameless


def input_names(estimator: Any, input_features: Any) -> list[str]:
    """The input columns' names, checked against those seen at fit."""
    return list(base.OneToOneFeatureMixin.get_feature_names_out(estimator, input_features))


def csr_type() -> Any:
    """The sparse type that scikit-learn's ``sparse_interface`` asks for, where it has one."""
    return csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix


def requested_output(estimator: Any) -> str | None:
    """What ``set_output`` was given. scikit-learn offers no public way to read it back."""
    return getattr(estimator, "_sklearn_output_config", {}).get("transform")


def forget_output(estimator: Any) -> None:
    vars(estimator).pop("_sklearn_output_config", None)


def output_library(estimator: Any) -> str | None:
    """The dataframe library that ``set_output`` asks for, if any."""
    library = requested_output(estimator) or get_config()["transform_output"]
    return library if library in ("pandas", "polars") else None


def diagram(estimator: Any, **options: Any) -> dict[str, str]:
    """What scikit-learn shows of an estimator in a notebook."""
    return base.BaseEstimator._repr_mimebundle_(estimator, **options)
