"""A chart's marks and texts as elements of SVG."""

import base64
import struct
import unicodedata
import zlib
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from cutwise._plots.chart import (
    INK,
    Area,
    Axis,
    Bars,
    HeatMap,
    Line,
    Mark,
    Note,
    Stairs,
    Strokes,
    TextSize,
    blend,
)
from cutwise._reports.report import escaped
from cutwise._types import Floats

FONT_SIZES: dict[TextSize, float] = {"medium": 10.0, "small": 8.4, "x-small": 7.0}
LEADING = 1.2
_CYCLE = "1f77b4 ff7f0e 2ca02c d62728 9467bd 8c564b e377c2 7f7f7f bcbd22 17becf"
_PAINTS = {f"C{at}": f"#{color}" for at, color in enumerate(_CYCLE.split())}
# In ems. The reader's font is not known, so these are about those of DejaVu Sans, a wide one.
_WIDTHS = {"iljI.,:;'| ": 0.32, "ftr()[]-/!": 0.41, "+<>=−×~∞": 0.84, "mwMW%@…": 0.98}
# XML allows these two in no form.
_NOT_XML = {0xFFFE: r"\ufffe", 0xFFFF: r"\uffff"}


@cache
def _ems(char: str) -> float:
    if unicodedata.east_asian_width(char) in "WF":
        return 1.0
    usual = 0.74 if char.isupper() else 0.63
    return next((width for chars, width in _WIDTHS.items() if char in chars), usual)


def text_width(text: str, size: TextSize) -> float:
    return FONT_SIZES[size] * max(sum(map(_ems, line)) for line in text.split("\n"))


def text_height(text: str, size: TextSize) -> float:
    return FONT_SIZES[size] * LEADING * (text.count("\n") + 1) if text else 0.0


def paint(color: str) -> str:
    return _PAINTS.get(color, color)


def text_at(
    x: float,
    y: float,
    text: str,
    anchor: str = "middle",
    size: TextSize = "small",
    *,
    angle: int = 0,
    color: str | None = None,
    is_bold: bool = False,
) -> str:
    """``y`` is the middle of its lines. Every text of a drawing is escaped here."""
    if not text:
        return ""
    lines, em = text.translate(_NOT_XML).split("\n"), FONT_SIZES[size]
    style = f'text-anchor="{anchor}" font-size="{em:g}" fill="{paint(color or INK)}"'
    if is_bold:
        style += ' font-weight="bold"'
    if angle:
        style += f' transform="rotate({-angle} {x:.1f} {y:.1f})"'
    first = y + em * (0.35 - LEADING * (len(lines) - 1) / 2)
    return "".join(
        f'<text x="{x:.1f}" y="{first + at * em * LEADING:.1f}" {style}>{escaped(line)}</text>'
        for at, line in enumerate(lines)
    )


def stroke(path: str, color: str, width: float, is_dashed: bool = False) -> str:
    dashes = f' stroke-dasharray="{3.7 * width:.1f} {1.8 * width:.1f}"' if is_dashed else ""
    return f'<path d="{path}" fill="none" stroke="{paint(color)}" stroke-width="{width}"{dashes}/>'


def fill(path: str, color: str, opacity: float = 1.0) -> str:
    return f'<path d="{path}" fill="{paint(color)}" fill-opacity="{opacity}"/>'


def box(left: float, top: float, right: float, bottom: float) -> str:
    return f"M{left:.1f} {top:.1f}H{right:.1f}V{bottom:.1f}H{left:.1f}Z"


def markers(line: Line, xs: Any, ys: Any) -> str:
    points = [(x, y) for x, y in zip(xs, ys, strict=True) if np.isfinite(x + y)]
    if line.marker == "x":
        path = "".join(f"M{x - 2:.1f} {y - 2:.1f}l4 4m0-4l-4 4" for x, y in points)
        return stroke(path, line.color, 0.7)
    style = f'r="2.3" fill="{paint(line.color)}"'
    return "".join(f'<circle cx="{x:.1f}" cy="{y:.1f}" {style}/>' for x, y in points)


class Placing(NamedTuple):
    """Where the values of an axis lie in the drawing."""

    axis: Axis
    start: float
    end: float

    def __call__(self, values: Any) -> Floats:
        both = np.concatenate([self.axis.limits, np.ravel(values)], dtype=float)
        with np.errstate(all="ignore"):
            if self.axis.scale == "log":
                both = np.log(both)
            elif self.axis.scale == "root":
                both = np.sqrt(both.clip(0))
            shares = (both[2:] - both[0]) / (both[1] - both[0])
        # What lies far outside is cut off anyway.
        return self.start + shares.clip(-100, 100) * (self.end - self.start)


def elements(mark: Mark, across: Placing, up: Placing) -> Iterator[tuple[str, bool]]:
    """Each with whether it is cut off at the edges of the plot."""
    match mark:
        case Line():
            xs, ys = across(mark.across), up(mark.up)
            if mark.width:
                path = _path(*_stepped(xs, ys, mark.steps))
                yield stroke(path, mark.color, mark.width, mark.is_dashed), mark.marker is None
            if mark.marker:
                yield markers(mark, xs, ys), False
        case Bars():
            yield "".join(_bars(mark, across, up)), True
        case Strokes():
            beside, along = (across, up) if mark.is_upright else (up, across)
            places, starts, ends = beside(mark.places), along(mark.starts), along(mark.ends)
            form = "M{0:.1f} {1:.1f}V{2:.1f}" if mark.is_upright else "M{1:.1f} {0:.1f}H{2:.1f}"
            path = "".join(form.format(*row) for _, row in _finite_rows(places, starts, ends))
            yield stroke(path, mark.color, mark.width, mark.is_dashed), True
        case Area():
            path = _between(across(mark.across), up(mark.lows), up(mark.highs), mark.steps)
            yield fill(path, mark.color, mark.opacity), True
        case Stairs():
            lows, highs = np.broadcast_arrays(up(mark.base), up(mark.tops))
            path = _between(across(mark.edges).repeat(2)[1:-1], lows.repeat(2), highs.repeat(2))
            outline = stroke(path, mark.color, 1)
            yield fill(path, mark.color, mark.opacity) if mark.opacity else outline, True
        case HeatMap():
            draw = _picture if mark.is_fine else _cells
            yield draw(mark, across(mark.across_edges), up(mark.up_edges)), True
        case Note():
            (x,), (y,) = across(mark.across), up(mark.up)
            x, anchor = (x, "middle") if mark.is_centred else (x + 4, "start")
            text = text_at(
                x, y, mark.text, anchor, mark.size, color=mark.color, is_bold=mark.is_bold
            )
            yield text, False


