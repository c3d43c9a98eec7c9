"""Class labels of any type, as small codes into the sorted classes."""

import math
import reprlib
from collections.abc import Sized
from decimal import Decimal
from importlib import import_module
from numbers import Integral, Real
from typing import Any, NamedTuple, cast

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from cutwise._data.columns import WIDE_INTEGERS, Vector, as_array, is_null, without_dictionary
from cutwise._data.levels import plain_level
from cutwise._data.pooling import are_booleans, listed_events
from cutwise._kernels import kernels
from cutwise._messages import called, setting
from cutwise._parameters import refusal
from cutwise._types import Label

MAX_CLASSES = 10_000
# A Polars column of text is compared with each label, if its first rows show so few.
_MAX_COMPARED = 8
_EARLY_ROWS = 1000
_ROWS_PER_STEP = 1 << 14
# In a smaller table, real classes may have a row or two each.
_MIN_IDENTIFIERS, _MIN_DISTINCT_SHARE = 50, 0.8

# Codes in any order and the value of each code, which need not be distinct.
_Factors = tuple[NDArray[np.integer[Any]], list[Any]]


class NotClassesError(ValueError):
    """The target is not one class label per row. Unsupervised methods ignore it."""

    looks_continuous = False


class ContinuousError(NotClassesError):
    looks_continuous = True


def who_takes_amounts() -> str:
    """The sentence that ends a refusal of amounts."""
    return (
        f"A continuous target ({setting('target_type', 'continuous')}) is taken by the methods "
        "variance, monotonic and joint, by fuzzy-cut over the first two, and by the unsupervised "
        "ones."
    )


class Labels(NamedTuple):
    codes: NDArray[np.uint16]
    classes: tuple[Label, ...]


def read_labels(
    y: Any, n_rows: int, max_classes: int = MAX_CLASSES, *, fractions: bool = False
) -> Labels:
    target = as_vector(y, n_rows)
    if isinstance(target, nw.Series):
        codes, values = _factorize_series(target, max_classes)
    else:
        codes, values = _factorize_array(target, max_classes)
    labels = [_label(value, fractions) for value in values]
    classes = sort_classes(labels)
    if len(classes) > max_classes:
        raise _too_many(target, max_classes)
    position = {label: code for code, label in enumerate(classes)}
    new_codes = [position[label] for label in labels]
    if new_codes != list(range(len(labels))):
        codes = _renumbered(codes, np.array(new_codes, dtype=np.uint16))
    return Labels(codes.astype(np.uint16, copy=False), classes)


def _renumbered(codes: NDArray[np.integer[Any]], new: NDArray[np.uint16]) -> NDArray[np.uint16]:
    """``new[codes]``, in steps: numpy first widens the codes, which should stay in the cache."""
    out = np.empty(len(codes), np.uint16)
    for start in range(0, len(codes), _ROWS_PER_STEP):
        rows = slice(start, start + _ROWS_PER_STEP)
        new.take(codes[rows], out=out[rows], mode="clip")
    return out


def sort_classes(labels: list[Any]) -> tuple[Label, ...]:
    try:
        return tuple(sorted(set(labels)))
    except TypeError:
        raise NotClassesError(
            f"{called.y} mixes text and numbers ({reprlib.repr(labels)}). Give all labels one type."
        ) from None


def as_vector(y: Any, n_rows: int) -> Vector:
    vector: Any = y
    if not isinstance(y, np.ndarray):
        vector = nw.from_native(y, pass_through=True, allow_series=True)
    if not isinstance(vector, nw.Series | nw.DataFrame):
        vector = as_array(y, "y")
    if vector.shape[1:] == (1,):
        vector = vector[:, 0]
    if len(vector.shape) != 1:
        hint = " As survival times, one of the two columns must be an event of 0 or 1."
        raise NotClassesError(
            f"y must hold one class label per row, got shape {vector.shape}."
            f"{hint if vector.shape[1:] == (2,) else ''}"
        )
    if len(vector) != n_rows:
        raise ValueError(f"y has {len(vector)} rows, but X has {n_rows}")
    return vector


