"""What a column's codes become: one class for each value of ``encode``."""
