"""An ONNX model, in whose graph every column is a tensor of shape (rows, 1)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cutwise import _parameters as check
from cutwise._bins.groups import Groups
from cutwise._bins.partition import nearest_float32
from cutwise._data.times import Clock
from cutwise._encodings.engine import SECOND, TimeColumn
from cutwise._extras import require
from cutwise._types import Encode
from cutwise._version import __version__
from cutwise.export._outputs import DTypes, Export, Output, Types, checked_class, export_of
from cutwise.export._trees import Tree, TreeEngine, Type, common_type

# The oldest that has these operators, since a runtime refuses a file newer than itself.
_IR_VERSION = 8
ML_DOMAIN = "ai.onnx.ml"
OPSETS = {"": 15, ML_DOMAIN: 2}
# What a file has for missing text, and what onnxruntime makes of NaN, None and pandas' NA.
MISSING_TEXT = ("", "nan", "None", "<NA>")
_DTYPES: dict[Type, type[np.generic]] = {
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


def to_onnx(
    fitted: object,
    *,
    encode: Encode | None = None,
    keep: Sequence[str] | None = None,
    points: bool = False,
    explain: bool = False,
    times: float | Sequence[float] | None = None,
    types: Types = None,
    missing_text: str | Sequence[str] = MISSING_TEXT,
) -> Any:
    """An ``onnx.ModelProto`` that gives the columns of ``transform``. It needs the ``onnx`` extra.

    Each input and output is one column, of shape (rows, 1). An output that would have an input's
    name ends in its encoding, as ``age_woe`` does. To convert a whole pipeline, use skl2onnx.

    Parameters
    ----------
    fitted, encode, points, explain, times
        As for `to_sql`.
    keep
        Inputs to give back unchanged, before the other outputs. By default none.
    types
        The numpy type of every column of numbers, or a dict with the types of some columns. By
        default numbers are float64, or float32 if they were in training. Times are passed as
        int64, in the unit of their type, which is ``"datetime64[us]"`` by default.
    missing_text
        The texts that stand for a missing value, since ONNX has no null. The default covers what
        onnxruntime makes of NaN, None and pandas' NA.

    Notes
    -----
    The model uses opset 15 and, for levels, ``ai.onnx.ml`` 2. It compares in float64 whatever the
    input's type. A card's output that would have an input's name ends in ``_card``, and a joint
    model's in ``_model``.

    Levels that are numbers or booleans are passed as float64, or as int64 if one is beyond 2⁵³, and
    a ``keep`` column as float64. A missing number is NaN, and a missing time the least int64, which
    is numpy's NaT. With ``missing="propagate"``, a missing label is the first of ``missing_text``.
    With ``"error"``, the run fails in a node that is named after the column.

    In a pipeline that skl2onnx converts:

    - The inputs may be one matrix, or one per column. They are matched by name, or else by order.
    - A discretizer gives one matrix, of float64 if any input is and otherwise of float32. Text that
      passes through cannot stand beside numbers, so bin it or drop it.
    - A scorecard or a `JointClassifier` gives ``label`` and a tensor of ``probabilities``, which
      are log-odds under the option ``raw_scores``. A scorecard adds ``score`` and any grade. The
      other joint models give the result of ``predict`` as ``variable``.
    - ``missing_text`` is an option: ``options={cutwise.TableDiscretizer: {"missing_text": "?"}}``.

    Examples
    --------
    >>> import cutwise, numpy as np, onnxruntime
    >>> model = to_onnx(cutwise.FixedDiscretizer([18]).fit([[1]]))
    >>> session = onnxruntime.InferenceSession(model.SerializeToString())
    >>> session.run(["x0_ordinal"], {"x0": np.array([[12], [18], [np.nan]])})[0].tolist()
    [[0], [1], [2]]
    """
    export = export_of(fitted, encode, () if keep is None else keep, points, explain, times)
    inputs = export.input_types(types)
    if "" in inputs:
        raise ValueError("ONNX cannot read a column whose name is empty. Rename it.")
    found = [output for output in export.outputs(OnnxEngine(inputs)) if not output.is_kept]
    names = export.output_names(found)
    taken = {*inputs, *names}
    numbers = count()

    def new_name(like: str) -> str:
        return next(name for number in numbers if (name := f"{like}_{number}") not in taken)

    graph = Graph(new_name, checked_missing_text(export, missing_text))
    tensors = graph.tensors(found, {name: name for name in inputs})
    outputs = {name: inputs[name] for name, is_binned in export.selection if not is_binned}
    for name, tensor, output in zip(names, tensors, found, strict=True):
        graph.name_output(tensor, name)
        outputs[name] = np.dtype(_DTYPES[output.expression.type])
    return graph.model(export.binning.title, inputs, outputs)


def checked_missing_text(export: Export, given: Any) -> tuple[str, ...]:
    texts = (given,) if isinstance(given, str) else given
    is_list = isinstance(texts, list | tuple) and all(isinstance(text, str) for text in texts)
    if not is_list or not texts:
        raise TypeError(check.refusal("missing_text", "a text, or a list of texts", given))
    all_bins = list(export.binning.partitions.items())
    if export.model is not None:
        for term in export.model.terms:
            all_bins += zip(term.columns, term.bins, strict=True)
    for name, bins in all_bins:
        for text in texts:
            if isinstance(bins, Groups) and text in bins.code_of_level:
                raise ValueError(
                    f"ONNX has no null text, so {text!r} stands for a missing value, but it is a "
                    f"level of column {name!r}. Pass another missing_text."
                )
    return tuple(texts)


class _OnnxTimes(TimeColumn):
    """Ticks since 1970 as int64, of which the least is missing, as in numpy."""

    def __init__(self, engine: TreeEngine, name: str, clock: Clock) -> None:
        super().__init__(engine, name, clock)
        self.tick = engine.tick_of(name)

    def instant(self) -> Tree:
        # The last tick is left to the cuts beyond it. So far out, a nanosecond changes no bin.
        last, before = self._ticks(_INT64.max), self._ticks(_INT64.max - 1)
        return self.engine.case([(self.column == last, before)], self.column)

    def literal(self, count: int) -> Tree:
        return self._ticks(min(max(count // self.tick, _INT64.min), _INT64.max))

    def _ticks(self, ticks: int) -> Tree:
        return Tree("constant", "time", value=ticks)

    def since_epoch(self) -> tuple[Tree, Tree]:
        number = self.engine.number
        if self.tick >= SECOND:
            return self.column * number(self.tick / SECOND), number(0.0)
        second = self._ticks(SECOND // self.tick)
        rest = Tree("mod", "time", self.column, second)
        seconds = Tree("double", "double", (self.column - rest) / second)
        return seconds, rest * number(float(self.tick))


class OnnxEngine(TreeEngine):
    time_column = _OnnxTimes

    def label(self, value: float | str) -> Tree:
        return self.literal(checked_class(value, 64, "ONNX"))

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Tree:
        dtype = self.types[name]
        if dtype.kind not in "iu":
            exact = [float(level) for level in integers if float(level) == level]
            return self.is_in(self.as_double(name), exact)
        limits = np.iinfo(dtype)
        held = [level for level in integers if limits.min <= level <= limits.max]
        # The cast to int64 wraps the largest unsigned integers around.
        wrapped = [level - 2**64 if level > _INT64.max else level for level in held]
        return self.is_in(self.column(name), wrapped)


class GraphNode(NamedTuple):
    operator: str
    inputs: list[str]
    outputs: list[str]
    # What a runtime quotes if the node fails.
    title: str
    domain: str
    attributes: dict[str, Any]


class Graph:
    """Equal nodes and constants are made once. ``new_name`` gives an unused name like this one."""

    def __init__(self, new_name: Callable[[str], str], missing_text: Sequence[str]) -> None:
        self.onnx = require("onnx", "onnx")
        self.nodes: list[GraphNode] = []
        self.constants: dict[str, NDArray[Any]] = {}
        self._new_name, self._missing_text = new_name, missing_text
        self._made: dict[object, str] = {}
        self._tensors: dict[int, str] = {}

    def element_type(self, dtype: DTypeLike) -> int:
        return self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))

    def node(self, operator: str, *inputs: str, title: str = "", **attributes: Any) -> str:
        key = operator, inputs, title, tuple(attributes.items())
        if key not in self._made:
            output = self._made[key] = self._new_name(operator.lower())
            title = f"{title} ({output})" if title else output
            domain = ML_DOMAIN if operator == "LabelEncoder" else ""
            self.nodes.append(GraphNode(operator, [*inputs], [output], title, domain, attributes))
        return self._made[key]

    def constant(self, value: object, dtype: DTypeLike) -> str:
        key = repr(value), dtype
        if key not in self._made:
            self._made[key] = self._new_name("constant")
            self.constants[self._made[key]] = np.array(value, dtype)
        return self._made[key]

    def cast(self, tensor: str, dtype: DTypeLike) -> str:
        return self.node("Cast", tensor, to=self.element_type(dtype))

    def name_output(self, tensor: str, name: str) -> None:
        self.nodes.append(GraphNode("Identity", [tensor], [name], self._new_name("output"), "", {}))

    def tensors(self, outputs: Sequence[Output], columns: Mapping[str, str]) -> list[str]:
        """Adds the outputs' trees. ``columns`` has the tensor of each input column."""
        trees = [output.expression for output in outputs]
        for tree in _oldest_first(trees):
            if tree.operation == "column":
                self._tensors[tree.serial] = columns[tree.value]
            elif tree.operation != "constant":
                self._tensors[tree.serial] = self._computed(tree)
        return [self._as(tree, tree.type) for tree in trees]

    def model(self, title: str, inputs: DTypes, outputs: DTypes) -> Any:
        helper, from_array = self.onnx.helper, self.onnx.numpy_helper.from_array
        nodes = [
            helper.make_node(operator, reads, writes, name, domain=domain, **attributes)
            for operator, reads, writes, name, domain, attributes in self.nodes
        ]
        given = [self._declared(name, dtype) for name, dtype in inputs.items()]
        results = [self._declared(name, dtype) for name, dtype in outputs.items()]
        constants = [from_array(array, name) for name, array in self.constants.items()]
        domains = sorted({node.domain for node in self.nodes})
        return helper.make_model(
            helper.make_graph(nodes, title, given, results, constants),
            opset_imports=[helper.make_opsetid(domain, OPSETS[domain]) for domain in domains],
            ir_version=_IR_VERSION,
            producer_name="cutwise",
            producer_version=__version__,
        )

    def _declared(self, name: str, dtype: np.dtype[Any]) -> Any:
        is_time = dtype.kind in "Mm"
        element = self.element_type(np.int64 if is_time else dtype)
        note = f"{dtype} as int64" if is_time else ""
        return self.onnx.helper.make_tensor_value_info(name, element, ["rows", 1], note)

    def _as(self, tree: Tree, kind: Type) -> str:
        if tree.operation == "constant":
            null = self._missing_text[0] if kind == "text" else np.nan
            return self.constant(null if tree.is_null else tree.value, _DTYPES[kind])
        # A column of integers may be narrow or unsigned.
        is_ready = tree.type == kind and (tree.operation, kind) != ("column", "integer")
        tensor = self._tensors[tree.serial]
        return tensor if is_ready else self.cast(tensor, _DTYPES[kind])

    def _computed(self, tree: Tree) -> str:
        operation, arguments = tree.operation, tree.arguments
        if operation == "double":
            return self._as(arguments[0], "double")
        if operation == "missing":
            return self._is_missing(arguments[0])
        if operation == "in":
            return self._is_in(arguments[0], tree.value)
        if operation == "case":
            # onnxruntime cannot choose between booleans.
            chosen: Type = "integer" if tree.type == "boolean" else tree.type
            result = self._as(arguments[-1], chosen)
            for condition, value in reversed(tree.branches):
                holds = self._as(condition, "boolean")
                result = self.node("Where", holds, self._as(value, chosen), result)
            return result if chosen == tree.type else self.cast(result, np.bool_)
        if operation == "entry":
            values = self.constant(tree.value, _DTYPES[tree.type])
            return self.node("Gather", values, self._as(arguments[0], "integer"))
        if operation == "failure":
            # ONNX has no node that raises, but an index out of range is an error.
            never = self.constant([False], np.bool_)
            return self.node("Gather", never, self._as(arguments[0], "integer"), title=tree.value)
        if (kind := common_type(arguments)) == "text":
            return self._is_in(arguments[0], (arguments[1].value,))
        inputs = [self._as(argument, kind) for argument in arguments]
        if operation == "!=":
            return self.node("Not", self.node("Equal", *inputs))
        if operation in _NEUTRAL and kind == "double":
            return self._arithmetic(operation, arguments, inputs)
        return self.node(_OPERATORS[operation], *inputs)

    def _arithmetic(self, sign: str, trees: Sequence[Tree], inputs: Sequence[str]) -> str:
        """onnxruntime drops a step whose constant would change nothing as a float32."""
        operator, neutral = _OPERATORS[sign], _NEUTRAL[sign]
        for at in (1, 0) if sign in "+*" else (1,):
            value = trees[at].value if trees[at].operation == "constant" else neutral
            if value == neutral or nearest_float32(value) != neutral:
                continue
            if sign in "+-":
                signed = self.constant(value if sign == "+" else -value, np.float64)
                return self.node("Sum", inputs[1 - at], signed)
            doubled = self.node(operator, inputs[1 - at], self.constant(2 * value, np.float64))
            return self.node(operator, doubled, self.constant(0.5, np.float64))
        return self.node(operator, *inputs)

    def _is_missing(self, tree: Tree) -> str:
        if tree.type == "text":
            return self._is_in(tree, tuple(self._missing_text))
        if tree.type == "time":
            return self.node("Equal", self._as(tree, "time"), self.constant(_INT64.min, np.int64))
        tensor = self._as(tree, "double")
        return self.node("Not", self.node("Equal", tensor, tensor))

    def _is_in(self, tree: Tree, values: tuple[Any, ...]) -> str:
        """Text and whole numbers are hashed, so that many levels take no longer than few."""
        tensor = self._as(tree, tree.type)
        if tree.type == "text":
            return self._is_key(tensor, "keys_strings", values)
        is_integer = tree.type == "integer"
        exact = [value for value in values if is_integer or abs(value) < 2**53]
        whole = {int(value): None for value in exact if value == int(value)}
        others = [value for value in values if value not in whole]
        if not others and whole and is_integer:
            return self._is_key(tensor, "keys_int64s", tuple(whole))
        tensor = self._as(tree, "double")
        # NaN equals nothing, and keeps the list from being empty.
        equal = self.node("Equal", tensor, self.constant([np.nan, *others], np.float64))
        axes = self.constant([1], np.int64)
        found = self.cast(self.node("ReduceSum", self.cast(equal, np.int32), axes), np.bool_)
        if not whole:
            return found
        integer = self.cast(tensor, np.int64)
        is_whole = self.node("Equal", tensor, self.cast(integer, np.float64))
        is_key = self._is_key(integer, "keys_int64s", tuple(whole))
        return self.node("Or", found, self.node("And", is_whole, is_key))

    def _is_key(self, tensor: str, attribute: str, keys: tuple[int | str, ...]) -> str:
        table: dict[str, Any] = {attribute: keys, "values_int64s": (1,) * len(keys)}
        return self.cast(self.node("LabelEncoder", tensor, default_int64=0, **table), np.bool_)


def _oldest_first(trees: Iterable[Tree]) -> list[Tree]:
    """With all that they need, and without recursion, as a sum may be thousands deep."""
    found = {}
    waiting = list(trees)
    while waiting:
        if (tree := waiting.pop()).serial not in found:
            found[tree.serial] = tree
            waiting += tree.arguments
    return [found[serial] for serial in sorted(found)]
