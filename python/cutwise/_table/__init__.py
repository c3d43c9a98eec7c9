"""Binning the numeric columns of a mixed table."""
