"""How the two forms are linked and equated."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import ipywidgets as w

from ..analysis.tables import Link
from ..analysis.two_forms import link
from ..core.errors import EquateError
from ..core.forms import Form
from ..core.linking.methods import METHODS
from ..core.scoring.table import ScoreTable
from ..readers.anchors import find_anchors
from ..readers.typed import split, typed_anchors
from .fields import Choice, Text, Tick, show, styled
from .questions import Questions

_ALWAYS = ("method", "anchor", "equating")


def _questions() -> Questions:
    pairings = {
        "id": "the items with the same id",
        "position": "all items, paired in their order",
        "list": "the items that I list",
    }
    places = {"internal": "internal: counts in the score", "external": "external: does not count"}
    tables = {"true-score": "true scores", "observed-score": "observed scores"}
    methods = {name: name.title() for name in METHODS}
    return Questions(
        method=Choice("Method", methods, default="haebara"),
        anchor=Choice("Anchor", places, default="internal"),
        equating=Choice("Equate", tables, default="true-score"),
        anchors=Choice("Common items", pairings, default="id"),
        listed=Text("List of anchors", "One a line. For two different ids, write NEW=OLD.", 4),
        exclude=Text("Anchors to leave out (optional)", "Ids, one a line.", 2),
        check_anchors=Tick("Link these anchors although they look wrongly paired"),
    )


class LinkInput(w.VBox):
    def __init__(self) -> None:
        self.questions = _questions()
        self.options: dict[str, Any] = {}
        """The answers that gave the last link, as the command would take them."""
        for field in self.questions.values():
            field.on_change(self._changed)
        self.start_again()
        settings = styled(w.GridBox(list(self.questions.values())), "settings")
        super().__init__([w.HTML("<h2>Settings</h2>"), settings])
        show(self, False)

    def start_from(self, options: Mapping[str, Any]) -> None:
        """Start from the command's options."""
        answers = dict(options)
        if (anchors := answers.get("anchors")) == ["position"]:
            answers["anchors"] = "position"
        elif anchors:
            answers |= {"anchors": "list", "listed": "\n".join(anchors)}
        if "exclude" in answers:
            answers["exclude"] = "\n".join(answers["exclude"])
        if not answers.pop("check_anchors", True):
            answers["check_anchors"] = True  # the tick says not to check
        self.questions.fill(answers)

    def start_again(self) -> None:
        """What was said of two files' anchors is never assumed of others."""
        for name, field in self.questions.items():
            if name not in _ALWAYS:
                field.withdraw()
            if name not in ("listed", "check_anchors"):
                field.offer()

    def _changed(self) -> None:
        show(self.questions["listed"], self.questions["anchors"].answer == "list")

    def leave_out(self, ids: Iterable[str]) -> None:
        field = self.questions["exclude"]
        field.fill("\n".join([*_lines(field.answer), *ids]))

    def link(self, new: Form, old: Form) -> Link:
        asked, ids = self.questions, {*new.items, *old.items}
        answers = asked.answers()
        words = {"id": [], "position": ["position"], "list": _lines(answers.get("listed"))}
        self.options = {name: answers[name] for name in _ALWAYS} | {
            "anchors": words[answers["anchors"]],
            "exclude": _lines(answers.get("exclude")),
            "check_anchors": "check_anchors" not in answers,
        }
        is_listed = answers["anchors"] == "list"
        with asked.about("listed" if is_listed else "anchors"):
            if is_listed and not self.options["anchors"]:
                raise EquateError("List the items that the two forms share.")
            anchors = typed_anchors(self.options["anchors"] or None, ids)
            find_anchors(new, old, anchors)
        with asked.about("exclude"):
            exclude = split(self.options["exclude"] or None, ids)
            find_anchors(new, old, anchors, exclude)
        with asked.about("method"):
            chosen = {name: self.options[name] for name in ("method", "check_anchors")}
            return link(new, to=old, anchors=anchors, exclude=exclude, **chosen)

    def table(self, found: Link) -> ScoreTable:
        is_observed = self.options["equating"] == "observed-score"
        equate = found.observed_score if is_observed else found.true_score
        return equate(anchor=self.options["anchor"])


def _lines(text: str | None) -> list[str]:
    return [line.strip() for line in (text or "").splitlines() if line.strip()]
