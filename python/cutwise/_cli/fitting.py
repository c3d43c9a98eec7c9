"""From the flags of `fit` and `scorecard` to what they fit."""

# A flag is a dataclass field, which is no shared default.
# ruff: noqa: RUF009

import shlex
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, fields, replace
from itertools import islice
from typing import Any, get_args

import typer

from cutwise import _parameters as check
from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._cli.by_column import given_pairs, lists_by_column
from cutwise._cli.terminal import flag, note
from cutwise._data.labels import NotClassesError
from cutwise._discretizers.base import Discretizer, traits_of
from cutwise._discretizers.registry import example_of, make_discretizer, methods
from cutwise._discretizers.table import TableDiscretizer, default_method
from cutwise._messages import counted, list_names
from cutwise._models.scorecard.discretizing import DEFAULT_BINS
from cutwise._models.scorecard.estimator import Lacking, Scorecard
from cutwise._models.scorecard.rating import Grading, checked_grading
from cutwise._reports.report import Field, Report
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.numbers import USUAL_MISSING
from cutwise._sources.files.options import KINDS_HELP, ColumnOptions, flags_in, quoted
from cutwise._sources.files.source import FileRows, Span, find_label

ENCODE_HELP = (
    "ordinal, label, token, items, ramp, onehot, woe, mean or, for joint, effect; fuzzy sets "
    "take the first five, membership and mu."
)
MISSING_HELP = "What a missing value gives: bin, propagate, merge or error."
# The parameters that a table passes to whichever method suits the target.
_OF_ANY_METHOD = {
    *("max_bins", "min_bin_size", "special", "encode", "missing", "target_type", "weight_type")
}
_OF_TABLE = {"unseen", "min_level_size"}
# These are the table's too, so that they can be set again on the loaded object.
_SET_AGAIN = {"encode", "missing", "target_type", "weight_type"}
TRENDS = "auto, ascending, descending, peak, valley or unimodal"
_TREND_HELP = f"monotonic, joint: {TRENDS}."
PAIRS_HELP = (
    "auto searches for pairs of columns, none fits no pairs, and age,job fits that pair. "
    "Repeatable."
)
MAX_PAIRS_HELP = "The most pairs that the search may add."
UNSEEN_HELP = "What a level that training lacked gives: bin, missing or error."

_column = flags_in("Columns")
_method = flags_in("Method")
_parameter = flags_in("Parameters of single methods")
_card = flags_in("Scorecard")


def _or_auto(convert: type[float], noun: str) -> Callable[[str], float | str]:
    def parse(typed: str) -> float | str:
        try:
            return typed if typed == "auto" else convert(typed)
        except ValueError:
            raise typer.BadParameter(f"{typed!r} is not a valid {noun}, or auto.") from None

    return parse


def bin_size(**settings: Any) -> Any:
    return _method(
        "The least bin, for supervised methods: a share below 1, or a number of rows. auto is 5%, "
        "but allows a smaller bin where the evidence is strong.",
        parser=_or_auto(float, "number"),
        metavar="FLOAT|auto",
        **settings,
    )


def same_flag(name: str) -> Any:
    """Declares a flag of `fit` again, for another command."""
    (declared,) = (flag for flag in fields(MethodOptions) if flag.name == name)
    return field(default=declared.default, metadata=declared.metadata)


@dataclass(frozen=True)
class MethodOptions:
    method: str | None = _method(
        "See 'cutwise methods'. By default mdlp for classes, variance for amounts, logrank for "
        "survival times, and frequency without a target.",
        "--method",
        "-m",
    )
    n_bins: str | None = _method(
        "The number of bins or sets, for unsupervised methods. mixture also takes auto.",
        "--n-bins",
        "--bins",
        parser=_or_auto(int, "integer"),
        metavar="INTEGER|auto",
    )
    max_bins: int | None = _method("The most bins, for supervised methods.")
    min_bin_size: str | None = bin_size()
    special: list[str] | None = _method(
        "Sentinels: -999,n/a for all columns, or end=9999-12-31 for one. Repeatable."
    )
    missing: str | None = _method(MISSING_HELP, show_default="bin")
    unseen: str | None = _method(UNSEEN_HELP, show_default="bin")
    min_level_size: float | None = _method(
        "Rarer levels are pooled: a share below 1, or a number of rows.", show_default="10"
    )
    target_type: str | None = _method(
        "classes or continuous. By default fractions or over 20 numbers are amounts."
    )
    weight_type: str | None = _method(
        "frequency if a weight counts identical rows, or sampling, whose scale does not matter. By "
        "default sampling, unless the weights could well be either."
    )
    encode: str | None = _method(f"What apply and export give: {ENCODE_HELP}")
    pos_label: list[str] | None = _method(
        "The event, by default the later of two classes. Repeat it for several labels."
    )
    trim: float | None = _parameter("width: the share left out of the range at each end.")
    count: str | None = _parameter("frequency: balance the rows or the distinct values.")
    cuts: list[str] | None = _parameter(
        "fixed: numbers or dates, as 18,65 for all columns, or age=18,65 for one. Repeatable."
    )
    closed: str | None = _parameter("fixed: left or right, the end that holds its cut.")
    criterion: str | None = _parameter("mdlp: fayyad-irani or kononenko.")
    p: int | None = _parameter("gini: the stopping parameter.", "--p")
    alpha: float | None = _parameter("chimerge, chisplit, logrank: the significance level.")
    min_expected: float | None = _parameter("chimerge, chi2: the least expected count.")
    max_inconsistency: float | None = _parameter(
        "chi2: the share of rows whose class the bins may fail to tell."
    )
    bin_per_class: bool | None = _parameter(
        "ameva: make at least as many bins as classes.", "--bin-per-class"
    )
    min_majority: int | None = _parameter(
        "1r: the fewest rows of its majority class that close a bin."
    )
    ties: str | None = _parameter(
        "1r: label or column, the order that decides between equal classes."
    )
    initial_bins: int | None = _parameter("hartemink: the number of bins to start from.")
    trend: str | None = _parameter(f"{_TREND_HELP} youden: the first three.")
    min_class_size: float | None = _parameter("monotonic: the fewest rows of each class in a bin.")
    max_pvalue: float | None = _parameter(
        "monotonic: the level at which neighbouring bins must differ."
    )
    min_rate_gap: float | None = _parameter(
        "monotonic: the least gap between neighbouring event rates, as 0.02."
    )
    penalty: float | None = _parameter("joint: the cost of each further bin.")
    shoulders: bool | None = _parameter(
        "mufcm, fcm, mixture: treat a value beyond an outer centre as that centre. On by "
        "default, except for mu.",
        "--shoulders/--no-shoulders",
    )
    tol: float | None = _parameter("mufcm, fcm, mixture: the tolerance that ends the iteration.")
    max_iter: int | None = _parameter("mufcm, fcm, mixture: the most iterations.")
    m: float | None = _parameter("fcm: the fuzzifier.", "--m")
    discretizer: str | None = _parameter("fuzzy-cut: the crisp method, which takes its own flags.")
    overlap: str | None = _parameter("fuzzy-cut: width, deviation, coverage, entropy or triangle.")


