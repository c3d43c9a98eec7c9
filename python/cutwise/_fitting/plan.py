"""What bins each column, as plain data that knows no estimator."""

from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from itertools import chain, groupby, repeat
from types import MappingProxyType
from typing import Any, Literal, NamedTuple

from cutwise._binning.binning import Binning, Setup
from cutwise._bins.base import Bins
from cutwise._bins.edits import with_groups
from cutwise._bins.groups import Groups
from cutwise._bins.partition import Partition, TimePartition
from cutwise._data.amounts import Limits
from cutwise._data.labels import who_takes_amounts
from cutwise._data.schema import Schema
from cutwise._data.survival import how_to_pass_times, who_takes_times
from cutwise._data.target import Outcome, Reading
from cutwise._data.weights import RowWeights
from cutwise._encodings.lookups import Ordinal
from cutwise._messages import name_of, setting
from cutwise._parameters import is_integer
from cutwise._types import Floats, Kind, Spec, TargetType, WeightType

_TENTHS: Spec = {"method": "frequency", "n_bins": 10, "count": "rows"}

Takes = Literal["classes", "continuous", "either", "survival"]


class Recipe(NamedTuple):
    """How some columns are binned. It is the one plan of a column, from parameters to kernels."""

    # In table order.
    names: list[str]
    # The estimator's class, for messages.
    title: str
    setup: Setup
    spec: Spec
    kind: Kind
    special: tuple[Any, ...]
    supervised: bool = False
    # The targets that the method and the encoding can work with, and what the user called it.
    takes: Takes = "either"
    target_type: TargetType = "classes"
    # Whether the scale of the weights would move a cut.
    reads_size: bool = False
    min_level_size: float = 10
    # If `spec` gives only cells, the method that joins those of all its columns, with parameters.
    together: Spec | None = None
    # Whether the levels of one or two rows count as unseen, and so are not stored.
    forgets_rare: bool = False

    # `settle` fills in the rest, once the target is known.
    outcome: Outcome = Outcome()
    event: int | None = None
    # What the bins record as the weight of one row in each class.
    row_weights: RowWeights = None
    # What the method divides the weights by, and where it clips the amounts.
    divisors: RowWeights = None
    limits: Limits | None = None

    @property
    def target_fields(self) -> dict[str, Any]:
        """What the bins of any kind record of the target."""
        classes, continuous = self.outcome
        fields = {"classes": classes, "event": self.event, "continuous": continuous}
        return fields | {"row_weights": self.row_weights}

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


class Found(NamedTuple):
    """The bins of some columns, and the most iterations that one of them took."""

    partitions: Mapping[str, Bins]
    n_iter: int = 0

    def joined(self, other: "Found") -> "Found":
        return Found({**self.partitions, **other.partitions}, max(self.n_iter, other.n_iter))


class Fitted(NamedTuple):
    """The binning of all columns, with the count of iterations."""

    binning: Binning
    n_iter: int


