"""Fitted discretizers as JSON files."""
