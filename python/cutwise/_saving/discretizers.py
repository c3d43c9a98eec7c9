"""A fitted discretizer as a JSON document. docs/file-format.md describes it."""

from collections.abc import Collection, Mapping
from typing import Any, TypeVar, get_args

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GroupKFold, KFold, StratifiedGroupKFold, StratifiedKFold

from cutwise import _parameters as check
from cutwise._binning.binning import Binning, Setup, binning_of, checked_encoding
from cutwise._bins.base import Bins
from cutwise._bins.sets import SET_KINDS
from cutwise._data import times
from cutwise._data.pooling import Pooling
from cutwise._data.schema import Schema
from cutwise._data.times import TIME_TYPES, Clock
from cutwise._discretizers import base
from cutwise._discretizers.base import Discretizer, is_method
from cutwise._discretizers.function import FunctionDiscretizer, UnsavedFunction, name_of
from cutwise._discretizers.fuzzy import FixedSetsDiscretizer
from cutwise._discretizers.multivariate import JointDiscretizer
from cutwise._discretizers.registry import methods
from cutwise._discretizers.table import TableDiscretizer, as_given
from cutwise._saving.bins import read_bins, read_classes, write_bins
from cutwise._saving.fields import DamagedError, Node, write_plain, write_time
from cutwise._sklearn import requested_output
from cutwise._types import ColumnKey, Floats, Label, Spec, Trend, Unseen, WeightType
from cutwise._version import __version__

_Estimator = TypeVar("_Estimator")

FORMAT = "cutwise"
VERSION = 3
HEADER = {"format": FORMAT, "version": VERSION, "written_by": f"cutwise {__version__}"}

FIT_KEYS = ("discretizer", "input", "intercept", "partitions")
_KEYS = (*HEADER, *FIT_KEYS, "output", "n_iter", "setups", "passed")
_INPUT_KEYS = (
    *("columns", "named", "has_target", "target", "weight"),
    *("weighted", "left_out", "withheld"),
)
_SETUP_KEYS = (
    *("columns", "method", "sets", "encode", "missing", "unseen"),
    *("drop_one_bin", "pos_label", "weight_type", "joint"),
)
MAX_DEPTH = 16
_SPLITTERS = {
    splitter.__name__: splitter
    for splitter in (KFold, StratifiedKFold, GroupKFold, StratifiedGroupKFold)
}


def write_discretizer(fitted: Discretizer) -> dict[str, Any]:
    try:
        binning = binning_of(fitted)
    except NotFittedError:
        raise
    except ValueError as error:
        raise DamagedError(str(error)) from None
    document = {
        **HEADER,
        "discretizer": _write_estimator(fitted),
        "output": requested_output(fitted),
        "input": write_schema(binning.schema),
        "n_iter": getattr(fitted, "n_iter_", None),
        "intercept": None if binning.intercept is None else binning.intercept.tolist(),
        **write_setups(binning),
        "partitions": [write_bins(name, bins) for name, bins in binning.partitions.items()],
    }
    kept = base.edited_bins(fitted)
    if unlisted := [n for n, bins in binning.partitions.items() if n in kept and not bins.edits]:
        document["unlisted_edits"] = unlisted
    return document


def write_schema(schema: Schema) -> dict[str, Any]:
    fields = {
        "columns": list(schema.names),
        "named": schema.named,
        "has_target": schema.has_target,
        "target": schema.target,
        "weight": schema.weight,
        "weighted": schema.weighted,
        "left_out": [{"column": name, "reason": reason} for name, reason in schema.left_out],
        "withheld": list(schema.withheld),
    }
    if schema.selected_from:
        fields["selected_from"] = list(schema.selected_from)
    if schema.in_model:
        fields["in_model"] = True
    if schema.pooling is not None:
        fields["pooling"] = {key: list(labels) for key, labels in schema.pooling._asdict().items()}
    if schema.has_times:
        fields["time"] = schema.time
    if schema.dropped:
        fields["dropped"] = list(schema.dropped)
    return fields


def write_setups(binning: Binning) -> dict[str, Any]:
    """Columns whose setups are alike share one entry."""
    entries: dict[str, dict[str, Any]] = {}
    previous = None
    for name, setup in binning.setups.items():
        # In a wide table, most columns have the very setup of the one before.
        if setup is not previous:
            fields, previous = _write_setup(setup), setup
            entry = entries.setdefault(repr(fields), {"columns": [], **fields})
        entry["columns"].append(name)
    return {"setups": list(entries.values()), "passed": list(binning.passed)}


