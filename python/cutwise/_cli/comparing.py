"""Compares methods on the rows of files, in memory."""

import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise import study
from cutwise._cli.fitting import classes_needed
from cutwise._cli.flags import COMPARED_METHODS, CompareOptions
from cutwise._cli.terminal import note, open_files
from cutwise._cli.writing import check_plot, write_plot
from cutwise._data.levels import Levels
from cutwise._data.times import Times, seconds_since
from cutwise._extras import require
from cutwise._sources.files.dataset import Files, expand
from cutwise._sources.files.options import ColumnOptions, ReadOptions
from cutwise._sources.files.source import FileRows, all_labels
from cutwise._types import Floats
from cutwise.study._arguments import read_data_sets

# The rows are held in memory, and many classifiers are trained on them.
_MAX_VALUES = 10**8


# For each fold, the rows to train on and those to test on.
_Folds = list[tuple[NDArray[np.bool_], NDArray[np.bool_]]]
_Rows = tuple[Floats | pa.Table, pa.ChunkedArray]


def compare_files(
    arguments: list[str], columns: ColumnOptions, reading: ReadOptions, options: CompareOptions
) -> str:
    """The tables to print."""
    by_title = _arguments_by_title(arguments, options)
    opened = {title: open_files(patterns, reading) for title, patterns in by_title.items()}
    names = _names(options.methods or [COMPARED_METHODS])
    methods = {name: None if name == "raw" else name for name in names}
    classifiers = _names(options.classifiers or ["opelm"])
    is_ranked = len(opened) > 1 and (len(methods) > 1 or len(options.n_bins or ()) > 1)
    if (options.plot or options.control) and not is_ranked:
        raise ValueError(
            "--plot and --control are for ranks, which need two methods or more, and two data "
            "sets or more with --separate"
        )
    if options.plot:
        check_plot(options.plot, [path for files in opened.values() for path in files.paths])
    if options.control:
        check.choice("--control", options.control.partition(" (")[0], methods)
    data = {title: _read(files, columns, options) for title, files in opened.items()}
    comparison = study.compare(
        {title: rows for title, (rows, _) in data.items()},
        methods,
        n_bins=options.n_bins or None,
        classifier=classifiers,
        encode=_encodings(options.encode or [], classifiers),
        scoring=options.scoring,
        cv={title: cv for title, (_, cv) in data.items()},
        repeats=options.repeats,
        random_state=options.seed,
        progress=None if sys.stderr.isatty() else False,
    )
    if not is_ranked or len({(row.method, row.n_bins) for row in comparison}) < 2:
        return str(comparison)
    rankings = {
        name: comparison.friedman(classifier=name, control=options.control) for name in classifiers
    }
    if options.plot:
        _draw(rankings, options.plot)
    ranks = [f"{name}: {ranking}" for name, ranking in rankings.items()]
    return "\n\n".join([str(comparison), *ranks])


def _names(entries: list[str]) -> list[str]:
    return list(dict.fromkeys(name.strip() for name in ",".join(entries).split(",")))


def _encodings(entries: list[str], classifiers: list[str]) -> dict[str, Any]:
    given = dict(entry.rpartition("=")[::2] for entry in entries)
    common = dict.fromkeys(classifiers, given.pop("", None))
    for name in given:
        check.choice("the name in --encode", name, common)
    return common | given


def _arguments_by_title(arguments: list[str], options: CompareOptions) -> dict[str, list[str]]:
    if not options.separate:
        return {expand(arguments[0])[0].name: arguments}
    if options.fold_files:
        return {argument: [argument] for argument in arguments}
    paths = list(dict.fromkeys(path for argument in arguments for path in expand(argument)))
    names_differ = len({path.name for path in paths}) == len(paths)
    return {path.name if names_differ else str(path): [str(path)] for path in paths}


