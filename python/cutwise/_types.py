"""Names for the options that users pass, and for the arrays that cross into the kernels."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from decimal import Decimal
from itertools import repeat
from typing import Any, Literal, NamedTuple, Protocol, TypedDict

import numpy as np
from numpy.typing import NDArray

CrispEncode = Literal[
    "ordinal", "label", "onehot", "onehot-dense", "woe", "mean", "ramp", "items", "token"
]
FuzzyEncode = Literal["membership", "ordinal", "label", "ramp", "items", "token"]
Encode = Literal[CrispEncode, FuzzyEncode, "mu", "effect"]
Missing = Literal["bin", "propagate", "error", "merge"]
Unseen = Literal["bin", "missing", "error"]
TargetType = Literal["auto", "classes", "continuous"]
Trend = Literal["auto", "ascending", "descending", "peak", "valley", "unimodal"]
WeightType = Literal["auto", "sampling", "frequency"]
Every = Literal["day", "month", "quarter", "year"]
Kind = Literal["number", "category", "time"]
Unsupervised = Literal["width", "frequency", "kmeans", "fixed", "hartemink"]
Splitting = Literal["mdlp", "gini", "caim", "cacc", "ameva", "chisplit", "correlation"]
Merging = Literal["chimerge", "chi2", "khiops", "modl", "1r"]
Fuzzy = Literal["mufcm", "fcm", "mixture", "fuzzy-cut"]
Direct = Literal["monotonic", "variance", "joint"]
MethodName = Literal[Unsupervised, Splitting, Merging, Direct, "logrank", "youden", Fuzzy]
# One list for all columns, a list of such lists, or a dict by column.
ByColumn = Sequence[Any] | Mapping[Any, Sequence[Any]]
Special = ByColumn | None
# A number, or for a column of times a time or its ISO text.
Cut = float | Decimal | date | timedelta | np.datetime64 | np.timedelta64 | str
ColumnKey = str | int
Label = str | int | float | bool
# The event, or the labels that together are the event.
PosLabel = Label | Collection[Label] | None

Floats = NDArray[np.float64]
# A column as the kernels read it: one dimension, float64 or float32, any stride.
Column = NDArray[np.floating[Any]]
Codes = NDArray[np.unsignedinteger[Any]]
# The number of threads, and whether to skip the shortcuts for large columns.
Effort = tuple[int, bool]
# A method's name under "method", and its checked parameters.
Spec = dict[str, Any]
# A JSON object with a family's name under "family", and its parameters.
FamilyJson = str

# A name, the values and the special values.
ColumnInput = tuple[str, Column, Sequence[float]]
# The class codes, the number of classes and the weights.
ClassRows = tuple[NDArray[np.uint16] | None, int, Floats | None]
# A continuous target and the weights.
AmountRows = tuple[Floats, Floats | None]
# The class codes or the amounts, the family and the weights.
JointTarget = tuple[NDArray[np.uint16] | Floats, FamilyJson, Floats | None]
# From each column's terms to the sum of `expand_joint` over all rows.
Expand = Callable[[list[Floats]], Floats]
# The thresholds, the code of NaN, and the special values with their codes.
Coder = tuple[Floats, int, Sequence[tuple[float, int]]]
# The class codes and one row of each class, or None if there are too many classes.
Factors = tuple[NDArray[np.uint16], list[int]] | None
# The centres and the covariances.
Clusters = tuple[Floats, Floats]
# The output weights, the intercept and the ridge penalty.
Solution = tuple[Floats, Floats, float]


@dataclass(frozen=True)
class PlainInputs:
    """Columns without special values. The compiled kernels read them without iterating."""

    names: Sequence[str]
    # Perhaps a matrix with a row for each.
    columns: Sequence[Column]

    def __iter__(self) -> Iterator[ColumnInput]:
        return zip(self.names, self.columns, repeat(()))


class SizeLimits(TypedDict, total=False):
    """What a spec has under "limits"."""

    max_bins: int
    min_weight: float
    min_share: float
    # Whether a bin may be lighter if it holds a stretch that stands out.
    yields: bool


class Resampling(NamedTuple):
    """One column, sorted, with what the kernels need to refit it many times."""

    method: str
    values: Floats
    special: list[float]
    float32: bool
    # The class codes, or the amounts and no classes.
    target: NDArray[Any]
    n_classes: int
    # Empty, unless the classes are to be compared by a score of each, as survival times are.
    class_scores: list[float]
    weights: Floats | None
    n_resamples: int
    seed: int


class JointFit(TypedDict):
    # For each column its *axis*: the bin of each ordinary cell or, as floats, its sets' peaks.
    bins: list[NDArray[Any]]
    # For each column, a row for each bin and then each code set aside, and a column for each
    # output. There is always a bin, even without ordinary cells.
    terms: list[Floats]
    # The places of each pair's columns, their axes, and its terms: for each code of the first,
    # each code of the second and each output.
    pairs: list[tuple[list[int], list[NDArray[Any]], Floats]]
    intercept: Floats
    # For least squares and for Poisson's model alike, the variance of the smooth model's errors.
    dispersion: float


class Neurons(Protocol):
    """A network's hidden layer, in this order: linear, tanh, Gaussian."""

    @property
    def linear(self) -> list[int]: ...
    @property
    def weights(self) -> Floats: ...
    @property
    def biases(self) -> Floats: ...
    @property
    def centers(self) -> Floats: ...
    @property
    def widths(self) -> Floats: ...
