"""The discretizers: one base class, and a small class per method."""