def _factorize_series(series: nw.Series[Any], max_classes: int) -> _Factors:
    """Text stays in the frame's own storage, since an array would need an object per row."""
    series = without_dictionary(series)
    dtype, native = series.dtype, series.to_native()
    is_pandas = series.implementation.is_pandas()
    codes: NDArray[np.integer[Any]]
    # pandas is slow to count the nulls among objects, and they show among the labels anyway.
    if is_pandas and native.dtype == object:
        objects = np.ascontiguousarray(native.to_numpy())
        if (factors := kernels.factorize_objects(objects, max_classes)) is not None:
            codes, examples = factors
            return codes, list(objects[examples])
    storage = getattr(native.dtype, "storage", None) if is_pandas else None
    is_held_by_arrow = storage == "pyarrow" or series.implementation.is_pyarrow()
    if dtype == nw.String and len(series) and is_held_by_arrow:
        return _factorize_arrow_text(native, max_classes)
    if series.null_count():
        raise _missing()
    if dtype in WIDE_INTEGERS:
        return _factorize_array(np.array(series.to_list(), dtype=object), max_classes)
    if dtype not in (nw.String, nw.Categorical, nw.Enum):
        return _factorize_array(series.to_numpy(), max_classes)
    if series.implementation.is_pandas_like():
        if hasattr(native, "cat"):
            codes, used = _factorize_array(native.cat.codes.to_numpy(), max_classes)
            return codes, list(native.cat.categories[used])
        codes, distinct = native.factorize()
        return codes, list(distinct)
    series = series.cast(nw.String)
    if series.implementation.is_polars() and (found := _factorize_by_comparing(series)):
        return found
    values = series.unique().to_list()
    numbered = series.replace_strict(values, list(range(len(values))), return_dtype=nw.Int64)
    return numbered.to_numpy(), values


def _factorize_arrow_text(native: Any, max_classes: int) -> _Factors:
    """The core reads Arrow's buffers in place, which is faster than Arrow's own hashing."""
    pa = import_module("pyarrow")
    stored = native if isinstance(native, pa.ChunkedArray) else pa.array(native)
    text = stored.cast(pa.large_string())
    if text.null_count:
        raise _missing()
    if isinstance(text, pa.ChunkedArray):
        text = text.chunk(0) if text.num_chunks == 1 else text.combine_chunks()
    _, all_offsets, characters = text.buffers()
    offsets = np.frombuffer(all_offsets, np.int64, text.offset + len(text) + 1)[text.offset :]
    encoded = np.frombuffer(characters or b"", np.uint8)
    factors = kernels.factorize_text(encoded, np.require(offsets, requirements="A"), max_classes)
    if factors is None:
        raise _too_many(text, max_classes)
    codes, examples = factors
    return codes, [text[row].as_py() for row in examples]


def _factorize_by_comparing(series: nw.Series[Any]) -> _Factors | None:
    """Polars compares text ten times as fast as it hashes it. None unless the labels are few."""
    # In the classes' order, the codes need no renumbering.
    values = sorted(series.head(_EARLY_ROWS).unique().to_list())
    if len(values) > _MAX_COMPARED:
        return None
    codes = np.zeros(len(series), np.uint8)
    n_found = 0
    for code, value in enumerate(values):
        has_it = series == value
        n_found += int(has_it.sum())
        if code:
            # Arithmetic, since assigning through a mask is many times slower.
            codes += has_it.to_numpy().view(np.uint8) * np.uint8(code)
    return (codes, values) if n_found == len(series) else None


