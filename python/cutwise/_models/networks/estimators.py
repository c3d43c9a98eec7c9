"""ELM and OP-ELM as scikit-learn estimators."""

from collections.abc import Callable
from typing import Any, Literal, Self, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cutwise._models.base import ClassCodes, StoredAs, read_classes
from cutwise._models.networks.data import Scaling, dense, read_inputs, read_new, read_targets
from cutwise._models.networks.training import (
    Calibration,
    Network,
    Settings,
    check_size,
    n_outputs,
    signed_targets,
    train_elm,
    train_opelm,
)
from cutwise._sklearn import check_columns
from cutwise._types import Floats

_N = TypeVar("_N", bound="SingleNetwork")

_DECIMALS = 12


def _settle_ties(outputs: Floats) -> Floats:
    """Classes often tie exactly on crisp inputs, and rounding error must not choose then."""
    return outputs.round(_DECIMALS)


def _winners(outputs: Floats) -> ClassCodes:
    outputs = _settle_ties(outputs)
    return (outputs[:, 0] > 0).astype(np.intp) if outputs.shape[1] == 1 else outputs.argmax(axis=1)


def accuracy(outputs: Floats, codes: ClassCodes) -> float:
    return float(np.mean(_winners(outputs) == codes))


def _has_probabilities(classifier: "NetworkClassifier") -> bool:
    # Ensembles ask whether the method exists, so it must not exist where it would fail.
    if hasattr(classifier, "classes_") and not hasattr(classifier, "calibration_"):
        raise AttributeError(
            "this classifier was fitted by a release without probabilities. Fit it again."
        )
    return True


class NetworkClassifier(ClassifierMixin):
    """Predicts the class with the greatest output."""

    classes_: NDArray[Any]
    _outputs: Callable[[Any], Floats]
    # The files and pickles of the first release have none.
    calibration_ = StoredAs[Calibration]("_calibration")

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
        return self.classes_[_winners(self._outputs(X))]

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """The probability of each class, calibrated on leave-one-out outputs.

        The most probable class is the one that `predict` gives.
        """
        check_is_fitted(self, "classes_")
        return self.calibration_.probabilities(_settle_ties(self._outputs(X)))


