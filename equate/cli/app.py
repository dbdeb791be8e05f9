"""The ``app`` command."""

from __future__ import annotations

import os
from argparse import Namespace
from typing import Any

import equate as eq

from ..app.launch import serve
from ..core.errors import EquateError, one_of
from ..course import course_folder, serve_explorers
from ..readers.banks import SIGNS
from .inputs import given, pair_from, reading_from, refuse_ignored
from .parser import READING, SIDES

_LINKING = ("method", "anchor", "anchors", "exclude")


def serve_app(options: Namespace) -> None:
    if options.new is not None or options.old is not None:
        explorers = course_folder() / "explorers.ipynb"
        serve(explorers, options.port, browser=options.browser, opening=opening_from(options))
        return
    reading = [f"{prefix}{name}" for name in READING for prefix in ("", "new_", "old_")]
    refuse_ignored(options, [*reading, "known_abilities", *_LINKING, "observed"], "without forms")
    if not options.check_anchors:
        raise EquateError("--no-check-anchors would be ignored without forms.")
    serve_explorers(options.port, browser=options.browser)


def opening_from(options: Namespace) -> dict[str, Any]:
    """The answers that the page starts with. A mistake is refused here, as by any command."""
    if options.new is None or options.old is None:
        raise EquateError("Give both forms, as NEW --to OLD, or neither.")
    eq.link(**pair_from(options), **given(options, "method"))
    link = given(options, *_LINKING, "check_anchors")
    if "anchor" in link:
        one_of("--anchor", link["anchor"], ("internal", "external"))
    if options.observed:
        link["equating"] = "observed-score"
    return {side: _form(options, side) for side in SIDES} | {"link": link}


def _form(options: Namespace, side: str) -> dict[str, Any]:
    answers = {"file": getattr(options, side), **reading_from(options, side)}
    for name in ("file", "covariance", "steps"):  # a kernel starts in another folder
        if name in answers and not (name == "steps" and answers[name] in SIGNS):
            answers[name] = os.path.abspath(os.path.expanduser(answers[name]))
    return answers | (given(options, "known_abilities") if "n" in answers else {})
