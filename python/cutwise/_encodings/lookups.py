"""Encodings that give each code one value: a number, a label for people or a token for programs."""

import re
from abc import abstractmethod
from functools import lru_cache
from importlib import import_module
from itertools import pairwise
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._data.columns import is_null, read_array
from cutwise._data.target import Outcome
from cutwise._encodings.base import Coded, Encoding
from cutwise._encodings.engine import Expr
from cutwise._encodings.formulas import Formulas
from cutwise._messages import called, setting
from cutwise._types import Floats

_UNSAFE = re.compile(r"[^\w.-]+")


class Lookup(Encoding):
    # What messages call the value.
    noun: ClassVar[str]
    null: ClassVar[Any] = np.nan

    @abstractmethod
    def values(self, name: str, bins: Bins) -> NDArray[Any]:
        """A new array with what each code becomes."""

    def prepare(self, name: str, bins: Bins) -> Any:
        return self._table(name, bins)

    def encode(self, coded: Coded) -> NDArray[Any]:
        out = np.empty(coded.codes.shape, dtype=coded.prepared[0].dtype, order="F")
        for values, codes, column in zip(coded.prepared, coded.codes.T, out.T, strict=True):
            values.take(codes, out=column, mode="clip")
        return out

    def decode(self, name: str, bins: Bins, block: Any) -> NDArray[Any]:
        return bins.representatives[self.codes_from(name, bins, block[:, 0])]

    def codes_from(self, name: str, bins: Bins, output: Any) -> NDArray[np.intp]:
        # Of several output columns, the first tells the codes apart.
        values = self._table(name, bins).reshape(bins.n_codes, -1)[:, 0]
        distinct, inverse = np.unique(read_array(output, f"column {name!r}"), return_inverse=True)
        order = np.argsort(values, kind="stable")
        first, end = (np.searchsorted(values[order], distinct, side) for side in ("left", "right"))
        known = ~np.isnan(distinct)
        if len(foreign := distinct[known & (first == end)]):
            raise ValueError(f"column {name!r} holds {foreign[0]}, which transform never gives")
        second = order[np.minimum(first + 1, len(order) - 1)]
        if (known & (end - first > 1) & (second < bins.n_bins)).any():
            raise ValueError(
                f"bins of column {name!r} share a {self.noun}, so it has no inverse. "
                f"Use {setting('encode', 'ordinal')}."
            )
        return np.where(known, order[np.minimum(first, len(order) - 1)], bins.n_bins)[inverse]

    def expressions(self, formulas: Formulas) -> list[Expr]:
        bins = formulas.bins
        outputs = self._table(formulas.name, bins).reshape(bins.n_codes, -1).T.tolist()
        return [formulas.by_code([*map(formulas.engine.literal, values)]) for values in outputs]

    def _table(self, name: str, bins: Bins) -> NDArray[Any]:
        values = self.values(name, bins)
        if self.missing == "propagate":
            values[bins.n_bins] = self.null
        return values


class Ordinal(Lookup):
    name = "ordinal"
    noun = "code"

    def values(self, name: str, bins: Bins) -> Floats:
        return np.arange(float(bins.n_codes))

    @property
    def gives_codes(self) -> bool:
        return self.missing != "propagate"

    def encode(self, coded: Coded) -> NDArray[Any]:
        return coded.codes if self.gives_codes else super().encode(coded)

    def integer_type(self, code_type: np.dtype[Any]) -> np.dtype[Any]:
        return code_type

    def expressions(self, formulas: Formulas) -> list[Expr]:
        table = self._table(formulas.name, formulas.bins)
        codes = [None if np.isnan(code) else int(code) for code in table]
        return [formulas.by_code([*map(formulas.engine.constant, codes)])]


class FromCounts(Lookup):
    sets = (None,)

    def _table(self, name: str, bins: Bins) -> NDArray[Any]:
        if bins.counts is None:
            raise ValueError(
                f"column {name!r} has no counts for its {self.noun}, because its bins were "
                "edited without data. Pass X and y to the edit, or call recount(X, y)."
            )
        return super()._table(name, bins)


class WeightsOfEvidence(FromCounts):
    name = "woe"
    noun = "weight of evidence"
    needs = "events"

    def check_outcome(self, outcome: Outcome) -> None:
        if (n_classes := len(outcome.classes or ())) != 2:
            raise ValueError(
                f"{setting('encode', 'woe')} needs two classes, but {called.y} has {n_classes}"
            )

    def values(self, name: str, bins: Bins) -> Floats:
        return bins.woe


