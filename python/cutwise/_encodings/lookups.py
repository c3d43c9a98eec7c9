"""Encodings that give each code one value."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.base import Bins
from cutwise._data.columns import read_array
from cutwise._data.target import Outcome
from cutwise._encodings.base import Coded, Encoding
from cutwise._encodings.engine import Engine, Expr
from cutwise._encodings.formulas import Formulas
from cutwise._types import Floats


class Lookup(Encoding):
    # What messages call the value.
    noun: ClassVar[str]
    null: ClassVar[Any] = np.nan

    @abstractmethod
    def values(self, name: str, partition: Bins) -> NDArray[Any]:
        """A new array with what each code becomes."""

    def prepare(self, name: str, partition: Bins) -> Any:
        return self._table(name, partition)

    def encode(self, coded: Coded) -> Any:
        out = np.empty(coded.codes.shape, dtype=coded.prepared[0].dtype, order="F")
        for values, codes, column in zip(coded.prepared, coded.codes.T, out.T, strict=True):
            values.take(codes, out=column, mode="clip")
        return out

    def decode(self, name: str, partition: Bins, block: Any) -> NDArray[Any]:
        return partition.representatives[self.codes_from(name, partition, block[:, 0])]

    def codes_from(self, name: str, partition: Bins, output: Any) -> NDArray[np.intp]:
        return self._codes_of_values(name, partition, self._table(name, partition), output)

    def _codes_of_values(
        self, name: str, partition: Bins, values: Floats, output: Any
    ) -> NDArray[np.intp]:
        distinct, inverse = np.unique(read_array(output, f"column {name!r}"), return_inverse=True)
        order = np.argsort(values, kind="stable")
        first, end = (np.searchsorted(values[order], distinct, side) for side in ("left", "right"))
        known = ~np.isnan(distinct)
        if (known & (first == end)).any():
            value = distinct[known & (first == end)][0]
            raise ValueError(f"column {name!r} holds {value}, which transform never gives")
        second = order[np.minimum(first + 1, len(order) - 1)]
        if (known & (end - first > 1) & (second < partition.n_bins)).any():
            raise ValueError(
                f"bins of column {name!r} share a {self.noun}, so it has no inverse. "
                'Use encode="ordinal".'
            )
        return np.where(known, order[np.minimum(first, len(order) - 1)], partition.n_bins)[inverse]

    def expressions(self, formulas: Formulas) -> list[Expr]:
        values = self._table(formulas.name, formulas.partition).tolist()
        return [formulas.by_code([self.literal(formulas.engine, value) for value in values])]

    def literal(self, engine: Engine, value: Any) -> Expr:
        return engine.number(value)

    def _table(self, name: str, partition: Bins) -> NDArray[Any]:
        values = self.values(name, partition)
        if self.missing == "propagate":
            values[partition.n_bins] = self.null
        return values


class Ordinal(Lookup):
    name = "ordinal"
    noun = "code"

    def values(self, name: str, partition: Bins) -> Floats:
        return np.arange(float(partition.n_codes))

    def prepare(self, name: str, partition: Bins) -> Any:
        return super().prepare(name, partition) if self.missing == "propagate" else None

    def encode(self, coded: Coded) -> Any:
        return super().encode(coded) if self.missing == "propagate" else coded.codes

    def integer_type(self, code_type: np.dtype[Any]) -> np.dtype[Any]:
        return code_type

    def literal(self, engine: Engine, value: Any) -> Expr:
        return engine.constant(None if np.isnan(value) else int(value))


class FromCounts(Lookup):
    sets = (None,)

    def _table(self, name: str, partition: Bins) -> NDArray[Any]:
        if partition.counts is None:
            raise ValueError(
                f"column {name!r} has no counts for its {self.noun}, because its bins were "
                "edited without data. Pass X and y to the edit, or call recount(X, y)."
            )
        return super()._table(name, partition)


class Evidence(FromCounts):
    name = "woe"
    noun = "weight of evidence"
    needs = "events"

    def check_outcome(self, outcome: Outcome) -> None:
        if (n_classes := len(outcome.classes or ())) != 2:
            raise ValueError(f'encode="woe" needs two classes, but y has {n_classes}')

    def values(self, name: str, partition: Bins) -> Floats:
        return partition.woe


class Means(FromCounts):
    name = "mean"
    noun = "mean"
    needs = "means"

    def check_outcome(self, outcome: Outcome) -> None:
        classes = outcome.classes or [0]
        if isinstance(classes[0], str) and len(classes) != 2:
            raise ValueError(
                f'encode="mean" needs numbers or two classes, but y has {len(classes)} of text'
            )

    def values(self, name: str, partition: Bins) -> Floats:
        return partition.means


class Effects(Lookup):
    """With more than two classes, a column for each."""

    name = "effect"
    noun = "term"
    sets = (None,)
    needs = "terms"

    def column_names(self, name: str, partition: Bins) -> list[str]:
        classes = partition.classes or ()
        return [f"{name}_{label}" for label in classes] if len(classes) > 2 else [name]

    def values(self, name: str, partition: Bins) -> Floats:
        if partition.terms is None:
            raise ValueError(
                f'column {name!r} has no terms. Only the method "joint" fits them and, after an '
                "edit, only with the whole table. Pass X and y to the edit, or call recount(X, y)."
            )
        return partition.terms.copy()

    def encode(self, coded: Coded) -> Any:
        width = coded.prepared[0].shape[1]
        columns = [np.ascontiguousarray(own) for terms in coded.prepared for own in terms.T]
        codes = coded.codes if width == 1 else np.repeat(coded.codes, width, axis=1)
        return super().encode(coded._replace(prepared=columns, codes=codes))

    def expressions(self, formulas: Formulas) -> list[Expr]:
        columns = self._table(formulas.name, formulas.partition).T.tolist()
        return [formulas.by_code([*map(formulas.engine.number, terms)]) for terms in columns]

    def codes_from(self, name: str, partition: Bins, output: Any) -> Any:
        return self._codes_of_values(name, partition, self._table(name, partition)[:, 0], output)
