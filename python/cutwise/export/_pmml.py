"""A PMML 4.4 document."""

from collections.abc import Mapping
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from cutwise import _parameters as check
from cutwise._additive.card import Card
from cutwise._bins.groups import Groups
from cutwise._types import Encode
from cutwise._version import __version__
from cutwise.export._inputs import Types, input_types, output_names
from cutwise.export._outputs import Export, export_of
from cutwise.export._pmml_terms import PmmlEngine, element, literal, outcomes, predicate
from cutwise.export._scores import points_name, points_of, probability
from cutwise.export._terms import Term

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_MAX_REASONS = 1000


def to_pmml(
    fitted: Any,
    *,
    encode: Encode | None = None,
    points: bool = False,
    reasons: int = 4,
    types: Types = None,
) -> str:
    """The text of a PMML 4.4 file that gives the columns of ``transform``. Write it as UTF-8.

    A scorecard becomes PMML's own Scorecard model, with reason codes. An output that would have an
    input's name ends in its encoding, as ``age_woe`` does.

    Parameters
    ----------
    fitted
        A fitted discretizer, or a fitted `Scorecard`, which gives ``score``, ``probability``, and
        ``reason_1``, ``reason_2`` and so on.
    encode
        The encoding, if not the discretizer's own.
    points
        For a scorecard, whether to add each column's points, as ``age_points``.
    reasons
        For a scorecard, the number of reasons.
    types
        The numpy type of every column of numbers, or a dict with the types of some columns. By
        default numbers are doubles, or floats if they were float32 in training, and times are
        of the type dateTime. ``"datetime64[D]"`` declares a date.

    Examples
    --------
    >>> import cutwise
    >>> text = to_pmml(cutwise.FixedDiscretizer([18]).fit([[1]]))
    >>> '<OutputField name="x0_ordinal"' in text
    True
    """
    export = export_of(fitted, encode, (), points)
    reasons = check.integer("reasons", reasons, 0, _MAX_REASONS)
    engine = PmmlEngine(input_types(export, _with_booleans(export, types)))
    fields, mining_fields = zip(*(_field(export, engine, n) for n in export.sources), strict=True)
    schema = element("MiningSchema", mining_fields)
    if export.card is None:
        model = _transformations(export, engine, schema)
    else:
        model = _scorecard(export, export.card, engine, schema, reasons)
    parts = [
        element("Header", [element("Application", name="cutwise", version=__version__)]),
        element("DataDictionary", fields, numberOfFields=str(len(fields))),
        model,
    ]
    root = element("PMML", parts, xmlns=_NAMESPACE, version="4.4")
    ElementTree.indent(root)
    # A parser would read a bare carriage return as a line feed.
    text = ElementTree.tostring(root, "unicode").replace("\r", "&#13;")
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{text}\n'


def _with_booleans(export: Export, types: Types) -> Types:
    """PMML's booleans can be missing, so they need not come as floats."""
    flags = {
        name: bool
        for name, bins in export.binning.partitions.items()
        if isinstance(bins, Groups) and set(map(type, bins.code_of_level)) == {bool}
    }
    named = types if isinstance(types, Mapping) else {}
    return input_types(export, types) | {n: own for n, own in flags.items() if n not in named}


def _field(export: Export, engine: PmmlEngine, name: str) -> tuple[Element, Element]:
    """A column's DataField and MiningField, which also refuse the values that Python refuses."""
    bins, missing = export.binning.partitions[name], export.binning.setups[name].encoding.missing
    column = engine.column(name)
    typed, values = engine.typed(column), []
    refusing = ("error", "missing") if missing == "error" else ("error",)
    if isinstance(bins, Groups) and bins.unseen in refusing and not bins.code_of_spelling:
        if not bins.code_of_level:
            raise ValueError(f"PMML cannot refuse every level, as the empty column {name!r} does")
        typed["optype"] = "categorical"
        as_declared = {"boolean": bool, "text": str}.get(column.type, float)
        values = [element("Value", value=literal(as_declared(v))) for v in bins.code_of_level]
    if column.type in ("double", "float"):
        values.append(element("Value", value="NaN", property="missing"))
    policy: dict[str, Any] = (
        {"missingValueTreatment": "returnInvalid"} if missing == "error" else {}
    )
    return element("DataField", values, name=name, **typed), element(
        "MiningField", name=name, invalidValueTreatment="returnInvalid", **policy
    )


