"""Puts the library's messages in the command's terms."""

import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from cutwise._cli.terminal import note
from cutwise._discretizers.registry import example_of, methods

_PHRASES = {
    "set drop_wrong_signs=True": "pass --drop-wrong-signs",
    "pass by too": "pass --by too",
    "Pass y == event, use": "Use",
    "target y ": "target ",
    "free text, exclude it": "free text, name it in --exclude",
    "name it in columns": "name it in --columns",
    "name it in categorical": "name it in --categorical",
}
_BARE = (
    "max_inconsistency|bin_per_class|min_majority|initial_bins|"
    "n_bins|max_bins|min_bin_size|min_level_size|min_expected|max_cells|max_iter|pos_label"
    "|base_points|base_odds|pdo|min_iv|max_correlation|^every(?= must| groups)|^by(?= has)"
    r"|target_type|weight_type|(?<=or )tol"
    r"|^(?:encode|missing|unseen|special|cuts|trim|count|closed|criterion|alpha|trend|tol|overlap"
    "|scoring|classifier)(?= must| for| of|:)"
)
# Text in quotation marks is the user's, and is matched only to be passed over.
_TERM = re.compile(
    rf'''(?P<set>\b[Ss]et )?\b(?P<key>[a-z_]+)="(?P<value>[a-z-]+)"'''
    rf"""|(?<!\w)(['"])(?:\\.|(?!\4).)*\4"""
    rf"|(?<![^\s(])(?<!--na )(?P<word>{_BARE}|y|[A-Z]\w+Discretizer)(?![\w/\\]|\.\w)"
)


def flag(parameter: str) -> str:
    return "--" + parameter.replace("_", "-")


@contextmanager
def in_flags() -> Iterator[None]:
    """For the refusals and warnings of what runs inside."""
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_: note(f"Warning: {_reworded(message)}")
            yield
    except (TypeError, ValueError) as error:
        raise ValueError(_reworded(error)) from error


def _reworded(message: object) -> str:
    words = {
        type(example_of(method)).__name__: f"method {name!r}" for name, method in methods().items()
    }
    words["y"] = "the target"

    def reword(term: re.Match[str]) -> str:
        if term["key"]:
            verb = {"set ": "pass ", "Set ": "Pass ", None: ""}[term["set"]]
            return f"{verb}{flag(term['key'])} {term['value']}"
        if (word := term["word"]) is None:
            return term[0]
        return words.get(word, word if word[0].isupper() else flag(word))

    text = re.sub(
        r"Convert it, as with pandas\..*?\. (?=If they)",
        "Convert it, or name it in --exclude. ",
        str(message),
    )
    for phrase, with_flag in _PHRASES.items():
        text = text.replace(phrase, with_flag)
    return _TERM.sub(reword, text)
