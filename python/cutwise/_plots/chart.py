"""A chart as plain values. Each plot makes one, and `on_axes` or `svg` draws it.

Texts are as a reader should see them, and sizes are in points.
"""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._types import Floats

# A colour is "#rrggbb", or "C0" to "C9" for one of matplotlib's cycle.
ABOVE, BELOW, INK = "#d6604d", "#4393c3", "#22272e"
MUTED, GREY, WHITE = "#c7c7c7", "#999999", "#ffffff"
# ColorBrewer's RdBu.
BLUE_TO_RED = (
    *("#053061", "#2166ac", BELOW, "#92c5de", "#d1e5f0", "#f7f7f7"),
    *("#fddbc7", "#f4a582", ABOVE, "#b2182b", "#67001f"),
)
N_DISTINCT_COLORS = 10
_SPECTRUM = ("#4143a7", "#3e9bfe", "#1ae4b6", "#a4fc3c", "#faba39", "#ef5a11", "#a11201")
# Beyond this, the arithmetic of an axis overflows.
LARGEST = 1e300

TextSize = Literal["medium", "small", "x-small"]


class Room(NamedTuple):
    """What a plot must know of the place where it will be drawn."""

    # About the size of the area inside the axes.
    width: float
    height: float
    text_width: Callable[[str, TextSize], float]
    # The time from which an axis of dates counts its days.
    epoch: str = "1970-01-01"


def inner_size(width: float, height: float) -> tuple[float, float]:
    """From a figure's inches to the points that its labels usually leave."""
    return 0.775 * 72 * width, 0.77 * 72 * height


@dataclass(frozen=True)
class Axis:
    # From left to right, or from bottom to top.
    limits: tuple[float, float]
    title: str = ""
    _: KW_ONLY
    scale: Literal["linear", "log", "root", "calendar"] = "linear"
    # Without ticks, round ones are chosen. Without labels, `text_of` writes them.
    ticks: Sequence[float] | NDArray[Any] | None = None
    labels: Sequence[str] | None = None
    text_of: Callable[[float], str] | None = None
    is_whole: bool = False
    # The labels' angle in degrees.
    slant: Literal[0, 40, 90] = 0
    has_line: bool = True
    color: str | None = None


@dataclass(frozen=True, eq=False)
class Line:
    across: Any
    up: Any
    color: str
    _: KW_ONLY
    # 0 for markers alone.
    width: float = 1.5
    is_dashed: bool = False
    marker: Literal["o", "x"] | None = None
    # Whether a value holds up to its place, or from there on.
    steps: Literal["pre", "post"] | None = None


@dataclass(frozen=True, eq=False)
class Bars:
    places: Any
    lengths: Any
    # One for all, or one for each. So are `thickness` and `base`.
    color: str | Sequence[str]
    _: KW_ONLY
    thickness: Any = 0.8
    base: Any = 0.0
    opacity: float = 1.0
    is_upright: bool = True


@dataclass(frozen=True, eq=False)
class Strokes:
    """Separate straight lines."""

    places: Any
    starts: Any
    ends: Any
    color: str
    _: KW_ONLY
    width: float = 1.0
    is_dashed: bool = False
    is_upright: bool = True
    # What a caller's own legend would call them.
    name: str | None = None


@dataclass(frozen=True, eq=False)
class Area:
    across: Any
    lows: Any
    highs: Any
    color: str
    opacity: float
    steps: Literal["post"] | None = None


@dataclass(frozen=True, eq=False)
class Stairs:
    """A histogram. With an opacity of 0, only its outline."""

    edges: Floats
    tops: Floats
    color: str
    opacity: float
    base: Any = 0.0


@dataclass(frozen=True, eq=False)
class HeatMap:
    across_edges: Floats
    up_edges: Floats
    # Rows from the bottom up. NaN leaves a gap.
    values: Floats
    # Its limits get the first and the last colour. A chart's maps share one.
    key: Axis
    colors: Sequence[str] = BLUE_TO_RED
    # Whether the cells are so many and so small that they are better drawn as a picture.
    is_fine: bool = False


@dataclass(frozen=True, eq=False)
class Note:
    """A text that is centred on a point, or stands to its right."""

    across: float
    up: float
    text: str
    _: KW_ONLY
    is_centred: bool = False
    color: str | None = None
    size: TextSize = "small"
    is_bold: bool = False


Mark = Line | Bars | Strokes | Area | Stairs | HeatMap | Note


class Legend(NamedTuple):
    marks: Sequence[Line | Bars | Strokes | Stairs]
    labels: Sequence[str]
    title: str | None = None
    # Whether it needs a strip of its own, as no corner is free.
    is_above: bool = False


class Side(NamedTuple):
    """Marks with an axis of their own, on the right."""

    axis: Axis
    marks: Sequence[Mark]
    is_behind: bool = False


@dataclass(frozen=True)
class Chart:
    title: str
    across: Axis
    up: Axis
    # From back to front.
    marks: Sequence[Mark]
    legend: Legend | None = None
    _: KW_ONLY
    # More labels for the places of `across`.
    top: Axis | None = None
    right: Side | None = None


def span(*values: Any, from_zero: bool = False) -> tuple[float, float]:
    """Limits with a margin around the finite ones of these numbers and arrays."""
    known = np.concatenate([np.ravel(part) for part in values], dtype=float)
    known = known[np.isfinite(known)].clip(-2 * LARGEST, 2 * LARGEST)
    low, high = (float(known.min()), float(known.max())) if len(known) else (0.0, 0.0)
    if from_zero:
        return 0.0, 1.05 * high if high > 1 / LARGEST else 1.0
    margin = (high - low) / 20
    if margin <= max(1e-15 * abs(low), 1 / LARGEST):
        margin = abs(low) / 20 if abs(low) > 1 / LARGEST else 0.05
    return low - margin, high + margin


def level(across: Axis, value: float, color: str, *, is_dashed: bool = False) -> Line:
    """A thin line from side to side."""
    return Line(across.limits, (value, value), color, width=0.7, is_dashed=is_dashed)


def whiskers(places: Any, lows: Any, highs: Any, color: str) -> Strokes:
    """An upright line for each 95% interval that is known."""
    is_known = np.isfinite(lows) & np.isfinite(highs)
    places, lows, highs = (np.asarray(values)[is_known] for values in (places, lows, highs))
    return Strokes(places, lows, highs, color, name="95% interval")


def colors(count: int) -> list[str]:
    if count <= N_DISTINCT_COLORS:
        return [f"C{position}" for position in range(count)]
    return [f"#{bytes(color).hex()}" for color in blend(_SPECTRUM, np.linspace(0, 1, count))]


def blend(anchors: Sequence[str], shares: Floats) -> Any:
    """The red, green and blue bytes at shares from 0 to 1 of the way through these colours."""
    channels = np.array([list(bytes.fromhex(color[1:])) for color in anchors]).T
    places = np.linspace(0, 1, len(anchors))
    mixed = np.stack([np.interp(shares, places, channel) for channel in channels], axis=-1)
    return mixed.round().astype(np.uint8)
