"""A network: its random hidden layer, its training, and the probabilities of its outputs."""

import sys
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.utils import check_random_state

from cutwise._kernels import effort, kernels
from cutwise._models.base import MAX_GIB, ClassCodes
from cutwise._models.networks.data import Scaling
from cutwise._models.newton import Local, minimum, softmax_and_normalizer
from cutwise._parameters import integer, is_integer, job_count, real, refusal
from cutwise._pickling import pickled_as
from cutwise._types import Effort, Floats

_SAMPLED_PAIRS = 1000
_WIDTH_PERCENTILES = (20, 60)
# Rows closer than this, in standard deviations, differ by rounding or little more.
_MIN_DISTANCE = 1e-12


@pickled_as("layer")
@dataclass(frozen=True, eq=False)
class Layer:
    """Neurons are numbered in this order: linear, tanh, Gaussian."""

    linear: list[int]  # the input that each linear neuron repeats
    weights: Floats  # tanh neurons by inputs
    biases: Floats
    centers: Floats  # Gaussian neurons by inputs
    widths: Floats

    @classmethod
    def draw(
        cls,
        inputs: Floats,
        random: np.random.RandomState,
        *,
        n_linear: int = 0,
        n_tanh: int = 0,
        n_gaussian: int = 0,
    ) -> Self:
        """Draw neurons that suit the standardised ``inputs``."""
        n_rows, n_inputs = inputs.shape
        narrowest, widest = _width_range(inputs, random) if n_gaussian else np.ones(2)
        return cls(
            linear=list(range(n_linear)),
            weights=random.normal(scale=n_inputs**-0.5, size=(n_tanh, n_inputs)),
            biases=random.normal(size=n_tanh),
            centers=inputs[random.choice(n_rows, n_gaussian, replace=n_gaussian > n_rows)],
            widths=random.uniform(narrowest, widest, size=n_gaussian),
        )

    def __len__(self) -> int:
        return len(self.linear) + len(self.biases) + len(self.widths)

    def keep(self, neurons: list[int]) -> Self:
        """The layer of the given neurons alone, in the order of their numbers."""
        kept = np.zeros(len(self), dtype=bool)
        kept[neurons] = True
        linear, tanh, gaussian = np.split(kept, np.cumsum([len(self.linear), len(self.biases)]))
        repeated = [self.linear[neuron] for neuron in np.flatnonzero(linear)]
        weights, biases = self.weights[tanh], self.biases[tanh]
        return type(self)(repeated, weights, biases, self.centers[gaussian], self.widths[gaussian])


def _width_range(inputs: Floats, random: np.random.RandomState) -> Floats:
    first, second = random.randint(len(inputs), size=(2, _SAMPLED_PAIRS))
    distances = np.linalg.norm(inputs[first] - inputs[second], axis=1)
    distances = distances[distances > _MIN_DISTANCE]
    return np.percentile(distances, _WIDTH_PERCENTILES) if len(distances) else np.ones(2)


LOO_ALPHAS = [0.0] + [10.0**power for power in range(-6, 4)]


class Settings(NamedTuple):
    """The checked parameters that all networks share."""

    n_neurons: int
    alphas: list[float]
    random: np.random.RandomState
    n_jobs: int
    # An OP-ELM is, and an ELM is not.
    is_pruned: bool

    @classmethod
    def of(cls, estimator: Any, *, is_pruned: bool = True) -> Self:
        return cls(
            integer("n_neurons", estimator.n_neurons, 0 if is_pruned else 1, sys.maxsize),
            _alphas(estimator.alpha),
            random_source(estimator.random_state),
            job_count(estimator.n_jobs),
            is_pruned,
        )


def _alphas(alpha: Any) -> list[float]:
    if not isinstance(alpha, str):
        return [real("alpha", alpha, 0, np.inf, "[)")]
    if alpha != "loo":
        raise ValueError(refusal("alpha", "a number from 0, or 'loo'", alpha))
    return LOO_ALPHAS


def random_source(random_state: Any) -> np.random.RandomState:
    if is_integer(random_state):
        integer("random_state", random_state, 0, 2**32 - 1)
    elif not (random_state is None or isinstance(random_state, np.random.RandomState)):
        raise TypeError(refusal("random_state", "None, an integer or a RandomState", random_state))
    return check_random_state(random_state)


