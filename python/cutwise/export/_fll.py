"""Fuzzy sets and rules as text in the FuzzyLite Language."""

import json
import math
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, pairwise, product
from typing import NamedTuple

import numpy as np

from cutwise._additive.predictor import Predictor, predictor_of
from cutwise._binning.binning import Binning, binning_of
from cutwise._binning.rule_base import RuleBase, rule_base_of, terms_of
from cutwise._bins import sets as fuzzy
from cutwise._bins.base import Bins
from cutwise._bins.partition import Partition
from cutwise._sklearn import unfrozen
from cutwise.export._trees import Tree, TreeEngine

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
# C++ fuzzylite takes numbers within 1e-6 for equal, which would distort a narrower slope.
_MIN_SLOPE_WIDTH = 0.01
_RULE_BLOCK = (
    "RuleBlock: rules",
    "  enabled: true",
    "  conjunction: AlgebraicProduct",
    "  disjunction: none",
    "  implication: none",
    "  activation: General",
)


def to_fll(fitted: object) -> str:
    """Fuzzy sets or rules in the FuzzyLite Language, which the fuzzylite libraries run.

    Names become identifiers, and a variable's description holds its own name as a JSON string.

    The C++ library skips rules that fire by less than 10⁻⁶, so its results agree less closely than
    those of pyfuzzylite.

    Parameters
    ----------
    fitted
        A fitted discretizer gives an input variable per binned column, with a term per set or
        bin. A fitted `FuzzyRuleClassifier` gives those of the columns that it reads, its rules,
        and the outputs ``score_<class>`` and ``probability_<class>``. A joint model gives a
        zero-order Takagi-Sugeno system with a rule per cell. Its outputs are the ``score``, which
        is the sum of its terms, and the ``prediction`` or the probabilities.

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
    if (predictor := predictor_of(fitted)) is not None:
        return "\n".join(["Engine: cutwise", *_joint_model(predictor), ""])
    base = rule_base_of(unfrozen(fitted))
    if base is None:
        binning = binning_of(fitted)
        columns, labels = list(binning.partitions), []
    else:
        binning, columns = base.binning, base.columns
        labels = [str(label) for label in base.classes]
    classes = _classes(labels)
    outputs = [f"{kind}_{label}" for kind in ("score", "probability") for label in classes]
    names = _identifiers(columns, "column", taken=outputs)
    named = zip(columns, names, strict=True)
    inputs = {column: _input(binning, column, name) for column, name in named}
    lines = ["Engine: cutwise", *(line for variable in inputs.values() for line in variable.lines)]
    if base is not None:
        lines += _outputs(base, classes) + _rules(base, classes, inputs)
    return "\n".join([*lines, ""])


def _classes(labels: Sequence[str]) -> list[str]:
    if len(labels) > MAX_TERMS:
        raise ValueError(f"FLL is written for at most {MAX_TERMS} classes, got {len(labels):,}")
    return _identifiers(labels, "class", is_whole=False)


class _Input(NamedTuple):
    name: str
    # The identifier of each code's term, for one axis after the other.
    terms: list[str]
    lines: list[str]


def _input(
    binning: Binning, column: str, name: str, axes: Mapping[str, Bins] | None = None
) -> _Input:
    """``axes`` are bins to write in place of the column's own, by the ending of their names."""
    partition = _expressible(column, binning.partitions[column])
    shapes, texts, wishes = [], [], []
    for ending, bins in (axes or {"": partition}).items():
        of_bins = _terms_of_bins(column, _expressible(column, bins))
        if bins.has_missing or axes:
            of_bins.append("Function 1 * eq(x, nan)")
        shapes += of_bins
        intervals = set(bins.bin_texts)
        for code, text in enumerate(terms_of(bins)[: len(of_bins)]):
            texts.append(text + ending)
            wishes.append(f"bin_{code}{ending}" if text in intervals else text + ending)
    terms = _identifiers(wishes, "bin")
    locked = _locked_range(partition)
    low, high = locked or partition.value_range or (-math.inf, math.inf)
    lines = _variable("Input", name, column, f"{low!r} {high!r}", is_locked=locked is not None)
    for term, text, shape in zip(terms, texts, shapes, strict=True):
        comment = "" if term == text else f"  # {_quoted(text)}"
        lines.append(f"  term: {term} {shape}{comment}")
    return _Input(name, terms, lines)


