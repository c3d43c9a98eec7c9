"""Fitting on more rows than memory holds."""
