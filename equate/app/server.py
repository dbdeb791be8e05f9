"""Voilà with the app's two pages, behind a token."""

from __future__ import annotations

import json
import logging
import secrets
import sys
import threading
import webbrowser
from pathlib import Path
from typing import Any

from nbformat import NotebookNode
from nbformat.v4 import new_code_cell
from tornado.ioloop import IOLoop
from tornado.web import RequestHandler
from traitlets.config import Config
from voila.app import Voila  # type: ignore[import-untyped]

from ..readers.tables import MAX_FILE_BYTES
from .kernels import KERNEL_SETTINGS, TabKernels, ThisPython

_EXPLORERS, _FORMS = "/", "/forms"
_SETTINGS = {
    "allow_remote_access": False,  # refuses a request that names any other host
    "websocket_max_message_size": MAX_FILE_BYTES,
    "ws_ping_interval": 0,  # no proxy needs keeping awake, and a late answer would end the tab
    # The pages load nothing from anywhere else, and can send nothing there.
    "headers": {
        "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
        "frame-ancestors 'none'"
    },
}


class _NoToken(RequestHandler):
    """Stands in for Jupyter's login page, which asks for a password that does not exist."""

    def get(self) -> None:
        self.set_status(403)
        self.set_header("Content-Type", "text/plain; charset=utf-8")
        self.write(
            "Open the whole address that 'equate app' printed in its terminal. "
            "It ends in a token, which is new each time that the app starts."
        )


class Server(Voila):
    def __init__(self, opening: dict[str, Any] | None, **settings: Any) -> None:
        self.opening = opening
        pages = {
            "prelaunch_hook": self._prepare,
            "multi_kernel_manager_class": TabKernels,
            "kernel_spec_manager_class": ThisPython,
            "allow_template_override": "NO",
            "allow_theme_override": "NO",
            "show_tracebacks": True,
            "file_allowlist": [],  # Voilà would serve these files without the token
        }
        super().__init__(
            config=Config(VoilaConfiguration=pages, MappingKernelManager=KERNEL_SETTINGS),
            config_file_paths=[],  # a voila.json could change the address or drop the token
            token=secrets.token_hex(24),  # other users of this computer can reach 127.0.0.1
            port_retries=0,
            log_level=logging.ERROR,
            tornado_settings=_SETTINGS,
            **settings,
        )

    def setup_template_dirs(self) -> None:
        super().setup_template_dirs()
        self.template_paths.insert(0, str(Path(__file__).with_name("template")))

    def init_handlers(self) -> list[Any]:
        *services, (_, page, arguments) = super().init_handlers()
        pages = [(_EXPLORERS, page, arguments), (_FORMS, page, arguments)]
        return [("/login", _NoToken), *services, *pages]

    def _prepare(self, handler: RequestHandler, notebook: NotebookNode, cwd: str) -> None:
        """Make the notebook that a new tab runs."""
        handler.xsrf_token  # noqa: B018 (sets the cookie with which the tab ends its kernel)
        is_forms = handler.request.path == _FORMS
        notebook.metadata.title = "Link your own forms" if is_forms else "The explorers"
        if is_forms:
            code = (
                "import json\nfrom equate.app.page import FormsPage\n"
                f"FormsPage(json.loads({json.dumps(self.opening)!r}))"
            )
            notebook.cells = [new_code_cell(code)]

    def _address(self, page: str) -> str:
        return f"http://{self.ip}:{self.port}{page}?token={self.token}"

    def listen(self) -> None:
        IOLoop.current().add_callback(self._announce)  # it runs once the port is open
        super().listen()

    def _announce(self) -> None:
        lines = [f"Your own forms: {self._address(_FORMS)}"]
        if self.opening is None:
            lines.insert(0, f"The explorers:  {self._address(_EXPLORERS)}")
        print(*lines, "Press Ctrl-C to stop the app.", sep="\n", file=sys.stderr, flush=True)

    def launch_browser(self) -> None:
        """Other users can read a browser's arguments, so the token goes in a private file."""
        address = self._address(_EXPLORERS if self.opening is None else _FORMS)
        file = Path(self.connection_dir, "open.html")  # that folder is removed with the server
        file.write_text(
            f'<!DOCTYPE html><meta http-equiv="refresh" content="0;url={address}">'
            f'<title>equate</title><a href="{address}">Open the app</a>',
            encoding="utf-8",
        )
        threading.Thread(target=webbrowser.open, args=[file.as_uri()], daemon=True).start()
