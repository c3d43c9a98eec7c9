"""Puts measured figures into the manual. It imports nothing large, as some steps weigh memory."""

from collections.abc import Iterable, Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> list[str]:
    """The lines of a table whose first column has names, and a blank line after them."""
    lines = [f"| {' | '.join(map(str, cells))} |" for cells in (header, *rows)]
    return [lines[0], "|---|" + "--:|" * (len(header) - 1), *lines[1:], ""]


def write_between(page: str, name: str, report: str) -> None:
    """Replaces what stands between the two comments with this name."""
    path, marker = DOCS / page, f"<!-- {name} -->"
    before, _, after = path.read_text(encoding="utf-8").split(marker)
    path.write_text("\n".join([before + marker, report, marker + after]), encoding="utf-8")
