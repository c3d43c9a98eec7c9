"""From class labels to the networks' targets, and from their outputs to probabilities."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cutwise._data.amounts import are_amounts
from cutwise._data.columns import as_array
from cutwise._data.schema import Schema, role_values
from cutwise._data.table import Input
from cutwise._data.target import Reading, Target, read_target
from cutwise._models.networks.data import check_training_rows
from cutwise._models.newton import Local, minimum, softmax_and_normalizer
from cutwise._pickling import pickled_as
from cutwise._types import Floats

# An output is about 2p − 1, so log-odds bend most near ±1.
KNOTS = (-1.0, -0.9, -0.7, -0.4, 0.0, 0.4, 0.7, 0.9, 1.0)
N_SLOPES = len(KNOTS) + 1

# The prior of the slopes' logarithms: their mean is loosely that of the usual slope, and each is
# near its neighbours, so that few rows give nearly a straight line.
_USUAL_SLOPE = 3.0
_DIFFERENCES = np.diff(np.eye(N_SLOPES), axis=0)
_PRECISION = 2 * _DIFFERENCES.T @ _DIFFERENCES + 0.25 / N_SLOPES**2
# Ten numbers are settled by this many outputs. Beyond, a fixed sample of the rows serves.
_MAX_OUTPUTS = 400_000
_MIN_SAMPLE = 100
_MAX_STEP = 2.0


@pickled_as("calibration")
@dataclass(frozen=True, eq=False)
class Calibration:
    # The curve is 0 at 0, and has these positive slopes before, between and after the knots.
    slopes: Floats

    @classmethod
    def fit(cls, outputs: Floats, codes: NDArray[Any]) -> Self:
        """``outputs`` must come from weights that were fitted without their row."""
        if len(codes) > (most := max(_MAX_OUTPUTS // outputs.shape[1], _MIN_SAMPLE)):
            rows = np.random.default_rng(0).choice(len(codes), most, replace=False)
            outputs, codes = outputs[rows], codes[rows]
        by_class = _by_class(outputs)
        spans = np.array([by_class.clip(low, high) - start for low, high, start in _pieces()])
        flat = spans.reshape(N_SLOPES, -1)
        observed = flat @ _softened(codes, len(by_class)).ravel()

        def at(logarithms: Floats) -> Local:
            slopes, pull = _USUAL_SLOPE * np.exp(logarithms), _PRECISION @ logarithms
            scores = (slopes @ flat).reshape(by_class.shape)
            probabilities, normalizers = softmax_and_normalizer(scores)

            def newton() -> tuple[Floats, Floats]:
                weighted = spans * probabilities
                means = weighted.sum(axis=1)
                gradient = slopes * (means.sum(axis=1) - observed)
                covariance = weighted.reshape(N_SLOPES, -1) @ flat.T - means @ means.T
                # The curvature of exp counts only where it keeps the matrix positive.
                hessian = covariance * np.outer(slopes, slopes) + np.diag(gradient.clip(0))
                step = np.linalg.lstsq(hessian + _PRECISION, -gradient - pull)[0]
                return gradient + pull, step / max(1, np.abs(step).max() / _MAX_STEP)

            return normalizers.sum() - slopes @ observed + logarithms @ pull / 2, newton

        return cls(_USUAL_SLOPE * np.exp(minimum(at, np.zeros(N_SLOPES), tolerance=1e-4).point))

    def probabilities(self, outputs: Floats) -> Floats:
        """Rows by classes."""
        by_class = _by_class(outputs)
        scores = np.zeros_like(by_class)
        for slope, (low, high, start) in zip(self.slopes, _pieces(), strict=True):
            scores += slope * (by_class.clip(low, high) - start)
        return np.ascontiguousarray(softmax_and_normalizer(scores)[0].T)


def _pieces() -> list[tuple[float, float, float]]:
    """Each piece's ends, and the one that is nearer to 0."""
    ends = pairwise((-np.inf, *KNOTS, np.inf))
    return [(low, high, min(low, high, key=abs)) for low, high in ends]


def _by_class(outputs: Floats) -> Floats:
    """Classes by rows. Beyond ±1 outputs count by their logarithm, as a few can be huge."""
    outputs = outputs.clip(-1, 1) + np.sign(outputs) * np.log(np.abs(outputs).clip(1))
    if outputs.shape[1] == 1:
        return np.array([np.zeros(len(outputs)), outputs[:, 0]])
    return np.ascontiguousarray(outputs.T)


def _softened(codes: NDArray[Any], n_classes: int) -> Floats:
    """Platt's targets, classes by rows: n rows that were all right promise (n + 1)/(n + 2)."""
    doubts = 1 / (np.bincount(codes)[codes] + 2)
    is_own = codes == np.arange(n_classes)[:, None]
    return np.where(is_own, 1 - doubts, doubts / (n_classes - 1))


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
    y, sample_weight = role_values(given, y, sample_weight)
    classes, target = _read(y, sample_weight, given.n_rows)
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
