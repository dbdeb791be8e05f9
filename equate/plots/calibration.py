"""Fitted curves over observed proportions."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from . import style
from .labels import shortened

if TYPE_CHECKING:
    from ..estimation.calibration.result import Calibration


def plot_fit(fit: Calibration, ax: Axes | None, item: str) -> Axes:
    abilities, proportions = fit.observed(item)
    groups = [form.population for form in fit.forms.values() if item in form.places]
    ends = np.array([group.abilities([-3.5, 3.5]) for group in groups])
    row, theta = fit.form.item(item), np.linspace(ends.min(), ends.max(), 141)
    ax = style.axes_or_new(ax)
    for k, curve in enumerate(fit.form.select([item]).probabilities(theta)[item].T):
        label, colour = f"score {k}", style.category_colour(k)
        if row.layout.model.keyed:
            label = f"option {fit.responses.option_name(item, k)}"
        if row.key == k + 1:
            label += " (key)"
        ax.plot(theta, curve, color=colour, lw=style.LINE, label=label)
        ax.plot(abilities, proportions[:, k], "o", color=colour, mec="white", ms=7, zorder=3)
    ax.set_ylim(-0.02, 1.02)
    short = shortened([item, *fit.form.items], 24)[0]
    title = f"Item {style.literal(short)} ({row.layout.model}): fitted and observed"
    place = {"loc": "center left", "bbox_to_anchor": (1, 0.5)}
    return style.finish(ax, style.ABILITY, "Proportion", title, **place)
