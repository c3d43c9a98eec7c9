"""The entry point of the ``cutwise`` command."""

import sys

from cutwise._extras import require


def main() -> None:
    try:
        for module in ("duckdb", "pyarrow", "rich", "typer"):
            require(module, "cli")
    except ModuleNotFoundError as error:
        sys.exit(f"cutwise: {error}")
    from cutwise._cli.app import app

    app(prog_name="cutwise")


if __name__ == "__main__":
    main()
