"""A PMML 4.4 document."""

import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

import numpy as np

from cutwise import _parameters as check
from cutwise._additive.card import Card
from cutwise._additive.grades import GRADE_OUTPUTS
from cutwise._additive.predictor import Predictor
from cutwise._binning.frames import refuse_repeats
from cutwise._bins.groups import Groups
from cutwise._data.times import NANOSECONDS, Clock, format_time
from cutwise._encodings.engine import SECOND, Branches, TimeColumn
from cutwise._types import Encode
from cutwise._version import __version__
from cutwise.export._models import Predictions
from cutwise.export._outputs import (
    Export,
    Output,
    Types,
    card_formulas,
    checked_class,
    export_of,
    grade_formulas,
    points_name,
    probability,
)
from cutwise.export._trees import ALWAYS, Tree, TreeEngine, common_type

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_MAX_REASONS = 1000
_DATA_TYPES = {"text": "string", "time": "dateTime"}
_COMPARISONS = {"<": "lessThan", "<=": "lessOrEqual", "==": "equal", "!=": "notEqual"}
_OPPOSITES = {"<": "greaterOrEqual", "<=": "greaterThan", "==": "notEqual", "!=": "equal"}
_FUNCTIONS = _COMPARISONS | {"least": "min", "greatest": "max", "missing": "isMissing"}
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
# An array has no way to write some other texts, and evaluators read some in different ways.
_FITS_AN_ARRAY = re.compile(r'[^\s"\\]+( [^\s"\\]+)*')
_DAY = NANOSECONDS["D"]
_YEARS = range(-719_162 * _DAY, 2_932_897 * _DAY)


def to_pmml(
    fitted: object,
    *,
    encode: Encode | None = None,
    points: bool = False,
    explain: bool = False,
    times: float | Sequence[float] | None = None,
    reasons: int = 4,
    types: Types = None,
) -> str:
    """The text of a PMML 4.4 file that gives the columns of ``transform``. Write it as UTF-8.

    A scorecard becomes PMML's own Scorecard model, with reason codes, and a joint model a
    RegressionModel. An output that would have an input's name ends in its encoding, as ``age_woe``
    does.

    Parameters
    ----------
    fitted, encode, points, explain, times
        As for `to_sql`.
    reasons
        For a scorecard, the number of reasons, which are ``reason_1``, ``reason_2`` and so on.
    types
        As for `to_onnx`, but times are of the type dateTime. ``"datetime64[D]"`` declares a date.

    Notes
    -----
    A card has a characteristic per column or pair, and an attribute per bin. PMML also ranks the
    columns that lose no points, so those share the code ``no loss``, which becomes a missing
    reason. Some evaluators show the ranks before that step too, as ``reasonCode(1)`` and so on.

    A joint model's terms are derived fields, and its target field is called ``target``. A
    discretizer's columns are the outputs of a regression that predicts 0, since most evaluators run
    only models. Under ``missing="error"`` or ``unseen="error"``, the evaluator refuses the row.

    Give zoned times in UTC, without an offset. PMML's arithmetic drops fractions of a second, so
    ramps and memberships of times need the type ``"datetime64[s]"`` or ``"datetime64[D]"``.
    Durations, integer levels beyond 2⁵³, integer classes beyond 32 bits, and control characters
    other than tabs and line ends are refused.

    Examples
    --------
    >>> import cutwise
    >>> text = to_pmml(cutwise.FixedDiscretizer([18]).fit([[1]]))
    >>> '<OutputField name="x0_ordinal"' in text
    True
    """
    export = export_of(fitted, encode, (), points, explain, times)
    card = export.card
    reasons = check.integer("reasons", reasons, 0, _MAX_REASONS)
    engine = _PmmlEngine(export, types)
    fields = [_data_field(engine, name) for name in export.sources]
    if export.predictor is not None:
        target, model = _joint_model(engine, export.predictor)
        fields.append(target)
    else:
        model = _transformations(engine) if card is None else _scorecard(engine, card, reasons)
    parts = [
        _element("Header", [_element("Application", name="cutwise", version=__version__)]),
        _element("DataDictionary", fields, numberOfFields=str(len(fields))),
        model,
    ]
    root = _element("PMML", parts, xmlns=_NAMESPACE, version="4.4")
    ElementTree.indent(root)
    # A parser would read a bare carriage return as a line feed.
    text = ElementTree.tostring(root, "unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _element(
    tag: str, children: Iterable[Element] = (), text: str | None = None, **attributes: str
) -> Element:
    for written in (text or "", *attributes.values()):
        if found := _NOT_XML.search(written):
            raise ValueError(
                f"XML cannot hold the character {found[0]!r} in {written!r}. Rename it."
            )
    made = Element(tag, attributes)
    made.text = text
    made.extend(list(children))
    return made


