"""ELM and OP-ELM as scikit-learn estimators."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from cutwise._models.base import ClassCodes, Model, read_classes
from cutwise._models.networks import training
from cutwise._models.networks.data import Scaling, dense, read_inputs, read_new, read_targets
from cutwise._models.networks.training import Calibration, Network, Settings
from cutwise._pickling import pickled_as
from cutwise._sklearn import check_columns
from cutwise._types import Floats


def _settle_ties(outputs: Floats) -> Floats:
    """Classes often tie exactly on crisp inputs, and rounding error must not choose then."""
    return outputs.round(12)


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
    calibration_: Calibration

    def decision_function(self, X: Any) -> Floats:
        """The network's outputs: about +1 for a row's class and −1 for the others.

        They are rows by classes. Two classes have one value a row, positive for ``classes_[1]``.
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


@dataclass(repr=False, eq=False)
class SingleNetwork(Model):
    n_neurons: int = 100
    _: KW_ONLY
    alpha: float | Literal["loo"] = 0.0
    random_state: int | np.random.RandomState | None = None
    n_jobs: int | None = -1

    network_: Network = field(init=False)
    n_neurons_: int = field(init=False)
    alpha_: float = field(init=False)

    def _adopt(self, network: Network, X: Any) -> Self:
        check_columns(self, X, reset=True)
        hold_network(self, network)
        return self

    def _outputs(self, X: Any) -> Floats:
        inputs = read_new(self, X, read_inputs)
        return self.network_.outputs(dense(inputs), self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


def hold_network(estimator: SingleNetwork, network: Network) -> None:
    estimator.network_ = network
    estimator.n_neurons_ = len(network.layer)
    estimator.alpha_ = network.alpha


class SingleClassifier(NetworkClassifier, SingleNetwork):
    def fit(self, X: Any, y: Any) -> Self:
        """Train on the finite numbers ``X`` and the class labels ``y``."""
        settings = Settings.of(self, is_pruned=isinstance(self, OPELMClassifier))
        inputs = read_inputs(X)
        classes, target = read_classes(y, inputs.shape[0])
        codes: Any = target.codes
        training.check_size(inputs.shape, training.n_outputs(len(classes)), settings)
        targets = training.signed_targets(codes, len(classes))
        network, loo_outputs = training.train_network(dense(inputs), targets, settings)
        self.classes_, self.calibration_ = classes, Calibration.fit(loo_outputs, codes)
        if settings.is_pruned:
            self.loo_accuracy_ = accuracy(loo_outputs, codes)
        return self._adopt(network, X)


@pickled_as("ELMClassifier")
class ELMClassifier(SingleClassifier):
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


@pickled_as("OPELMClassifier")
class OPELMClassifier(SingleClassifier):
    """Optimally pruned extreme learning machine (Miche et al. 2010).

    It draws linear, tanh and Gaussian neurons, ranks them by multiresponse sparse regression,
    and keeps as many as give the least leave-one-out error.

    Sparse input is made dense. The time of a fit grows with rows × neurons². After Ctrl-C, a large
    matrix decomposition that is under way runs to its end in the background.

    Parameters
    ----------
    n_neurons
        The number of random neurons, half tanh and half Gaussian. One linear neuron per input
        comes on top.
    alpha, random_state, n_jobs
        As in `ELMClassifier`.

    Attributes
    ----------
    classes_, alpha_
        As in `ELMClassifier`.
    n_neurons_ : int
        The number of neurons kept. It is 0 if none improves on the intercept.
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


@pickled_as("OPELMRegressor")
class OPELMRegressor(RegressorMixin, SingleNetwork):
    """`OPELMClassifier`'s network, for one or several numeric targets.

    The targets share their neurons. Each is standardised, so its unit does not matter.

    Parameters
    ----------
    n_neurons, alpha, random_state, n_jobs
        As in `OPELMClassifier`.

    Attributes
    ----------
    n_neurons_, alpha_
        As in `OPELMClassifier`.

    Examples
    --------
    >>> import numpy as np
    >>> from cutwise import OPELMRegressor
    >>> x = np.linspace(-3, 3, 200)[:, None]
    >>> OPELMRegressor(random_state=0).fit(x, np.sin(x[:, 0])).predict([[np.pi / 6]]).round(2)
    array([0.5])
    """

    target_scaling_: Scaling
    # That of one row's targets, so () where y was a vector.
    target_shape_: tuple[int, ...]

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the finite numbers ``X``, and a vector or a matrix of targets ``y``."""
        settings = Settings.of(self)
        inputs = read_inputs(X)
        y = read_targets(y, inputs.shape[0])
        targets = y.reshape(len(y), -1)
        training.check_size(inputs.shape, targets.shape[1], settings)
        scaling = Scaling.fit(targets)
        network, _ = training.train_network(dense(inputs), scaling.apply(targets), settings)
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
