"""μFCM's clusters as JSON. docs/model-files.md describes them."""

import sys
from typing import Any

import numpy as np

from cutwise._models.clusters import MuFCM, hold_clusters
from cutwise._saving import model_fields as shared
from cutwise._saving.fields import Node, spell_number
from cutwise._types import Floats

# The fit adds 1e-6 to each diagonal, and its points are standardised.
_MIN_EIGENVALUE = 1e-9


def write(fitted: MuFCM) -> dict[str, Any]:
    parameters = shared.write_parameters(fitted)
    origin, unit = fitted.frame_
    return {
        "parameters": parameters,
        "input": shared.write_input(fitted),
        "n_iter": fitted.n_iter_,
        "origin": origin.tolist(),
        "unit": unit.tolist(),
        "clusters": [
            {
                "center": center.tolist(),
                "covariance": covariance.tolist(),
                "objective": None if np.isnan(objective) else spell_number(objective),
            }
            for center, covariance, objective in zip(
                *fitted.clusters_, fitted.objective_, strict=True
            )
        ],
    }


def read(node: Node) -> MuFCM:
    fields = node.members(["parameters", "input", "n_iter", "origin", "unit", "clusters"])
    fitted = shared.read_parameters(fields["parameters"], MuFCM)
    size = len(shared.read_input(fields["input"], fitted))
    origin = np.array(fields["origin"].numbers(size))
    unit = shared.read_vector(fields["unit"], size, 5e-324, sys.float_info.max)
    with np.errstate(over="ignore"):
        fields["unit"].require(np.isfinite(origin / unit).all(), "not vanishing beside the origin")
    listed = fields["clusters"].items()
    fields["clusters"].require(listed, "a list with at least one cluster")
    clusters = [cluster.members(["center", "covariance", "objective"]) for cluster in listed]
    centers = np.array([shared.read_vector(cluster["center"], size) for cluster in clusters])
    covariances = np.array([_read_covariance(cluster["covariance"], size) for cluster in clusters])
    hold_clusters(
        fitted, (origin, unit), (centers, covariances), fields["n_iter"].integer(0, 10**9)
    )
    objectives = (cluster["objective"] for cluster in clusters)
    fitted.objective_ = np.array(
        [
            np.nan if objective.value is None else objective.number(infinite=True)
            for objective in objectives
        ]
    )
    return fitted


def _read_covariance(node: Node, size: int) -> Floats:
    matrix = shared.read_matrix(node, size, size)
    is_symmetric = np.abs(matrix - matrix.T).max() <= 1e-9 * np.abs(matrix).max()
    is_positive = np.linalg.eigvalsh(matrix)[0] > _MIN_EIGENVALUE
    node.require(is_symmetric and is_positive, "symmetric and positive definite")
    return matrix
