"""From the flags of `fit` and `scorecard` to what they fit."""

import shlex
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, replace
from itertools import islice
from typing import Any

from cutwise import _parameters as check
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._cli.by_column import given_pairs, lists_by_column
from cutwise._cli.flags import (
    CardColumns,
    CardMethod,
    CardOptions,
    MethodOptions,
    SurvivalOptions,
    flag,
)
from cutwise._cli.terminal import note
from cutwise._data.labels import NotClassesError
from cutwise._defaults import DEFAULT_BINS
from cutwise._discretizers.base import Discretizer, traits_of
from cutwise._discretizers.registry import example_of, make_discretizer, methods
from cutwise._discretizers.table import TableDiscretizer, default_method
from cutwise._messages import counted, list_names
from cutwise._models.scorecard.estimator import Scorecard
from cutwise._models.scorecard.rating import Grading, checked_grading
from cutwise._reports.report import Field, Report
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.numbers import USUAL_MISSING
from cutwise._sources.files.options import ColumnOptions, quoted
from cutwise._sources.files.source import FileRows, Span, find_label

# The parameters that a table passes to whichever method suits the target.
_OF_ANY_METHOD = {
    *("max_bins", "min_bin_size", "special", "encode", "missing", "target_type", "weight_type")
}
_OF_TABLE = {"unseen", "min_level_size"}
# These are the table's too, so that they can be set again on the loaded object.
_SET_AGAIN = {"encode", "missing", "target_type", "weight_type"}


def rows_for(
    survival: SurvivalOptions, files: Files, columns: ColumnOptions, **settings: Any
) -> FileRows:
    """``settings`` are those of `FileRows`."""
    if survival.time is None:
        return FileRows(files, columns, **settings)
    if columns.target:
        raise ValueError("--time and --event are the target together, so drop --target")
    settings |= {"target_type": "continuous", "span": Span("time", survival.time)}
    source = FileRows(files, replace(columns, target=survival.event), **settings)
    source.take_span_as_time()
    return source


def given_parameters(options: Any, source: FileRows) -> dict[str, Any]:
    """The flags of a dataclass that were passed, as Python takes them, but for --pos-label."""
    given = {key: value for key, value in asdict(options).items() if value is not None}
    given.pop("pos_label", None)
    for key in given.keys() & {"special", "cuts"}:
        given[key] = lists_by_column(flag(key), given[key], source)
    for key in given.keys() & {"min_bin_size", "min_level_size"}:
        if given[key] != "auto" and given[key] >= 1 and given[key].is_integer():
            given[key] = int(given[key])
    return given


def _build_table(options: MethodOptions, source: FileRows) -> TableDiscretizer:
    given = given_parameters(options, source)
    if isinstance(cuts := given.get("cuts"), dict):
        if lacking := [name for name in source.forms if name not in cuts]:
            raise ValueError(
                f"--cuts has none for column {lacking[0]!r}. Give some, or choose with --columns."
            )
        given["cuts"] = {name: cuts[name] for name in source.forms}
    of_table = {key: given.pop(key) for key in given.keys() & _OF_TABLE}
    has_target = source.y is not None
    if source.time is not None:
        return _survival_table(given | of_table, options, source)
    if source.declares_amounts and "target_type" not in given and options.pos_label is None:
        # The header's word yields to a method or an encoding that needs classes.
        method = _build_method(dict(given), has_target, is_continuous="criterion" not in given)
        if traits_of(method).takes != "classes" and given.get("encode") != "woe":
            given["target_type"] = "continuous"
    is_continuous = source.is_continuous or given.get("target_type") == "continuous"
    chosen: Discretizer | None = _build_method(dict(given), has_target, is_continuous)
    if has_target and not is_continuous and given.keys() <= _OF_ANY_METHOD:
        # Only the fit shows whether whole numbers are classes or amounts.
        chosen = None
        of_table |= given
    for key in given.keys() & _SET_AGAIN:
        of_table[key] = given[key]
    table = TableDiscretizer(chosen, **source.selection(), **of_table)
    if options.pos_label is not None:
        (chosen or table).set_params(pos_label=source.event_for(options.pos_label))
    return table


