"""What a column's codes become: one class for each value of ``encode``."""

from cutwise._encodings.base import Dropped, Encoding
from cutwise._encodings.indicators import DenseIndicators, Indicators, Items
from cutwise._encodings.lookups import (
    CodeLabels,
    Effects,
    Means,
    Ordinal,
    Tokens,
    WeightsOfEvidence,
)
from cutwise._encodings.memberships import Memberships, Mu
from cutwise._encodings.ramps import Ramps
from cutwise._pickling import pickled_as

_ALL = (
    Ordinal,
    CodeLabels,
    Indicators,
    DenseIndicators,
    WeightsOfEvidence,
    Means,
    Effects,
    Memberships,
    Mu,
    Ramps,
    Items,
    Tokens,
)
ENCODINGS: dict[str, type[Encoding]] = {encoding.name: encoding for encoding in _ALL}

for _encoding in (*_ALL, Dropped):
    pickled_as(f"{_encoding.name} encoding")(_encoding)
