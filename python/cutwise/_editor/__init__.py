"""The editor. `Session` holds all of its logic, and a widget or a server carries its messages."""

from typing import TYPE_CHECKING, Any

from cutwise._editor.rows import Given, held_out_rows
from cutwise._editor.session import Session
from cutwise._extras import require

if TYPE_CHECKING:
    from cutwise._editor.widget import Editor


def editor(
    fitted: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    exposure: Any = None,
    held_out: Any = None,
) -> "Editor":
    """A notebook's widget, in which you drag cuts and see what that does to the score.

    It needs the ``editor`` extra. The widget's ``result`` is the edited copy, and its ``code`` is
    Python that repeats the edits.

    If the rows are not those that the bins have counted, the editor first calls ``recount``, and
    says so. The code reads ``fitted`` and ``X``, and also ``y``, ``sample_weight`` and ``exposure``
    if they were given as values.

    Parameters
    ----------
    fitted
        A fitted discretizer, `Scorecard` or `JointModel`. It is not changed.
    X, y, sample_weight, exposure
        The training rows, as in `fit`. What the fit read from a named column need not be given.
    held_out
        Other rows, on which every edit is scored too: a table that has the named columns, or a
        tuple that lists what was given for the training rows, such as ``(X, y)``.

    Examples
    --------
    >>> import cutwise
    >>> X, y = [[age] for age in range(20, 80)], [0] * 30 + [1] * 30
    >>> widget = cutwise.editor(cutwise.MDLPDiscretizer().fit(X, y), X, y)
    >>> widget.result.cuts_, widget.code
    ([array([49.5])], 'edited = fitted\\n')
    """
    require("anywidget", "editor")
    from cutwise._editor.widget import Editor

    training = Given(X, y, sample_weight, exposure)
    return Editor(Session(fitted, training, held_out_rows(held_out, training)))
