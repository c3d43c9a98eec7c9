"""What reports, edits, files and exports may ask of any fitted discretizer."""

import reprlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self, cast

from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from cutwise import _parameters as check
from cutwise._output.layout import Encoding
from cutwise._partition.partition import Partition

if TYPE_CHECKING:
    from cutwise._methods.base import Discretizer

ColumnKey = str | int


class FittedColumns:
    """The defaults are those of a discretizer that bins every column by one method."""

    partitions_: dict[str, Partition]

    # What a fit leaves beside the partitions. A fit in parts leaves more, which edits drop.
    _fitted_attributes = ("n_features_in_", "feature_names_in_", "n_iter_", "_layout")

    def _feature_names(self) -> list[str]:
        """The input columns, binned or not."""
        return list(self.partitions_)

    def _role_columns(self) -> tuple[ColumnKey | None, ColumnKey | None]:
        """The columns that held the target and the weights, if the fit named them."""
        return None, None

    def _check_order(self, labels: Sequence[Any]) -> None:
        """Refuses a frame's numbered columns if they show that positions would mislead."""

    def _column_discretizers(self) -> Mapping[str, "Discretizer"]:
        """The estimator whose parameters apply to each binned column."""
        return dict.fromkeys(self.partitions_, cast("Discretizer", self))

    def _column_encodings(self) -> dict[str, Encoding]:
        return {name: own._encoding() for name, own in self._column_discretizers().items()}

    def _column_name(self, column: ColumnKey | None) -> str:
        """A binned column, by name or position. If there is only one, it need not be given."""
        check_is_fitted(self)
        binned = list(self.partitions_)
        if column is None and len(binned) == 1:
            return binned[0]
        name = find_column(column, self._feature_names(), hasattr(self, "feature_names_in_"))
        if name not in self.partitions_:
            wanted = f"one of the binned columns {list_names(binned)}"
            raise ValueError(check.refusal("column", wanted, column))
        return str(name)

    def _with_partitions(self, changed: Mapping[str, Partition]) -> Self:
        edited = clone(self)
        for name in self._fitted_attributes:
            if hasattr(self, name):
                setattr(edited, name, getattr(self, name))
        edited.partitions_ = {**self.partitions_, **changed}
        return edited


def find_column(key: Any, names: list[str], named: bool) -> str | None:
    """An integer is a position or, where columns are numbered, the column's number."""
    if check.is_integer(key) and named:
        return names[key] if 0 <= key < len(names) else None
    name = f"x{key}" if check.is_integer(key) else key
    return str(name) if isinstance(name, str) and name in names else None


def list_names(names: list[Any]) -> str:
    shortener = reprlib.Repr()
    shortener.maxlist, shortener.maxstring = 30, 80
    return shortener.repr(names)


def as_fitted(fitted: Any) -> FittedColumns:
    if not isinstance(fitted, FittedColumns):
        raise TypeError(
            f"expected a fitted cutwise discretizer, got a {type(fitted).__name__}. "
            'From a pipeline, pass the step: pipeline["name"].'
        )
    check_is_fitted(fitted)
    return fitted
