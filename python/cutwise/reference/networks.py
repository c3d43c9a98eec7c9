"""ELM and OP-ELM in plain numpy. The inputs are standardised, and the layer is already drawn."""

from collections.abc import Iterator

import numpy as np

from cutwise._types import Effort, Floats, Neurons, Solution

# Steps and errors this close, relatively, are tied: rounding must not choose between them.
_TIE = 1e-9
# A row whose leverage is this close to 1 is fitted exactly, whatever its target.
_MIN_SLACK = 1e-9
# Below these, a neuron is constant, depends on the entered ones, or has nothing to add.
_MIN_VARIANCE = 1e-18
_MIN_SQUARED_LENGTH = 1e-10
_MIN_CORRELATION = 1e-10


def hidden_outputs(layer: Neurons, inputs: Floats) -> Floats:
    """Rows by neurons."""
    gaussian = [
        np.exp(-np.sum((inputs - center) ** 2, axis=1) / width**2)
        for center, width in zip(layer.centers, layer.widths, strict=True)
    ]
    tanh = np.tanh(inputs @ layer.weights.T + layer.biases)
    return np.column_stack([inputs[:, layer.linear], tanh, *gaussian])


def network_outputs(
    layer: Neurons, inputs: Floats, weights: Floats, intercept: Floats, effort: Effort
) -> Floats:
    return hidden_outputs(layer, inputs) @ weights + intercept


def fit_elm(
    layer: Neurons, inputs: Floats, targets: Floats, alphas: list[float], effort: Effort
) -> tuple[Solution, Floats]:
    """The least-squares weights of least norm, with the penalty of least leave-one-out error.

    Also returns the leave-one-out residuals.
    """
    hidden = hidden_outputs(layer, inputs)
    u, values, _ = _spectrum(hidden)

    def slacks_and_residuals(alpha: float) -> tuple[Floats, Floats]:
        shrunk = u * values**2 / (values**2 + alpha)
        residuals = _centered(targets) - shrunk @ (u.T @ _centered(targets))
        slacks = 1 - 1 / len(u) - np.sum(shrunk * u, axis=1)
        return slacks, residuals / np.maximum(slacks, _MIN_SLACK)[:, None]

    def press(alpha: float) -> float:
        slacks, residuals = slacks_and_residuals(alpha)
        return np.inf if slacks.min() <= _MIN_SLACK else float(np.sum(residuals**2))

    alpha = alphas[_first_least([press(alpha) for alpha in alphas])]
    slacks, residuals = slacks_and_residuals(alpha)
    # The formula is 0/0 for a row that is fitted by force, so that row is really left out.
    for row in np.flatnonzero(slacks <= _MIN_SLACK):
        others = np.arange(len(u)) != row
        weights, intercept = _least_norm(hidden[others], targets[others], alpha)
        residuals[row] = targets[row] - (hidden[row] @ weights + intercept)
    return (*_least_norm(hidden, targets, alpha), alpha), residuals


def _spectrum(hidden: Floats) -> tuple[Floats, Floats, Floats]:
    u, values, vt = np.linalg.svd(_centered(hidden), full_matrices=False)
    # Rounding error arose before centring, when the norm of tanh outputs was up to √(cells).
    real = values > np.finfo(np.float64).eps * max(hidden.shape) * np.sqrt(hidden.size)
    return u[:, real], values[real], vt[real]


def _least_norm(hidden: Floats, targets: Floats, alpha: float) -> tuple[Floats, Floats]:
    u, values, vt = _spectrum(hidden)
    weights = (vt.T * values / (values**2 + alpha)) @ (u.T @ _centered(targets))
    return weights, np.mean(targets - hidden @ weights, axis=0)


def fit_opelm(
    layer: Neurons, inputs: Floats, targets: Floats, alphas: list[float], effort: Effort
) -> tuple[Solution, list[int], Floats, Floats]:
    """Rank the neurons, and keep the prefix with the least leave-one-out error.

    Returns the solution, with one row of weights per kept neuron in ranked order, the ranking,
    each prefix's mean squared error from the intercept alone upward, and the kept prefix's
    leave-one-out residuals.
    """
    hidden = hidden_outputs(layer, inputs)
    ranking = list(mrsr(hidden, targets))
    ranked = hidden[:, ranking]
    errors = [
        np.array([np.mean(residuals**2) for residuals in loo_residuals(ranked, targets, alpha)])
        for alpha in alphas
    ]
    best = _first_least([curve.min() for curve in errors])
    kept = ranked[:, : _first_least(errors[best])]
    *_, residuals = loo_residuals(kept, targets, alphas[best])
    return (*ridge(kept, targets, alphas[best]), alphas[best]), ranking, errors[best], residuals


