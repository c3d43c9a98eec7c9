"""From the flags of ``fit`` to a discretizer."""

# A flag is a dataclass field, which is no shared default.
# ruff: noqa: RUF009

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import typer

from cutwise._cli.flags import method_flag, parameter_flag
from cutwise._cli.terminal import flag
from cutwise._data.times import NANOSECONDS, given_time
from cutwise._discretizers.base import Discretizer, traits_of
from cutwise._discretizers.registry import example_of, make_discretizer, methods
from cutwise._discretizers.table import TableDiscretizer
from cutwise._discretizers.table_plan import default_method
from cutwise._sources.files.forms import Form
from cutwise._sources.files.numbers import TRUTHS
from cutwise._sources.files.options import NoSuchColumnError, find_name
from cutwise._sources.files.source import FileRows
from cutwise._types import ByColumn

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

_UNITS = NANOSECONDS | {"d": NANOSECONDS["D"], "h": 3600 * 10**9, "min": 60 * 10**9}
_LENGTH = rf"(\d{{1,15}})({'|'.join(_UNITS)})(?![a-z]) ?"
_EXAMPLES = {
    "numbers": "1,2.5",
    "booleans": "true",
    "times": "2024-01-31",
    "durations": "7d,8d 12h",
}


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
    return method_flag(
        "The least bin, for supervised methods: a share below 1, or a number of rows. auto is 5%, "
        "but allows a smaller bin where the evidence is strong.",
        parser=_size_or_auto,
        metavar="FLOAT|auto",
        **settings,
    )


@dataclass(frozen=True)
class MethodOptions:
    method: str | None = method_flag(
        "See 'cutwise methods'. By default mdlp for classes, variance for amounts, and "
        "frequency without a target.",
        "--method",
        "-m",
    )
    n_bins: str | None = method_flag(
        "The number of bins or sets, for unsupervised methods. mixture also takes auto.",
        "--n-bins",
        "--bins",
        parser=_count_or_auto,
        metavar="INTEGER|auto",
    )
    max_bins: int | None = method_flag("The most bins, for supervised methods.")
    min_bin_size: str | None = bin_size_flag()
    special: list[str] | None = method_flag(
        "Sentinels: -999,n/a for all columns, or end=9999-12-31 for one. Repeatable."
    )
    missing: str | None = method_flag(MISSING_HELP, show_default="bin")
    unseen: str | None = method_flag(UNSEEN_HELP, show_default="bin")
    min_level_size: float | None = method_flag(
        "Rarer levels are pooled: a share below 1, or a number of rows.", show_default="10"
    )
    target_type: str | None = method_flag(
        "classes or continuous. By default fractions or over 20 numbers are amounts."
    )
    weight_type: str | None = method_flag(WEIGHT_TYPE_HELP)
    encode: str | None = method_flag(f"What apply and export give: {ENCODE_HELP}")
    pos_label: str | None = method_flag("The event, of two classes. By default the later in order.")
    trim: float | None = parameter_flag("width: the share left out of the range at each end.")
    count: str | None = parameter_flag("frequency: balance the rows or the distinct values.")
    cuts: list[str] | None = parameter_flag(
        "fixed: numbers or dates, as 18,65 for all columns, or age=18,65 for one. Repeatable."
    )
    closed: str | None = parameter_flag("fixed: left or right, the end that holds its cut.")
    criterion: str | None = parameter_flag("mdlp: fayyad-irani or kononenko.")
    p: int | None = parameter_flag("gini: the stopping parameter.", "--p")
    alpha: float | None = parameter_flag("chimerge, chisplit: the significance level.")
    min_expected: float | None = parameter_flag("chimerge, chi2: the least expected count.")
    max_inconsistency: float | None = parameter_flag(
        "chi2: the share of rows whose class the bins may fail to tell."
    )
    bin_per_class: bool | None = parameter_flag(
        "ameva: make at least as many bins as classes.", "--bin-per-class"
    )
    min_majority: int | None = parameter_flag(
        "1r: the fewest rows of its majority class that close a bin."
    )
    ties: str | None = parameter_flag(
        "1r: label or column, the order that decides between equal classes."
    )
    initial_bins: int | None = parameter_flag("hartemink: the number of bins to start from.")
    trend: str | None = parameter_flag(TREND_HELP)
    min_class_size: float | None = parameter_flag(
        "monotonic: the fewest rows of each class in a bin."
    )
    max_pvalue: float | None = parameter_flag(
        "monotonic: the level at which neighbouring bins must differ."
    )
    min_rate_gap: float | None = parameter_flag(
        "monotonic: the least gap between neighbouring event rates, as 0.02."
    )
    penalty: float | None = parameter_flag("joint: the cost of each further bin.")
    shoulders: bool | None = parameter_flag(
        "mufcm, fcm, mixture: treat a value beyond an outer centre as that centre. On by "
        "default, except for mu.",
        "--shoulders/--no-shoulders",
    )
    tol: float | None = parameter_flag(
        "mufcm, fcm, mixture: the tolerance that ends the iteration."
    )
    max_iter: int | None = parameter_flag("mufcm, fcm, mixture: the most iterations.")
    m: float | None = parameter_flag("fcm: the fuzzifier.", "--m")
    discretizer: str | None = parameter_flag(
        "fuzzy-cut: the crisp method, which takes its own flags."
    )
    overlap: str | None = parameter_flag(
        "fuzzy-cut: width, deviation, coverage, entropy or triangle."
    )