def _finite_rows(*columns: Floats) -> Iterator[tuple[int, list[float]]]:
    rows = np.column_stack(np.broadcast_arrays(*columns))
    kept = np.flatnonzero(np.isfinite(rows).all(axis=1))
    return zip(kept.tolist(), rows[kept].tolist(), strict=True)


def _stepped(xs: Floats, ys: Floats, steps: str | None) -> tuple[Floats, Floats]:
    if steps == "post":
        return xs.repeat(2)[1:], ys.repeat(2)[:-1]
    if steps == "pre":
        return xs.repeat(2)[:-1], ys.repeat(2)[1:]
    return xs, ys


def _path(xs: Floats, ys: Floats) -> str:
    """It breaks at NaN, and leaves out repeats, so its length does not grow with the rows."""
    points = np.column_stack([xs, ys]).round(1)
    points = points[np.diff(points, axis=0, prepend=np.nan).any(axis=1)]
    parts, command = [], "M"
    for x, y in points.tolist():
        if x == x and y == y:
            parts.append(f"{command}{x:g} {y:g}")
            command = "L"
        else:
            command = "M"
    return "".join(parts)


def _between(xs: Floats, lows: Floats, highs: Floats, steps: str | None = None) -> str:
    xs, lows, highs = np.broadcast_arrays(xs, lows, highs)
    is_known = np.isfinite(lows + highs)
    # A step reaches up to the first place whose value is unknown.
    (along, below), (_, above) = (_stepped(xs, ys, steps) for ys in (lows, highs))
    is_known = is_known.repeat(2)[:-1] if steps else is_known
    along, below, above = along[is_known], below[is_known], above[is_known]
    return _path(np.append(along, along[::-1]), np.append(above, below[::-1]))


def _bars(bars: Bars, across: Placing, up: Placing) -> Iterator[str]:
    beside, along = (across, up) if bars.is_upright else (up, across)
    half = np.divide(bars.thickness, 2)
    sides = beside(np.subtract(bars.places, half)), beside(np.add(bars.places, half))
    ends = along(bars.base), along(np.add(bars.base, bars.lengths))
    (left, right), (top, bottom) = (sides, ends) if bars.is_upright else (ends, sides)
    by_color: dict[str, list[str]] = {}
    for at, corners in _finite_rows(left, top, right, bottom):
        color = bars.color if isinstance(bars.color, str) else bars.color[at]
        by_color.setdefault(color, []).append(box(*corners))
    return (fill("".join(boxes), color, bars.opacity) for color, boxes in by_color.items())


def _pixels(heat: HeatMap, values: Floats) -> Any:
    """Red, green, blue and opacity."""
    low, high = heat.key.limits
    colors = blend(heat.colors, np.nan_to_num((values - low) / (high - low)))
    return np.dstack([colors, np.where(np.isnan(values), 0, 255).astype(np.uint8)])


def _cells(heat: HeatMap, xs: Floats, ys: Floats) -> str:
    pixels = _pixels(heat, heat.values)
    cells = (
        fill(box(xs[column], ys[row], xs[column + 1], ys[row + 1]), f"#{bytes(color).hex()}")
        for row, column in np.argwhere(pixels[..., 3]).tolist()
        for color in [pixels[row, column, :3]]
    )
    return f'<g shape-rendering="crispEdges">{"".join(cells)}</g>'


def _picture(heat: HeatMap, xs: Floats, ys: Floats) -> str:
    """A pixel for each point. ``ys`` falls, since a drawing counts from the top."""
    width, height = xs[-1] - xs[0], ys[0] - ys[-1]
    columns, rows = _cell_of_each_point(xs), _cell_of_each_point(-ys)[::-1]
    source = base64.b64encode(_png(_pixels(heat, heat.values)[np.ix_(rows, columns)])).decode()
    return (
        f'<image x="{xs[0]:.1f}" y="{ys[-1]:.1f}" width="{width:.1f}" height="{height:.1f}" '
        f'preserveAspectRatio="none" href="data:image/png;base64,{source}"/>'
    )


def _cell_of_each_point(edges: Floats) -> Any:
    count = int(edges[-1] - edges[0]) + 1
    return edges.searchsorted(np.linspace(edges[0], edges[-1], 2 * count + 1)[1::2]) - 1


def _png(pixels: Any) -> bytes:
    def chunk(kind: bytes, data: bytes) -> bytes:
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    height, width, _ = pixels.shape
    # 8 bits for each of four channels. Each row starts with 0, for no filter.
    header = struct.pack(">IIBBBBB", width, height, 8, 6, 0, 0, 0)
    rows = zlib.compress(b"".join(b"\0" + row.tobytes() for row in pixels))
    return (
        b"\x89PNG\r\n\x1a\n" + chunk(b"IHDR", header) + chunk(b"IDAT", rows) + chunk(b"IEND", b"")
    )
