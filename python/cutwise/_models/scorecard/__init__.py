"""The scorecard: a classifier whose prediction is a sum of points."""