def _write_setup(setup: Setup) -> dict[str, Any]:
    encoding = setup.if_informative or setup.encoding
    return {
        "method": setup.method,
        "sets": setup.sets,
        "encode": encoding.name,
        "missing": encoding.missing,
        "unseen": setup.unseen,
        "drop_one_bin": setup.if_informative is not None,
        "pos_label": _write_value("pos_label", setup.pos_label),
        "weight_type": setup.weight_type,
        "joint": setup.joint,
    }


def read_discretizer(node: Node) -> Discretizer:
    fields = node.members(_KEYS, optional=["unlisted_edits"])
    check_header(fields)
    fitted, schema, partitions, intercept = read_fit(fields)
    setups = read_setups(fields["setups"], schema, partitions)
    _check_parameters(fields["discretizer"].member("parameters"), fitted, setups)
    unbinned = dict.fromkeys(name for name in schema.names if name not in partitions)
    passed = _read_names(fields["passed"], unbinned)
    title = type(fitted).__name__
    binning = Binning(title, schema, partitions, setups, fitted.n_jobs, passed, intercept)
    n_iter = 0 if fields["n_iter"].value is None else fields["n_iter"].integer(0, 10**9)
    read_output(fields["output"], fitted)
    base.hold(fitted, binning, n_iter)
    if "unlisted_edits" in fields:
        edited = _read_names(fields["unlisted_edits"], partitions)
        base.pass_on(fitted, {name: binning.partitions[name] for name in edited})
    return fitted


def check_header(fields: Mapping[str, Node]) -> None:
    fields["format"].choice([FORMAT])
    fields["version"].integer(VERSION, VERSION)
    fields["written_by"].text()


def read_output(node: Node, fitted: Any) -> None:
    if (output := node.choice([None, "default", "pandas", "polars"])) is not None:
        fitted.set_output(transform=output)


def read_fit(fields: dict[str, Node]) -> tuple[Discretizer, Schema, dict[str, Bins], Floats | None]:
    """The estimator, still unfitted, and the schema, the bins and the intercept of its fit."""
    discretizer = _read_estimator(fields["discretizer"])
    listed = [read_bins(node) for node in fields["partitions"].items()]
    partitions = dict(listed)
    schema = read_schema(fields["input"], partitions, is_table=not is_method(discretizer))
    check_order(fields["partitions"], [name for name, _ in listed], schema)
    others = [name for name, bins in listed if bins.kind != "number"]
    if others and not (schema.mixed or type(discretizer) is JointDiscretizer):
        name = others[0]
        raise DamagedError(f"column {name!r} must hold numbers, as only a table has other kinds")
    intercept = _read_intercept(fields["intercept"], list(partitions.values()))
    return discretizer, schema, partitions, intercept


def check_order(node: Node, binned: list[str], schema: Schema) -> None:
    listed = set(binned)
    expected = [name for name in schema.names if name in listed or not schema.mixed]
    if not binned or binned != expected:
        raise DamagedError(
            f"{node.place} must follow input.columns, with one for each binned column"
        )


def read_schema(node: Node, binned: Collection[str], *, is_table: bool) -> Schema:
    optional = ["selected_from", "in_model", "pooling", "time", "dropped"]
    fields = node.members(_INPUT_KEYS, optional=optional)
    names = read_columns(fields["columns"])
    features = dict.fromkeys(names)
    left_out = (entry.members(["column", "reason"]) for entry in fields["left_out"].items())
    withheld = _read_names(fields["withheld"], features)
    fields["withheld"].require(set(withheld).isdisjoint(binned), "columns that are not binned")
    whole: tuple[str, ...] = ()
    if "selected_from" in fields:
        whole = read_columns(fields["selected_from"])
        is_in_order = tuple(name for name in whole if name in features) == names
        fields["selected_from"].require(is_in_order, "names with input.columns in the same order")
    return Schema(
        names,
        fields["named"].flag(),
        mixed=is_table,
        has_target=fields["has_target"].flag(),
        target=read_role(fields["target"], features),
        weight=read_role(fields["weight"], features),
        weighted=fields["weighted"].flag(),
        selected_from=whole,
        in_model="in_model" in fields and fields["in_model"].flag(),
        left_out=tuple((why["column"].choice(features), why["reason"].text()) for why in left_out),
        withheld=withheld,
        pooling=_read_pooling(fields["pooling"]) if "pooling" in fields else None,
        has_times="time" in fields,
        time=_read_time_column(fields["time"], features) if "time" in fields else None,
        dropped=fields["dropped"].texts() if "dropped" in fields else (),
    )