class Means(FromCounts):
    name = "mean"
    noun = "mean"
    needs = "means"

    def check_outcome(self, outcome: Outcome) -> None:
        classes = outcome.classes or [0]
        if isinstance(classes[0], str) and len(classes) != 2:
            raise ValueError(
                f"{setting('encode', 'mean')} needs numbers or two classes, but {called.y} has "
                f"{len(classes)} of text"
            )

    def values(self, name: str, bins: Bins) -> Floats:
        return bins.means


class Effects(Lookup):
    """With more than two classes, a column for each."""

    name = "effect"
    noun = "term"
    sets = (None,)
    needs = "terms"

    def column_names(self, name: str, bins: Bins) -> list[str]:
        classes = bins.classes or ()
        return [f"{name}_{label}" for label in classes] if len(classes) > 2 else [name]

    def values(self, name: str, bins: Bins) -> Floats:
        if bins.terms is None:
            raise ValueError(
                f'column {name!r} has no terms. Only the method "joint" fits them and, after an '
                "edit, only with the whole table. Pass X and y to the edit, or call recount(X, y)."
            )
        return bins.terms.copy()

    def encode(self, coded: Coded) -> NDArray[Any]:
        width = coded.prepared[0].shape[1]
        columns = [np.ascontiguousarray(column) for terms in coded.prepared for column in terms.T]
        codes = coded.codes if width == 1 else np.repeat(coded.codes, width, axis=1)
        return super().encode(coded._replace(prepared=columns, codes=codes))


class CodeLabels(Lookup):
    name = "label"
    noun = "label"
    null = None
    is_categorical = True

    def values(self, name: str, bins: Bins) -> NDArray[np.object_]:
        return np.array(bins.labels, dtype=object)

    def prepare(self, name: str, bins: Bins) -> Any:
        labels = super().prepare(name, bins)
        shown = tuple(labels[self.shown_codes(bins)])
        return labels, shown, self.position_of_code(bins).astype(np.int32)

    def encode(self, coded: Coded) -> NDArray[Any]:
        tables = [labels for labels, _, _ in coded.prepared]
        return super().encode(coded._replace(prepared=tables))

    def table_columns(self, coded: Coded, library: str | None) -> Any:
        if library is None:
            return self.encode(coded)
        pairs = zip(coded.prepared, coded.codes.T, strict=True)
        return [_categories(shown, places[codes], library) for (_, shown, places), codes in pairs]

    def codes_from(self, name: str, bins: Bins, output: Any) -> NDArray[np.intp]:
        # Dataframe libraries give a null category as None or as NaN.
        given = [None if is_null(label) or label != label else label for label in output]
        codes = {label: code for code, label in enumerate(self._table(name, bins))}
        codes.setdefault(None, bins.n_bins)
        if unknown := [label for label in given if label not in codes]:
            raise ValueError(f"column {name!r} holds {unknown[0]!r}, which is none of its labels")
        return np.array([codes[label] for label in given], dtype=np.intp)


def _categories(labels: tuple[str, ...], positions: NDArray[np.int32], library: str) -> Any:
    """A pandas Categorical, a Polars Enum series or an Arrow dictionary array. -1 is null."""
    module = import_module(library)
    known = _known_labels(labels, library)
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


class Tokens(CodeLabels):
    """Such as ``0_below_18`` and ``1_18_to_65``. The code in front keeps them distinct."""

    name = "token"
    noun = "token"

    def values(self, name: str, bins: Bins) -> NDArray[np.object_]:
        texts = bins.plain_texts
        if isinstance(bins, Partition):
            texts[: bins.n_bins] = _ranges(bins)
        texts = bins.code_names_or(bins.texts_with_merged(texts, " or "))
        width = len(str(len(texts) - 1))
        tokens = (f"{code:0{width}} {text}" for code, text in enumerate(texts))
        return np.array([_UNSAFE.sub("_", token).rstrip("_") for token in tokens], dtype=object)


def _ranges(bins: Partition) -> list[str]:
    cuts = [bins.text_of(cut).replace("e+", "e") for cut in bins.cuts]
    if not cuts:
        return ["any"]
    under, over = ("below", "from") if bins.closed == "left" else ("up to", "above")
    inner = (f"{low} to {high}" for low, high in pairwise(cuts))
    return [f"{under} {cuts[0]}", *inner, f"{over} {cuts[-1]}"]
