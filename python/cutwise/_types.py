"""Names for the array types that cross into the kernels."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
# A column as the kernels read it: one dimension, float64 or float32, any stride.
Column = NDArray[np.floating[Any]]
Codes = NDArray[np.unsignedinteger[Any]]
Label = str | int | float | bool
# The number of threads, and whether to skip the shortcuts for large columns.
Effort = tuple[int, bool]
# A method's name under "method", and its checked parameters.
Spec = dict[str, Any]
