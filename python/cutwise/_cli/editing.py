"""From the flags of `edit` to a running editor."""

import html
import sys
import webbrowser
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from threading import Thread

from cutwise._additive.predictor import predictor_of
from cutwise._cli.applying import Saved, files_for
from cutwise._cli.flags import STDOUT, EditOptions
from cutwise._cli.terminal import note, say_notes
from cutwise._cli.writing import check_output
from cutwise._data.target import Outcome
from cutwise._drafts import scratch_file
from cutwise._editor.rows import Given
from cutwise._editor.server import EditorServer
from cutwise._editor.session import Session
from cutwise._editor.subject import editable_bins
from cutwise._fitting.cells import first_of
from cutwise._reports.report import printable
from cutwise._saving.files import save
from cutwise._sources.files.dataset import Files
from cutwise._sources.files.options import ColumnOptions, ReadOptions
from cutwise._sources.files.source import FileRows, Span


def edit_files(
    path: Path,
    fitted: Saved,
    arguments: Sequence[str],
    reading: ReadOptions,
    options: EditOptions,
    output: Path,
) -> None:
    samples = [files_for(fitted, one, reading) for one in (arguments, options.held_out) if one]
    inputs = [path, *(file for files in samples for file in files.paths)]
    check_output(output, inputs)
    if output == STDOUT or (output.exists() and not output.is_file()):
        raise ValueError("the editor saves after every edit, so --output must be a file")
    if output.exists() and not options.replace:
        raise ValueError(
            f"{output} exists, and may hold earlier edits. To go on from those, edit that file. "
            "To lose them, pass --replace."
        )
    given = [_given(fitted, files, options) for files in samples]
    session = Session(fitted, *given)
    note(*given[0].X.remarks())

    def write(edited: Saved) -> None:
        # The output may since have become a link to an input.
        check_output(output, filter(Path.exists, inputs))
        save(edited, output)

    try:
        server = EditorServer(session, write, str(output), options.port)
    except OSError as error:
        raise ValueError(f"cannot listen on port {options.port}: {error.strerror}") from None
    with server, scratch_file() as opener:
        server.save()
        say_notes()
        print(f"The editor is at {server.url}", file=sys.stderr)
        print(printable(f"Every edit is saved to {output}. Ctrl-C stops it."), file=sys.stderr)
        if options.browser:
            _open(server.url, opener.with_suffix(".html"))
        try:
            with suppress(KeyboardInterrupt):
                server.serve_until_finished()
        finally:
            # If the file could not be written, this is all that is left of the edits.
            with suppress(OSError):
                print(session.code, end="", flush=True)
    note(f"Wrote {output}.")


def _given(fitted: Saved, files: Files, options: EditOptions) -> Given:
    """Columns keep the roles of the fit, where the files have them."""
    binning, predictor = editable_bins(fitted), predictor_of(fitted)
    first, schema = first_of(binning.partitions), binning.schema

    def column(given: str | None, as_fitted: object) -> str | None:
        return given or (str(as_fitted) if as_fitted in files.names else None)

    target, weight = column(options.target, schema.target), column(options.weight, schema.weight)
    if target is None and first.outcome != Outcome():
        raise ValueError(f"{files}: name the column of the target with --target")
    if weight is None and schema.weighted:
        raise ValueError(f"{files}: the fit had weights, so name their column with --weight")
    span = None
    if schema.has_times or (predictor is not None and predictor.has_spans):
        span = Span("exposure" if predictor and predictor.has_exposure else "time", "")
        as_fitted = predictor.span if predictor else schema.time
        if (name := column(getattr(options, span.role), as_fitted)) is None:
            raise ValueError(
                f"{files}: name the column of each row's {span.role} with --{span.role}"
            )
        span = span._replace(name=name)
    for role in ("exposure", "time"):
        if getattr(options, role) is not None and (span is None or span.role != role):
            raise ValueError(f"--{role} is for a model that was fitted with one")
    # An empty name keeps a KEEL file's output from becoming the target.
    columns = ColumnOptions(
        target=target or "", kinds="all", skip_unlabelled=options.skip_unlabelled
    )
    target_type = "continuous" if first.continuous or schema.has_times else None
    kept = schema, binning.partitions
    source = FileRows(files, columns, weight, target_type, fitted=kept, span=span)
    if schema.has_times:
        source.take_span_as_time()
    if source.span is None:
        return Given(source, source.y, source.weights)
    if source.span.role == "time":
        return Given(source, (source.span.name, source.y), source.weights)
    return Given(source, source.y, source.weights, source.span.name)


def _open(url: str, opener: Path) -> None:
    """Other users can read a browser's command line, so it gets a private file, and no token."""
    opener.write_text(f'<meta http-equiv="refresh" content="0;url={html.escape(url)}">')
    # A browser in the terminal would not return.
    Thread(target=webbrowser.open, args=(opener.as_uri(),), daemon=True).start()