def check_size(shape: tuple[int, int], n_targets: int, settings: Settings) -> None:
    """Refuse a fit whose matrices would not fit in `MAX_GIB`, before any is made."""
    n_rows, n_inputs = shape
    n_neurons = settings.n_neurons
    n_hidden = n_neurons + n_inputs if settings.is_pruned else n_neurons
    width, rank = n_hidden + n_targets, min(n_rows, n_hidden)
    if settings.is_pruned:
        cells = 1.25 * n_rows * width + width**2 + rank * width + 6 * rank**2
    else:
        cells = 5 * n_rows * width + 6 * rank**2
    cells += 2 * (n_rows + n_neurons) * n_inputs + 4 * (n_rows + n_hidden) * n_targets
    gib = 8 * cells / 2**30
    if gib > MAX_GIB:
        raise ValueError(
            f"n_neurons={n_neurons} makes a hidden layer of {n_rows:,} rows by {n_hidden:,} "
            f"neurons. With {n_inputs:,} inputs and {n_targets:,} outputs it needs about "
            f"{gib:,.1f} GiB of memory, and the limit is {MAX_GIB} GiB. "
            "Use fewer neurons, rows, columns or classes."
        )


@pickled_as("network")
@dataclass(frozen=True, eq=False)
class Network:
    scaling: Scaling
    layer: Layer
    weights: Floats  # neurons by targets
    intercept: Floats
    alpha: float

    def outputs(self, X: Floats, n_jobs: int | None) -> Floats:
        # The core allocates the outputs, and cannot recover if the system refuses them.
        if (gib := 8 * len(X) * len(self.intercept) / 2**30) > MAX_GIB:
            raise ValueError(
                f"{len(X):,} rows by {len(self.intercept):,} outputs need {gib:,.1f} GiB of "
                f"memory, and the limit is {MAX_GIB} GiB. Predict fewer rows at a time."
            )
        inputs, work = self.scaling.apply(X), _effort(n_jobs, self.layer, X)
        return kernels.network_outputs(self.layer, inputs, self.weights, self.intercept, work)


def train_network(X: Floats, targets: Floats, settings: Settings) -> tuple[Network, Floats]:
    """The network, and its leave-one-out outputs."""
    scaling = Scaling.fit(X)
    inputs = scaling.apply(X)
    n_linear, n_gaussian = (X.shape[1], settings.n_neurons // 2) if settings.is_pruned else (0, 0)
    n_tanh = settings.n_neurons - n_gaussian
    layer = Layer.draw(
        inputs, settings.random, n_linear=n_linear, n_tanh=n_tanh, n_gaussian=n_gaussian
    )
    problem = layer, inputs, targets, settings.alphas, _effort(settings.n_jobs, layer, X)
    if settings.is_pruned:
        (weights, intercept, alpha), ranking, _, loo_residuals = kernels.fit_opelm(*problem)
        kept = ranking[: len(weights)]
        layer, weights = layer.keep(kept), weights[np.argsort(kept)]
    else:
        (weights, intercept, alpha), loo_residuals = kernels.fit_elm(*problem)
    return Network(scaling, layer, weights, intercept, alpha), targets - loo_residuals


def _effort(n_jobs: int | None, layer: Layer, X: Floats) -> Effort:
    # A cell of the hidden layer costs about a tenth of what a value costs a discretizer.
    return effort(n_jobs, len(X) * len(layer) // 10)


def n_outputs(n_classes: int) -> int:
    # With two classes, one output would mirror the other.
    return 1 if n_classes == 2 else n_classes


def signed_targets(codes: ClassCodes, n_classes: int) -> Floats:
    """+1 for the row's class and −1 for the others. Of two classes, only the later has a column."""
    return np.where(codes[:, None] == np.arange(n_classes)[-n_outputs(n_classes) :], 1.0, -1.0)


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
    def fit(cls, outputs: Floats, codes: ClassCodes) -> Self:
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


def _softened(codes: ClassCodes, n_classes: int) -> Floats:
    """Platt's targets, classes by rows: n rows that were all right promise (n + 1)/(n + 2)."""
    doubts = 1 / (np.bincount(codes)[codes] + 2)
    is_true_class = codes == np.arange(n_classes)[:, None]
    return np.where(is_true_class, 1 - doubts, doubts / (n_classes - 1))
