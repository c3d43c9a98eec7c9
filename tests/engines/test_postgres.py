"""The SQL export on a PostgreSQL server of the tests' own, on loopback."""

import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import psycopg
import pyarrow as pa
import pytest

from cutwise.export import to_sql
from export import export_suite as suite
from export.joint_suite import JointSuite
from export.kinds_suite import ZONE, KindsSuite, grouped, without_twins
from export.scores_suite import ScoresSuite
from support.catalogue import make

TYPES = {
    pa.float64(): "double precision",
    pa.float32(): "real",
    pa.int64(): "bigint",
    pa.int16(): "smallint",
    pa.string(): "text",
    pa.dictionary(pa.int32(), pa.string()): "varchar",
    pa.bool_(): "boolean",
    pa.date32(): "date",
}


def declared(kind):
    if pa.types.is_timestamp(kind):
        return "timestamptz" if kind.tz else "timestamp"
    return "interval" if pa.types.is_duration(kind) else TYPES.get(kind, "numeric")


def server_programs():
    """Debian keeps them off the PATH."""
    found = [
        shutil.which("initdb"),
        *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))[::-1],
    ]
    if not any(found):
        pytest.fail("PostgreSQL's initdb was not found. On Debian: apt-get install postgresql")
    return Path(next(filter(None, found))).parent


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


@pytest.fixture(scope="module")
def connection():
    programs, port, password = server_programs(), free_port(), secrets.token_hex(16)
    # PostgreSQL refuses to run as root, and no other user can enter pytest's own folders.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="cutwise-postgres-") as folder:

        def run(program, *arguments):
            command = [programs / program, "--pgdata=data", *arguments]
            subprocess.run(command, cwd=folder, user=user, check=True, timeout=120)

        Path(folder, "password").write_text(password)
        if user:
            shutil.chown(folder, user)
            shutil.chown(Path(folder, "password"), user)
        login = ["--username=cutwise", "--pwfile=password", "--auth=scram-sha-256"]
        run("initdb", *login, "--encoding=UTF8", "--no-locale", "--no-sync")
        options = f"-h 127.0.0.1 -p {port} -k '' -c fsync=off -c timezone={ZONE}"
        run("pg_ctl", "start", "--wait", "--log=log", f"--options={options}")
        try:
            address = f"host=127.0.0.1 port={port} dbname=postgres user=cutwise"
            with psycopg.connect(address, password=password, autocommit=True) as opened:
                yield opened
        finally:
            run("pg_ctl", "stop", "--mode=immediate")


class Postgres(suite.Engine):
    # A row must fit a page of 8 kB.
    widest_card = 900

    def __init__(self, connection):
        self.connection = connection

    def stored(self, table):
        return suite.in_microseconds(table)

    def __call__(self, fitted, table, **options):
        fields = [f"{suite.quoted(f.name)} {declared(f.type)}" for f in table.schema]
        with self.connection.transaction(force_rollback=True), self.connection.cursor() as cursor:
            cursor.execute(f"CREATE TABLE given ({', '.join(fields)})")
            with cursor.copy("COPY given FROM STDIN") as copy:
                for row in zip(*table.to_pydict().values(), strict=True):
                    copy.write_row(row)
            cursor.execute(to_sql(fitted, "public.given", "postgres", **options))
            return suite.as_columns([field.name for field in cursor.description], cursor.fetchall())


class TestPostgres(suite.ExportSuite, KindsSuite, ScoresSuite, JointSuite):
    @pytest.fixture
    def engine(self, connection):
        return Postgres(connection)

    @pytest.mark.parametrize(
        ("kind", "codes"),
        [("text COLLATE blind", [0, 3, 3]), ("letter", [0, 3, 3]), ("char(2)", [1, 3, 3])],
    )
    def test_levels_match_what_a_client_reads(self, connection, kind, codes):
        fitted = grouped({"x": ["a", "a ", "b", "c"]}, method=make("frequency", n_bins=2))
        with connection.transaction(force_rollback=True):
            blind = "provider = icu, locale = 'und-u-ks-level1', deterministic = false"
            connection.execute(f"CREATE COLLATION blind ({blind})")
            connection.execute("CREATE TYPE letter AS ENUM ('B', 'A', 'a')")
            connection.execute(f"CREATE TABLE given (x {kind})")
            connection.execute("INSERT INTO given VALUES ('a'), ('A'), ('B')")
            found = connection.execute(
                to_sql(without_twins(fitted), "given", "postgres")
            ).fetchall()
            twins = connection.execute(to_sql(fitted, "given", "postgres")).fetchall()
        assert [code for (code,) in found] == codes
        assert twins[-1] == (fitted.transform(pa.table({"x": ["b"]}))["x"][0].as_py(),)

    def test_as_many_memberships_as_are_allowed(self, engine):
        table = pa.table({f"x{at}": [float(value) for value in range(40)] for at in range(104)})
        suite.check(engine, make("mufcm", n_bins=16).fit(table), table[:2], exact=False)