def _expressible(column: str, bins: Bins) -> Partition:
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


def _output(name: str, text: str, ends: str = "-inf inf") -> list[str]:
    return [
        *_variable("Output", name, text, ends),
        "  aggregation: none",
        "  defuzzifier: WeightedSum TakagiSugeno",
        "  default: nan",
        "  lock-previous: false",
    ]


def _softmax(name: str, label: str, classes: Sequence[str]) -> list[str]:
    """Outputs are computed in order, so a probability can read the scores."""
    odds = ["1" if other == name else f"exp(score_{other} - score_{name})" for other in classes]
    term = f"  term: softmax Function 1 / ({' + '.join(odds)})"
    return [*_output(f"probability_{name}", label, "0.0 1.0"), term]


def _outputs(base: RuleBase, classes: Sequence[str]) -> list[str]:
    learned = base.learned
    scores, probabilities = [], []
    for at, (name, label) in enumerate(zip(classes, map(str, base.classes), strict=True)):
        scores += _output(f"score_{name}", label)
        scores += _constants(learned.intercept[at].item(), learned.points[:, at].tolist())
        probabilities += _softmax(name, label, classes)
    return scores + probabilities


def _constants(intercept: float, of_rules: Iterable[float]) -> list[str]:
    terms = (f"  term: rule_{at} Constant {value!r}" for at, value in enumerate(of_rules, 1))
    return [f"  term: intercept Constant {intercept!r}", *terms]


def _rule(condition: str, outputs: Sequence[str], term: str) -> str:
    conclusion = " and ".join(f"{output} is {term}" for output in outputs)
    return f"  rule: if {condition} then {conclusion}"


def _rules(base: RuleBase, classes: Sequence[str], inputs: dict[str, _Input]) -> list[str]:
    scores = [f"score_{label}" for label in classes]
    lines = list(_RULE_BLOCK)
    for number, rule in enumerate(base.learned.conditions, 1):
        held = [f"{inputs[column].name} is {inputs[column].terms[code]}" for column, code in rule]
        lines.append(_rule(" and ".join(held), scores, f"rule_{number}"))
    # "is any" always holds, whatever variable it is said of.
    subject = next((variable.name for variable in inputs.values()), f"score_{classes[0]}")
    for kind, term in (("score", "intercept"), ("probability", "softmax")):
        lines.append(_rule(f"{subject} is any", [f"{kind}_{label}" for label in classes], term))
    return lines


def _joint_model(predictor: Predictor) -> list[str]:
    model = predictor.model
    if len(model.intercept) > 1:
        labels = [str(label) for label in predictor.labels]
        classes, link = _classes(labels), "softmax"
        scores = {f"score_{name}": label for name, label in zip(classes, labels, strict=True)}
        results = [f"probability_{name}" for name in classes]
        named = zip(classes, labels, strict=True)
        of_results = [line for name, label in named for line in _softmax(name, label, classes)]
    else:
        scores, results, link = {"score": model.family.unit}, predictor.output_names()[-1:], "mean"
        mean = model.family.mean_formula(_Arithmetic({}), Tree("field", "double", value="score"))
        of_results = [*_output(results[0], results[0]), f"  term: mean Function {_formula(mean)}"]
    inputs, terms_along = _joint_inputs(predictor, [*scores, *results])
    conditions, values = [], []
    for term in model.terms:
        axes = [
            [f"{inputs[column].name} is {name}" for name in terms_along[term.name, column]]
            for column in term.columns
        ]
        for held, value in zip(product(*axes), term.by_cell, strict=True):
            if np.any(value):
                conditions.append(" and ".join(held))
                values.append(np.ravel(value).tolist())
    lines = [line for variable in inputs.values() for line in variable.lines]
    for at, (score, text) in enumerate(scores.items()):
        lines += _output(score, text)
        lines += _constants(model.intercept[at].item(), (of_rule[at] for of_rule in values))
    lines += [*of_results, *_RULE_BLOCK]
    lines += [_rule(held, [*scores], f"rule_{at}") for at, held in enumerate(conditions, 1)]
    always = f"{next(iter(inputs.values())).name} is any"
    return [*lines, _rule(always, [*scores], "intercept"), _rule(always, results, link)]