def _read_pooling(node: Node) -> Pooling:
    fields = node.members(Pooling._fields)
    pooling = Pooling(**{key: read_classes(labels) for key, labels in fields.items()})
    node.require(set(pooling.events).isdisjoint(pooling.others), "two lists that share no label")
    return pooling


def _read_time_column(node: Node, features: Collection[str]) -> str | None:
    return None if read_role(node, features) is None else node.text()


def read_columns(node: Node) -> tuple[str, ...]:
    names = node.texts()
    node.require(0 < len(set(names)) == len(names), "distinct names, at least one")
    return names


def _read_names(node: Node, known: Collection[str]) -> tuple[str, ...]:
    return tuple(name.choice(known) for name in node.items())


def read_role(node: Node, features: Collection[str]) -> ColumnKey | None:
    node.require(node.value is None or type(node.value) in (str, int), "a column's name, or null")
    node.require(node.value not in features, "none of input.columns")
    return node.value


def _read_intercept(node: Node, column_bins: list[Bins]) -> Floats | None:
    outcomes = {bins.outcome for bins in column_bins if bins.terms is not None}
    if len(outcomes) > 1:
        raise DamagedError("partitions with terms must all have the same target")
    if node.value is None:
        node.require(not outcomes, "a list, as the partitions have terms")
        return None
    n_classes = len(column_bins[0].classes or ())
    return np.array(node.numbers(n_classes if n_classes > 2 else 1))


def read_setups(
    node: Node, schema: Schema, partitions: Mapping[str, Bins], *, all_joint: bool = False
) -> dict[str, Setup]:
    """``all_joint`` is for a joint model, which also fits terms to the bins of other methods."""
    setups: dict[str, Setup] = {}
    for entry in node.items():
        fields = entry.members(_SETUP_KEYS)
        setup = _read_setup(entry, fields, all_joint)
        names = _read_names(fields["columns"], partitions)
        if not schema.mixed:
            fields["drop_one_bin"].require(setup.if_informative is None, "false, except in a table")
        for name in names:
            fields["columns"].require(name not in setups, "columns that are listed once")
            bins, encode = partitions[name], setup.encoding.name
            sets = None if bins.sets is None else bins.sets.kind
            if not all_joint and bins.kind != "category" and sets not in setup.encoding.sets:
                raise DamagedError(f"the sets of column {name!r} do not fit encode={encode!r}")
            setups[name] = setup
    if lacking := [name for name in partitions if name not in setups]:
        raise DamagedError(f"{node.place} lacks the column {lacking[0]!r}")
    return {name: setups[name] for name in partitions}


def _read_setup(node: Node, fields: Mapping[str, Node], all_joint: bool) -> Setup:
    method, sets = fields["method"].choice(base.CLASSES), fields["sets"].choice([None, *SET_KINDS])
    encode, missing = fields["encode"].text(), fields["missing"].text()
    encoding = node.build(checked_encoding, sets=sets, encode=encode, missing=missing)
    pos_label = _read_value(fields["pos_label"], 0)
    labels = pos_label if isinstance(pos_label, list) else [pos_label]
    are_labels = pos_label is None or all(isinstance(label, Label) for label in labels)
    fields["pos_label"].require(are_labels, "a class label, or null, or a list of labels")
    has_rule = all_joint or method == "joint"
    if not has_rule:
        fields["joint"].require(fields["joint"].value is None, 'null, except for "joint"')
    return Setup(
        method,
        sets,
        encoding,
        pos_label,
        unseen=fields["unseen"].choice(get_args(Unseen)),
        joint=_read_joint_rule(fields["joint"]) if has_rule else None,
        weight_type=fields["weight_type"].choice(get_args(WeightType)),
        if_informative=encoding if fields["drop_one_bin"].flag() else None,
    )


def _read_joint_rule(node: Node) -> Spec:
    """An edit fits the terms again by this rule, and so hands it to the kernels."""
    fields = node.members(["penalty", "limits", "trend"])
    penalty = fields["penalty"].number()
    fields["penalty"].require(0 <= penalty <= 1e100, "from 0 to 1e100")
    readers = {
        "max_bins": lambda limit: limit.integer(1, 2**32),
        "min_weight": lambda limit: limit.integer(0, 2**53),
        "min_share": Node.share,
        "yields": Node.flag,
    }
    limits = fields["limits"].members([], optional=readers)
    return {
        "penalty": penalty,
        "limits": {key: readers[key](limit) for key, limit in limits.items()},
        "trend": fields["trend"].choice([None, *get_args(Trend)]),
    }


