"""What all plots share: axes, colours, and text that comes from the user."""

import textwrap
import warnings
from collections.abc import Sequence
from os.path import commonprefix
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


def distinct(labels: Sequence[object], limit: int) -> list[str]:
    """Shortened texts. Where two would read the same, each shows where it differs instead."""
    whole = [printable(str(label)) for label in labels]
    shown = [plain(text, limit) for text in whole]
    for places in _alike(shown):
        shared = len(commonprefix([whole[at] for at in places]))  # noqa: RUF071
        for at in places:
            text, head = whole[at], limit // 4
            rest = text[max(head, shared - head) :]
            tail = rest if len(rest) < limit - head else rest[: limit - head - 2] + "…"
            shown[at] = plain(text if len(text) <= limit else f"{text[:head]}…{tail}")
    for places in _alike(shown):
        for number, at in enumerate(places, 1):
            shown[at] += f" ({number})"
    return shown


def _alike(texts: Sequence[str]) -> list[list[int]]:
    places: dict[str, list[int]] = {}
    for at, text in enumerate(texts):
        places.setdefault(text, []).append(at)
    return [own for own in places.values() if len(own) > 1]


def text_width(text: str, size: str) -> float:
    """In points, as the font draws it."""
    font = require("matplotlib.font_manager", "plot").FontProperties(size=size)
    measure = require("matplotlib.textpath", "plot").text_to_path
    with warnings.catch_warnings():
        # Drawing tells of a glyph that the font lacks.
        warnings.simplefilter("ignore")
        return measure.get_text_width_height_descent(text, font, ismath=False)[0]


def space_ticks(ax: Any) -> None:
    """Takes fewer ticks along the values, until their numbers stand apart."""
    low, high = ax.get_xlim()
    size = require("matplotlib", "plot").rcParams["xtick.labelsize"]
    for n_intervals in range(6, 0, -1):
        ax.locator_params("x", nbins=n_intervals)
        ticks = ax.get_xticks()
        texts = ax.xaxis.get_major_formatter().format_ticks(ticks)
        room = np.diff(ticks).min(initial=np.inf) / (high - low) * size_in_points(ax)[0]
        if max(text_width(text, size) for text in texts) * 1.15 < room:
            return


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
    for text, label in zip(
        legend.get_texts(), distinct([labels[at] for at in shown], 24), strict=True
    ):
        text.set_text(label)
