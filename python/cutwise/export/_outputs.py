"""Every output column of `transform`, as an expression of any engine."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from cutwise import _parameters as check
from cutwise._analysis.fitted import FittedColumns, as_fitted
from cutwise._output.arrays import check_encodable, code_values
from cutwise._output.codes import special_codes
from cutwise._output.layout import Encoding
from cutwise._partition.partition import Partition
from cutwise._table.frames import refuse_repeats
from cutwise.export._engine import Branches, Engine, Expr
from cutwise.export._memberships import degrees

# More cuts than this are searched by halves, which also keeps an engine's recursion shallow.
_MAX_CHAIN = 32


class Output(NamedTuple):
    name: str
    expression: Expr
    source: str
    # None for a column that passes through.
    encoding: Encoding | None = None


def selection(fitted: Any, keep: Sequence[str] | str | None) -> list[tuple[str, bool]]:
    """The input columns in output order, and whether each is binned."""
    binned = as_fitted(fitted).partitions_
    if keep is None:
        return [(name, name in binned) for name in fitted._feature_names()]
    kept = [keep] if isinstance(keep, str) else keep
    if not hasattr(kept, "__len__") or not all(isinstance(name, str) for name in kept):
        raise TypeError(check.refusal("keep", "a list of column names", keep))
    return [*((name, False) for name in kept), *((name, True) for name in binned)]


def outputs(
    fitted: FittedColumns, engine: Engine, encode: str | None, selected: Sequence[tuple[str, bool]]
) -> list[Output]:
    owners, listed = fitted._column_discretizers(), []
    for name, is_binned in selected:
        if not is_binned:
            listed.append(Output(name, engine.column(name), name))
            continue
        partition, encoding = fitted.partitions_[name], owners[name]._encoding()
        if encode is not None:
            kind = check.choice(f"encode for column {name!r}", encode, owners[name]._encodings)
            encoding = encoding._replace(kind=kind)
        check_encodable(name, partition, encoding)
        formulas = _Formulas(engine, name, partition, encoding)
        expressions = formulas.per_code() if encoding.is_wide else [formulas.single()]
        named = zip(encoding.feature_names(name, partition), expressions, strict=True)
        listed += [Output(*pair, name, encoding) for pair in named]
    refuse_repeats([output.name for output in listed])
    return listed


class _Formulas:
    """Missing and special values are tested first: engines order NaN in different ways."""

    def __init__(self, engine: Engine, name: str, partition: Partition, encoding: Encoding) -> None:
        self.engine, self.name, self.partition, self.encoding = engine, name, partition, encoding
        self.x = engine.as_double(name)
        self.aside = [(self._missing(), partition.n_bins), *self._special()]

    def _missing(self) -> Expr:
        if self.encoding.missing != "error":
            return self.engine.is_missing(self.name)
        message = f'column {self.name!r} has a missing value, and missing="error"'
        return self.engine.failure(self.name, message)

    def _special(self) -> Iterator[tuple[Expr, int]]:
        unconditional = set(special_codes(self.partition))
        is_float32 = self.engine.is_float32(self.name)
        for value, code in special_codes(self.partition, float32=is_float32 is not None):
            equal = self.x == self.engine.number(value)
            yield equal if (value, code) in unconditional else is_float32 & equal, code

    def _below(self, position: int) -> Expr:
        cut = self.engine.number(float(self.partition.cuts[position]))
        return self.x < cut if self.partition.closed == "left" else self.x <= cut

    def single(self) -> Expr:
        values = code_values(self.partition, self.encoding).tolist()
        if self.encoding.kind == "label":
            results = [self.engine.constant(label) for label in values]
        elif self.encoding.kind == "ordinal":
            results = [self.engine.constant(None if np.isnan(v) else int(v)) for v in values]
        else:
            results = [self.engine.number(value) for value in values]
        branches, last = self._search(results, 0, self.partition.n_bins - 1)
        aside = [(condition, results[code]) for condition, code in self.aside]
        return self.engine.case([*aside, *branches], last)

    def _search(self, results: Sequence[Expr], first: int, last: int) -> tuple[Branches, Expr]:
        """The branches and the default that tell the bins from ``first`` to ``last`` apart."""
        if last - first <= _MAX_CHAIN:
            return [(self._below(at), results[at]) for at in range(first, last)], results[last]
        middle = (first + last) // 2
        lower = self.engine.case(*self._search(results, first, middle))
        upper, default = self._search(results, middle + 1, last)
        return [(self._below(middle), lower), *upper], default

    def per_code(self) -> list[Expr]:
        engine, n_bins = self.engine, self.partition.n_bins
        zero, one = engine.number(0.0), engine.number(1.0)
        if self.partition.sets is None:
            in_bins = [self._indicator(code, zero, one) for code in range(n_bins)]
        else:
            is_mu = self.encoding.kind == "mu"
            found = degrees(engine, self.x, self.name, self.partition.sets, is_mu)
            in_bins = [([], degree) for degree in found]
        expressions = []
        for shown in self.encoding.shown_codes(self.partition):
            aside = [(condition, one if code == shown else zero) for condition, code in self.aside]
            if self.encoding.missing == "propagate":
                aside[0] = (aside[0][0], engine.number(np.nan))
            branches, default = in_bins[shown] if shown < n_bins else ([], zero)
            expressions.append(engine.case([*aside, *branches], default))
        return expressions

    def _indicator(self, code: int, zero: Expr, one: Expr) -> tuple[Branches, Expr]:
        too_low = [(self._below(code - 1), zero)] if code else []
        if code == self.partition.n_bins - 1:
            return too_low, one
        return [*too_low, (self._below(code), one)], zero
