"""A classifier made of a few fuzzy rules that people can read."""
