"""A fitted table of bins, as one value that encodes frames and can be edited."""
