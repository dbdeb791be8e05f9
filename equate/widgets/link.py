"""The link explorer."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from functools import lru_cache
from typing import Any

import ipywidgets as w
import numpy as np
from matplotlib.axes import Axes

from ..analysis.two_forms import link
from ..core.errors import EquateError
from ..core.forms import Form
from ..core.link import Link
from ..core.linking.methods import DEFAULT_GRID, METHODS
from ..core.population import STANDARD
from ..plots import style
from ..plots.forms import abilities_of
from ..plots.linking import INTERCEPT, OLD_ABILITY, SLOPE
from ..teaching import estimated_pair
from .canvas import label
from .controls import LOOK, Slider, button, choice, grid, offer
from .explorer import Explorer
from .forms import (
    constants_text,
    given_pair,
    method_options,
    require_estimated,
    short,
    under_method,
)

_WEIGHTS = {"normal": "normal", "equal": "uniform", "Gauss-Hermite": "hermite"}
_AS_GIVEN = "given"
_SURFACE_POINTS, _SURFACE_POINTS_IF_LONG, _LONG = 25, 15, 60


def constant_sliders(found: Link) -> tuple[Slider, Slider]:
    """Sliders for S and I that start where the two populations would be alike."""
    new, old = found.matched.populations
    unit = 1 if found.matched.fixes_slope else old.sd / new.sd
    start = old.mean - unit * new.mean
    S, I = unit * round(found.slope / unit, 1), old.sd * round(found.intercept / old.sd, 1)
    # Far from zero, a small change of slope moves the curves a long way, so its steps are finer.
    fine = unit / (1 + abs(new.mean) / new.sd)
    return (
        Slider(SLOPE, unit, max(unit / 100, min(S, unit) / 2), max(S, unit) * 1.8, fine),
        Slider(INTERCEPT, start, min(I, start) - old.sd, max(I, start) + old.sd, old.sd),
    )


def draw_loss(ax: Axes, found: Link, *window: tuple[float, float]) -> None:
    """Contours of the loss over a range of S and one of I."""
    points = _SURFACE_POINTS if len(found.anchors) <= _LONG else _SURFACE_POINTS_IF_LONG
    # The loss has a valley along the lines that place the new group alike. Far from zero it is
    # steep and narrow, and a square grid would break it into false minima.
    S, steps = np.meshgrid(np.linspace(*window[0], points), np.linspace(-1, 1, points))
    valley = found.intercept - (S - found.slope) * found.matched.populations[0].mean
    reach = max(np.abs(valley - end).max() for end in window[1])
    I = np.clip(valley + reach * steps * np.abs(steps), *window[1])
    ax.contourf(S, I, np.sqrt(found.loss_at(S, I)), levels=14, cmap="Greys", alpha=0.45)
    ax.set(xlim=window[0], ylim=window[1])


def draw_star(ax: Axes, found: Link, name: str | None) -> None:
    ax.plot(found.slope, found.intercept, "*", color=style.EQUATED, ms=20, label=name)


def _own_grid(first: Link) -> str | None:
    """A name for the link's grid, unless it is the one that the grid's controls open on."""
    populations = first.matched.populations
    if first.grid is None:
        return "the groups' own" if any(group.shape for group in populations) else None
    if first.grid == DEFAULT_GRID and populations == (STANDARD, STANDARD):
        return None
    return str(first.estimator.grid)


class LinkExplorer(Explorer):
    title = "Link explorer"

    def __init__(self, new: Form, old: Form, check_anchors: bool, **settings: Any) -> None:
        self.first = first = link(new, to=old, check_anchors=check_anchors, **settings)
        pairing: dict[str, Any] = {"anchors": first.common, "exclude": first.excluded}
        self._link = lru_cache(maxsize=1)(
            lambda method, **changes: link(
                new, to=old, check_anchors=False, **pairing, **under_method(first, method) | changes
            )
        )
        self.pairs, self.theta = first.matched.pairs, abilities_of(old, new)
        self.forms = new.select(self.pairs), old.select(self.pairs.values())
        views = [(f"anchor {id}", id) for id in self.pairs]
        try:
            first.matched.require_keys()
            views.insert(0, ("all anchors, summed", ""))
        except EquateError:
            pass  # without keys there are no scores to sum
        self.slope, self.intercept = constant_sliders(first)
        self.slope.disabled = first.matched.fixes_slope
        self.solve = button("Solve", button_style="primary")
        self.solve.on_click(self._solve)
        self._own_grid = _own_grid(first)
        weights = {self._own_grid: _AS_GIVEN, **_WEIGHTS} if self._own_grid else _WEIGHTS
        on_release = {"continuous_update": False, **LOOK}  # these redraw the whole surface
        controls = {
            "slope": self.slope,
            "intercept": self.intercept,
            "method": choice("Method", method_options(first), value=first.method),
            "curves": choice("Curves", views),
            "weights": choice("Weights", weights.items()),
            "symmetric": w.Checkbox(first.symmetric, description="Symmetric", **LOOK),
            "reach": Slider("Grid, ± SDs", 4, 1, 6, unit=10, **on_release),
            "points": w.IntSlider(41, 2, 81, description="Grid points", **on_release),
        }
        slope, intercept, *others = controls.values()
        super().__init__(controls, [grid([slope, intercept]), grid(others)], [self.solve])

    def forget(self) -> None:
        self._solved = False
        self._attempt: tuple[float, float] | None = None

    def _solve(self, _: Any) -> None:
        if self._refused:
            return
        if not self._is_at_solution:
            self._attempt = self.slope.exact, self.intercept.exact
        self._solved = True
        with self.holding():
            self.slope.place(self._result.slope)
            self.intercept.place(self._result.intercept)
        self.refresh()

    @property
    def _is_at_solution(self) -> bool:
        found = self._result
        return (self.slope.exact, self.intercept.exact) == (found.slope, found.intercept)

    def compute(self) -> Link:
        method, kind, reach, points, symmetric = (
            self.controls[name] for name in ("method", "weights", "reach", "points", "symmetric")
        )
        uses_curves = METHODS[method.value].uses_curves
        offer(kind, uses_curves)
        offer(symmetric, uses_curves)
        offer(points, uses_curves and kind.value != _AS_GIVEN)
        offer(reach, uses_curves and kind.value not in (_AS_GIVEN, "hermite"))
        if not uses_curves:
            return self._link(method.value)
        is_default = (kind.value, reach.value, points.value) == ("normal", 4, 41)
        if kind.value == _AS_GIVEN or (is_default and not self._own_grid):
            return self._link(method.value, symmetric=symmetric.value)
        low, high = self.first.matched.populations[1].abilities([-reach.value, reach.value])
        ends = "" if reach.disabled else f"{low:g}:{high:g}:"
        abilities = f"{kind.value}:{ends}{points.value}"
        return self._link(method.value, grid=abilities, symmetric=symmetric.value)

    def describe(self) -> str:
        found, at = self._result, (self.slope.exact, self.intercept.exact)
        loss = "the loss" if found.estimator.uses_curves else "Haebara's loss"
        here = f"At {constants_text(found, at)} {loss} is {found.loss_at(*at):.5f}."
        if not self._solved:
            return f"{here} Make the curves meet, then press Solve."
        solution = f"The solution is {constants_text(found)}, where {loss} is {found.loss:.5f}."
        if not self._is_at_solution:
            return f"{here} {solution}"
        if tried := self._attempt:
            attempt = f"{constants_text(found, tried)}, with {found.loss_at(*tried):.5f}"
            return f"{solution} You had {attempt}."
        return solution

    def notes(self) -> list[str]:
        notes = []
        if self.slope.disabled:
            notes.append("The Rasch model fixes the slope at 1.")
        if not self._result.estimator.uses_curves:
            notes.append("This method matches moments, so its solution is not the lowest loss.")
        return notes

    def scene(self) -> Hashable:
        window = self.slope.ends, self.intercept.ends
        return self._result, self.controls["curves"].value, window, self._solved

    def _draw_curves(self, ax: Axes, form: Form, id: str, theta: Any, **look: Any) -> None:
        curves = form.select([id]).probabilities(theta)[id] if id else form.expected_score(theta)
        lines = ax.plot(self.theta, curves, lw=style.LINE, **look)
        for line in lines[1:]:
            line.set_label(None)

    def draw_stage(self, axes: Sequence[Axes]) -> None:
        curves, surface = axes
        id, old = self.controls["curves"].value, self.forms[1]
        self._draw_curves(
            curves, old, id and self.pairs[id], self.theta, color=style.OLD, label="old"
        )
        top = 1 if id else sum(block.top_score * len(block) for block in old.blocks)
        curves.set(xlim=self.theta[[0, -1]], ylim=(-0.02 * top, 1.02 * top))
        title = (
            f"Anchor {style.literal(short(id, 25))}" if id else "The anchors' curve in each form"
        )
        label(curves, OLD_ABILITY, "Probability" if id else "Expected score on the anchors", title)
        draw_loss(surface, self._result, self.slope.ends, self.intercept.ends)
        if self._solved:
            draw_star(surface, self._result, "solution")
        label(surface, SLOPE, INTERCEPT, "The loss (darker is higher)")
        surface.grid(False)

    def draw_moving(self, axes: Sequence[Axes]) -> None:
        S, I, id = self.slope.exact, self.intercept.exact, self.controls["curves"].value
        look = {"color": style.NEW, "ls": "--", "label": "new, moved by S and I"}
        self._draw_curves(axes[0], self.forms[0], id, (self.theta - I) / S, **look)
        axes[1].plot(S, I, "o", color=style.NEW, mec="white", ms=10, clip_on=False, label="sliders")


def explore_link(
    new: Form | None = None,
    *,
    to: Form | None = None,
    anchors: Any = None,
    exclude: Any = None,
    check_anchors: bool = True,
    **settings: Any,
) -> LinkExplorer:
    """Move the slope and the intercept until the curves meet, then press Solve.

    The keywords are those of :func:`link`, so ``**link.settings`` opens it on that link. With no
    forms, it opens on simulated estimates.

    Returns
    -------
    LinkExplorer
        A widget whose ``result`` is the solved :class:`Link` for the method, grid and symmetry
        that are chosen, wherever the two sliders are.

    Examples
    --------
    >>> explorer = explore_link()
    >>> explorer.controls["weights"].value = "uniform"
    >>> explorer.result.grid
    'uniform:-4:4:41'
    """
    require_estimated(settings)
    new, old = given_pair(new, to) or estimated_pair()
    return LinkExplorer(new, old, check_anchors, anchors=anchors, exclude=exclude, **settings)
