"""The guards of the server, and that it loses no edit. Each test starts its own."""

import json
import signal
import subprocess
import sys
import threading
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

import pytest

import cutwise
from cutwise._editor.rows import Given
from cutwise._editor.server import MAX_REQUEST_BYTES, EditorServer
from cutwise._editor.session import Session
from support.editing import FEATURES, applications, run
from support.shell import batch_rows, shell

__all__ = ["batch_rows", "shell"]

ROWS = applications(600)
REMOVAL = {
    "type": "edit",
    "revision": 0,
    "focus": {"columns": ["age"]},
    "gesture": {"action": "remove", "cut": 0},
}


def call(url, name="requests", body=REMOVAL, **changed):
    """A header that is None is left out."""
    address = urlsplit(url)
    data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
    headers = {"Host": address.netloc}
    if data is not None:
        headers |= {"Origin": f"http://{address.netloc}", "Content-Type": "application/json"}
        headers |= {"Content-Length": len(data)}
    connection = HTTPConnection(address.netloc, timeout=30)
    try:
        method = "GET" if data is None else "POST"
        connection.putrequest(method, address.path + name, skip_host=True)
        for key, value in (headers | changed).items():
            if value is not None:
                connection.putheader(key, value)
        connection.endheaders(data)
        response = connection.getresponse()
        return response.status, response.read().decode(), response.headers
    finally:
        connection.close()


@pytest.fixture
def server():
    X, y, saved = ROWS[["age", "income"]], ROWS.bad, []
    session = Session(cutwise.EqualFrequencyDiscretizer(3).fit(X, y), Given(X, y))
    with EditorServer(session, saved.append, "new.json") as started:
        started.saved = saved
        thread = threading.Thread(target=started.serve_until_finished)
        thread.start()
        yield started
        started.finished.set()
        thread.join()


def test_an_edit_is_saved_before_its_reply(server):
    status, text, _ = call(server.url)
    assert (status, json.loads(text)["saved"]) == (200, "new.json")
    assert server.saved[-1].edits_[0].name == "remove_cut"
    assert server.server_address[0] == "127.0.0.1"


@pytest.mark.parametrize(
    ("changed", "status"),
    [
        ({"Host": "example.invalid"}, 403),
        ({"Host": "example.invalid", "Origin": "http://example.invalid"}, 403),
        ({"Host": None}, 403),
        ({"Origin": "http://example.invalid"}, 403),
        ({"Origin": "http://127.0.0.1"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": None}, 403),
        ({"Content-Type": "text/plain"}, 415),
        ({"Content-Length": MAX_REQUEST_BYTES + 1}, 413),
        ({"Content-Length": "9" * 5000}, 413),
        ({"Content-Length": -1}, 411),
        ({"Content-Length": None}, 411),
        ({"body": b"{"}, 400),
        ({"body": b"[" * 60_000}, 400),
        ({"name": "editor.js"}, 404),
    ],
)
def test_a_request_is_refused(server, changed, status):
    assert call(server.url, **changed)[0] == status
    assert server.session.revision == 0


@pytest.mark.parametrize("body", [None, REMOVAL])
def test_everything_needs_the_token(server, body):
    name = "" if body is None else "requests"
    for token in ("", server.token[:-1], server.token + "x", "%C3%A9"):
        assert call(server.url.replace(server.token, token), name, body)[0] == 403
    assert call(server.url, name, body)[0] == 200


def test_only_the_front_end_is_served(server):
    for name in ("../server.py", "..%2Fserver.py", "/page.html", "static/page.html"):
        assert call(server.url, name, None)[0] == 404
    assert "default-src 'none'" in call(server.url, "", None)[2]["Content-Security-Policy"]


@pytest.mark.parametrize("body", [[], 3, {}, {"type": "edit"}, {"type": "view", "focus": 1}])
def test_json_of_another_shape_gets_an_error(server, body):
    assert "must be" in json.loads(call(server.url, body=body)[1])["error"]


def test_an_edit_that_could_not_be_saved_is_saved_later(server):
    def refuse(fitted):
        raise OSError("the disk is full")

    server._save = refuse
    assert "disk is full" in json.loads(call(server.url)[1])["unsaved"]
    assert "finished" not in json.loads(call(server.url, body={"type": "finish"})[1])
    server._save = server.saved.append
    assert json.loads(call(server.url, body={"type": "finish"})[1])["finished"]
    assert len(server.saved[-1].edits_) == 1


@pytest.fixture
def card(shell):
    ROWS[[*FEATURES, "bad"]].to_csv("rows.csv", index=False)
    shell.run("scorecard rows.csv -t bad -o card.json")
    return cutwise.load("card.json")


def test_the_command_overwrites_nothing(shell, card):
    Path("link.json").symlink_to("card.json")
    for output in ("card.json", "rows.csv", "link.json"):
        assert "also an input" in shell.refuse(f"edit card.json rows.csv --replace -o {output}")
    Path("earlier.json").write_text("{}")
    assert "--replace" in shell.refuse("edit card.json rows.csv -o earlier.json")
    assert "must be a file" in shell.refuse("edit card.json rows.csv -o -")
    ROWS[FEATURES].to_csv("bare.csv", index=False)
    assert "--target" in shell.refuse("edit card.json bare.csv -o new.json")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fitting", "roles"),
    [
        ("model rows.csv -t claims --exposure years", ["claims", "years"]),
        ("model rows.csv --time days --event bad", ["days", "bad"]),
        ("fit rows.csv -m logrank --kinds all --time days --event bad", ["days", "bad"]),
        ("fit rows.csv -m frequency --kinds all", []),
        ("scorecard rows.csv -t grade --pos-label 1 --pos-label 2 -w years", ["grade", "years"]),
    ],
)
def test_the_command_reads_the_rows_as_the_fit_did(shell, batch_rows, monkeypatch, fitting, roles):
    def serve(server):
        assert server.answer({"type": "view"})["state"]["warnings"] == []
        assert "error" not in server.answer(REMOVAL)

    monkeypatch.setattr(EditorServer, "serve_until_finished", serve)
    batch_rows(250)
    ROWS[FEATURES + roles].to_csv("rows.csv", index=False)
    shell.run(f"{fitting} -o old.json")
    code = shell.run("edit old.json rows.csv --held-out rows.csv -o new.json --no-browser").stdout
    repeated = run(code, cutwise.load("old.json"), X=ROWS)
    assert cutwise.load("new.json").edits_ == repeated.edits_ != ()
    assert str(cutwise.load("new.json").table()) == str(repeated.table())


@pytest.mark.slow
@pytest.mark.skipif(sys.platform == "win32", reason="it sends a signal")
def test_ctrl_c_loses_no_edit(card):
    before = Path("card.json").read_bytes()
    line = "-m cutwise edit card.json rows.csv --held-out rows.csv -o new.json --no-browser"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, *line.split()], **pipes) as command:
        try:
            url = next(text for text in command.stderr if "http://" in text).split()[-1]
            assert call(url)[0] == 200
        finally:
            command.send_signal(signal.SIGINT)
        code, _ = command.communicate(timeout=30)
    assert (command.returncode, Path("card.json").read_bytes()) == (0, before)
    edited = cutwise.load("new.json")
    assert len(edited.edits_) == 1
    assert (edited.points(ROWS) == run(code, card, X=ROWS).points(ROWS)).all()
