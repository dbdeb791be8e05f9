"""Searches with the right gradient and with Baker's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from . import style
from .linking import INTERCEPT, SLOPE, plot_surface

if TYPE_CHECKING:
    from ..baker import Experiment
    from ..core.arrays import Array

_SMALLEST_SHOWN = 1e-3
END, ZERO = "Baker's search ends", "Baker's gradient is zero"


def plot_experiment(experiment: Experiment, ax: Axes | None, zoom: bool, fields: bool) -> Axes:
    runs = (experiment.right_run, experiment.baker_run)
    points = [runs[1].end, experiment.zero or experiment.minimum]
    slopes, intercepts = np.vstack(points if zoom else [*points, *(run.path for run in runs)]).T
    S, I = experiment.minimum
    sd = experiment.link.matched.populations[1].sd
    distances = np.abs([np.log(slopes / S), (intercepts - I) / sd]).max(axis=0)
    # A path may stray out of the picture, but Baker's end, the first point, may not.
    reach = float(max(np.clip(1.4 * distances.max(), 1e-3, 3), 1.1 * distances[0]))
    ax = plot_surface(experiment.link, ax, reach)
    ax.autoscale(False)
    ax.xaxis.set_major_locator(MaxNLocator(5))
    steps = np.linspace(-0.85, 0.85, 9) * reach
    grid = np.meshgrid(S * np.exp(steps), I + sd * steps)
    for run, gradient, name, colour in (
        (runs[0], experiment.gradient, "right gradient", style.OLD),
        (runs[1], experiment.baker_gradient, "Baker's gradient", style.BAKER),
    ):
        if fields:
            downhill = -gradient(*grid)
            arrows = downhill / np.maximum(np.hypot(*downhill), 1e-300)
            ax.quiver(*grid, *arrows, color=colour, angles="xy", scale=22, width=0.004, alpha=0.7)
        label = f"{name}: {'converged' if run.converged else 'stalled'}"
        ax.plot(*run.path.T, ".-", color=colour, lw=style.LINE, ms=9, label=label, zorder=1.9)
    ax.plot(*runs[1].end, "s", color=style.BAKER, mec=style.TRUTH, ms=8, label=END)
    if experiment.zero:
        ax.plot(*experiment.zero, "x", color=style.TRUTH, ms=9, mew=2, label=ZERO)
    title = "The ends of the searches" if zoom else "BFGS on the loss (darker is higher)"
    style.finish(ax, SLOPE, INTERCEPT, title, fontsize=style.TEXT - 3).grid(False)
    return ax


def plot_search(
    conditions: Sequence[tuple[int, int, float, str]], errors: Array, limit: float, ax: Axes | None
) -> Axes:
    designs = list(dict.fromkeys(condition[:3] for condition in conditions))
    constraints = list(dict.fromkeys(condition[3] for condition in conditions))
    ax = ax or style.panels(size=(8.5, 2 + 0.45 * len(designs)))[0]
    for condition, sizes in zip(conditions, errors, strict=True):
        row, place = designs.index(condition[:3]), constraints.index(condition[3])
        heights = np.full(len(sizes), row + 0.25 * (place - (len(constraints) - 1) / 2))
        label = None if row else f"constraint: {condition[3]}"
        shown, colour = np.maximum(sizes, _SMALLEST_SHOWN), style.category_colour(place)
        ax.semilogx(shown, heights, "o", color=colour, ms=5, alpha=0.6, label=label)
    ax.axvline(limit, color=style.TRUTH, ls="--", lw=1)
    names = ["{} anchors, {} options, error {:g}".format(*design) for design in designs]
    ax.set_yticks(range(len(designs)), names)
    ax.invert_yaxis()
    x = f"Error in score points (those below {_SMALLEST_SHOWN} are drawn there)"
    legend = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
    return style.finish(ax, x, "", "BFGS with Baker's gradient, on simulated tests", **legend)