class Plan(NamedTuple):
    # The estimator's class, for the binning's title.
    title: str
    schema: Schema
    recipes: list[Recipe]
    n_jobs: int | None
    # The recipes that take their place if the target turns out continuous.
    for_amounts: list[Recipe] | None = None
    # The columns that were chosen by their kind, and may yet be left out. None stands for all.
    unnamed: frozenset[str] | None = None
    # The columns whose text the user has called levels.
    as_levels: frozenset[str] = frozenset()
    # The bins that were edited or frozen. Their recipes only count them.
    kept: Mapping[str, Bins] = MappingProxyType({})
    # As in the schema, for the columns whose rows showed that they must not be binned.
    left_out: tuple[tuple[str, str], ...] = ()

    @property
    def kinds(self) -> dict[str, Kind]:
        """How each binned column is read, recipe by recipe."""
        return dict(chain(*(zip(recipe.names, repeat(recipe.kind)) for recipe in self.recipes)))

    @property
    def setups(self) -> dict[str, Setup]:
        return dict(chain(*(zip(recipe.names, repeat(recipe.setup)) for recipe in self.recipes)))

    @property
    def fingerprint(self) -> Hashable:
        """Of one table's plans that keep no bins, two with the same one find the same cells."""
        return tuple(
            (*recipe.names, repr(recipe.spec), recipe.special, recipe.setup.weight_type)
            for recipe in self.recipes
        )

    @property
    def is_joint(self) -> bool:
        """Whether the first fit gives only cells, which the joint model then joins into bins."""
        return any(recipe.setup.joint for recipe in self.recipes)

    @property
    def suspects(self) -> frozenset[str]:
        """The columns that are left out if they are identifiers or, in a model, the target."""
        kinds = ("category", "number") if self.schema.in_model else ("category",)
        if not (lists := [recipe.names for recipe in self.recipes if recipe.kind in kinds]):
            return frozenset()
        names = frozenset(chain(*lists))
        return (names if self.unnamed is None else names & self.unnamed).difference(self.kept)

    @property
    def weight_type(self) -> WeightType:
        declared = {recipe.setup.weight_type for recipe in self.recipes} - {"auto"}
        if len(declared) > 1:
            raise ValueError('weight_type is "sampling" for one column and "frequency" for another')
        return declared.pop() if declared else "auto"

    def given(self, outcome: Outcome) -> "Plan":
        """The plan for the target as it turned out."""
        if self.for_amounts is None:
            return self
        recipes = self.for_amounts if outcome.continuous else self.recipes
        return self._replace(recipes=recipes, for_amounts=None)

    def with_recipes(
        self, names: Collection[str], change: Callable[[str, Recipe], Recipe | None]
    ) -> "Plan":
        """The plan in which each of these columns has another recipe, or none."""
        if not names:
            return self

        def changed(recipes: list[Recipe]) -> Iterator[Recipe]:
            for recipe in recipes:
                for name, run in groupby(recipe.names, lambda n: n if n in names else None):
                    new = recipe if name is None else change(name, recipe)
                    if new is not None:
                        yield new._replace(names=list(run))

        for_amounts = None if self.for_amounts is None else list(changed(self.for_amounts))
        return self._replace(recipes=list(changed(self.recipes)), for_amounts=for_amounts)

    def without(self, names: Collection[str]) -> "Plan":
        return self.with_recipes(names, lambda name, recipe: None)

    def fitted(self, found: Found, intercept: Floats | None = None) -> Fitted:
        schema = self.schema.after_fit(found.partitions, self.left_out)
        partitions, setups = found.partitions, self.setups
        if not tuple(partitions) == tuple(setups) == schema.names:
            partitions = {name: partitions[name] for name in schema.names if name in partitions}
            setups = {name: setups[name] for name in partitions}
        binning = Binning(self.title, schema, partitions, setups, self.n_jobs, intercept=intercept)
        return Fitted(binning, found.n_iter)

    def reading(self) -> Reading:
        """Refuses a plan whose methods cannot agree on the target, or lack one."""
        recipes = self.recipes
        needing = [recipe for recipe in recipes if recipe.needs_target]
        if any(recipe.setup.encoding.needs == "terms" for recipe in recipes) and not self.is_joint:
            raise ValueError(
                f'{setting("encode", "effect")} gives the terms of a model, which only "joint" fits'
            )
        for recipe in recipes:
            _check_times(recipe, self.schema)
        if self.schema.has_times:
            return Reading("survival", bool(needing))
        if needing and not self.schema.has_target:
            wanted = "an amount" if needing[0].takes == "continuous" else "a class label"
            raise ValueError(
                f"{_who(needing[0])} requires y to be passed, but the target y is None. "
                f"Call fit(X, y) with {wanted} per row."
            )
        if self.schema.has_target:
            needing += [recipe for recipe in recipes if recipe.calls_function]
        declared = {recipe.target_type for recipe in recipes} - {"auto"}
        if len(declared) > 1:
            raise ValueError('target_type is "classes" for one column and "continuous" for another')
        wanted_by = {recipe.takes: _who(recipe) for recipe in recipes}
        wanted_by |= {kind: setting("target_type", kind) for kind in declared if kind != "auto"}
        if "classes" in wanted_by and "continuous" in wanted_by:
            only_classes = [_who(recipe) for recipe in recipes if recipe.takes == "classes"]
            raise ValueError(
                f"{(only_classes or [wanted_by['classes']])[0]} needs class labels, but "
                f"{wanted_by['continuous']} needs a continuous target. {who_takes_amounts()}"
            )
        if "continuous" in wanted_by:
            return Reading("continuous", True, bool(declared))
        is_declared = bool(declared) or self.schema.has_labels
        # An unsupervised method has no use for amounts, unless missing values are to be merged.
        has_use = needing or any(recipe.setup.encoding.missing == "merge" for recipe in recipes)
        can_take = all(recipe.takes != "classes" for recipe in self.for_amounts or recipes)
        kind: Takes = "either" if has_use and can_take and not is_declared else "classes"
        return Reading(kind, bool(needing), is_declared)


