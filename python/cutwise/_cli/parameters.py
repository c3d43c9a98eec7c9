"""From the flags of ``fit`` to a discretizer."""

from dataclasses import asdict, dataclass
from typing import Annotated, Any

import typer

from cutwise._cli.lists import lists_by_column
from cutwise._cli.options import method_flag as shared
from cutwise._cli.options import parameter_flag as own
from cutwise._cli.training import Training
from cutwise._cli.wording import flag as _flag
from cutwise._discretizers.base import Discretizer
from cutwise._discretizers.registry import make_discretizer, methods
from cutwise._discretizers.table import TableDiscretizer
from cutwise._discretizers.table_plan import default_method

ENCODE_HELP = (
    "ordinal, label, token, items, ramp, onehot, woe, mean or, for joint, effect; fuzzy sets "
    "take the first five, membership and mu."
)
MISSING_HELP = "What a missing value gives: bin, propagate, merge or error."
WEIGHT_TYPE_HELP = (
    "frequency if a weight counts identical rows, or sampling, whose scale does not matter. By "
    "default sampling, unless the weights could well be either."
)
# The parameters that a table passes to whichever method suits the target.
_OF_ANY_METHOD = {
    *("max_bins", "min_bin_size", "special", "encode", "missing", "target_type", "weight_type")
}
TREND_HELP = "monotonic, joint: auto, ascending, descending, peak, valley or unimodal."
UNSEEN_HELP = "What a level that training lacked gives: bin, missing or error."


def _count_or_auto(typed: str) -> int | str:
    try:
        return typed if typed == "auto" else int(typed)
    except ValueError:
        raise typer.BadParameter(f"{typed!r} is not a valid integer, or auto.") from None


def _size_or_auto(typed: str) -> float | str:
    try:
        return typed if typed == "auto" else float(typed)
    except ValueError:
        raise typer.BadParameter(f"{typed!r} is not a valid number, or auto.") from None


def bin_size_flag(**settings: Any) -> Any:
    return shared(
        "The least bin, for supervised methods: a share below 1, or a number of rows. auto is 5%, "
        "but allows a smaller bin where the evidence is strong.",
        parser=_size_or_auto,
        metavar="FLOAT|auto",
        **settings,
    )


@dataclass(frozen=True)
class MethodOptions:
    method: Annotated[
        str | None,
        shared(
            "See 'cutwise methods'. By default mdlp for classes, variance for amounts, and "
            "frequency without a target.",
            "--method",
            "-m",
        ),
    ] = None
    n_bins: Annotated[
        str | None,
        shared(
            "The number of bins or sets, for unsupervised methods. mixture also takes auto.",
            *("--n-bins", "--bins"),
            parser=_count_or_auto,
            metavar="INTEGER|auto",
        ),
    ] = None
    max_bins: Annotated[int | None, shared("The most bins, for supervised methods.")] = None
    min_bin_size: Annotated[str | None, bin_size_flag()] = None
    special: Annotated[
        list[str] | None,
        shared("Sentinels: -999,n/a for all columns, or end=9999-12-31 for one. Repeatable."),
    ] = None
    missing: Annotated[str | None, shared(MISSING_HELP, show_default="bin")] = None
    unseen: Annotated[str | None, shared(UNSEEN_HELP, show_default="bin")] = None
    min_level_size: Annotated[
        float | None,
        shared("Rarer levels are pooled: a share below 1, or a number of rows.", show_default="10"),
    ] = None
    target_type: Annotated[
        str | None,
        shared("classes or continuous. By default fractions or over 20 numbers are amounts."),
    ] = None
    weight_type: Annotated[str | None, shared(WEIGHT_TYPE_HELP)] = None
    encode: Annotated[str | None, shared(f"What apply and export give: {ENCODE_HELP}")] = None
    pos_label: Annotated[
        str | None, shared("The event, of two classes. By default the later in order.")
    ] = None
    trim: Annotated[float | None, own("width: the share left out of the range at each end.")] = None
    count: Annotated[str | None, own("frequency: balance the rows or the distinct values.")] = None
    cuts: Annotated[
        list[str] | None,
        own("fixed: numbers or dates, as 18,65 for all columns, or age=18,65 for one. Repeatable."),
    ] = None
    closed: Annotated[str | None, own("fixed: left or right, the end that holds its cut.")] = None
    criterion: Annotated[str | None, own("mdlp: fayyad-irani or kononenko.")] = None
    p: Annotated[int | None, own("gini: the stopping parameter.", "--p")] = None
    alpha: Annotated[float | None, own("chimerge, chisplit: the significance level.")] = None
    min_expected: Annotated[float | None, own("chimerge, chi2: the least expected count.")] = None
    max_inconsistency: Annotated[
        float | None, own("chi2: the share of rows whose class the bins may fail to tell.")
    ] = None
    bin_per_class: Annotated[
        bool | None, own("ameva: make at least as many bins as classes.", "--bin-per-class")
    ] = None
    min_majority: Annotated[
        int | None, own("1r: the fewest rows of its majority class that close a bin.")
    ] = None
    ties: Annotated[
        str | None, own("1r: label or column, the order that decides between equal classes.")
    ] = None
    initial_bins: Annotated[int | None, own("hartemink: the number of bins to start from.")] = None
    trend: Annotated[str | None, own(TREND_HELP)] = None
    min_class_size: Annotated[
        float | None, own("monotonic: the fewest rows of each class in a bin.")
    ] = None
    max_pvalue: Annotated[
        float | None, own("monotonic: the level at which neighbouring bins must differ.")
    ] = None
    min_rate_gap: Annotated[
        float | None, own("monotonic: the least gap between neighbouring event rates, as 0.02.")
    ] = None
    penalty: Annotated[float | None, own("joint: the cost of each further bin.")] = None
    shoulders: Annotated[
        bool | None,
        own(
            "mufcm, fcm, mixture: treat a value beyond an outer centre as that centre. On by "
            "default, except for mu.",
            "--shoulders/--no-shoulders",
        ),
    ] = None
    tol: Annotated[
        float | None, own("mufcm, fcm, mixture: the tolerance that ends the iteration.")
    ] = None
    max_iter: Annotated[int | None, own("mufcm, fcm, mixture: the most iterations.")] = None
    m: Annotated[float | None, own("fcm: the fuzzifier.", "--m")] = None
    discretizer: Annotated[
        str | None, own("fuzzy-cut: the crisp method, which takes its own flags.")
    ] = None
    overlap: Annotated[
        str | None, own("fuzzy-cut: width, deviation, coverage, entropy or triangle.")
    ] = None