class SingleNetwork(BaseEstimator):
    network_ = StoredAs[Network]("_network")

    def __init__(
        self,
        n_neurons: int = 100,
        *,
        alpha: float | Literal["loo"] = 0.0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = -1,
    ) -> None:
        self.n_neurons = n_neurons
        self.alpha = alpha
        self.random_state = random_state
        self.n_jobs = n_jobs

    def _adopt(self, network: Network, X: Any) -> Self:
        check_columns(self, X, reset=True)
        return hold_network(self, network)

    def _outputs(self, X: Any) -> Floats:
        inputs = read_new(self, X, read_inputs)
        return self.network_.outputs(dense(inputs), self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def hold_network(estimator: _N, network: Network) -> _N:
    estimator.network_ = network
    estimator.n_neurons_ = len(network.layer)
    estimator.alpha_ = network.alpha
    return estimator


class ELMClassifier(NetworkClassifier, SingleNetwork):
    """Extreme learning machine: random tanh neurons, and output weights by least squares.

    Nothing is pruned, so with about as many neurons as rows it overfits. Set ``alpha``, or use
    `OPELMClassifier`.

    Parameters
    ----------
    n_neurons
        The size of the hidden layer.
    alpha
        The ridge penalty on the output weights, or ``"loo"`` to choose it by the leave-one-out
        error. With 0 the weights are the least-squares solution of least norm.
    random_state
        Seeds the hidden layer.
    n_jobs
        The number of threads; -1 is every core. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The sorted class labels.
    n_neurons_ : int
        Equal to ``n_neurons``.
    alpha_ : float
        The penalty that was used.

    Examples
    --------
    >>> from cutwise import ELMClassifier
    >>> X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], ["same", "other", "other", "same"]
    >>> ELMClassifier(10, random_state=0).fit(X, y).predict([[1, 1], [1, 0]]).tolist()
    ['same', 'other']
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the finite numbers ``X`` and the class labels ``y``."""
        settings = Settings.of(self, min_neurons=1)
        inputs = read_inputs(X)
        classes, codes = read_classes(y, inputs.shape[0])
        check_size(inputs.shape, n_outputs(len(classes)), settings.n_neurons, pruned=False)
        network, loo_outputs = train_elm(
            dense(inputs), signed_targets(codes, len(classes)), settings
        )
        self.classes_, self.calibration_ = classes, Calibration.fit(loo_outputs, codes)
        return self._adopt(network, X)


class OPELMClassifier(NetworkClassifier, SingleNetwork):
    """Optimally pruned extreme learning machine (Miche et al. 2010).

    It draws linear, tanh and Gaussian neurons, ranks them by multiresponse sparse regression,
    and keeps as many as give the least leave-one-out error.

    Parameters
    ----------
    n_neurons
        The number of random neurons, half tanh and half Gaussian. One linear neuron per input
        comes on top.
    alpha
        The ridge penalty on the output weights, or ``"loo"`` to choose it by the leave-one-out
        error.
    random_state
        Seeds the hidden layer.
    n_jobs
        The number of threads; -1 is every core. Results do not depend on it.

    Attributes
    ----------
    classes_ : ndarray
        The sorted class labels.
    n_neurons_ : int
        The number of neurons kept. It is 0 if none improves on the intercept.
    alpha_ : float
        The penalty that was used.
    loo_accuracy_ : float
        The share of training rows classified correctly by output weights fitted without them.
        It is optimistic, because the ranking and the pruning saw every row.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> from cutwise import OPELMClassifier
    >>> network = OPELMClassifier(random_state=0).fit(*load_wine(return_X_y=True))
    >>> network.n_neurons_ < 100 and network.loo_accuracy_ > 0.95
    True
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the finite numbers ``X`` and the class labels ``y``."""
        settings = Settings.of(self)
        inputs = read_inputs(X)
        classes, codes = read_classes(y, inputs.shape[0])
        check_size(inputs.shape, n_outputs(len(classes)), settings.n_neurons, pruned=True)
        network, loo_outputs = train_opelm(
            dense(inputs), signed_targets(codes, len(classes)), settings
        )
        self.classes_, self.calibration_ = classes, Calibration.fit(loo_outputs, codes)
        self.loo_accuracy_ = accuracy(loo_outputs, codes)
        return self._adopt(network, X)


class OPELMRegressor(RegressorMixin, SingleNetwork):
    """`OPELMClassifier`'s network, for one or several numeric targets.

    The targets share their neurons. Each is standardised, so its unit does not matter.

    Parameters
    ----------
    n_neurons, alpha, random_state, n_jobs
        As in `OPELMClassifier`.

    Attributes
    ----------
    n_neurons_ : int
        The number of neurons kept. It is 0 if none improves on the mean.
    alpha_ : float
        The penalty that was used.

    Examples
    --------
    >>> import numpy as np
    >>> from cutwise import OPELMRegressor
    >>> x = np.linspace(-3, 3, 200)[:, None]
    >>> OPELMRegressor(random_state=0).fit(x, np.sin(x[:, 0])).predict([[np.pi / 6]]).round(2)
    array([0.5])
    """

    target_scaling_ = StoredAs[Scaling]("_target_scaling")
    # That of one row's targets, so () where y was a vector.
    target_shape_ = StoredAs[tuple[int, ...]]("_target_shape")

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the finite numbers ``X``, and a vector or a matrix of targets ``y``."""
        settings = Settings.of(self)
        inputs = read_inputs(X)
        y = read_targets(y, inputs.shape[0])
        targets = y.reshape(len(y), -1)
        check_size(inputs.shape, targets.shape[1], settings.n_neurons, pruned=True)
        scaling = Scaling.fit(targets)
        network, _ = train_opelm(dense(inputs), scaling.apply(targets), settings)
        self.target_scaling_, self.target_shape_ = scaling, y.shape[1:]
        return self._adopt(network, X)

    def predict(self, X: Any) -> Floats:
        """The predicted targets, with as many dimensions as ``y`` had."""
        check_is_fitted(self, "n_neurons_")
        return self.target_scaling_.undo(self._outputs(X)).reshape(-1, *self.target_shape_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