@dataclass(frozen=True)
class SurvivalOptions:
    time: str | None = _column("For survival, the column of times to the event or to censoring.")
    event: str | None = _column(
        "For survival, the column that is 1 or true, and 0 or false where the time is censored."
    )

    def __post_init__(self) -> None:
        if self.event is not None and self.time is None:
            raise ValueError("--event needs --time, the column of times to the event")
        if self.time is not None and self.event is None:
            raise ValueError("--time needs --event, the column that is 0 where a time is censored")

    def rows(self, files: Files, columns: ColumnOptions, **settings: Any) -> FileRows:
        """``settings`` are those of `FileRows`."""
        if self.time is None:
            return FileRows(files, columns, **settings)
        if columns.target:
            raise ValueError("--time and --event are the target together, so drop --target")
        settings |= {"target_type": "continuous", "span": Span("time", self.time)}
        source = FileRows(files, replace(columns, target=self.event), **settings)
        source.take_span_as_time()
        return source


@dataclass(frozen=True)
class CardOptions:
    base_points: float = _card("The score at the base odds.", default=600)
    base_odds: float = _card("The odds against the event at the base score.", default=50)
    pdo: float = _card("The points that double the odds.", default=20)
    integer_points: bool = _card("Whether to round each bin's points.", default=True)
    unseen_points: str = _card(
        "What a value that training lacked scores: neutral or worst.", default="neutral"
    )
    pairs: list[str] | None = _card(PAIRS_HELP, show_default="none")
    max_pairs: int = _card(MAX_PAIRS_HELP, default=Scorecard.max_pairs)
    regression: bool = _card(
        "Weigh joint bins too by a regression on their evidence.", "--regression", default=False
    )
    min_iv: float | None = _card("Drop columns with less information value.")
    max_correlation: float | None = _card(
        "Drop a column that is more correlated with a stronger one."
    )
    drop_wrong_signs: bool | None = _card(
        "Drop columns whose points run against their evidence, as a regression does by default.",
        "--drop-wrong-signs/--keep-wrong-signs",
    )
    event_rate: float | None = _card("Shift the points to this known event rate, as 0.02.")
    grades: str | None = _card(
        "A number of grades, or the probabilities between them, as 0.01,0.05,0.2."
    )

    @property
    def grading(self) -> Grading:
        if self.grades is None:
            return None
        try:
            is_count = self.grades.isdecimal()
            given = int(self.grades) if is_count else [*map(float, self.grades.split(","))]
        except ValueError:
            wanted = "a number of grades, or probabilities with commas between"
            raise ValueError(check.refusal("--grades", wanted, self.grades)) from None
        return checked_grading("--grades", given)

    def __post_init__(self) -> None:
        check.choice("--unseen-points", self.unseen_points, get_args(Lacking))


@dataclass(frozen=True)
class CardColumns(ColumnOptions):
    """With the help of the flags that mean something else for a card."""

    target: str | None = _column(
        "The column of two classes. By default KEEL's output.", "--target", "-t"
    )
    kinds: str | None = _column(KINDS_HELP, show_default="all")


@dataclass(frozen=True)
class CardMethod(MethodOptions):
    """With the help of the flags that mean something else for a card."""

    method: str | None = _method(
        "See 'cutwise methods'. By default joint, whose terms become the points. A regression "
        "follows any other.",
        "--method",
        "-m",
    )
    min_bin_size: str | None = bin_size(show_default=f"{DEFAULT_BINS['min_bin_size']} for joint")
    trend: str | None = _parameter(_TREND_HELP, show_default=f"{DEFAULT_BINS['trend']} for joint")
    pos_label: list[str] | None = _method(
        "The event, the bad outcome. Not needed if it is 1 or true. Repeat it for several labels."
    )
    encode: str | None = _method("", hidden=True)
    target_type: str | None = _method("", hidden=True)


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
    settings["grading"] = options.grading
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
