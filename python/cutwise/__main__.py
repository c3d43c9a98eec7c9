"""The entry point of the ``cutwise`` command."""

import atexit
import gc
import io
import os
import sys

from cutwise._extras import require

_OBJECTS_PER_COLLECTION = 100_000


def main() -> None:
    # Imports and wide tables make many objects, and each collection would visit them again.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # Arrow's own allocator returns each batch's memory, which the system must then clear again.
    if sys.platform == "linux":
        os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")
    # A column's name may be beyond the encoding of a pipe, as on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Python would otherwise search them once more as it exits.
    atexit.register(gc.freeze)
    try:
        for module in ("rich", "typer"):
            require(module, "cli")
        from cutwise._cli.app import app

        app(prog_name="cutwise")
    except ModuleNotFoundError as error:
        sys.exit(f"cutwise: {error}")


if __name__ == "__main__":
    main()
