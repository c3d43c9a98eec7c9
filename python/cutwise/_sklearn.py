"""The parts of scikit-learn's contract that concern column names and output types."""

from typing import Any

from scipy.sparse import csr_array, csr_matrix
from sklearn import get_config
from sklearn.base import OneToOneFeatureMixin
from sklearn.utils.validation import validate_data

from cutwise._data.table import as_frame


def check_columns(estimator: Any, X: Any, *, reset: bool) -> None:
    """Record the number and names of the columns, or compare them with those recorded."""
    frame = as_frame(X)
    validate_data(
        estimator, X if frame is None else frame.to_native(), reset=reset, skip_check_array=True
    )


def input_names(estimator: Any, input_features: Any) -> list[str]:
    """The input columns' names, checked against those seen at fit."""
    return list(OneToOneFeatureMixin.get_feature_names_out(estimator, input_features))


def csr_type() -> Any:
    """The sparse type that scikit-learn's ``sparse_interface`` asks for, where it has one."""
    return csr_array if get_config().get("sparse_interface") == "sparray" else csr_matrix


def output_library(estimator: Any) -> str | None:
    """The dataframe library that ``set_output`` asks for, if any."""
    # scikit-learn offers no public way to read an estimator's own setting back.
    own = getattr(estimator, "_sklearn_output_config", {})
    library = own.get("transform", get_config()["transform_output"])
    return library if library in ("pandas", "polars") else None
