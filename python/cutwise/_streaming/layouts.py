"""Which columns of a part an estimator fits, and where the result goes."""

from typing import TYPE_CHECKING, Any, NamedTuple, Protocol

from cutwise._data.table import Table, read_table
from cutwise._sklearn import check_columns
from cutwise._streaming.fitting import Group

if TYPE_CHECKING:
    from cutwise._methods.base import Fitted


class Layout(Protocol):
    """Settled by the first part. It is small and holds no rows, so it travels to workers."""

    def with_roles(self, target: Any, weight: Any) -> "Layout":
        """Records the columns that held the target and the weights, if the estimator does."""

    def read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Any, Any]:
        """The columns to fit, the target and the weights of one part."""

    def check(self, estimator: Any, X: Any) -> None:
        """Refuses a later part whose columns differ."""

    def groups(self, estimator: Any) -> list[Group]: ...

    def store(self, estimator: Any, X: Any, fitted: "Fitted") -> None:
        """Makes the estimator fitted. ``X`` is None unless it is the first part."""


class AllColumns(NamedTuple):
    """The layout of a discretizer of one method."""

    names: list[str]

    def with_roles(self, target: Any, weight: Any) -> Layout:
        return self

    def read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Any, Any]:
        return Table(self.names, read_table(X).columns), y, sample_weight

    def check(self, estimator: Any, X: Any) -> None:
        check_columns(estimator, X, reset=False)

    def groups(self, estimator: Any) -> list[Group]:
        return [(self.names, estimator)]

    def store(self, estimator: Any, X: Any, fitted: "Fitted") -> None:
        if X is not None:
            check_columns(estimator, X, reset=True)
        estimator._store(fitted)
