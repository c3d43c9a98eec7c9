"""From the flags of ``fit`` to a discretizer."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Annotated, Any

from cutwise._cli.names import find_name
from cutwise._cli.options import method_flag as shared
from cutwise._cli.options import parameter_flag as own
from cutwise._methods.base import Discretizer
from cutwise._methods.registry import make_discretizer, methods

ENCODE_HELP = "ordinal, label, onehot or woe; for fuzzy sets membership, mu, ordinal or label."


@dataclass(frozen=True)
class MethodOptions:
    method: Annotated[
        str | None,
        shared(
            "See 'cutwise methods'. By default mdlp, or without a target frequency.",
            "--method",
            "-m",
        ),
    ] = None
    n_bins: Annotated[
        int | None,
        shared("The number of bins or sets, for unsupervised methods.", "--n-bins", "--bins"),
    ] = None
    max_bins: Annotated[int | None, shared("The most bins, for supervised methods.")] = None
    min_bin_size: Annotated[
        float | None,
        shared("The least bin, for supervised methods: a share below 1, or a number of rows."),
    ] = None
    special: Annotated[
        list[str] | None,
        shared("Sentinel values: -999,-1 for all columns, or income=-1 for one. Repeatable."),
    ] = None
    missing: Annotated[
        str | None, shared("bin (the default), propagate or error: what a missing value gives.")
    ] = None
    encode: Annotated[str | None, shared(f"What apply and export give: {ENCODE_HELP}")] = None
    pos_label: Annotated[
        str | None, shared("The event, of two classes. By default the later in order.")
    ] = None
    trim: Annotated[float | None, own("width: the share left out of the range at each end.")] = None
    count: Annotated[str | None, own("frequency: balance the rows or the distinct values.")] = None
    cuts: Annotated[
        list[str] | None, own("fixed: 18,65 for all columns, or age=18,65 for one. Repeatable.")
    ] = None
    closed: Annotated[str | None, own("fixed: left or right, the end that holds its cut.")] = None
    criterion: Annotated[str | None, own("mdlp: fayyad-irani or kononenko.")] = None
    p: Annotated[int | None, own("gini: the stopping parameter.", "--p")] = None
    alpha: Annotated[float | None, own("chimerge, chisplit: the significance level.")] = None
    min_expected: Annotated[float | None, own("chimerge: the least expected count.")] = None
    trend: Annotated[str | None, own("monotonic: auto, ascending, descending, peak or valley.")] = (
        None
    )
    shoulders: Annotated[
        bool | None,
        own("mufcm, fcm: treat a value beyond an outer centre as that centre.", "--shoulders"),
    ] = None
    tol: Annotated[float | None, own("mufcm, fcm: the tolerance that ends the iteration.")] = None
    max_iter: Annotated[int | None, own("mufcm, fcm: the most iterations.")] = None
    m: Annotated[float | None, own("fcm: the fuzzifier.", "--m")] = None
    discretizer: Annotated[
        str | None, own("fuzzy-cut: the crisp method, which takes its own flags.")
    ] = None
    overlap: Annotated[str | None, own("fuzzy-cut: width, deviation, coverage or entropy.")] = None


def build_discretizer(
    options: MethodOptions, binned: Sequence[str], has_target: bool
) -> Discretizer:
    """Without ``pos_label``, whose type is known only once the classes are."""
    given = {key: value for key, value in asdict(options).items() if value is not None}
    given.pop("pos_label", None)
    default = "fixed" if "cuts" in given else "mdlp" if has_target else "frequency"
    name = given.pop("method", default)
    for key in given.keys() & {"special", "cuts"}:
        given[key] = _lists_by_column(_flag(key), given[key], binned)
    if (size := given.get("min_bin_size", 0.0)) >= 1 and size.is_integer():
        given["min_bin_size"] = int(size)
    taken = _parameters_of(name, "--method")
    if "discretizer" in taken:
        crisp = {key: given.pop(key) for key in given.keys() - taken}
        given["discretizer"] = _make(given.get("discretizer", "mdlp"), crisp, "--discretizer")
    discretizer = _make(name, given, "--method")
    if not has_target and (discretizer._is_supervised() or options.encode == "woe"):
        who = f"method {name!r}" if discretizer._is_supervised() else "--encode woe"
        raise ValueError(f"{who} needs class labels. Name their column with --target.")
    return discretizer


def find_label(typed: str, classes: tuple[Any, ...] | None) -> Any:
    for label in classes or ():
        if typed in (str(label), str(label).removesuffix(".0")):
            return label
    spelt = [label for label in classes or () if str(label).casefold() == typed.casefold()]
    if len(spelt) != 1:
        raise ValueError(
            f"--pos-label {typed!r} is not among the classes {list(classes or ())[:12]}"
        )
    return spelt[0]


def own_flags(name: str) -> list[str]:
    common = set.intersection(*(set(_parameters_of(other, "--method")) for other in methods()))
    return [_flag(key) for key in _parameters_of(name, "--method") if key not in common]


def _flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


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


def _lists_by_column(flag: str, entries: Sequence[str], binned: Sequence[str]) -> Any:
    """Common special values add to a column's own, but its own cuts replace the common ones."""
    common: list[float] = []
    by_column: dict[str, list[float]] = {}
    for entry in entries:
        typed, _, listed = entry.rpartition("=")
        try:
            numbers = [float(number) for number in listed.split(",")] if listed else []
        except ValueError:
            raise ValueError(
                f"{flag} takes numbers with commas between, such as 1,2.5 or age=1,2.5, "
                f"got {entry!r}"
            ) from None
        name = typed and find_name(typed, binned, f"{flag} column")
        (by_column.setdefault(name, []) if name else common).extend(numbers)
    if not by_column:
        return common
    if flag == "--special":
        return {name: [*dict.fromkeys(common + by_column.get(name, []))] for name in binned}
    if not common and (lacking := [name for name in binned if name not in by_column]):
        raise ValueError(
            f"--cuts has none for column {lacking[0]!r}. Give some, or choose with --columns."
        )
    return {name: by_column.get(name, common) for name in binned}