def _joint_inputs(
    predictor: Predictor, outputs: Sequence[str]
) -> tuple[dict[str, _Input], dict[tuple[str, str], list[str]]]:
    """Each column's variable, and by a term's name and a column what that axis calls each code."""
    model, inputs, terms_along = predictor.model, {}, {}
    columns = [column for column in predictor.binning.partitions if column in model.columns]
    for column, name in zip(columns, _identifiers(columns, "column", taken=outputs), strict=True):
        terms = [term for term in model.terms if column in term.columns]
        axes = {
            "" if term.is_main else f" in {term.name}": term.bins[term.columns.index(column)]
            for term in terms
        }
        inputs[column] = _input(predictor.binning, column, name, axes)
        listed = iter(inputs[column].terms)
        for term, bins in zip(terms, axes.values(), strict=True):
            terms_along[term.name, column] = list(islice(listed, bins.n_codes))
    return inputs, terms_along


class _Arithmetic(TreeEngine):
    """For a family's formula, which reads no column."""

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Tree:
        raise ValueError(f"column {name!r} holds categories, but FLL has only numbers")


def _formula(tree: Tree) -> str:
    if tree.operation == "field":
        return str(tree.value)
    if tree.operation == "constant":
        return f"(0 {_signed(tree.value)})" if tree.value < 0 else _digits(tree.value)
    arguments = [*map(_formula, tree.arguments)]
    if tree.operation == "<":
        # A floor's sign is beyond any tolerance.
        return f"lt(floor({arguments[0]} - {arguments[1]}), 0)"
    if tree.operation == "case":
        holds, chosen, otherwise = arguments
        return f"({holds} * {chosen} + (1 - {holds}) * {otherwise})"
    if tree.operation == "exp":
        return f"exp({arguments[0]})"
    return f"({f' {tree.operation} '.join(arguments)})"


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
    used = set(taken)
    names = wishes.copy()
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


def _terms_of_bins(name: str, partition: Partition) -> list[str]:
    """Each bin's type of term, with its parameters."""
    sets = partition.sets
    if partition.n_bins == 1:
        return ["Rectangle -inf inf"]
    if sets is None:
        cuts = partition.thresholds.tolist()
        return _between_ramps(list(zip(cuts, cuts, strict=True)))
    if isinstance(sets, fuzzy.RampSets):
        return _trapezoids(name, sets)
    if isinstance(sets, fuzzy.TriangularSets):
        return _triangles(name, sets)
    if isinstance(sets, fuzzy.CauchySets):
        formulas = _cauchy(sets)
    elif isinstance(sets, fuzzy.InverseDistanceSets):
        formulas = _inverse_distance(sets)
    else:
        formulas = _posteriors(sets)
    return [f"Function {formula}" for formula in formulas]


def _locked_range(partition: Partition) -> tuple[float, float] | None:
    """Shoulders hold a value within the outer centres, and so does a locked range."""
    sets = partition.sets
    if isinstance(sets, fuzzy.RampSets | fuzzy.TriangularSets | None) or partition.n_bins == 1:
        return None
    if isinstance(sets, fuzzy.GaussianSets):
        return sets.held_range()
    return (sets.centers[0], sets.centers[-1]) if sets.shoulders else None


def _trapezoids(name: str, sets: fuzzy.RampSets) -> list[str]:
    ramps = zip(sets.thresholds, sets.half_widths, strict=True)
    slopes = [(cut - half, cut + half) for cut, half in ramps]
    terms = []
    for (start, top), (fall, end) in pairwise([(-math.inf,) * 2, *slopes, (math.inf,) * 2]):
        if top - fall > 1e-9 * (end - start) + 4 * math.ulp(top):
            raise ValueError(
                f"column {name!r} has a set that falls before it has risen, which is no trapezoid "
                "of FLL. Use narrower ramps."
            )
        terms.append(f"Trapezoid {start!r} {min(top, fall)!r} {fall!r} {end!r}")
    return _between_ramps(slopes) if _has_narrow(slopes) else terms


