"""The anchor explorer."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import ipywidgets as w
import numpy as np
from matplotlib.axes import Axes

from ..analysis.tables import Link
from ..analysis.two_forms import link
from ..core.arrays import Array
from ..core.errors import EquateError, one_of
from ..core.forms import Form
from ..core.results import rounded
from ..core.scoring.table import ScoreTable
from ..plots import style
from ..plots.forms import abilities_of
from ..teaching import estimated_pair, with_drift
from .canvas import draw_band, label, steady_limit
from .controls import Slider, choice, grid, row
from .explorer import Explorer
from .forms import (
    anchor_places,
    constants_text,
    given_pair,
    method_options,
    require_estimated,
    short,
    under_method,
)

_TABLE_COLUMNS = 11


class AnchorExplorer(Explorer):
    """``switches`` holds a button for each anchor, and ``table`` the present conversion table."""

    title = "Anchor explorer"

    def __init__(
        self, new: Form, old: Form, anchor: str, formula: float | None, **opening: Any
    ) -> None:
        self.first = first = link(new, to=old, **opening)
        one_of("anchor", anchor, ("internal", "external"))
        self.new, self.old, self.pairs, self.formula = new, old, first.common, formula
        self._start = lru_cache(maxsize=1)(lambda *how: self._link(new, first.excluded, *how))
        self.ids = [id for id in new.items if id in self.pairs]
        # One layout and one style for all, or each button would be three widgets.
        look = {"layout": w.Layout(width="auto"), "style": w.ToggleButton().style}
        self.switches = {
            id: w.ToggleButton(
                id not in first.excluded, description=short(id, 21), tooltip=id, **look
            )
            for id in self.ids
        }
        sd = first.matched.populations[0].sd
        controls = {
            "drift": Slider("Drift", 0, -2 * sd, 2 * sd, sd),
            "item": choice("Drifting", self.ids),
            "method": choice("Method", method_options(first), value=first.method),
            "anchor": choice("Anchor", sorted({anchor, *anchor_places(first)}), value=anchor),
        }
        buttons = row([w.Label("In the link:"), *self.switches.values()], max_height="96px")
        switches = {f"use {id}": switch for id, switch in self.switches.items()}
        super().__init__(controls | switches, [grid(controls.values()), buttons])

    def forget(self) -> None:
        self._limits = (0.0, 0.0)

    def _link(
        self, new: Form, exclude: Any, method: str, anchor: str
    ) -> tuple[Link, ScoreTable | None]:
        pairing = {"anchors": self.pairs, "exclude": exclude, "check_anchors": False}
        found = link(new, to=self.old, **under_method(self.first, method), **pairing)
        try:
            return found, found.true_score(anchor=anchor, formula=self.formula)
        except EquateError as error:  # the constants are still worth showing
            self._why_no_table = str(error)
            return found, None

    @property
    def _drifting(self) -> str | None:
        return self.controls["item"].value if self.controls["drift"].exact else None

    def compute(self) -> Link:
        self.table = None
        for switch in self.switches.values():
            switch.icon = "check" if switch.value else "times"
            switch.button_style = "info" if switch.value else ""
        off = [id for id, switch in self.switches.items() if not switch.value]
        if len(off) == len(self.ids):
            raise EquateError("A link needs at least one anchor. Switch one on.")
        how = self.controls["method"].value, self.controls["anchor"].value
        id, drift = self._drifting, self.controls["drift"].exact
        new = self.new if id is None else with_drift(self.new, id, drift)
        found, self.table = self._link(new, off, *how)
        self.start, self.start_table = self._start(*how)
        self._misfit, self._in_scores = found.misfit, bool(self.table and self.start_table)
        band = 3 * np.median(np.nan_to_num(self.start_table.se)) if self.start_table else 0
        moved = np.abs(self._change(found)[1]).max()
        needed = max(0.05, *self._misfit.values()), max(0.4, band, moved)
        self._limits = tuple(map(steady_limit, self._limits, needed))  # type: ignore[assignment]
        return found

    def _change(self, found: Link) -> tuple[Array, Array]:
        """How far equated scores have moved from the start, or abilities where there are none."""
        if self.table and self.start_table:
            return self.table.score, self.table.equated - self.start_table.equated
        theta = abilities_of(self.start.new, self.start.old)
        now, before = (one.slope * theta + one.intercept for one in (found, self.start))
        return theta, now - before

    def describe(self) -> str:
        now, id = self._result, self._drifting
        numbers = (
            f"With {len(now.anchors)} of {len(self.ids)} anchors, {constants_text(now)}. "
            f"At the start, {constants_text(self.start)}."
        )
        if not self._in_scores:
            return f"{numbers} There is no conversion table. {self._why_no_table}"
        if id is None or id in now.anchors or self.controls["anchor"].value == "external":
            return numbers
        advice = " Make the anchor external to leave it out."
        return (
            f"{numbers} {short(id, 21)} is out of the link but still counts in the score, so its "
            "drift still moves the table."
        ) + (advice if "external" in self.controls["anchor"].options else "")

    def notes(self) -> list[str]:
        worst = max(self._misfit, key=lambda id: self._misfit[id])
        notes = [f"{worst} fits worst. A cross is an anchor that is switched off."]
        if self.controls["anchor"].value == "internal":
            notes.append(
                "An internal anchor counts in the score, whether or not it is in the link."
            )
        else:
            notes.append("An external anchor does not count in the score.")
        if self.start_table and np.isnan(self.start_table.se).all():
            notes.append("A band of standard errors needs the covariances of both forms.")
        return notes

    def details(self) -> str:
        if not (self.table and self.start_table):
            return ""
        shown = slice(None, None, -(-len(self.table.score) // _TABLE_COLUMNS))
        rows = {
            "Score": (self.table.score, 0),
            "Equated, at the start": (self.start_table.equated, 2),
            "Equated, now": (self.table.equated, 2),
        }
        body = "".join(
            f'<tr><th style="text-align:left">{name}</th>'
            + "".join(f'<td width="54">{rounded(x, digits)}</td>' for x in values[shown].tolist())
            + "</tr>"
            for name, (values, digits) in rows.items()
        )
        table = f'<table style="text-align:right;font-size:13px;white-space:nowrap">{body}</table>'
        return f'<div style="overflow-x:auto;margin-top:6px">{table}</div>'

    def scene(self) -> Hashable:
        return self._limits, self.start, self._in_scores

    def draw_stage(self, axes: Sequence[Axes]) -> None:
        (misfit, change), (top, reach) = axes, self._limits
        misfit.set(xlim=(-0.7, len(self.ids) - 0.3), ylim=(0, top))
        style.item_ticks(misfit, [short(id, 9) for id in self.ids])
        style.finish(misfit, "Anchor", "Misfit in probability", "How well each anchor fits")
        misfit.tick_params(axis="x", labelsize=style.TEXT - 3)
        change.set(xlim=self._change(self._result)[0][[0, -1]], ylim=(-reach, reach))
        change.axhline(0, color=style.GUIDE, lw=1)
        if not (self.table and (table := self.start_table)):
            label(change, "Ability θ on the new scale", "Change on the old scale", "The link")
            return
        if not np.isnan(table.se).all():
            draw_band(change, table.score, 0, table.se, style.GUIDE, "two standard errors")
        label(
            change, "Score on the new form", "Change in the equated score", "The conversion table"
        )

    def draw_moving(self, axes: Sequence[Axes]) -> None:
        misfit, change = axes
        heights = np.array([self._misfit.get(id, np.nan) for id in self.ids])
        colours = [style.FLAGGED if id == self._drifting else style.OLD for id in self.ids]
        places, width = np.arange(len(self.ids)), np.clip(200 / len(self.ids), 0.8, 24)
        misfit.vlines(places, 0, np.nan_to_num(heights), colors=colours, lw=width)
        off = places[np.isnan(heights)]
        misfit.plot(off, np.full(len(off), 0.03 * self._limits[0]), "x", color=style.GUIDE, mew=2)
        change.plot(*self._change(self._result), color=style.EQUATED, lw=style.LINE, label="now")


def explore_anchors(
    new: Form | None = None,
    *,
    to: Form | None = None,
    method: str = "haebara",
    anchor: str = "internal",
    anchors: Any = None,
    exclude: Any = None,
    check_anchors: bool = True,
    formula: float | None = None,
    **settings: Any,
) -> AnchorExplorer:
    """Switch anchors off or make one drift, and watch the constants and the conversion table.

    A positive drift makes the anchor harder in the new form, by so much on that form's scale.
    The keywords are those of :func:`link` and :meth:`Link.true_score`, so ``**link.settings``
    opens it on that link. With no forms, it opens on simulated estimates.

    Returns
    -------
    AnchorExplorer
        A widget whose ``result`` is the :class:`Link`. Its ``table`` is the conversion table.

    Examples
    --------
    >>> explorer = explore_anchors()
    >>> explorer.switches["W03"].value = False
    >>> explorer.result.excluded
    ('W03',)
    """
    require_estimated(settings)
    new, old = given_pair(new, to) or estimated_pair()
    pairing = {"anchors": anchors, "exclude": exclude, "check_anchors": check_anchors}
    return AnchorExplorer(new, old, anchor, formula, method=method, **pairing, **settings)
