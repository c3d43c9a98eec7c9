"""Times cutwise beside its peers, and prints the tables of the manual's page on performance."""

import argparse
import os
import platform
import re
from collections.abc import Callable, Iterable
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import command_rows
import rows
import table_rows
from environments import HERE, processor
from measures import Result, Row
from pages import write_between

from cutwise._core import simd_level

CHART = HERE.parent / "docs" / "images" / "speed.png"


class Section(NamedTuple):
    # What the ratio in the last column is.
    unit: str
    rows: Callable[[], Iterable[Row]]


def sections(data: Path | None) -> dict[str, Section]:
    found = {
        "models": Section("times as fast", table_rows.model_rows),
        "commands": Section("times as much", command_rows.command_rows),
        "peers": Section("times as fast", rows.peer_rows),
        "tables": Section("times as fast", table_rows.table_rows),
        "methods": Section("sorts", rows.method_rows),
        "shapes": Section("sorts", rows.shape_rows),
        "scaling": Section(
            "times as long", lambda: [*rows.scaling_rows(), *table_rows.table_scaling_rows()]
        ),
        "memory": Section("times the data", rows.memory_rows),
    }
    if data is not None:
        found["real"] = Section("times as fast", lambda: table_rows.real_rows(data.resolve()))
    return found


def number(ratio: float) -> str:
    return f"{ratio:,.0f}" if ratio >= 20 else f"{ratio:.1f}" if ratio >= 3 else f"{ratio:.2f}"


def table_line(row: Row, result: Result) -> str:
    ratio = "" if result.ratio is None else f"**{number(result.ratio)}**"
    return f"| {row.job} | {result.ours} | {result.other.replace('|', '/')} | {ratio} |"


def machine() -> str:
    return (
        f"Measured on {processor()} ({os.cpu_count()} cores, "
        f"{simd_level()}), {platform.system()}, Python {platform.python_version()}, "
        f"numpy {version('numpy')}, cutwise {version('cutwise')}."
    )


def draw_chart(results: list[tuple[Row, Result]]) -> None:
    from matplotlib.figure import Figure

    bars = sorted(
        (result.ratio, f"{row.job}  ({re.sub(r'( [0-9.]+)?:.*', '', result.other)})")
        for row, result in results
        if result.ratio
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
    parser.add_argument("sections", nargs="*", help=f"any of {', '.join(sections(Path()))}")
    parser.add_argument("--data", type=Path, help="a folder of CSV tables, for the section real")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--only", default="", help="run only the jobs that match this pattern")
    choice.add_argument("--write", action="store_true", help="put the tables in the manual")
    options = parser.parse_args()
    known = sections(options.data)
    if options.data is not None and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    for name in set(options.sections) - set(known):
        parser.error("real needs --data" if name == "real" else f"there is no section {name!r}")

    for name in options.sections or known:
        section = known[name]
        lines = ["", f"| job | cutwise | against | {section.unit} |", "|---|--:|---|--:|"]
        print(f"\n{name}", *lines, sep="\n")
        results = []
        for row in section.rows():
            if re.search(options.only, row.job, re.IGNORECASE):
                results.append((row, row.measure()))
                lines.append(table_line(*results[-1]))
                print(lines[-1], flush=True)
        if options.write:
            write_between("performance.md", f"bench {name}", "\n".join([*lines, ""]))
        if options.write and name == "peers":
            draw_chart(results)
    print(f"\n{machine()}")
    if options.write:
        write_between("performance.md", "machine", machine())


if __name__ == "__main__":
    main()
