"""Drift among several forms, one pair of them at a time."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from ...core.errors import listing
from ...core.link import Link
from ...core.results import Columns, Result, Summary
from .excluded import misfits_in_words

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, eq=False, repr=False)
class Drifts(Result):
    """The result of :func:`drift` for several forms. ``each`` has that of each pair."""

    each: tuple[Any, ...]
    settings: dict[str, Any]

    exported = ("flagged", "undecided", "settings")

    @property
    def links(self) -> tuple[Link, ...]:
        """Each pair's link, without any anchors that were removed."""
        return tuple(found.link for found in self.each)

    @property
    def flagged(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(id for found in self.each for id in found.flagged))

    @property
    def undecided(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(id for found in self.each for id in found.undecided))

    def columns(self) -> Columns:
        columns: dict[str, list[Any]] = {"new": [], "old": []}
        for found in self.each:
            for name, form in zip(("new", "old"), found.link.forms, strict=True):
                columns[name] += [form.name] * len(found.anchor)
            for name, column in found.columns().items():
                columns.setdefault(name, []).extend(np.asarray(column).tolist())
        return columns

    def summary(self) -> Summary:
        facts = {"pairs of forms": str(len(self.each))}
        if any(found.tested for found in self.each):
            facts["level"] = f"{self.settings['alpha']:g}, divided equally among the pairs"
        if "level" in facts or self.settings["max_misfit"] is not None:
            facts["flagged"] = listing(self.flagged, 50) or "none"
        if self.undecided:
            facts["undecided"] = listing(self.undecided, 50)
        for found in self.each:
            if found.excluded:
                pair = " and ".join(form.name for form in found.link.forms)
                facts[f"excluded between {pair}"] = misfits_in_words(found.excluded)
        shown = {"new", "old"}.union(*(found.summary().table for found in self.each))
        table = {name: column for name, column in self.columns().items() if name in shown}
        notes = dict.fromkeys(note for found in self.each for note in found.notes)
        return Summary("Drift among the linked forms", facts, table, list(notes))

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw each pair's misfits, with the flagged anchors named."""
        from ...plots.several import plot_drifts

        return plot_drifts(self, ax)
