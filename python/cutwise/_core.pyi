from collections.abc import Sequence
from typing import Any, Literal, TypedDict

import numpy as np
from numpy.typing import NDArray

from cutwise._data.moments import Moments
from cutwise._data.summary import Summary
from cutwise._networks.layer import Layer
from cutwise._types import Codes, Column, Effort, Floats

# A name, the values and the special values.
_Input = tuple[str, Column, Sequence[float]]
# The class codes, the number of classes and the weights.
_Rows = tuple[NDArray[np.uint16] | None, int, Floats | None]
# A continuous target and the weights.
_Amounts = tuple[Floats, Floats | None]
# The thresholds, the code of NaN, and the special values with their codes.
_Coder = tuple[Floats, int, Sequence[tuple[float, int]]]
# The class codes and one row of each class, or None if there are too many classes.
_Factors = tuple[NDArray[np.uint16], list[int]] | None
# The centres and the covariances.
_Clusters = tuple[Floats, Floats]
# The output weights, the intercept and the ridge penalty.
_Solution = tuple[Floats, Floats, float]

class Fit(TypedDict):
    cuts: Floats
    closed: Literal["left", "right"]
    sets: str | None
    counts: Floats
    aside: Floats
    value_range: tuple[float, float] | None
    n_iter: int
    converged: bool

def fit_columns(
    inputs: Sequence[_Input], methods: Sequence[str], rows: _Rows, effort: Effort
) -> list[Fit]: ...
def fit_summary(summary: Summary, float32: bool, method: str, effort: Effort) -> Fit: ...
def summarize(
    inputs: Sequence[_Input], rows: _Rows, max_cells: int, effort: Effort
) -> list[dict[str, Any]]: ...
def merge_summaries(
    summaries: Sequence[Summary], max_cells: int, effort: Effort
) -> dict[str, Any]: ...
def fit_amount_columns(
    inputs: Sequence[_Input], methods: Sequence[str], target: _Amounts, effort: Effort
) -> list[Fit]: ...
def fit_amount_summary(moments: Moments, float32: bool, method: str, effort: Effort) -> Fit: ...
def summarize_amounts(
    inputs: Sequence[_Input], target: _Amounts, max_cells: int, effort: Effort
) -> list[dict[str, Any]]: ...
def merge_amount_summaries(
    summaries: Sequence[Moments], max_cells: int, effort: Effort
) -> dict[str, Any]: ...
def group_levels(counts: Floats, limits: str, effort: Effort) -> NDArray[np.uint32]: ...
def tally_codes(codes: NDArray[np.uint32], n_codes: int, rows: _Rows, effort: Effort) -> Floats: ...
def tally_amounts(
    codes: NDArray[np.uint32], n_codes: int, target: _Amounts, effort: Effort
) -> Floats: ...
def encode(
    columns: Sequence[Column], coders: Sequence[_Coder], out: Codes, effort: Effort
) -> None: ...
def memberships(
    columns: Sequence[Column], sets: str, normalized: bool, out: Floats, effort: Effort
) -> None: ...
def factorize_integers(labels: NDArray[np.int64], max_classes: int) -> _Factors: ...
def factorize_bytes(bytes: NDArray[np.uint8], width: int, max_classes: int) -> _Factors: ...
def factorize_objects(labels: NDArray[np.object_], max_classes: int) -> _Factors: ...
def fit_clusters(
    points: Floats, weights: Floats, start: _Clusters, tol: float, max_iter: int, effort: Effort
) -> tuple[Floats, Floats, int | None]: ...
def cluster_closeness(
    points: Floats, clusters: _Clusters, effort: Effort
) -> tuple[Floats, Floats]: ...
def fit_elm(
    layer: Layer, inputs: Floats, targets: Floats, alphas: Sequence[float], effort: Effort
) -> _Solution: ...
def fit_opelm(
    layer: Layer, inputs: Floats, targets: Floats, alphas: Sequence[float], effort: Effort
) -> tuple[_Solution, list[int], Floats, Floats]: ...
def network_outputs(
    layer: Layer, inputs: Floats, weights: Floats, intercept: Floats, effort: Effort
) -> Floats: ...
def order_statistics(
    columns: Sequence[Column], ranks: Sequence[Sequence[int]], effort: Effort
) -> list[list[float]]: ...
def lloyd_centers(
    columns: Sequence[Column],
    starts: Sequence[Sequence[float]],
    ties: tuple[float, float],
    effort: Effort,
) -> list[list[float] | None]: ...
def bin_numbers(
    buffers: tuple[Column, Column], edges: Sequence[Floats], effort: Effort
) -> bool: ...
def column_ends(values: Column, n_columns: int, effort: Effort) -> list[list[float]]: ...
def ln_chi2_tail(chi2: float, degrees: float) -> float: ...
def simd_level() -> str: ...