def _has_narrow(slopes: Iterable[tuple[float, float]]) -> bool:
    return any(end - start < _MIN_SLOPE_WIDTH for start, end in slopes)


def _between_ramps(slopes: Sequence[tuple[float, float]]) -> list[str]:
    """Formulas of sets that take over from each other along these slopes, which may be steps."""
    rises, falls = zip(*(_rise_and_fall(*slope) for slope in slopes), strict=True)
    sides = zip(["1", *rises], [*falls, "1"], strict=True)
    return [f"Function {rise} * {fall}" for rise, fall in sides]


def _rise_and_fall(start: float, end: float) -> tuple[str, str]:
    """Both are 0 or NaN for a missing value. A floor's sign is beyond any tolerance."""
    reached, before = (f"ge(floor{_offset(end)}, 0)", f"lt(floor{_offset(start)}, 0)")
    if start == end:
        return reached, before
    inside = f"ge(floor{_offset(start)}, 0) * lt(floor{_offset(end)}, 0)"
    # pyfuzzylite's min and max take no arrays. This is the share of the slope, and stays finite.
    share = f"tan(atan({_offset(start)} / {_digits(end - start)}))"
    return f"({reached} + {inside} * {share})", f"({before} + {inside} * (1 - {share}))"


def _triangles(name: str, sets: fuzzy.TriangularSets) -> list[str]:
    centers = sets.centers
    if _has_narrow(pairwise(centers)):
        return _trapezoids(name, sets.as_ramps())
    corners = zip(centers, centers[1:], centers[2:], strict=False)
    return [
        f"Ramp {centers[1]!r} {centers[0]!r}",
        *(f"Triangle {start!r} {top!r} {end!r}" for start, top, end in corners),
        f"Ramp {centers[-2]!r} {centers[-1]!r}",
    ]


def _posteriors(sets: fuzzy.GaussianSets) -> list[str]:
    """1 / Σ (other density / own density), since the densities themselves may all be 0."""
    halves = [
        f"({_offset(center)} / {_digits(scale)})^2 / 2"
        for center, scale in zip(sets.centers, sets.scales, strict=True)
    ]
    peaks = sets.ln_peaks()
    formulas = []
    for at in range(len(halves)):
        ratios = [
            f"exp({halves[at]} - {halves[other]} {_signed(peaks[other] - peaks[at])})"
            for other in range(len(halves))
            if other != at
        ]
        formulas.append(f"1 / (1 + {' + '.join(ratios)})")
    return formulas


def _cauchy(sets: fuzzy.CauchySets) -> list[str]:
    # Only the ratios of the peaks count, and these stay within the range of floats in any unit.
    heights = [
        f"{_digits(max(sets.scales) / scale)} / (1 + ({_offset(center)} / {_digits(scale)})^2)^1.5"
        for center, scale in zip(sets.centers, sets.scales, strict=True)
    ]
    return [f"{height} / ({' + '.join(heights)})" for height in heights]


def _inverse_distance(sets: fuzzy.InverseDistanceSets) -> list[str]:
    power = _digits(2 / (sets.m - 1))
    formulas = []
    for center in sets.centers:
        ratios = [
            "1" if other == center else f"(abs({_offset(center)} / {_offset(other)}))^{power}"
            for other in sets.centers
        ]
        formulas.append(f"1 / ({' + '.join(ratios)})")
    return formulas


def _offset(center: float) -> str:
    return f"(x {_signed(-center)})"


def _signed(term: float) -> str:
    return f"{'+' if term > 0 else '-'} {_digits(abs(term))}"


def _digits(size: float) -> str:
    """A formula is split at every sign, even that of an exponent."""
    return np.format_float_positional(size, trim="-")
