"""A file of text, which may be compressed."""

import codecs
import io
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

_COMPRESSIONS = {".gz": "gzip", ".zst": "zstd"}
# In characters.
MAX_RECORD = 2**24
NOT_TEXT = (
    "is not text in the expected encoding. Name that of a CSV file, as in --encoding cp1252 for "
    "Windows, --encoding latin-1 or --encoding utf-16. Other formats, such as .xls, must be "
    "saved as CSV or Parquet, or as .xlsx under a name that ends so."
)


class TextFile:
    hint = ""

    def __init__(self, path: Path, encoding: str) -> None:
        self.path, self._encoding = path, codecs.lookup(encoding).name
        self._compression = _COMPRESSIONS.get(path.suffix.lower())
        with self.opened() as file:
            if self._encoding == "utf-16" and file.buffer.read(2) not in (b"\xff\xfe", b"\xfe\xff"):
                self._encoding = "utf-16-le"
            # The checksum comes last, and damage would be blamed on a row before it is reached.
            while self._compression and file.buffer.read(2**17):
                pass

    @contextmanager
    def opened(self) -> Iterator[io.TextIOWrapper]:
        stream = pa.input_stream(self.path.open("rb"), self._compression)
        try:
            with io.TextIOWrapper(stream, self._encoding, newline="") as file:
                yield file
        except UnicodeDecodeError as error:
            near = error.object[max(0, error.start - 10) : error.end + 10]
            raise ValueError(f"{self.path}: {near!r} {NOT_TEXT}") from error
        except OSError as error:
            damaged = f"the {self._compression} file is cut short or damaged, or is not one"
            raise ValueError(f"{self.path}: {error.strerror or damaged}") from error
