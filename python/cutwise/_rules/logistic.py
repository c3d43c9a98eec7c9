"""The penalised logistic regression that gives each rule its points."""

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from cutwise._networks.classes import ClassCodes
from cutwise._newton import Local, minimum, softmax_and_normalizer
from cutwise._types import Floats

# The inverse of the penalty, as in scikit-learn's LogisticRegression.
C = 10.0


def fit_points(
    strengths: Floats,
    codes: ClassCodes,
    n_classes: int,
    weights: Floats,
    offsets: Floats | float = 0.0,
) -> tuple[Floats, Floats]:
    """Rules by classes, and the intercept. Each sums to 0 over the classes.

    ``offsets`` are a fixed part of the scores, as classes by rows.

    scikit-learn's exact solver takes the square of the number of classes in time and memory, and
    its others stop too early for a weight of 2 to equal a repeated row.
    """
    rows, total = np.arange(len(codes)), weights.sum()
    inputs, shares = np.vstack([np.ones(len(codes)), strengths.T]), weights / total
    # Two classes split their one coefficient in halves, which would halve its penalty.
    penalty = (2 if n_classes == 2 else 1) / C / total
    penalties = np.r_[0.0, np.full(strengths.shape[1], penalty)]
    shape, size = (n_classes, len(inputs)), n_classes * len(inputs)

    def at(coefficients: Floats) -> Local:
        scores = coefficients @ inputs + offsets
        probabilities, normalizers = softmax_and_normalizer(scores)
        loss = (
            shares @ (normalizers - scores[codes, rows]) + (coefficients**2 @ penalties).sum() / 2
        )

        def newton() -> tuple[Floats, Floats]:
            weighted = probabilities * shares
            errors = weighted.copy()
            errors[codes, rows] -= shares
            gradient = _centered(errors @ inputs.T + penalties * coefficients)

            def curvature(flat: Floats) -> Floats:
                changes = flat.reshape(shape) @ inputs
                changes -= np.einsum("kr,kr->r", probabilities, changes)
                changes *= weighted
                return (changes @ inputs.T + penalties * flat.reshape(shape)).ravel()

            # Each class's own block of the Hessian leaves conjugate gradients few steps to take.
            blocks = np.array([(inputs * own) @ inputs.T for own in weighted * (1 - probabilities)])
            inverses = np.linalg.pinv(blocks + np.diag(penalties), hermitian=True)

            def roughly_solved(flat: Floats) -> Floats:
                own = _centered(flat.reshape(shape))
                return _centered(np.einsum("kij,kj->ki", inverses, own)).ravel()

            hessian, rough = (
                LinearOperator((size, size), own, dtype=float)
                for own in (curvature, roughly_solved)
            )
            step, _ = cg(hessian, -gradient.ravel(), rtol=1e-3, atol=1e-15, maxiter=200, M=rough)
            return gradient, step.reshape(shape)

        return loss, newton

    start = np.zeros(shape)
    start[:, 0] = np.log(np.bincount(codes, shares, n_classes))
    coefficients = minimum(at, _centered(start), tolerance=1e-13).point
    return coefficients[:, 1:].T.copy(), coefficients[:, 0].copy()


def _centered(by_class: Floats) -> Floats:
    """Adding the same to every class changes no probability."""
    return by_class - by_class.mean(axis=0)
