"""Terms as PMML's expressions and predicates."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from cutwise._binning.frames import refuse_repeats
from cutwise._data.times import NANOSECONDS, Clock, format_time
from cutwise._encodings.engine import SECOND, Branches
from cutwise.export._terms import ALWAYS, Term, TermEngine, TermTimes, common_type, tick_of

_DATA_TYPES = {"text": "string", "time": "dateTime"}
_COMPARISONS = {"<": "lessThan", "<=": "lessOrEqual", "==": "equal", "!=": "notEqual"}
_OPPOSITES = {"<": "greaterOrEqual", "<=": "greaterThan", "==": "notEqual", "!=": "equal"}
_FUNCTIONS = _COMPARISONS | {"least": "min", "greatest": "max", "missing": "isMissing"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# An array has no way to write some other texts, and evaluators read some in different ways.
_FITS_AN_ARRAY = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')
_DAY = NANOSECONDS["D"]
_YEARS = range(-719_162 * _DAY, 2_932_897 * _DAY)


def element(
    tag: str, children: Iterable[Element] = (), text: str | None = None, **attributes: str
) -> Element:
    for own in (text or "", *attributes.values()):
        if found := _NOT_XML.search(own):
            raise ValueError(f"XML cannot hold the character {found[0]!r} in {own!r}. Rename it.")
    made = Element(tag, attributes)
    made.text = text
    made.extend(list(children))
    return made


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    if math.isinf(value):
        return "-" * (value < 0) + "INF"
    # Without a point, an evaluator may read it into 32 bits.
    return repr(value).removesuffix(".0" if abs(value) < 2**31 else "")


class PmmlEngine(TermEngine):
    def __init__(self, types: Mapping[str, np.dtype[Any]]) -> None:
        super().__init__(types)
        self.derived_fields: list[Element] = []
        self._taken = set(types)
        self._folded: dict[str, Term] = {}

    def refuse_derived(self, outputs: Sequence[str]) -> None:
        """Derived fields are named before the outputs are known, and share their namespace."""
        refuse_repeats([*self._taken, *outputs])

    def data_type(self, term: Term) -> str:
        if term.type != "time":
            return _DATA_TYPES.get(term.type, term.type)
        is_column = term.operation == "column"
        is_date = tick_of(self.types[term.value]) == _DAY if is_column else "T" not in term.value
        return "date" if is_date else "dateTime"

    def typed(self, term: Term) -> dict[str, Any]:
        """The attributes of a field that holds this term."""
        optype = "categorical" if term.type in ("text", "boolean") else "continuous"
        return {"optype": optype, "dataType": self.data_type(term)}

    def free_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _derived(self, name: str, term: Term) -> Term:
        name = self.free_name(name)
        field = element("DerivedField", [self.expression(term)], name=name, **self.typed(term))
        self.derived_fields.append(field)
        return Term("field", term.type, value=name)

    def _converted(self, name: str) -> Term:
        column = self.column(name)
        if column.type == "double":
            return column
        if column.type == "boolean":
            column = self.case([(column, self.number(1.0))], self.number(0.0))
        return self._derived(f"double({name})", Term("double", "double", column))

    def folded(self, name: str, text: Term) -> Term:
        if name not in self._folded:
            # JPMML's trimBlanks also drops control characters, and its lowercase follows the
            # machine's language, in which I may not become i.
            for pattern, replacement in [(r"^[ \t\n\r]+|[ \t\n\r]+$", ""), ("I", "i")]:
                text = Term("replace", "text", text, *map(self.constant, (pattern, replacement)))
            self._folded[name] = self._derived(f"folded({name})", Term("lowercase", "text", text))
        return self._folded[name]

    def failure(self, name: str, condition: Term, message: str) -> Term:
        if condition.operation == "missing" or name not in self._folded:
            return super().failure(name, condition, message)
        # No declaration can list every twin of the levels, so a text fails to become a number.
        zero, fault = self.constant("0"), f"{message}, so the model cannot accept the row"
        branches = [(self.is_missing(name), zero), (condition, self.constant(fault))]
        as_number = Term("double", "double", self.case(branches, zero))
        return self._derived(f"check({name})", as_number) == self.number(1.0)

    def shared(self, role: str, terms: Sequence[Term]) -> list[Term]:
        return [self._derived(f"{role}({len(self.derived_fields)})", term) for term in terms]

    def times(self, name: str, clock: Clock) -> TermTimes:
        if clock == "duration":
            raise ValueError(
                f"column {name!r} holds durations, for which PMML has no type. Convert it to a "
                "number, such as seconds, and fit on that."
            )
        return _Times(name, clock, self)

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Term:
        raise ValueError(
            f"column {name!r} has the level {integers[0]}, which PMML's numbers cannot tell from "
            "its neighbours. Convert the column to text, and fit on that."
        )

    def case(self, branches: Branches, otherwise: Term) -> Term:
        # These failures are refused where the field is declared.
        tests = [(test, result) for test, result in branches if test.operation != "failure"]
        return super().case(tests, otherwise) if tests else otherwise

    def expression(self, term: Term) -> Element:
        operation, arguments = term.operation, term.arguments
        if operation in ("column", "field"):
            return element("FieldRef", field=term.value)
        if operation == "constant":
            if term.is_null:
                return element("Constant", missing="true")
            return element("Constant", text=literal(term.value), dataType=self.data_type(term))
        if operation == "double":
            return self.expression(arguments[0])
        if operation == "case":
            result = self.expression(arguments[-1])
            for branch in reversed(term.branches):
                result = element("Apply", [*map(self.expression, branch), result], function="if")
            return result
        if operation == "in":
            listed = (Term("constant", common_type(arguments), value=own) for own in term.value)
            operation, arguments = "isIn", (*arguments, *listed)
        function = _FUNCTIONS.get(operation, operation)
        return element("Apply", map(self.expression, arguments), function=function)


class _Times(TermTimes):
    def __init__(self, name: str, clock: Clock, engine: PmmlEngine) -> None:
        super().__init__(name, clock, engine)
        self._has_whole_seconds = self.tick >= SECOND
        # A dateTime may have any number of decimals, whatever was declared here.
        self.tick = _DAY if self.tick == _DAY else 1

    def literal(self, count: int) -> Term:
        if count not in _YEARS:
            raise ValueError(
                f"column {self.name!r} has a cut or special value at "
                f"{format_time(count - count % 1000, 'local')}, but PMML takes only those in the "
                "years 1 to 9999. Move or remove it."
            )
        seconds, rest = divmod(count, SECOND)
        text = str(np.datetime64(seconds, "s")) + f".{rest:09}".rstrip("0").rstrip(".")
        return Term("constant", "time", value=text[:10] if self.tick == _DAY else text)

    def since_epoch(self) -> tuple[Term, Term]:
        if not self._has_whole_seconds:
            raise ValueError(
                f"the ramps or fuzzy sets of column {self.name!r} need its fractions of a second, "
                f'which PMML drops. If it has none, pass types={{{self.name!r}: "datetime64[s]"}}.'
            )
        engine = self.engine
        days = Term("dateDaysSinceYear", "integer", self.column, engine.constant(1970))
        seconds = days * engine.number(_DAY / SECOND)
        if self.tick != _DAY:
            seconds = seconds + Term("dateSecondsSinceMidnight", "integer", self.column)
        return seconds, engine.number(0.0)


def outcomes(term: Term, condition: Term = ALWAYS) -> Iterator[tuple[Term, Term]]:
    """Nested cases as one list of conditions and results, of which the first that holds counts."""
    if term.operation != "case":
        yield condition, term
        return
    for test, result in term.branches:
        yield from outcomes(result, condition & test)
    yield from outcomes(term.arguments[-1], condition)


def predicate(term: Term, holds: bool = True) -> Element:
    """Predicates have no negation, so that is passed down to the comparisons."""
    operation, arguments = term.operation, term.arguments
    if term is ALWAYS:
        return element("True")
    if operation == "not":
        return predicate(arguments[0], not holds)
    if operation in ("and", "or"):
        return _compound((operation == "and") == holds, [predicate(a, holds) for a in arguments])
    field = arguments[0].value
    if operation == "missing":
        operator = "isMissing" if holds else "isNotMissing"
        return element("SimplePredicate", field=field, operator=operator)
    if operation == "in":
        return _is_in(field, term.value, holds)
    return _comparison(field, operation, arguments[1].value, holds)


def _comparison(field: str, sign: str, value: Any, holds: bool) -> Element:
    operator = (_COMPARISONS if holds else _OPPOSITES)[sign]
    return element("SimplePredicate", field=field, operator=operator, value=literal(value))


def _compound(needs_all: bool, parts: list[Element]) -> Element:
    operator = "and" if needs_all else "or"
    return element("CompoundPredicate", parts, booleanOperator=operator) if parts[1:] else parts[0]


def _is_in(field: str, values: Sequence[Any], holds: bool) -> Element:
    is_text = isinstance(values[0], str)
    plain = {own: None for own in values if not is_text or _FITS_AN_ARRAY.fullmatch(own)}
    parts = [_comparison(field, "==", own, holds) for own in values if own not in plain]
    if plain:
        text = " ".join(f'"{own}"' if is_text else literal(own) for own in plain)
        array = element("Array", text=text, n=str(len(plain)), type="string" if is_text else "real")
        operator = "isIn" if holds else "isNotIn"
        parts.append(element("SimpleSetPredicate", [array], field=field, booleanOperator=operator))
    return _compound(not holds, parts)
