"""The editor in a notebook. Only `cutwise.editor` imports this, since it needs anywidget."""

from typing import Any

import anywidget
import traitlets

from cutwise._editor.assets import assets
from cutwise._editor.session import Session


class Editor(anywidget.AnyWidget):
    """What `cutwise.editor` returns. Observe ``revision`` to learn of each edit."""

    _esm = assets()["widget.js"]
    _css = assets()["editor.css"]
    # A widget has one module, which cannot import by address. So it gets the others as text.
    _modules = traitlets.Dict().tag(sync=True)
    revision = traitlets.Int(0).tag(sync=True)

    def __init__(self, session: Session) -> None:
        super().__init__(_modules={n: text for n, text in assets().items() if n.endswith(".js")})
        self._session = session
        self.on_msg(self._answer)

    @property
    def result(self) -> Any:
        """The edited copy, whose ``edits_`` lists the edits."""
        return self._session.result

    @property
    def code(self) -> str:
        """Python that makes ``edited`` from ``fitted``, and equals `result`."""
        return self._session.code

    def _answer(self, widget: Any, content: Any, buffers: Any) -> None:
        if not isinstance(content, dict):
            return
        # A view waits for each reply, so it must get one whatever happens.
        reply: dict[str, Any] = {"error": "The editor failed. The kernel's log has the cause."}
        try:
            reply = self._session.handle(content.get("request"))
        finally:
            self.send({"id": content.get("id"), "reply": reply})
        self.revision = self._session.revision

    def __repr__(self) -> str:
        return f"Editor({type(self.result).__name__}, {len(self.result.edits_)} edits)"
