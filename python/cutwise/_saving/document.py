"""A fitted discretizer as a JSON document. docs/file-format.md describes it."""

from typing import Any

import numpy as np

import cutwise
from cutwise import _parameters as check
from cutwise._analysis.fitted import ColumnKey, FittedColumns
from cutwise._partition.sets import CauchySets
from cutwise._saving.fields import DamagedError, Node
from cutwise._saving.parameters import read_estimator, write_estimator
from cutwise._saving.partitions import read_partition, write_partition
from cutwise._table.discretizer import TableDiscretizer

FORMAT = "cutwise"
VERSION = 1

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


def to_document(fitted: FittedColumns) -> dict[str, Any]:
    given = {"columns": fitted._feature_names(), "named": hasattr(fitted, "feature_names_in_")}
    if isinstance(fitted, TableDiscretizer):
        given |= {key: getattr(fitted._layout, key) for key in _TABLE_KEYS}
    # scikit-learn offers no public way to read back what `set_output` was given.
    output = getattr(fitted, "_sklearn_output_config", {}).get("transform")
    return {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"cutwise {cutwise.__version__}",
        "discretizer": write_estimator(fitted),
        "output": output,
        "input": given,
        "n_iter": getattr(fitted, "n_iter_", None),
        "partitions": [write_partition(*item) for item in fitted.partitions_.items()],
    }


def from_document(document: dict[str, Any]) -> Any:
    fields = Node(document).members(_KEYS)
    fields["version"].integer(1, VERSION)
    fields["written_by"].text()
    fitted = read_estimator(fields["discretizer"])
    is_table = isinstance(fitted, TableDiscretizer)
    given = fields["input"].members(["columns", "named", *(_TABLE_KEYS if is_table else ())])
    names, named = [item.text() for item in given["columns"].items()], given["named"].flag()
    given["columns"].require(0 < len(set(names)) == len(names), "distinct names, at least one")

    listed = [read_partition(item) for item in fields["partitions"].items()]
    partitions = dict(listed)
    expected = [name for name in names if name in partitions or not is_table]
    if not listed or [name for name, _ in listed] != expected:
        raise DamagedError("partitions must follow input.columns, with one for each binned column")
    if is_table:
        target, weight = (_role(given[key], names) for key in ("target", "weight"))
        has_target = given["has_target"].flag()
        fitted._adopt(
            names, partitions, has_target=has_target, named=named, target=target, weight=weight
        )
    else:
        fitted.partitions_, fitted.n_features_in_ = partitions, len(names)
        if named:
            fitted.feature_names_in_ = np.array(names, dtype=object)
    if fields["n_iter"].value is not None:
        fitted.n_iter_ = fields["n_iter"].integer(0, 10**9)
    if (output := fields["output"].choice([None, "default", "pandas", "polars"])) is not None:
        fitted.set_output(transform=output)
    _check_parameters(fitted)
    return fitted


def _role(node: Node, features: list[str]) -> ColumnKey | None:
    node.require(node.value is None or type(node.value) in (str, int), "a column's name, or null")
    node.require(node.value not in features, "none of input.columns")
    return node.value


def _check_parameters(fitted: Any) -> None:
    """Those that `transform` reads. The others matter only to a new fit, which checks them."""
    try:
        check.job_count(fitted.n_jobs)
        encodings = fitted._column_encodings()
    except (TypeError, ValueError) as error:
        raise DamagedError(f"in discretizer.parameters, {error}") from None
    for name, partition in fitted.partitions_.items():
        kind, sets = encodings[name].kind, partition.sets
        if (
            (kind == "mu" and not isinstance(sets, CauchySets))
            or (kind == "membership" and sets is None)
            or (kind in ("onehot", "onehot-dense", "woe") and sets is not None)
        ):
            raise DamagedError(f"the sets of column {name!r} do not fit encode={kind!r}")