def _check_times(recipe: Recipe, schema: Schema) -> None:
    """Refuses survival times that a recipe cannot use, and their absence where it needs them."""
    method, encoding = name_of(recipe.title), recipe.setup.encoding
    if not schema.has_times:
        if recipe.takes == "survival":
            raise ValueError(f"{method} needs survival times. {how_to_pass_times()}")
        return
    if recipe.takes != "survival" and (recipe.supervised or recipe.calls_function):
        raise ValueError(f"{method} does not take survival times. {who_takes_times()}")
    settings = {
        "encode": encoding.needs and encoding.name,
        "overlap": recipe.spec.get("overlap") == "entropy" and "entropy",
        "pos_label": recipe.setup.pos_label,
        "target_type": recipe.target_type != "auto" and recipe.target_type,
    }
    for parameter, value in settings.items():
        if value is not None and value is not False:
            raise ValueError(f"{setting(parameter, value)} does not suit survival times")


def _who(recipe: Recipe) -> str:
    encoding = recipe.setup.encoding
    by_encoding = encoding.needs and not recipe.supervised
    return setting("encode", encoding.name) if by_encoding else name_of(recipe.title)


_NOUNS = {"number": "numbers", "category": "categories", "time": "times"}


def keeping(plan: Plan, bins: Mapping[str, Bins]) -> Plan:
    """The plan in which these columns, if it bins them, are only counted."""
    if not bins:
        return plan
    kept = {name: bins[name] for name in plan.kinds if name in bins}
    counting = plan.with_recipes(kept, lambda name, recipe: _counting(recipe, name, kept[name]))
    return counting._replace(kept=kept)


def _counting(recipe: Recipe, name: str, bins: Bins) -> Recipe:
    remedy = "To start afresh, call forget_edits() first."
    if recipe.kind != bins.kind:
        raise ValueError(
            f"the edited bins of column {name!r} are of {_NOUNS[bins.kind]}, but it now holds "
            f"{_NOUNS[recipe.kind]}. {remedy}"
        )
    recipe = recipe._replace(special=bins.special, together=None)
    # Fuzzy-cut lays its ramps around any cuts.
    if "crisp" in recipe.spec and bins.sets is None:
        return recipe.with_crisp_spec(_given(bins))
    encoding, set_kind = recipe.setup.encoding, None if bins.sets is None else bins.sets.kind
    if isinstance(bins, Partition) and set_kind not in encoding.sets:
        raise ValueError(
            f"the edited bins of column {name!r} do not suit encode={encoding.name!r}. {remedy}"
        )
    return recipe._replace(spec=_given(bins))


def _given(bins: Bins) -> Spec:
    if isinstance(bins, Groups):
        return {"method": "fixed", "given": [list(group) for group in bins.groups]}
    assert isinstance(bins, Partition)
    key = "given" if isinstance(bins, TimePartition) else "cuts"
    return {"method": "fixed", key: given_cuts(bins), "closed": bins.closed}


def given_cuts(bins: Partition) -> list[Any]:
    """As a user would give them. The new column need not be float32 if the old one was."""
    if isinstance(bins, TimePartition):
        return list(bins.cuts)
    return [float(bins.text_of(cut)) for cut in bins.cuts]


def restored(counted: Mapping[str, Bins], kept: Mapping[str, Bins]) -> Mapping[str, Bins]:
    """The newly counted bins, with all that edits gave the kept ones."""
    if not kept:
        return counted
    return {n: _restored(bins, kept[n]) if n in kept else bins for n, bins in counted.items()}


def _restored(counted: Bins, kept: Bins) -> Bins:
    fields = ["names", "other_names", "merged", "trend", "edits"]
    if isinstance(kept, Groups) and isinstance(counted, Groups):
        # Levels that the kept groups lack have joined a twin, or formed one more group.
        origins = [kept.home_of(group) for group in counted.groups]
        kept = with_groups(kept, counted.groups, origins)
        fields += ["ordered", "missing_texts"] if kept.missing_texts else ["ordered"]
    elif kept.sets is not None:
        fields += ["sets", "origin"] if isinstance(kept, TimePartition) else ["sets"]
    return replace(counted, **{field: getattr(kept, field) for field in fields})


def plan_of_cells(binning: Binning, names: Iterable[str], weight_type: WeightType) -> Plan:
    """Tenths of the values, or the levels. It leaves no column out."""
    recipes = []
    for name in names:
        bins, setup = binning.partitions[name], binning.setups[name]
        missing = "error" if setup.encoding.missing == "error" else "bin"
        setup = setup.encoded_by(Ordinal(missing))
        setup = setup._replace(sets=None, pos_label=None, joint=None, weight_type=weight_type)
        spec = {"method": "levels"} if bins.kind == "category" else _TENTHS
        recipes.append(Recipe([name], "a model", setup, spec, bins.kind, bins.special))
    schema = replace(binning.schema, in_model=True, has_target=True)
    return Plan(binning.title, schema, recipes, binning.n_jobs, unnamed=frozenset())
