"""Our estimators as steps of a pipeline that skl2onnx converts.

skl2onnx looks for an estimator's methods `onnx_parser`, `onnx_shape_calculator` and
`onnx_converter`, so nothing has to be imported or registered before.
"""

import sys
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from sklearn.frozen import FrozenEstimator

from cutwise._additive.card import Card
from cutwise._additive.grades import GRADE_OUTPUTS
from cutwise._messages import list_names
from cutwise.export._models import Predictions
from cutwise.export._onnx import MISSING_TEXT, OPSETS, Graph, OnnxEngine, checked_missing_text
from cutwise.export._outputs import (
    Export,
    Output,
    checked_class,
    checked_type,
    export_of,
    fitted_type,
)

# skl2onnx gives a pipeline's classifier the option zipmap unasked. Probabilities stay a tensor.
_OPTIONS = ("missing_text", "raw_scores", "zipmap")


class _Options(str):
    """skl2onnx checks no option against "passthrough", but its wrappers look for this one in it."""

    def __contains__(self, name: object) -> bool:
        return name == "raw_scores"


def _register(estimator_class: type) -> None:
    """Only a registered class may have options, or be found inside a wrapper."""
    register = import_module("skl2onnx").update_registered_converter
    known = import_module("skl2onnx._supported_operators").sklearn_operator_name_map
    for unknown in {estimator_class, FrozenEstimator}.difference(known):
        alias = f"Cutwise{unknown.__name__}"
        register(unknown, alias, _set_shapes, _convert, options=_Options("passthrough"))


def register_if_imported(estimator_class: type) -> None:
    """Inside `CalibratedClassifierCV`, skl2onnx looks a class up and calls no method of it.

    So an estimator calls this whenever it is asked for its tags, and when it is unpickled.
    """
    if hasattr(sys.modules.get("skl2onnx"), "update_registered_converter"):
        _register(estimator_class)


def parser_of(estimator: object) -> Callable[..., list[Any]]:
    """The result of an estimator's `onnx_parser`, which declares the outputs."""
    _register(type(estimator))
    return partial(_declare_outputs, estimator)


def shape_calculator_of(estimator: object) -> Callable[[Any], None]:
    """The result of `onnx_shape_calculator`, which gives the outputs their types and shapes."""
    return _set_shapes


def converter_of(estimator: object) -> Callable[[Any, Any, Any], None]:
    """The result of `onnx_converter`, which adds the nodes."""
    return _convert


def _declare_outputs(fitted: object, scope: Any, inputs: Sequence[Any]) -> list[Any]:
    export = export_of(fitted, None, None, False)
    names = ["label", "probabilities"] if len(_labels(export)) else ["variable"]
    if export.card is not None:
        names += ["score", *GRADE_OUTPUTS] if export.card.grades else ["score"]
    return [scope.declare_local_variable(name, _tensor_type(_precision(inputs))) for name in names]


def _precision(inputs: Sequence[Any]) -> type[np.generic]:
    """The later steps compute in the type that they are given, as after skl2onnx's own."""
    double = type(_tensor_type(np.float64))
    has_double = any(isinstance(variable.type, double) for variable in inputs)
    return np.float64 if has_double else np.float32


def _set_shapes(operator: Any) -> None:
    step = _Step(operator)
    rows = operator.inputs[0].get_first_dimension()
    labels = _labels(step.export)
    if not len(labels):
        types = [_tensor_type(step.output_type, [rows, len(step.outputs)])]
    else:
        types = [
            _tensor_type(labels.dtype, [rows]),
            _tensor_type(step.output_type, [rows, len(labels)]),
            _tensor_type(np.float64, [rows, 1]),
            _tensor_type(np.int64, [rows, 1]),
            _tensor_type(np.float64, [rows, 1]),
        ]
    # Only a card has a score and perhaps grades, and a wrapper of one does not take them.
    for variable, tensor_type in zip(operator.outputs, types, strict=False):
        variable.set_type(tensor_type)


def _convert(scope: Any, operator: Any, container: Any) -> None:
    step = _Step(operator)
    options = container.get_options(operator.raw_operator)
    if unknown := [name for name in options if name not in _OPTIONS]:
        raise ValueError(
            f"cutwise's converter has no option {unknown[0]!r}, only 'missing_text' and "
            "'raw_scores'"
        )
    if container.target_opset < OPSETS[""]:
        raise ValueError(f"cutwise's converter needs a target_opset of at least {OPSETS['']}")
    texts = checked_missing_text(step.export, options.get("missing_text", MISSING_TEXT))
    graph = Graph(scope.get_unique_variable_name, texts)
    tensors = step.tensors(graph, bool(options.get("raw_scores")))
    for tensor, variable in zip(tensors, operator.outputs, strict=False):
        graph.name_output(tensor, variable.full_name)
    for name, array in graph.constants.items():
        container.add_initializer(name, graph.element_type(array.dtype), array.shape, array.ravel())
    for kind, inputs, outputs, title, domain, attributes in graph.nodes:
        version = OPSETS[domain] if domain else container.target_opset
        container.add_node(kind, inputs, outputs, domain, version, title, **attributes)