def build_table(options: MethodOptions, source: FileRows) -> TableDiscretizer:
    given = {key: value for key, value in asdict(options).items() if value is not None}
    given.pop("pos_label", None)
    for key in given.keys() & {"special", "cuts"}:
        given[key] = _lists_by_column(flag(key), given[key], source.forms, source.files.aliases)
    for key in given.keys() & {"min_bin_size", "min_level_size"}:
        if given[key] != "auto" and given[key] >= 1 and given[key].is_integer():
            given[key] = int(given[key])
    of_table: dict[str, Any] = {
        key: given.pop(key) for key in ("unseen", "min_level_size") if key in given
    }
    has_target = source.y is not None
    if source.declares_amounts and "target_type" not in given and options.pos_label is None:
        # The header's word yields to a method or an encoding that needs classes.
        method = _build_method(dict(given), has_target, is_continuous="criterion" not in given)
        if traits_of(method).takes != "classes" and given.get("encode") != "woe":
            given["target_type"] = "continuous"
    is_continuous = source.is_continuous or given.get("target_type") == "continuous"
    chosen: Discretizer | None = _build_method(dict(given), has_target, is_continuous)
    if has_target and not is_continuous and given.keys() <= _OF_ANY_METHOD:
        # Only the fit shows whether whole numbers are classes or amounts.
        chosen, of_table = None, of_table | given
    # These are the table's too, so that they can be set again on the loaded object.
    for key in given.keys() & {"encode", "missing", "target_type", "weight_type"}:
        of_table[key] = given[key]
    table = TableDiscretizer(chosen, **source.selection(), **of_table)
    if options.pos_label is not None:
        (chosen or table).set_params(pos_label=source.label_for(options.pos_label))
    return table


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
    elif traits_of(method).supervised:
        who = f"method {name!r}"
        needs = "amounts" if traits_of(method).takes == "continuous" else "class labels"
    if needs:
        raise ValueError(f"{who} needs {needs}. Name their column with --target.")
    return method


def flags_of(name: str) -> list[str]:
    """Without those that all methods take."""
    common = set.intersection(*(set(_parameters_of(other, "--method")) for other in methods()))
    return [flag(key) for key in _parameters_of(name, "--method") if key not in common]


def _parameters_of(name: str, who: str) -> list[str]:
    if name not in methods():
        raise ValueError(f"{who} must be one of {', '.join(methods())}, got {name!r}")
    return list(example_of(methods()[name]).get_params(deep=False))