def _factorize_array(array: NDArray[Any], max_classes: int) -> _Factors:
    if np.ma.is_masked(array):
        raise _missing()
    kind = array.dtype.kind
    array = np.ascontiguousarray(array.astype(object) if kind == "T" else array)
    if kind in "biuf":
        wide = np.require(array, np.float64 if kind == "f" else np.int64, "A")
        # Floats are told apart by their bits, of which zero has two patterns.
        factors = kernels.factorize_integers(wide.view(np.int64), max_classes + 1)
    elif kind in "SU":
        factors = kernels.factorize_bytes(array.view(np.uint8), array.itemsize, max_classes)
    elif kind in "OT":
        factors = kernels.factorize_objects(array, max_classes)
        if factors is None:
            return _factorize_by_equality(array)
    else:
        raise NotClassesError(f"y holds values of type {array.dtype}, but must hold class labels")
    if factors is None:
        raise _too_many(array, max_classes)
    codes, examples = factors
    return codes, list(array[examples])


def _factorize_by_equality(array: NDArray[np.object_]) -> _Factors:
    seen: dict[Any, int] = {}
    try:
        codes = np.array([seen.setdefault(value, len(seen)) for value in array.tolist()])
    except TypeError as error:
        raise NotClassesError(f"{called.y} must hold class labels, but holds an {error}") from None
    return codes, list(seen)


def _label(value: object, fractions: bool) -> Label:
    """The plain Python value of a label."""
    if isinstance(value, Decimal):
        value = int(value) if value.is_finite() and value == int(value) else float(value)
    if isinstance(value, str | bytes | np.bool_ | Integral):
        return cast("Label", plain_level(value))
    if is_null(value) or (isinstance(value, Real) and math.isnan(value)):
        raise _missing()
    if not isinstance(value, Real):
        raise NotClassesError(
            f"{called.y} holds {reprlib.repr(value)}, but labels must be text, whole numbers or "
            "booleans. Convert them, as with y.astype(str)."
        )
    if not (float(value).is_integer() or (fractions and math.isfinite(value))):
        raise ContinuousError(
            f"Unknown label type: {called.y} is continuous (it holds {float(value)}), but must "
            f"hold class labels. {who_takes_amounts()}"
        )
    return float(value) + 0.0


def _missing() -> NotClassesError:
    return NotClassesError(
        f"{called.y} has missing labels (NaN or null). Drop those rows, or label them."
    )


def _too_many(target: Sized, max_classes: int) -> NotClassesError:
    return ContinuousError(
        f"{called.y} has more than {max_classes:,} distinct values in {len(target):,} rows, so it "
        "looks continuous, or like an identifier, but must hold class labels. "
        f"{who_takes_amounts()}"
    )


def refuse_identifiers(classes: tuple[Label, ...] | None, n_rows: float) -> None:
    """Text of which nearly every row has its own is no target, and would fit without a sign."""
    if not classes or not isinstance(classes[0], str):
        return
    if len(classes) >= max(_MIN_IDENTIFIERS, _MIN_DISTINCT_SHARE * n_rows):
        raise ValueError(
            f"{called.y} has {len(classes):,} distinct texts in {n_rows:,.0f} rows, such as "
            f"{reprlib.repr(classes[0])}, so it looks like an identifier and not like classes. "
            "Pass the column that is to be predicted. If it holds numbers, convert it."
        )


def event_position(classes: tuple[Label, ...] | None, pos_label: object) -> int | None:
    """The event's position among two classes, or None for any other target."""
    if classes is None or isinstance(classes[0], tuple):
        return None
    if (events := listed_events(pos_label)) is not None:
        if len(classes) == 2 and are_booleans(classes) and not are_booleans(events):
            # The target was read as whether it is among them.
            return 1
        if len(classes) > 2 or len(events) > 1:
            raise ValueError(
                f"a list in {called.pos_label} says how a fit reads the target of all columns. Set "
                "it on the outermost discretizer, and fit that with the target."
            )
        (pos_label,) = events
    if isinstance(pos_label, bytes):
        pos_label = plain_level(pos_label)
    is_label = isinstance(pos_label, str | int | float | np.generic)
    if pos_label is not None and not (is_label and pos_label in classes):
        wanted = f"one of the classes {reprlib.repr(list(classes))}"
        raise ValueError(refusal("pos_label", wanted, pos_label))
    if len(classes) != 2:
        return None
    return 1 if pos_label is None else classes.index(pos_label)
