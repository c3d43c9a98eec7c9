"""Fuzzy sets and rules as text in the FuzzyLite Language."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.rule_base import RuleBase, rule_base_of, terms_of
from cutwise._bins.partition import Partition
from cutwise._sklearn import unfrozen
from cutwise.export._fll_terms import locked_range, terms_of_bins

# Each set's formula mentions every set of its column, and each probability every class.
MAX_TERMS = 100

# The words of rules, the hedges, and what a formula would read as a function or a number.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """if is then and or with any extremely not seldom somewhat very x nan inf infinity pi
        gt ge eq neq le lt min max abs fabs ceil floor round exp log log10 log1p pow sqrt fmod
        sin cos tan asin acos atan atan2 sinh cosh tanh asinh acosh atanh""",
    )
)


def to_fll(fitted: Any) -> str:
    """Fuzzy sets or rules in the FuzzyLite Language, which the fuzzylite libraries run.

    Names become identifiers, and a variable's description holds its own name as a JSON string.

    Parameters
    ----------
    fitted
        A fitted discretizer gives an input variable per binned column, with a term per set or
        bin. A fitted `FuzzyRuleClassifier` gives those of the columns that it reads, its rules,
        and the outputs ``score_<class>`` and ``probability_<class>``.

    Raises
    ------
    ValueError
        For a column that FLL cannot express: one of categories or times, one with special
        values, or one whose missing values join a bin.

    Examples
    --------
    >>> from cutwise import FixedDiscretizer, FuzzyCutDiscretizer
    >>> sets = FuzzyCutDiscretizer(FixedDiscretizer([4])).fit([[0], [8]])
    >>> print(to_fll(sets), end="")
    Engine: cutwise
    InputVariable: x0
      description: "x0"
      enabled: true
      range: 0.0 8.0
      lock-range: false
      term: low Trapezoid -inf -inf 3.0 5.0
      term: high Trapezoid 3.0 5.0 inf inf
    """
    base = rule_base_of(unfrozen(fitted))
    binning = binning_of(fitted) if base is None else base.binning
    columns = list(binning.partitions) if base is None else base.columns
    labels = [str(label) for label in (() if base is None else base.classes)]
    if len(labels) > MAX_TERMS:
        raise ValueError(f"FLL is written for at most {MAX_TERMS} classes, got {len(labels):,}")
    classes = _identifiers(labels, "class", is_whole=False)
    outputs = [f"{kind}_{own}" for kind in ("score", "probability") for own in classes]
    names = _identifiers(columns, "column", taken=outputs)
    inputs = {own: _input(binning, own, name) for own, name in zip(columns, names, strict=True)}
    lines = ["Engine: cutwise", *(line for own in inputs.values() for line in own.lines)]
    if base is not None:
        lines += _outputs(base, classes) + _rules(base, classes, inputs)
    return "\n".join([*lines, ""])


class _Input(NamedTuple):
    name: str
    # The identifier of each code's term.
    terms: list[str]
    lines: list[str]


def _input(binning: Binning, column: str, name: str) -> _Input:
    partition = _expressible(binning, column)
    shapes = terms_of_bins(column, partition)
    if partition.has_missing:
        shapes.append("Function 1 * eq(x, nan)")
    texts = terms_of(partition)[: len(shapes)]
    intervals = set(partition.bin_texts)
    terms = _identifiers(["" if text in intervals else text for text in texts], "bin")
    locked = locked_range(partition)
    low, high = locked or partition.value_range or (-math.inf, math.inf)
    lines = _variable("Input", name, column, f"{low!r} {high!r}", is_locked=locked is not None)
    for term, text, shape in zip(terms, texts, shapes, strict=True):
        lines.append(f"  term: {term} {shape}" + f"  # {_quoted(text)}" * (term != text))
    return _Input(name, terms, lines)


def _expressible(binning: Binning, column: str) -> Partition:
    bins = binning.partitions[column]
    if not isinstance(bins, Partition) or bins.kind != "number":
        found = "times" if bins.kind == "time" else "categories"
        fault = f"holds {found}, but FLL has only numbers. Leave it out, or convert it."
    elif bins.special:
        fault = "has special values, which FLL cannot keep out of its sets. Make them missing."
    elif bins.merges_missing:
        fault = 'has missing="merge", but in FLL a missing value joins no set. Use missing="bin".'
    elif bins.sets is not None and bins.n_bins > MAX_TERMS:
        fault = f"has {bins.n_bins:,} fuzzy sets, but FLL is written for at most {MAX_TERMS}."
    else:
        return bins
    raise ValueError(f"column {column!r} {fault}")


def _variable(role: str, name: str, text: str, ends: str, *, is_locked: bool = False) -> list[str]:
    return [
        f"{role}Variable: {name}",
        f"  description: {_quoted(text)}",
        "  enabled: true",
        f"  range: {ends}",
        f"  lock-range: {str(is_locked).lower()}",
    ]


def _outputs(base: RuleBase, classes: Sequence[str]) -> list[str]:
    """Outputs are computed in order, so a probability can read the scores."""
    settings = [
        "  aggregation: none",
        "  defuzzifier: WeightedSum TakagiSugeno",
        "  default: nan",
        "  lock-previous: false",
    ]
    learned, scores, probabilities = base.learned, [], []
    for at, (own, label) in enumerate(zip(classes, map(str, base.classes), strict=True)):
        scores += [*_variable("Output", f"score_{own}", label, "-inf inf"), *settings]
        scores.append(f"  term: intercept Constant {learned.intercept[at].item()!r}")
        for number, points in enumerate(learned.points[:, at].tolist(), 1):
            scores.append(f"  term: rule_{number} Constant {points!r}")
        odds = ["1" if other == own else f"exp(score_{other} - score_{own})" for other in classes]
        probabilities += [*_variable("Output", f"probability_{own}", label, "0.0 1.0"), *settings]
        probabilities.append(f"  term: softmax Function 1 / ({' + '.join(odds)})")
    return scores + probabilities


def _rules(base: RuleBase, classes: Sequence[str], inputs: dict[str, _Input]) -> list[str]:
    def conclusion(kind: str, term: str) -> str:
        return " and ".join(f"{kind}_{own} is {term}" for own in classes)

    lines = [
        "RuleBlock: rules",
        "  enabled: true",
        "  conjunction: AlgebraicProduct",
        "  disjunction: none",
        "  implication: none",
        "  activation: General",
    ]
    for number, rule in enumerate(base.learned.conditions, 1):
        held = [f"{inputs[column].name} is {inputs[column].terms[code]}" for column, code in rule]
        lines.append(
            f"  rule: if {' and '.join(held)} then {conclusion('score', f'rule_{number}')}"
        )
    # "is any" always holds, whatever variable it is said of.
    subject = next((own.name for own in inputs.values()), f"score_{classes[0]}")
    for kind, term in (("score", "intercept"), ("probability", "softmax")):
        lines.append(f"  rule: if {subject} is any then {conclusion(kind, term)}")
    return lines


def _identifiers(
    texts: Sequence[str], noun: str, *, taken: Iterable[str] = (), is_whole: bool = True
) -> list[str]:
    """Distinct names of ASCII letters, digits and underscores.

    One that is not whole gets a prefix later, so it may be a reserved word or start with a digit.
    """
    wishes = []
    for position, text in enumerate(texts):
        letters = unicodedata.normalize("NFKD", text)
        plain = "".join(char for char in letters if not unicodedata.combining(char))
        wish = "_".join(re.findall(r"\w+", plain, re.ASCII)) or f"{noun}_{position}"
        is_unfit = is_whole and (wish[0].isdigit() or wish.lower() in _RESERVED)
        wishes.append(f"_{wish}" if is_unfit else wish)
    used, names = set(taken), wishes.copy()
    # A name that is an identifier already has the first claim to it.
    for position in sorted(range(len(texts)), key=lambda at: wishes[at] != texts[at]):
        count = 1
        while names[position] in used:
            count += 1
            names[position] = f"{wishes[position]}_{count}"
        used.add(names[position])
    return names


def _quoted(text: str) -> str:
    """One line of ASCII, without the sign that starts a comment."""
    return json.dumps(text).replace("#", r"\u0023")
