"""Links: curves that meet, the loss surface, and constants side by side."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes

from ..core.blocks import Block, expected_score
from ..core.errors import EquateError
from . import style
from .forms import abilities_of, category_label
from .labels import shortened

if TYPE_CHECKING:
    from ..analysis.batch import LinkBatch, MethodComparison
    from ..core.link import Link

OLD_ABILITY = "Ability θ on the old scale"
SLOPE, INTERCEPT = "Slope S", "Intercept I"


def plot_link(link: Link, ax: Axes | None, item: str | None) -> Axes:
    sides: Sequence[Sequence[Block]] = (link.matched.new_blocks, link.matched.old_blocks)
    if not link.anchors:
        sides = link.new.scored_blocks(), link.old.scored_blocks()
    if item is None and any(b.model.keyed and not b.key.all() for side in sides for b in side):
        item = max(link.misfit.items(), key=lambda entry: entry[1])[0]
    if item is not None:
        return _one_anchor(link, ax, str(item))
    ax, theta = style.axes_or_new(ax), abilities_of(link.old, link.new)
    for blocks, own, label, colour, dashes in (
        (sides[0], theta, "new, before linking", style.GUIDE, ":"),
        (sides[1], theta, "old", style.OLD, "-"),
        (sides[0], (theta - link.intercept) / link.slope, "new, linked", style.NEW, "--"),
    ):
        (curve,) = expected_score(blocks, own)
        ax.plot(theta, curve, dashes, color=colour, lw=style.LINE, label=label)
    title = f"S = {link.slope:.3f}, I = {link.intercept:z.3f}"
    what = "Expected score on the anchors" if link.anchors else "Expected score"
    return style.finish(ax, OLD_ABILITY, what, title)


def _one_anchor(link: Link, ax: Axes | None, item: str) -> Axes:
    if item not in link.common:
        raise EquateError(f"{item} is not a common item of this link.")
    ax, partner, theta = style.axes_or_new(ax), link.common[item], abilities_of(link.old, link.new)
    new = link.new.select([item]).probabilities((theta - link.intercept) / link.slope)[item]
    old = link.old.select([partner]).probabilities(theta)[partner]
    for k in range(old.shape[1]):
        colour, label = style.category_colour(k), category_label(link.old, partner, k)
        ax.plot(theta, old[:, k], color=colour, lw=style.LINE, label=label)
        ax.plot(theta, new[:, k], "--", color=colour, lw=style.LINE)
    short = shortened([item, *link.common], 24)[0]
    title = f"Anchor {style.literal(short)}: old (solid) and new, linked (dashed)"
    return style.finish(ax, OLD_ABILITY, "Probability", title)


def plot_surface(link: Link, ax: Axes | None = None, reach: float = 0.6) -> Axes:
    """Contours of the loss, out to ``reach`` in the log of the slope, and as many SDs in I."""
    ax = style.axes_or_new(ax)
    slopes = link.slope * np.exp(np.linspace(-reach, reach, 31))
    intercepts = link.intercept + link.matched.populations[1].sd * np.linspace(-reach, reach, 31)
    rise = np.sqrt(np.maximum(link.loss_at(slopes, intercepts[:, None]) - link.loss, 0))
    ax.contourf(slopes, intercepts, rise, levels=14, cmap="Greys", alpha=0.45)
    ax.plot(link.slope, link.intercept, "*", color=style.EQUATED, ms=15, label="minimum")
    style.finish(ax, SLOPE, INTERCEPT, "The loss (darker is higher)").grid(False)
    return ax


def plot_batch(batch: LinkBatch, ax: Axes | None) -> Axes:
    ax = style.axes_or_new(ax)
    ax.plot(batch.slope, batch.intercept, "o", color=style.EQUATED, ms=4, alpha=0.5)
    return style.finish(ax, SLOPE, INTERCEPT, f"{len(batch.slope):,} links")


def plot_methods(comparison: MethodComparison, ax: Axes | None) -> Axes:
    ax = style.axes_or_new(ax)
    for k, (method, link) in enumerate(comparison.links.items()):
        down, across = np.nan_to_num([link.se_intercept, link.se_slope])
        marker, colour = "osD^v"[k % 5], style.category_colour(k)
        ax.errorbar(link.slope, link.intercept, down, across, marker, c=colour, ms=9, label=method)
    title = "Constants by method, with one standard error" if down else "Constants by method"
    return style.finish(ax, SLOPE, INTERCEPT, title)
