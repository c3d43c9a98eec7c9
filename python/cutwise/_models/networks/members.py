"""Which columns of a table get a member of the committee, and what each member is given."""

import reprlib
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cutwise import _parameters as check
from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.rule_base import degree_encoding, read_outputs
from cutwise._data.table import Input, as_frame, as_matrix
from cutwise._discretizers.base import Discretizer, encodes_target, inherited, plan_of
from cutwise._fitting.folds import cross_fitted
from cutwise._models.discretizing import is_weighable, positions_in
from cutwise._sources.memory import RowsInMemory
from cutwise._types import Floats


def excluded_columns(exclude: Any, names: list[str]) -> list[int]:
    """The positions of the columns that get no member."""
    excluded = set()
    for column in [] if exclude is None else check.one_or_many(exclude):
        if isinstance(column, str) and column in names:
            column = names.index(column)
        if not (check.is_integer(column) and 0 <= column < len(names)):
            raise ValueError(
                f"exclude names the column {reprlib.repr(column)}, but the columns are "
                f"{reprlib.repr(names)}, or their positions from 0 to {len(names) - 1}"
            )
        excluded.add(int(column))
    if names and len(excluded) == len(names):
        raise ValueError("exclude names every column, but the committee needs at least one")
    return sorted(excluded)


def with_blanks(X: Any, excluded: list[int]) -> Any:
    """Zeros stand in for these columns, which may hold text, so the others keep their place."""
    if not excluded:
        return X
    if (frame := as_frame(X)) is None:
        array = as_matrix(X).copy()
        array[:, excluded] = 0
        return array
    return frame.with_columns(nw.lit(0.0).alias(frame.columns[at]) for at in excluded).to_native()


def with_withheld(X: Any, names: list[str], withheld: Collection[str]) -> Any:
    """Rows to predict for may lack the target and weights that were among the training columns."""
    if not withheld or (frame := as_frame(X)) is None:
        return X
    absent = [name for name in withheld if name not in frame.columns]
    if not absent or [name for name in names if name not in absent] != frame.columns:
        return X
    return frame.with_columns(nw.lit(0.0).alias(name) for name in absent).select(names).to_native()


def binned_columns(discretizer: Discretizer, given: Input) -> dict[int, str]:
    """The name of each binned column, by its position in the table."""
    binning = binning_of(discretizer)
    positions = positions_in(given, binning.schema)
    return {positions[name]: name for name in binning.partitions if name in positions}


def member_inputs(discretizer: Discretizer) -> Binning:
    """The discretizer's binning, in encodings that a network can weigh."""
    binning, setups = binning_of(discretizer), {}
    for name, setup in binning.setups.items():
        encoding = degree_encoding(binning.partitions[name], setup.encoding.missing)
        if is_weighable(setup.encoding.name):
            encoding = replace(setup.encoding, missing=encoding.missing)
        setups[name] = setup._replace(encoding=encoding)
    return replace(binning, setups=setups)


def member_blocks(discretizer: Discretizer, X: Any, columns: Collection[int]) -> dict[int, Floats]:
    """The discretizer's output for each of these input columns."""
    given = Input(X)
    names = {at: name for at, name in binned_columns(discretizer, given).items() if at in columns}
    outputs = read_outputs(member_inputs(discretizer), given, {*names.values()})
    return {at: np.array(outputs[name], dtype=float).T for at, name in names.items()}


def cross_fitted_blocks(
    discretizer: Discretizer, X: Any, y: Any, weights: Any = None
) -> dict[int, Floats]:
    """What replaces the blocks that encode the target, for the rows that it was just fitted on."""
    if not encodes_target(discretizer):
        return {}
    given, binning = Input(X), member_inputs(discretizer)
    plan, cv = plan_of(discretizer, binning.schema), inherited(discretizer, "cv")
    positions = positions_in(given, binning.schema)
    outputs = cross_fitted(plan, binning, cv, RowsInMemory(X).with_roles(y, weights))
    return {positions[name]: block for name, block in outputs.items()}
