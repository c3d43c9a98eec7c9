"""Reads later files as those of a saved fit were read, and with the same roles."""

import shlex
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass, replace
from typing import Any, Self, get_args

import pyarrow as pa

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._binning.samples import reading_for
from cutwise._cli.flags import ColumnOptions, ReadFlags, flags_in
from cutwise._cli.methods import find_label
from cutwise._cli.terminal import note
from cutwise._cli.wording import flag
from cutwise._data.target import Outcome, Target, read_target
from cutwise._reports.counting import Census, Counted, Sample
from cutwise._reports.periods import Period
from cutwise._saving.files import keep_reading, reading_of
from cutwise._sources.files.dataset import Files, Notation
from cutwise._sources.files.dates import MONTH_NUMBER
from cutwise._sources.files.numbers import matching
from cutwise._sources.files.source import Training
from cutwise._types import WeightType

_new = flags_in("New rows")
_LAYOUT = ("sep", "skip", "header", "header_rows", "names", "sheet")


def remember_reading(fitted: Any, files: Files) -> None:
    binning = binning_of(fitted)
    schema = binning.schema
    used = files.locate(binning.partitions, schema)
    used |= {role: role for role in (schema.target, schema.weight) if isinstance(role, str)}
    columns = {}
    for name, notation in files.notations.items():
        found = {key: value for key, value in notation._asdict().items() if value}
        if found and name in used:
            columns[used[name]] = found
    flags = files.options.given()
    keep_reading(fitted, {"flags": flags, "columns": columns} if flags or columns else None)


def files_for(fitted: Any, arguments: Sequence[str], given: ReadFlags) -> Files:
    """A flag that is given now replaces the saved one."""
    reading = reading_of(fitted) or {"flags": {}, "columns": {}}
    saved = {key: value for key, value in reading["flags"].items() if key not in given.given()}
    # These are saved by column too, where they yield to a file that plainly has others.
    saved.pop("decimal", None)
    saved.pop("date_order", None)
    if saved.get("thousands") in (".", ","):
        del saved["thousands"]
    if saved.keys() & _LAYOUT:
        of_values = {key: value for key, value in saved.items() if key not in _LAYOUT}
        if _names_the_columns(fitted, arguments, replace(given, **of_values), saved):
            saved = of_values
    files = replace(given, **saved).open(arguments)
    notations = {name: Notation(**found) for name, found in reading["columns"].items()}
    files.fitted_notations = {
        name.casefold(): found for name, found in notations.items()
    } | notations
    if saved:
        note(f"Read as in the fit, with {shlex.join(_as_typed(saved))}.")
    return files


def _names_the_columns(
    fitted: Any, arguments: Sequence[str], options: ReadFlags, saved: Collection[str]
) -> bool:
    """Whether the files' header has the binned columns, so that no saved layout may hide it."""
    with suppress(ValueError):
        files = Files(arguments, options)
        files.locate(binning_of(fitted).partitions, binning_of(fitted).schema)
        has_sheets = "sheet" in saved and files.has_sheets
        return files.has_header and not has_sheets
    return False


def _as_typed(flags: dict[str, Any]) -> list[str]:
    words = []
    for key, value in flags.items():
        if isinstance(value, bool):
            words.append(flag(key if value else f"no_{key}"))
            continue
        for entry in value if isinstance(value, list) else [value]:
            words += [flag(key), str(entry)]
    return words


@dataclass(frozen=True)
class NewRowOptions:
    target: str | None = _new("The column of outcomes, if they are known.", "--target", "-t")
    weight: str | None = _new("The column of weights.", "--weight", "-w")
    weight_type: str | None = _new("frequency or sampling.", show_default="as fitted")
    by: str | None = _new("The column with each row's period.")
    every: str | None = _new("Group the dates of --by: day, month, quarter or year.")
    skip_unlabelled: bool = _new(
        "Leave out rows whose target is missing.", "--skip-unlabelled", default=False
    )

    def or_as_fitted(self, fitted: Any, files: Files, *, with_target: bool) -> Self:
        """The columns that the fit named keep their roles, where the files have them."""
        schema = binning_of(fitted).schema
        target, weight = (
            str(label) if label in files.names else None for label in (schema.target, schema.weight)
        )
        target = self.target or (target if with_target else None)
        return replace(self, target=target, weight=self.weight or weight)


def count_files(
    fitted: Any, files: Files, options: NewRowOptions
) -> tuple[Census, dict[Period, Counted]]:
    binning, has_target = binning_of(fitted), options.target is not None
    by = options.by and files.find(options.by, "--by")
    census = fitted._census(has_target, by is not None, options.every)
    if options.weight_type is not None:
        weight_type = check.choice("--weight-type", options.weight_type, get_args(WeightType))
        census = census._replace(weight_type=weight_type)
    outcome = next(iter(binning.partitions.values())).outcome
    named = [by] if by else None
    columns = ColumnOptions(
        options.target, named, kinds="all", skip_unlabelled=options.skip_unlabelled
    )
    if by and options.every is None and _holds_months(files, by):
        columns = replace(columns, categorical=[by])
    target_type = "continuous" if outcome.continuous else None
    rows = Training(
        files,
        **asdict(columns),
        weight=options.weight,
        target_type=target_type,
        fitted=(binning.schema, binning.partitions),
    )
    names = list(binning.partitions)
    period = [rows.name_of(by)] if by else []

    def samples() -> Iterator[Sample]:
        for table, y, weights in rows.batches([*names, *period]):
            target = read_target(
                y, weights, table.n_rows, reading_for({outcome} if has_target else set())
            )
            when = table.columns[-1] if by else None
            yield Sample(table.columns[: len(names)], _as_fitted(target, outcome), when)

    periods = census.take(samples())
    note(*rows.remarks())
    return census, periods


def _holds_months(files: Files, name: str) -> bool:
    """As periods, texts such as 2024-01 keep their spelling, and are not a month's first day."""
    top = files.top([name], 100) if files.types(name) == {pa.string()} else None
    return top is not None and bool(matching(top[name], f"^{MONTH_NUMBER}$").any())


def _as_fitted(target: Target, fitted: Outcome) -> Target:
    """A file spells as text what a fit in Python knew as booleans, or the other way round."""
    if not (target.classes and fitted.classes):
        return target
    classes = tuple(find_label(str(label), fitted.classes, "the label") for label in target.classes)
    return target._replace(outcome=Outcome(classes))
