"""The flags of the commands, in groups. The help needs these, so they import nothing slow."""

# A flag is a dataclass field, which is no shared default.
# ruff: noqa: RUF009

from collections.abc import Callable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, get_args

import typer

from cutwise._defaults import DEFAULT_BINS, DEFAULT_MAX_PAIRS, DEFAULT_PENALTY
from cutwise._sources.files.options import KINDS_HELP, ColumnOptions, flags_in

ENCODE_HELP = (
    "ordinal, label, token, items, ramp, onehot, woe, mean or, for joint, effect; fuzzy sets "
    "take the first five, membership and mu."
)
MISSING_HELP = "What a missing value gives: bin, propagate, merge or error."
STDOUT = Path("-")
TRENDS = "auto, ascending, descending, peak, valley or unimodal"
_TREND_HELP = f"monotonic, joint: {TRENDS}."
PAIRS_HELP = (
    "auto searches for pairs of columns, none fits no pairs, and age,job fits that pair. "
    "Repeatable."
)
MAX_PAIRS_HELP = "The most pairs that the search may add."
UNSEEN_HELP = "What a level that training lacked gives: bin, missing or error."
COMPARED_METHODS = "frequency,kmeans,mdlp,modl,mufcm"

_column = flags_in("Columns")
_method = flags_in("Method")
_parameter = flags_in("Parameters of single methods")
_card = flags_in("Scorecard")
_target = flags_in("Target")
_other = flags_in(None)
_what = flags_in("What to compare")
_how = flags_in("Data sets and folds")
_rows = flags_in("Rows")
_server = flags_in("Server")
_new = flags_in("New rows")


def flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


def _or_auto(convert: type[float], noun: str) -> Callable[[str], float | str]:
    def parse(typed: str) -> float | str:
        try:
            return typed if typed == "auto" else convert(typed)
        except ValueError:
            raise typer.BadParameter(f"{typed!r} is not a valid {noun}, or auto.") from None

    return parse


def _bin_size(**settings: Any) -> Any:
    return _method(
        "The least bin, for supervised methods: a share below 1, or a number of rows. auto is 5%, "
        "but allows a smaller bin where the evidence is strong.",
        parser=_or_auto(float, "number"),
        metavar="FLOAT|auto",
        **settings,
    )


def _same_flag(name: str) -> Any:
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
    min_bin_size: str | None = _bin_size()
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
    max_pairs: int = _card(MAX_PAIRS_HELP, default=DEFAULT_MAX_PAIRS)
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

    def __post_init__(self) -> None:
        from cutwise._models.scorecard.estimator import Lacking
        from cutwise._parameters import choice

        choice("--unseen-points", self.unseen_points, get_args(Lacking))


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
    min_bin_size: str | None = _bin_size(show_default=f"{DEFAULT_BINS['min_bin_size']} for joint")
    trend: str | None = _parameter(_TREND_HELP, show_default=f"{DEFAULT_BINS['trend']} for joint")
    pos_label: list[str] | None = _method(
        "The event, the bad outcome. Not needed if it is 1 or true. Repeat it for several labels."
    )
    encode: str | None = _method("", hidden=True)
    target_type: str | None = _method("", hidden=True)


@dataclass(frozen=True)
class ModelColumns(ColumnOptions):
    """With the help of the flags that mean something else for a model."""

    columns: list[str] | None = _column(
        "The columns to use, with commas between. By default all but identifiers.",
        "--columns",
        "-c",
    )
    kinds: str | None = _column(KINDS_HELP, default="all")


@dataclass(frozen=True)
class TargetOptions:
    target_type: str | None = _target(
        "classes or continuous. By default fractions or over 20 numbers are amounts."
    )
    pos_label: list[str] | None = _target(
        "The event, by default the later of two classes. Repeat it for several labels."
    )
    family: str | None = _target(
        "For amounts: normal, poisson, gamma, tweedie or fraction. auto is poisson with "
        "--exposure, and otherwise normal or poisson, whichever fits better.",
        show_default="auto",
    )
    power: float | None = _target("For --family tweedie, from 1 to 2.", show_default="1.5")
    exposure: str | None = _target(
        "The column of exposures, such as years insured. The model is then of a rate."
    )
    time: str | None = _target("For survival, the column of times to the event or to censoring.")
    event: str | None = _target(
        "For survival, the column that is 1 or true, and 0 or false where the time is censored."
    )

    def __post_init__(self) -> None:
        from cutwise._parameters import choice
        from cutwise._types import TargetType

        if self.target_type is not None:
            choice("--target-type", self.target_type, get_args(TargetType))
        if self.event is not None and self.time is None:
            raise ValueError("--event needs --time, the column of times to the event")
        if len(implied := self._implied()) > 1:
            (first, one), (second, other), *_ = implied.items()
            raise ValueError(f"{one} is for {first}, but {other} is for {second}. Drop one.")

    def _implied(self) -> dict[str, str]:
        """Each kind of target that some flag asks for, with that flag."""
        kinds = {"pos_label": "classes", "time": "survival"}
        kinds |= dict.fromkeys(["family", "power", "exposure"], "amounts")
        implied = {kind: flag(key) for key, kind in kinds.items() if getattr(self, key) is not None}
        if self.target_type in ("classes", "continuous"):
            kind = "classes" if self.target_type == "classes" else "amounts"
            implied[kind] = f"--target-type {self.target_type}"
        return implied

    @property
    def declared_type(self) -> str | None:
        """How the target's column is to be read, if the flags tell."""
        if self._implied().keys() & {"amounts", "survival"}:
            return "continuous"
        return "classes" if self.target_type == "classes" else None


