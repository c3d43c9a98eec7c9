"""The ONNX export, in onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pandas as pd
import pyarrow as pa
import pytest

from cutwise import FixedDiscretizer, TableDiscretizer
from cutwise.export import to_onnx
from export import export_suite as suite
from export.joint_suite import JointSuite
from export.kinds_suite import KindsSuite, grouped
from export.scores_suite import ScoresSuite, card_of_terms, pair_over

NULL = "no text"


def run(model, arrays):
    onnx.checker.check_model(model, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, arrays), strict=True))


class Onnx(suite.DeclaredEngine):
    matches_twins = False
    widest_card = 300
    null_integers = False

    def __call__(self, fitted, table, **options):
        arrays = self.arrays(fitted, table, options.get("keep", []))
        types = {name: array.dtype for name, array in arrays.items()}
        for name, array in arrays.items():
            if array.dtype == object:
                array = np.array([NULL if text is None else text for text in array], object)
            arrays[name] = (array.view(np.int64) if array.dtype.kind in "Mm" else array).reshape(
                -1, 1
            )
        found = run(to_onnx(fitted, types=types, missing_text=NULL, **options), arrays)
        found = {
            name: [None if value == NULL else value for value in tensor.ravel().tolist()]
            for name, tensor in found.items()
        }
        return self.as_transform_names(fitted, table, found, options)


class TestOnnx(suite.ExportSuite, KindsSuite, ScoresSuite, JointSuite):
    @pytest.fixture
    def engine(self):
        return Onnx()


def test_float32_input_is_compared_with_the_float64_cut():
    fitted = FixedDiscretizer([0.7]).fit([[0.0]])
    x = np.nextafter(np.float32(0.7), np.float32([[0], [0.7], [1]]))
    found = run(to_onnx(fitted, types="float32"), {"x0": x})["x0_ordinal"]
    assert found.tolist() == fitted.transform(x).tolist() == [[0], [0], [1]]


def test_the_default_types_follow_the_fit():
    table = pd.DataFrame(
        {
            "double": [1, 2],
            "single": np.float32([1, 2]),
            "text": ["a", "b"],
            "flag": [True, False],
            "id": [2**60, 1],
            "day": pd.to_datetime(["2024-01-01", "2024-01-03"]),
        }
    )
    fitted = TableDiscretizer("frequency", kinds="all", categorical=["id"]).fit(table)
    inputs = to_onnx(fitted).graph.input
    types = [onnx.TensorProto.DataType.Name(tensor.type.tensor_type.elem_type) for tensor in inputs]
    assert types == ["DOUBLE", "FLOAT", "STRING", "DOUBLE", "INT64", "INT64"]
    assert inputs[-1].doc_string == "datetime64[us] as int64"


def test_the_nulls_of_pandas_are_missing_by_default():
    fitted = grouped({"town": ["a", "b"]}, encode="label")
    given = np.array([[None], [np.nan], [pd.NA], [""], ["c"]], object)
    found = run(to_onnx(fitted), {"town": given})["town_label"]
    assert found.ravel().tolist() == ["missing"] * 4 + ["unseen"]


def test_unsigned_levels_stay_exact():
    ids = pa.array([2**64 - 1, 2**64 - 2, 2**63, 3], pa.uint64())
    given = pa.table({"x": pa.array([*ids.to_pylist(), 2**64 - 3, 0], pa.uint64())})
    suite.check(Onnx(), grouped({"x": ids}), given)


def test_no_rows():
    found = run(to_onnx(FixedDiscretizer([1]).fit([[0.0]])), {"x0": np.empty((0, 1))})
    assert found["x0_ordinal"].shape == (0, 1)


@pytest.mark.parametrize(
    ("levels", "options", "error", "message"),
    [
        ({"x": ["nan", "a"]}, {}, ValueError, "level of column 'x'. Pass another missing_text"),
        ({"x": ["a"]}, {"missing_text": None}, TypeError, "missing_text must be"),
        ({"x": ["a"]}, {"types": {"x": float}}, ValueError, "column 'x' must be one of text"),
        ({"x": [1]}, {"types": {"x": "float16"}}, ValueError, "must be one of numbers"),
        ({"x": [1]}, {"types": {"x": "money"}}, TypeError, "must be one of numbers"),
        ({"x": [1]}, {"types": {"y": float}}, ValueError, "types names the column 'y'"),
        ({"": [1]}, {}, ValueError, "name is empty"),
        ({"x": [1], "x_ordinal": [1]}, {"keep": ["x_ordinal_ordinal"]}, ValueError, "two columns"),
    ],
)
def test_refusals(levels, options, error, message):
    with pytest.raises(error, match=message):
        to_onnx(grouped(levels), **options)


def test_a_level_of_a_pair_cannot_stand_for_a_missing_value():
    pair = pair_over(grouped({"x": ["nan", "a"], "y": [1, 2]}))
    with pytest.raises(ValueError, match="level of column 'x'"):
        to_onnx(card_of_terms(grouped({"x": ["a"], "y": [1, 2]}), [pair]))


def test_a_constant_that_is_nearly_neutral_still_counts():
    table = pa.table({"x": [1e-60, 1 + 1e-8]})
    fitted = FixedDiscretizer([], encode="ramp").fit(table)
    suite.check(Onnx(), fitted, pa.table({"x": [0.25, 0.5, 1.0]}), exact=False)


def test_a_model_without_outputs_is_refused():
    fitted = TableDiscretizer(drop_one_bin=True).fit([[1.0], [1.0]])
    with pytest.raises(ValueError, match="nothing to export"):
        to_onnx(fitted)
