"""What bins each column, as plain data that knows no estimator."""

from collections.abc import Callable, Collection, Iterator, Mapping
from itertools import chain, groupby, repeat
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from cutwise._binning.binning import Setup
from cutwise._bins.base import Bins
from cutwise._data.labels import FOR_AMOUNTS
from cutwise._data.schema import Schema
from cutwise._data.target import Outcome, Reading
from cutwise._parameters import is_integer
from cutwise._types import Floats, Kind, Spec, TargetType, WeightType

Takes = Literal["classes", "continuous", "either"]


class Recipe(NamedTuple):
    """How a column is binned."""

    # The estimator's class, for messages.
    title: str
    setup: Setup
    spec: Spec
    kind: Kind
    special: tuple[Any, ...]
    supervised: bool
    # The targets that the method and the encoding can work with, and what the user called it.
    takes: Takes
    target_type: TargetType
    # Whether the scale of the weights would move a cut.
    reads_size: bool
    min_level_size: float = 10
    # The `fit` of a user's subclass, from a table of its columns, y and weights to their bins.
    own_fit: Callable[[Any, Any, Any], list[Bins]] | None = None
    # If `spec` gives only cells, the method that joins those of all its columns, with parameters.
    together: Spec | None = None
    # Whether the levels of one or two rows count as unseen, and so are not stored.
    forgets_rare: bool = False

    @property
    def needs_target(self) -> bool:
        return self.supervised or self.setup.encoding.needs is not None

    @property
    def depends_on_scale(self) -> bool:
        """Whether frequency and sampling weights would give other bins or another output."""
        pools_levels = self.kind == "category" and "given" not in self.crisp_spec
        return (
            self.reads_size
            or self.setup.encoding.needs == "events"
            or (pools_levels and is_integer(self.min_level_size) and self.min_level_size > 0)
        )

    @property
    def calls_function(self) -> bool:
        """Whether a user's function finds the cuts. It gets the target, if there is one."""
        return bool(self.crisp_spec["method"] == "function")

    @property
    def crisp_spec(self) -> Spec:
        """The spec of the method that finds the cuts."""
        return self.spec.get("crisp", self.spec)

    def with_crisp_spec(self, crisp: Spec) -> "Recipe":
        return self._replace(spec=self.spec | {"crisp": crisp} if "crisp" in self.spec else crisp)


class Group(NamedTuple):
    """Columns that are binned alike, in table order."""

    names: list[str]
    recipe: Recipe


