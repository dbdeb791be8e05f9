"""The explorers on the user's own forms, each made when it is first opened."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import ipywidgets as w

from .. import widgets
from ..core.link import Link
from .fields import paragraph, row, show
from .wording import failure

_INTRODUCTION = (
    "Try other settings on these forms. Nothing that you change here reaches the results above "
    "or the downloads."
)


def _explorers(link: Link, anchor: str) -> dict[str, Callable[[], w.Widget]]:
    new, old = link.forms
    settings: dict[str, Any] = link.settings | {"to": old, "check_anchors": False}
    return {
        "Anchors": partial(widgets.explore_anchors, new, anchor=anchor, **settings),
        "Link": partial(widgets.explore_link, new, **settings),
        "Standard error": partial(widgets.explore_error, new, anchor=anchor, **settings),
        "New items": partial(widgets.explore_item, new),
        "Old items": partial(widgets.explore_item, old),
    }


class Exploring(w.VBox):
    """``buttons`` open the explorers, and ``opened`` holds those that were made."""

    def __init__(self, link: Link, anchor: str) -> None:
        self._makers = _explorers(link, anchor)
        self.buttons = {name: w.Button(description=name) for name in self._makers}
        self.opened: dict[str, w.Widget] = {}
        for button in self.buttons.values():
            button.on_click(self._open)
        self._waiting = w.HTML()
        heading = w.HTML(f"<h2>Explore</h2>{paragraph(_INTRODUCTION)}")
        super().__init__([heading, row(*self.buttons.values()), self._waiting])

    def _open(self, clicked: w.Button) -> None:
        chosen = clicked.description
        for name, button in self.buttons.items():
            button.button_style = "primary" if name == chosen else ""
        for name, explorer in self.opened.items():
            show(explorer, name == chosen)
        if chosen in self.opened:
            return
        self._waiting.value = paragraph("Opening…", "status", "status")
        try:
            self.opened[chosen] = self._makers[chosen]()
        except Exception as error:
            self.opened[chosen] = w.HTML(paragraph(failure(error), "refusal", "alert"))
        self._waiting.value = ""
        self.children += (self.opened[chosen],)
