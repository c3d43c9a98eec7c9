"""Saving and loading: from a path to a JSON document and back."""

import json
import os
from pathlib import Path
from typing import Any

from cutwise._drafts import draft_of
from cutwise._methods.base import Discretizer
from cutwise._saving.document import FORMAT, VERSION, from_document, to_document
from cutwise._saving.fields import DamagedError

MAX_FILE_BYTES = 2**28


def save(fitted: Discretizer, path: str | os.PathLike[str]) -> None:
    """Write a fitted discretizer as JSON. If that fails, an older file stays whole.

    Examples
    --------
    >>> import cutwise, pathlib, tempfile
    >>> fitted = cutwise.EqualWidthDiscretizer(n_bins=2).fit([[0.1], [0.2]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(fitted, pathlib.Path(folder, "bins.json"))
    ...     load(pathlib.Path(folder, "bins.json")).cuts_
    [array([0.15])]
    """
    try:
        # The escape of a lone surrogate, which UTF-8 lacks, is also JSON's.
        data = f"{_layout(to_document(fitted))}\n".encode(errors="backslashreplace")
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(
                f"the file would have {len(data):,} bytes, above the limit of {MAX_FILE_BYTES:,}. "
                "Use fewer bins, columns or classes."
            )
        from_document(json.loads(data))
    except DamagedError as error:
        raise ValueError(f"this discretizer could not be loaded again: {error}") from None
    try:
        with draft_of(Path(path)) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None


def load(path: str | os.PathLike[str]) -> Discretizer:
    """Read a discretizer that `save` wrote. No code from the file is run.

    Raises
    ------
    ValueError
        If the file is damaged, is not cutwise's, or has a newer format.
    """
    with Path(path).open("rb") as file:
        # One read would reserve the whole limit, however small the file is.
        data = bytearray()
        while len(data) <= MAX_FILE_BYTES and (block := file.read(2**20)):
            data += block
    name = repr(os.fspath(path))
    if len(data) > MAX_FILE_BYTES:
        raise ValueError(f"{name} is above the limit of {MAX_FILE_BYTES:,} bytes for saved bins")
    try:
        document = json.loads(data, parse_constant=_refuse_constant, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is damaged, or was not written by cutwise.save: it is not valid JSON ({error})"
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{name} was not written by cutwise.save: it lacks "format": "{FORMAT}"')
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this cutwise reads "
            f"(up to {VERSION}). Upgrade cutwise."
        )
    try:
        return from_document(document)
    except DamagedError as error:
        raise ValueError(f"{name} is damaged: {error}") from None


def _refuse_constant(text: str) -> None:
    raise ValueError(f"{text} is not a JSON number")


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members: dict[str, Any] = {}
    for key, value in pairs:
        if key in members:
            raise ValueError(f"the key {key!r} is repeated")
        members[key] = value
    return members


def _layout(value: Any, indent: str = "") -> str:
    """Indented JSON, except that a list of numbers or names stays on one line."""
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_layout(key)}: {_layout(item, inner)}" for key, item in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and _needs_lines(value):
        return "[\n" + ",\n".join(inner + _layout(item, inner) for item in value) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def _needs_lines(items: list[Any]) -> bool:
    kinds = set(map(type, items))
    return dict in kinds or kinds == {list}
