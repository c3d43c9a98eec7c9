"""Tables about a binning or a model, on its training rows or on those of any source."""