def _make(name: str, given: dict[str, Any], who: str) -> Discretizer:
    taken = _parameters_of(name, who)
    if unknown := sorted(given.keys() - taken):
        raise ValueError(
            f"method {name!r} has no {flag(unknown[0])}. It takes {', '.join(flags_of(name))}."
        )
    if "cuts" in taken and "cuts" not in given:
        raise ValueError(f"method {name!r} needs --cuts, such as --cuts 18,65")
    return make_discretizer(name, **given)


def _lists_by_column(
    who: str, entries: Sequence[str], forms: Mapping[str, Form], aliases: Mapping[str, str]
) -> ByColumn:
    """Common special values add to a column's own, but its own cuts replace the common ones."""
    is_cuts = who == "--cuts"
    common: dict[Form, list[Any]] = {form: [] for form in forms.values()}
    by_column: dict[str, list[Any]] = {}
    for entry in entries:
        name, listed = _split(who, entry, list(forms), aliases)
        texts = _listed(listed)
        if name is not None:
            values = [_value(who, text, [forms[name]])[forms[name]] for text in texts]
            is_group = is_cuts and forms[name].kind == "category"
            by_column.setdefault(name, []).extend([values] if is_group and values else values)
            continue
        for text in texts:
            takers = [form for form in common if _takes_common(form, text, is_cuts=is_cuts)]
            for form, value in _value(who, text, takers).items():
                common[form].append(value)
    if not by_column and {form.kind for form in common} == {"number"}:
        return next(iter(common.values()))
    if not is_cuts:
        return {
            name: [*dict.fromkeys(common[form] + by_column.get(name, []))]
            for name, form in forms.items()
        }
    if lacking := [
        name for name, form in forms.items() if name not in by_column and not common[form]
    ]:
        raise ValueError(
            f"--cuts has none for column {lacking[0]!r}. Give some, or choose with --columns."
        )
    return {name: by_column.get(name, common[form]) for name, form in forms.items()}


def _listed(text: str) -> list[str]:
    if '"' in text:
        return next(csv.reader([text]))
    return text.split(",") if text else []


def _takes_common(form: Form, text: str, *, is_cuts: bool) -> bool:
    """Groups belong to one column, and a sentinel 0 is not meant for booleans."""
    if form.holds == "booleans" and text.lower() not in ("true", "false"):
        return False
    return not (is_cuts and form.kind == "category")


def _split(
    who: str, entry: str, names: list[str], aliases: Mapping[str, str]
) -> tuple[str | None, str]:
    """Both a name and a level may hold the sign of equality."""
    signs = [sign.start() for sign in re.finditer("=", entry)]
    for at in reversed(signs[1:]):
        with suppress(NoSuchColumnError):
            return find_name(entry[:at], names, f"{who} column", aliases), entry[at + 1 :]
    typed, listed = entry.split("=", 1) if signs else ("", entry)
    return find_name(typed, names, f"{who} column", aliases) if typed else None, listed


def _value(who: str, text: str, forms: Sequence[Form]) -> Mapping[Form, object]:
    """What a text means in each form that can read it. It is a text only if nothing else."""
    found = {form: value for form in forms if (value := _read(text, form)) is not None}
    if found := found or {form: text for form in forms if form.holds == "text"}:
        return found
    if not forms:
        raise ValueError(f"{who} needs a column's name for levels, as in column={text}")
    holds = forms[0].holds
    raise ValueError(
        f"{who} takes {holds} with commas between, such as {_EXAMPLES[holds]} or "
        f"column={_EXAMPLES[holds]}, got {text!r}"
    )


def _read(text: str, form: Form) -> object:
    text = text.strip()
    if form.holds == "times":
        is_time = re.match(r"\d{4}-\d\d-\d\d", text) and given_time(text, "utc") is not None
        return text if is_time else None
    if form.holds == "durations" and re.fullmatch(f"-?({_LENGTH})+", text):
        length = sum(int(count) * _UNITS[unit] for count, unit in re.findall(_LENGTH, text))
        return (
            np.timedelta64(-length if text[0] == "-" else length, "ns") if length < 2**63 else None
        )
    if form.holds == "booleans":
        return TRUTHS.get(text.lower())
    with suppress(ValueError):
        if form.holds == "numbers":
            return float(text) if form.kind == "number" else form.level(text, float(text))
    return None
