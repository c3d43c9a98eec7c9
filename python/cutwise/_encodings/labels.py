"""Each code's text: labels for people, and tokens for programs."""

import re
from functools import lru_cache
from importlib import import_module
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._data.columns import is_null
from cutwise._encodings.base import Coded
from cutwise._encodings.engine import Engine, Expr
from cutwise._encodings.lookups import Lookup


class Labels(Lookup):
    name = "label"
    noun = "label"
    null = None
    is_categorical = True

    def values(self, name: str, partition: Bins) -> NDArray[np.object_]:
        return np.array(partition.labels, dtype=object)

    def prepare(self, name: str, partition: Bins) -> Any:
        labels = super().prepare(name, partition)
        shown = tuple(labels[self.shown_codes(partition)])
        return labels, shown, self.position_of_code(partition).astype(np.int32)

    def encode(self, coded: Coded) -> Any:
        return super().encode(coded._replace(prepared=[own[0] for own in coded.prepared]))

    def table_columns(self, coded: Coded, library: str | None) -> Any:
        if library is None:
            return self.encode(coded)
        pairs = zip(coded.prepared, coded.codes.T, strict=True)
        return [_categories(shown, places[codes], library) for (_, shown, places), codes in pairs]

    def codes_from(self, name: str, partition: Bins, output: Any) -> NDArray[np.intp]:
        # Dataframe libraries give a null category as None or as NaN.
        given = [None if is_null(label) or label != label else label for label in output]
        codes = {label: code for code, label in enumerate(self._table(name, partition))}
        codes.setdefault(None, partition.n_bins)
        if unknown := [label for label in given if label not in codes]:
            raise ValueError(f"column {name!r} holds {unknown[0]!r}, which is none of its labels")
        return np.array([codes[label] for label in given], dtype=np.intp)

    def literal(self, engine: Engine, value: Any) -> Expr:
        return engine.constant(value)


def _categories(labels: tuple[str, ...], positions: NDArray[np.int32], library: str) -> Any:
    """A pandas Categorical, a Polars Enum series or an Arrow dictionary array. -1 is null."""
    module, known = import_module(library), _known_labels(labels, library)
    if library == "pandas":
        return module.Categorical.from_codes(positions, dtype=known, validate=False)
    if library == "polars":
        return known.gather(positions)
    indices = module.array(positions, mask=positions < 0)
    return module.DictionaryArray.from_arrays(indices, known, ordered=True)


@lru_cache(maxsize=1024)
def _known_labels(labels: tuple[str, ...], library: str) -> Any:
    """Kept, since a library takes far longer to make these than to encode a row."""
    module = import_module(library)
    if library == "pandas":
        return module.CategoricalDtype(labels, ordered=True)
    if library == "polars":
        return module.Series([*labels, None], dtype=module.Enum(labels))
    return module.array(labels)


_UNSAFE = re.compile(r"[^\w.-]+")


class Tokens(Labels):
    """Such as ``0_below_18`` and ``1_18_to_65``. The code in front keeps them distinct."""

    name = "token"
    noun = "token"

    def values(self, name: str, partition: Bins) -> NDArray[np.object_]:
        texts = partition.plain_texts
        if isinstance(partition, Partition):
            texts[: partition.n_bins] = _ranges(partition)
        texts = partition.code_names_or(partition.texts_with_merged(texts, " or "))
        width = len(str(len(texts) - 1))
        tokens = (f"{code:0{width}} {text}" for code, text in enumerate(texts))
        return np.array([_UNSAFE.sub("_", token).rstrip("_") for token in tokens], dtype=object)


def _ranges(partition: Partition) -> list[str]:
    cuts = [partition.text_of(cut).replace("e+", "e") for cut in partition.cuts]
    if not cuts:
        return ["any"]
    under, over = ("below", "from") if partition.closed == "left" else ("up to", "above")
    inner = (f"{low} to {high}" for low, high in pairwise(cuts))
    return [f"{under} {cuts[0]}", *inner, f"{over} {cuts[-1]}"]
