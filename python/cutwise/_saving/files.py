"""Saving and loading: from a path to a JSON document and back."""

import json
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, overload

from cutwise import _parameters as check
from cutwise._discretizers.base import Discretizer, hold
from cutwise._drafts import write_whole
from cutwise._models.joint.base import JointModel
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._saving.discretizers import FORMAT, VERSION, read_discretizer, write_discretizer
from cutwise._saving.fields import DamagedError, Node
from cutwise._saving.models import read_model_file, write_model_file
from cutwise._saving.old import upgraded_document
from cutwise._sklearn import unfrozen
from cutwise._sources.files.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions

_T = TypeVar("_T")

MAX_FILE_BYTES = 2**28
_BLOCK_BYTES = 2**20
_SIGNATURE = re.compile(rf'"format"\s*:\s*"{FORMAT}"')
_encode = json.JSONEncoder(ensure_ascii=False, allow_nan=False).encode
_CONSTANTS = {None: "null", True: "true", False: "false"}


def save(fitted: object, path: str | os.PathLike[str]) -> None:
    """Write a fitted discretizer or model as JSON. If that fails, an older file stays whole.

    Of the splitters in ``cv``, only ``KFold``, ``StratifiedKFold`` and their forms for groups can
    be saved. For another, set ``cv=None`` first, which changes nothing in ``transform``.

    Examples
    --------
    >>> import cutwise, pathlib, tempfile
    >>> fitted = cutwise.EqualWidthDiscretizer(n_bins=2).fit([[0.1], [0.2]])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(fitted, pathlib.Path(folder, "bins.json"))
    ...     load(pathlib.Path(folder, "bins.json")).cuts_
    [array([0.15])]
    """
    write_fit(unfrozen(fitted), path, read_back=True)


def write_fit(fitted: Any, path: str | os.PathLike[str], *, read_back: bool) -> None:
    """Reading back finds what a user's changes broke, so a fresh fit can do without it."""
    try:
        document = write_model_file(fitted) or write_discretizer(fitted)
        if reading := reading_of(fitted):
            document["reading"] = reading
        # The escape of a lone surrogate, which UTF-8 lacks, is also JSON's.
        data = f"{_layout(document)}\n".encode(errors="backslashreplace")
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(
                f"the file would have {len(data):,} bytes, above the limit of {MAX_FILE_BYTES:,}. "
                "Use fewer bins, columns or classes."
            )
        if read_back:
            _read(json.loads(data))
    except DamagedError as error:
        title = type(fitted).__name__
        raise ValueError(f"this {title} could not be loaded again: {error}") from None
    write_whole(path, data)


@overload
def load(path: str | os.PathLike[str]) -> Discretizer | Scorecard | Any: ...
@overload
def load(path: str | os.PathLike[str], expected: type[_T]) -> _T: ...
def load(path: str | os.PathLike[str], expected: type | None = None) -> object:
    """Read a discretizer or model that `save` wrote. No code from the file is run.

    ``expected`` is the class that the file must hold, such as `Scorecard`. Without it any is read.

    Raises
    ------
    ValueError
        If the file is damaged, is not cutwise's, has a newer format, or holds another class.
    """
    if not isinstance(expected, type | None):
        raise TypeError(check.refusal("expected", "a class, such as cutwise.Scorecard", expected))
    name = repr(os.fspath(path))
    try:
        fitted = _read(upgraded_document(_document_in(path)))
    except DamagedError as error:
        raise ValueError(f"{name} is damaged: {error}") from None
    if expected is not None and not isinstance(fitted, expected):
        raise ValueError(f"{name} holds a {type(fitted).__name__}, and no {expected.__name__}")
    return fitted