def _transformations(export: Export, engine: PmmlEngine, schema: Element) -> Element:
    """Most evaluators run only models, so the bins are the outputs of one that predicts 0."""
    found = export.outputs(engine)
    names = output_names(export, [(own.name, own.source) for own in found])
    engine.refuse_derived(names)
    outputs = [_output(engine, n, own.expression) for n, own in zip(names, found, strict=True)]
    parts = [*_model_head(engine, schema, outputs), element("RegressionTable", intercept="0")]
    return element(
        "RegressionModel", parts, modelName=export.binning.title, functionName="regression"
    )


def _scorecard(
    export: Export, card: Card, engine: PmmlEngine, schema: Element, n_reasons: int
) -> Element:
    points = points_of(card, engine)
    ranks = range(1, n_reasons + 1)
    wanted = ["score", "probability", *(f"reason_{rank}" for rank in ranks)]
    wanted += map(points_name, points if export.points else ())
    score, event, *others = names = output_names(export, [(name, None) for name in wanted])
    engine.refuse_derived(names)
    total = Term("field", "double", value=score)
    outputs = [
        element("OutputField", name=score, **engine.typed(total), feature="predictedValue"),
        _output(engine, event, probability(card, engine, total)),
    ]
    no_loss = engine.free_name("no loss")
    for rank, name in zip(ranks, others, strict=False):
        outputs += _reason(engine, name, rank, no_loss)
    outputs += [
        _output(engine, *pair) for pair in zip(others[n_reasons:], points.values(), strict=False)
    ]
    characteristics = [_characteristic(n, own, card.best[n], no_loss) for n, own in points.items()]
    return element(
        "Scorecard",
        [*_model_head(engine, schema, outputs), element("Characteristics", characteristics)],
        modelName="Scorecard",
        functionName="regression",
        initialScore="0",
        useReasonCodes="true",
        reasonCodeAlgorithm="pointsBelow",
        baselineMethod="max",
    )


def _characteristic(name: str, points: Term, best: float, no_loss: str) -> Element:
    attributes = [
        element(
            "Attribute",
            [predicate(condition)],
            partialScore=literal(result.value),
            reasonCode=name if result.value < best else no_loss,
        )
        for condition, result in outcomes(points)
    ]
    return element("Characteristic", attributes, name=name, baselineScore=literal(best))


def _reason(engine: PmmlEngine, name: str, rank: int, no_loss: str) -> list[Element]:
    """PMML also ranks the columns that lose nothing, so they share a code that is left out."""
    code = Term("field", "text", value=engine.free_name(f"reasonCode({rank})"))
    hidden: dict[str, Any] = engine.typed(code) | {
        "feature": "reasonCode",
        "isFinalResult": "false",
    }
    is_none = engine.is_null(code), code == engine.constant(no_loss)
    reason = engine.case([(test, engine.constant(None)) for test in is_none], code)
    ranked = element("OutputField", name=code.value, **hidden, rank=str(rank))
    return [ranked, _output(engine, name, reason)]


def _output(engine: PmmlEngine, name: str, term: Term) -> Element:
    expression, typed = engine.expression(term), engine.typed(term)
    return element("OutputField", [expression], name=name, **typed, feature="transformedValue")


def _model_head(engine: PmmlEngine, schema: Element, outputs: list[Element]) -> list[Element]:
    derived = element("LocalTransformations", engine.derived_fields)
    return [schema, element("Output", outputs), *([derived] if engine.derived_fields else [])]
