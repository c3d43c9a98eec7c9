"""Names for the options that users pass, and for the arrays that cross into the kernels."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import Any, Literal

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
WeightType = Literal["auto", "sampling", "frequency"]
Kind = Literal["number", "category", "time"]
Unsupervised = Literal["width", "frequency", "kmeans", "fixed", "hartemink"]
Splitting = Literal["mdlp", "gini", "caim", "cacc", "ameva", "chisplit", "correlation"]
Merging = Literal["chimerge", "chi2", "khiops", "modl", "1r"]
Fuzzy = Literal["mufcm", "fcm", "mixture", "fuzzy-cut"]
MethodName = Literal[Unsupervised, Splitting, Merging, "monotonic", "variance", "joint", Fuzzy]
# One list for all columns, a list of such lists, or a dict by column.
ByColumn = Sequence[Any] | Mapping[Any, Sequence[Any]]
Special = ByColumn | None
# A number, or for a column of times a time or its ISO text.
Cut = float | Decimal | date | timedelta | np.datetime64 | np.timedelta64 | str
ColumnKey = str | int
Label = str | int | float | bool

Floats = NDArray[np.float64]
# A column as the kernels read it: one dimension, float64 or float32, any stride.
Column = NDArray[np.floating[Any]]
Codes = NDArray[np.unsignedinteger[Any]]
# The number of threads, and whether to skip the shortcuts for large columns.
Effort = tuple[int, bool]
# A method's name under "method", and its checked parameters.
Spec = dict[str, Any]