def _document_in(path: str | os.PathLike[str]) -> dict[str, Any]:
    with Path(path).open("rb") as file:
        # One read would reserve the whole limit, however small the file is. A pipe has no size.
        data, size = bytearray(), os.fstat(file.fileno()).st_size
        while max(size, len(data)) <= MAX_FILE_BYTES and (block := file.read(_BLOCK_BYTES)):
            data += block
    name = repr(os.fspath(path))
    if max(size, len(data)) > MAX_FILE_BYTES:
        raise ValueError(f"{name} is above the limit of {MAX_FILE_BYTES:,} bytes for saved bins")
    foreign = ValueError(f'{name} was not written by cutwise.save: it lacks "format": "{FORMAT}"')
    # Parsing a large file of another format would take seconds, and many times its size.
    if len(data) > _BLOCK_BYTES and not _SIGNATURE.search(
        data.decode(json.detect_encoding(data), errors="ignore")
    ):
        raise foreign
    try:
        document = json.loads(data, parse_constant=_refuse_constant, object_pairs_hook=_object)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"{name} is damaged, or was not written by cutwise.save: it is not valid JSON ({error})"
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise foreign
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{name} has format version {version}, which is newer than this cutwise reads "
            f"(up to {VERSION}). Upgrade cutwise."
        )
    return document


def _read(document: dict[str, Any]) -> Any:
    rest = {key: value for key, value in document.items() if key != "reading"}
    fitted = read_model_file(Node(rest)) if "model" in rest else read_discretizer(Node(rest))
    if "reading" in document:
        keep_reading(fitted, _checked_reading(Node(document["reading"], "reading")))
    return fitted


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
    if value is None or type(value) is bool:
        return _CONSTANTS[value]
    inner = indent + "  "
    if isinstance(value, dict) and value:
        lines = [f"{inner}{_encode(key)}: {_layout(entry, inner)}" for key, entry in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and _needs_lines(value):
        return "[\n" + ",\n".join(inner + _layout(entry, inner) for entry in value) + f"\n{indent}]"
    return _encode(value)


def _needs_lines(entries: list[Any]) -> bool:
    kinds = set(map(type, entries))
    return dict in kinds or kinds == {list}


# How the command read the files of a fit, which is its default for later files.

_FLAGS: dict[str, Callable[[Node], object]] = {
    **dict.fromkeys(["sep", "encoding", "names", "quote", "escape", "comment", "sheet"], Node.text),
    **dict.fromkeys(["decimal", "thousands", "date_order"], Node.text),
    "na": Node.texts,
    "time_format": Node.texts,
    "skip": lambda flag: flag.integer(0, 2**63),
    "header_rows": lambda flag: flag.integer(1, 2**63),
    "header": Node.flag,
}
_NOTATIONS = {"decimal": DECIMAL_MARKS, "date_order": DATE_ORDERS, "unit": ("%", "cell")}


def _checked_reading(node: Node) -> dict[str, Any]:
    """The flags that were given, and the notation that was found in each column."""
    fields = node.members(["flags", "columns"])
    for key, flag in fields["flags"].members([], _FLAGS).items():
        _FLAGS[key](flag)
    try:
        ReadOptions(**fields["flags"].value)
    except ValueError as error:
        raise DamagedError(f"in {fields['flags'].place}, {error}") from None
    for column in fields["columns"].members().values():
        for key, choice in column.members([], _NOTATIONS).items():
            choice.choice(_NOTATIONS[key])
    return dict(node.value)


def reading_of(fitted: Any) -> Any:
    """A model's bins hold it, and so do their edits."""
    bins = getattr(fitted, "discretizer_", fitted)
    return bins.binning_.schema.file_reading if isinstance(bins, Discretizer | JointModel) else None


def keep_reading(fitted: Any, reading: Mapping[str, Any] | None) -> None:
    holder = getattr(fitted, "discretizer_", fitted)
    if not isinstance(holder, Discretizer | JointModel):
        return
    schema = replace(holder.binning_.schema, file_reading=reading)
    binning = replace(holder.binning_, schema=schema)
    if isinstance(holder, JointModel):
        holder.predictor_ = replace(holder.predictor_, binning=binning)
    else:
        hold(holder, binning, getattr(holder, "n_iter_", 0))
