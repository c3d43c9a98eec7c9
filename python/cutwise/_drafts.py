"""Writing a file whole or not at all."""

import errno
import os
import secrets
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def scratch_file() -> Iterator[Path]:
    """A path in a folder of its own, which is removed afterwards."""
    with tempfile.TemporaryDirectory(prefix="cutwise-") as folder:
        yield Path(folder, "draft")


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yields a draft that replaces ``path`` in one step, keeping its permissions and any link."""
    if path.exists() and not path.is_file():
        # A pipe or a device must be written to, not replaced.
        with scratch_file() as draft:
            yield draft
            with draft.open("rb") as file, path.open("wb") as stream:
                shutil.copyfileobj(file, stream)
        return
    target = path.resolve()
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    # On Windows, a file from a temporary folder would keep that folder's owner-only access.
    draft = target.with_name(f".cutwise-{secrets.token_hex(8)}")
    try:
        # The draft of a private file is private from the start.
        mode = target.stat().st_mode & 0o777 | 0o600 if target.exists() else 0o666
        draft.touch(mode, exist_ok=False)
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: str | os.PathLike[str], data: bytes) -> None:
    """An error names the user's path, and not the draft's."""
    try:
        with draft_of(Path(path)) as draft:
            draft.write_bytes(data)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from None
