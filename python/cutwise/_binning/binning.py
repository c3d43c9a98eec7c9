"""A fitted table of bins. It is the only code that encodes a table."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from operator import is_not
from types import MappingProxyType
from typing import Any, NamedTuple, NoReturn, Self, TypeVar, get_args

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from cutwise import _parameters as check
from cutwise._binning import frames, one_row
from cutwise._bins.base import Bins, kinds_of
from cutwise._bins.codes import code_type, table_codes
from cutwise._bins.groups import Groups
from cutwise._bins.packed import PACKED_CODE_TYPE, PackedPartitions
from cutwise._data.kinds import Values, refuse_missing
from cutwise._data.schema import Schema
from cutwise._data.table import Input, SparseInput, Table
from cutwise._encodings.base import Coded, Dropped, Encoding
from cutwise._encodings.registry import ENCODINGS
from cutwise._kernels import effort
from cutwise._messages import advice, called, list_names
from cutwise._pickling import pickled_as
from cutwise._sklearn import unfrozen
from cutwise._types import Codes, ColumnKey, Floats, Kind, Missing, Spec, Trend, WeightType

_T = TypeVar("_T")
_NONE: Mapping[str, Floats] = MappingProxyType({})


@pickled_as("setup")
class Setup(NamedTuple):
    """What a column's discretizer still says once the column is fitted."""

    method: str
    # The kind of fuzzy sets that the method gives, if any.
    sets: str | None
    encoding: Encoding
    pos_label: Any
    unseen: str = "bin"
    # The penalty, trend and limits, if the joint model chooses the bins.
    joint: Spec | None = None
    weight_type: WeightType = "auto"
    # With `drop_one_bin`, the column's encoding for as long as its bins tell anything.
    if_informative: Encoding | None = None

    @property
    def depends_on_bins(self) -> bool:
        """Whether a binning must adapt a column of numbers to it, or it to the column."""
        return self.encoding.missing == "merge" or self.if_informative is not None

    def trend_of(self, bins: Bins | None) -> Trend | None:
        """What the terms of these bins keep to. An edit stands above the method's rule."""
        if bins is None or bins.trend is None:
            return (self.joint or {}).get("trend")
        return None if bins.trend == "none" else bins.trend

    def encoded_by(self, encoding: Encoding) -> "Setup":
        """With this encoding, whatever the bins are."""
        return self._replace(encoding=encoding, if_informative=None)

    def reencoded(self, encode: str | None, missing: str | None, column: str) -> "Setup":
        """None keeps what it has."""
        old = self.if_informative or self.encoding
        name, parameter = old.name if encode is None else encode, f"encode for column {column!r}"
        new = checked_encoding(self.sets, name, missing or old.missing, parameter)
        return self._replace(encoding=new, if_informative=self.if_informative and new)


def checked_encoding(sets: str | None, encode: Any, missing: Any, name: str = "encode") -> Encoding:
    choices = [key for key, encoding in ENCODINGS.items() if sets in encoding.sets]
    encoding = ENCODINGS[check.choice(name, encode, choices)]
    return encoding(check.choice("missing", missing, get_args(Missing)))


class ReadOnlyDict(dict[str, _T]):
    """A dict that refuses to change, since what was derived from it would not follow."""

    def _refuse(self, *arguments: Any, **options: Any) -> NoReturn:
        raise TypeError("fitted bins cannot be changed in place. Use an edit, such as set_cuts.")

    __setitem__ = __delitem__ = __ior__ = _refuse
    clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> Any:
        return dict, (dict(self),)


def is_informative(bins: Bins) -> bool:
    """One bin still tells something if some training rows were missing or special."""
    counts = bins.applied_counts
    return bins.n_bins > 1 or (counts is not None and int(counts.any(axis=1).sum()) > 1)


class _Batch(NamedTuple):
    """Columns that share an encoding and a type of code, and so one call of the kernels."""

    names: list[str]
    encoding: Encoding
    code_type: np.dtype[Any]
    partitions: Mapping[str, Bins]
    prepared: list[Any]
    is_numbers: bool


