"""Counts the rows of files in frozen bins, for ``report`` and ``monitor``."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self, get_args

import pyarrow as pa

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._binning.samples import reading_for
from cutwise._cli.files import Files
from cutwise._cli.options import ColumnOptions, flags_in
from cutwise._cli.parameters import find_label
from cutwise._cli.times import MONTH_NUMBER
from cutwise._cli.training import Training
from cutwise._cli.values import matching
from cutwise._data.target import Outcome, Target, read_target
from cutwise._reports.counting import Census, Counted, Sample
from cutwise._reports.periods import Period
from cutwise._types import WeightType

_new = flags_in("New rows")


@dataclass(frozen=True)
class NewRowOptions:
    target: Annotated[
        str | None, _new("The column of outcomes, if they are known.", "--target", "-t")
    ] = None
    weight: Annotated[str | None, _new("The column of weights.", "--weight", "-w")] = None
    weight_type: Annotated[str | None, _new("frequency or sampling.", show_default="as fitted")] = (
        None
    )
    by: Annotated[str | None, _new("The column with each row's period.")] = None
    every: Annotated[str | None, _new("Group the dates of --by: day, month, quarter or year.")] = (
        None
    )
    skip_unlabelled: Annotated[
        bool, _new("Leave out rows whose target is missing.", "--skip-unlabelled")
    ] = False

    def or_as_fitted(self, fitted: Any, files: Files, *, with_target: bool) -> Self:
        """The columns that the fit named keep their roles, where the files have them."""
        schema = binning_of(fitted).schema
        target, weight = (
            str(own) if own in files.names else None for own in (schema.target, schema.weight)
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
    rows = Training(files, columns, options.weight, target_type, fitted=binning)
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
    rows.report()
    return census, periods


def _holds_months(files: Files, name: str) -> bool:
    """As periods, texts such as 2024-01 keep their spelling, and are not a month's first day."""
    top = files.top([name], 100) if files.types(name) == {pa.string()} else None
    return top is not None and bool(matching(top[name], f"^{MONTH_NUMBER}$").any())


def _as_fitted(target: Target, fitted: Outcome) -> Target:
    """A file spells as text what a fit in Python knew as booleans, or the other way round."""
    if not (target.classes and fitted.classes):
        return target
    classes = tuple(find_label(str(own), fitted.classes, "the label") for own in target.classes)
    return target._replace(outcome=Outcome(classes))
