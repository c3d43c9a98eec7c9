import json
import os
import stat
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal
from sklearn.exceptions import NotFittedError

import cutwise
from cutwise import FixedDiscretizer, TableDiscretizer, load, save
from cutwise._discretizers.base import holding
from cutwise._saving import files
from cutwise.export import to_polars, to_sql
from support.catalogue import ALL, column, make
from support.loans import SENTINEL, loans, numbers_and_labels

X, Y = numbers_and_labels()
# Files that a release wrote, with what they must give. They are never regenerated.
VERSION_1 = Path(__file__).with_name("version_1")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "bins.json"


def reloaded(fitted, path):
    save(fitted, path)
    return load(path)


def assert_identical(loaded, fitted, table):
    assert type(loaded) is type(fitted)
    assert loaded.partitions_ == fitted.partitions_
    assert loaded.binning_.setups == fitted.binning_.setups
    assert_frame_equal(
        *(pd.DataFrame(bins.transform(table)) for bins in (loaded, fitted)), check_exact=True
    )
    assert list(loaded.get_feature_names_out()) == list(fitted.get_feature_names_out())
    assert loaded._repr_html_() == fitted._repr_html_()
    assert all(loaded.table(name) == fitted.table(name) for name in fitted.partitions_)
    assert to_sql(loaded, "t") == to_sql(fitted, "t")
    assert all(a.meta.eq(b) for a, b in zip(to_polars(loaded), to_polars(fitted), strict=True))


@pytest.mark.parametrize("name", ALL)
def test_every_method_comes_back_identical(name, path):
    fitted = make(name, special=[SENTINEL, np.inf]).fit(X, Y, np.arange(len(X)) % 7 / 3)
    loaded = reloaded(fitted, path)
    assert_identical(loaded, fitted, X)
    assert repr(loaded) == repr(fitted)
    assert vars(loaded).keys() == vars(fitted).keys()
    assert loaded.fit(X[:200], Y[:200]).partitions_ == fitted.fit(X[:200], Y[:200]).partitions_


@pytest.mark.parametrize("name", ALL)
def test_edits_come_back_identical(name, path):
    fitted = make(name, encode="label", missing="propagate").fit(X, Y)
    edited = fitted.add_cut("age", 33.3, X, Y).name_bins("age", {0: "jeune"}).add_cut("noise", 0.1)
    assert_identical(reloaded(edited, path), edited, X)


def test_a_table_comes_back_identical(path):
    per_column = {
        "age": cutwise.FuzzyCutDiscretizer(cutwise.GiniDiscretizer(special=(-np.inf, SENTINEL))),
        1: {"method": "fixed", "cuts": np.array([0.1]), "closed": "right", "encode": "woe"},
    }
    table = loans().assign(w=1.5)
    fitted = TableDiscretizer(
        columns=table.columns[[5]], per_column=per_column, max_bins=np.int64(3), pos_label="no"
    ).fit(table, "bad", "w")
    loaded = reloaded(fitted, path)
    assert_identical(loaded, fitted, table)
    assert loaded.recount(table).partitions_ == fitted.partitions_
    assert loaded.fit(table, "bad", "w").partitions_ == fitted.partitions_
    first = path.read_bytes()
    save(loaded, path)
    assert path.read_bytes() == first


def test_arrays_set_output_and_coarseness_come_back(path):
    fitted = make("width").set_output(transform="pandas").fit(X.to_numpy())
    coarse = replace(fitted.partitions_["x1"], coarseness=0.001)
    fitted = holding(fitted, fitted.binning_.with_partitions({"x1": coarse}))
    loaded = reloaded(fitted, path)
    assert_identical(loaded, fitted, X.to_numpy())
    assert isinstance(loaded.transform(X.to_numpy()), pd.DataFrame)
    assert loaded.overview()["coarseness"][1] == 0.001


@pytest.mark.parametrize("classes", [[False, True], [1.0, 2.0], [-1, 2**62], ["1", "é\ud800"]])
def test_labels_keep_their_type(classes, path):
    fitted = make("width", pos_label=classes[0]).fit(column([1, 2]), classes)
    assert repr(reloaded(fitted, path).partitions_["x0"].classes) == repr(tuple(classes))


