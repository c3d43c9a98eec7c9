"""The encodings by name.

If the package itself imported them, threads that begin with different modules could deadlock.
"""

from cutwise._encodings import indicators, lookups, memberships
from cutwise._encodings.base import Dropped, Encoding
from cutwise._pickling import pickled_as

_ALL = (
    lookups.Ordinal,
    lookups.CodeLabels,
    indicators.Indicators,
    indicators.DenseIndicators,
    lookups.WeightsOfEvidence,
    lookups.Means,
    lookups.Effects,
    memberships.Memberships,
    memberships.Mu,
    memberships.Ramps,
    indicators.Items,
    lookups.Tokens,
)
ENCODINGS: dict[str, type[Encoding]] = {encoding.name: encoding for encoding in _ALL}

for _encoding in (*_ALL, Dropped):
    pickled_as(f"{_encoding.name} encoding")(_encoding)
