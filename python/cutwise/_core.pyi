from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._data.summaries import Fits, Moments, Summary
from cutwise._types import (
    AmountRows,
    ClassRows,
    Clusters,
    Coder,
    Codes,
    Column,
    ColumnInput,
    Effort,
    Expand,
    Factors,
    FamilyJson,
    Floats,
    JointFit,
    JointTarget,
    Neurons,
    Resampling,
    Solution,
)

def fit_columns(
    inputs: Iterable[ColumnInput], methods: Sequence[str], rows: ClassRows, effort: Effort
) -> Fits: ...
def fit_summary(summary: Summary, float32: bool, method: str, effort: Effort) -> Fits: ...
def summarize(
    inputs: Sequence[ColumnInput], rows: ClassRows, max_cells: int, effort: Effort
) -> list[dict[str, Any]]: ...
def merge_summaries(
    summaries: Sequence[Summary], max_cells: int, effort: Effort
) -> dict[str, Any]: ...
def fit_amount_columns(
    inputs: Iterable[ColumnInput], methods: Sequence[str], target: AmountRows, effort: Effort
) -> Fits: ...
def fit_amount_summary(moments: Moments, float32: bool, method: str, effort: Effort) -> Fits: ...
def summarize_amounts(
    inputs: Sequence[ColumnInput], target: AmountRows, max_cells: int, effort: Effort
) -> list[dict[str, Any]]: ...
def merge_amount_summaries(
    summaries: Sequence[Moments], max_cells: int, effort: Effort
) -> dict[str, Any]: ...
def bootstrap_cuts(resampling: Resampling, effort: Effort) -> tuple[Floats, NDArray[Any]]: ...
def permuted_evidence(resampling: Resampling, n_ordered: int, effort: Effort) -> Floats: ...
def group_levels(counts: Floats, limits: str, effort: Effort) -> NDArray[np.uint32]: ...
def tally_codes(
    codes: NDArray[np.uint32], n_codes: int, rows: ClassRows, effort: Effort
) -> Floats: ...
def weight_sums(rows: ClassRows, effort: Effort) -> tuple[Floats, bool]: ...
def tally_amounts(
    codes: NDArray[np.uint32], n_codes: int, target: AmountRows, effort: Effort
) -> Floats: ...
def encode(
    columns: Sequence[Column], coders: Iterable[Coder], out: Codes, effort: Effort
) -> None: ...
def encode_plain(
    columns: Sequence[Column],
    thresholds: Floats,
    sizes: NDArray[np.uint32],
    out: Codes,
    effort: Effort,
) -> None: ...
def memberships(
    columns: Sequence[Column], sets: str, normalized: bool, out: Floats, effort: Effort
) -> None: ...
def factorize_integers(labels: NDArray[np.int64], max_classes: int) -> Factors: ...
def factorize_bytes(bytes: NDArray[np.uint8], width: int, max_classes: int) -> Factors: ...
def factorize_text(
    bytes: NDArray[np.uint8], offsets: NDArray[np.int64], max_classes: int
) -> Factors: ...
def factorize_objects(labels: NDArray[np.object_], max_classes: int) -> Factors: ...
def fit_clusters(
    points: Floats, weights: Floats, start: Clusters, tol: float, max_iter: int, effort: Effort
) -> tuple[Floats, Floats, int | None]: ...
def cluster_closeness(
    points: Floats, clusters: Clusters, effort: Effort
) -> tuple[Floats, Floats]: ...
def fit_joint(
    # For each column, a contiguous uint8 or uint16 code for each row.
    cells: Sequence[Codes],
    # A JSON list with an object for each column. Every key is optional.
    #   n_cells, n_aside: the ordinary codes come first, and then those that are never merged.
    #   ordered: whether bins are runs. Otherwise they are numbered by their last output's term.
    #   trend, limits: as for one column, and "unimodal". Unordered cells ignore a trend.
    #   bins: the given bin of each cell. Limits are then ignored, and neighbours that would
    #     break the trend share a term. `fixed: true` gives each cell a bin of its own.
    #   positions: where each ordinary cell lies, for fuzzy sets; peaks: theirs, if given.
    rules: str,
    target: JointTarget,
    # A JSON object with `penalty` (0.1), `min_gain` (0.0002), `min_cell_gain` (0.00002),
    # `sharp` (false), `max_pairs` (0) and `pairs`. Each of those has two `columns` and perhaps two
    # `axes`, each of which is null, `{"bins": ...}` or `{"peaks": ...}`.
    options: str,
    # Called on this thread with the work done and the total. They are equal in the last call.
    progress: Callable[[int, int], object] | None,
    effort: Effort,
    # Each row's time for "cox", and otherwise its exposure, which is also a factor of its weight.
    spans: Floats | None = None,
) -> JointFit: ...

# One pass's table for some rows. For each code of each column it has the sums of the gradients,
# which leave out the target, and of the curvatures. Then come, for each
# two columns, the curvatures of each pair of their codes.
def expand_joint(
    cells: Sequence[Codes],
    # For each column, a row of outputs for each code. A row's score is the sum of its terms.
    terms: Sequence[Floats],
    family: FamilyJson,
    weights: Floats | None,
    effort: Effort,
) -> Floats: ...
def fit_joint_parts(
    # For each column, a row of stats for each code.
    stats: Sequence[Floats],
    rules: str,
    family: FamilyJson,
    options: str,
    # What makes a pass over all rows, and how often it may be called.
    passes: tuple[Expand, int],
    effort: Effort,
) -> JointFit: ...
def join_by_consistency(
    # For each column, a contiguous code for each row, and the number of ordinary cells.
    cells: Sequence[tuple[NDArray[np.uint32], int]],
    rows: ClassRows,
    max_inconsistency: float,
    min_expected: float,
    effort: Effort,
) -> list[NDArray[np.uint32]]: ...
def pair_tables(
    codes: Sequence[NDArray[np.uint8]], sizes: Sequence[int], weights: Floats | None, effort: Effort
) -> Floats: ...
def join_by_information(
    tables: Floats, sizes: Sequence[int], n_bins: Sequence[int], effort: Effort
) -> list[NDArray[np.uint32]]: ...
def fit_elm(
    layer: Neurons, inputs: Floats, targets: Floats, alphas: Sequence[float], effort: Effort
) -> tuple[Solution, Floats]: ...
def fit_opelm(
    layer: Neurons, inputs: Floats, targets: Floats, alphas: Sequence[float], effort: Effort
) -> tuple[Solution, list[int], Floats, Floats]: ...
def network_outputs(
    layer: Neurons, inputs: Floats, weights: Floats, intercept: Floats, effort: Effort
) -> Floats: ...
def rank_rules(
    # For each condition, every row's degree, and the column that it is about.
    degrees: Sequence[Floats],
    columns: Sequence[int],
    # The class codes, the number of classes and the weights.
    target: tuple[NDArray[np.uint16], int, Floats],
    # The most rules, the most conditions in one, and the ridge penalty.
    options: tuple[int, int, float],
    effort: Effort,
) -> tuple[list[list[int]], list[float]]: ...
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
