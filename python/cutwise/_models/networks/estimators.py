"""ELM and OP-ELM as scikit-learn estimators."""

from typing import Any, Literal, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from cutwise._models.networks.classes import (
    Calibration,
    NetworkClassifier,
    accuracy,
    n_outputs,
    read_classes,
    signed_targets,
)
from cutwise._models.networks.data import Scaling, dense, read_inputs, read_new, read_targets
from cutwise._models.networks.training import Network, Settings, check_size, train_elm, train_opelm
from cutwise._sklearn import check_columns
from cutwise._types import Floats


class _SingleNetwork(BaseEstimator):
    _network: Network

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
        return self._hold(network)

    def _hold(self, network: Network) -> Self:
        self._network = network
        self.n_neurons_ = len(network.layer)
        self.alpha_ = network.alpha
        return self

    def _outputs(self, X: Any) -> Floats:
        inputs = read_new(self, X, read_inputs)
        return self._network.outputs(dense(inputs), self.n_jobs)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class ELMClassifier(NetworkClassifier, _SingleNetwork):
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
        self.classes_, self._calibration = classes, Calibration.fit(loo_outputs, codes)
        return self._adopt(network, X)


class OPELMClassifier(NetworkClassifier, _SingleNetwork):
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
        self.classes_, self._calibration = classes, Calibration.fit(loo_outputs, codes)
        self.loo_accuracy_ = accuracy(loo_outputs, codes)
        return self._adopt(network, X)


class OPELMRegressor(RegressorMixin, _SingleNetwork):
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

    def fit(self, X: Any, y: Any) -> Self:
        """Train on the finite numbers ``X``, and a vector or a matrix of targets ``y``."""
        settings = Settings.of(self)
        inputs = read_inputs(X)
        y = read_targets(y, inputs.shape[0])
        targets = y.reshape(len(y), -1)
        check_size(inputs.shape, targets.shape[1], settings.n_neurons, pruned=True)
        scaling = Scaling.fit(targets)
        network, _ = train_opelm(dense(inputs), scaling.apply(targets), settings)
        self._target_scaling, self._target_shape = scaling, y.shape[1:]
        return self._adopt(network, X)

    def predict(self, X: Any) -> Floats:
        """The predicted targets, with as many dimensions as ``y`` had."""
        check_is_fitted(self, "n_neurons_")
        return self._target_scaling.undo(self._outputs(X)).reshape(-1, *self._target_shape)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags
