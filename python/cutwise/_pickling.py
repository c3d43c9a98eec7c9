"""Pickles name no private path: a value is its kind and its fields, so classes are free to move."""

import copyreg
from collections.abc import Callable, Iterable
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any, TypeVar

_C = TypeVar("_C", bound=type)

# Those of the modules imported so far. Users' pickles hold these names, so none may change or go.
CLASSES: dict[str, Any] = {}


def pickled_as(kind: str) -> Callable[[_C], _C]:
    """For a named tuple, a dataclass or an estimator. A user's subclass keeps its own path."""

    def register(cls: _C) -> _C:
        assert CLASSES.setdefault(kind, cls) is cls
        copyreg.pickle(cls, lambda value: _reduced(kind, value))
        return cls

    return register


def _reduced(kind: str, value: Any) -> Any:
    if isinstance(value, tuple):
        return restore, (kind, value._asdict())  # type: ignore[attr-defined]
    if is_dataclass(value) and not hasattr(value, "__setstate__"):
        given = {field.name: getattr(value, field.name) for field in fields(value)}
        # Pickle would name a class by its module.
        if classes := [name for name, held in given.items() if _kind_of(held)]:
            return restore, (kind, given | {n: _kind_of(given[n]) for n in classes}, classes)
        return restore, (kind, given)
    return restore, (kind,), value.__getstate__()


def _kind_of(value: object) -> str | None:
    """That of a class which has one, and None for any other value."""
    if not isinstance(value, type):
        return None
    return next((kind for kind, cls in CLASSES.items() if cls is value), None)


def restore(kind: str, fields: dict[str, Any] | None = None, classes: Iterable[str] = ()) -> Any:
    """What a pickle calls to make one of cutwise's objects again. Programs need not call it."""
    cls = _class_of(kind)
    if fields is None:
        return cls.__new__(cls)
    return cls(**fields | {name: _class_of(fields[name]) for name in classes})


def all_classes() -> dict[str, Any]:
    """By kind, with those of the modules that nothing had imported yet."""
    package = import_module("cutwise")
    for name in package.__all__:
        getattr(package, name)
    return CLASSES


def _class_of(kind: str) -> Any:
    if kind not in CLASSES:
        # An estimator's kind is its public name, and its module imports what it holds.
        getattr(import_module("cutwise"), kind.partition(".")[0], None)
    if kind not in CLASSES and kind not in all_classes():
        raise ValueError(
            f"this pickle holds a {kind!r}, which is newer than this cutwise. Upgrade."
        )
    return CLASSES[kind]


restore.__module__ = "cutwise"


def upgrade(estimator: object) -> None:
    """Called once a pickle has set its attributes, which may be those of an earlier release."""
    # That module knows every estimator, and so none can import it.
    import_module("cutwise._saving.old").upgrade(estimator)
