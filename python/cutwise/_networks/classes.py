"""From class labels to the networks' targets, and from their outputs back."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cutwise._data.amounts import are_amounts
from cutwise._data.columns import as_array
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._data.target import Reading, Target, read_target
from cutwise._networks.calibration import Calibration
from cutwise._networks.checks import check_training_rows
from cutwise._types import Floats

ClassCodes = NDArray[np.integer[Any]]

_DECIMALS = 12


def read_classes(y: Any, n_rows: int) -> tuple[NDArray[Any], ClassCodes]:
    """The sorted classes, and each row's position among them."""
    classes, target = _read(y, None, n_rows)
    return classes, target.values  # type: ignore[return-value]


def read_classes_to_bin_by(
    given: Input, schema: Schema, y: Any, sample_weight: Any = None, discretizer: Any = None
) -> tuple[NDArray[Any], Target]:
    """The classes that have some weight, and the rows. Amounts are refused, as discretizers do."""
    classes, target = _read(*schema.roles(given, y, sample_weight), given.n_rows)
    is_declared = str(getattr(discretizer, "target_type", None)) == "classes" or schema.has_labels
    if are_amounts(target.classes) and not is_declared:
        raise ValueError(
            f"y holds {len(classes):,} distinct whole numbers, which are amounts, but a classifier "
            "needs classes. If they are labels, pass them as text, as with y.astype(str)."
        )
    return classes, target


def _read(y: Any, sample_weight: Any, n_rows: int) -> tuple[NDArray[Any], Target]:
    check_training_rows(y, n_rows)
    target = read_target(y, sample_weight, n_rows, Reading("classes", required=True))
    if not target.n_weighted:
        raise ValueError("sample_weight is zero in every row, so there is nothing to fit")
    assert target.classes is not None
    assert target.codes is not None
    if len(getattr(y, "shape", ())) == 2:
        message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
        warnings.warn(message, DataConversionWarning, stacklevel=4)
    if len(target.classes) < 2:
        subject = "has" if target.n_weighted == n_rows else "its rows with some weight have"
        raise ValueError(
            f"y must have two classes or more, but {subject} one class: {target.classes[0]!r}"
        )
    # Bytes are read as text, but predictions must equal the labels that were given.
    rows = np.arange(n_rows) if target.weights is None else np.flatnonzero(target.weights)
    firsts = rows[np.unique(target.codes[rows], return_index=True)[1]]
    given = as_array(y, "y").ravel()[firsts].tolist()
    return np.array(given if isinstance(given[0], bytes) else target.classes), target


def n_outputs(n_classes: int) -> int:
    # With two classes, one output would mirror the other.
    return 1 if n_classes == 2 else n_classes


def signed_targets(codes: ClassCodes, n_classes: int) -> Floats:
    """+1 for the row's class and −1 for the others. Of two classes, only the later has a column."""
    return np.where(codes[:, None] == np.arange(n_classes)[-n_outputs(n_classes) :], 1.0, -1.0)


def _settle_ties(outputs: Floats) -> Floats:
    """Classes often tie exactly on crisp inputs, and rounding error must not choose then."""
    return outputs.round(_DECIMALS)


def winners(outputs: Floats) -> ClassCodes:
    outputs = _settle_ties(outputs)
    return (outputs[:, 0] > 0).astype(np.intp) if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def accuracy(outputs: Floats, codes: ClassCodes) -> float:
    return float(np.mean(winners(outputs) == codes))


def _has_probabilities(classifier: "NetworkClassifier") -> bool:
    # Ensembles ask whether the method exists, so it must not exist where it would fail.
    if hasattr(classifier, "classes_") and classifier._calibration is None:
        raise AttributeError(
            "this classifier was fitted by a release without probabilities. Fit it again."
        )
    return True


class NetworkClassifier(ClassifierMixin):
    """Predicts the class with the greatest output."""

    classes_: NDArray[Any]
    _outputs: Callable[[Any], Floats]
    # The pickles of earlier releases have none.
    _calibration: Calibration | None = None

    def decision_function(self, X: Any) -> Floats:
        """The network's outputs: about +1 for a row's class and −1 for the others.

        Returns
        -------
        ndarray of shape (n_rows, n_classes), or (n_rows,) for two classes
            With two classes, a positive value stands for ``classes_[1]``.
        """
        check_is_fitted(self, "classes_")
        outputs = _settle_ties(self._outputs(X))
        return outputs[:, 0] if outputs.shape[1] == 1 else outputs

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with the greatest output, for each row."""
        check_is_fitted(self, "classes_")
        return self.classes_[winners(self._outputs(X))]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, calibrated on leave-one-out outputs.

        The most probable class is the one that `predict` gives.
        """
        check_is_fitted(self, "classes_")
        assert self._calibration is not None
        return self._calibration.probabilities(_settle_ties(self._outputs(X)))
