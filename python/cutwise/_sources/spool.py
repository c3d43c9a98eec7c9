"""What a pass made of each part, put by so that later passes need not read the rows."""

import pickle
import weakref
from collections.abc import Iterator
from contextlib import suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Generic, TypeVar

MAX_BYTES_IN_MEMORY = 2**26
# Others need the temporary folder too, and on some systems it takes memory.
MAX_BYTES = 2**31

_T = TypeVar("_T")


class Spool(Generic[_T]):
    """A list that moves to a temporary file, and gives up if there is no room.

    Only this process can open the file, and the system removes it however the process ends.
    """

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(MAX_BYTES_IN_MEMORY, prefix="cutwise-")  # noqa: SIM115
        self._close = weakref.finalize(self, _discard, self._file)
        self._length = 0

    @property
    def has_all(self) -> bool:
        return self._close.alive

    def append(self, entry: _T) -> None:
        if not self.has_all:
            return
        try:
            pickle.dump(entry, self._file, pickle.HIGHEST_PROTOCOL)
            self._file.flush()
        except OSError:
            self._close()
            return
        self._length += 1
        if self._file.tell() > MAX_BYTES:
            self._close()

    def __iter__(self) -> Iterator[_T]:
        self._file.seek(0)
        for _ in range(self._length):
            yield pickle.load(self._file)


def _discard(file: IO[bytes]) -> None:
    # Closing tries once more to write what a full disk has refused.
    with suppress(OSError):
        file.close()
