"""Check that the app can start, and start it."""

from __future__ import annotations

import importlib.util
import os
import socket
from pathlib import Path
from typing import Any

from ..core.errors import EquateError

LOOPBACK = "127.0.0.1"


def serve(
    explorers: Path, port: int, *, browser: bool, opening: dict[str, Any] | None = None
) -> None:
    """Serve the notebook of explorers and the page for a user's own forms, until interrupted.

    The addresses, which hold a token, go to standard error. ``browser`` also opens the first.
    ``opening`` holds the answers that the page of forms starts with, and makes that page the first.
    """
    if importlib.util.find_spec("voila") is None:
        raise EquateError("The app needs Voilà, which comes with equate's course extra.")
    if not isinstance(port, int) or not 1 <= port <= 65535:
        raise EquateError(f"port must be a whole number from 1 to 65535, not {port!r}.")
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise EquateError(f"Cannot serve on port {port}: {cause}. Choose another port.") from None
    from .server import Server

    server = Server(opening, ip=LOOPBACK, port=port, open_browser=browser)
    server.initialize([str(explorers)])
    server.start()
