"""Each bin's term in the joint model."""

from typing import Any

import numpy as np

from cutwise._encodings.base import Coded
from cutwise._encodings.engine import Expr
from cutwise._encodings.formulas import Formulas
from cutwise._encodings.lookups import Lookup
from cutwise._partition.bins import Bins
from cutwise._types import Floats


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
