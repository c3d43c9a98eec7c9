"""A plain numpy twin of every kernel, written from the definitions and meant to be read.

Run it with ``with cutwise.config_context(backend="numpy"):``. That switch is the public
interface; the names inside this package may change in any release.
"""
