"""Reads later files as those of a saved fit were read, and with the same roles."""

import shlex
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, cast, get_args

import pyarrow as pa

from cutwise import _parameters as check
from cutwise._additive.card import card_of
from cutwise._cli.flags import ReadFlags, flags_in
from cutwise._cli.terminal import flag, note
from cutwise._discretizers.base import Discretizer, inherited
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._reports import stability
from cutwise._reports.counting import Census
from cutwise._reports.report import Report
from cutwise._reports.validation import validation
from cutwise._saving.files import keep_reading, reading_of
from cutwise._sources.files.dataset import Files, Notation
from cutwise._sources.files.dates import MONTH_NUMBER
from cutwise._sources.files.numbers import matching
from cutwise._sources.files.source import FileRows
from cutwise._types import Every, WeightType

_new = flags_in("New rows")
_LAYOUT = ("sep", "skip", "header", "header_rows", "names", "sheet")

Saved = Discretizer | Scorecard


def discretizer_of(fitted: Saved) -> Discretizer:
    return fitted.discretizer_ if isinstance(fitted, Scorecard) else fitted


def remember_reading(fitted: Saved, files: Files) -> None:
    binning = fitted.binning_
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


def files_for(fitted: Saved, arguments: Sequence[str], given: ReadFlags) -> Files:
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
    in_any_case = {name.casefold(): found for name, found in notations.items()}
    files.fitted_notations = in_any_case | notations
    if saved:
        note(f"Read as in the fit, with {shlex.join(_as_typed(saved))}.")
    return files


def _names_the_columns(
    fitted: Saved, arguments: Sequence[str], options: ReadFlags, saved: Collection[str]
) -> bool:
    """Whether the files' header has the binned columns, so that no saved layout may hide it."""
    with suppress(ValueError):
        files = Files(arguments, options)
        files.locate(fitted.binning_.partitions, fitted.binning_.schema)
        has_sheets = "sheet" in saved and files.has_sheets
        return files.has_header and not has_sheets
    return False


def _as_typed(flags: dict[str, Any]) -> list[str]:
    words = []
    for key, value in flags.items():
        if isinstance(value, bool):
            words.append(flag(key if value else f"no_{key}"))
            continue
        entries = value if isinstance(value, list) else [value]
        for entry in entries:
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


def new_rows(
    fitted: Saved, files: Files, options: NewRowOptions, *, with_target: bool
) -> tuple[FileRows, str | None]:
    """With the column of periods. Columns keep the roles of the fit, where the files have them."""
    binning = fitted.binning_
    target, weight = (
        str(label) if label in files.names else None
        for label in (binning.schema.target, binning.schema.weight)
    )
    by = files.find(options.by, "--by") if options.by else None
    if options.weight_type is not None:
        weight_type = check.choice("--weight-type", options.weight_type, get_args(WeightType))
        fitted.set_params(weight_type=weight_type)
    is_continuous = next(iter(binning.partitions.values())).continuous
    source = FileRows(
        files,
        # An empty name keeps a KEEL file's output from becoming the target.
        target=options.target or (target if with_target else None) or "",
        weight=options.weight or weight,
        columns=[by] if by else None,
        kinds="all",
        categorical=[by] if by and options.every is None and _holds_months(files, by) else None,
        skip_unlabelled=options.skip_unlabelled,
        target_type="continuous" if is_continuous else None,
        fitted=(binning.schema, binning.partitions),
    )
    return source, by


def drift_reports(fitted: Saved, files: Files, options: NewRowOptions) -> list[Report]:
    """The stability and, with a target, the validation. The methods would take a pass each."""
    source, by = new_rows(fitted, files, options, with_target=False)
    weight_type = fitted.weight_type
    if options.weight_type is None and weight_type == "auto":
        weight_type = inherited(discretizer_of(fitted), "weight_type")
    every = cast(Every | None, options.every)
    census = Census(fitted.binning_, card_of(fitted), by, every, weight_type)
    periods = census.take(source, with_target=source.y is not None)
    note(*source.remarks())
    drift = stability.by_column(census, periods)
    return [drift] if source.y is None else [drift, validation(census, periods)]


def _holds_months(files: Files, name: str) -> bool:
    """As periods, texts such as 2024-01 keep their spelling, and are not a month's first day."""
    top = files.top([name], 100) if files.types(name) == {pa.string()} else None
    return top is not None and bool(matching(top[name], f"^{MONTH_NUMBER}$").any())
