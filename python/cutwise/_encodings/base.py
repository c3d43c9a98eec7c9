"""What every encoding offers."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.base import Bins
from cutwise._bins.groups import Groups
from cutwise._bins.sets import SET_KINDS
from cutwise._data.target import Outcome
from cutwise._encodings.engine import Expr
from cutwise._encodings.formulas import Formulas
from cutwise._types import Codes, Effort


class Coded(NamedTuple):
    """Some columns on their way to one encoding."""

    partitions: Collection[Bins]
    # What the encoding's `prepare` gave for each.
    prepared: Sequence[Any]
    columns: Sequence[Any]
    codes: Codes
    effort: Effort


@dataclass(frozen=True)
class Encoding(ABC):
    """An estimator's ``encode`` and ``missing``, checked."""

    missing: str

    name: ClassVar[str]
    # The kinds of fuzzy sets that it takes, where None stands for crisp bins.
    sets: ClassVar[tuple[str | None, ...]] = (None, *SET_KINDS)
    # What it reads of the target: the event among two classes, any mean, or a model's terms.
    needs: ClassVar[Literal["events", "means", "terms"] | None] = None
    # Whether each bin has an output column.
    is_wide: ClassVar[bool] = False
    # Whether a dataframe holds the output as ordered categories.
    is_categorical: ClassVar[bool] = False

    @property
    def gives_codes(self) -> bool:
        """Whether the output is the codes themselves, for which nothing is prepared."""
        return False

    def shown_codes(self, bins: Bins) -> list[int]:
        """The codes that have an output column or, for labels, a category."""
        n_bins = bins.n_bins
        unseen = n_bins + 1 + len(bins.special)
        others = list(range(n_bins + 1, unseen))
        if self.missing == "bin" and (bins.has_missing or not self.is_wide):
            others.insert(0, n_bins)
        # New levels are rows of zeros, like missing values that training lacked.
        if isinstance(bins, Groups) and bins.unseen == "bin" and not self.is_wide:
            others.append(unseen)
        if bins.merged:
            hosts = bins.merged_codes
            # What is pooled with missing values stays missing with them, or joins their bin.
            first = n_bins + 1 if self.missing in ("propagate", "merge") else n_bins
            others = sorted({hosts[code] for code in others if hosts[code] >= first})
        return [*range(self.n_bin_columns(bins)), *others]

    def n_bin_columns(self, bins: Bins) -> int:
        return bins.n_bins

    def check_outcome(self, outcome: Outcome) -> None:  # noqa: B027
        """Refuses a target that this encoding could not use."""

    def position_of_code(self, bins: Bins) -> NDArray[np.intp]:
        """Each code's position among the shown codes, or -1."""
        shown = self.shown_codes(bins)
        positions = np.full(bins.n_codes, -1)
        positions[shown] = np.arange(len(shown))
        return positions

    def column_names(self, name: str, bins: Bins) -> list[str]:
        if not self.is_wide:
            return [name]
        suffixes = bins.suffixes
        return [f"{name}_{suffixes[code]}" for code in self.shown_codes(bins)]

    def integer_type(self, code_type: np.dtype[Any]) -> np.dtype[Any] | None:
        """The type that holds the output where null can stand for NaN, if it is whole numbers."""
        return None

    def prepare(self, name: str, bins: Bins) -> Any:
        """What `encode` needs for every call. Refuses bins that an edit left unfit."""
        return self.position_of_code(bins)

    @abstractmethod
    def encode(self, coded: Coded) -> Any:
        """The output columns, as one array."""

    def table_columns(self, coded: Coded, library: str | None) -> Any:
        """The same for a table: a dense array, or a list of the library's own columns."""
        return self.encode(coded)

    @abstractmethod
    def decode(self, name: str, bins: Bins, block: Any) -> NDArray[Any]:
        """A value that stands for each row of one column's output."""

    @abstractmethod
    def expressions(self, formulas: Formulas) -> list[Expr]:
        """Each output column of one input column, for an export."""


class Dropped(Encoding):
    name = "dropped"

    def column_names(self, name: str, bins: Bins) -> list[str]:
        return []

    def encode(self, coded: Coded) -> NDArray[np.bool_]:
        # Booleans widen the type of no array that they join.
        return np.empty((len(coded.codes), 0), dtype=bool)

    def decode(self, name: str, bins: Bins, block: Any) -> NDArray[Any]:
        return np.repeat(bins.representatives[:1], block.shape[0])

    def expressions(self, formulas: Formulas) -> list[Expr]:
        return []
