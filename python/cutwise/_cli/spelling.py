"""Spells values of any of Parquet's types as text, as DuckDB does, so that it reads them back.

Arrow's own cast drops the point of 1.0, gives a duration no unit, and cannot spell a list.
"""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

_TICKS_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_BYTES = [
    chr(byte) if 32 <= byte < 127 and chr(byte) not in "\\'\"" else f"\\x{byte:02X}"
    for byte in range(256)
]
# Inside a list or a struct, such a text could be taken for something else.
_NEEDS_QUOTES = r"""(?i)^$|^\s|\s$|^null$|["'(),:=\[\]{}\\]"""


def as_text(values: pa.Array) -> pa.Array:
    """Null stays null."""
    dtype = values.type
    if pa.types.is_dictionary(dtype):
        return as_text(values.dictionary).take(values.indices)
    if dtype == pa.uuid():
        return pa.array([None if key is None else str(key) for key in values.to_pylist()], "string")
    if isinstance(dtype, pa.BaseExtensionType):
        return as_text(values.storage)
    if dtype in (pa.float32(), pa.float64()):
        return _floats(values)
    if pa.types.is_decimal(dtype):
        return _decimals(values)
    if pa.types.is_duration(dtype):
        return _durations(values)
    if pa.types.is_temporal(dtype):
        return _times(values)
    if dtype in _BINARY_TYPES or pa.types.is_fixed_size_binary(dtype):
        blobs = values.to_pylist()
        texts = [None if blob is None else blob.decode("latin-1") for blob in blobs]
        return pa.array([text.translate(_BYTES) if text else text for text in texts], "string")
    return _nested(values) if pa.types.is_nested(dtype) else values.cast(pa.string())


def _joined(*pieces: pa.Array | str) -> pa.Array:
    return pc.binary_join_element_wise(*pieces, "")


def _floats(values: pa.Array) -> pa.Array:
    """As Python prints them. Arrow has the same digits, but starts using exponents elsewhere."""
    text = values.cast(pa.string())
    sizes = abs(values.to_numpy(zero_copy_only=False))
    if (is_whole := (sizes == np.floor(sizes)) & (sizes < 1e10)).any():
        text = pc.if_else(is_whole, _joined(text, ".0"), text)
    if (is_far := ((sizes > 0) & (sizes <= 1e-4)) | (sizes >= 1e10)).any():
        numbers = text.filter(is_far).cast(pa.float64()).to_numpy().tolist()
        text = pc.replace_with_mask(text, is_far, pa.array(map(repr, numbers), "string"))
    return text


def _decimals(values: pa.Array) -> pa.Array:
    text = values.cast(pa.string())
    if (has_exponent := pc.match_substring(text, "E").fill_null(False)).true_count:
        in_full = [f"{number:f}" for number in values.filter(has_exponent).to_pylist()]
        text = pc.replace_with_mask(text, has_exponent, pa.array(in_full, "string"))
    return text


def _times(values: pa.Array) -> pa.Array:
    """Dates, times of day and timestamps. Those with a zone are in UTC."""
    unit = getattr(values.type, "unit", "s")
    if getattr(values.type, "tz", None):
        return _joined(_times(values.cast(pa.timestamp(unit))), "+00")
    text = values.cast(pa.string())
    return text if unit == "s" else pc.ascii_rtrim(pc.ascii_rtrim(text, "0"), ".")


def _durations(values: pa.Array) -> pa.Array:
    """As 72:00:05.5, in which the hours have no limit."""
    ticks = values.cast(pa.int64())
    per_second = _TICKS_PER_SECOND[values.type.unit]
    hours, rest = np.divmod(abs(ticks.fill_null(0).to_numpy()), 3600 * per_second)
    clock = _times(pa.array(rest * (10**9 // per_second), pa.time64("ns")))
    return _joined(
        pc.if_else(pc.less(ticks, 0), "-", ""),
        pc.ascii_lpad(pa.array(hours).cast(pa.string()), 2, "0"),
        pc.utf8_slice_codeunits(clock, 2),
    )


def _nested(values: pa.Array) -> pa.Array:
    """As [1, 2], {'a': 1} or, for a map, {a=1}."""
    dtype = values.type
    if pa.types.is_struct(dtype):
        names = _in_quotes(pa.array([field.name for field in dtype])).to_pylist()
        fields = zip(names, values.flatten(), strict=True)
        members = [_joined(f"{name}: ", _member(field)) for name, field in fields]
        text = _joined("{", pc.binary_join_element_wise(*members, ", "), "}")
        return pc.if_else(values.is_valid(), text, None)
    if pa.types.is_map(dtype):
        values = values.cast(pa.list_(pa.struct([dtype.key_field, dtype.item_field])))
        keys, entries = values.flatten().flatten()
        members, brackets = _joined(_member(keys), "=", _member(entries)), "{}"
    else:
        members, brackets = _member(values.flatten()), "[]"
    ends = np.append(0, pc.list_value_length(values).fill_null(0)).cumsum()
    lists = pa.ListArray.from_arrays(ends, members, mask=values.is_null())
    return _joined(brackets[0], pc.binary_join(lists, ", "), brackets[1])


def _member(values: pa.Array) -> pa.Array:
    text = as_text(values)
    if not pa.types.is_nested(values.type):
        text = pc.if_else(pc.match_substring_regex(text, _NEEDS_QUOTES), _in_quotes(text), text)
    return text.fill_null("NULL")


def _in_quotes(text: pa.Array) -> pa.Array:
    return _joined("'", pc.replace_substring_regex(text, r"(['\\])", r"\\\1"), "'")