class Plan(NamedTuple):
    schema: Schema
    groups: list[Group]
    n_jobs: int | None
    # The groups that take their place if the target turns out continuous.
    for_amounts: list[Group] | None = None
    # The columns that were chosen by their kind, and may yet be left out. None stands for all.
    unnamed: frozenset[str] | None = None
    # The columns whose text the user has called levels.
    as_levels: frozenset[str] = frozenset()
    # The bins that were edited or frozen. Their recipes only count them.
    kept: Mapping[str, Bins] = MappingProxyType({})

    @property
    def kinds(self) -> dict[str, Kind]:
        """How each binned column is read, group by group."""
        return dict(chain(*(zip(names, repeat(own.kind)) for names, own in self.groups)))

    @property
    def setups(self) -> dict[str, Setup]:
        return {name: recipe.setup for names, recipe in self.groups for name in names}

    @property
    def is_joint(self) -> bool:
        """Whether the first fit gives only cells, which the joint model then joins into bins."""
        return any(recipe.setup.joint for _, recipe in self.groups)

    @property
    def suspects(self) -> frozenset[str]:
        """The columns that are left out if they are identifiers or, in a model, the target."""
        kinds = ("category", "number") if self.schema.in_model else ("category",)
        if not (lists := [names for names, recipe in self.groups if recipe.kind in kinds]):
            return frozenset()
        names = frozenset(chain(*lists))
        return (names if self.unnamed is None else names & self.unnamed).difference(self.kept)

    @property
    def weight_type(self) -> WeightType:
        declared = {recipe.setup.weight_type for _, recipe in self.groups} - {"auto"}
        if len(declared) > 1:
            raise ValueError('weight_type is "sampling" for one column and "frequency" for another')
        return declared.pop() if declared else "auto"

    def given(self, outcome: Outcome) -> "Plan":
        """The plan for the target as it turned out."""
        if self.for_amounts is None:
            return self
        groups = self.for_amounts if outcome.continuous else self.groups
        return self._replace(groups=groups, for_amounts=None)

    def with_recipes(
        self, names: Collection[str], change: Callable[[str, Recipe], Recipe | None]
    ) -> "Plan":
        """The plan in which each of these columns has another recipe, or none."""
        if not names:
            return self

        def changed(groups: list[Group]) -> Iterator[Group]:
            for listed, recipe in groups:
                for name, run in groupby(listed, lambda name: name if name in names else None):
                    if new := (recipe if name is None else change(name, recipe)):
                        yield Group(list(run), new)

        for_amounts = self.for_amounts and list(changed(self.for_amounts))
        return self._replace(groups=list(changed(self.groups)), for_amounts=for_amounts)

    def without(self, names: Collection[str]) -> "Plan":
        return self.with_recipes(names, lambda name, recipe: None)

    def reading(self) -> Reading:
        """Refuses a plan whose methods cannot agree on the target, or lack one."""
        recipes = [recipe for _, recipe in self.groups]
        needing = [recipe for recipe in recipes if recipe.needs_target]
        if any(recipe.setup.encoding.needs == "terms" for recipe in recipes) and not self.is_joint:
            raise ValueError('encode="effect" gives the terms of a model, which only "joint" fits')
        if needing and not self.schema.has_target:
            wanted = "an amount" if needing[0].takes == "continuous" else "a class label"
            raise ValueError(
                f"{_who(needing[0])} requires y to be passed, but the target y is None. "
                f"Call fit(X, y) with {wanted} per row."
            )
        needing += [own for own in recipes if own.calls_function and self.schema.has_target]
        declared = {recipe.target_type for recipe in recipes} - {"auto"}
        if len(declared) > 1:
            raise ValueError('target_type is "classes" for one column and "continuous" for another')
        wanted_by = {recipe.takes: _who(recipe) for recipe in recipes}
        wanted_by |= {kind: f'target_type="{kind}"' for kind in declared if kind != "auto"}
        if "classes" in wanted_by and "continuous" in wanted_by:
            only_classes = [_who(recipe) for recipe in recipes if recipe.takes == "classes"]
            raise ValueError(
                f"{(only_classes or [wanted_by['classes']])[0]} needs class labels, but "
                f"{wanted_by['continuous']} needs a continuous target. {FOR_AMOUNTS}"
            )
        if "continuous" in wanted_by:
            return Reading("continuous", True, bool(declared))
        is_declared = bool(declared) or self.schema.has_labels
        # An unsupervised method has no use for amounts, unless missing values are to be merged.
        has_use = needing or any(recipe.setup.encoding.missing == "merge" for recipe in recipes)
        can_take = all(own.takes != "classes" for _, own in self.for_amounts or self.groups)
        kind: Takes = "either" if has_use and can_take and not is_declared else "classes"
        return Reading(kind, bool(needing), is_declared)


def _who(recipe: Recipe) -> str:
    encoding = recipe.setup.encoding
    by_encoding = encoding.needs and not recipe.supervised
    return f'encode="{encoding.name}"' if by_encoding else recipe.title


class Fitted(NamedTuple):
    partitions: dict[str, Bins]
    n_iter: int = 0
    intercept: Floats | None = None
    # As in the schema, for the columns whose rows showed that they must not be binned.
    left_out: tuple[tuple[str, str], ...] = ()

    def joined(self, other: "Fitted") -> "Fitted":
        if not other.partitions:
            return self
        return Fitted(self.partitions | other.partitions, max(self.n_iter, other.n_iter))
