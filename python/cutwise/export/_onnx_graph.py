"""Terms as the nodes of an ONNX graph, in which every column is a tensor of shape (rows, 1)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwise import _parameters as check
from cutwise._binning.binning import Binning
from cutwise._bins.groups import Groups
from cutwise._bins.partition import nearest_float32
from cutwise._data.times import Clock
from cutwise._encodings.engine import SECOND
from cutwise._extras import require
from cutwise.export._terms import Term, TermEngine, TermTimes, Type, common_type

ML_DOMAIN = "ai.onnx.ml"
OPSETS = {"": 15, ML_DOMAIN: 2}
# What a file has for missing text, and what onnxruntime makes of NaN, None and pandas' NA.
MISSING_TEXT = ("", "nan", "None", "<NA>")
DTYPES: dict[Type, Any] = {
    "double": np.float64,
    "float": np.float32,
    "integer": np.int64,
    "time": np.int64,
    "boolean": np.bool_,
    "text": np.object_,
}
_INT64 = np.iinfo(np.int64)
_NEUTRAL = {"+": 0.0, "-": 0.0, "*": 1.0, "/": 1.0}
_OPERATORS = {
    **{"+": "Add", "-": "Sub", "*": "Mul", "/": "Div", "mod": "Mod"},
    **{"<": "Less", "<=": "LessOrEqual", "==": "Equal", "and": "And", "or": "Or", "not": "Not"},
    **{"abs": "Abs", "ln": "Log", "exp": "Exp", "sqrt": "Sqrt", "least": "Min", "greatest": "Max"},
}


def checked_missing_text(binning: Binning, given: Any) -> tuple[str, ...]:
    texts = (given,) if isinstance(given, str) else given
    if not (isinstance(texts, list | tuple) and texts and all(isinstance(t, str) for t in texts)):
        raise TypeError(check.refusal("missing_text", "a text, or a list of texts", given))
    for name, bins in binning.partitions.items():
        for text in texts:
            if isinstance(bins, Groups) and text in bins.code_of_level:
                raise ValueError(
                    f"ONNX has no null text, so {text!r} stands for a missing value, but it is a "
                    f"level of column {name!r}. Pass another missing_text."
                )
    return tuple(texts)


class OnnxEngine(TermEngine):
    def times(self, name: str, clock: Clock) -> TermTimes:
        return _Times(name, clock, self)

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Term:
        dtype = self.types[name]
        if dtype.kind not in "iu":
            exact = [float(own) for own in integers if float(own) == own]
            return self.is_in(self.as_double(name), exact)
        limits = np.iinfo(dtype)
        # The cast to int64 wraps the largest unsigned integers around.
        held = [own for own in integers if limits.min <= own <= limits.max]
        return self.is_in(self.column(name), [own - 2**64 * (own > _INT64.max) for own in held])


class _Times(TermTimes):
    """Ticks since 1970 as int64, of which the least is missing, as in numpy."""

    def instant(self) -> Term:
        # The last tick is left to the cuts beyond it. So far out, a nanosecond changes no bin.
        last, before = (self._ticks(_INT64.max - step) for step in (0, 1))
        return self.engine.case([(self.column == last, before)], self.column)

    def literal(self, count: int) -> Term:
        return self._ticks(min(max(count // self.tick, _INT64.min), _INT64.max))

    def _ticks(self, ticks: int) -> Term:
        return Term("constant", "time", value=ticks)

    def since_epoch(self) -> tuple[Term, Term]:
        number = self.engine.number
        if self.tick >= SECOND:
            return self.column * number(self.tick / SECOND), number(0.0)
        second = self._ticks(SECOND // self.tick)
        rest = Term("mod", "time", self.column, second)
        seconds = Term("double", "double", (self.column - rest) / second)
        return seconds, rest * number(float(self.tick))


class Node(NamedTuple):
    operator: str
    inputs: tuple[str, ...]
    output: str
    attributes: dict[str, Any]
    # What a runtime quotes if the node fails.
    title: str

    @property
    def domain(self) -> str:
        return ML_DOMAIN if self.operator == "LabelEncoder" else ""


class Graph:
    """Equal nodes and constants are made once. ``new_name`` gives an unused name like this one."""

    def __init__(self, new_name: Callable[[str], str], missing_text: Sequence[str]) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[Node] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._new_name, self._missing_text = new_name, missing_text
        self._made: dict[Any, str] = {}
        self._tensors: dict[int, str] = {}

    def element_type(self, dtype: Any) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def node(self, operator: str, *inputs: str, title: str = "", **attributes: Any) -> str:
        key = operator, inputs, title, tuple(attributes.items())
        if key not in self._made:
            output = self._made[key] = self._new_name(operator.lower())
            title = f"{title} ({output})" if title else output
            self.nodes.append(Node(operator, inputs, output, attributes, title))
        return self._made[key]

    def constant(self, value: Any, dtype: Any) -> str:
        key = repr(value), dtype
        if key not in self._made:
            self._made[key] = self._new_name("constant")
            self.constants[self._made[key]] = np.array(value, dtype)
        return self._made[key]

    def cast(self, tensor: str, dtype: Any) -> str:
        return self.node("Cast", tensor, to=self.element_type(dtype))

    def name_output(self, tensor: str, name: str) -> None:
        self.nodes.append(Node("Identity", (tensor,), name, {}, self._new_name("output")))

    def tensors(self, terms: Sequence[Term], columns: Mapping[str, str]) -> list[str]:
        """Adds the terms. ``columns`` has the tensor of each input column."""
        for term in _oldest_first(terms):
            if term.operation == "column":
                self._tensors[term.serial] = columns[term.value]
            elif term.operation != "constant":
                self._tensors[term.serial] = self._computed(term)
        return [self._as(term, term.type) for term in terms]

    def _as(self, term: Term, kind: Type) -> str:
        if term.operation == "constant":
            null = self._missing_text[0] if kind == "text" else np.nan
            return self.constant(null if term.is_null else term.value, DTYPES[kind])
        # A column of integers may be narrow or unsigned.
        is_ready = term.type == kind and (term.operation, kind) != ("column", "integer")
        tensor = self._tensors[term.serial]
        return tensor if is_ready else self.cast(tensor, DTYPES[kind])

    def _computed(self, term: Term) -> str:
        operation, arguments = term.operation, term.arguments
        if operation == "double":
            return self._as(arguments[0], "double")
        if operation == "missing":
            return self._is_missing(arguments[0])
        if operation == "in":
            return self._is_in(arguments[0], term.value)
        if operation == "case":
            result = self._as(arguments[-1], term.type)
            for condition, value in reversed(term.branches):
                chosen = self._as(condition, "boolean"), self._as(value, term.type)
                result = self.node("Where", *chosen, result)
            return result
        if operation == "failure":
            # ONNX has no node that raises, but an index out of range is an error.
            never, index = self.constant([False], np.bool_), self._as(arguments[0], "integer")
            return self.node("Gather", never, index, title=term.value)
        if (kind := common_type(arguments)) == "text":
            return self._is_in(arguments[0], (arguments[1].value,))
        inputs = [self._as(argument, kind) for argument in arguments]
        if operation == "!=":
            return self.node("Not", self.node("Equal", *inputs))
        if operation in _NEUTRAL and kind == "double":
            return self._arithmetic(operation, arguments, inputs)
        return self.node(_OPERATORS[operation], *inputs)

    def _arithmetic(self, sign: str, terms: Sequence[Term], inputs: Sequence[str]) -> str:
        """onnxruntime drops a step whose constant would change nothing as a float32."""
        operator, neutral = _OPERATORS[sign], _NEUTRAL[sign]
        for at in (1, 0) if sign in "+*" else (1,):
            value = terms[at].value if terms[at].operation == "constant" else neutral
            if value == neutral or nearest_float32(value) != neutral:
                continue
            if sign in "+-":
                signed = self.constant(value if sign == "+" else -value, np.float64)
                return self.node("Sum", inputs[1 - at], signed)
            doubled = self.node(operator, inputs[1 - at], self.constant(2 * value, np.float64))
            return self.node(operator, doubled, self.constant(0.5, np.float64))
        return self.node(operator, *inputs)

    def _is_missing(self, term: Term) -> str:
        if term.type == "text":
            return self._is_in(term, tuple(self._missing_text))
        if term.type == "time":
            return self.node("Equal", self._as(term, "time"), self.constant(_INT64.min, np.int64))
        x = self._as(term, "double")
        return self.node("Not", self.node("Equal", x, x))

    def _is_in(self, term: Term, values: tuple[Any, ...]) -> str:
        """Text and whole numbers are hashed, so that many levels take no longer than few."""
        x = self._as(term, term.type)
        if term.type == "text":
            return self._is_key(x, "keys_strings", values)
        whole = {int(v): None for v in values if term.type == "integer" or _is_small_whole(v)}
        others = [value for value in values if value not in whole]
        if not others and whole and term.type == "integer":
            return self._is_key(x, "keys_int64s", tuple(whole))
        x = self._as(term, "double")
        # NaN equals nothing, and keeps the list from being empty.
        equal = self.node("Equal", x, self.constant([np.nan, *others], np.float64))
        axes = self.constant([1], np.int64)
        found = self.cast(self.node("ReduceSum", self.cast(equal, np.int32), axes), np.bool_)
        if not whole:
            return found
        integer = self.cast(x, np.int64)
        is_whole = self.node("Equal", x, self.cast(integer, np.float64))
        is_key = self._is_key(integer, "keys_int64s", tuple(whole))
        return self.node("Or", found, self.node("And", is_whole, is_key))

    def _is_key(self, tensor: str, attribute: str, keys: tuple[Any, ...]) -> str:
        table: dict[str, Any] = {attribute: keys, "values_int64s": (1,) * len(keys)}
        return self.cast(self.node("LabelEncoder", tensor, default_int64=0, **table), np.bool_)


def _is_small_whole(value: float) -> bool:
    return abs(value) < 2**53 and value == int(value)


def _oldest_first(terms: Iterable[Term]) -> list[Term]:
    """With all that they need, and without recursion, as a sum may be thousands deep."""
    found, waiting = {}, list(terms)
    while waiting:
        if (term := waiting.pop()).serial not in found:
            found[term.serial] = term
            waiting += term.arguments
    return [found[serial] for serial in sorted(found)]
