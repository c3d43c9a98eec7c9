"""Extreme learning machines, and the committee that is built from them."""
