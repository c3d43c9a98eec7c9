"""The entry point of the ``cutwise`` command."""

import gc
import io
import sys

from cutwise._extras import require

_OBJECTS_PER_COLLECTION = 100_000


def main() -> None:
    try:
        for module in ("pyarrow", "rich", "typer"):
            require(module, "cli")
    except ModuleNotFoundError as error:
        sys.exit(f"cutwise: {error}")
    from cutwise._cli.app import app

    # A wide table makes objects for each column, and every collection would visit all modules too.
    gc.freeze()
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    # A column's name may be beyond the encoding of a pipe, as on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="cutwise")


if __name__ == "__main__":
    main()