def mrsr(hidden: Floats, targets: Floats) -> Iterator[int]:
    """Multiresponse sparse regression (Similä and Tikka 2005): the neurons as they enter.

    The fit moves toward the least-squares fit of the entered neurons, until the L1 norm of an
    outside neuron's correlations with the residual equals theirs. A fraction γ of the way, the
    residual is (1 − γ)·(residual + step·least-squares residual), with step = γ/(1 − γ). The
    factor 1 − γ is left out, which holds the entered neurons' norm at 1.
    """
    hidden, targets = _unit_columns(hidden), _unit_columns(targets)
    entered: list[int] = []
    outside = np.flatnonzero(hidden.any(axis=0)).tolist()
    # Neurons by targets: the correlations with the residual, up to a factor.
    current = np.zeros((hidden.shape[1], targets.shape[1]))
    travelled = 0.0
    while len(entered) < len(hidden) - 1:
        q, r = np.linalg.qr(hidden[:, entered])
        remaining = hidden.T @ (targets - q @ (q.T @ targets))
        steps = steps_to_level(current, remaining)
        while True:
            useful = [j for j in outside if np.abs(remaining[j]).sum() > _MIN_CORRELATION]
            if not useful:
                return
            least = steps[useful].min()
            neuron = next(j for j in useful if steps[j] <= least + _TIE * (travelled + least))
            outside.remove(neuron)
            coefficients = np.linalg.solve(r, q.T @ hidden[:, neuron])
            leftover = hidden[:, neuron] - hidden[:, entered] @ coefficients
            if leftover @ leftover > _MIN_SQUARED_LENGTH * (1 + coefficients @ coefficients):
                break
        current = current + steps[neuron] * remaining
        travelled += steps[neuron]
        entered.append(neuron)
        yield neuron


def steps_to_level(current: Floats, remaining: Floats) -> Floats:
    """For each row, the last step at which ``|current + step * remaining|`` sums to at most 1.

    The sum is the greatest of its linear pieces, one after each breakpoint, so the answer is
    the earliest step at which a rising piece reaches 1.
    """
    steps = np.full(len(current), np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        breakpoints = np.where(remaining == 0, -np.inf, -current / remaining)
        final_signs = np.sign(np.where(remaining == 0, current, remaining))
        for passed in breakpoints.T:
            signs = np.where(breakpoints <= passed[:, None], final_signs, -final_signs)
            height, slope = np.sum(signs * current, axis=1), np.sum(signs * remaining, axis=1)
            steps = np.minimum(steps, np.where(slope > 0, (1 - height) / slope, np.inf))
    return np.maximum(steps, 0)


def ridge(hidden: Floats, targets: Floats, alpha: float) -> tuple[Floats, Floats]:
    """The weights and the intercept, which is not penalised, for independent neurons."""
    q, r = _penalized_qr(hidden, alpha)
    weights = np.linalg.solve(r, q.T @ _centered(targets)).astype(np.float64)
    return weights, np.mean(targets - hidden @ weights, axis=0)


def loo_residuals(ranked: Floats, targets: Floats, alpha: float) -> Iterator[Floats]:
    """Each prefix's leave-one-out residuals, from the intercept alone upward."""
    q, _ = _penalized_qr(ranked, alpha)
    # A neuron that takes a row's last slack depends on the earlier ones once the row is left out.
    skipped: dict[int, int] = {}
    for length in range(ranked.shape[1] + 1):
        basis = q[:, :length]
        slacks = 1 - 1 / len(q) - np.sum(basis**2, axis=1)
        residuals = _centered(targets) - basis @ (basis.T @ _centered(targets))
        residuals /= np.maximum(slacks, _MIN_SLACK)[:, None]
        if length > 0:
            for row in np.flatnonzero(slacks <= _MIN_SLACK).tolist():
                usable = np.delete(ranked[:, :length], skipped.setdefault(row, length - 1), axis=1)
                others = np.arange(len(q)) != row
                weights, intercept = ridge(usable[others], targets[others], alpha)
                residuals[row] = targets[row] - (usable[row] @ weights + intercept)
        yield residuals


def _penalized_qr(hidden: Floats, alpha: float) -> tuple[Floats, Floats]:
    """The data's rows of Q, and R, for the centred neurons with √alpha·I stacked under them."""
    q, r = np.linalg.qr(np.vstack([_centered(hidden), np.sqrt(alpha) * np.eye(hidden.shape[1])]))
    return q[: len(hidden)], r


def _centered(values: Floats) -> Floats:
    return values - values.mean(axis=0)


def _unit_columns(values: Floats) -> Floats:
    """Centred columns of length 1, or of zeros where they are constant."""
    lengths = np.linalg.norm(_centered(values), axis=0)
    return _centered(values) / np.where(values.var(axis=0) > _MIN_VARIANCE, lengths, np.inf)


def _first_least(errors: Floats | list[float]) -> int:
    return int(np.argmax(np.asarray(errors) <= np.min(errors) * (1 + _TIE)))
