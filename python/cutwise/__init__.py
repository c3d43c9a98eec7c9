"""Turn numeric columns into intervals or fuzzy sets."""

from cutwise._config import config_context

__all__ = ["config_context"]
