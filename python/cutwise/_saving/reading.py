"""How the command read the files of a fit, which is its default for later files."""

from typing import Any

from cutwise._saving.fields import DamagedError, Node
from cutwise._sources.files.options import DATE_ORDERS, DECIMAL_MARKS, ReadOptions

_TEXTS = (
    *("sep", "encoding", "names", "quote", "escape", "comment", "sheet"),
    *("decimal", "thousands", "date_order"),
)
_NOTATIONS = {"decimal": DECIMAL_MARKS, "date_order": DATE_ORDERS, "unit": ("%", "cell")}
_LISTS = ("na", "time_format")
_LEAST = {"skip": 0, "header_rows": 1}


def checked_reading(node: Node) -> dict[str, Any]:
    """The flags that were given, and the notation that was found in each column."""
    fields = node.members(["flags", "columns"])
    for key, flag in fields["flags"].members([], [*_TEXTS, *_LISTS, *_LEAST, "header"]).items():
        if key in _TEXTS:
            flag.text()
        elif key in _LISTS:
            for entry in flag.items():
                entry.text()
        elif key in _LEAST:
            flag.integer(_LEAST[key], 2**63)
        else:
            flag.flag()
    try:
        ReadOptions(**fields["flags"].value)
    except ValueError as error:
        raise DamagedError(f"in {fields['flags'].place}, {error}") from None
    for column in fields["columns"].members().values():
        for key, choice in column.members([], _NOTATIONS).items():
            choice.choice(_NOTATIONS[key])
    return dict(node.value)
