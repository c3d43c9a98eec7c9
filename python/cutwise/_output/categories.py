"""Labels as the ordered categories of a dataframe library."""

from importlib import import_module
from typing import Any

import numpy as np

from cutwise._output.arrays import column_of_code
from cutwise._output.layout import Encoding
from cutwise._partition.partition import Partition
from cutwise._types import Codes


def ordered_categories(partition: Partition, codes: Codes, missing: str, library: str) -> Any:
    """A pandas Categorical, a Polars Enum series or an Arrow dictionary array."""
    encoding, labels = Encoding("label", missing), partition.labels
    categories = [labels[code] for code in encoding.shown_codes(partition)]
    positions = column_of_code(partition, encoding).astype(np.int32)[codes]
    module = import_module(library)
    if library == "pandas":
        return module.Categorical.from_codes(positions, categories, ordered=True)
    if library == "polars":
        # Position -1 takes the last entry, which is null.
        return module.Series([*categories, None], dtype=module.Enum(categories)).gather(positions)
    indices = module.array(positions, mask=positions < 0)
    return module.DictionaryArray.from_arrays(indices, categories, ordered=True)
