"""The standard-error explorer."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import ipywidgets as w
import numpy as np
from matplotlib.axes import Axes

from ..analysis.planning import resize_anchor
from ..analysis.two_forms import link, lord
from ..core.errors import EquateError, one_of
from ..core.forms import Form
from ..core.scoring.table import ScoreTable
from ..examples import simulated_pair
from ..plots import style
from ..plots.scores import SOURCE_NAMES
from .canvas import draw_band, label, steady_limit
from .controls import LOOK, SampleSize, Slider, choice, grid
from .explorer import Explorer
from .forms import anchor_places, given_pair, require_estimated

_FIRST_SIZE = 2000
_SCORE = "Score on the new form"


class ErrorExplorer(Explorer):
    title = "Standard-error explorer"
    panels = 3

    def __init__(
        self, new: Form, old: Form, anchor: str | None, formula: float | None, **opening: Any
    ) -> None:
        self.found = found = link(new, to=old, **opening)
        count, self.to_new_scale, self.formula = len(found.anchors), found.inverse(), formula
        new_group, self.old_group = found.matched.populations
        new_mean = found.slope * new_group.mean + found.intercept
        difference = (new_mean - self.old_group.mean) / self.old_group.sd
        self._resized = lru_cache(maxsize=1)(self._with_anchor)
        self._first: dict[str, ScoreTable] = {}
        places = anchor_places(found)
        if anchor is None:  # a test of one item has no score between zero and perfect
            others = min(len(new), len(old)) - len(found.common)
            anchor = "external" if others > 1 else "internal"
        one_of("anchor", anchor, places)
        longest = max(count, min(4 * count, 200))
        controls = {
            "anchor_length": w.IntSlider(count, 1, longest, description="Anchor items", **LOOK),
            "anchor": choice("Anchor", places, value=anchor),
            "n_new": SampleSize("New sample", _FIRST_SIZE),
            "n_old": SampleSize("Old sample", _FIRST_SIZE),
            "difference": Slider("Difference", difference, -2, 2, tooltip="Group difference"),
        }
        self._first_design = (count, _FIRST_SIZE, _FIRST_SIZE, difference)
        length, place, n_new, n_old, groups = controls.values()
        super().__init__(controls, [grid([n_new.view, n_old.view, length, place, groups])])

    def forget(self) -> None:
        self._limits = (0.0, 0.0)

    def _with_anchor(self, length: int, anchor: str) -> tuple[Form, Form]:
        """Excluded common items count in the score only beside an internal anchor."""
        matched = self.found.matched
        unscored = matched.excluded if anchor == "external" else {}
        new, old = (
            replace(form, population=group).select(id for id in form.items if id not in dropped)
            for form, group, dropped in zip(
                self.found.forms, matched.populations, (unscored, unscored.values()), strict=True
            )
        )
        return resize_anchor(new, to=old, length=length, anchors=matched.pairs)

    def _table(self, length: int, n_new: int, n_old: int, difference: float) -> ScoreTable:
        new, old = self._resized(length, self.controls["anchor"].value)
        mean = (
            self.to_new_scale.slope * self.old_group.abilities(difference)
            + self.to_new_scale.intercept
        )
        return lord(
            new.with_sample(n=n_new, mean=float(mean), known_abilities=True),
            to=old.with_sample(n=n_old, known_abilities=True),
            anchor=self.controls["anchor"].value,
            formula=self.formula,
            check_anchors=False,  # they were checked on opening
        )

    def compute(self) -> ScoreTable:
        if (anchor := self.controls["anchor"].value) not in self._first:
            self._first[anchor] = self._table(*self._first_design)
        sizes = (self.controls[name].value for name in ("anchor_length", "n_new", "n_old"))
        length, n_new, n_old = sizes
        table = self._table(length, n_new, n_old, self.controls["difference"].exact)
        self._known = np.flatnonzero(table.se > 1e-9)
        if not len(self._known):
            raise EquateError(
                "No score has an error to show: either the forms hold the same items, so each "
                "score equates to itself, or this anchor gives no score an equivalent."
            )
        # The error near chance can be huge, and must not flatten the rest of the picture.
        se = table.se[self._known]
        usual = min(se.max(), 1.6 * np.median(se))
        reach = np.abs(table.equated - table.score).max() + 2 * usual
        self._limits = steady_limit(self._limits[0], usual), steady_limit(self._limits[1], reach)
        return table

    def describe(self) -> str:
        table, middle = self._result, self._known[len(self._known) // 2]
        shares = (
            f"{name} {table.sources[source][middle] / table.se[middle] ** 2:z.0%}"
            for source, name in SOURCE_NAMES.items()
        )
        return (
            f"A score of {table.score[middle]:g} equates to {table.equated[middle]:.2f}, with a "
            f"standard error of {table.se[middle]:.3f}. Its variance: {'; '.join(shares)}."
        )

    def notes(self) -> list[str]:
        table = self._result
        worst = np.nanargmax(table.se)
        return [
            f"The largest error is {table.se[worst]:.3f}, at a score of {table.score[worst]:g}.",
            "These are Lord's equating and errors, for supposed samples with known abilities.",
            "The difference is the new group's mean, in SDs above the old group's.",
        ]

    def scene(self) -> Hashable:
        return self._limits, self.controls["anchor"].value, *self._result.score[[0, -1]]

    def draw_stage(self, axes: Sequence[Axes]) -> None:
        error, sources, band = axes
        first, (top, reach) = self._first[self.controls["anchor"].value], self._limits
        error.plot(first.score, first.se, ":", color=style.GUIDE, lw=2, label="at the start")
        band.axhline(0, color=style.GUIDE, lw=1)
        for ax, limits in zip(axes, [(0, top), (0, 100), (-reach, reach)], strict=True):
            ax.set(xlim=self._result.score[[0, -1]], ylim=limits)
        label(error, _SCORE, "Standard error", "Lord's error curve", 1)
        label(sources, _SCORE, "Per cent of the variance", "Its four sources", 2)
        label(band, _SCORE, "Equated score minus score", "The two-error band", 1)

    def draw_moving(self, axes: Sequence[Axes]) -> None:
        table, (error, sources, band), known = self._result, axes, self._known
        x, se, gap = table.score, table.se, table.equated - table.score
        error.plot(x, se, color=style.EQUATED, lw=style.LINE, label="now")
        shares = [100 * table.sources[name][known] / se[known] ** 2 for name in SOURCE_NAMES]
        colours = [style.SOURCES[name] for name in SOURCE_NAMES]
        sources.stackplot(x[known], shares, colors=colours, labels=SOURCE_NAMES.values())
        band.plot(x, gap, ":", color=style.EQUATED, lw=style.LINE)
        solid = np.where(table.extrapolated, np.nan, gap)
        band.plot(x, solid, color=style.EQUATED, lw=style.LINE, label="equated")
        draw_band(band, x, gap, se, style.EQUATED, "two standard errors")


def explore_error(
    new: Form | None = None,
    *,
    to: Form | None = None,
    formula: float | None = None,
    anchors: Any = None,
    check_anchors: bool = True,
    anchor: str | None = None,
    **settings: Any,
) -> ErrorExplorer:
    """Change the anchor's length and the two samples, and watch Lord's standard error.

    The forms need no covariance: the sliders give them Lord's. The group difference is the new
    group's mean in SDs of the old group, at first what the link gives.
    The keywords are those of :func:`lord` and :func:`link`, so ``**link.settings`` opens it on
    that link. The anchor is at first external, if it can be. With no forms, it opens on simulated
    ones.

    Returns
    -------
    ErrorExplorer
        A widget whose ``result`` is the :class:`ScoreTable` from :func:`lord`.

    Examples
    --------
    >>> explorer = explore_error()
    >>> before = explorer.result.se[15]
    >>> explorer.controls["anchor_length"].value = 6
    >>> bool(explorer.result.se[15] > before)
    True
    """
    require_estimated(settings)
    new, old = given_pair(new, to) or simulated_pair(items=45, anchors=15)
    pairing = {"anchors": anchors, "check_anchors": check_anchors}
    return ErrorExplorer(new, old, anchor, formula, **pairing, **settings)
