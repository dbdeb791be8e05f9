"""The Baker explorer."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from ..analysis.two_forms import link
from ..baker import Experiment, constrained, experiment, simulated_estimates
from ..core.arrays import Array
from ..core.errors import EquateError
from ..core.forms import Form
from ..core.models import ROUNDING
from ..plots import style
from ..plots.baker import END, ZERO
from ..plots.linking import INTERCEPT, SLOPE
from .canvas import CROPPED, label, steady_limit
from .controls import choice, grid
from .explorer import Explorer
from .forms import constants_text, given_pair
from .link import constant_sliders, draw_loss, draw_star

_CONSTRAINTS = {"sum": "sums are zero", "first": "option 1 is zero", "key": "the key is zero"}
_ARROWS = np.linspace(0.07, 0.93, 8)
_MOST_DIGITS = 6


def _constraint_options(form: Form) -> list[tuple[str, str]]:
    """One option for each distinct set of parameters, starting with the form's own."""
    distinct: list[tuple[Array, list[str]]] = [(form.parameters, [])]
    for constraint in _CONSTRAINTS:
        try:
            parameters = constrained(form, constraint).parameters
        except EquateError:
            continue  # there are no keys
        for known, alike in distinct:
            if np.allclose(parameters, known, rtol=0, atol=2 * ROUNDING):
                alike.append(constraint)
                break
        else:
            distinct.append((parameters, [constraint]))
    names = [", and ".join(_CONSTRAINTS[one] for one in alike) for _, alike in distinct]
    names[0] = f"{names[0]} (as given)" if names[0] else "as given"
    return list(zip(names, (alike[0] if alike else "" for _, alike in distinct), strict=True))


def _widened(ends: tuple[float, float], value: float) -> tuple[float, float]:
    """The range, with room for the value if it lies outside."""
    low, high = ends
    room = 0.1 * (high - low)
    return low if value >= low else value - room, high if value <= high else value + room


