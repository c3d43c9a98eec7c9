"""Additive models as frozen values: a family, terms over bins, and a scale of points."""