def _survival_table(
    given: dict[str, Any], options: MethodOptions, source: FileRows
) -> TableDiscretizer:
    if options.pos_label is not None:
        raise ValueError("--pos-label is for classes, but --time is for survival. Drop one.")
    if given.get("method") == "fuzzy-cut":
        given.setdefault("discretizer", "logrank")
    elif "cuts" not in given:
        given.setdefault("method", "logrank")
    of_table = {key: given.pop(key) for key in given.keys() & _OF_TABLE}
    shared = {key: given[key] for key in given.keys() & _SET_AGAIN}
    method = _build_method(given, has_target=True, is_continuous=False)
    return TableDiscretizer(method, **source.selection(), **of_table, **shared)


def _build_method(given: dict[str, Any], has_target: bool, is_continuous: bool) -> Discretizer:
    default = default_method(None, has_target, is_continuous)
    name = given.pop("method", "fixed" if "cuts" in given else default)
    taken = _parameters_of(name)
    if "discretizer" in taken:
        crisp = {key: given.pop(key) for key in given.keys() - taken}
        inner = given.get("discretizer", default_method(None, True, is_continuous))
        given["discretizer"] = _make(inner, crisp, "--discretizer")
    method = _make(name, given, "--method")
    if has_target or traits_of(method).takes == "survival":
        return method
    needs = {"woe": "class labels", "mean": "amounts or labels"}.get(given.get("encode", ""))
    who = f"--encode {given.get('encode')}"
    if "target_type" in given:
        who, needs = "--target-type", "amounts or labels"
    elif traits_of(method).supervised:
        who = f"method {name!r}"
        needs = "amounts" if traits_of(method).takes == "continuous" else "class labels"
    if needs:
        raise ValueError(f"{who} needs {needs}. Name their column with --target.")
    return method


def method_report() -> Report:
    listed = methods().values()
    columns = {
        "method": [method.name for method in listed],
        "target": ["needed" if method.supervised else "" for method in listed],
        "gives": ["fuzzy sets" if method.fuzzy else "intervals" for method in listed],
        "measure": [method.measure for method in listed],
        "flags": [" ".join(_flags_of(method.name)) for method in listed],
    }
    return Report("Methods", {name: Field(values) for name, values in columns.items()})


def _flags_of(name: str) -> list[str]:
    """Without those that all methods take."""
    common = set.intersection(*(set(_parameters_of(other)) for other in methods()))
    return [flag(key) for key in _parameters_of(name) if key not in common]


def _parameters_of(name: str, who: str = "--method") -> list[str]:
    if name not in methods():
        raise ValueError(f"{who} must be one of {', '.join(methods())}, got {name!r}")
    return list(example_of(methods()[name]).get_params(deep=False))


def _make(name: str, given: dict[str, Any], who: str) -> Discretizer:
    taken = _parameters_of(name, who)
    if unknown := sorted(given.keys() - taken):
        flags = ", ".join(_flags_of(name))
        raise ValueError(f"method {name!r} has no {flag(unknown[0])}. It takes {flags}.")
    if "cuts" in taken and "cuts" not in given:
        raise ValueError(f"method {name!r} needs --cuts, such as --cuts 18,65")
    return make_discretizer(name, **given)


def fit_table(source: FileRows, options: MethodOptions) -> TableDiscretizer:
    fitted = _build_table(options, source)
    source.hold_if_short_and_wide()
    with classes_needed(source):
        fitted.fit(source)
    if options.pos_label is not None and fitted.binning_.schema.pooling is None:
        # A method that needs no target ignores one that it cannot read, and the event with it.
        find_label(options.pos_label[0], next(iter(fitted.partitions_.values())).classes)
    describe_fit(source, fitted.partitions_)
    for name, reason in fitted.binning_.schema.left_out:
        if name not in source.left_alone:
            note(f"Left alone: {name!r}, as {reason}. To bin it, name it in --columns.")
    return fitted


