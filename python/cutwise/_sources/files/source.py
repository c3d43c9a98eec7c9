"""The columns that a fit uses, and their values batch by batch."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cutwise._bins.base import Bins
from cutwise._data.kinds import take_rows
from cutwise._data.schema import Schema
from cutwise._data.table import Table
from cutwise._data.text_forms import prevailing_form
from cutwise._messages import counted
from cutwise._sources.files.dataset import Batch, Files
from cutwise._sources.files.findings import Findings, survey
from cutwise._sources.files.forms import (
    EMPTY,
    HOW_TO_BIN,
    Chooser,
    Form,
    prepare,
    read_columns,
    wanted_kinds,
)
from cutwise._sources.files.numbers import is_numeric, is_text, without_markers
from cutwise._sources.files.options import NoSuchColumnError, find_name, find_names, quoted
from cutwise._types import Column


class Part(NamedTuple):
    table: Table
    y: Any
    weights: Column | None


class Training:
    """``forms`` has the binned columns, in the order of the files.

    Given ``fitted`` bins, it has their columns, by the fit's names, and any that are named.
    """

    def __init__(
        self,
        files: Files,
        *,
        target: str | None = None,
        weight: str | None = None,
        columns: Sequence[str] | None = None,
        exclude: Sequence[str] | None = None,
        kinds: str | None = None,
        categorical: Sequence[str] | None = None,
        skip_unlabelled: bool = False,
        target_type: str | None = None,
        fitted: tuple[Schema, Mapping[str, Bins]] | None = None,
    ) -> None:
        self.files, self._skip_unlabelled, self._n_passes = files, skip_unlabelled, 0
        self.kinds, self._target_type = wanted_kinds(kinds), target_type
        names, aliases = files.names, files.aliases
        if target is None and len(files.outputs) == 1:
            (target,) = files.outputs
        try:
            self.target = find_name(target, names, "--target", aliases) if target else None
            self.weight = weight and find_name(weight, names, "--weight", aliases)
            named = set(find_names(columns, names, "--columns", aliases))
            excluded = set(find_names(exclude, names, "--exclude", aliases))
            as_levels = set(find_names(categorical, names, "--categorical", aliases))
        except NoSuchColumnError as error:
            raise files.lacking(error) from None
        roles = self._roles = [name for name in (self.target, self.weight) if name]
        if clash := [name for name in roles if name in named | as_levels or roles.count(name) > 1]:
            raise ValueError(
                f"column {clash[0]!r} is named by two of --target, --weight and "
                f"{'--categorical' if clash[0] in as_levels else '--columns'}"
            )
        self.features = [name for name in names if name not in roles]
        wanted = (named or files.inputs | as_levels) - excluded
        candidates = [name for name in self.features if name in wanted]
        self._fit_names = {} if fitted is None else files.locate(fitted[1], fitted[0])
        if fitted is not None:
            candidates = [n for n in candidates if n in named and n not in self._fit_names]

        # A typed file says what a column holds, so its text is read only if it may be binned.
        may_bin_text = not files.is_typed or named or self.kinds != ["number"]
        undeclared = [name for name in candidates if may_bin_text and name not in files.nominal]
        self._findings = self._check([*undeclared, *roles])
        self.n_rows = files.n_rows
        if not self.n_rows:
            raise ValueError(f"there are no rows in {files}")
        chooser = Chooser(files, self._findings, self.kinds)
        for name in filter(
            None, [self.weight, self.target if target_type == "continuous" else None]
        ):
            chooser.require_numbers(name)
        if self.target in self._findings and target_type != "classes":
            chooser.check_target(self.target)
        found = {
            name: chooser.choose(name, is_named=bool(named), is_categorical=name in as_levels)
            for name in candidates
        }
        self.forms = {name: form for name, form in found.items() if isinstance(form, Form)}
        if fitted:
            self.forms |= {name: Form.of(bins) for name, bins in fitted[1].items()}
            prepare(files, {name: self.forms[known] for name, known in self._fit_names.items()})
        self._is_named = bool(named)
        # An ARFF header's word that numbers or dates are levels is as good as the flag.
        self._as_levels = as_levels | {
            name
            for name, levels in files.nominal.items()
            if prevailing_form(levels)[0] not in ("digits", "other")
        }
        self.left_alone = {name: why for name, why in found.items() if isinstance(why, str)}
        self._how_to_bin = [HOW_TO_BIN] if chooser.has_more else []
        if not self.forms:
            examples = "; ".join(f"{quoted(n)}: {r}" for n, r in [*self.left_alone.items()][:3])
            advice = files.hint or "".join(f" {text}" for text in self._how_to_bin)
            raise ValueError(
                f"{files}: there is no {'numeric ' * (self.kinds == ['number'])}column to bin"
                f"{f' ({examples})' if examples else ''}.{advice}"
            )
        unwanted = "not in --columns" if named else "not in @inputs"
        for name in self.features if fitted is None else ():
            if name not in found:
                self.left_alone[name] = "excluded" if name in excluded else unwanted

    def selection(self) -> dict[str, Any]:
        """A table's parameters. Only what the user named is exempt from its checks."""
        excluded = [name for name, reason in self.left_alone.items() if reason != EMPTY]
        return {
            "columns": list(self.forms) if self._is_named else None,
            "exclude": None if self._is_named else excluded or None,
            "kinds": self.kinds,
            "categorical": [name for name in self.forms if name in self._as_levels] or None,
        }

    def schema(self, *, in_model: bool = False) -> Schema:
        forms, features = self.forms, tuple(self.features)
        return Schema(
            features,
            named=True,
            mixed=True,
            has_target=self.target is not None,
            target=self.target,
            weight=self.weight,
            kinds=tuple(forms[name].kind if name in forms else None for name in features),
            weighted=self.weight is not None,
            in_model=in_model,
            left_out=tuple(
                (n, "it is empty") for n, why in self.left_alone.items() if why == EMPTY
            ),
        )

    def name_of(self, column: str) -> str:
        """What ``forms`` calls a column of the files."""
        if (name := self._fit_names.get(column, column)) not in self.forms:
            reason = self.left_alone.get(column, "it is the target or the weight")
            raise ValueError(f"{self.files}: column {column!r} cannot be used ({reason})")
        return name

    def _check(self, names: list[str]) -> dict[str, Findings]:
        """A pass over the columns whose type does not tell enough."""
        files, found = self.files, []
        for name in names:
            types = files.types(name)
            if files.is_typed and name == self.target and self._target_type != "continuous":
                may_be_amounts = all(is_numeric(kind) or is_text(kind) for kind in types)
                is_whole = all(map(pa.types.is_integer, types))
                is_open = may_be_amounts and not is_whole and name not in files.nominal
            else:
                is_open = any(map(is_text, types))
            if is_open:
                found.append(name)
        return survey(files, found) if found or not files.is_parquet else {}

    @property
    def is_continuous(self) -> bool:
        """Whether the target holds amounts."""
        if self._target_type in ("classes", "continuous"):
            return self._target_type == "continuous"
        findings = self._findings.get(self.target or "")
        return findings is not None and findings.has_fractions and not findings.n_texts

    @property
    def declares_amounts(self) -> bool:
        """Whether an ARFF header calls the target numeric. Two values are a flag all the same."""
        findings = self._findings.get(self.target or "")
        return self.files.is_arff and findings is not None and len(findings.some_numbers) > 2

    def remarks(self, prefix: str = "") -> list[str]:
        """What was passed over."""
        by_reason: dict[str, list[str]] = {}
        for name, reason in self.left_alone.items():
            by_reason.setdefault(reason, []).append(name)
        lines = [
            f"{prefix}Left alone: {', '.join(map(repr, names))} ({reason})"
            for reason, names in by_reason.items()
        ]
        lines += self._how_to_bin
        for what, count in self._left_out.items():
            if count:
                lines.append(f"{prefix}Left out {counted(count, what)}.")
        return lines

    def batches(self, names: list[str]) -> Iterator[Part]:
        """One pass over these columns."""
        self._n_passes += 1
        title = "Reading" if self._n_passes == 1 else f"Reading again ({self._n_passes})"
        self._left_out = {"empty row": 0, "unlabelled row": 0}
        self.rows_by_file: Counter[Path] = Counter()
        files, in_files = self.files, {known: name for name, known in self._fit_names.items()}
        sources = [in_files.get(name, name) for name in names]
        wanted = list(dict.fromkeys([*sources, *self._roles]))
        # A row of a CSV file is empty only if all its fields are.
        for part in files.read(wanted if files.is_typed else files.names, title, to_fit=True):
            columns = read_columns(part, sources, [self.forms[name] for name in names])
            y = self._labels(part, self.target) if self.target else None
            weights = part.numbers(self.weight) if self.weight else None
            kept = self._kept_rows(part, y, weights)
            if not kept.all():
                columns = [take_rows(column, kept) for column in columns]
                y = None if y is None else y.filter(kept)
                weights = None if weights is None else weights[kept]
            self.rows_by_file[part.path] += int(np.count_nonzero(kept))
            yield Part(Table(names, columns), y, weights)

    def _kept_rows(self, part: Batch, y: Any, weights: Column | None) -> Any:
        def refuse(rows: Any, fault: str) -> None:
            if rows.any():
                raise part.refusal(rows.argmax(), fault)

        kept = ~part.empty_rows()
        self._left_out["empty row"] += len(kept) - int(np.count_nonzero(kept))
        if y is not None and y.null_count:
            if weights is not None:
                kept &= (weights != 0) | pc.is_valid(y).to_numpy()
            unlabelled = kept & pc.is_null(y).to_numpy()
            if not self._skip_unlabelled:
                fault = f"the target {self.target!r} is missing. To leave such rows out, pass"
                refuse(unlabelled, f"{fault} --skip-unlabelled.")
            self._left_out["unlabelled row"] += int(np.count_nonzero(unlabelled))
            kept &= ~unlabelled
        if weights is not None:
            fault = f"the weight {self.weight!r} is missing, negative or infinite"
            refuse(kept & ~((weights >= 0) & (weights < np.inf)), fault)
        return kept

    def _labels(self, part: Batch, name: str) -> pa.ChunkedArray:
        """Labels are numbers if all of them are, so that 1 and 1.0 are one class."""
        column, kinds = part.table[name], self.files.types(name)
        if self._target_type == "continuous":
            return pa.chunked_array([pa.array(part.numbers(name), from_pandas=True)])
        if self.files.is_typed:
            if kinds == {pa.bool_()} or all(map(pa.types.is_integer, kinds)):
                return column
            spelt = self._findings.get(name)
            if not all(map(is_numeric, kinds)) and (not spelt or spelt.n_texts or spelt.is_digits):
                return column.cast(pa.string())
        elif (findings := self._findings[name]).n_texts or findings.is_codes:
            return without_markers(column, self.files.options)
        labels = pa.chunked_array([pa.array(part.numbers(name), from_pandas=True)])
        return labels if self.files.is_typed or not findings.is_whole else labels.cast(pa.int64())
