"""What a method defines, and how an estimator's parameters become the plan of a fit."""

from collections.abc import Mapping, Sequence
from itertools import chain, compress, count, pairwise
from operator import is_not
from typing import Any, ClassVar, get_args

from cutwise import _parameters as check
from cutwise._binning.binning import Setup, checked_encoding
from cutwise._data.schema import Schema
from cutwise._data.table import Input
from cutwise._discretizers.special import checked_special
from cutwise._fitting.plan import Group, Plan, Recipe, Takes
from cutwise._types import Encode, Kind, Missing, Spec, TargetType, WeightType

_WEIGHT_TYPES = get_args(WeightType)


def is_unset(parameter: str, value: Any) -> bool:
    """Whether a shared parameter is left to an inner discretizer. ``cv=None`` is a choice."""
    return check.is_auto(value) or (value is None and parameter != "cv")


class Planning:
    # The method's name in the kernels and in the registry.
    _method: ClassVar[str]
    # The kind of fuzzy sets that it gives, if any.
    _sets: ClassVar[str | None] = None
    # Whether it takes mixed tables, rather than binning every column by one method.
    _is_table: ClassVar[bool] = False
    # Whether it bins all columns, of any kind, for one model.
    _is_joint: ClassVar[bool] = False

    encode: Encode | None
    missing: Missing
    n_jobs: int | None

    # What a method defines.

    def _parameters(self) -> Spec:
        """The method's own parameters, checked."""
        return {}

    def _specs(self, kinds: Mapping[str, Kind]) -> list[Spec]:
        """What the kernels run on each column."""
        return [{"method": self._method, **self._parameters()}] * len(kinds)

    def _is_supervised(self) -> bool:
        return False

    def _takes(self) -> Takes:
        """The kinds of target that it can be fitted with."""
        return "either"

    def _reads_size(self) -> bool:
        """Whether the scale of the weights would move a cut."""
        return self._is_supervised()

    def _inherited(self, parameter: str) -> Any:
        """A shared parameter, which a method may take from an inner discretizer."""
        return getattr(self, parameter)

    # From those to a plan.

    def _read_schema(self, given: Input, y: Any, sample_weight: Any) -> Schema:
        return Schema.of_numbers(given, y, sample_weight)

    def _setup(self) -> Setup:
        if not hasattr(self, "_method"):
            raise TypeError("Discretizer is only a base. Use a class from cutwise.methods().")
        encoding = checked_encoding(self._sets, self.encode, self.missing)
        weights: Any = check.choice("weight_type", self._inherited("weight_type"), _WEIGHT_TYPES)
        pos_label = self._inherited("pos_label")
        return Setup(self._method, self._sets, encoding, pos_label, weight_type=weights)

    def _setups_of(self, names: Sequence[str]) -> list[Setup]:
        return [self._setup()] * len(names)

    def _groups(self, kinds: Mapping[str, Kind]) -> list[Group]:
        setups, specs = self._setups_of(list(kinds)), self._specs(kinds)
        target_type = check.choice(
            "target_type", self._inherited("target_type"), get_args(TargetType)
        )
        takes = "classes" if setups[0].encoding.needs == "events" else self._takes()
        if takes != self._takes() != "either":
            raise ValueError(
                f'encode="woe" needs two classes, which {type(self).__name__} does not take'
            )
        shared = self._is_supervised(), takes, target_type, self._reads_size()
        special = check.per_column("special", self._inherited("special"), list(kinds))
        columns: tuple[list[Any], ...] = setups, specs, list(kinds.values()), special
        names = list(kinds)
        # Neighbours that share all four objects form a group.
        changes = (compress(count(1), map(is_not, own, own[1:])) for own in columns)
        groups = []
        for start, end in pairwise(sorted({0, len(names), *chain(*changes)})):
            setup, spec, kind, values = (own[start] for own in columns)
            own = setup, spec, kind, checked_special(values, kind), *shared
            groups.append(Group(names[start:end], Recipe(type(self).__name__, *own)))  # type: ignore[arg-type]
        return groups

    def _plan(self, schema: Schema) -> Plan:
        return Plan(schema, self._groups(dict.fromkeys(schema.names, "number")), self.n_jobs)
