"""Several forms on one scale."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from . import style
from .labels import shortened

if TYPE_CHECKING:
    from ..analysis.diagnostics.several_drifts import Drifts
    from ..analysis.several_forms.network import Placement


def plot_placements(placed: Sequence[Placement], names: Sequence[str], ax: Axes | None) -> Axes:
    ax, x = style.axes_or_new(ax), np.arange(len(placed))
    slope, intercept, se = np.array([(p.slope, p.intercept, p.se_intercept) for p in placed]).T
    colours = [style.OLD if p.new is p.old else style.NEW for p in placed]
    band = ax.bar(x, 2 * slope, 0.5, intercept - slope, color=style.GUIDE, alpha=0.2)
    band.set_label("its θ from −1 to 1")
    ax.scatter(x, intercept, 40, colours, zorder=3)
    if (se > 0).any():
        bars = ax.errorbar(x, intercept, 2 * se, ls="none", color=style.TRUTH, capsize=5, zorder=4)
        bars.set_label("± 2 SE")
    ax.use_sticky_edges = False
    ax.margins(y=0.18)
    style.item_ticks(ax, names)
    title = "Where each form's θ = 0 lies"
    return style.finish(ax, "", "Ability θ on the base scale", title, loc="upper left", ncols=2)


def plot_drifts(drifts: Drifts, ax: Axes | None) -> Axes:
    ax = style.axes_or_new(ax)
    for k, found in enumerate(drifts.each):
        flagged = np.isin(found.anchor, found.flagged)
        colours = [style.FLAGGED if x else style.GUIDE for x in flagged]
        ax.scatter(np.full(len(flagged), k), found.misfit, 30, colours)
        labels = shortened(found.anchor, 14)
        for j in np.flatnonzero(flagged):
            ax.annotate(style.literal(f"  {labels[j]}"), (k, found.misfit[j]), va="center")
    ax.set_xlim(-0.5, len(drifts.each) - 0.5)
    ax.set_ylim(0, max(ax.get_ylim()[1], 0.01))
    style.item_ticks(ax, [link.new.name for link in drifts.links])
    return style.finish(ax, "The new form of each pair", "Misfit, in probability")
