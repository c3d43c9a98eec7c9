"""The random hidden layer. It is drawn here, so that both backends get the same one."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from cutwise._types import Floats

_SAMPLED_PAIRS = 1000
_WIDTH_PERCENTILES = (20, 60)
# Rows closer than this, in standard deviations, differ by rounding or little more.
_MIN_DISTANCE = 1e-12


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
        return type(self)(
            [self.linear[neuron] for neuron in np.flatnonzero(linear)],
            self.weights[tanh],
            self.biases[tanh],
            self.centers[gaussian],
            self.widths[gaussian],
        )


def _width_range(inputs: Floats, random: np.random.RandomState) -> Floats:
    first, second = random.randint(len(inputs), size=(2, _SAMPLED_PAIRS))
    distances = np.linalg.norm(inputs[first] - inputs[second], axis=1)
    distances = distances[distances > _MIN_DISTANCE]
    return np.percentile(distances, _WIDTH_PERCENTILES) if len(distances) else np.ones(2)