@pickled_as("binning")
@dataclass(frozen=True, eq=False)
class Binning:
    # The estimator's class, for messages and titles.
    title: str
    schema: Schema
    # Both have an entry for each binned column, in table order.
    partitions: Mapping[str, Bins]
    setups: Mapping[str, Setup]
    n_jobs: int | None
    # The columns that pass through although the user did not ask for that.
    passed: tuple[str, ...] = ()
    # After a joint fit, what the terms of the bins add to.
    intercept: Floats | None = None

    def __post_init__(self) -> None:
        if self._is_packed and not any(setup.depends_on_bins for setup in self.distinct_setups):
            object.__setattr__(self, "setups", ReadOnlyDict(self.setups))
        else:
            self._apply_setups()

    def _apply_setups(self) -> None:
        partitions, setups = dict(self.partitions.items()), dict(self.setups)
        for (name, bins), setup in zip(partitions.items(), setups.values(), strict=True):
            missing = setup.encoding.missing
            if missing == "merge" or bins.merges_missing or bins.kind == "category":
                partitions[name] = bins = bins.with_policies(missing, setup.unseen)
            if setup.if_informative is not None:
                encoding = setup.if_informative if is_informative(bins) else Dropped(missing)
                setups[name] = setup._replace(encoding=encoding)
        object.__setattr__(self, "partitions", ReadOnlyDict(partitions))
        object.__setattr__(self, "setups", ReadOnlyDict(setups))
        vars(self).pop("distinct_setups", None)

    @property
    def _is_packed(self) -> bool:
        return isinstance(self.partitions, PackedPartitions)

    @cached_property
    def distinct_setups(self) -> list[Setup]:
        """One for each run of columns that share the very object, as those of a wide array do."""
        setups = list(self.setups.values())
        return list(compress(setups, map(is_not, setups, [None, *setups])))

    @cached_property
    def partitions_dict(self) -> dict[str, Bins]:
        """As users get them."""
        return ReadOnlyDict(self.partitions.items())

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        """How each binned column is read."""
        if self._is_packed:
            return dict.fromkeys(self.setups, "number")
        return kinds_of(self.partitions)

    @property
    def schema_for_refit(self) -> Schema:
        """A saved file does not say what each column held, but its bins do."""
        if self.schema.kinds:
            return self.schema
        held: dict[str, Any] = {
            name: "duration" if getattr(bins, "clock", None) == "duration" else bins.kind
            for name, bins in self.partitions.items()
        }
        return replace(self.schema, kinds=tuple(map(held.get, self.schema.names)))

    def column(self, key: ColumnKey | None) -> tuple[str, Bins]:
        """A binned column, by name or position. If there is only one, it need not be given."""
        is_implied = key is None and len(self.partitions) == 1
        name = next(iter(self.partitions)) if is_implied else self.schema.find(key)
        if name is None or name not in self.partitions:
            wanted = f"one of the binned columns {list_names(self.partitions)}"
            message = check.refusal("column", wanted, key)
            if name is not None and (reason := dict(self.schema.left_out).get(name)):
                message += (
                    f". That is left out, as {reason}. To give it bins, name them in "
                    f"{called.per_column} and fit again."
                )
            raise ValueError(message)
        return name, self.partitions[name]

    def with_partitions(self, changed: Mapping[str, Bins]) -> Self:
        return replace(self, partitions={**self.partitions, **changed})

    def of_columns(self, names: Iterable[str]) -> Self:
        """With the same schema, but only these columns binned."""
        partitions = {name: self.partitions[name] for name in names}
        return replace(self, partitions=partitions, setups={n: self.setups[n] for n in partitions})

    def encoded_as(self, encode: str | None, missing: str | None = None) -> Self:
        """None keeps what each column has."""
        setups = {name: old.reencoded(encode, missing, name) for name, old in self.setups.items()}
        return replace(self, setups=setups)

    def output_names(self, name: str, shown: str | None = None) -> list[str]:
        """The output columns of one feature, which may be shown under another name."""
        text = name if shown is None else shown
        if name not in self.setups:
            return [] if name in self.schema.withheld else [text]
        encoding = self.setups[name].encoding
        return (
            [text] if encoding.gives_codes else encoding.column_names(text, self.partitions[name])
        )

    def code_type(self, name: str) -> np.dtype[Any]:
        """An array has one type for all its columns, and a table one for each."""
        if self._is_packed:
            return PACKED_CODE_TYPE
        if self.schema.mixed:
            return code_type([self.partitions[name]], self.setups[name].encoding.missing)
        return self._common_code_type

    def transform(
        self, X: Any, library: str | None = None, known: Mapping[str, Floats] = _NONE
    ) -> Any:
        """``library`` is what ``set_output`` asks for. Such a frame holds only the features.

        ``known`` has the output of columns that were encoded already.
        """
        given = Input(X)
        schema = self.schema.as_in(given)
        given = schema.narrowed(given)
        if schema.mixed and library and given.frame is not None and library != given.library:
            given = Input(getattr(given.frame, f"to_{library}")())
        positions = schema.match(given, self.title)
        table = schema.read(given, self.kinds, positions)
        first = self._batches[0]
        if not (schema.mixed or known or (library and first.encoding.is_categorical)):
            # There is one batch, and its array is the whole output.
            return first.encoding.encode(self._coded(first, table.columns))
        features = dict(zip(positions, schema.names, strict=True))
        shown = positions if library or not schema.mixed else range(len(given.labels))
        labels, places, pieces = self._layout(given, features, shown)
        library = library or (given.library if schema.mixed else None)
        for batch, coded in self._coded_batches(table.by_name):
            output = batch.encoding.table_columns(coded, library)
            if batch.names[0] in known:
                output = np.hstack([known[name] for name in batch.names])
            taken = [at for name in batch.names for at in places[name]]
            if isinstance(output, np.ndarray):
                pieces.append((output, taken))
            else:
                pieces += [(column, [at]) for column, at in zip(output, taken, strict=True)]
        like = given.native if given.library == library else None
        return frames.assemble(library, labels, pieces, like)

    def _layout(
        self, given: Input, features: Mapping[int, str], shown: Iterable[int]
    ) -> tuple[list[Any], dict[str, range], list[frames.Piece]]:
        """The output's labels, each binned column's places among them, and what passes through."""
        schema = self.schema
        # Columns that were matched by position take the names of the fit.
        has_names = isinstance(given.labels[next(iter(features))], str)
        keeps_labels = schema.mixed and given.library and has_names == schema.named
        labels: list[Any] = []
        places: dict[str, range] = {}
        pieces: list[frames.Piece] = []
        for position in shown:
            name, start = features.get(position), len(labels)
            if name in schema.withheld:
                continue
            labels.append(given.labels[position] if keeps_labels or name is None else name)
            if name is None or name not in self.setups:
                pieces.append((given.unchanged(position), [start]))
                continue
            if name in self._wide_names:
                labels[start:] = self._wide_names[name]
            places[name] = range(start, len(labels))
        return labels, places, pieces

    def encode_columns(
        self, columns: Mapping[str, Values], library: str | None
    ) -> dict[str, list[Any]]:
        """The output columns of each binned column, for a caller that reads its own rows."""
        encoded: dict[str, list[Any]] = {}
        for batch, coded in self._coded_batches(columns):
            output = batch.encoding.table_columns(coded, library)
            listed = iter(output.T if isinstance(output, np.ndarray) else output)
            for name in batch.names:
                encoded[name] = [next(listed) for _ in self.output_names(name)]
        return encoded

    def codes(self, columns: Mapping[str, Values]) -> list[Codes]:
        """Each binned column's codes. What `transform` refuses is refused."""
        found: dict[str, Codes] = {}
        for batch, coded in self._coded_batches(columns):
            found.update(zip(batch.names, coded.codes.T, strict=True))
        return [found[name] for name in self.partitions]

    def transform_one(self, row: Mapping[Any, Any]) -> dict[str, Any]:
        return one_row.encode_row(self._value_encoders, row, self.schema.named)

    @cached_property
    def _value_encoders(self) -> list[tuple[str, one_row.ValueEncoder | None]]:
        """One for each feature, or None if it passes through."""
        names = [name for name in self.schema.names if name not in self.schema.withheld]
        frames.refuse_repeats([output for name in names for output in self.output_names(name)])
        found = {}
        for batch in self._batches:
            columns = zip(batch.names, batch.partitions.values(), batch.prepared, strict=True)
            for name, bins, prepared in columns:
                alone = batch._replace(names=[name], partitions={name: bins}, prepared=[prepared])
                code = partial(self._coded, alone)
                found[name] = one_row.value_encoder(name, bins, batch.encoding, code)
        return [(name, found.get(name)) for name in names]

    def _coded_batches(self, columns: Mapping[str, Values]) -> Iterator[tuple[_Batch, Coded]]:
        for batch in self._batches:
            yield batch, self._coded(batch, [columns[name] for name in batch.names])

    def _coded(self, batch: _Batch, columns: Sequence[Any]) -> Coded:
        n_rows = Table(batch.names, columns).n_rows
        missing = batch.encoding.missing
        if missing == "error":
            for name, column in zip(batch.names, columns, strict=True):
                refuse_missing(name, column)
        if not batch.is_numbers:
            pairs = zip(batch.names, batch.partitions.values(), columns, strict=True)
            columns = [_checked(name, bins, values, missing) for name, bins, values in pairs]
        work = effort(self.n_jobs, len(columns) * n_rows // 16)
        codes = table_codes(batch.partitions, columns, batch.code_type, work)
        return Coded(batch.partitions.values(), batch.prepared, columns, codes, work)

    @cached_property
    def _common_code_type(self) -> np.dtype[Any]:
        setup = next(iter(self.setups.values()))
        return code_type(self.partitions.values(), setup.encoding.missing)

    @cached_property
    def _wide_names(self) -> dict[str, list[str]]:
        outputs = ((name, self.output_names(name)) for name in self.setups)
        return {name: labels for name, labels in outputs if labels != [name]}

    @cached_property
    def _batches(self) -> list[_Batch]:
        names = list(self.partitions)
        alike = {(self.setups[names[0]].encoding, self.code_type(names[0])): names}
        # The columns of a wide table share one setup, and need not be compared.
        if len(self.distinct_setups) > 1 or (self.schema.mixed and not self._is_packed):
            alike = {}
            for name in names:
                key = self.setups[name].encoding, self.code_type(name)
                alike.setdefault(key, []).append(name)
        batches = []
        for (encoding, dtype), names in alike.items():
            partitions, kinds = self.partitions, self.kinds
            if len(alike) > 1:
                partitions = {name: partitions[name] for name in names}
                kinds = kinds_of(partitions)
            prepared = [None] * len(names)
            if not encoding.gives_codes:
                prepared = list(map(encoding.prepare, names, partitions.values()))
            is_numbers = set(kinds.values()) == {"number"}
            batches.append(_Batch(names, encoding, dtype, partitions, prepared, is_numbers))
        return batches


def _checked(name: str, bins: Bins, values: Values, missing: str) -> Any:
    column = bins.checked_column(name, values)
    if not isinstance(bins, Groups):
        return column
    is_strict = bins.unseen == "error" or (bins.unseen, missing) == ("missing", "error")
    if is_strict and (is_new := bins.new_levels(column)).any():
        row = int(is_new.argmax())
        level = column.values[column.codes[row]]
        raise ValueError(
            f"column {name!r} has the level {level!r:.80} in row {row}, which training lacked "
            f"and these bins refuse. To allow it, {advice('unseen', 'bin')}."
        )
    return column


def binning_of(fitted: Any) -> Binning:
    """The binning that a fitted discretizer, a scorecard or its card holds."""
    fitted = unfrozen(fitted)
    if isinstance(fitted, Binning):
        return fitted
    if hasattr(type(fitted), "binning_"):
        return fitted.binning_
    if isinstance(getattr(fitted, "binning", None), Binning):
        return fitted.binning
    raise TypeError(
        f"expected a fitted cutwise discretizer, got a {type(fitted).__name__}. "
        'From a pipeline, pass the step: pipeline["name"].'
    )


def transform_sparse(binning: Binning, X: Any, library: str | None) -> Any:
    """A CSR matrix or array, as X is, unless the output must be dense."""
    given = SparseInput(X)
    used = {setup.encoding for setup in binning.distinct_setups}
    is_dense = any(encoding.is_categorical or encoding.name == "onehot-dense" for encoding in used)
    if library or is_dense:
        return binning.transform(given.native.toarray(), library)
    schema = binning.schema.as_in(given)
    given = schema.narrowed(given)
    columns = []
    for position, name in zip(schema.match(given, binning.title), schema.names, strict=True):
        if name in schema.withheld:
            continue
        rows, entries = given.stored(position)
        # The last row stands for the zeros.
        encoded: Any = np.append(entries, np.zeros(1, entries.dtype))[:, None]
        if name in binning.partitions:
            bins, setups = {name: binning.partitions[name]}, {name: binning.setups[name]}
            alone = Binning(binning.title, Schema((name,), False), bins, setups, binning.n_jobs)
            try:
                encoded = alone.transform(encoded[: given.n_rows])
            except ValueError:
                # A refusal names the row, which only the dense column knows.
                alone.transform(given.unchanged(position)[:, None])
                raise
        if sparse.issparse(encoded):
            encoded = encoded.toarray()
        columns += [_entries(rows, output, given.n_rows) for output in encoded.T]
    all_rows, values = zip(*columns, strict=True)
    starts = np.cumsum([0, *map(len, values)])
    shape = given.n_rows, len(columns)
    index_type = np.int32 if max(starts[-1], *shape) < 2**31 else np.int64
    indices = np.concatenate(all_rows, dtype=index_type)
    container = sparse.csc_matrix if isinstance(X, sparse.spmatrix) else sparse.csc_array
    return container((np.concatenate(values), indices, starts.astype(index_type)), shape).tocsr()


def _entries(
    rows: NDArray[Any], encoded: NDArray[Any], n_rows: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """The rows in which one output is not 0, and its values there."""
    if len(encoded) > len(rows) and encoded[-1] != 0:
        column = np.full(n_rows, encoded[-1])
        column[rows] = encoded[:-1]
        rows, encoded = np.arange(n_rows, dtype=rows.dtype), column
    kept = np.flatnonzero(encoded)
    return rows[kept], encoded[kept]