class _Step:
    def __init__(self, operator: Any) -> None:
        self.export = export_of(operator.raw_operator, None, None, False)
        self.places = _places(self.export, operator.inputs)
        types = {name: self._type(name, variable) for name, (variable, _) in self.places.items()}
        engine, predictor = OnnxEngine(types), self.export.predictor
        if predictor is not None and predictor.labels:
            predictions = Predictions(engine, predictor)
            by_class = [*predictions.logits(), *predictions.probabilities()]
            self.outputs = [Output("", expression) for expression in by_class]
        else:
            self.outputs = self.export.outputs(engine)
        texts = [output.name for output in self.outputs if output.expression.type == "text"]
        if 0 < len(texts) < len(self.outputs):
            raise ValueError(
                f"an ONNX tensor cannot hold the text of {list_names(texts)} beside numbers. "
                'Bin every column with one kind of encoding, as with kinds="all", or drop some.'
            )
        self.output_type = np.object_ if texts else _precision(operator.inputs)

    def _type(self, name: str, variable: Any) -> np.dtype[Any]:
        bins = self.export.binning.partitions.get(name)
        element = variable.type.to_onnx_type().tensor_type.elem_type
        dtype = import_module("onnx").helper.tensor_dtype_to_np_dtype(element)
        if bins is not None and bins.kind == "time" and dtype == np.int64:
            return fitted_type(bins)
        return checked_type(name, bins, dtype)

    def tensors(self, graph: Graph, as_log_odds: bool) -> list[str]:
        columns = {}
        for name, (variable, at) in self.places.items():
            columns[name] = variable.full_name
            if _width(variable) != 1:
                index = graph.constant([at], np.int64)
                columns[name] = graph.node("Gather", variable.full_name, index, axis=1)
        found = graph.tensors(self.outputs, columns)
        if self.export.card is not None:
            return self._of_card(graph, self.export.card, found, as_log_odds)
        if n_classes := len(_labels(self.export)):
            logits = graph.node("Concat", *found[:n_classes], axis=1)
            shown = logits if as_log_odds else graph.node("Concat", *found[n_classes:], axis=1)
            return [self._label(graph, logits), graph.cast(shown, self.output_type)]
        if self.output_type is not np.object_:
            found = [graph.cast(tensor, self.output_type) for tensor in found]
        return [graph.node("Concat", *found, axis=1)]

    def _of_card(self, graph: Graph, card: Card, found: list[str], as_log_odds: bool) -> list[str]:
        score, event, *graded = found
        score = graph.cast(score, np.float64)
        if as_log_odds:
            surplus = graph.node("Sub", score, graph.constant(card.scale.offset, np.float64))
            other = graph.node("Div", surplus, graph.constant(card.scale.factor, np.float64))
            event = graph.node("Neg", other)
        else:
            other = graph.node("Sub", graph.constant(1.0, np.float64), event)
        first, second = (other, event) if card.event else (event, other)
        both = graph.node("Concat", first, second, axis=1)
        return [self._label(graph, both), graph.cast(both, self.output_type), score, *graded]

    def _label(self, graph: Graph, by_class: str) -> str:
        labels = _labels(self.export)
        likeliest = graph.node("ArgMax", by_class, axis=1, keepdims=0)
        return graph.node("Gather", graph.constant(labels.tolist(), labels.dtype), likeliest)


def _places(export: Export, variables: Sequence[Any]) -> dict[str, tuple[Any, int]]:
    """The tensor that holds each column, and its position there. Names count before order."""
    by_name = {variable.raw_name: (variable, 0) for variable in variables if _width(variable) == 1}
    if set(export.sources) <= set(by_name):
        return {name: by_name[name] for name in export.sources}
    schema = export.binning.schema
    if len(variables) == 1 and _width(variables[0]) is None:
        places = [(variables[0], at) for at in range(len(schema.names))]
    else:
        places = [(variable, at) for variable in variables for at in range(_width(variable) or 0)]
    names = schema.names
    if len(places) != len(names):
        # Rows to predict for lack a column that was the target or the weights.
        names = tuple(name for name in names if name not in schema.withheld)
    in_order = dict(zip(names, places, strict=False))
    is_misplaced = any(
        name in by_name and by_name[name][0] is not variable
        for name, (variable, _) in in_order.items()
    )
    if len(places) != len(names) or is_misplaced:
        declared = list_names([variable.raw_name for variable in variables])
        raise ValueError(
            f"the ONNX inputs {declared} hold {len(places)} columns, but the fit had "
            f"{list_names(schema.names)}. Declare an input under each of these names, or all "
            "columns in their order."
        )
    return {name: in_order[name] for name in export.sources}


def _width(variable: Any) -> int | None:
    shape = variable.type.shape
    if len(shape) != 2:
        raise ValueError(
            f"the ONNX input {variable.raw_name!r} must have rows and columns, such as the shape "
            f"[None, 1], but has {shape}"
        )
    return shape[1] if isinstance(shape[1], int) else None


def _labels(export: Export) -> NDArray[Any]:
    """The classes of a model, if any. skl2onnx's classifiers give text or int64."""
    classes = () if export.model is None else getattr(export.model.family, "classes", ())
    labels = np.array([checked_class(label, 64, "ONNX") for label in classes])
    if labels.dtype.kind == "f" and (labels % 1).any():
        return labels
    return labels.astype(object if labels.dtype.kind == "U" else np.int64)


def _tensor_type(dtype: DTypeLike, shape: list[int | None] | None = None) -> Any:
    names = {"float32": "Float", "float64": "Double", "int64": "Int64", "object": "String"}
    types = import_module("skl2onnx.common.data_types")
    return getattr(types, f"{names[np.dtype(dtype).name]}TensorType")(shape)
