"""The page on which a user links two files. Every number on it is the library's."""

from __future__ import annotations

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import ipywidgets as w

from ..core.errors import EquateError
from ..core.scoring.table import ScoreTable
from .downloads import Inputs
from .fields import discard, paragraph, show, styled
from .form_input import FormInput
from .link_input import LinkInput
from .questions import Refused
from .results import Results
from .wording import failure

_INTRODUCTION = (
    "Choose the item parameters of two forms that share some items, the anchors. Each file may be "
    "a table (CSV or Excel), a saved form, or the output of flexMIRT, mirt, BILOG-MG, PARSCALE or "
    "Winsteps. The files stay on this computer, and are forgotten when you close or reload "
    "this tab."
)
_NO_KEY = "There is no table until the key is given above."
_EXAMPLE = "A table has a row for each item, under headings such as: item, a, b, c."


class FormsPage(w.VBox):
    """A change withdraws the results at once, and ``update`` follows at a pause in the typing.

    Parameters
    ----------
    opening
        The command's options under ``"new"``, ``"old"`` and ``"link"``.
    """

    def __init__(self, opening: Mapping[str, Mapping[str, Any]] | None = None) -> None:
        self.new, self.old, self.settings = FormInput("new"), FormInput("old"), LinkInput()
        self.results: Results | None = None
        self.status = w.HTML()
        self._place = styled(w.VBox(), "results")
        self._timer: asyncio.TimerHandle | None = None
        heading = f"<h1>Link your own forms</h1>{paragraph(_INTRODUCTION)}{paragraph(_EXAMPLE)}"
        forms = styled(w.GridBox([self.new, self.old]), "columns")
        inputs = styled(w.VBox([forms, self.settings]), "inputs")
        super().__init__([w.HTML(heading), inputs, self.status, self._place])
        for look in ("equate-page", "tex2jax_ignore", "mathjax_ignore"):
            self.add_class(look)

        if opening:
            for side, part in (("new", self.new), ("old", self.old)):
                with suppress(Refused):
                    part.start_from(opening[side])
            self.settings.start_from(opening["link"])
        for part in (self.new, self.old):
            part.questions["file"].on_change(self.settings.start_again)
        for group in (self.new, self.old, self.settings):
            for field in group.questions.values():
                field.on_change(partial(self._changed, field.pause))
        self.update()

    def _say(self, text: str) -> None:
        self.status.value = paragraph(text, "status", "status")

    def _withdraw_results(self) -> None:
        self._place.children = ()
        self.settings.questions.clear_refusals()
        if self.results is not None:
            discard(self.results)
            self.results = None

    def _changed(self, pause: float) -> None:
        self._withdraw_results()
        self._say("Working…")
        if self._timer:
            self._timer.cancel()
        with suppress(RuntimeError):  # outside a kernel there is no loop, and the caller updates
            self._timer = asyncio.get_running_loop().call_later(pause, self.update)

    def update(self) -> None:
        """Read the files and link them, as far as the answers allow."""
        self._withdraw_results()
        try:
            self._link()
        except Refused:
            self._say("There is no link yet. See the marked field above.")
        except Exception as error:
            self._withdraw_results()
            self._say(failure(error))

    def _link(self) -> None:
        new, old = self.new.read(), self.old.read()
        if new is None or old is None:
            if any(f.refusal for part in (self.new, self.old) for f in part.questions.values()):
                raise Refused
            self._say("")
            return
        if new.name == old.name:
            new, old = (
                replace(new, name=f"{new.name} (new)"),
                replace(old, name=f"{old.name} (old)"),
            )
        show(self.settings, True)
        link = self.settings.link(new, old)
        table: ScoreTable | str
        try:
            table = self.settings.table(link)
        except EquateError as error:  # the link is still worth showing
            is_keyless = any(part.questions["key"].refusal for part in (self.new, self.old))
            table = _NO_KEY if is_keyless else failure(error)
        inputs = Inputs(self.new.options, self.old.options, self.settings.options)
        self.results = Results(link, table, inputs, self.settings.leave_out)
        self._place.children = (self.results,)
        self._say("")
        self.results.draw()
