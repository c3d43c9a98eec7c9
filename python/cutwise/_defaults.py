"""Defaults that the command's help shows too. It imports nothing that is slow to load."""

from typing import Any

DEFAULT_MAX_CELLS = 65_536
DEFAULT_MAX_PAIRS = 30
# Of a joint model.
DEFAULT_PENALTY = 0.05
# Of a scorecard's joint bins.
DEFAULT_BINS: dict[str, Any] = {"trend": "unimodal", "min_bin_size": "auto"}