def _literal(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if not isinstance(value, float):
        return str(value)
    if math.isinf(value):
        return "-INF" if value < 0 else "INF"
    # Without a point, an evaluator may read it into 32 bits.
    return repr(value).removesuffix(".0" if abs(value) < 2**31 else "")


class _PmmlTimes(TimeColumn):
    def __init__(self, engine: TreeEngine, name: str, clock: Clock) -> None:
        if clock == "duration":
            raise ValueError(
                f"column {name!r} holds durations, for which PMML has no type. Convert it to a "
                "number, such as seconds, and fit on that."
            )
        super().__init__(engine, name, clock)
        self._has_whole_seconds = engine.tick_of(name) >= SECOND
        # A dateTime may have any number of decimals, whatever was declared here.
        self.tick = _DAY if engine.tick_of(name) == _DAY else 1

    def literal(self, count: int) -> Tree:
        if count not in _YEARS:
            raise ValueError(
                f"column {self.name!r} has a cut or special value at "
                f"{format_time(count - count % 1000, 'local')}, but PMML takes only those in the "
                "years 1 to 9999. Move or remove it."
            )
        seconds, rest = divmod(count, SECOND)
        text = str(np.datetime64(seconds, "s")) + f".{rest:09}".rstrip("0").rstrip(".")
        return Tree("constant", "time", value=text[:10] if self.tick == _DAY else text)

    def since_epoch(self) -> tuple[Tree, Tree]:
        if not self._has_whole_seconds:
            raise ValueError(
                f"the ramps or fuzzy sets of column {self.name!r} need its fractions of a second, "
                f'which PMML drops. If it has none, pass types={{{self.name!r}: "datetime64[s]"}}.'
            )
        engine = self.engine
        days = Tree("dateDaysSinceYear", "integer", self.column, engine.constant(1970))
        seconds = days * engine.number(_DAY / SECOND)
        if self.tick != _DAY:
            seconds = seconds + Tree("dateSecondsSinceMidnight", "integer", self.column)
        return seconds, engine.number(0.0)


class _PmmlEngine(TreeEngine):
    time_column = _PmmlTimes

    def __init__(self, export: Export, types: Types) -> None:
        super().__init__(export.input_types(_with_booleans(export, types)))
        self.export = export
        self.derived_fields: list[Element] = []
        self._taken = set(self.types)
        self._doubles: dict[str, Tree] = {}
        self._folded: dict[str, Tree] = {}

    def output_names(self, outputs: Sequence[Output]) -> list[str]:
        names = self.export.output_names(outputs)
        # Derived fields are named before the outputs are known, and share their namespace.
        refuse_repeats([*self._taken, *names])
        return names

    def data_type(self, tree: Tree) -> str:
        if tree.type != "time":
            return _DATA_TYPES.get(tree.type, tree.type)
        is_column = tree.operation == "column"
        is_date = self.tick_of(tree.value) == _DAY if is_column else "T" not in tree.value
        return "date" if is_date else "dateTime"

    def typed(self, tree: Tree) -> dict[str, Any]:
        """The attributes of a field that holds this tree."""
        optype = "categorical" if tree.type in ("text", "boolean") else "continuous"
        return {"optype": optype, "dataType": self.data_type(tree)}

    def free_name(self, name: str) -> str:
        while name in self._taken:
            name += "_"
        self._taken.add(name)
        return name

    def _derived(self, name: str, tree: Tree) -> Tree:
        name = self.free_name(name)
        field = _element("DerivedField", [self.expression(tree)], name=name, **self.typed(tree))
        self.derived_fields.append(field)
        return Tree("field", tree.type, value=name)

    def as_double(self, name: str) -> Tree:
        column = self.column(name)
        if column.type != "double" and name not in self._doubles:
            if column.type == "boolean":
                column = self.case([(column, self.number(1.0))], self.number(0.0))
            self._doubles[name] = self._derived(f"double({name})", Tree("double", "double", column))
        return self._doubles.get(name, column)

    def folded(self, name: str, text: Tree) -> Tree:
        if name not in self._folded:
            # JPMML's trimBlanks also drops control characters, and its lowercase follows the
            # machine's language, in which I may not become i.
            for pattern, replacement in [(r"^[ \t\n\r]+|[ \t\n\r]+$", ""), ("I", "i")]:
                text = Tree("replace", "text", text, *map(self.constant, (pattern, replacement)))
            self._folded[name] = self._derived(f"folded({name})", Tree("lowercase", "text", text))
        return self._folded[name]

    def failure(self, name: str, condition: Tree, message: str) -> Tree:
        if condition.operation == "missing" or name not in self._folded:
            return super().failure(name, condition, message)
        # No declaration can list every twin of the levels, so a text fails to become a number.
        zero = self.constant("0")
        fault = f"{message}, so the model cannot accept the row"
        branches = [(self.is_missing(name), zero), (condition, self.constant(fault))]
        as_number = Tree("double", "double", self.case(branches, zero))
        return self._derived(f"check({name})", as_number) == self.number(1.0)

    def shared(self, role: str, trees: Sequence[Tree]) -> list[Tree]:
        return [self._derived(f"{role}({len(self.derived_fields)})", tree) for tree in trees]

    def named(self, steps: Mapping[str, Tree]) -> list[Tree]:
        # A card's points become attributes.
        if self.export.card is not None:
            return list(steps.values())
        return [self._derived(name, step) for name, step in steps.items()]

    def label(self, value: float | str) -> Tree:
        return self.literal(checked_class(value, 32, "PMML"))

    def is_in_integers(self, name: str, integers: Sequence[int]) -> Tree:
        raise ValueError(
            f"column {name!r} has the level {integers[0]}, which PMML's numbers cannot tell from "
            "its neighbours. Convert the column to text, and fit on that."
        )

    def case(self, branches: Branches, otherwise: Tree) -> Tree:
        # These failures are refused where the field is declared.
        tests = [(test, result) for test, result in branches if test.operation != "failure"]
        return super().case(tests, otherwise) if tests else otherwise

    def entry(self, values: Sequence[float], position: Tree) -> Tree:
        # A table and a predicate can read only a field.
        if position.operation != "field":
            (position,) = self.shared("cell", [position])
        return super().entry(values, position)

    def expression(self, tree: Tree) -> Element:
        operation, arguments = tree.operation, tree.arguments
        if operation in ("column", "field"):
            return _element("FieldRef", field=tree.value)
        if operation == "constant":
            if tree.is_null:
                return _element("Constant", missing="true")
            return _element("Constant", text=_literal(tree.value), dataType=self.data_type(tree))
        if operation == "double":
            return self.expression(arguments[0])
        if operation == "case":
            result = self.expression(arguments[-1])
            for branch in reversed(tree.branches):
                result = _element("Apply", [*map(self.expression, branch), result], function="if")
            return result
        if operation == "entry":
            return _table(tree)
        if operation == "in":
            listed = (Tree("constant", common_type(arguments), value=value) for value in tree.value)
            operation, arguments = "isIn", (*arguments, *listed)
        function = _FUNCTIONS.get(operation, operation)
        return _element("Apply", map(self.expression, arguments), function=function)


def _with_booleans(export: Export, types: Types) -> Types:
    """PMML's booleans can be missing, so they need not come as floats."""
    flags = [
        name
        for name, bins in export.binning.partitions.items()
        if isinstance(bins, Groups) and set(map(type, bins.code_of_level)) == {bool}
    ]
    named = types if isinstance(types, Mapping) else {}
    return export.input_types(types) | {name: bool for name in flags if name not in named}


def _data_field(engine: _PmmlEngine, name: str) -> Element:
    """It lists the valid levels where Python refuses others."""
    bins = engine.export.binning.partitions[name]
    missing = engine.export.encoding(name).missing
    column = engine.column(name)
    typed = engine.typed(column)
    values = []
    refusing = ("error", "missing") if missing == "error" else ("error",)
    if isinstance(bins, Groups) and bins.unseen in refusing and not bins.code_of_spelling:
        if not bins.code_of_level:
            raise ValueError(f"PMML cannot refuse every level, as the empty column {name!r} does")
        typed["optype"] = "categorical"
        as_declared = {"boolean": bool, "text": str}.get(column.type, float)
        levels = map(as_declared, bins.code_of_level)
        values = [_element("Value", value=_literal(level)) for level in levels]
    if column.type in ("double", "float"):
        values.append(_element("Value", value="NaN", property="missing"))
    return _element("DataField", values, name=name, **typed)


def _transformations(engine: _PmmlEngine) -> Element:
    """Most evaluators run only models, so the bins are the outputs of one that predicts 0."""
    found = engine.export.outputs(engine)
    names = engine.output_names(found)
    named = zip(names, found, strict=True)
    outputs = [_output(engine, name, output.expression) for name, output in named]
    parts = [*_model_head(engine, outputs), _element("RegressionTable", intercept="0")]
    title = engine.export.binning.title
    return _element("RegressionModel", parts, modelName=title, functionName="regression")


def _joint_model(engine: _PmmlEngine, predictor: Predictor) -> tuple[Element, Element]:
    """The field of the target, and the model. Derived fields do the arithmetic."""
    predictions = Predictions(engine, predictor)
    found = engine.export.predicted(predictions)
    labels = [_literal(label) for label in predictor.labels]
    results = predictions.probabilities() if labels else [found[0].expression]
    tables = []
    for field in engine.shared("result", results):
        term = _element("NumericPredictor", name=field.value, coefficient="1")
        tables.append(_element("RegressionTable", [term], intercept="0"))
    for table, label in zip(tables, labels, strict=False):
        table.set("targetCategory", label)
    target = engine.free_name("target")
    named = zip(engine.output_names(found), found, strict=True)
    head = _model_head(engine, [_output(engine, name, out.expression) for name, out in named])
    SubElement(head[0], "MiningField", name=target, usageType="target")
    model = _element("RegressionModel", [*head, *tables], modelName=predictor.binning.title)
    model.set("functionName", "classification" if labels else "regression")
    typed = engine.typed(found[0].expression)
    if labels:
        model.set("normalizationMethod", "simplemax")
        typed["optype"] = "categorical"
    values = [_element("Value", value=label) for label in labels]
    return _element("DataField", values, name=target, **typed), model


def _scorecard(engine: _PmmlEngine, card: Card, n_reasons: int) -> Element:
    points, _ = card_formulas(engine, card)
    ranks = range(1, n_reasons + 1)
    graded = GRADE_OUTPUTS if card.grades else ()
    wanted = ["score", "probability", *graded, *(f"reason_{rank}" for rank in ranks)]
    if engine.export.points:
        wanted += map(points_name, points)
    score, event, *others = engine.output_names([Output(name, None) for name in wanted])
    total = Tree("field", "double", value=score)
    outputs = [
        _element("OutputField", name=score, **engine.typed(total), feature="predictedValue"),
        _output(engine, event, probability(card, engine, total)),
    ]
    for tree in grade_formulas(card, engine, total).values():
        outputs.append(_output(engine, others.pop(0), tree))
    no_loss = engine.free_name("no loss")
    for rank, name in zip(ranks, others, strict=False):
        outputs += _reason(engine, name, rank, no_loss)
    for name, tree in zip(others[n_reasons:], points.values(), strict=False):
        outputs.append(_output(engine, name, tree))
    characteristics = [
        _characteristic(name, tree, card.best[name], no_loss) for name, tree in points.items()
    ]
    parts = [*_model_head(engine, outputs), _element("Characteristics", characteristics)]
    model = _element("Scorecard", parts, modelName="Scorecard", functionName="regression")
    model.attrib.update(initialScore="0", useReasonCodes="true")
    model.attrib.update(reasonCodeAlgorithm="pointsBelow", baselineMethod="max")
    return model


def _characteristic(name: str, points: Tree, best: float, no_loss: str) -> Element:
    attributes = []
    for condition, result in _outcomes(points):
        test, score = _predicate(condition), _literal(result.value)
        reason = name if result.value < best else no_loss
        attributes.append(_element("Attribute", [test], partialScore=score, reasonCode=reason))
    return _element("Characteristic", attributes, name=name, baselineScore=_literal(best))


def _reason(engine: _PmmlEngine, name: str, rank: int, no_loss: str) -> list[Element]:
    """PMML also ranks the columns that lose nothing, so they share a code that is left out."""
    code = Tree("field", "text", value=engine.free_name(f"reasonCode({rank})"))
    is_none = engine.is_null(code), code == engine.constant(no_loss)
    reason = engine.case([(test, engine.constant(None)) for test in is_none], code)
    ranked = _element("OutputField", name=code.value, **engine.typed(code))
    ranked.attrib.update(feature="reasonCode", isFinalResult="false", rank=str(rank))
    return [ranked, _output(engine, name, reason)]


def _output(engine: _PmmlEngine, name: str, tree: Tree) -> Element:
    expression, typed = engine.expression(tree), engine.typed(tree)
    return _element("OutputField", [expression], name=name, **typed, feature="transformedValue")


def _model_head(engine: _PmmlEngine, outputs: list[Element]) -> list[Element]:
    schema = _element("MiningSchema")
    for name in engine.export.sources:
        field = SubElement(schema, "MiningField", name=name, invalidValueTreatment="returnInvalid")
        if engine.export.encoding(name).missing == "error":
            field.set("missingValueTreatment", "returnInvalid")
    head = [schema, _element("Output", outputs)]
    if engine.derived_fields:
        head.append(_element("LocalTransformations", engine.derived_fields))
    return head


def _table(entry: Tree) -> Element:
    rows = [
        _element("row", [_element("cell", text=str(cell)), _element("value", text=_literal(value))])
        for cell, value in enumerate(entry.value)
    ]
    key = _element("FieldColumnPair", field=entry.arguments[0].value, column="cell")
    parts = [key, _element("InlineTable", rows)]
    return _element("MapValues", parts, outputColumn="value", dataType=entry.type)


def _outcomes(tree: Tree, condition: Tree = ALWAYS) -> Iterator[tuple[Tree, Tree]]:
    """Nested cases as one list of conditions and results, of which the first that holds counts."""
    if tree.operation == "case":
        for test, result in tree.branches:
            yield from _outcomes(result, condition & test)
        yield from _outcomes(tree.arguments[-1], condition)
    elif tree.operation == "entry":
        cells_by_value: dict[float, list[int]] = {}
        for cell, value in enumerate(tree.value):
            cells_by_value.setdefault(value, []).append(cell)
        for value, cells in cells_by_value.items():
            test = Tree("in", "boolean", tree.arguments[0], value=cells)
            yield condition & test, Tree("constant", tree.type, value=value)
    else:
        yield condition, tree


def _predicate(tree: Tree, holds: bool = True) -> Element:
    """Predicates have no negation, so that is passed down to the comparisons."""
    operation, arguments = tree.operation, tree.arguments
    if tree is ALWAYS:
        return _element("True")
    if operation == "not":
        return _predicate(arguments[0], not holds)
    if operation in ("and", "or"):
        parts = [_predicate(argument, holds) for argument in arguments]
        return _compound((operation == "and") == holds, parts)
    field = arguments[0].value
    if operation == "missing":
        operator = "isMissing" if holds else "isNotMissing"
        return _element("SimplePredicate", field=field, operator=operator)
    if operation == "in":
        return _is_in(field, tree.value, holds)
    return _comparison(field, operation, arguments[1].value, holds)


def _comparison(field: str, sign: str, value: object, holds: bool) -> Element:
    operator = (_COMPARISONS if holds else _OPPOSITES)[sign]
    return _element("SimplePredicate", field=field, operator=operator, value=_literal(value))


def _compound(needs_all: bool, parts: list[Element]) -> Element:
    operator = "and" if needs_all else "or"
    return _element("CompoundPredicate", parts, booleanOperator=operator) if parts[1:] else parts[0]


def _is_in(field: str, values: Sequence[Any], holds: bool) -> Element:
    is_text = isinstance(values[0], str)
    plain = {value: None for value in values if not is_text or _FITS_AN_ARRAY.fullmatch(value)}
    parts = [_comparison(field, "==", value, holds) for value in values if value not in plain]
    if plain:
        text = " ".join(f'"{value}"' if is_text else _literal(value) for value in plain)
        kind = {str: "string", int: "int"}.get(type(values[0]), "real")
        array = _element("Array", text=text, n=str(len(plain)), type=kind)
        operator = "isIn" if holds else "isNotIn"
        parts.append(_element("SimpleSetPredicate", [array], field=field, booleanOperator=operator))
    return _compound(not holds, parts)
