"""Fitted fuzzy rules as a value: conditions on bins or sets, and what each rule adds to a class."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cutwise._binning.binning import Binning
from cutwise._bins.base import Bins
from cutwise._bins.edits import words_for
from cutwise._data.table import Input
from cutwise._encodings.base import Encoding
from cutwise._encodings.indicators import DenseIndicators
from cutwise._encodings.memberships import Memberships
from cutwise._pickling import pickled_as
from cutwise._types import Floats, Label


@pickled_as("condition")
class Condition(NamedTuple):
    column: str
    # That of a bin or set, of missing values, or of a special value.
    code: int


@pickled_as("rules")
class Learned(NamedTuple):
    """The rules without their sets, as an estimator keeps and pickles them."""

    conditions: tuple[tuple[Condition, ...], ...]
    # Rules by classes. A class's score is its intercept plus Σ points · firing strength.
    points: Floats
    intercept: Floats
    # Each rule's mean firing strength, and the share of that which fell on the rule's class.
    support: Floats
    confidence: Floats
    # The position of each rule's class, and its weight. Only old pickles lack them.
    labels: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()

    @property
    def columns(self) -> set[str]:
        return {condition.column for rule in self.conditions for condition in rule}


@dataclass(frozen=True, eq=False)
class RuleBase:
    """It is to fuzzy rules what a `Card` is to a scorecard."""

    # Encoded by `as_degrees`.
    binning: Binning
    classes: tuple[Label | bytes, ...]
    learned: Learned

    @cached_property
    def columns(self) -> list[str]:
        """Those that some rule reads, in table order."""
        used = self.learned.columns
        return [name for name in self.binning.partitions if name in used]

    def firing(self, X: Any) -> Floats:
        """Rows by rules."""
        given, setups = Input(X), self.binning.setups
        refusing = [name for name, setup in setups.items() if setup.encoding.missing == "error"]
        degrees = read_degrees(self.binning, given, {*self.columns, *refusing})
        return firing_strengths(self.learned.conditions, degrees, given.n_rows)

    def scores(self, strengths: Floats) -> Floats:
        """Rows by classes. Their softmax is the probabilities."""
        # Classes can tie exactly on crisp bins, and rounding error must not choose then.
        return (strengths @ self.learned.points + self.learned.intercept).round(12)


def degree_encoding(bins: Bins, missing: str) -> Encoding:
    """Memberships for fuzzy sets, and 0 or 1 for crisp bins. Neither gives NaN."""
    kind = DenseIndicators if bins.sets is None else Memberships
    return kind("bin" if missing == "propagate" else missing)


def as_degrees(binning: Binning, title: str) -> Binning:
    setups = {
        name: setup.encoded_by(degree_encoding(binning.partitions[name], setup.encoding.missing))
        for name, setup in binning.setups.items()
    }
    return replace(binning, title=title, setups=setups)


def conditions_of(binning: Binning, column: str) -> list[Condition]:
    """One for each of the column's outputs."""
    codes = binning.setups[column].encoding.shown_codes(binning.partitions[column])
    return [Condition(column, code) for code in codes]


def read_outputs(binning: Binning, given: Input, columns: Collection[str]) -> dict[str, list[Any]]:
    """The output columns of these binned columns. The others are not read."""
    binning = replace(binning, schema=binning.schema.as_in(given))
    given = binning.schema.narrowed(given)
    positions = binning.schema.match(given, binning.title)
    names = [name for name in binning.partitions if name in columns]
    if not names:
        return {}
    narrow = binning.of_columns(names)
    values = narrow.schema.read(given, narrow.kinds, positions).columns
    return narrow.encode_columns(dict(zip(names, values, strict=True)), None)


def read_degrees(
    binning: Binning, given: Input, columns: Collection[str]
) -> dict[Condition, Floats]:
    """How far each row meets each condition on these columns."""
    return {
        condition: degrees
        for name, outputs in read_outputs(binning, given, columns).items()
        for condition, degrees in zip(conditions_of(binning, name), outputs, strict=True)
    }


def firing_strengths(
    rules: Collection[Collection[Condition]], degrees: dict[Condition, Floats], n_rows: int
) -> Floats:
    strengths = np.ones((n_rows, len(rules)), order="F")
    for fired, rule in zip(strengths.T, rules, strict=True):
        for condition in rule:
            fired *= degrees[condition]
    return strengths


def terms_of(bins: Bins) -> list[str]:
    """What a rule calls each code. Fuzzy sets without names get words, such as low and high."""
    labels = bins.labels
    if bins.sets is None:
        return labels
    named = [*bins.names_or(words_for(bins.n_bins)), *labels[bins.n_bins :]]
    # The user may have given one set the word that another would get.
    return named if len(set(named)) == len(named) else labels


def rule_base_of(fitted: Any) -> RuleBase | None:
    """The rules that a fitted classifier holds, or None for anything else."""
    return fitted.rule_base_ if hasattr(type(fitted), "rule_base_") else None
