"""Inspecting and editing a fitted discretizer."""
