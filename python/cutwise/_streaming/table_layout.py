"""How a TableDiscretizer reads the parts of a mixed table."""

from typing import TYPE_CHECKING, Any, NamedTuple

from cutwise._analysis.samples import column_of
from cutwise._data.table import Table, as_frame
from cutwise._parameters import is_integer
from cutwise._streaming.fitting import Group
from cutwise._table import frames

if TYPE_CHECKING:
    from cutwise._methods.base import Fitted


def resolve_roles(frame: Any, y: Any, sample_weight: Any) -> tuple[tuple[Any, Any], Any, Any]:
    """The labels of the columns that ``y`` and ``sample_weight`` name, and the values of both."""
    is_label = isinstance(y, str) or (is_integer(y) and frame is not None)
    target = (str(y) if isinstance(y, str) else int(y)) if is_label else None
    weight = str(sample_weight) if isinstance(sample_weight, str) else None
    if target is not None:
        y = column_of(frame, target).to_native()
    if weight is not None:
        sample_weight = column_of(frame, weight).to_native()
    return (target, weight), y, sample_weight


class SomeColumns(NamedTuple):
    # The label of each feature, by name.
    labels: dict[str, Any]
    numeric: list[bool]
    has_target: bool
    roles: tuple[Any, Any]
    binned: list[str]

    @classmethod
    def of(cls, estimator: Any, X: Any, y: Any, sample_weight: Any) -> "SomeColumns":
        frame = as_frame(X)
        roles = resolve_roles(frame, y, sample_weight)[0]
        given = frames.Input(X, frame, roles)
        if not given.labels:
            raise ValueError("X has 0 feature(s) while a minimum of 1 is required.")
        labels = dict(zip(frames.names_of(given.labels), given.labels, strict=True))
        layout = cls(labels, given.numeric(), y is not None, roles, [])
        return layout._replace(binned=[n for names, _ in layout.groups(estimator) for n in names])

    @property
    def named(self) -> bool:
        return all(isinstance(label, str) for label in self.labels.values())

    def with_roles(self, target: Any, weight: Any) -> "SomeColumns":
        return self._replace(roles=(target, weight))

    def read(self, X: Any, y: Any, sample_weight: Any) -> tuple[Table, Any, Any]:
        frame = as_frame(X)
        given = frames.Input(X, frame, self.roles)
        own = dict(zip(self.labels, given.labels, strict=True))
        table = Table(self.binned, [given.read(own[name], name) for name in self.binned])
        return table, *resolve_roles(frame, y, sample_weight)[1:]

    def check(self, estimator: Any, X: Any) -> None:
        given = frames.Input(X, as_frame(X), self.roles)
        given.check_against(estimator)
        # Whether a column is binned must not depend on which part came first.
        for names, _ in self._replace(numeric=self._ever_numeric(given)).groups(estimator):
            if late := [name for name in names if name not in self.binned]:
                raise ValueError(
                    f"column {late[0]!r} would be binned now, but was not in the first part. Give "
                    "it a numeric type in every part, or list the columns to bin in columns."
                )

    def _ever_numeric(self, given: frames.Input) -> list[bool]:
        return [first or now for first, now in zip(self.numeric, given.numeric(), strict=True)]

    def groups(self, estimator: Any) -> list[Group]:
        return estimator._plan_groups(
            list(self.labels),
            self.numeric,
            has_target=self.has_target,
            named=self.named,
            roles=self.roles,
        )

    def store(self, estimator: Any, X: Any, fitted: "Fitted") -> None:
        estimator._adopt(
            list(self.labels),
            fitted.partitions,
            has_target=self.has_target,
            named=self.named,
            target=self.roles[0],
            weight=self.roles[1],
        )
