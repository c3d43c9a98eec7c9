"""A fitted discretizer as a JSON document. docs/file-format.md describes it."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError

from cutwise import _parameters as check
from cutwise._binning.binning import binning_of
from cutwise._data.schema import Schema
from cutwise._discretizers.base import (
    Discretizer,
    binning_by_parameters,
    hold,
    is_method,
    pass_on,
    traits_of,
)
from cutwise._saving import parameters, partitions
from cutwise._saving.fields import DamagedError, Node
from cutwise._saving.old import visibly_edited
from cutwise._sklearn import own_output
from cutwise._types import ColumnKey
from cutwise._version import __version__

FORMAT = "cutwise"
VERSION = 3

_KEYS = (
    "format",
    "version",
    "written_by",
    "discretizer",
    "output",
    "input",
    "n_iter",
    "partitions",
)
_TABLE_KEYS = ("has_target", "target", "weight")


def to_document(fitted: Discretizer) -> dict[str, Any]:
    try:
        schema = binning_of(fitted).schema
    except NotFittedError:
        raise
    except ValueError as error:
        raise DamagedError(str(error)) from None
    given = {"columns": list(schema.names), "named": schema.named, "weighted": schema.weighted}
    given["left_out"] = [{"column": name, "reason": reason} for name, reason in schema.left_out]
    given["withheld"] = list(schema.withheld)
    given |= {key: getattr(schema, key) for key in _TABLE_KEYS}
    if schema.selected_from:
        given["selected_from"] = list(schema.selected_from)
    intercept = fitted.binning_.intercept
    return {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"cutwise {__version__}",
        "discretizer": parameters.write_estimator(fitted),
        "output": own_output(fitted),
        "input": given,
        "n_iter": getattr(fitted, "n_iter_", None),
        "intercept": None if intercept is None else intercept.tolist(),
        "partitions": [partitions.write_partition(*item) for item in fitted.partitions_.items()],
    }


def from_document(document: dict[str, Any]) -> Discretizer:
    is_later = document.get("version") != 1
    fields = Node(document).members([*_KEYS, *["intercept"] * is_later])
    version = fields["version"].integer(1, VERSION)
    fields["written_by"].text()
    fitted = parameters.read_estimator(fields["discretizer"])
    is_table = not is_method(fitted)
    keys = ["columns", "named", *(_TABLE_KEYS if is_table else ())]
    if version > 2:
        keys += ["weighted", "left_out", "withheld"]
    given = fields["input"].members(keys, optional=["selected_from", *_TABLE_KEYS] * is_later)
    names, named = [item.text() for item in given["columns"].items()], given["named"].flag()
    given["columns"].require(0 < len(set(names)) == len(names), "distinct names, at least one")

    listed = [partitions.read_partition(item, version) for item in fields["partitions"].items()]
    found = dict(listed)
    expected = [name for name in names if name in found or not is_table]
    if not listed or [name for name, _ in listed] != expected:
        raise DamagedError("partitions must follow input.columns, with one for each binned column")
    schema = Schema(tuple(names), named)
    if set(_TABLE_KEYS) <= given.keys():
        target, weight = (read_role(given[key], names) for key in ("target", "weight"))
        schema = Schema(tuple(names), named, is_table, given["has_target"].flag(), target, weight)
    if "selected_from" in given:
        schema = replace(schema, selected_from=_selected_from(given["selected_from"], names))
    if version > 2:
        left_out = _left_out(given["left_out"], names)
        withheld = tuple(item.choice(names) for item in given["withheld"].items())
        given["withheld"].require(not found.keys() & set(withheld), "columns that are not binned")
        weighted = given["weighted"].flag()
        schema = replace(schema, weighted=weighted, left_out=left_out, withheld=withheld)
    intercept = None
    if is_later and fields["intercept"].value is not None:
        n_classes = len(listed[0][1].classes or ())
        intercept = np.array(fields["intercept"].numbers(n_classes if n_classes > 2 else 1))
    if intercept is None and any(own.terms is not None for own in found.values()):
        raise DamagedError("intercept must be a list, as the partitions have terms")
    if len({(own.continuous, own.classes) for own in found.values() if own.terms is not None}) > 1:
        raise DamagedError("partitions with terms must all have the same target")
    n_iter = 0 if fields["n_iter"].value is None else fields["n_iter"].integer(0, 10**9)
    if (output := fields["output"].choice([None, "default", "pandas", "polars"])) is not None:
        fitted.set_output(transform=output)
    # These are the parameters that `transform` reads. A new fit checks the others.
    try:
        check.job_count(fitted.n_jobs)
        binning = binning_by_parameters(fitted, schema, found, intercept)
        hold(fitted, binning, n_iter)
    except (TypeError, ValueError) as error:
        raise DamagedError(f"in discretizer.parameters, {error}") from None
    for name, partition in found.items():
        encoding = binning.setups[name].encoding
        if partition.kind != "number" and not (is_table or traits_of(fitted).is_joint):
            raise DamagedError(
                f"column {name!r} must hold numbers, as only a table has other kinds"
            )
        if (
            partition.kind != "category"
            and (partition.sets and partition.sets.kind) not in encoding.sets
        ):
            raise DamagedError(f"the sets of column {name!r} do not fit encode={encoding.name!r}")
    if version == 1:
        pass_on(fitted, visibly_edited(found))
    return fitted


def _selected_from(node: Node, kept: list[str]) -> tuple[str, ...]:
    names = tuple(item.text() for item in node.items())
    is_whole = len(set(names)) == len(names) and [*filter(set(kept).__contains__, names)] == kept
    node.require(is_whole, "distinct names, with input.columns among them in the same order")
    return names


def _left_out(node: Node, names: list[str]) -> tuple[tuple[str, str], ...]:
    listed = (item.members(["column", "reason"]) for item in node.items())
    return tuple((entry["column"].choice(names), entry["reason"].text()) for entry in listed)


def read_role(node: Node, features: list[str]) -> ColumnKey | None:
    node.require(node.value is None or type(node.value) in (str, int), "a column's name, or null")
    node.require(node.value not in features, "none of input.columns")
    return node.value