@pytest.mark.slow
@given(
    cuts=st.sets(st.floats(allow_nan=False, allow_infinity=False)),
    special=st.floats(allow_nan=False),
)
def test_floats_are_exact_and_the_json_is_standard(cuts, special, tmp_path_factory):
    path = tmp_path_factory.getbasetemp() / "floats.json"
    fitted = FixedDiscretizer(sorted(cuts), special=[special]).fit([[0.1]])
    loaded = reloaded(fitted, path)
    assert loaded.cuts_[0].tobytes() == fitted.cuts_[0].tobytes()
    assert loaded.special == [special] == list(loaded.partitions_["x0"].special)
    json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)


@pytest.mark.parametrize("name", sorted(path.stem for path in VERSION_1.glob("*.json")))
def test_version_1_files_keep_their_meaning(name):
    expected = pd.read_csv(VERSION_1 / f"{name}.csv")
    given = pd.read_csv(VERSION_1 / "input.csv")
    loaded = load(VERSION_1 / f"{name}.json")
    out = loaded.transform(given[list(loaded.feature_names_in_)])
    found = pd.DataFrame(np.asarray(out, dtype=object), columns=loaded.get_feature_names_out())
    assert_frame_equal(found.infer_objects(), expected, check_dtype=False, rtol=1e-12, atol=1e-15)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_that_an_editor_saved_again(encoding, path):
    fitted = make("mdlp").fit(X.rename(columns={"age": "âge"}), Y)
    save(fitted, path)
    text = json.dumps(
        json.loads(path.read_bytes()), sort_keys=True, indent="\t", ensure_ascii=False
    )
    path.write_text(text.replace(".0,", ","), encoding=encoding, newline="\r\n")
    assert load(str(path)).partitions_ == fitted.partitions_


def places(value, way=()):
    if way:
        yield way
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(min(len(value), 3)):
            yield from places(value[key], (*way, key))


def changed(document, way, value):
    parent = document = json.loads(json.dumps(document))
    for key in way[:-1]:
        parent = parent[key]
    if value is ...:
        del parent[way[-1]]
    else:
        parent[way[-1]] = value
    return json.dumps(document)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["table", "fuzzy_cut"])
def test_any_changed_value_is_refused_or_still_works(name, path):
    document = json.loads((VERSION_1 / f"{name}.json").read_bytes())
    outcomes, faults = set(), cycle([..., None, -1, "text", [[]], {}, True])
    table = pd.read_csv(VERSION_1 / "input.csv")[document["input"]["columns"]]
    for way in places(document):
        for value in islice(faults, 3):
            path.write_text(changed(document, way, value))
            try:
                loaded = load(path)
            except ValueError as error:
                outcomes.add("refused" if "bins.json" in str(error) else str(error))
                continue
            outcomes.add("loaded")
            assert len(loaded.overview()) == len(loaded.partitions_)
            if way[0] != "input":
                assert len(loaded.transform(table)) == len(table)
    assert outcomes == {"refused", "loaded"}