@dataclass(frozen=True)
class ModelOptions:
    pairs: list[str] | None = _method(PAIRS_HELP, show_default="auto")
    max_pairs: int = _method(MAX_PAIRS_HELP, default=DEFAULT_MAX_PAIRS)
    fuzzy: bool | None = _method("Give numbers fuzzy sets, and so terms without jumps.", "--fuzzy")
    trend: list[str] | None = _method(f"{TRENDS}, for all columns or as age=peak. Repeatable.")
    cuts: list[str] | None = _method(
        "Bins to keep: age=18,65 for one column, or job=clerk,typist for a group. Repeatable."
    )
    special: list[str] | None = _same_flag("special")
    penalty: float = _method("The cost of each further bin.", default=DEFAULT_PENALTY)
    max_bins: int | None = _method("The most bins of a column in each term.")
    min_bin_size: str | None = _bin_size()
    min_level_size: float | None = _same_flag("min_level_size")
    missing: str | None = _method(
        "What a missing value gives: bin, merge or error.", show_default="bin"
    )
    unseen: str | None = _same_flag("unseen")
    weight_type: str | None = _same_flag("weight_type")


@dataclass(frozen=True)
class CompareOptions:
    methods: list[str] | None = _what(
        "Method names, or raw for no bins, with commas between.",
        "--methods",
        "--method",
        "-m",
        show_default=COMPARED_METHODS,
    )
    n_bins: list[int] | None = _what("A number of bins to try. Repeatable.", "--n-bins", "--bins")
    classifiers: list[str] | None = _what(
        "Some of opelm, naive-bayes, tree and logistic, with commas between.",
        "--classifiers",
        "--classifier",
        show_default="opelm",
    )
    encode: list[str] | None = _what(
        "What classifiers get, as woe for all or tree=woe for one. Repeatable. By default "
        "ordinal for naive-bayes and tree, and onehot for the others."
    )
    scoring: str = _what(
        "kappa, or one of scikit-learn's scores, such as f1_macro or roc_auc.", default="accuracy"
    )
    separate: bool = _how(
        "Take each file as a data set, and rank the methods over them.", "--separate", default=False
    )
    cv: int | None = _how("The number of folds.", min=2, show_default="10")
    fold_column: str | None = _how("The column that names each row's fold.")
    fold_files: bool = _how(
        "Take each file as one fold's test rows. With --separate, each quoted pattern is a "
        "data set.",
        "--fold-files",
        default=False,
    )
    repeats: int = _how("How often to repeat, with new folds.", default=1, min=1)
    seed: int = _how("The same seed repeats the scores.", default=0, min=0)
    control: str | None = _other("The method to test the others against. By default the best.")
    plot: Path | None = _other("Draw the ranks to a .png, .svg or .pdf file. Needs the plot extra.")

    def __post_init__(self) -> None:
        if sum([self.cv is not None, self.fold_column is not None, self.fold_files]) > 1:
            raise ValueError("--cv, --fold-column and --fold-files each set the folds. Pass one.")


@dataclass(frozen=True)
class EditOptions:
    held_out: list[str] | None = _rows("A file on whose rows every edit is scored too. Repeatable.")
    target: str | None = _rows(
        "The column of outcomes, or of events.", "--target", "-t", show_default="as fitted"
    )
    weight: str | None = _rows("The column of weights.", "--weight", "-w", show_default="as fitted")
    exposure: str | None = _rows("The column of exposures.", show_default="as fitted")
    time: str | None = _rows("For survival, the column of times.", show_default="as fitted")
    skip_unlabelled: bool = _rows(
        "Leave out rows whose target is missing.", "--skip-unlabelled", default=False
    )
    replace: bool = _server("Write over an output that exists.", "--replace", default=False)
    port: int = _server(
        "The port, on this machine alone. 0 takes any.", default=0, min=0, max=65535
    )
    browser: bool = _server("Open the page in a browser.", default=True)


@dataclass(frozen=True)
class NewRowOptions:
    target: str | None = _new("The column of outcomes, if they are known.", "--target", "-t")
    weight: str | None = _new("The column of weights.", "--weight", "-w")
    weight_type: str | None = _new("frequency or sampling.", show_default="as fitted")
    exposure: str | None = _new("For a model, the column of exposures.", show_default="as fitted")
    time: str | None = _new("For survival, the column of times.", show_default="as fitted")
    event: str | None = _new("For survival, the column of events, in place of --target.")
    by: str | None = _new("The column with each row's period.")
    every: str | None = _new("Group the dates of --by: day, month, quarter or year.")
    skip_unlabelled: bool = _new(
        "Leave out rows whose target is missing.", "--skip-unlabelled", default=False
    )