def _check_parameters(node: Node, fitted: Discretizer, setups: Mapping[str, Setup]) -> None:
    """Those that are read without a new fit, and those that the setups only repeat."""
    try:
        check.job_count(fitted.n_jobs)
        check.choice("weight_type", base.inherited(fitted, "weight_type"), get_args(WeightType))
    except (TypeError, ValueError) as error:
        raise DamagedError(f"in {node.place}, {error}") from None
    if is_method(fitted):
        for encoding in {setup.encoding for setup in setups.values()}:
            for key, used in ("encode", encoding.name), ("missing", encoding.missing):
                node.member(key).require(getattr(fitted, key) == used, f"{used!r}, as in setups")


# The estimator's class and parameters. Only our own classes can be named.


def discretizer_classes() -> dict[str, type[Discretizer]]:
    named = {name: info.discretizer for name, info in methods().items()}
    unlisted = {"function": FunctionDiscretizer, "fixed-sets": FixedSetsDiscretizer}
    return named | unlisted | {"table": TableDiscretizer}


def _write_estimator(estimator: Discretizer) -> dict[str, Any]:
    names = {known: name for name, known in discretizer_classes().items()}
    if type(estimator) not in names:
        raise TypeError(
            f"only cutwise's own discretizers can be saved, since loading runs no other code, "
            f"got a {type(estimator).__name__}. Use pickle for a class of your own."
        )
    given = estimator.get_params(deep=False)
    if isinstance(estimator, TableDiscretizer):
        # A frozen entry of per_column is written as its cuts. The partitions have the rest.
        given |= as_given(given)
    return {"method": names[type(estimator)], "parameters": write_parameters(given)}


def write_parameters(given: Mapping[str, Any]) -> dict[str, Any]:
    return {name: _write_value(name, value) for name, value in given.items()}


def _write_value(name: str, value: Any) -> Any:
    if value is None:
        return value
    if isinstance(value, TIME_TYPES):
        time, clock = times.read_time(value)
        return {"time": write_time(time), "clock": clock}
    if isinstance(value, str | bool | np.bool_) or (check.is_real(value) and value == value):
        return write_plain(value)
    if type(value) in _SPLITTERS.values():
        settings = {key: _write_value(name, setting) for key, setting in vars(value).items()}
        return {"splitter": type(value).__name__, **settings}
    if isinstance(value, Discretizer):
        return _write_estimator(value)
    if name == "function" and callable(value):
        return {"function": name_of(value)}
    if isinstance(value, Mapping):
        # A list of pairs, because the keys of a JSON object cannot be column positions.
        return {"entries": [_write_value(name, pair) for pair in value.items()]}
    if isinstance(value, bytes) or not hasattr(value, "__len__"):
        raise TypeError(check.refusal(name, "made of numbers, text, lists and dicts", value))
    ordered = sorted(value, key=repr) if isinstance(value, set | frozenset) else value
    return [_write_value(name, entry) for entry in ordered]


def _read_estimator(node: Node, depth: int = 0) -> Discretizer:
    fields, classes = node.members(["method", "parameters"]), discretizer_classes()
    return from_parameters(fields["parameters"], classes[fields["method"].choice(classes)], depth)


def from_parameters(node: Node, estimator_class: type[_Estimator], depth: int = 0) -> _Estimator:
    """An unfitted estimator. Its next fit checks the values."""
    given = {name: _read_value(value, depth) for name, value in node.members().items()}
    try:
        return estimator_class(**given)
    except TypeError as error:
        raise DamagedError(f"{node.place} do not fit {estimator_class.__name__}: {error}") from None


def _read_value(node: Node, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise DamagedError(f"{node.place} is nested more than {MAX_DEPTH} deep")
    if isinstance(node.value, list):
        return [_read_value(entry, depth + 1) for entry in node.items()]
    if not isinstance(node.value, dict):
        return node.value
    if "number" in node.value:
        return node.plain()
    if "function" in node.value:
        return UnsavedFunction(node.members(["function"])["function"].text())
    if "time" in node.value:
        fields = node.members(["time", "clock"])
        return fields["time"].time(fields["clock"].choice(get_args(Clock)))
    if "splitter" in node.value:
        fields = node.members(["splitter", "n_splits", "shuffle", "random_state"])
        splitter = _SPLITTERS[fields.pop("splitter").choice(_SPLITTERS)]
        return node.build(splitter, **{key: field.value for key, field in fields.items()})
    if "entries" not in node.value:
        return _read_estimator(node, depth + 1)
    entries = {}
    for pair in node.members(["entries"])["entries"].items():
        key, value = pair.items(2)
        key.require(type(key.value) in (str, int), "text or an integer")
        entries[key.value] = _read_value(value, depth + 1)
    return entries
