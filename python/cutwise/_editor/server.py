"""The editor in a browser: a server for one user on this machine, which saves after every edit."""

import json
import secrets
import socketserver
import sys
import threading
from collections.abc import Callable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from cutwise._editor.assets import assets
from cutwise._editor.scores import Json
from cutwise._editor.session import Session

MAX_REQUEST_BYTES = 2**16
_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
        "img-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
    ),
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


class EditorServer(ThreadingHTTPServer):
    """No request names a path: the files are known by heart, and ``save`` knows where to write."""

    # On Windows, that would let another program take over the port.
    allow_reuse_address = sys.platform != "win32"

    def __init__(
        self, session: Session, save: Callable[[Any], None], destination: str, port: int = 0
    ) -> None:
        """``destination`` is what the page calls the place to which ``save`` writes."""
        self.session, self._save, self._destination = session, save, destination
        self.token = secrets.token_urlsafe(32)
        self.finished = threading.Event()
        self._lock = threading.Lock()
        self._saved_revision: int | None = None
        super().__init__(("127.0.0.1", port), _Handler)
        self.hosts = [f"{host}:{self.server_port}" for host in ("127.0.0.1", "localhost")]
        self.url = f"http://{self.hosts[0]}/{self.token}/"

    def server_bind(self) -> None:
        # The base class would ask the network for this machine's name.
        socketserver.TCPServer.server_bind(self)
        self.server_port = self.server_address[1]

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A tab that is closed before its reply is no fault."""
        if not isinstance(sys.exception(), ConnectionError | TimeoutError):
            super().handle_error(request, client_address)

    def answer(self, message: Any) -> Json:
        """An edit is on the disk before its reply is sent."""
        with self._lock:
            if self.finished.is_set():
                return {"error": "The editor has stopped."}
            is_last = message == {"type": "finish"}
            reply = {} if is_last else self.session.handle(message)
            try:
                self.save()
            except (OSError, ValueError) as error:
                return reply | {"unsaved": f"Not saved: {error}"}
            return reply | {"saved": self._destination, "finished": is_last}

    def save(self) -> None:
        if self._saved_revision != self.session.revision:
            self._save(self.session.result)
            self._saved_revision = self.session.revision

    def serve_until_finished(self) -> None:
        """However it ends, an edit that is under way is completed and saved."""
        thread = threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)
        thread.start()
        try:
            # Windows does not interrupt a wait without an end.
            while not self.finished.wait(0.5):
                pass
        finally:
            self.finished.set()
            self.shutdown()
            with self._lock:
                self.save()


class _Handler(BaseHTTPRequestHandler):
    server: EditorServer
    # A client that sends nothing must not keep a thread for ever.
    timeout = 30

    def do_GET(self) -> None:
        if (name := self._admitted(needs_origin=False)) is None:
            return
        name = name or "page.html"
        if name not in assets():
            return self._refuse(HTTPStatus.NOT_FOUND)
        self._send(HTTPStatus.OK, _TYPES[name.rpartition(".")[2]], assets()[name])

    def do_POST(self) -> None:
        if (name := self._admitted(needs_origin=True)) is None:
            return
        length = self.headers.get("Content-Length", "")
        if name != "requests":
            return self._refuse(HTTPStatus.NOT_FOUND)
        if self.headers.get_content_type() != "application/json":
            return self._refuse(HTTPStatus.UNSUPPORTED_MEDIA_TYPE)
        if not (length.isascii() and length.isdigit()):
            return self._refuse(HTTPStatus.LENGTH_REQUIRED)
        if len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            return self._refuse(HTTPStatus.REQUEST_ENTITY_TOO_LARGE)
        try:
            message = json.loads(self.rfile.read(int(length)))
        except (ValueError, RecursionError):
            return self._refuse(HTTPStatus.BAD_REQUEST)
        try:
            reply = self.server.answer(message)
        except Exception:
            self._refuse(HTTPStatus.INTERNAL_SERVER_ERROR)
            raise
        try:
            self._send(HTTPStatus.OK, "application/json", json.dumps(reply, allow_nan=False))
        finally:
            if reply.get("finished"):
                self.server.finished.set()

    def _admitted(self, *, needs_origin: bool) -> str | None:
        """What follows the token in the path, or None once the request has been refused.

        The host keeps out a site whose name was pointed at this machine, the origin any other
        site, and the token the other users of this machine.
        """
        hosts, origins = self.headers.get_all("Host", []), self.headers.get_all("Origin", [])
        is_ours = len(hosts) == 1 and hosts[0] in self.server.hosts
        if is_ours and (origins or needs_origin):
            is_ours = origins == [f"http://{hosts[0]}"]
        token, slash, name = self.path.removeprefix("/").partition("/")
        if is_ours and slash and secrets.compare_digest(token.encode(), self.server.token.encode()):
            return name
        self._refuse(HTTPStatus.FORBIDDEN)
        return None

    def _refuse(self, status: HTTPStatus) -> None:
        self._send(status, "text/plain", f"{status.phrase}\n")

    def _send(self, status: HTTPStatus, media_type: str, text: str) -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{media_type}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        for header in _HEADERS.items():
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A log would print the token, and a line for every move of the mouse."""