def describe_fit(source: FileRows, partitions: Mapping[str, Bins]) -> None:
    note(f"Fitted {counted(len(partitions), 'column')} on {counted(source.n_rows or 0, 'row')}.")
    first = next(iter(partitions.values()))
    if source.span and source.span.role == "time":
        note(f"The event is {source.y!r}, after the time {source.span.name!r}.")
    elif first.continuous:
        note(f"The target {source.y!r} is continuous.")
    elif (pooling := source.schema.pooling) is not None:
        events, others = (list_names(labels)[1:-1] for labels in pooling)
        note(f"Events in {source.y!r}: {events}. Its other labels: {others}")
    elif first.classes is not None:
        note(f"Classes of {source.y!r}: {list_names(first.classes)[1:-1]}")
    elif source.y is not None:
        note(f"The target {source.y!r} does not hold classes, and was not used.")
    note(*source.remarks())
    for name, bins in partitions.items():
        if isinstance(bins, Groups) and name not in source.files.nominal:
            _point_out_markers(name, bins)
        if bins.coarseness:
            note(
                f"Coarsened: {name!r} has over {source.max_cells:,} distinct values (--max-cells). "
                f"The largest cell of several holds {100 * bins.coarseness:.2g}% of the rows."
            )


@contextmanager
def classes_needed(source: FileRows, *, takes_amounts: bool = True) -> Iterator[None]:
    try:
        yield
    except NotClassesError as error:
        if not error.looks_continuous:
            raise ValueError(f"the target {source.y!r} cannot be used: {error}") from None
        advice = "Name another column."
        if takes_amounts:
            advice = (
                "If it holds amounts, pass --target-type continuous, with --method variance, "
                "monotonic or an unsupervised one, and without --encode woe. If it holds labels, "
                "pass --target-type classes."
            )
        raise ValueError(
            f"the target {source.y!r} has fractions or too many distinct values to be "
            f"class labels. {advice}"
        ) from None


def _point_out_markers(name: str, bins: Groups) -> None:
    levels = [str(level) for group in bins.groups for level in group]
    markers = (level for level in levels if level and level.strip().lower() in ("", *USUAL_MISSING))
    for marker in islice(markers, 3):
        note(
            f"{quoted(marker)} was taken as a level of {name!r}. If it marks a missing value, pass "
            f"--na {shlex.quote(marker)}."
        )


def refuse_other_bins(columns: CardColumns, method: CardMethod) -> None:
    allowed_columns = CardColumns(columns.target, skip_unlabelled=columns.skip_unlabelled)
    allowed_method = CardMethod(pos_label=method.pos_label, weight_type=method.weight_type)
    if columns != allowed_columns or method != allowed_method:
        raise ValueError("--from-bins keeps those bins and columns, so no flag may choose others")


def fit_card(
    source: FileRows, method: CardMethod, options: CardOptions, bins: Discretizer | None
) -> Scorecard:
    """``bins`` are fitted ones to keep."""
    if source.y is None:
        raise ValueError("a scorecard needs two classes. Name their column with --target.")
    settings: dict[str, Any] = asdict(options) | {"weight_type": method.weight_type or "auto"}
    settings["unseen"] = settings.pop("unseen_points")
    del settings["grades"]
    settings["grading"] = _grading(options.grades)
    settings["pairs"] = given_pairs(options.pairs or ["none"], source)
    card = Scorecard(bins or _build_table(_for_card(method), source), **settings)
    if method.pos_label is not None:
        card.set_params(pos_label=source.event_for(method.pos_label, is_binary=True))
    with classes_needed(source, takes_amounts=False):
        card.fit(source, None)
    describe_fit(source, card.discretizer_.partitions_)
    for name, dropped in card.review_.dropped.items():
        if name not in source.left_alone:
            note(f"Not on the card: {name!r}, as {dropped.reason}.")
    return card


def _grading(grades: str | None) -> Grading:
    if grades is None:
        return None
    try:
        is_count = grades.isdecimal()
        given = int(grades) if is_count else [*map(float, grades.split(","))]
    except ValueError:
        wanted = "a number of grades, or probabilities with commas between"
        raise ValueError(check.refusal("--grades", wanted, grades)) from None
    return checked_grading("--grades", given)


def _for_card(given: CardMethod) -> CardMethod:
    """Without the flags that the card takes itself, and with the defaults of `Scorecard`."""
    if given.encode is not None:
        raise ValueError("a scorecard gives points, so it has no --encode")
    target_type = given.target_type or "classes"
    given = replace(given, target_type=target_type, pos_label=None, weight_type=None)
    if given.cuts or given.method not in (None, "joint"):
        return given
    size = DEFAULT_BINS["min_bin_size"] if given.min_bin_size is None else given.min_bin_size
    trend = given.trend or DEFAULT_BINS["trend"]
    return replace(given, method="joint", trend=trend, min_bin_size=size)
