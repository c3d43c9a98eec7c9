"""The entry point of the ``cutwise`` command."""

import io
import sys

from cutwise._extras import require


def main() -> None:
    try:
        for module in ("duckdb", "pyarrow", "rich", "typer"):
            require(module, "cli")
    except ModuleNotFoundError as error:
        sys.exit(f"cutwise: {error}")
    from cutwise._cli.app import app

    # A column's name may be beyond the encoding of a pipe, as on Windows.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="cutwise")


if __name__ == "__main__":
    main()
