"""Replacements for other libraries' classes, which keep their conventions instead of ours."""

from cutwise.compat._kbins import KBinsDiscretizer

__all__ = ["KBinsDiscretizer"]
