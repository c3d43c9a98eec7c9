"""Times cutwise beside its peers. A full run rewrites the manual's table and chart."""

import argparse
import os
import platform
import re
import sys
from importlib.metadata import version
from pathlib import Path

from environments import HERE
from rows import Result, Row, all_rows
from table_rows import table_rows

from cutwise._core import simd_level

PAGE = HERE.parent / "docs" / "performance.md"
CHART = HERE.parent / "docs" / "images" / "speed.png"
SECTIONS = {
    "peers": ("Beside other tools", "times as fast"),
    "sorts": ("In sorts of the column", "sorts"),
    "scaling": ("Threads, layout and size", "ratio"),
    "memory": ("Extra memory while fitting", "columns"),
    "shapes": ("Other shapes of data", "times as fast"),
}
# These can be measured and rewritten on their own.
TABLE_SECTIONS = {
    "tables": ("Beside other tools", "times as fast"),
    "tables, costs": ("Beside a simpler job", "ratio"),
}


def number(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}" if ratio >= 3 else f"{ratio:.2f}"


def table_line(row: Row, result: Result) -> str:
    target = f"≥ {row.least:,}" if row.least else f"≤ {row.most}" if row.most else ""
    ratio = "" if result.ratio is None else f"**{number(result.ratio)}**"
    if result.ratio and not (row.least or 0) <= result.ratio <= (row.most or float("inf")):
        target += ", missed"
    return f"| {row.job} | {result.ours} | {result.other.replace('|', '/')} | {ratio} | {target} |"


def machine() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    models = re.findall(r"model name\s*: (.*)", cpuinfo.read_text()) if cpuinfo.exists() else []
    return (
        f"Measured on {(models or [platform.machine()])[0]} ({os.cpu_count()} cores, "
        f"{simd_level()}), {platform.system()}, Python {platform.python_version()}, "
        f"numpy {version('numpy')}, cutwise {version('cutwise')}."
    )


def write_page(
    results: list[tuple[Row, Result]], sections: dict[str, tuple[str, str]], command: str
) -> None:
    lines = [machine()]
    for section, (title, unit) in sections.items():
        lines += ["", f"### {title}", "", f"| job | cutwise | against | {unit} | target |"]
        lines += ["|---|--:|---|--:|---|"]
        lines += [table_line(row, result) for row, result in results if row.section == section]
    marker = f"<!-- {command} -->"
    before, _, after = PAGE.read_text(encoding="utf-8").split(marker)
    PAGE.write_text("\n".join([before + marker, *lines, "", marker + after]), encoding="utf-8")


def draw_chart(results: list[tuple[Row, Result]]) -> None:
    from matplotlib.figure import Figure

    bars = sorted(
        (result.ratio, f"{row.job}  ({re.sub(r'( [0-9.]+)?:.*', '', result.other)})")
        for row, result in results
        if row.section == "peers" and result.ratio
    )
    ratios, names = zip(*bars, strict=True)
    figure = Figure(figsize=(8.5, 0.8 + 0.27 * len(bars)), layout="constrained")
    axes = figure.subplots()
    drawn = axes.barh(names, [ratio - 1 for ratio in ratios], left=1, color="#3b6ea5")
    axes.bar_label(drawn, [f"{number(ratio)}×" for ratio in ratios], padding=3, fontsize=9)
    axes.set(
        xscale="log", xlim=(min(1, *ratios), 5 * max(ratios)), xlabel="times as fast, one thread"
    )
    axes.margins(y=0.01)
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(CHART, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pattern", nargs="?", help="only print the rows that match this")
    pattern = parser.parse_args().pattern
    results = []
    for row in [*all_rows(), *table_rows()]:
        if re.search(pattern or "", f"{row.section} {row.job}", re.IGNORECASE):
            results.append((row, row.measure()))
            print(table_line(*results[-1]), flush=True)
    if pattern in (None, "tables"):
        write_page(results, TABLE_SECTIONS, "make bench ARGS=tables")
    if pattern is None:
        write_page(results, SECTIONS, "make bench")
        draw_chart(results)
        print(f"Wrote {PAGE.name} and {CHART.name}", file=sys.stderr)


if __name__ == "__main__":
    main()
