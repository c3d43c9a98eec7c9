"""From a plan and some rows, in memory or in parts, to partitions."""
