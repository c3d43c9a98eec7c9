"""From a plan and a source of rows to a binning. `fit.py` has the order of the steps."""
