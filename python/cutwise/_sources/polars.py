"""A Polars LazyFrame as a source. Each pass runs its query once, and takes the rows in batches."""

import re
import sys
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from cutwise._data.columns import as_array
from cutwise._data.schema import Schema, copies_of
from cutwise._data.table import Input
from cutwise._data.target import Reading
from cutwise._parameters import is_real
from cutwise._sources.base import Part, PartTransform, Source, rows_per_part
from cutwise._types import Kind

# The words of a query plan for the steps that keep the order of the rows, and for their details.
_IN_ORDER = re.compile(
    "DF|SELECT|WITH_COLUMNS|FILTER|SLICE|RENAME|UNNEST|EXPLODE|UNION|HCONCAT|CACHE|OPAQUE_PYTHON|"
    "FROM|PLAN|END|PROJECT|SELECTION|ESTIMATED|ROW_INDEX"
)
_FIRST_ROWS = 1000


def require_streaming(frame: Any) -> None:
    if not hasattr(frame, "collect_batches"):
        raise TypeError(
            "reading a LazyFrame needs Polars 1.34 or later. Collect it first, or upgrade."
        )


class LazyFrameRows(Source):
    is_mappable = True
    keeps_codes = True

    @staticmethod
    def accepts(X: Any) -> bool:
        return isinstance(X, getattr(sys.modules.get("polars"), "LazyFrame", ()))

    def __init__(self, frame: Any) -> None:
        super().__init__(Input(frame.clear().collect()))
        self._frame, self._polars = frame, sys.modules["polars"]
        # Those of the target and the weights that are in memory, with a value for each row.
        self._values: dict[str, Any] = {}

    def set_roles(self, y: Any, weights: Any) -> None:
        self.y, self.weights = self._in_head("y", y), self._in_head("sample_weight", weights)
        if not self._values:
            return
        require_streaming(self._frame)
        if not _keeps_order(self._frame):
            role = next(iter(self._values))
            raise ValueError(
                f"{role} is in memory, but Polars promises no order for the rows of this "
                "LazyFrame, as after a join, group_by, unique or sort, so they cannot be paired. "
                f"Make {role} a column of the query, and pass its name."
            )
        self.n_passes += 1
        n_rows = self._frame.select(self._polars.len()).collect(engine="streaming").item()
        for role, values in self._values.items():
            if len(values) != n_rows:
                raise ValueError(f"{role} has {len(values)} rows, but X has {n_rows}")

    def _in_head(self, role: str, given: Any) -> Any:
        """None, a name, one weight for all rows, or values without their rows."""
        if given is None or (role == "sample_weight" and is_real(given)):
            return given
        if self.accepts(given) or isinstance(given, str) or not hasattr(given, "__len__"):
            self.require_column(role, given, "values in memory or the name of ")
            return given
        values = nw.from_native(given, pass_through=True, allow_series=True)
        is_sliceable = isinstance(values, nw.Series | nw.DataFrame)
        self._values[role] = values if is_sliceable else as_array(given, role)
        no_rows = self._slice(role, 0, 0)
        # Without rows, a Polars series would equal any column of its name.
        return np.empty(0) if type(no_rows).__module__.startswith("polars") else no_rows

    def _slice(self, role: str, start: int, end: int | None) -> Any:
        return nw.to_native(self._values[role][start:end], pass_through=True)

    def mixed_schema(self) -> Schema:
        schema = super().mixed_schema()
        for parameter, role in ("sample_weight", "weight"), ("y", "target"):
            if parameter in self._values:
                for name in self._copies_of(parameter):
                    if name in schema.positions:
                        schema = schema.withholding(name, role)
        return schema

    def _copies_of(self, role: str) -> Iterator[str]:
        """The columns that equal these values. Only one that starts as they do is read whole."""
        first = np.ravel(self._slice(role, 0, _FIRST_ROWS)).tolist()
        for position, start in enumerate(self._frame.head(_FIRST_ROWS).collect()):
            if start.to_list() == first:
                require_streaming(self._frame)
                column = self._frame.select(self._polars.nth(position)).collect(engine="streaming")
                if copies_of(Input(column), self._slice(role, 0, None), None):
                    yield start.name

    def parts(self, kinds: Mapping[str, Kind], reading: Reading) -> Iterator[Part]:
        require_streaming(self._frame)
        columns, start = self.columns(kinds), 0
        # By position, since Polars reads some names as patterns.
        positions = [self.head.labels.index(label) for label in columns.needed]
        needed = self._frame.select(self._polars.nth(positions))
        size = rows_per_part(len(positions))
        for batch in needed.collect_batches(chunk_size=size, engine="streaming"):
            end = start + len(batch)
            roles = {"y": self.y, "sample_weight": self.weights}
            roles |= {role: self._slice(role, start, end) for role in self._values}
            yield columns.read(batch, roles["y"], roles["sample_weight"])
            start = end

    def mapped(self, transform: PartTransform) -> Any:
        is_table = hasattr(transform(self.head.native, "default"), "columns")
        of_part = partial(transform, output="default" if is_table else "polars")
        # A filter or a selection of the output says nothing of the input.
        return self._frame.map_batches(
            of_part,
            schema=of_part(self.head.native).schema,
            streamable=True,
            predicate_pushdown=False,
            projection_pushdown=False,
            slice_pushdown=True,
        )


def _keeps_order(frame: Any) -> bool:
    """Whether every run gives the rows in one order. A step that is not known here may not."""
    plan = re.sub(r'"[^"]*"', "", frame.explain(optimized=False))
    if re.search(r"maintain_order: false|\.(unique|shuffle|sample\w*|value_counts)\(", plan):
        return False
    steps = re.findall(r"^ *([A-Z_]{2,})\b(.*)", plan, re.MULTILINE)
    return all(_IN_ORDER.fullmatch(step) or "maintain_order: true" in rest for step, rest in steps)