def build_table(options: MethodOptions, training: Training) -> TableDiscretizer:
    """Without ``pos_label``, whose type is known only once the classes are."""
    given = {key: value for key, value in asdict(options).items() if value is not None}
    given.pop("pos_label", None)
    for key in given.keys() & {"special", "cuts"}:
        given[key] = lists_by_column(_flag(key), given[key], training.forms, training.files.aliases)
    for key in given.keys() & {"min_bin_size", "min_level_size"}:
        if given[key] != "auto" and given[key] >= 1 and given[key].is_integer():
            given[key] = int(given[key])
    of_table: dict[str, Any] = {
        key: given.pop(key) for key in ("unseen", "min_level_size") if key in given
    }
    has_target = training.target is not None
    if training.declares_amounts and "target_type" not in given and options.pos_label is None:
        # The header's word yields to a method or an encoding that needs classes.
        method = _build_method(dict(given), has_target, is_continuous="criterion" not in given)
        if method._takes() != "classes" and given.get("encode") != "woe":
            given["target_type"] = "continuous"
    is_continuous = training.is_continuous or given.get("target_type") == "continuous"
    chosen: Discretizer | None = _build_method(dict(given), has_target, is_continuous)
    if has_target and not is_continuous and given.keys() <= _OF_ANY_METHOD:
        # Only the fit shows whether whole numbers are classes or amounts.
        chosen, of_table = None, of_table | given
    # These are the table's too, so that they can be set again on the loaded object.
    for key in given.keys() & {"encode", "missing", "target_type", "weight_type"}:
        of_table[key] = given[key]
    return TableDiscretizer(chosen, **training.selection(), **of_table)


def _build_method(given: dict[str, Any], has_target: bool, is_continuous: bool) -> Discretizer:
    default = default_method(None, has_target, is_continuous)
    name = given.pop("method", "fixed" if "cuts" in given else default)
    taken = _parameters_of(name, "--method")
    if "discretizer" in taken:
        crisp = {key: given.pop(key) for key in given.keys() - taken}
        inner = given.get("discretizer", default_method(None, True, is_continuous))
        given["discretizer"] = _make(inner, crisp, "--discretizer")
    method = _make(name, given, "--method")
    if has_target:
        return method
    needs = {"woe": "class labels", "mean": "amounts or labels"}.get(given.get("encode", ""))
    who = f"--encode {given.get('encode')}"
    if "target_type" in given:
        who, needs = "--target-type", "amounts or labels"
    elif method._is_supervised():
        who = f"method {name!r}"
        needs = "amounts" if method._takes() == "continuous" else "class labels"
    if needs:
        raise ValueError(f"{who} needs {needs}. Name their column with --target.")
    return method


def find_label(typed: str, classes: tuple[Any, ...] | None, what: str = "--pos-label") -> Any:
    if classes is None:
        raise ValueError("--pos-label needs a --target of classes")
    for label in classes:
        if typed in (str(label), str(label).removesuffix(".0")):
            return label
    spelt = [label for label in classes if str(label).casefold() == typed.casefold()]
    if len(spelt) != 1:
        raise ValueError(f"{what} {typed!r} is not among the classes {list(classes)[:12]}")
    return spelt[0]


def own_flags(name: str) -> list[str]:
    common = set.intersection(*(set(_parameters_of(other, "--method")) for other in methods()))
    return [_flag(key) for key in _parameters_of(name, "--method") if key not in common]


def _parameters_of(name: str, flag: str) -> list[str]:
    if name not in methods():
        raise ValueError(f"{flag} must be one of {', '.join(methods())}, got {name!r}")
    return list(methods()[name]._example().get_params(deep=False))


def _make(name: str, given: dict[str, Any], flag: str) -> Discretizer:
    taken = _parameters_of(name, flag)
    if unknown := sorted(given.keys() - taken):
        raise ValueError(
            f"method {name!r} has no {_flag(unknown[0])}. It takes {', '.join(own_flags(name))}."
        )
    if "cuts" in taken and "cuts" not in given:
        raise ValueError(f"method {name!r} needs --cuts, such as --cuts 18,65")
    return make_discretizer(name, **given)
