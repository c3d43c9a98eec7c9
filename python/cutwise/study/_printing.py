"""Tables as text."""

from collections.abc import Sequence

from cutwise._reports.report import printable


def aligned(rows: Sequence[Sequence[str]], n_names: int) -> list[str]:
    """The first ``n_names`` columns stand to the left, and the figures to the right."""
    shown = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
    pattern = "  ".join(f"{{:{'<' if i < n_names else '>'}{w}}}" for i, w in enumerate(widths))
    return [pattern.format(*row).rstrip() for row in shown]
