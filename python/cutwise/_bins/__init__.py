"""One column's bins, and the code that they give each value."""
