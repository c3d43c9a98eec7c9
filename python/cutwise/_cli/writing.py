"""Writes output whole or not at all, and spells the values of text output."""

import gzip
import os
import re
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutwise._cli.flags import STDOUT
from cutwise._cli.parquet_output import write_parquet
from cutwise._data.times import NANOSECONDS
from cutwise._drafts import draft_of, scratch_file
from cutwise._extras import require
from cutwise._reports.report import Report, printable
from cutwise._sources.files.numbers import is_numeric
from cutwise._sources.files.parquet import PARQUET_SUFFIXES

_TEXT_SUFFIXES = (".csv", ".tsv", ".txt", ".csv.gz", ".tsv.gz", ".txt.gz")
_ROWS_PER_WRITE = 2**16
# A signed number is no formula.
_FORMULA = re.compile(r"\s*(?![+-](inf|[\d.]+(e[+-]?\d+)?)$)[=+@-]")
_BINARY_TYPES = (pa.binary(), pa.large_binary(), pa.binary_view())
_BYTES = [
    chr(byte) if 32 <= byte < 127 and chr(byte) not in "\\'\"" else f"\\x{byte:02X}"
    for byte in range(256)
]
# Inside a list or a struct, such a text could be taken for something else.
_NEEDS_QUOTES = r"""(?i)^$|^\s|\s$|^null$|["'(),:=\[\]{}\\]"""


def check_output(path: Path | None, inputs: Iterable[Path]) -> None:
    """Refuses before the work is done, and not after."""
    if path is None or path == STDOUT:
        return
    if path.is_dir():
        raise ValueError(f"{path} is a folder, but the output must be a file")
    if not path.parent.is_dir():
        raise ValueError(f"cannot write {path}: there is no folder {path.parent}")
    if path.exists() and any(path.samefile(given) for given in inputs):
        raise ValueError(f"{path} is also an input, and would be lost. Choose another output.")


@contextmanager
def whole(path: Path) -> Iterator[Path]:
    """Yields a draft, which becomes ``path`` if all goes well."""
    try:
        with _draft_of_standard_output() if path == STDOUT else draft_of(path) as draft:
            yield draft
    except BrokenPipeError:
        raise
    except OSError as error:
        name = "to standard output" if path == STDOUT else path
        cause = os.strerror(error.errno) if error.errno else error
        raise ValueError(f"cannot write {name}: {cause}") from error


@contextmanager
def _draft_of_standard_output() -> Iterator[Path]:
    with scratch_file() as draft:
        yield draft
        with draft.open("rb") as file:
            if sys.stdout.isatty():
                # A terminal would obey the control codes in a name or a level.
                for line in file:
                    print(printable(line.decode(errors="backslashreplace").removesuffix("\n")))
            else:
                shutil.copyfileobj(file, sys.stdout.buffer)
        sys.stdout.flush()


def write_table(
    batches: Iterable[pa.Table], schema: pa.Schema, path: Path, spellings: Mapping[str, str]
) -> None:
    """``spellings`` has the names that the input's header writes in another way.

    A batch may have a dictionary where the schema has text.
    """
    name = path.name.lower()
    if path.suffix and not name.endswith((*PARQUET_SUFFIXES, *_TEXT_SUFFIXES)):
        endings = ".csv, .tsv, .csv.gz, .tsv.gz or .parquet"
        raise ValueError(f"the output must end in {endings}, got {path}")
    header = [spellings.get(column, column) for column in schema.names]
    with whole(path) as draft:
        if name.endswith(PARQUET_SUFFIXES):
            # Few programs read a Parquet file that repeats a name.
            header = header if len(set(header)) == len(header) else schema.names
            schema = pa.schema(map(pa.Field.with_name, schema, header), schema.metadata)
            write_parquet(batches, schema, draft)
            return
        sep = "\t" if name.removesuffix(".gz").endswith(".tsv") else ","
        with gzip.open(draft, "wb", 6) if name.endswith(".gz") else draft.open("wb") as file:
            names = _fields(pa.array([text or None for text in header], "string"), sep)
            file.write(f"{sep.join(names.to_pylist())}\n".encode())
            for batch in (part for table in batches for part in table.to_batches(_ROWS_PER_WRITE)):
                fields = [_fields(column, sep) for column in batch.columns]
                lines = pc.binary_join_element_wise(*fields, sep).to_numpy(zero_copy_only=False)
                file.write("\n".join([*lines, ""]).encode())


def _fields(column: pa.Array, sep: str) -> pa.Array:
    """Arrow's own writer quotes every text."""
    if pa.types.is_dictionary(column.type) and len(column.dictionary) <= len(column):
        return _fields(column.dictionary, sep).take(column.indices).fill_null("")
    text = as_text(column)
    if is_numeric(column.type):
        return text.fill_null("")
    # An empty text is quoted to tell it from a null, and a # lest it start a comment.
    needed = pc.match_substring_regex(text, f'["\r\n#{sep}]|^$')
    if needed.true_count:
        text = pc.if_else(needed, _joined('"', pc.replace_substring(text, '"', '""'), '"'), text)
    return text.fill_null("")


def cell_for(path: Path) -> Callable[[str], str]:
    """In a text file, an apostrophe keeps a name from being run as a formula."""
    if path.name.lower().endswith(PARQUET_SUFFIXES):
        return str
    return lambda text: f"'{text}" if _FORMULA.match(text) else text


def write_report(report: Report, path: Path) -> None:
    as_cell = cell_for(path)
    columns = report.to_dict()
    for name, values in columns.items():
        if any(isinstance(value, str) for value in values):
            columns[name] = [None if value is None else as_cell(str(value)) for value in values]
    table = pa.table(columns)
    write_table([table], table.schema, path, spellings={})


def check_plot(path: Path, inputs: Iterable[Path]) -> None:
    check_output(path, inputs)
    if path.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot must end in .png, .svg or .pdf, got {path}")
    require("matplotlib", "plot")


def write_plot(figure: Any, path: Path) -> None:
    with whole(path) as draft:
        figure.savefig(draft, format=path.suffix.lower()[1:], dpi=150)


def as_text(values: pa.Array) -> pa.Array:
    """Any of Parquet's types as DuckDB spells it, so that it reads it back. Null stays null.

    Arrow's own cast drops the point of 1.0, gives a duration no unit, and cannot spell a list.
    """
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
    tick = NANOSECONDS[values.type.unit]
    hours, rest = np.divmod(abs(ticks.fill_null(0).to_numpy()), 3600 * 10**9 // tick)
    clock = _times(pa.array(rest * tick, pa.time64("ns")))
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
