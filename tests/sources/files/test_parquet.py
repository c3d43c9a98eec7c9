"""Text is read as codes where a Parquet file stores it so, which changes no result."""

from pathlib import Path

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutwise._sources.files.parquet import ParquetFile

RNG = np.random.default_rng(0)
# Later row groups have levels that earlier ones lack.
JOBS = [*RNG.choice(["cook", "clerk", None], 300), *RNG.choice(["nurse", " NA", "cook"], 300)]
TABLE = pa.table(
    {
        "job": JOBS,
        "large": pa.array(JOBS[::-1], pa.large_string()),
        "spelt": RNG.choice(["1.5", "2", "10", ""], 600),
        "day": RNG.choice(["2024-01-31", "2024-03-01", None], 600),
        "in": [{"job": job} for job in JOBS],
        "y": np.where([job == "cook" for job in JOBS] ^ (RNG.random(600) < 0.2), "bad", "good"),
    }
)


def first_batch(table, **options):
    pq.write_table(table, "data.parquet", **options)
    return next(ParquetFile(Path("data.parquet")).batches(table.column_names, 100))


def test_batches_keep_their_length_across_row_groups(shell):
    assert pa.types.is_dictionary(first_batch(TABLE, row_group_size=70)["large"].type)
    batches = list(ParquetFile(Path("data.parquet")).batches(["y", "in", "job"], 250))
    assert list(map(len, batches)) == [250, 250, 100]
    assert pa.concat_tables(batches).to_pylist() == TABLE.select(["y", "in", "job"]).to_pylist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"dictionary_pagesize_limit": 100, "write_batch_size": 10},
        {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"},
    ],
)
def test_text_of_many_levels_is_read_as_it_is(options, shell):
    keys = pa.table({"key": [f"key {row}" for row in range(20_000)]})
    assert first_batch(keys, **options)["key"].type == pa.string()


def test_narrow_codes_of_several_row_groups_are_not_joined(shell):
    codes = pa.array(np.arange(200) % 100, pa.int8())
    groups = [pa.DictionaryArray.from_arrays(codes, [f"{g}{n}" for n in range(100)]) for g in "ab"]
    pq.write_table(pa.table({"c": pa.chunked_array(groups)}), "data.parquet", row_group_size=200)
    shell.run("fit data.parquet --kinds all -o bins.json")
    assert len(shell.run("apply bins.json data.parquet").stdout.splitlines()) == 401


@pytest.mark.parametrize("is_coded", [(True, False), (False, True)])
def test_files_of_both_forms_keep_their_types_and_notes(is_coded, shell):
    table = TABLE.append_column("x", pa.array(range(600))).replace_schema_metadata({"by": "me"})
    for name, use_dictionary in zip("ab", is_coded, strict=True):
        pq.write_table(table, f"{name}.parquet", row_group_size=70, use_dictionary=use_dictionary)
    shell.run("fit a.parquet -c x -o bins.json")
    shell.run("apply bins.json a.parquet b.parquet -o out.parquet")
    written = pq.read_table("out.parquet")
    assert written.drop_columns("x").equals(pa.concat_tables([TABLE, TABLE]))
    assert written.schema.metadata == {b"by": b"me"}
    assert pl.read_parquet("out.parquet")["job"].dtype == pl.String


@pytest.mark.slow
def test_codes_and_plain_text_give_the_same(shell, batch_rows):
    batch_rows(250)
    results = []
    for is_coded in True, False:
        pq.write_table(TABLE, "data.parquet", row_group_size=70, use_dictionary=is_coded)
        fitted = shell.run("scorecard data.parquet -t y --pos-label bad --na NA -o card.json")
        shell.run("score card.json data.parquet --reasons 9 -o scores.parquet")
        scores = pq.read_table("scores.parquet")
        assert scores.select(TABLE.column_names).equals(TABLE)
        assert scores["reason_1"].type == scores["reason_9"].type == pa.string()
        binned = shell.run("apply card.json data.parquet").stdout
        results.append((fitted.stderr, Path("card.json").read_text(), scores, binned))
    assert results[0] == results[1]
