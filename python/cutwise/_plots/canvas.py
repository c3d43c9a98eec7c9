"""What all plots share: axes, colours, and text that comes from the user."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np

from cutwise._analysis.report import printable
from cutwise._extras import require

MUTED = "0.78"
_N_DISTINCT_COLORS = 10


def axes_or_new(ax: Any, width: float = 6.4, height: float = 4.0) -> Any:
    if ax is not None:
        return ax
    return require("matplotlib.pyplot", "plot").subplots(
        figsize=(width, height), layout="constrained"
    )[1]


def size_in_points(ax: Any) -> tuple[float, float]:
    box, figure = ax.get_position(), ax.figure
    return tuple(box.size * figure.bbox.size * 72 / figure.dpi)


def plain(text: object, limit: int | None = None) -> str:
    """Text that matplotlib will not read as a formula, cut in the middle if it is too long."""
    shown = printable(str(text))
    if limit is not None and len(shown) > limit:
        shown = f"{shown[: limit // 2]}…{shown[-((limit - 1) // 2) :]}"
    return shown.replace("$", r"\$")


def set_title(ax: Any, name: str) -> None:
    width = max(20, int(size_in_points(ax)[0] / 6.5))
    lines = textwrap.wrap(plain(name, 3 * width - 16).replace(r"\$", "$"), width)
    ax.set_title("\n".join(map(plain, lines)), fontsize="medium")


def colors(count: int) -> list[Any]:
    if count <= _N_DISTINCT_COLORS:
        return [f"C{position}" for position in range(count)]
    return list(require("matplotlib", "plot").colormaps["turbo"](np.linspace(0.05, 0.95, count)))


def add_legend(
    ax: Any, handles: Sequence[Any], labels: Sequence[object], title: str | None = None
) -> None:
    """A long legend shows evenly spaced entries, since its colours then run in order."""
    count = len(handles) if len(handles) <= _N_DISTINCT_COLORS else 5
    shown = np.linspace(0, len(handles) - 1, count).round().astype(int)
    legend = ax.legend(
        [handles[at] for at in shown],
        [str(at) for at in shown],
        title=title,
        title_fontsize="small",
        fontsize="small",
        loc="best",
        ncols=1 if count <= 5 else 2,
    )
    # Set afterwards, because matplotlib would drop a label that starts with an underscore.
    for text, at in zip(legend.get_texts(), shown, strict=True):
        text.set_text(plain(labels[at], 24))