def _read(
    files: Files, columns: ColumnOptions, options: CompareOptions
) -> tuple[_Rows, int | _Folds]:
    source, fold_column = _source(files, columns, options.fold_column)
    names = list(source.forms)
    if files.n_rows * len(names) > _MAX_VALUES:
        raise ValueError(
            f"compare works in memory, on at most {_MAX_VALUES:,} values, but there are "
            f"{files.n_rows:,} rows of {len(names):,} columns. Give it a sample."
        )
    parts = list(source.read(names))
    pieces = zip(*(part.table.columns for part in parts), strict=True)
    table = dict(zip(names, map(_joined, pieces), strict=True))
    y = all_labels(parts)
    cv: int | _Folds = options.cv or 10
    if fold_column is not None:
        folds = table.pop(fold_column).indices
        if folds.null_count:
            raise ValueError(f"{files}: the fold column {fold_column!r} has missing values")
        if not table:
            raise ValueError(f"{files}: there is no column to bin but the fold column")
        cv = _given_folds(folds.to_numpy(), f"the fold column {fold_column!r} of {files}")
    elif options.fold_files:
        sizes = list(source.rows_by_file.values())
        cv = _given_folds(np.repeat(range(len(sizes)), sizes), f"--fold-files with {files}")
    is_numbers = all(isinstance(column, np.ndarray) for column in table.values())
    X = np.column_stack(list(table.values())) if is_numbers else pa.table(table)
    try:
        with classes_needed(source, takes_amounts=False):
            read_data_sets((X, y))
    except ValueError as error:
        raise ValueError(f"{files}: {error}") from None
    note(*source.remarks(f"{files}: " if options.separate else ""))
    return (X, y), cv


def _source(
    files: Files, columns: ColumnOptions, fold_column: str | None
) -> tuple[FileRows, str | None]:
    """The fold column is read as a category, among the binned ones."""
    if columns.target is None and files.is_arff and not files.outputs:
        columns = replace(columns, target=files.names[-1])
        note(f"{files}: the target is the last attribute, {columns.target!r}, as in Weka.")
    if not (columns.target or (columns.target is None and len(files.outputs) == 1)):
        raise ValueError("compare needs class labels. Name their column with --target.")
    if fold_column is None:
        return FileRows(files, columns), None
    name = files.finder.one(fold_column, "--fold-column")
    named = [*columns.columns, name] if columns.columns else None
    categorical = [*(columns.categorical or []), name]
    source = FileRows(files, replace(columns, columns=named, categorical=categorical))
    if name not in source.forms:
        raise ValueError(f"the fold column {name!r} is never binned, and must not be excluded")
    return source, name


def _given_folds(fold_of_row: NDArray[np.intp], source: str) -> _Folds:
    folds = np.unique(fold_of_row)
    if len(folds) < 2:
        raise ValueError(f"{source} gives one fold, but two or more are needed")
    if len(folds) * len(fold_of_row) > _MAX_VALUES:
        raise ValueError(f"{source} gives {len(folds):,} folds, which is too many for its rows")
    return [(fold_of_row != fold, fold_of_row == fold) for fold in folds]


def _draw(rankings: dict[str, study.Ranking], path: Path) -> None:
    height = sum(1.7 + 0.14 * len(ranking.ranks) for ranking in rankings.values())
    figure = require("matplotlib.figure", "plot").Figure((8, height), layout="constrained")
    for at, (name, ranking) in enumerate(rankings.items(), 1):
        ranking.plot(figure.add_subplot(len(rankings), 1, at)).set_title(name)
    write_plot(figure, path)


def _joined(parts: Sequence[Any]) -> Any:
    """Times become seconds, which every method bins as it does the times."""
    if isinstance(parts[0], Times):
        return seconds_since(0.0, np.concatenate([part.keys for part in parts]))
    if not isinstance(parts[0], Levels):
        return np.concatenate(parts)
    longest_first = sorted(parts, key=lambda part: -len(part.values))
    seen = dict.fromkeys(level for part in longest_first for level in part.values)
    levels = [level for level in seen if level is not None]
    place = {level: at for at, level in enumerate(levels)}
    codes = np.concatenate(
        [np.array([place.get(level, -1) for level in part.values])[part.codes] for part in parts]
    )
    # As text, since Arrow has no one type for all numbers.
    dictionary = pa.array(map(str, levels), pa.string())
    return pa.DictionaryArray.from_arrays(codes, dictionary, codes < 0, ordered=parts[0].ordered)