class BakerExplorer(Explorer):
    title = "Baker explorer"

    def __init__(self, new: Form, old: Form) -> None:
        found = link(new, to=old, check_anchors=False)
        self.new, self.old, self.groups = new, old, found.matched.populations
        self._experiment = cache(self._under)
        self.slope, self.intercept = constant_sliders(found)
        self.slope.description, self.intercept.description = "Start at S", "Start at I"
        controls = {
            "slope": self.slope,
            "intercept": self.intercept,
            "constraint": choice("Constraint", _constraint_options(new)),
        }
        super().__init__(controls, [grid(controls.values())])

    def forget(self) -> None:
        self._reach, self._whole = 0.0, (self.slope.ends, self.intercept.ends)

    def _under(self, constraint: str) -> Experiment:
        new, old = (constrained(f, constraint) if constraint else f for f in (self.new, self.old))
        low, high = self.groups[1].abilities([-3, 3])  # the paper's grid, on the old scale
        return experiment(new, to=old, grid=f"uniform:{low:g}:{high:g}:25")

    @property
    def _units(self) -> Array:
        """Changes in S and in I that are of one size in the close-up."""
        new, old = self.groups
        return np.array([old.sd / new.sd, old.sd * (1 + abs(new.mean) / new.sd)])

    def compute(self) -> Experiment:
        constraint = self.controls["constraint"]
        self._base = base = self._experiment(constraint.value if constraint.index else "")
        trial = replace(base, start=(self.slope.exact, self.intercept.exact))
        # The first panel holds both ends. The close-up holds the zero, which no start moves.
        slopes, intercepts = self._whole
        for S, I in (trial.right_run.end, trial.baker_run.end):
            low, high = _widened(slopes, S)
            slopes, intercepts = (max(low, min(slopes[0], S / 2)), high), _widened(intercepts, I)
        self._whole = slopes, intercepts
        gap = np.subtract(base.zero or trial.baker_run.end, base.minimum) / self._units
        self._reach = steady_limit(self._reach, max(1.5 * np.abs(gap).max(), 0.01))
        return trial

    def describe(self) -> str:
        trial = self._result
        runs = trial.right_run, trial.baker_run
        for digits in range(3, _MOST_DIGITS + 1):  # as many as tell the two ends apart
            right, bakers = (constants_text(trial.link, run.end, digits) for run in runs)
            if right != bakers:
                break
        else:
            right, bakers = constants_text(trial.link, runs[0].end), "the same point"
        verbs = ["converges to" if run.converged else "stalls at" for run in runs]
        return (
            f"With the right gradient, the search {verbs[0]} {right}. "
            f"With Baker's, it {verbs[1]} {bakers}."
        )

    def notes(self) -> list[str]:
        if zero := self._base.zero:
            where = f"Baker's gradient is zero at {constants_text(self._base.link, zero)}"
            aim = f"{where} (the cross), so his search takes that point for the minimum."
        else:
            aim = "Baker's gradient is nowhere zero near the minimum, so his search has no goal."
        return [
            "Each arrow points downhill, according to its gradient.",
            aim,
            "A search stalls when no step that its gradient suggests lowers the loss.",
            "A constraint changes no curve and no loss, but it does change Baker's gradient.",
        ]

    def scene(self) -> Hashable:
        return self._base, self._reach, self._whole

    def draw_stage(self, axes: Sequence[Axes]) -> None:
        base, whole = self._base, self._whole
        (S, I), (across, up) = base.minimum, self._reach * self._units
        near = (max(S - across, S / 4), S + across), (I - up, I + up)
        # Where the two agree, the shorter arrow must not hide the longer one.
        fields = [(base.gradient, style.OLD, 16), (base.baker_gradient, style.BAKER, 25)]
        for ax, window in zip(axes, (whole, near), strict=True):
            draw_loss(ax, base.link, *window)
            draw_star(ax, base.link, "minimum" if ax is axes[1] else None)
            places = np.meshgrid(*(low + (high - low) * _ARROWS for low, high in window))
            for gradient, colour, scale in fields:
                # Steepest as the panel is drawn, whatever the units of its two axes.
                downhill = -gradient(*places) * np.ptp(window, axis=1)[:, None, None] ** 2
                arrows = downhill / np.maximum(np.hypot(*downhill), 1e-300)
                ax.quiver(*places, *arrows, color=colour, angles="xy", scale=scale, width=0.004)
            ax.xaxis.set_major_locator(MaxNLocator(5))
        if base.zero:
            axes[1].plot(*base.zero, "x", color=style.TRUTH, ms=9, mew=2, label=ZERO)
        label(axes[0], SLOPE, INTERCEPT, "Both searches", 2)
        label(axes[1], SLOPE, INTERCEPT, "Close up", 2)
        for ax in axes:
            ax.grid(False)

    def draw_moving(self, axes: Sequence[Axes]) -> None:
        trial, (whole, near) = self._result, axes
        for run, name, colour in (
            (trial.right_run, "right gradient", style.OLD),
            (trial.baker_run, "Baker's gradient", style.BAKER),
        ):
            whole.plot(*run.path.T, ".-", color=colour, lw=style.LINE, ms=9, label=name)
            near.plot(*run.path.T, ".-", color=colour, lw=style.LINE, ms=9, gid=CROPPED)
        whole.plot(
            *trial.start, "o", color=style.NEW, mec="white", ms=10, clip_on=False, label="start"
        )
        look: dict[str, Any] = {"color": style.BAKER, "mfc": "none", "mew": 2.5, "ms": 14}
        whole.plot(*trial.baker_run.end, "s", label=END, **look)
        near.plot(*trial.baker_run.end, "s", **look)


def explore_baker(new: Form | None = None, *, to: Form | None = None) -> BakerExplorer:
    """Search one loss with the right gradient and with Baker's, from a start that you move.

    The anchors must be nominal items. The constraint changes no curve, but it does change
    Baker's gradient. With no forms, it opens on simulated estimates.

    Returns
    -------
    BakerExplorer
        A widget whose ``result`` is the :class:`equate.baker.Experiment`.

    Examples
    --------
    >>> explorer = explore_baker()
    >>> explorer.controls["slope"].value = 0.8
    >>> explorer.result.start, explorer.result.right_run.converged
    ((0.8, 0.0), True)
    """
    return BakerExplorer(*(given_pair(new, to) or simulated_estimates(error=0.2, rng=1)))
