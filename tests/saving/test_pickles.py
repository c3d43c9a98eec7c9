"""A new pickle names no private path, and what 2a1c3eb stored still opens."""

import copy
import io
import json
import pickle
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

import cutwise
from cutwise._additive.card import model_of
from cutwise._discretizers.function import UnsavedFunction
from cutwise._encodings.registry import ENCODINGS
from cutwise._pickling import all_classes
from releases.test_releases import assert_as_recorded
from saving import stored_2a1c3eb as stored
from saving.stored_2a1c3eb import AMOUNTS, TABLE, X, Y
from support import catalogue
from support.joint import CASES, joint_model
from support.pairs import card_with_fitted_pairs

FOLDER = Path(__file__).with_name("without_setups")
RESULTS = json.loads((FOLDER / "results.json").read_text())
# Classes that no user holds an instance of.
BASES = {"Bins", "Discretizer", "JointModel", "SupervisedDiscretizer"}

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")


class Halves(cutwise.EqualWidthDiscretizer):
    def __init__(self, encode="ordinal"):
        super().__init__(2, encode=encode)


def median(x, y):
    return [np.median(x)]


@cache
def objects():
    return stored.objects()


def of_every_kind():
    yield from objects().values()
    yield from (
        catalogue.make(name).fit(X, catalogue.target_for(name, Y)) for name in cutwise.methods()
    )
    yield from (encoding("bin") for encoding in ENCODINGS.values())
    yield from (model_of(cutwise.JointDiscretizer().fit(X, y)) for y in (AMOUNTS, stored.ROWS % 3))
    yield cutwise.FixedSetsDiscretizer([20, 40]).fit(X)
    yield cutwise.FunctionDiscretizer(median).fit(X).set_params(function=UnsavedFunction("median"))
    yield cutwise.ELMClassifier(**stored.SMALL).fit(X, Y)
    yield cutwise.compat.KBinsDiscretizer(2, strategy="uniform").fit(X)
    yield cutwise.Scorecard(FrozenEstimator(objects()["table"])).fit(TABLE, Y)
    yield cutwise.TableDiscretizer(drop_one_bin=True).fit(X * 0)
    yield objects()["groups"].outcome
    yield clone(objects()["table"])
    yield card_with_fitted_pairs().grades(3)
    yield cutwise.MDLPDiscretizer(pos_label=[0, 2]).fit(X, stored.ROWS % 3)
    yield from map(joint_model, CASES)
    yield cutwise.JointRegressor().fit(X, AMOUNTS).validate(X, AMOUNTS)
    yield cutwise.MDLPDiscretizer().fit(X, Y).cut_intervals(X, Y)
    yield Halves().fit(X)


class Recorder(pickle.Unpickler):
    """Notes the paths and the kinds that a pickle names."""

    def __init__(self, data):
        super().__init__(io.BytesIO(data))
        self.paths, self.kinds = set(), set()

    def find_class(self, module, name):
        self.paths.add(f"{module}.{name}")
        found = super().find_class(module, name)
        return self.restore if found is cutwise.restore else found

    def restore(self, kind, *arguments):
        self.kinds.add(kind)
        return cutwise.restore(kind, *arguments)


def test_a_new_pickle_names_no_private_path():
    recorder = Recorder(pickle.dumps(list(of_every_kind())))
    recorder.load()
    assert {path for path in recorder.paths if path.startswith("cutwise")} == {"cutwise.restore"}
    assert all_classes().keys() - recorder.kinds == BASES


def test_the_kinds_only_grow():
    """Users' pickles hold these names. Add a new kind to the list, and never remove one."""
    listed = set(Path(__file__).with_name("kinds.txt").read_text().splitlines())
    assert all_classes().keys() == listed


def test_a_kind_of_a_later_release_is_named():
    with pytest.raises(ValueError, match="holds a 'spline', which is newer"):
        cutwise.restore("spline")


def by_pickle(value):
    return pickle.loads(pickle.dumps(value, protocol=2))


def by_cloudpickle(value):
    return pickle.loads(pytest.importorskip("cloudpickle").dumps(value))


def by_joblib(value):
    joblib.dump(value, buffer := io.BytesIO())
    buffer.seek(0)
    return joblib.load(buffer)


@pytest.mark.parametrize("copied", [by_pickle, by_cloudpickle, by_joblib, copy.copy, copy.deepcopy])
def test_every_copy_says_the_same(copied):
    for name, value in objects().items():
        twin = copied(value)
        assert type(twin) is type(value)
        assert stored.use(name, twin) == stored.use(name, value), name


def test_a_subclass_keeps_its_class():
    class Local(Halves):
        pass

    for fitted, copied in (Halves("label").fit(X), by_pickle), (Local().fit(X), by_cloudpickle):
        twin = copied(fitted)
        assert type(twin) is type(fitted)
        assert twin.transform(X).tolist() == fitted.transform(X).tolist()


@cache
def unpickled():
    return pickle.loads((FOLDER / "objects.pickle").read_bytes())


@pytest.mark.parametrize("name", RESULTS)
def test_an_earlier_pickle_opens_and_is_pickled_anew(name):
    old = unpickled()[name]
    assert type(old) is type(objects()[name])
    assert_as_recorded(stored.use(name, old), RESULTS[name])
    recorder = Recorder(pickle.dumps(old))
    assert_as_recorded(stored.use(name, recorder.load()), RESULTS[name])
    assert {path for path in recorder.paths if path.startswith("cutwise")} == {"cutwise.restore"}


def test_an_earlier_pickle_may_hold_the_function():
    assert unpickled()["function"] is cutwise.discretize


@pytest.mark.parametrize(
    ("name", "part"), [("stream", (TABLE, Y, stored.WEIGHTS)), ("stream of amounts", (X, AMOUNTS))]
)
def test_an_earlier_stream_continues_as_a_new_one_does(name, part):
    old, new = (copy.deepcopy(made[name]).partial_fit(*part) for made in (unpickled(), objects()))
    assert_as_recorded(stored.use(name, old), stored.use(name, new))
    assert [bins.labels for bins in old.partitions_.values()] == [
        bins.labels for bins in new.partitions_.values()
    ]


@pytest.mark.parametrize("name", stored.SAVED)
def test_a_file_without_setups_opens(name):
    loaded = cutwise.load(FOLDER / f"{name.replace(' ', '-')}.json")
    assert_as_recorded(stored.use(name, loaded), RESULTS[name])