@pytest.mark.parametrize(
    ("way", "value", "message"),
    [
        (["version"], 4, "version 4, which is newer .* Upgrade"),
        (["version"], "1", "version must be an integer from 1 to 3"),
        (["format"], "other", "not written by cutwise.save"),
        (["n_iter"], ..., "lacks the key 'n_iter'"),
        (["discretizer", "method"], "os.system", "method must be one of 'width'"),
        (["discretizer", "parameters", "colour"], 1, "do not fit FixedDiscretizer.*colour"),
        (["discretizer", "parameters", "encode"], "woe", "encode must be 'ordinal', as in setups"),
        (["discretizer", "parameters", "weight_type"], "x", "weight_type must be one of"),
        (["version"], 2, "unknown key 'left_out'"),
        (["input", "target"], ..., "input lacks the key 'target'"),
        (["passed"], ["age"], r"passed\[0\] must be one of"),
        (["unlisted_edits"], ["other"], "must be one of 'noise'"),
        (["setups"], [], "setups lacks the column 'noise'"),
        (["setups", 0, "columns"], ["age", "age"], "listed once"),
        (["setups", 0, "method"], "table", "method must be one of"),
        (["setups", 0, "method"], "joint", "joint must be an object"),
        (["setups", 0, "joint"], {}, "joint must be null"),
        (["setups", 0, "sets"], "round", "sets must be one of"),
        (["setups", 0, "encode"], "mu", r"setups\[0\].encode must be one of"),
        (["setups", 0, "missing"], "drop", r"setups\[0\].missing must be one of"),
        (["setups", 0, "unseen"], None, "unseen must be one of"),
        (["setups", 0, "drop_one_bin"], True, "false, except in a table"),
        (["setups", 0, "pos_label"], [[1]], "a class label"),
        (["setups", 0, "weight_type"], 1, "weight_type must be one of"),
        (["partitions", 0, "cuts"], [2, 1], r"partitions\[0\].cuts must be increasing"),
        (["partitions", 0, "cuts"], [1], "counts must be a list of length 3"),
        (["partitions", 0, "cuts"], [1, 10**400], "finite numbers"),
        (["partitions", 0, "cuts"], [1, float("nan")], "NaN is not a JSON number"),
        (["partitions", 0, "cut"], 1, "unknown key 'cut'"),
        (["partitions", 0, "counts", 0], [-1, 1], "weights of 0, or between"),
        (["partitions", 0, "names"], ["a", "a", "b"], "distinct"),
        (["partitions", 0, "column"], "other", "must follow input.columns"),
    ],
)
def test_damage_is_named(way, value, message, path):
    save(make("fixed").fit(X, Y), path)
    path.write_text(changed(json.loads(path.read_bytes()), way, value))
    with pytest.raises(ValueError, match=message):
        load(path)


@pytest.mark.parametrize(
    "data",
    [b"", b"\x80\x04K\x01.", b"[" * 100_000, b'{"a": 1, "a": 2}', b"[]", b"a,b\n1,2"],
    ids=len,
)
def test_other_files_are_refused(data, path):
    path.write_bytes(data)
    with pytest.raises(ValueError, match=r"bins\.json.* not written by cutwise\.save"):
        load(path)


def test_a_cut_off_or_oversized_file_is_refused(path, monkeypatch):
    fitted = make("width").fit(X)
    save(fitted, path)
    data = path.read_bytes()
    for length in range(0, len(data) - 2, 37):
        path.write_bytes(data[:length])
        with pytest.raises(ValueError, match="is damaged"):
            load(path)
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    for attempt in (lambda: load(path), lambda: save(fitted, path)):
        with pytest.raises(ValueError, match="above the limit"):
            attempt()


@pytest.mark.parametrize("fault", [OSError(28, "No space left on device"), KeyboardInterrupt()])
def test_a_failed_write_leaves_the_old_file_whole(fault, path, monkeypatch):
    path.write_text("old")

    def fail(descriptor):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(fault)):
        save(make("width").fit(X), path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


def test_saving_keeps_links_and_permissions(path):
    path.write_text("old")
    path.chmod(0o640)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    save(make("width").fit(X), link)
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert load(path).n_features_in_ == 3


def test_what_cannot_be_saved(path):
    class Subclass(cutwise.EqualWidthDiscretizer):
        pass

    for fitted, error, message in [
        (make("width"), NotFittedError, "not fitted"),
        (Subclass().fit(X), TypeError, "got a Subclass"),
        (str(path), TypeError, "expected a fitted cutwise discretizer"),
        (make("width").fit(X).set_params(encode="x"), ValueError, "could not be loaded again"),
        (make("width").fit(X).set_params(trim=print), TypeError, "trim must be made of"),
    ]:
        with pytest.raises(error, match=message):
            save(fitted, path)
    assert not path.exists()
    with pytest.raises(FileNotFoundError, match=r"absent.bins\.json"):
        save(make("width").fit(X), path.parent / "absent" / "bins.json")
    with pytest.raises(IsADirectoryError):
        save(make("width").fit(X), path.parent)
