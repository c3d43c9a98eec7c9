"""From partitions and new values to codes, labels, indicators and memberships, and back."""
