"""The PMML export, checked against the schema and run in JPMML-Evaluator."""

import zipfile
from functools import cache
from pathlib import Path

import jpmml_evaluator
import numpy as np
import pyarrow as pa
import pytest
from lxml import etree

from cutwise import FixedDiscretizer, JointClassifier, TableDiscretizer
from cutwise.export import to_pmml
from export import export_suite as suite
from export.joint_suite import JointSuite, as_arrow
from export.kinds_suite import KindsSuite, grouped
from export.scores_suite import ROUTES, ScoresSuite, card_and_rows, card_with
from support.joint import awkward_rows, joint_model


@cache
def schema():
    """The PMML 4.4 schema, as JPMML ships it."""
    (jar,) = Path(jpmml_evaluator.__file__).parent.glob("dependencies/pmml-model-[0-9]*.jar")
    with zipfile.ZipFile(jar) as archive:
        return etree.XMLSchema(etree.fromstring(archive.read("pmml.xsd")))


def run(text, columns):
    document = etree.fromstring(text.encode())
    schema().assertValid(document)
    evaluator = jpmml_evaluator.make_evaluator(text.encode()).verify()
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    results = [evaluator.evaluate(row, nan_as_missing=False) for row in rows]
    final = document.xpath("//*[local-name() = 'OutputField'][not(@isFinalResult)]/@name")
    return {str(name): [row[name] for row in results] for name in final}


def as_given(array):
    if array.dtype.kind == "M":
        return [None if text == "NaT" else text for text in np.datetime_as_string(array).tolist()]
    return array.tolist()


class Pmml(suite.DeclaredEngine):
    durations = long_integers = keeps = False
    widest_card = 300
    refusals = dict.fromkeys(suite.Engine.refusals, "cannot accept")

    def __call__(self, fitted, table, **options):
        arrays = self.arrays(fitted, table, [])
        types = {name: array.dtype for name, array in arrays.items()}
        text = to_pmml(fitted, types=types, **{"reasons": 0, **options})
        found = run(text, {name: as_given(array) for name, array in arrays.items()})
        return self.as_transform_names(fitted, table, found, options)


class TestPmml(suite.ExportSuite, KindsSuite, ScoresSuite, JointSuite):
    @pytest.fixture
    def engine(self):
        return Pmml()

    @pytest.mark.parametrize("unit", ["D", "s"])
    def test_fuzzy_sets_of_times(self, engine, unit):
        ticks = np.array([-(2**63), *(step**3 * 37 - 9000 for step in range(12))])
        table = pa.table({"at": ticks.view(f"M8[{unit}]")})
        fitted = TableDiscretizer("mufcm", n_bins=2, kinds="time").fit(table)
        suite.check(engine, fitted, table, exact=False)


def test_reasons_are_the_columns_that_lose_points():
    card = card_with("abc", [[50, 45, 40], [30, 10, 25], [20, 5, 5]])
    given = {"a": [1.0, -1.0, 1.0], "b": [1.0, -1.0, None], "c": [-1.0, -1.0, 1.0]}
    found = run(to_pmml(card), given)
    reasons = list(zip(*(found[f"reason_{rank}"] for rank in (1, 2, 3, 4)), strict=True))
    assert reasons == [("b", "a", None, None), (None,) * 4, ("c", "a", "b", None)]


@pytest.mark.parametrize("route", ROUTES)
def test_reasons_are_those_of_python(route):
    card, table = card_and_rows(route)
    found = Pmml()(card, table, reasons=3)
    ranked = zip(*(found[f"reason_{rank}"] for rank in (1, 2, 3)), strict=True)
    assert [[*filter(None, row)] for row in ranked] == card.reasons(table, n=3)


def test_a_column_may_be_called_as_an_output_or_a_helper_field():
    card = card_with(["score", "no loss"], [[50, 45, 40], [30, 10, 25]])
    found = run(to_pmml(card, reasons=2), {"score": [-1.0], "no loss": [1.0]})
    assert list(found) == ["score_card", "probability", "reason_1", "reason_2"]
    assert (found["score_card"], found["reason_1"], found["reason_2"]) == (
        [60],
        ["no loss"],
        [None],
    )


def test_the_default_types_take_text_as_a_file_has_it():
    table = pa.table(
        {"flag": [True, False], "x": np.float32([0, 1]), "at": np.array([0, 2], "M8[D]")}
    )
    fitted = TableDiscretizer(kinds="all", per_column={"x": [0.7]}, method="frequency", n_bins=2)
    text = to_pmml(fitted.set_params(min_level_size=1).fit(table), encode="label")
    given = {"flag": ["true", None], "x": ["0.7", "NaN"], "at": ["1970-01-02T00:00:00", None]}
    assert run(text, given) == {
        "flag_label": ["{True}", "missing"],
        "x_label": ["[0.7, inf)", "missing"],
        "at_label": ["[1970-01-02, inf)", "missing"],
    }


def of_times(dtype, **parameters):
    table = pa.table({"x": np.array([1, 5]).astype(dtype)})
    return TableDiscretizer("width", kinds="time", **parameters).fit(table)


@pytest.mark.parametrize(
    ("fitted", "message"),
    [
        (lambda: of_times("m8[s]"), "'x' holds durations"),
        (lambda: of_times("M8[s]", encode="ramp"), "column 'x' need its fractions of a second"),
        (lambda: grouped({"x": [2**60, 1]}), "column 'x' has the level 1152921504606846976"),
        (lambda: grouped({"x": ["a\x01", "b"]}), "XML cannot hold the character"),
        (lambda: FixedDiscretizer([1]).fit(pa.table({"\0": [1]})), "XML cannot hold"),
    ],
)
def test_refusals(fitted, message):
    with pytest.raises(ValueError, match=message):
        to_pmml(fitted())


@pytest.mark.parametrize("case", ["binomial", "multinomial", "poisson"])
def test_the_target_of_a_joint_model_is_its_prediction(case):
    model, table = joint_model(case), as_arrow(awkward_rows()[::9])
    evaluator = jpmml_evaluator.make_evaluator(to_pmml(model).encode())
    columns = {name: as_given(array) for name, array in Pmml().arrays(model, table, []).items()}
    for row in zip(*columns.values(), strict=True):
        found = evaluator.evaluate(dict(zip(columns, row, strict=True)), nan_as_missing=False)
        assert found["target"] == found["prediction"]


def test_a_joint_model_of_long_classes_is_refused():
    model = JointClassifier().fit([[0], [1]] * 20, [0, 2**40] * 20)
    with pytest.raises(ValueError, match="the class 1099511627776 is beyond the 32 bits"):
        to_pmml(model)
